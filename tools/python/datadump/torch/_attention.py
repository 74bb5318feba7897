"""A fused attention of the reference, taken apart, so that a run's scores and weights have partners."""

from __future__ import annotations

import math

import torch

from datadump.torch._operators import Arguments, Operator


def is_fused_attention(operator: Operator) -> bool:
    return operator.namespace == "aten" and "scaled_dot_product" in operator.type and "backward" not in operator.type


def mask_of(operator: Operator, arguments: Arguments) -> torch.Tensor | None:
    """It is added to the scores."""
    mask: torch.Tensor | None = operator.argument("attn_mask", arguments, operator.argument("attn_bias", arguments))
    return mask


def attention_in_parts(operator: Operator, arguments: Arguments) -> torch.Tensor:
    query, keys, values = arguments.args[:3]
    if (repeats := query.shape[-3] // keys.shape[-3]) > 1:
        keys, values = (each.repeat_interleave(repeats, -3) for each in (keys, values))
    scale = operator.argument("scale", arguments)
    scores = query @ keys.mT * (query.shape[-1] ** -0.5 if scale is None else scale)
    if (mask := mask_of(operator, arguments)) is not None:
        scores = scores + mask
    if operator.argument("is_causal", arguments):
        scores = scores + torch.full(scores.shape[-2:], -math.inf, dtype=scores.dtype, device=scores.device).triu(1)
    mixed: torch.Tensor = torch.ops.aten._safe_softmax(scores, -1) @ values
    return mixed
