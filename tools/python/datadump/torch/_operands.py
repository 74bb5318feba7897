"""The tensors of a call, as a recording takes them: by their elements, by their statistics, or as known weights."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from datadump import _native
from datadump.torch._quiet import unobserved
from datadump.torch._statistics import PendingStatistics
from datadump.torch._tensors import TYPES, is_plain, plain, strided
from datadump.torch._weights import Weights


class Deferred(NamedTuple):
    """Statistics that may still be on a device. Those of a weight serve for each of its shapes."""

    statistics: PendingStatistics
    shape: Sequence[int]

    def measured(self) -> Any:
        dtype, _, *numbers = self.statistics.measured()
        return dtype, self.shape, *numbers


def deferred(tensors: list[torch.Tensor], which: list[int], weights: Weights | None, norms: bool) -> list[Deferred]:
    """`which` are the numbers of the weights among them."""
    operands = []
    with unobserved():
        for index, tensor in enumerate(map(plain, tensors)):
            reading = weights.reading_of(tensor)[0] if weights and index in which and not tensor.is_cpu else None
            statistics = reading if isinstance(reading, PendingStatistics) else PendingStatistics(tensor, norms)
            operands.append(Deferred(statistics, tuple(tensor.shape)))
    return operands


def at_once(tensors: list[torch.Tensor], which: list[int], weights: Weights | None, kept: list[Any]) -> list[Any]:
    """`kept` gets what they point into."""
    operands: list[Any] = []
    for index, given in enumerate(tensors):
        tensor = given
        if not is_plain(tensor):
            with unobserved():
                tensor = plain(tensor)
        reading, on_host = weights.reading_of(tensor) if weights and index in which else (None, None)
        if isinstance(reading, _native.Weight):
            fields = TYPES[tensor.dtype], tuple(tensor.shape), tensor.stride(), 0
            operands.append((reading, fields if on_host is None else strided(on_host)))
        else:
            if not (on_host := tensor).is_cpu:
                with unobserved():
                    on_host = tensor.cpu()
            operands.append(strided(on_host))
        kept.append(on_host)
    return operands
