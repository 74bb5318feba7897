"""Outputs that are no results, or only in part: seeds, workspaces and padding. No reader shows them either."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import torch

from datadump.torch._memory import region_of
from datadump.torch._operators import Arguments, Operator
from datadump.torch._tensors import placeholder


def results_in(operator: Operator, arguments: Arguments, outputs: list[Any]) -> list[Any]:
    """Each output, or a view of the part that is a result, or a placeholder."""
    if (extent := operator.facts.extent) is None:
        return outputs
    return [
        each if each is None else _part(each, extent(number, each, lambda name: operator.argument(name, arguments)))
        for number, each in enumerate(outputs[: operator.new_outputs])
    ] + outputs[operator.new_outputs :]


def _part(tensor: torch.Tensor, shape: Sequence[int] | None) -> torch.Tensor:
    if not tensor.numel() or tensor.shape == shape:
        return tensor
    return placeholder() if shape is None else tensor[tuple(map(slice, shape))]


class Scratch:
    def __init__(self) -> None:
        self._parts: weakref.WeakKeyDictionary[Any, tuple[Any, Sequence[int] | None]] = weakref.WeakKeyDictionary()

    def __bool__(self) -> bool:
        return bool(self._parts)

    def note(self, output: torch.Tensor, result: torch.Tensor) -> None:
        """For each output that is written, with what results_in() made of it."""
        if region := region_of(output):
            self._parts.pop(region.storage, None)
            if result is not output:
                self._parts[region.storage] = region[1:], result.shape if result.numel() else None

    def result_in(self, tensor: torch.Tensor) -> torch.Tensor:
        region = region_of(tensor)
        whole, shape = self._parts.get(region.storage, (None, None)) if region else (None, None)
        is_whole = region and region[1:] == whole and (shape is None or len(shape) == tensor.dim())
        return _part(tensor, shape) if is_whole else tensor
