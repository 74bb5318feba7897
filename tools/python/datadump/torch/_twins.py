"""The freedom that a sound operator has, beyond the rounding of its result."""

from __future__ import annotations

from typing import Any

import torch

from datadump.torch._attention import is_fused_attention, mask_of
from datadump.torch._operators import Arguments
from datadump.torch._tape import Step

_MASK = -1e9  # or lower


class Twins:
    def __init__(self, unit: float) -> None:
        """`unit` is one rounding of the run's type."""
        self._unit = unit
        self._random = torch.Generator().manual_seed(0)

    def constant(self, value: Any) -> Any:
        """A bias or a mean is rounded too, and may cancel. To a product, a rounded matrix is like a rounded input."""
        is_vector = isinstance(value, torch.Tensor) and value.is_floating_point() and value.numel() in value.shape
        return value * (1 + self._unit * self._noise(value.shape, value)) if is_vector else value

    def run(self, step: Step, arguments: Arguments) -> list[Any]:
        """A query that may see nothing, as that of padding, has no right result: kernels give zeros, or any mean."""
        kind = step.operator.type
        if kind in ("_softmax", "_safe_softmax"):
            (weights,) = step.run(arguments)
            is_blind = (arguments.args[0] <= _MASK).all(arguments.args[1], keepdim=True)
            return [weights.where(~is_blind, self._noise(weights.shape, weights)) if is_blind.any() else weights]
        if not is_fused_attention(step.operator):
            return step.run(arguments)

        # It may round its scores and its weights. To one query, that is a gain in each key and value.
        query, *pair = arguments.args[:3]
        keys, values = (each * (1 + self._unit * self._noise((*each.shape[:-1], 1), each)) for each in pair)
        mixed, *rest = step.run(Arguments((query, keys, values, *arguments.args[3:]), arguments.kwargs))
        mask = mask_of(step.operator, arguments)
        if mask is not None and (is_blind := (mask <= _MASK).all(-1, keepdim=True)).any():
            mixed = mixed.where(~is_blind, values.abs().amax() * self._noise(mixed.shape, mixed))
        return [mixed, *rest]

    def _noise(self, shape: Any, like: torch.Tensor) -> torch.Tensor:
        return (2 * torch.rand(shape, generator=self._random, device="cpu") - 1).to(like)
