"""Ascend's kernels for attention. In their masks, true hides a place."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.nn.functional import pad

from datadump.torch._fused.attention import Attention, band, hiding
from datadump.torch._registry import Partial, reference

_FAR = 2**31 - 1
_HINTS = "inner_precise gen_mask_parallel sync softmax_layout seed offset numels"
_KEPT = "softmax_max softmax_sum softmax_in attention_in"
# B is the batch, S a sequence, N the heads, D a head's width, H = N D, and T the tokens of all sequences.
_LAYOUTS = "BSH", "SBH", "BSND", "BNSD", "TND"


def _to_heads(tensor: torch.Tensor, layout: str, heads: int) -> torch.Tensor:
    """As BNSD. With T, there is one sequence."""
    if layout not in _LAYOUTS:
        raise NotImplementedError(f"the layout {layout}")
    tensor = tensor.unflatten(-1, (heads, -1)) if "H" in layout else tensor[None] if "T" in layout else tensor
    return tensor.permute([*map(layout.replace("H", "ND").replace("T", "BS").index, "BNSD")])


def _from_heads(tensor: torch.Tensor, layout: str) -> torch.Tensor:
    tensor = tensor.permute([*map("BNSD".index, layout.replace("H", "ND").replace("T", "BS"))])
    return tensor.flatten(-2) if "H" in layout else tensor[0] if "T" in layout else tensor


def _hidden(queries: int, keys: int, mask: Any, mode: int, before: int, after: int) -> torch.Tensor | None:
    """With a `mode` from 2 on, the mask is a fixed triangle that stands for another."""
    if mask is None:
        return None
    if mode in (2, 3, 4):
        return band(queries, keys, before if mode == 4 else _FAR, after if mode == 4 else 0, from_end=mode != 2)
    if mode not in (0, 1):
        raise NotImplementedError(f"a `sparse_mode` of {mode}")
    hidden = mask[..., :queries, :keys].bool()
    if mode == 0 and (band(queries, keys, before, after) & ~hidden).any():  # the kernel would skip only whole tiles
        raise NotImplementedError("a band that is narrower than the mask")
    return hidden


def _spans(ends: Any) -> list[slice]:
    return [*itertools.starmap(slice, itertools.pairwise([0, *map(int, ends)]))]


def _joined(parts: Sequence[torch.Tensor], length: int) -> torch.Tensor:
    """Sequences end to end, with zeros up to `length`."""
    return pad(whole := torch.cat([*parts], 2), (0, 0, 0, length - whole.shape[2]))


def _joined_partly(parts: Sequence[Partial], length: int) -> Partial:
    is_defined = [each.is_defined.expand_as(each.values) for each in parts]
    return Partial(_joined([each.values for each in parts], length), _joined(is_defined, length))


def _in_layout(output: Partial, layout: str) -> Partial:
    return Partial(_from_heads(output.values, layout), _from_heads(output.is_defined.expand_as(output.values), layout))


def _sequences(
    tensors: Sequence[Any], heads: int, layout: str, pse: Any, scale: float, ends: Sequence[Any], *masking: Any
) -> Iterator[tuple[slice, Attention]]:
    """Each with the place of its queries. A batch counts as one."""
    query = _to_heads(tensors[0], layout, heads)
    key, value = (_to_heads(each, layout, tensors[1].shape[-1] // query.shape[-1]) for each in tensors[1:])
    if pse is not None and (layout == "TND" or pse.shape[-2] not in (1, query.shape[2])):
        raise NotImplementedError("a compressed `pse`")
    for ours, theirs in zip(*map(_spans, ends), strict=True) if layout == "TND" else [(slice(None), slice(None))]:
        own = query[:, :, ours], key[:, :, theirs], value[:, :, theirs]
        hidden = _hidden(own[0].shape[2], own[1].shape[2], *masking)
        yield ours, Attention(*own, scale, hiding(hidden, None if pse is None else scale * pse))


@reference("npu::npu_fusion_attention", "npu::npu_fusion_attention_v3", ignores=_HINTS)
def fusion_attention(
    *,
    query: Any,
    key: Any,
    value: Any,
    head_num: int,
    input_layout: str,
    pse: Any = None,
    atten_mask: Any = None,
    scale: float = 1,
    pre_tockens: int = _FAR,
    next_tockens: int = _FAR,
    actual_seq_qlen: Any = None,
    actual_seq_kvlen: Any = None,
    sparse_mode: int = 0,
) -> Partial:
    """From torch_npu-npu_fusion_attention_v3.md: softmax(scale (q k' + pse)) v."""
    ends, masking = (actual_seq_qlen, actual_seq_kvlen), (atten_mask, sparse_mode, pre_tockens, next_tockens)
    sequences = _sequences((query, key, value), head_num, input_layout, pse, scale, ends, *masking)
    length = _to_heads(query, input_layout, head_num).shape[2]
    return _in_layout(_joined_partly([each.forward()[0] for _, each in sequences], length), input_layout)


@reference("npu::npu_fusion_attention_grad", "npu::npu_fusion_attention_grad_v3", ignores=f"{_HINTS} {_KEPT}")
def fusion_attention_grad(
    *,
    query: Any,
    key: Any,
    value: Any,
    dy: Any,
    head_num: int,
    input_layout: str,
    pse: Any = None,
    atten_mask: Any = None,
    scale_value: float = 1,
    pre_tockens: int = _FAR,
    next_tockens: int = _FAR,
    actual_seq_qlen: Any = None,
    actual_seq_kvlen: Any = None,
    sparse_mode: int = 0,
) -> list[Partial]:
    """The gradients of fusion_attention()."""
    ends, masking = (actual_seq_qlen, actual_seq_kvlen), (atten_mask, sparse_mode, pre_tockens, next_tockens)
    sequences = _sequences((query, key, value), head_num, input_layout, pse, scale_value, ends, *masking)
    gradients = [each.backward(_to_heads(dy, input_layout, head_num)[:, :, place])[:3] for place, each in sequences]
    axis = input_layout.replace("T", "S").index("S")
    return [
        _in_layout(
            _joined_partly([Partial(each, torch.tensor(True)) for each in parts], given.shape[axis]), input_layout
        )
        for parts, given in zip(zip(*gradients, strict=True), (query, key, value), strict=True)
    ]


def _from_pages(cache: torch.Tensor, pages: torch.Tensor, length: int, heads: int) -> torch.Tensor:
    """One sequence as BNSD. A page has its tokens, and then their heads."""
    if cache.dim() != 3 and (cache.dim() != 4 or cache.shape[2] != heads):
        raise NotImplementedError("a cache in another layout")
    used = pages[: -(-length // cache.shape[1])].long()
    return cache[used].flatten(0, 1)[:length].flatten(1).unflatten(1, (heads, -1)).transpose(0, 1)[None]


def _require_floats(*tensors: torch.Tensor) -> None:
    if not all(each.is_floating_point() for each in tensors):
        raise NotImplementedError("quantised values")


@reference("atb::_npu_paged_attention", ignores="num_heads out workspace")
def paged_attention(
    *,
    query: Any,
    key_cache: Any,
    value_cache: Any,
    num_kv_heads: int,
    scale_value: float,
    block_table: Any,
    context_lens: Any,
) -> Partial:
    """From _npu_paged_attention_v2 in _atb_api_docs.py: one query for each sequence."""
    _require_floats(query, key_cache, value_cache)
    outputs = []
    for own, pages, length in zip(query, block_table, context_lens.tolist(), strict=False):
        key, value = (_from_pages(each, pages, length, num_kv_heads) for each in (key_cache, value_cache))
        outputs.append(Attention(own[None, :, None], key, value, scale_value).forward()[0])
    return _in_layout(_joined_partly(outputs, len(query)), "TND")


@reference("npu::npu_fused_infer_attention_score", ignores="inner_precise block_size softmax_lse_flag")
def fused_infer_attention_score(
    *,
    query: Any,
    key: Any,
    value: Any,
    atten_mask: Any = None,
    actual_seq_lengths: Sequence[int] | None = None,
    actual_seq_lengths_kv: Sequence[int] | None = None,
    block_table: Any = None,
    num_heads: int = 1,
    scale: float = 1,
    pre_tokens: int = _FAR,
    next_tokens: int = _FAR,
    input_layout: str = "BSH",
    num_key_value_heads: int = 0,
    sparse_mode: int = 0,
) -> list[Partial]:
    """From torch_npu-npu_fused_infer_attention_score.md. Lengths are cumulative only along an axis T."""
    _require_floats(query, key, value)
    heads, is_packed = num_key_value_heads or num_heads, input_layout == "TND"
    queries = _to_heads(query, input_layout, num_heads)
    if queries.shape[2] == 1 and not is_packed:  # a decoding step has neither lengths of queries nor modes
        actual_seq_lengths, sparse_mode = None, 1

    def sequences_in(tensor: torch.Tensor, lengths: Sequence[int] | None) -> list[torch.Tensor]:
        if is_packed:
            return [tensor[:, :, each] for each in _spans(lengths)]
        return [*(each[None, :, :length] for each, length in zip(tensor, itertools.cycle(lengths or [None])))]

    def cached(cache: torch.Tensor) -> list[torch.Tensor]:
        if block_table is None:
            return sequences_in(_to_heads(cache, input_layout, heads), actual_seq_lengths_kv)
        lengths = itertools.cycle(actual_seq_lengths_kv or ())
        return [_from_pages(cache, pages, length, heads) for pages, length in zip(block_table, lengths, strict=False)]

    results = []
    for number, own in enumerate(
        zip(sequences_in(queries, actual_seq_lengths), cached(key), cached(value), strict=False)
    ):
        mask = atten_mask
        if mask is not None and sparse_mode < 2 and len(mask) > 1 and (mask.dim() > 2 or queries.shape[2] == 1):
            mask = mask[number : number + 1]
        hidden = _hidden(own[0].shape[2], own[1].shape[2], mask, sparse_mode, pre_tokens, next_tokens)
        results.append(Attention(*own, scale, hiding(hidden, None)).forward())

    def whole(parts: Sequence[Partial]) -> Partial:
        if is_packed:
            return _joined_partly(parts, queries.shape[2])
        rows = [_joined_partly([each], queries.shape[2]) for each in parts]
        return Partial(torch.cat([each.values for each in rows]), torch.cat([each.is_defined for each in rows]))

    outputs, sums = map(whole, zip(*results, strict=True))
    return [_in_layout(outputs, input_layout), _in_layout(sums, "TND" if is_packed else "BNSD")]


@reference("npu::npu_scatter_pa_kv_cache")
def scatter_pa_kv_cache(
    *, key: Any, value: Any, key_cache: Any, value_cache: Any, slot_mapping: Any, cache_mode: str | None = "PA_NZ"
) -> None:
    """From torch_npu-npu_scatter_pa_kv_cache.md. A page in PA_NZ has its tokens' rows cut into strips."""
    if key.dim() != 3 or cache_mode not in (None, "Norm", "PA_NZ"):
        raise NotImplementedError("a compressed cache")
    slots = slot_mapping.long()
    if (slots < 0).any() or len(slots.unique()) < len(slots):
        raise NotImplementedError("a slot that is negative, or given twice")
    for rows, cache in (key, key_cache), (value, value_cache):
        pages = cache.transpose(1, 2) if cache_mode == "PA_NZ" else cache
        pages[slots // pages.shape[1], slots % pages.shape[1]] = rows.reshape(-1, *pages.shape[2:])


@reference("npu::npu_scaled_masked_softmax")
def scaled_masked_softmax(x: Any, mask: Any, scale: float = 1) -> Partial:
    """From torch_npu-npu_scaled_masked_softmax.md."""
    return Partial((x * scale).masked_fill(mask, -torch.inf).softmax(-1), ~mask.all(-1, keepdim=True))
