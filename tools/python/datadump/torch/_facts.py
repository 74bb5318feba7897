"""What is known of kernels beyond their schemas. docs/accelerators.md has the sources."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Literal, TypeAlias

import torch

Given: TypeAlias = Callable[[str], Any]  # an argument by its name, or None
# Of an output with its number: the shape of the part that is a result, from its first element on. None if no part is.
Extent: TypeAlias = Callable[[int, torch.Tensor, Given], Sequence[int] | None]
# Where several results are right: makes a reference's outputs into those that the kernel has chosen.
Align: TypeAlias = Callable[[list[Any], list[Any], Given], list[Any]]


@dataclass(frozen=True)
class Facts:
    allocates: bool = False  # nothing has written its outputs
    describes: bool = False  # it leaves memory as it finds it, though its schema does not call it a view
    ignores_first: bool = False  # it takes no values from its first argument
    fills_in: bool = False  # it replaces some elements of its first argument, and leaves the others
    writes: tuple[str, ...] = ()  # arguments that it changes against its schema
    buffers: tuple[str, ...] = ()  # arguments that it only writes
    extent: Extent | None = None
    is_collective: bool = False
    is_pytorchs: bool = False  # as those of aten are, so it may run again in the program's own process
    is_pure: bool = False  # on its device, it reaches no memory but that of its arguments
    align: Align | None = None
    reads_strides: bool = False  # so a contiguous copy is another argument
    lowered_as: Literal["conv", "matmul", "rnn"] | None = None  # the setting that lets a device use TF32 or HF32


def _first(count: int) -> Extent:
    return lambda number, output, _: output.shape if number < count else None


def _but_padding(number: int, output: torch.Tensor, given: Given) -> Sequence[int] | None:
    """Each row of the logsumexp is filled up with Inf."""
    return output.shape if number == 0 else (*output.shape[:2], given("query").shape[2]) if number == 1 else None


def _but_packed_mask(number: int, output: torch.Tensor, _: Given) -> Sequence[int] | None:
    return output.shape if number == 0 or output.dtype in (torch.bool, torch.int64) else None


def _but_buffer(number: int, output: torch.Tensor, _: Given) -> Sequence[int] | None:
    return output.shape if number == 0 or output.is_cpu else None


def _if_wanted(number: int, output: torch.Tensor, given: Given) -> Sequence[int] | None:
    """The gradients of a rotation's cosine and sine."""
    return output.shape if number == 0 or given("r1").requires_grad or given("r2").requires_grad else None


def _routed(number: int, output: torch.Tensor, given: Given) -> Sequence[int] | None:
    """How many rows a part of the experts gets is known only on the device."""
    has_all_experts = [*(given("active_expert_range") or ())] in ([], [0, given("expert_num")])
    has_counts = given("expert_tokens_num_flag") in (None, True)
    has_scales = given("scale") is not None or given("quant_mode") not in (None, -1)
    return output.shape if (has_all_experts, True, has_counts, has_scales and has_all_experts)[number] else None


def _in_its_order(expected: list[Any], actual: list[Any], given: Given) -> list[Any]:
    if given("sorted"):
        return expected
    axis = given("dim")
    order = (
        expected[0].argsort(dim=axis, stable=True).gather(axis, actual[0].argsort(dim=axis, stable=True).argsort(axis))
    )
    return [each.gather(axis, order) for each in expected]


def _with_its_signs(expected: list[Any], actual: list[Any], _: Given) -> list[Any]:
    """A column of vectors may have any sign or phase. The rows on the right of a singular value go with theirs."""

    def phases(place: int, axis: int) -> Any:
        overlap = (expected[place].conj() * actual[place]).sum(axis, keepdim=True)
        return overlap.sgn() + (overlap == 0)

    place = 0 if len(expected) == 3 else 1
    if expected[place].dim() < 2:  # they were not asked for
        return expected
    if place == 1:
        return [expected[0], expected[1] * phases(1, -2)]
    left, right, count = phases(0, -2), phases(2, -1), expected[1].shape[-1]
    right[..., :count, :] = left.mH[..., :count, :]
    return [expected[0] * left, expected[1], expected[2] * right]


