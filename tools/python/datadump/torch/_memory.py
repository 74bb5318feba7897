"""Which operator last wrote the memory of a tensor. Views share a storage, so they need no operator of their own."""

from __future__ import annotations

import weakref
from collections import deque
from typing import Any, Generic, NamedTuple, TypeVar

import torch

from datadump._native import Reading

Writer = TypeVar("Writer")

_WRITES_KEPT = 64  # of parts of one storage; a read of what only an older one wrote gets no producer


class Region(NamedTuple):
    """Where a tensor's elements are in its storage."""

    storage: Any
    start: int  # these two in bytes
    end: int
    dtype: torch.dtype
    order: tuple[Any, Any] | None  # its shape and strides; None if its elements lie in a row
    has_gaps: bool
    has_repeats: bool


def region_of(tensor: torch.Tensor) -> Region | None:
    """None for one that is empty, or whose values are not simply those of a storage."""
    count = tensor.numel()
    if not count or tensor.layout != torch.strided or tensor.is_nested or tensor.is_conj() or tensor.is_neg():
        return None
    extent, order, has_repeats = count, None, False
    if not tensor.is_contiguous():
        extent, order = 1, (tensor.shape, tensor.stride())
        for stride, length in sorted(zip(order[1], order[0], strict=True)):
            has_repeats = has_repeats or (length > 1 and stride < extent)
            extent += (length - 1) * stride
    width = tensor.element_size()
    start = tensor.storage_offset() * width
    has_gaps = has_repeats or extent > count
    return Region(tensor.untyped_storage(), start, start + extent * width, tensor.dtype, order, has_gaps, has_repeats)


def plain_region_of(value: Any) -> Region | None:
    """For anything that a program holds. Outside the dispatcher, a tensor may be a wrapper without memory."""
    is_plain = type(value) in (torch.Tensor, torch.nn.Parameter) and torch._C._has_storage(value)
    return region_of(value) if is_plain else None


class _Write(NamedTuple):
    writer: Any
    output: int
    region: Region  # without its storage, which must be free to go
    is_final: bool


class Memory(Generic[Writer]):
    """It forgets a storage when that is freed, so it grows with the live tensors and not with the run."""

    def __init__(self) -> None:
        self._writes: weakref.WeakKeyDictionary[Any, deque[_Write]] = weakref.WeakKeyDictionary()

    def write(self, region: Region, writer: Writer, output: int, is_final: bool) -> None:
        """Unless it `is_final`, the values may change without another operator, and a change is no finding."""
        write = _Write(writer, output, Region(None, *region[1:]), is_final)
        writes = self._writes.get(region.storage)
        if writes is None or (not region.has_gaps and region.end - region.start == region.storage.nbytes()):
            writes = self._writes[region.storage] = deque(maxlen=_WRITES_KEPT)
        writes.appendleft(write)

    def last_write(self, region: Region) -> tuple[Writer, int, Reading] | None:
        """The writer, the number of its output, and how the region stands to that."""
        for write in self._writes.get(region.storage, ()):
            if write.region.start < region.end and region.start < write.region.end:
                return write.writer, write.output, _reading(region, write.region) if write.is_final else Reading.overlap
        return None


def _reading(read: Region, written: Region) -> Reading:
    if read[1:] == written[1:]:
        return Reading.whole
    is_inside = written.start <= read.start and read.end <= written.end and not written.has_gaps
    return Reading.view if is_inside and read.dtype == written.dtype and not read.has_repeats else Reading.overlap
