"""Rotary embeddings, SwiGLU, casts and quantising."""

from __future__ import annotations

from typing import Any

import torch
from torch.nn.functional import silu

from datadump.torch._registry import reference


def _turned(x: Any, mode: str) -> Any:
    """Each pair (a, b) becomes (-b, a). A pair lies in the two halves, or side by side."""
    if mode not in ("half", "interleave"):
        raise NotImplementedError(f"the `rotary_mode` {mode}")
    pairs, axis = (x.unflatten(-1, (2, -1)), -2) if mode == "half" else (x.unflatten(-1, (-1, 2)), -1)
    first, second = pairs.unbind(axis)
    return torch.stack([-second, first], axis).flatten(-2)


@reference("npu::npu_rotary_mul")
def rotary_mul(x: Any, r1: Any, r2: Any, rotary_mode: str = "half") -> Any:
    """From torch_npu-npu_rotary_mul.md."""
    return x * r1 + _turned(x, rotary_mode) * r2


@reference("npu::npu_rotary_mul_backward")
def rotary_mul_backward(grad: Any, x: Any, r1: Any, r2: Any, rotary_mode: str = "half") -> Any:
    """The gradients of rotary_mul()."""
    of_r1, of_r2 = (grad * x).sum_to_size(r1.shape), (grad * _turned(x, rotary_mode)).sum_to_size(r2.shape)
    return grad * r1 - _turned(grad * r2, rotary_mode), of_r1, of_r2


@reference("npu::npu_apply_rotary_pos_emb", ignores="layout")
def apply_rotary_pos_emb(query: Any, key: Any, cos: Any, sin: Any, *, rotary_mode: str = "half") -> tuple[Any, Any]:
    """From torch_npu-apply_rotary_pos_emb.md."""
    return rotary_mul(query, cos, sin, rotary_mode), rotary_mul(key, cos, sin, rotary_mode)


@reference("npu::npu_swiglu")
def swiglu(x: Any, dim: int = -1) -> Any:
    """From torch_npu-npu_swiglu.md."""
    gate, up = x.chunk(2, dim)
    return silu(gate) * up


@reference("npu::npu_swiglu_backward")
def swiglu_backward(grad_output: Any, x: Any, dim: int = -1) -> Any:
    """The gradient of swiglu()."""
    gate, up = x.chunk(2, dim)
    slope = gate.sigmoid() * (1 + gate * (-gate).sigmoid())
    return torch.cat([grad_output * up * slope, grad_output * silu(gate)], dim)


@reference("npu::_npu_dtype_cast", "npu::_npu_dtype_cast_backward")
def dtype_cast(x: Any, dtype: torch.dtype) -> Any:
    """From torch_npu-npu_dtype_cast.md."""
    return x.to(dtype)


@reference("npu::_npu_format_cast", "npu::npu_format_cast", ignores="acl_format")
def format_cast(x: Any) -> Any:
    """From torch_npu-npu_format_cast.md: the same values in another layout."""
    return x


@reference("npu::npu_dynamic_quant")
def dynamic_quant(x: Any, *, smooth_scales: Any = None) -> tuple[Any, Any]:
    """From torch_npu-npu_dynamic_quant.md: each row into int8."""
    x = x if smooth_scales is None else x * smooth_scales
    scale = x.abs().amax(-1) / 127
    return (x / scale[..., None]).nan_to_num().round().to(torch.int8), scale


@reference("aten::native_dropout_backward")
def dropout_backward(grad_output: Any, mask: Any, scale: float) -> Any:
    """From PyTorch's page for torch.nn.Dropout. No page gives the order of the bits in Ascend's mask."""
    if mask.dtype == torch.uint8 and mask.shape != grad_output.shape:
        raise NotImplementedError("a mask of bits")
    return grad_output * mask * scale
