"""Makes a reference choose the run's tokens and experts, where its own values allow that."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch

from datadump.torch._operators import Arguments, Operator

# With the place of the indices among their outputs.
CHOOSERS = {"argmax": 0, "multinomial": 0, "topk": 1}
_COMPARISONS = {"eq", "ge", "gt", "le", "lt", "ne"}


def with_runs_threshold(operator: Operator, arguments: Arguments, unit: float) -> Arguments:
    """A comparison rounds a number to the type of its tensor. That shows where the run's values hit it exactly."""
    if operator.type not in _COMPARISONS or not isinstance(threshold := arguments.args[-1], float):
        return arguments
    fraction, exponent = math.frexp(threshold if math.isfinite(threshold) else 0)
    rounded = math.ldexp(round(fraction / unit) * unit, exponent)
    is_hit = rounded != 0 and (arguments.args[0] == rounded).any()
    return Arguments((arguments.args[0], rounded), arguments.kwargs) if is_hit else arguments


def runs_choice(
    operator: Operator,
    arguments: Arguments,
    scores: torch.Tensor,
    own: torch.Tensor,
    ask: Callable[[int, int], list[int]],
    unit: float,
) -> torch.Tensor:
    """The indices for one of CHOOSERS, which has found `own` from `scores`, along their last axis.

    `ask(rows, count)` gives the run's, and `unit` is one rounding of its type. A sample need only be possible.
    """
    axis = operator.argument("dim", arguments, -1)
    if not own.numel() or not scores.dim() or axis not in (-1, scores.dim() - 1):
        return own
    scores = scores.reshape(-1, scores.shape[-1]) * (1 if operator.argument("largest", arguments, True) else -1)
    ours = own.reshape(len(scores), -1)
    theirs = torch.tensor(ask(*ours.shape), device=own.device).view(ours.shape)
    is_valid = ((theirs >= 0) & (theirs < scores.shape[1])).all(1, keepdim=True)
    theirs = theirs.where(is_valid, ours)
    if operator.type == "multinomial":
        is_valid = scores.gather(1, theirs) > 0
    else:
        (chosen, order), best = scores.gather(1, theirs).sort(stable=True, descending=True), scores.gather(1, ours)
        theirs, best = theirs.gather(1, order), best.sort(descending=True).values
        is_valid = (chosen >= best - unit * best.abs()) & (theirs.sort().values.diff() > 0).all(1, keepdim=True)
        is_valid &= (theirs.sort().values != ours.sort().values).any(1, keepdim=True)  # else its own order stays
    return theirs.where(is_valid.all(1, keepdim=True), ours).view(own.shape)