def _with_its_eigenvalues(expected: list[Any], actual: list[Any], given: Given) -> list[Any]:
    """Complex ones have no order."""
    values, vectors = expected
    if values.numel():
        nearest = (actual[0][..., None] - values[..., None, :]).abs().argmin(-1)
        order = nearest.argsort(stable=True).argsort()  # each once, even if some are equal
        values = values.gather(-1, order)
        vectors = vectors.gather(-1, order[..., None, :].expand_as(vectors)) if vectors.dim() > 1 else vectors
    return _with_its_signs([values, vectors], actual, given)


# Names may have wildcards, and are of aten unless they have a namespace. An operator has the facts of all its rows.
_TABLE: dict[str, dict[str, Any]] = {
    "empty empty_like empty_permuted empty_strided new_empty new_empty_strided": {"allocates": True},
    "npu::empty_with_* *::*_get_workspace *::*_get_max_workspace": {"allocates": True},
    "_unsafe_view record_stream set_ *::wait_tensor *::_wrap_tensor_autograd inductor::resize_storage_bytes_": {
        "describes": True
    },
    "copy copy_ fill fill_ zero_ _foreach_copy_ _foreach_zero_ new_full new_ones new_zeros": {"ignores_first": True},
    "*_like bernoulli_ cauchy_ exponential_ geometric_ log_normal_ normal_ random_ uniform_": {"ignores_first": True},
    "index_copy_ index_fill_ index_put_ _index_put_impl_ masked_fill_ masked_scatter_ put_": {"fills_in": True},
    "scatter_": {"fills_in": True},
    "npu::npu_apply_rotary_pos_emb": {"writes": ("query", "key")},
    "npu::npu_kv_rmsnorm_rope_cache": {"writes": ("k_cache", "ckv_cache")},
    "atb::*": {"buffers": ("out", "output")},
    "_ctc_loss npu::npu_fusion_attention npu::npu_fusion_attention_v3": {"extent": _first(1)},
    "npu::npu_fusion_attention_grad npu::npu_fusion_attention_grad_v3 cudnn_batch_norm": {"extent": _first(3)},
    "_scaled_dot_product_flash_attention _scaled_dot_product_cudnn_attention": {"extent": _first(2)},
    "_scaled_dot_product_efficient_attention": {"extent": _but_padding},
    "native_dropout npu::_npu_dropout max_pool2d_with_indices": {"extent": _but_packed_mask},
    "log_sigmoid_forward": {"extent": _but_buffer},
    "npu::npu_rotary_mul_backward": {"extent": _if_wanted},
    "npu::npu_moe_init_routing_v2": {"extent": _routed},
    "npu::npu_moe_distribute_*": {"is_collective": True},
    "fsdp::* prim::*": {"is_pytorchs": True},
    "npu::* atb::*": {"is_pure": True},
    "topk": {"align": _in_its_order},
    "_linalg_svd _linalg_eigh": {"align": _with_its_signs},
    "linalg_eig": {"align": _with_its_eigenvalues},
    "as_strided* _reshape_alias_copy": {"reads_strides": True},
    "*convolution* conv_tbc*": {"lowered_as": "conv"},
    "mm bmm addmm* baddbmm* addbmm* _addmm_activation matmul* linear": {"lowered_as": "matmul"},
    "*::*attention* npu::*matmul*": {"lowered_as": "matmul"},
    "_cudnn_rnn*": {"lowered_as": "rnn"},
}


def facts_of(name: str) -> Facts:
    """`name` is such as "aten::add"."""
    facts = Facts()
    for patterns, row in _TABLE.items():
        if any(fnmatchcase(name, each if "::" in each else f"aten::{each}") for each in patterns.split()):
            facts = replace(facts, **row)
    return facts
