"""Statistics that are computed on a tensor's own device, without waiting for it, and fetched together later."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, TypeAlias

import torch

from datadump.torch._tensors import TYPES

# Its type and shape; the counts of NaN, -Inf and +Inf; the least, the largest, the mean and the L2 norm.
Measured: TypeAlias = tuple[int, Sequence[int], Sequence[int], Any, Any, float | None, float | None]


class PendingStatistics:
    """Of one plain tensor, which it does not keep. Only float64 is summed in float64, which some devices lack."""

    def __init__(self, tensor: torch.Tensor, with_norm: bool) -> None:
        self._type, self._shape, self._count = TYPES[tensor.dtype], tuple(tensor.shape), tensor.numel()
        self._is_float = tensor.is_floating_point()
        self._is_uint64 = tensor.dtype == torch.uint64
        self.parts: list[Any] = []  # the integers and the reals: two small tensors, and after fetch() two lists
        if not self._count:
            return
        real = tensor if tensor.dtype == torch.float64 else tensor.float()
        if self._is_float:
            is_nan = real.isnan()
            integers = [is_nan.sum(), (real == -math.inf).sum(), (real == math.inf).sum()]
            reals = [real.masked_fill(is_nan, math.inf).amin(), real.masked_fill(is_nan, -math.inf).amax()]
        else:
            # With its top bit flipped, a uint64 sorts as an int64 does.
            whole = tensor.view(torch.int64) ^ -(2**63) if self._is_uint64 else tensor.long()
            integers, reals = [whole.amin(), whole.amax()], []
        # Scaled down, neither a sum of masks nor their squares can overflow.
        scale = real.nan_to_num(0, 0, 0).abs().amax().clamp(min=torch.finfo(real.dtype).tiny)
        scaled = real / scale
        reals += [scale, scaled.sum(), *([scaled.square().sum()] if with_norm else [])]
        self.parts = [torch.stack(integers), torch.stack(reals)]

    def measured(self) -> Measured:
        """After fetch()."""
        if not self._count:
            return self._type, self._shape, (0, 0, 0), None, None, None, 0.0
        integers, reals = self.parts
        if self._is_float:
            counts, (low, high, *reals) = integers, reals
            low, high = (low, high) if counts[0] < self._count else (math.nan, math.nan)
        else:
            counts, (low, high) = (0, 0, 0), (each + 2**63 * self._is_uint64 for each in integers)
        scale, total, *squares = reals
        mean = math.nan if math.isnan(total) else total / self._count * scale  # a NaN loses its sign
        norm = abs(math.sqrt(squares[0]) * scale) if squares else None
        return self._type, self._shape, counts, low, high, mean, norm


def fetch(pending: Sequence[PendingStatistics]) -> None:
    """Brings them to the host, with one copy for each device and type."""
    groups: defaultdict[Any, list[tuple[list[Any], int]]] = defaultdict(list)
    for each in pending:
        for index, part in enumerate(each.parts):
            groups[part.device, part.dtype].append((each.parts, index))
    for places in groups.values():
        numbers = iter(torch.cat([parts[index] for parts, index in places]).tolist())
        for parts, index in places:
            parts[index] = [next(numbers) for _ in range(len(parts[index]))]
