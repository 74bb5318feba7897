"""Bugs in a Llama that otherwise runs Hugging Face's code, and in the settings of its optimiser."""

import ctypes
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any
from unittest import mock

import torch
from transformers import DynamicCache
from transformers.models.llama import modeling_llama

Spoil = Callable[[Any], AbstractContextManager[Any]]
patch = mock.patch.object


def _setting(module: str, attribute: str, change: Callable[[Any], Any]) -> tuple[Spoil, str]:
    def spoil(model: Any) -> AbstractContextManager[Any]:
        owner = model.get_submodule(module)
        return patch(owner, attribute, change(getattr(owner, attribute)))

    return spoil, module


def _weight(module: str, change: Callable[[Any], Any]) -> tuple[Spoil, str]:
    return _setting(module, "weight", lambda weight: torch.nn.Parameter(change(weight.detach())))


def _function(name: str, wrong: Callable[..., Any]) -> tuple[Spoil, str]:
    return lambda _: patch(modeling_llama, name, wrong), "model.layers.0.self_attn"


def _overwrite_cache(_: Any) -> AbstractContextManager[Any]:
    update = DynamicCache.update

    def stray_write(cache: Any, keys: Any, values: Any, layer: int, *args: Any, **kwargs: Any) -> Any:
        if layer == 2 and keys.shape[2] == 1:
            cached = cache.layers[layer].values
            ctypes.memset(cached.data_ptr() + 192 * cached.itemsize, 0, 64 * cached.itemsize)
        return update(cache, keys, values, layer, *args, **kwargs)

    return patch(DynamicCache, "update", stray_write)


def _late_when_decoding(forward: Any) -> Any:
    return lambda x, position_ids: forward(x, position_ids + (x.shape[1] == 1))


# What spoils the model, and the module that the culprit must be in.
BUGS: dict[str, tuple[Spoil, str]] = {
    "rope_theta": _setting("model.rotary_emb", "inv_freq", lambda _: 1e4 ** -(torch.arange(0, 64, 2) / 64)),
    "late_positions": _setting("model.rotary_emb", "forward", _late_when_decoding),
    "epsilon": _setting("model.layers.0.input_layernorm", "variance_epsilon", lambda _: 1e-3),
    "scale": _setting("model.layers.2.self_attn", "scaling", lambda scale: scale / 2**0.5),
    "heads_tiled": _function("repeat_kv", lambda x, n: x[:, None].expand(-1, n, -1, -1, -1).flatten(1, 2)),
    "rope_interleaved": _function("rotate_half", lambda x: torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)),
    "cache_overwritten": (_overwrite_cache, "model.layers.2.self_attn"),
    "gelu_for_silu": _setting("model.layers.2.mlp", "act_fn", lambda _: torch.nn.GELU()),
    "last_norm_doubled": _weight("model.norm", lambda weight: 2 * weight),
    "weight_not_loaded": _weight("model.layers.5.self_attn.o_proj", torch.zeros_like),
}

SOUND_TRAINING: dict[str, dict[str, Any]] = {
    "autocast": {"autocast": True},
    "foreach": {"foreach": True},
    "fused": {"fused": True},
}
TRAINING_BUGS: dict[str, dict[str, Any]] = {
    "beta2": {"betas": (0.9, 0.95)},
    "rate": {"autocast": True, "lr": 2e-4},
    "decay": {"weight_decay": 10.0},
    "foreach_epsilon": {"foreach": True, "eps": 1e-6},
    "fused_rate": {"fused": True, "lr": 2e-4},
}
