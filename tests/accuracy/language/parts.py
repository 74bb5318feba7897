"""Parts of a Llama as an inference engine replaces them, each sound or with a bug."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

FAULTY_LAYER = 2


@dataclass(frozen=True)
class Part:
    module: str  # within a layer
    replace: Callable[[Any, str | None], None]  # in that module, with one of the bugs or none
    bugs: tuple[str, ...]

    def install(self, model: Any, bug: str | None) -> None:
        for number, layer in enumerate(model.model.layers):
            self.replace(layer.get_submodule(self.module), bug if number == FAULTY_LAYER else None)

    @property
    def faulty_module(self) -> str:
        return f"model.layers.{FAULTY_LAYER}.{self.module}"


def _fused_attention(attention: Any, bug: str | None) -> None:
    attention.config._attn_implementation = "sdpa"
    attention.scaling *= 2**-0.5 if bug == "scale" else 1
    attention.is_causal = bug != "not_causal"


def _fused_norm(norm: Any, bug: str | None) -> None:
    def forward(x: Any) -> Any:
        if bug == "centred":
            return functional.layer_norm(x, x.shape[-1:], norm.weight, eps=norm.variance_epsilon)
        weight = norm.weight + 1 if bug == "one_added" else norm.weight
        return functional.rms_norm(x, x.shape[-1:], weight, norm.variance_epsilon)

    norm.forward = forward


def _merged_projections(mlp: Any, bug: str | None) -> None:
    halves = [mlp.gate_proj.weight, mlp.up_proj.weight]
    mlp.gate_up = torch.nn.Parameter(torch.cat(halves[::-1] if bug == "halves_swapped" else halves))

    def forward(x: Any) -> Any:
        both = functional.linear(x, mlp.gate_up)
        gate, up = (both[..., ::2], both[..., 1::2]) if bug == "interleaved" else both.chunk(2, -1)
        return mlp.down_proj(functional.silu(gate) * up)

    mlp.forward = forward


@torch.library.custom_op("accuracy::gated", mutates_args=())  # type: ignore[misc]
def _gated(gate: torch.Tensor, up: torch.Tensor, skipped: int) -> torch.Tensor:
    result = functional.silu(gate.float()) * up
    result[..., result.shape[-1] - skipped :] = 0
    return result.to(gate.dtype)


def _custom_operator(mlp: Any, bug: str | None) -> None:
    mlp.forward = lambda x: mlp.down_proj(_gated(mlp.gate_proj(x), mlp.up_proj(x), 64 * (bug == "tail")))


def _past_the_dispatcher(activation: Any, bug: str | None) -> None:
    def forward(x: Any) -> Any:
        values = x.float().numpy()
        slope = 1.702 if bug == "quick_gelu" else 1
        return torch.from_numpy(values * (1 + np.tanh(slope * values / 2)) / 2).to(x.dtype)

    activation.forward = forward


def _int8_weights(linear: Any, bug: str | None) -> None:
    weight = linear.weight.detach().float()
    scale = weight.abs().amax(1) / 127
    integers = (weight / scale[:, None]).round().to(torch.int8)
    scale = (scale.roll(1) if bug == "scales_shifted" else scale * 2 if bug == "range" else scale).to(
        linear.weight.dtype
    )
    linear.forward = lambda x: functional.linear(x, integers.to(x.dtype)) * scale


PARTS = {
    "fused_attention": Part("self_attn", _fused_attention, ("scale", "not_causal")),
    "fused_norm": Part("post_attention_layernorm", _fused_norm, ("centred", "one_added")),
    "merged_projections": Part("mlp", _merged_projections, ("halves_swapped", "interleaved")),
    "custom_operator": Part("mlp", _custom_operator, ("tail",)),
    "past_the_dispatcher": Part("mlp.act_fn", _past_the_dispatcher, ("quick_gelu",)),
    "int8_weights": Part("mlp.up_proj", _int8_weights, ("scales_shifted", "range")),
}
