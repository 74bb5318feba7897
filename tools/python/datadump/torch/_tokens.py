"""The tokens that a language model is called with. schema/dump_data.yaml gives their spelling."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from datadump.torch._hooks import arguments_of_call
from datadump.torch._memory import plain_region_of

_IDS = "input_ids", "ids", "idx", "tokens", "token_ids", "input", "x"
_POSITIONS = "position_ids", "positions", "cache_position", "input_pos"
_PADDING = -2  # in place of a position; -1 is one that is not known


def tokens_of_call(model: torch.nn.Module) -> torch.Tensor | None:
    """For the model's hook. Their ids and their positions, by row; on their device, and without waiting for it."""
    args, kwargs = arguments_of_call(model)
    given: dict[str, Any] = dict(zip(_parameters_of(model), args, strict=False)) | kwargs
    ids = next((each for each in (*map(given.get, _IDS), *args[:1]) if _is_of_integers(each)), None)
    if ids is None:
        return None
    ids = ids.reshape(-1, ids.shape[-1])
    positions = torch.full_like(ids, -1)
    mask: Any = given.get("attention_mask")
    if not (_is_of_integers(mask, torch.bool) and len(mask) == len(ids) and mask.shape[-1] >= ids.shape[1]):
        mask = None
    elif mask.dim() == 2:
        positions = mask.to(ids).cumsum(1)[:, -ids.shape[1] :] - 1
    for each in (given[name] for name in reversed(_POSITIONS) if _is_of_integers(given.get(name))):
        if each.shape[-1] == ids.shape[1] and each.numel() in (ids.numel(), ids.shape[1]):
            positions = each.to(ids).reshape(-1, ids.shape[1]).expand_as(ids)
    if mask is not None and mask.dim() == 2:
        positions = positions.masked_fill(mask[:, -ids.shape[1] :].to(ids.device) == 0, _PADDING)
    return torch.stack([ids, positions])


def padding_of_call(model: torch.nn.Module) -> list[int]:
    """For the model's hook. How many tokens at the start of each row are padding."""
    tokens = tokens_of_call(model)
    return [] if tokens is None else (tokens[1] == _PADDING).cumprod(1).sum(1).tolist()


def spelled(tokens: torch.Tensor) -> str:
    return ";".join(
        " ".join(f"{token}@{at}" if at >= 0 else str(token) for token, at in zip(*row, strict=True) if at != _PADDING)
        for row in zip(*tokens.tolist(), strict=True)
    )


def _parameters_of(model: torch.nn.Module) -> list[str]:
    inner = getattr(model, "_orig_mod", model)
    code = getattr(inspect.unwrap(type(inner).forward), "__code__", None)
    return [*code.co_varnames[1 : code.co_argcount]] if code else []


def _is_of_integers(value: Any, *others: torch.dtype) -> bool:
    is_plain = plain_region_of(value) is not None and not value.is_meta
    return is_plain and value.dtype in (torch.int32, torch.int64, *others) and value.dim() in (1, 2)
