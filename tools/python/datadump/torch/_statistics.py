"""Statistics that are computed on a tensor's own device, without waiting for it, and fetched together later."""

from __future__ import annotations

import functools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from datadump import _native
from datadump.torch._devices import current_stream
from datadump.torch._tensors import TYPES, strided

# Its type and shape; the counts of NaN, -Inf and +Inf; the least, the largest, the mean and the L2 norm.
Measured: TypeAlias = tuple[int, Sequence[int], Sequence[int], Any, Any, float | None, float | None]

_FEW = 1 << 16  # elements; for so few, a launch costs more than any memory that it saves
_SUM_ERROR = 2.0**-22  # of a mean in float32, over the largest element
_SMALLEST_SQUARED = 1e-15  # with no larger element, float32 has lost the squares of too many


class PendingStatistics:
    """Of one plain tensor, which it does not keep. It takes 7 launches, one more for a norm, and 1.5 times its memory.

    Sums are in float32, which all devices have. Where that cannot hold a mean or a norm, there is none.
    """

    def __init__(self, tensor: torch.Tensor, with_norm: bool) -> None:
        self._type, self._shape, self._count = TYPES[tensor.dtype], tuple(tensor.shape), tensor.numel()
        self._measured: Measured | None = None
        self.pieces: list[dict[str, Any]] = []  # small tensors by their names, and after fetch() numbers
        self.stream = None
        if not tensor.is_cpu and self._count:
            try:
                self.pieces = [_measure(each, with_norm) for each in _pieces_of(tensor)]
                self.stream = current_stream(tensor.device)
                return
            except RuntimeError:  # the device lacks a kernel, the memory, or a way to read this type or format
                pass
        on_host = tensor.cpu()
        self._measured = _native.measured(strided(on_host), with_norm)

    def is_like(self, other: PendingStatistics) -> bool:
        """After fetch(). Sums of the same numbers may be taken in another order."""
        (*exact, mean, _), (*others, other_mean, _) = self.measured()[2:], other.measured()[2:]
        slack = _SUM_ERROR * max(abs(exact[1]), abs(exact[2]))
        return repr(exact) == repr(others) and not (mean and other_mean and abs(mean - other_mean) > slack)

    def measured(self) -> Measured:
        """After fetch()."""
        if self._measured:
            return self._measured
        numbers, above_lowest, highest = (
            sum(each["counts"][place] for each in self.pieces) if "counts" in self.pieces[0] else default
            for place, default in ((2, self._count), (1, self._count), (0, 0))
        )
        counts = self._count - numbers, numbers - above_lowest, highest
        low, high = min(each["low"] for each in self.pieces), max(each["high"] for each in self.pieces)
        mean: float | None = sum(each["sum"] for each in self.pieces) / self._count
        norm = math.hypot(*(each["norm"] for each in self.pieces)) if "norm" in self.pieces[0] else None
        if any(counts):
            mean = math.nan if counts[0] or (counts[1] and counts[2]) else math.inf if counts[2] else -math.inf
            norm = None if norm is None else math.nan if counts[0] else math.inf
        else:
            mean, norm = (each if each is not None and math.isfinite(each) else None for each in (mean, norm))
            norm = None if 0 < max(-low, high) < _SMALLEST_SQUARED else norm
        low, high = (low + 0, high + 0) if numbers else (math.nan, math.nan)  # a bool becomes an int
        return self._type, self._shape, counts, low, high, mean, norm


def _pieces_of(tensor: torch.Tensor) -> Sequence[torch.Tensor]:
    """To sum narrow integers, a device copies them into float32. So does it with 8-bit floats."""
    is_widened = tensor.element_size() < (2 if tensor.is_floating_point() else 4)
    if not is_widened or tensor.numel() <= _FEW:
        return [tensor]
    return [*tensor.chunk(4 // tensor.element_size(), tensor.shape.index(max(tensor.shape)))]


def _measure(tensor: torch.Tensor, with_norm: bool) -> dict[str, torch.Tensor]:
    wide = torch.float64 if tensor.dtype == torch.float64 else torch.float32
    if tensor.is_floating_point():
        tensor = tensor.bfloat16() if tensor.element_size() == 1 else tensor
        parts = _counts_and_extremes(tensor)
    else:
        parts = dict(zip(("low", "high"), tensor.aminmax(), strict=True))
        tensor = tensor.float() if with_norm else tensor
    parts["sum"] = tensor.sum(dtype=wide)
    if with_norm:
        parts["norm"] = torch.linalg.vector_norm(tensor, dtype=wide)
    return parts


def _counts_and_extremes(tensor: torch.Tensor) -> dict[str, torch.Tensor]:
    """One comparison with three limits counts all special values. The extremes then use two thirds of its memory."""
    count, width, limits = tensor.numel(), tensor.element_size(), _limits(tensor.device, tensor.dtype)
    memory = torch.empty((width + 1) * count, dtype=torch.uint8, device=tensor.device)
    flags = memory[-3 * count :]
    reaches = torch.ge(tensor, limits.view(3, *[1] * tensor.dim()), out=flags.view(torch.bool).view(3, *tensor.shape))
    if count > _FEW:  # a sum in int64 would first copy each flag into one
        flags = flags.view(-1, math.gcd(count, 128)).sum(1, dtype=torch.uint8)
    counts = flags.view(3, -1).sum(1)
    numbers = memory[: width * count].view(tensor.dtype).view(tensor.shape)
    low = torch.where(reaches[2], tensor, limits[0], out=numbers).amin()
    return {"counts": counts, "low": low, "high": torch.where(reaches[2], tensor, limits[2], out=numbers).amax()}


@functools.cache
def _limits(device: torch.device, dtype: torch.dtype) -> torch.Tensor:
    return torch.tensor([math.inf, torch.finfo(dtype).min, -math.inf], dtype=dtype, device="cpu").to(device)


def fetch(pending: Sequence[PendingStatistics]) -> None:
    """Brings them to the host, with one copy for each device, type and shape."""
    for stream in {each.stream for each in pending if each.stream is not None}:
        current_stream(stream.device).wait_stream(stream)
    groups: defaultdict[Any, list[tuple[dict[str, Any], str]]] = defaultdict(list)
    for piece in (piece for each in {*pending} for piece in each.pieces):
        for name, part in piece.items():
            if isinstance(part, torch.Tensor):  # those of a weight may be here already
                groups[part.device, part.dtype, part.shape].append((piece, name))
    for places in groups.values():
        numbers = torch.stack([piece[name] for piece, name in places]).tolist()
        for (piece, name), number in zip(places, numbers, strict=True):
            piece[name] = number
