"""Running an operator of a capture again, for a comparison that suspects it."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import TypeAlias

import torch

from datadump.torch._arguments import parsed
from datadump.torch._isolation import StoppedError, isolated
from datadump.torch._operators import operator_of
from datadump.torch._quiet import quietly, unobserved
from datadump.torch._reference import Reference
from datadump.torch._tensors import TYPES, plain

# The number of its type, its shape and its bytes.
Array: TypeAlias = tuple[int, Sequence[int], bytes | bytearray]

_PATIENCE = 60  # seconds
_DTYPES = {number: dtype for dtype, number in TYPES.items()}


def run_again(
    function: bytes, arguments: list[tuple[bytes, bytes]], inputs: list[Array], outputs: list[Array], output: int
) -> list[Array]:
    """One output in a wider type, and then with a sound kernel's noise. Empty if it cannot be run.

    A file may say anything, so only PyTorch's own operators run, and in a process that can reach nothing.
    """

    def work() -> list[torch.Tensor]:
        namespace, _, rest = function.decode().partition("::")
        name, _, overload = rest.partition(".")
        if namespace != "aten":
            return []
        operator = operator_of(getattr(getattr(torch.ops.aten, name), overload or "default"))
        tensors = {
            f"{side}.{index}": _tensor_of(array)
            for side, arrays in (("input", inputs), ("output", outputs))
            for index, array in enumerate(arrays)
        }
        given = parsed([(name.decode(), text.decode()) for name, text in arguments], tensors)
        with unobserved(), quietly(), torch.autocast("cpu", enabled=False):
            reference = Reference(operator, given, [tensors[f"output.{output}"]])
            runs = [reference.exact(), *reference.perturbed(), *reference.by_own_kernel()]
            present = [[each for each in run if each is not None] for run in runs]
            return [plain(run[output]).clone(memory_format=torch.contiguous_format) for run in present]

    try:
        results = isolated(work, _PATIENCE)
    except StoppedError:
        return []
    return [(TYPES[each.dtype], tuple(each.shape), ctypes.string_at(each.data_ptr(), each.nbytes)) for each in results]


def _tensor_of(array: Array) -> torch.Tensor:
    dtype, shape, data = _DTYPES[array[0]], array[1], array[2]
    return torch.frombuffer(data, dtype=dtype).reshape(shape) if data else torch.empty(shape, dtype=dtype, device="cpu")
