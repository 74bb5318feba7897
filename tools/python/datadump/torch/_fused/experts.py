"""Routing tokens to experts and back."""

from __future__ import annotations

from typing import Any

import torch

from datadump.torch._registry import reference


@reference("npu::npu_moe_gating_top_k_softmax")
def gating_top_k_softmax(x: Any, *, k: int = 1) -> tuple[Any, Any, Any]:
    """From torch_npu-npu_moe_gating_top_k_softmax.md. The last output counts down the columns."""
    weights, experts = x.softmax(-1).topk(k)
    return weights, experts, torch.arange(experts.numel()).view(k, -1).T.reshape(experts.shape)


@reference("npu::npu_moe_token_permute")
def token_permute(tokens: Any, indices: Any) -> tuple[Any, Any]:
    """From npu_moe_token_permute in _op_plugin_docs.py: the rows by expert, and where each has gone."""
    order = indices.flatten().argsort(stable=True)
    return tokens[order // (indices.numel() // len(tokens))], order.argsort()


@reference("npu::npu_moe_token_unpermute")
def token_unpermute(permuted_tokens: Any, sorted_indices: Any, probs: Any = None) -> Any:
    """From npu_moe_token_unpermute in _op_plugin_docs.py."""
    if ((sorted_indices < 0) | (sorted_indices >= len(permuted_tokens))).any():
        raise NotImplementedError("rows that were dropped")
    rows = permuted_tokens[sorted_indices.long()]
    return rows if probs is None else (rows.unflatten(0, probs.shape) * probs[..., None]).sum(1)


@reference("npu::npu_moe_init_routing_v2")
def init_routing(
    x: Any,
    expert_idx: Any,
    *,
    active_num: int = -1,
    expert_num: int = -1,
    expert_tokens_num_type: int = 1,
    expert_tokens_num_flag: bool = True,
    active_expert_range: list[int] | None = None,
) -> tuple[Any, Any, Any]:
    """From torch_npu-npu_moe_init_routing_v2.md, where no row is dropped or quantised."""
    if 0 < active_num < expert_idx.numel() or [*(active_expert_range or ())] not in ([], [0, expert_num]):
        raise NotImplementedError("a part of the rows or experts")
    if expert_tokens_num_flag and expert_tokens_num_type not in (0, 1):
        raise NotImplementedError("counts in pairs")
    counts = expert_idx.flatten().bincount(minlength=max(expert_num, 0))
    return *token_permute(x, expert_idx), counts if expert_tokens_num_type == 1 else counts.cumsum(0)
