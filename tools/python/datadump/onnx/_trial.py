"""Running one operator again, and having the library judge what the device made of the same inputs."""

import contextlib
import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from datadump import _native
from datadump.onnx._matching import Operand, Part, UncheckableError
from datadump.onnx._model import Model, widened
from datadump.onnx._reference import Reference, rounded
from datadump.onnx._session import Arrays, RefusedError

_NOISY_RUNS = 2
_NODES_NAMED = 6
_FLUSHED = 2.0**-3  # in units: below that, float16 has only subnormal numbers, which a device may take for 0


class Trial:
    """After `judge`, `feed` and `expected` are what the verdict rests on."""

    def __init__(
        self,
        checking: _native.Checking,
        model: Model,
        reference: Reference,
        part: Part,
        shapes: dict[str, Sequence[int]],
    ) -> None:
        """`shapes` has those of the values that were computed so far, and gets those of this part."""
        self._checking, self._model, self._reference, self._shapes = checking, model, reference, shapes
        self.part = part
        self._reads: list[Operand] = []
        self._activations = {value: self._read_first(value, holders) for value, holders in part.inputs.items()}
        self._results = [value for value, _ in part.outputs]
        operands = [*self._reads, *(output for _, output in part.outputs)]
        halves = [each for each in operands if each.dtype in ("float16", "bfloat16")]
        self._half = max(halves, key=lambda each: each.unit).dtype if halves else None
        # Narrower floats are only stored, never computed in. A model in 16 bits asks for no more than those give.
        units = [each.unit for each in operands if each in halves or each.dtype in ("float32", "float64")]
        self._unit = max([0, *units, *map(model.half_unit, part.weights)])
        self.feed: Arrays = {}
        self.expected: Arrays = {}

    def judge(self) -> bool:
        """Whether it is sound. Only one that does not look so at once pays for the other explanations."""
        exact = {value: self._model.weight(value) for value in self.part.weights}
        for node in self.part.nodes:
            if self._reference.is_random(node, self._activations | exact):
                raise UncheckableError(f"{node.op_type} is random")
        stored = {value: rounded(array, self._half) for value, array in exact.items()}
        if self._half and stored:
            with contextlib.suppress(RefusedError):
                if self._passes(stored):
                    return True
        # A device may keep a weight in float32, such as the scales of a Resize.
        if self._passes(exact) or self._passes(stored, has_noise=True):
            return True
        if self._half and any(map(self._reference.nodes_inside, self.part.nodes)):
            self._checking.forget(self.part.operator.number)
            raise UncheckableError("it differs, but so would a sound run: the rounding inside its body adds up")
        self._blame_other_weights(stored)
        return False

    def other_weights(self) -> Arrays:
        """Those of its dumped weights that are not the model's, to within rounding."""
        others = {}
        for value, operand in self.part.weights.items():
            if operand is None or not self._model.is_float(value):
                continue
            dumped, own = self.read(value, operand), rounded(self._model.weight(value), self._half)
            unit = max(operand.unit, self._model.half_unit(value))
            if dumped is None or dumped.shape != own.shape:
                continue  # the compiler has rearranged it
            if not numpy.allclose(dumped, own, rtol=2 * unit, atol=unit * _FLUSHED, equal_nan=True):
                others[value] = dumped
        return others

    def read(self, value: str, operand: Operand) -> NDArray[Any] | None:
        """In the model's type, and reshaped to its shape, since compilers drop reshapes. None if axes are swapped."""
        shape = self._shapes.get(value, self._model.shape(value))
        elements = self._checking.elements(operand.number, shape)
        if elements is None:
            return None
        array: NDArray[Any] = numpy.ndarray(buffer=memoryview(elements), **elements.arrangement())
        if shape is not None and array.size == math.prod(shape):
            ours, theirs = ([size for size in each if size != 1] for each in (array.shape, shape))
            if ours != theirs and sorted(ours) == sorted(theirs):
                return None
            array = array.reshape(shape)
        return self._model.typed(value, array)

    def _read_first(self, value: str, holders: Sequence[Operand]) -> NDArray[Any]:
        for operand in holders:
            if (array := self.read(value, operand)) is not None:
                self._reads.append(operand)
                return array
        raise UncheckableError("an input has a layout that the dump does not explain")

    def _passes(self, weights: Arrays, has_noise: bool = False) -> bool:
        nodes = self.part.nodes
        self.feed = self._activations | weights
        values = self._reference.run(nodes, self.feed, self._results)
        self.expected = {value: widened(values[value]) for value in self._results}
        if not self.part.is_conversion:
            self._shapes |= {value: array.shape for value, array in self.expected.items()}
        noise = []
        for seed in range(_NOISY_RUNS if has_noise and not self.part.is_conversion else 0):
            with contextlib.suppress(RefusedError):
                noise.append(self._reference.run_with_noise(nodes, self.feed, self._half, self._unit, seed))
        outputs = [
            self._lent(value, output, self.expected[value], [each[value] for each in noise])
            for value, output in self.part.outputs
        ]
        computes_floats = any(array.dtype.kind == "f" for array in self.feed.values())
        reads = [operand.number for operand in self._reads]
        return self._checking.measure(self.part.operator.number, reads, outputs, computes_floats, self._names()) <= 1

    def _blame_other_weights(self, stored: Arrays) -> None:
        """If the kernel is right on the weights that it was given, the fault is in those."""
        if not self.part.nodes:  # a Constant, which has no kernel
            self._checking.measure(self.part.operator.number, [], [], False, "")
            for value, output in self.part.outputs:
                self._checking.add_weight(self.part.operator.number, self._lent(value, output, stored[value], []))
            return
        others = self.other_weights()
        if not others:
            return
        if not self._passes(stored | others, has_noise=True):
            self._passes(stored, has_noise=True)
            return
        for value, operand in self.part.weights.items():
            if value in others and operand is not None:
                self._checking.add_weight(self.part.operator.number, self._lent(value, operand, stored[value], []))

    def _lent(
        self, value: str, operand: Operand, array: NDArray[Any], noise: Sequence[NDArray[Any]]
    ) -> "_native._Reference":
        def values(array: NDArray[Any]) -> "_native._Values":
            if not _native.can_dump(array.dtype.name):
                raise UncheckableError(f"the model gives {array.dtype}, which cannot be compared")
            return array.dtype.name, array.shape, numpy.ascontiguousarray(array).reshape(-1).view(numpy.uint8)

        name, index = self.part.operator.name if self.part.is_conversion else value, 0
        if value in self._model.producers:
            node = self._model.producers[value][1]
            name, index = node.name, list(node.output).index(value)
        return operand.number, name, index, values(array), [values(each) for each in noise]

    def _names(self) -> str:
        names = [node.name for node in self.part.nodes]
        if len(names) > _NODES_NAMED:
            return f"{len(names)} nodes, from {names[0]} to {names[-1]}"
        return ", ".join(names) if len(names) > 1 else ""
