"""Made-up addresses for recorded arrays. By them, readers tell which output an input is."""

from __future__ import annotations

import contextlib
import weakref
from typing import TYPE_CHECKING, Any

from datadump._elements import is_torch_tensor

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Addresses:
    """Real addresses would name false producers, since an allocator hands the same one out again and again."""

    def __init__(self) -> None:
        self._next = 1 << 32
        self._known: dict[int, tuple[weakref.ref[Any], int, int]] = {}

    def of(self, operand: object, size: int) -> int:
        """The start of `size` bytes that no other object ever gets."""
        key, known = id(operand), self._known
        if (entry := known.get(key)) and entry[0]() is operand and entry[1] == size:
            return entry[2]
        address = self._next
        self._next += size // 512 * 512 + 512
        with contextlib.suppress(TypeError):  # a plain number cannot be followed
            known[key] = (weakref.ref(operand, lambda _: known.pop(key, None)), size, address)
        return address

    def within_base(self, operand: object) -> int | None:
        """The address of a view in the range of its base, if it is C-contiguous or has all of the base's bytes."""
        import numpy

        if is_torch_tensor(operand):
            return self._within_storage(operand)
        if not isinstance(operand, numpy.ndarray) or operand.size == 0:
            return None
        base = operand
        while isinstance(base.base, numpy.ndarray):
            base = base.base
        if base is operand or not (operand.flags.c_contiguous or operand.nbytes == base.nbytes):
            return None
        start, base_start = _start_of_block(operand), _start_of_block(base)
        if start is None or base_start is None or not 0 <= start - base_start <= base.nbytes - operand.nbytes:
            return None
        return self.of(base, base.nbytes) + start - base_start

    def _within_storage(self, tensor: Any) -> int | None:
        import torch

        if tensor.layout != torch.strided or tensor.is_conj() or tensor.is_neg():
            return None
        storage = tensor.untyped_storage()
        by_stride = tensor.detach().permute(sorted(range(tensor.ndim), key=tensor.stride, reverse=True))
        if not tensor.is_contiguous() and not (by_stride.is_contiguous() and tensor.nbytes == storage.nbytes()):
            return None
        return self.of(storage, storage.nbytes()) + int(tensor.storage_offset() * tensor.element_size())


def _start_of_block(array: NDArray[Any]) -> int | None:
    """The lowest real address of an array whose elements, in any order, fill one block without gaps or repeats."""
    start: int = array.__array_interface__["data"][0]
    block = array.itemsize
    for stride, extent in sorted(zip(array.strides, array.shape, strict=True), key=lambda axis: abs(axis[0])):
        if extent > 1 and abs(stride) != block:
            return None
        start += min(stride, 0) * (extent - 1)
        block *= extent
    return start
