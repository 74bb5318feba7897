"""RMS and batch norms."""

from __future__ import annotations

from typing import Any

import torch

from datadump.torch._registry import reference


def _last_axes(count: int) -> list[int]:
    return [*range(-count, 0)]


@reference("npu::npu_rms_norm")
def rms_norm(x: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any]:
    """From torch_npu-npu_rms_norm.md. The second output is the factor of each row."""
    factor = (x.square().mean(_last_axes(gamma.dim()), keepdim=True) + epsilon).rsqrt()
    return x * factor * gamma, factor


@reference("npu::npu_add_rms_norm")
def add_rms_norm(x1: Any, x2: Any, gamma: Any, epsilon: float = 1e-6) -> tuple[Any, Any, Any]:
    """From torch_npu-npu_add_rms_norm.md."""
    return *rms_norm(x1 + x2, gamma, epsilon), x1 + x2


def _rms_norm_gradients(gradient: Any, x: Any, gamma: Any, factor: Any) -> tuple[Any, Any]:
    factor = factor.reshape(*x.shape[: x.dim() - gamma.dim()], *[1] * gamma.dim())
    normed, of_normed = x * factor, gradient * gamma
    along = (of_normed * normed).mean(_last_axes(gamma.dim()), keepdim=True)
    return (of_normed - normed * along) * factor, (gradient * normed).sum_to_size(gamma.shape)


@reference("npu::npu_rms_norm_backward")
def rms_norm_backward(dy: Any, x: Any, gamma: Any, rstd: Any) -> tuple[Any, Any]:
    """The gradients of rms_norm()."""
    return _rms_norm_gradients(dy, x, gamma, rstd)


@reference("aten::_fused_rms_norm_backward", ignores="output_mask")
def fused_rms_norm_backward(
    grad_out: Any, x: Any, normalized_shape: list[int], rstd: Any, weight: Any
) -> tuple[Any, Any]:
    """The gradients of the formula on PyTorch's page for torch.nn.RMSNorm."""
    return _rms_norm_gradients(grad_out, x, x.new_ones(normalized_shape) if weight is None else weight, rstd)


@reference("aten::cudnn_batch_norm")
def cudnn_batch_norm(*arguments: Any) -> Any:
    """From PyTorch's page for torch.nn.BatchNorm2d. It takes what the CPU's kernel takes, and saves the same."""
    return torch.native_batch_norm(*arguments)


@reference("aten::cudnn_batch_norm_backward", ignores="reserveSpace")
def cudnn_batch_norm_backward(
    x: Any,
    grad_output: Any,
    weight: Any,
    running_mean: Any,
    running_var: Any,
    save_mean: Any,
    save_var: Any,
    epsilon: float,
) -> Any:
    """The gradients of cudnn_batch_norm() in training. `save_var` is one over the standard deviation."""
    statistics = running_mean, running_var, save_mean, save_var
    return torch.ops.aten.native_batch_norm_backward(grad_output, x, weight, *statistics, True, epsilon, [True] * 3)
