"""CUDA's three kernels for attention."""

from __future__ import annotations

from typing import Any

import torch

from datadump.torch._fused.attention import Attention, band, hiding
from datadump.torch._registry import Partial, reference

_FLASH, _EFFICIENT, _CUDNN = (f"aten::_scaled_dot_product_{each}_attention" for each in ("flash", "efficient", "cudnn"))
_KEPT = "out logsumexp cum_seq_q cum_seq_k max_q max_k philox_seed philox_offset"


def _attention(
    query: Any, key: Any, value: Any, bias: Any, dropout_p: float, is_causal: bool, scale: float | None
) -> Attention:
    if dropout_p:
        raise NotImplementedError("dropout")
    if is_causal and query.shape[2] != key.shape[2]:  # the kernels align the triangle at different corners
        raise NotImplementedError("a causal mask that is not square")
    hidden = band(query.shape[2], key.shape[2]) if is_causal else None
    return Attention(query, key, value, query.shape[-1] ** -0.5 if scale is None else scale, hiding(hidden, bias))


@reference(_FLASH, _EFFICIENT, _CUDNN, ignores="compute_log_sumexp return_debug_mask")
def forward(
    *, query: Any, key: Any, value: Any, dropout_p: float, is_causal: bool, scale: float | None, attn_bias: Any = None
) -> tuple[Partial, Partial]:
    """From PyTorch's page for torch.nn.functional.scaled_dot_product_attention."""
    return _attention(query, key, value, attn_bias, dropout_p, is_causal, scale).forward()


@reference(f"{_FLASH}_backward", f"{_EFFICIENT}_backward", f"{_CUDNN}_backward", ignores=_KEPT)
def backward(
    gradient: Any,
    *,
    query: Any,
    key: Any,
    value: Any,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    attn_bias: Any = None,
    grad_input_mask: list[bool] | None = None,
) -> tuple[torch.Tensor, ...]:
    """The gradients of forward()."""
    gradients = _attention(query, key, value, attn_bias, dropout_p, is_causal, scale).backward(gradient)
    return gradients if grad_input_mask and grad_input_mask[3] else gradients[:3]
