"""Weights are read once, and then trusted. No counter tells of every write, so that trust is tested in four ways.

An operator that writes one is seen. A counter that has moved, or a few bytes that differ, have it read again at once.
Each step reads some again in turn. And when the watch ends, so are all. A change that only the last two find may be
older than some dumps, and marks the run.
"""

from __future__ import annotations

import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch

from datadump import _native
from datadump.torch._memory import Region, region_of
from datadump.torch._quiet import unobserved
from datadump.torch._statistics import PendingStatistics
from datadump.torch._tensors import strided

Reading: TypeAlias = "_native.Weight | PendingStatistics"

_SMALL = 64 << 10  # bytes; on the host, so many are read each time
_READ_AGAIN = 32 << 20  # bytes in each step


@dataclass(slots=True)
class _Kept:
    reading: Reading
    name: str
    step: int  # in which it was last read
    geometry: tuple[Any, ...]  # for set_()
    signs: tuple[int, int, int]  # of a change: its address, its counter and a sample
    is_trusted: bool = False  # since it was read
    is_due: bool = False


class Weights:
    """For one thread at a time."""

    def __init__(self, recording: _native.CallRecording, is_left_out: bool, name_of: Callable[[Any], str]) -> None:
        self._is_left_out, self._name_of = is_left_out, name_of
        self._on_devices, self._norms = recording.takes_statistics(), recording.wants_norms()
        self._all: weakref.WeakKeyDictionary[Any, dict[Any, _Kept]] = weakref.WeakKeyDictionary()
        self._doubts: list[tuple[_Kept, Reading]] = []  # each with what it has turned out to be
        self._step = self._credit = 0

    def reading_of(self, tensor: torch.Tensor) -> tuple[Reading | None, torch.Tensor | None]:
        """None if it is to be taken as any other tensor. Also its copy on the host, if it was read there."""
        region = region_of(tensor)
        if region is None or region.has_gaps or (tensor.is_cpu and region.end - region.start <= _SMALL):
            return self._read(tensor, None) if self._is_left_out else (None, None)
        parts, key = self._all.setdefault(region.storage, {}), region[1:4]
        kept, signs = parts.get(key), _signs_of(tensor, region)
        if kept:  # a view or `.data` may have a counter of its own, which begins at 0
            signs = signs[0], max(signs[1], kept.signs[1]), signs[2]
        if kept and kept.signs == signs and not kept.is_due and getattr(kept.reading, "is_stored", True):
            kept.is_trusted = True
            return kept.reading, None
        reading, on_host = self._read(tensor, kept)
        if kept and kept.is_trusted and kept.signs == signs:
            self._doubts.append((kept, reading))
        geometry = tensor.storage_offset(), tensor.shape, tensor.stride()
        parts[key] = _Kept(reading, kept.name if kept else self._name_of(tensor), self._step, geometry, signs)
        return reading, on_host

    def begin_step(self, number: int) -> None:
        self._step = number
        self._credit += _READ_AGAIN
        all_kept = [(each, end - start) for parts in self._all.values() for (start, end, _), each in parts.items()]
        for kept, size in sorted(all_kept, key=lambda each: each[0].step):
            if not kept.is_due and size > self._credit:
                return
            self._credit -= 0 if kept.is_due else size
            kept.is_due = True
        self._credit = 0

    def forget(self, tensors: list[torch.Tensor] | None = None) -> None:
        """These, which are about to be written; or all. Those that were trusted are read for a last time."""
        regions = filter(None, map(region_of, tensors or ()))
        for storage in [*self._all] if tensors is None else [each.storage for each in regions]:
            for (start, end, dtype), kept in self._all.pop(storage, {}).items():
                if kept.is_trusted and storage.nbytes() >= end and storage.data_ptr() + start == kept.signs[0]:
                    with unobserved():
                        tensor = torch.empty(0, dtype=dtype, device=storage.device).set_(storage, *kept.geometry)
                    if not tensor.is_cpu or _native.sample_of(kept.signs[0], end - start) == kept.signs[2]:
                        self._doubts.append((kept, self._read(tensor, kept)[0]))

    def pending(self) -> list[PendingStatistics]:
        """To be fetched before changes() is called."""
        return [each for _, each in self._doubts if isinstance(each, PendingStatistics)]

    def changes(self) -> list[str]:
        """A sentence for each that was trusted, and found to have changed."""
        doubts, self._doubts = self._doubts, []
        return [
            f"the weight {kept.name} was overwritten, by no operator, at some time since step {kept.step}, "
            "and the dumps since then show it as it was"
            for kept, now in doubts
            if _differ(kept.reading, now)
        ]

    def _read(self, tensor: torch.Tensor, kept: _Kept | None) -> tuple[Reading, torch.Tensor | None]:
        if not tensor.is_cpu:
            with unobserved():
                if self._on_devices:
                    return PendingStatistics(tensor, self._norms), None
                tensor = tensor.cpu()
        if kept and isinstance(kept.reading, _native.Weight) and kept.reading.is_of(strided(tensor)):
            return kept.reading, tensor
        return _native.Weight(strided(tensor), self._norms, self._is_left_out), tensor


def _signs_of(tensor: torch.Tensor, region: Region) -> tuple[int, int, int]:
    address = tensor.data_ptr()
    sample = _native.sample_of(address, region.end - region.start) if tensor.is_cpu else 0
    return address, 0 if tensor.is_inference() else tensor._version, sample


def _differ(one: Reading, other: Reading) -> bool:
    if isinstance(one, PendingStatistics) and isinstance(other, PendingStatistics):
        return not one.is_like(other)
    return one is not other
