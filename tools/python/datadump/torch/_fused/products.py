"""Products of matrices: their gradients, and the grouped and quantised ones."""

from __future__ import annotations

from typing import Any

import torch

from datadump.torch._registry import Partial, reference


@reference("aten::matmul_backward", ignores="mask")
def matmul_backward(grad: Any, left: Any, right: Any) -> tuple[Any, Any]:
    """The gradients of the product on PyTorch's page for torch.matmul. A vector counts as a row or a column."""
    rows, columns = left[None] if left.dim() == 1 else left, right[:, None] if right.dim() == 1 else right
    grad = grad[..., None] if right.dim() == 1 else grad
    grad = grad.unsqueeze(-2) if left.dim() == 1 else grad
    if columns.dim() == 2:  # a gradient for each of a batch would take that many times the weight's memory
        rows, grad = rows.flatten(0, -2), grad.flatten(0, -2)
    of_left, of_right = (grad @ columns.mT).sum_to_size(rows.shape), (rows.mT @ grad).sum_to_size(columns.shape)
    return of_left.reshape(left.shape), of_right.reshape(right.shape)


@reference("aten::mm.dtype", "aten::bmm.dtype", ignores="out_dtype")
def product(left: Any, right: Any) -> Any:
    """From PyTorch's pages for torch.mm and torch.bmm."""
    return left @ right


@reference("aten::addmm.dtype", ignores="out_dtype")
def add_product(bias: Any, mat1: Any, mat2: Any, *, beta: float, alpha: float) -> Any:
    """From PyTorch's page for torch.addmm."""
    return torch.addmm(bias, mat1, mat2, beta=beta, alpha=alpha)


def _scaled_product(x: Any, weight: Any, bias: Any, scale: Any, row_scale: Any) -> Any:
    """An int32 bias comes before the scales, and a float one after."""
    if (x.dtype == torch.int8) != (weight.dtype == torch.int8) or x.dtype == torch.int32:
        raise NotImplementedError("operands of two kinds, or of four bits")
    if (x.dtype == torch.int8) != (scale is not None and scale.is_floating_point()):
        raise NotImplementedError("a packed scale, or none")
    result = x @ weight if x.is_floating_point() else x.double() @ weight.double()
    result = result + bias if bias is not None and not bias.is_floating_point() else result
    result = result if scale is None else result * scale
    result = result if row_scale is None else result * row_scale[..., None]
    return result + bias if bias is not None and bias.is_floating_point() else result


def _require_float_output(output_dtype: Any) -> None:
    """The dispatcher has a type by its number, in PyTorch's order: float16, float32 and bfloat16."""
    if output_dtype not in (5, 6, 15) and not getattr(output_dtype, "is_floating_point", False):
        raise NotImplementedError("an output of integers")


@reference("npu::npu_quant_matmul")
def quant_matmul(
    x1: Any, x2: Any, scale: Any, *, pertoken_scale: Any = None, bias: Any = None, output_dtype: Any = None
) -> Any:
    """From torch_npu-npu_quant_matmul.md."""
    _require_float_output(output_dtype)
    if scale.dim() > 1:
        raise NotImplementedError("scales for groups")
    return _scaled_product(x1, x2, bias, scale, pertoken_scale)


@reference("npu::npu_grouped_matmul", ignores="tuning_config")
def grouped_matmul(
    x: list[Any],
    weight: list[Any],
    *,
    bias: list[Any] | None = None,
    scale: list[Any] | None = None,
    per_token_scale: list[Any] | None = None,
    group_list: Any = None,
    split_item: int | None = 0,
    group_type: int | None = None,
    group_list_type: int | None = 0,
    output_dtype: Any = None,
) -> list[Any]:
    """From torch_npu-npu_grouped_matmul.md: groups of rows, each with its own weight."""
    if group_type == 2 or group_list_type == 2:
        raise NotImplementedError("groups along the inner axis, or a sparse list of them")
    if scale:
        _require_float_output(output_dtype)
    is_stacked = len(weight) == 1 and weight[0].dim() == 3
    weights = [*weight[0]] if is_stacked else weight
    biases, scales = (([*each[0]] if is_stacked else each) if each else [None] * len(weights) for each in (bias, scale))
    row_scales, rest = per_token_scale or [None] * len(weights), 0
    if len(x) == 1 and group_list is not None:
        counts = torch.as_tensor(group_list)
        sizes = (counts if group_list_type == 1 else counts.diff(prepend=counts.new_zeros(1))).tolist()
        rest = len(x[0]) - sum(sizes)
        x = x[0].split([*sizes, rest])[:-1]
        row_scales = per_token_scale[0].split([*sizes, rest])[:-1] if per_token_scale else row_scales
    results = [_scaled_product(*each) for each in zip(x, weights, biases, scales, row_scales, strict=True)]
    if split_item not in (2, 3):
        return results
    whole = torch.nn.functional.pad(torch.cat(results), (0, 0, 0, rest))
    return [Partial(whole, torch.arange(len(whole))[:, None] < len(whole) - rest)]
