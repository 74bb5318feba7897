"""The bytes of what a Recorder is given: a PyTorch tensor, or anything that NumPy takes."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from datadump import _native

if TYPE_CHECKING:
    from numpy.typing import NDArray


def is_torch_tensor(operand: object) -> bool:
    """It does not import PyTorch: whoever has such a tensor has done that."""
    return isinstance(operand, getattr(sys.modules.get("torch"), "Tensor", ()))


def elements_of(operand: Any) -> tuple[str, tuple[int, ...], NDArray[Any]]:
    """The name of the type, the shape, and the bytes in row-major order. TypeError if no dump can hold them."""
    import numpy

    if is_torch_tensor(operand):
        return _elements_of_tensor(operand)
    array = numpy.empty(0, numpy.float32) if operand is None else numpy.asarray(operand)
    if not _native.can_dump(array.dtype.name):
        raise TypeError(f"a dump cannot hold elements of type {array.dtype}")
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    return array.dtype.name, array.shape, numpy.ascontiguousarray(array).reshape(-1).view(numpy.uint8)


def _elements_of_tensor(tensor: Any) -> tuple[str, tuple[int, ...], NDArray[Any]]:
    import numpy
    import torch

    dtype = str(tensor.dtype).removeprefix("torch.")
    if dtype not in _native.torch_types():
        raise TypeError(f"a dump cannot hold elements of type {tensor.dtype}")
    if tensor.is_meta or tensor.is_nested:
        raise TypeError(f"a {'nested' if tensor.is_nested else 'meta'} tensor is no array of values")
    # As bytes, since NumPy lacks bfloat16 and the 8-bit floats. Unlike numpy(), DLPack leaves a tensor resizable.
    in_a_row = tensor.detach().cpu().to_dense().resolve_conj().resolve_neg().contiguous()
    as_bytes = in_a_row.as_strided((in_a_row.numel(),), (1,)).view(torch.uint8)
    return dtype, tuple(tensor.shape), numpy.from_dlpack(as_bytes)
