"""What some nodes should give, and what else they might give with the rounding of a sound kernel."""

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import ml_dtypes
import numpy
import onnx
from numpy.typing import NDArray

from datadump.onnx._graph import inner_nodes, is_random, rename_values, steps_of_activation, values_read_by
from datadump.onnx._model import HALVES, Model
from datadump.onnx._session import Arrays, RefusedError, Session, described, model_of
from datadump.onnx._weights import array_of

_SESSIONS_KEPT = 256
_LARGEST = {"float16": 65504.0, "bfloat16": float.fromhex("0x1.fep127")}


class Reference:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._session_of = functools.lru_cache(_SESSIONS_KEPT)(
            functools.partial(Session, data_directory=model.data_directory, is_one_of_many=True)
        )

    def model_of(
        self, nodes: Sequence[onnx.NodeProto], feed: Arrays, outputs: Sequence[str], has_shapes: bool = False
    ) -> onnx.ModelProto:
        inputs = (described(name, array, array.shape if has_shapes else None) for name, array in feed.items())
        results = (onnx.ValueInfoProto(name=name) for name in outputs)
        graph = onnx.GraphProto(name="part", node=nodes, input=inputs, output=results)
        for node in graph.node:
            node.name = ""
        return model_of(graph, self._model.proto)

    def run(self, nodes: Sequence[onnx.NodeProto], feed: Arrays, outputs: Sequence[str]) -> Arrays:
        """`feed` and the outputs. Weights are inputs too, so that like parts of all layers share one session."""
        outputs = [value for value in dict.fromkeys(outputs) if value not in feed]
        if not outputs:
            return feed
        try:
            return feed | self._run(self.model_of(nodes, feed, outputs), feed, outputs)
        except RefusedError:  # ONNX Runtime expands some operators into others, by the shapes of their inputs
            return feed | self._run(self.model_of(nodes, feed, outputs, has_shapes=True), feed, outputs)

    def _run(self, model: onnx.ModelProto, feed: Arrays, outputs: Sequence[str]) -> Arrays:
        values = [*feed, *(value for node in model.graph.node for value in node.output if value)]
        names = {value: f"#{number}" for number, value in enumerate(values)}
        rename_values(model.graph, names)
        session = self._session_of(model.SerializeToString())
        if kind := next((session.types[names[each]] for each in outputs if not session.can_give(names[each])), None):
            raise RefusedError(f"the model gives a {kind}, which cannot be compared")
        results = session.run({names[value]: array for value, array in feed.items()}, [names[each] for each in outputs])
        return {value: results[names[value]] for value in outputs}

    def run_with_noise(
        self, nodes: Sequence[onnx.NodeProto], feed: Arrays, half: str | None, unit: float, seed: int
    ) -> Arrays:
        """Each input is moved by up to half a `unit`, and each node's result is rounded to `half`.

        The first shows how much the part magnifies any rounding inside a kernel, the second what fusion may round.
        """
        random = numpy.random.default_rng(seed)
        values = {name: _jittered(array, unit, random) for name, array in feed.items()}
        # What an activation rounds inside is small beside its own result, but a product behind it may add that up.
        for node in [*(part for each in nodes[:-1] for part in self._parts_of(each)), *nodes[-1:]]:
            outputs = [value for value in node.output if value]
            results = self.run([node], {value: values[value] for value in values_read_by(node)}, outputs)
            for value in outputs:
                code = self._model.declared_type(value)
                is_inner_half = code in HALVES and node is not nodes[-1]  # the last has the operator's own type
                own = onnx.helper.tensor_dtype_to_np_dtype(code).name if is_inner_half else None
                values[value] = rounded(rounded(results[value], own), half)
        return values

    def _parts_of(self, node: onnx.NodeProto) -> Sequence[onnx.NodeProto]:
        versions = {each.domain or "ai.onnx": each.version for each in self._model.proto.opset_import}
        return steps_of_activation(node, versions.get("ai.onnx", 0)) or [node]

    def embed_weights(self, tensors: Iterable[onnx.TensorProto]) -> None:
        for tensor in tensors:
            tensor.CopyFrom(onnx.numpy_helper.from_array(array_of(tensor, self._model.data_directory), tensor.name))

    def is_random(self, node: onnx.NodeProto, feed: Arrays) -> bool:
        return is_random(node, feed) or any(self.is_random(inner, feed) for inner in self.nodes_inside(node))

    def nodes_inside(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        """Of its subgraphs, or of the model's function that it calls."""
        called = (
            each for each in self._model.proto.functions if (each.domain, each.name) == (node.domain, node.op_type)
        )
        return inner_nodes(node) + [inner for function in called for inner in function.node if inner != node]


def rounded(array: NDArray[Any], half: str | None) -> NDArray[Any]:
    """A float32 array as a device holds it in the 16-bit type `half`. Compilers clamp what is too large for that."""
    if half is None or array.dtype != numpy.float32:
        return array
    dtype = ml_dtypes.bfloat16 if half == "bfloat16" else numpy.float16
    result = numpy.asarray(array.astype(dtype).astype(numpy.float32))
    if (is_infinite := numpy.isinf(result)).any():
        numpy.copyto(result, array.clip(-_LARGEST[half], _LARGEST[half]), where=is_infinite & numpy.isfinite(array))
    return result


def _jittered(array: NDArray[Any], unit: float, random: numpy.random.Generator) -> NDArray[Any]:
    """Whole numbers stay, and so masks do: a power or a comparison needs them exact."""
    if array.dtype not in (numpy.float32, numpy.float64):
        return array
    change = (random.random(array.shape, array.dtype) - array.dtype.type(0.5)) * array.dtype.type(unit)
    is_exact = array == numpy.rint(array)
    return numpy.where(is_exact, array, array + array * change)
