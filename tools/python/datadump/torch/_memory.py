"""Where the elements of a tensor are."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from datadump import _native


class Region(NamedTuple):
    storage: Any
    start: int  # these two in bytes
    end: int
    dtype: torch.dtype
    shape: list[int]  # these two are empty if its elements lie in a row
    strides: list[int]
    has_gaps: bool
    has_repeats: bool


def region_of(tensor: torch.Tensor) -> Region | None:
    """None for one that is empty, or whose values are not simply those of a storage."""
    fields = _native.region_of(tensor)
    return Region(*fields) if fields else None


def plain_region_of(value: Any) -> Region | None:
    """For anything that a program holds. Outside the dispatcher, a tensor may be a wrapper without memory."""
    return region_of(value) if _native.is_tensor_with_storage(value) else None
