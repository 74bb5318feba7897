"""The kinds of bug of accuracy.bugs, for PyTorch's operators. Each gives the faulty first output of one call."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch.utils._pytree import tree_map

PRODUCTS = {"addmm", "mm", "bmm", "convolution"}
NORMS = {"native_layer_norm", "native_batch_norm"}
ARITHMETIC = {
    *PRODUCTS,
    *NORMS,
    *"add add_ mul pow tanh gelu mean sum _softmax _log_softmax _scaled_dot_product_flash_attention_for_cpu".split(),
    *"tanh_backward convolution_backward native_layer_norm_backward native_batch_norm_backward".split(),
    *"_softmax_backward_data _log_softmax_backward_data".split(),
}
COMPUTE = ARITHMETIC | {"relu_", "threshold_backward", "max_pool2d_with_indices", "max_pool2d_with_indices_backward"}


@dataclass
class Site:
    """One call, with a copy of its arguments, and what the sound kernel makes of them."""

    function: Any
    args: list[Any]
    kwargs: dict[str, Any]
    sound: Any
    rng: np.random.Generator
    earlier: list[Any]  # the last few activations

    @property
    def type(self) -> str:
        return str(self.function.overloadpacket.__name__)

    def with_arguments(self, changes: dict[int, Any]) -> Any:
        args = [changes.get(position, each) for position, each in enumerate(self.args)]
        result = self.function(*args, **self.kwargs)
        return result[0] if isinstance(result, tuple) else result

    def in_float32(self) -> Any:
        def widened(each: Any) -> Any:
            return each.float() if torch.is_tensor(each) and each.is_floating_point() else each

        return replace(self, args=tree_map(widened, self.args), kwargs=tree_map(widened, self.kwargs)).with_arguments(
            {}
        )

    def old_data(self, length: int) -> Any:
        """What a reused buffer holds: part of an earlier activation, not the very last."""
        earlier = self.earlier[:-1] or [torch.ones(1)]
        values = earlier[self.rng.integers(len(earlier))].flatten()[:length].float().clamp(-1e3, 1e3)
        return values.repeat(math.ceil(length / len(values)))[:length]


def stale_tail(site: Site) -> Any:
    y = site.sound.flatten().clone()
    length = len(y) % 256 or 256
    y[-length:] = 0 if site.rng.random() < 0.5 else site.old_data(length)
    return y.view(site.sound.shape)


def wrong_epsilon(site: Site) -> Any:
    others = [each for each in (1e-12, 1e-5, 1e-3) if not math.isclose(each, site.args[-1], rel_tol=0.1)]
    return site.with_arguments({len(site.args) - 1: float(site.rng.choice(others))})


def tanh_gelu(site: Site) -> Any:
    return torch.nn.functional.gelu(site.args[0], approximate="tanh")


def narrow_accumulator(site: Site) -> Any:
    if site.type == "convolution":
        x, weight, bias, stride, padding, dilation = site.args[:6]
        left, bias = weight.flatten(1), 0 if bias is None else bias[:, None]
        right = torch.nn.functional.unfold(x.float(), weight.shape[2:], dilation, padding, stride)
    else:
        bias, left, right = site.args if site.type == "addmm" else (0, *site.args)
    narrow = torch.float16 if site.sound.dtype == torch.float32 else site.sound.dtype
    total = torch.zeros(())
    for k in range(0, left.shape[-1], 16):
        total = (total + left[..., k : k + 16].float() @ right[..., k : k + 16, :].float()).to(narrow).float()
    return (total + bias).view(site.sound.shape)


def missing_bias(site: Site) -> Any:
    position = {"addmm": 0, "convolution": 2, "native_layer_norm": 3, "native_batch_norm": 2}[site.type]
    return None if site.args[position] is None else site.with_arguments({position: 0 * site.args[position]})


def scale(site: Site) -> Any:
    return site.in_float32() * float(1 + site.rng.choice([-1, 1]) * site.rng.uniform(0.01, 0.05))


def swapped_axes(site: Site) -> Any:
    if site.type == "clone":  # what makes a transposed view contiguous
        x = site.args[0]
        return x.permute(sorted(range(x.ndim), key=x.stride, reverse=True)).reshape(x.shape)
    position = 2 if site.type == "addmm" else 1
    weight = site.args[position]
    return site.with_arguments({position: weight.mT}) if weight.shape[-1] == weight.shape[-2] else None


def padding(site: Site) -> Any:
    position, fill = (4, 0.0) if site.type == "convolution" else (3, -math.inf)
    rows, columns = site.args[position]
    if not columns:
        return None
    padded = torch.nn.functional.pad(site.args[0], (columns - 1, columns + 1, rows, rows), value=fill)
    return site.with_arguments({0: padded, position: [0, 0]})


def one_channel(site: Site) -> Any:
    y = site.sound.clone()
    is_image = y.ndim == 4 and y.shape[1] >= 64
    channels = y.movedim(1 if is_image else -1, 0)
    if len(channels) < 2:
        return None
    channel = int(site.rng.integers(1, len(channels)))
    channels[channel] = channels[channel - 1]
    return y


def softmax_no_max(site: Site) -> Any:
    x, axis = site.args[:2]
    exponentials = x.float().exp().to(x.dtype).float()
    sums = exponentials.sum(axis, keepdim=True)
    return None if sums.log().isfinite().all() else exponentials / sums


def truncation(site: Site) -> Any:
    if site.sound.dtype == torch.float32:
        return None
    exact = site.in_float32()
    nearest = exact.to(site.sound.dtype)
    return (nearest.view(torch.int16) - (nearest.float().abs() > exact.abs()).short()).view(nearest.dtype)


def saturation(site: Site) -> Any:
    x, _, weight, bias, epsilon = site.args
    centred = x.float() - x.float().mean(-1, keepdim=True)
    squares = centred.square().sum(-1, keepdim=True)
    if x.dtype != torch.float16 or squares.max() <= 65504:
        return None
    return centred * (squares.clamp(max=65504) / x.shape[-1] + epsilon).rsqrt() * weight + bias


OVERWRITTEN = "overwritten"  # it changes an input, so the device does it

# The types of operator that can have each. A function gives None where its bug has no place.
BUGS: dict[str, tuple[set[str], Callable[[Site], Any]]] = {
    "stale_tail": (COMPUTE | {"clone"}, stale_tail),
    "wrong_epsilon": ({"native_layer_norm"}, wrong_epsilon),
    "tanh_gelu": ({"gelu"}, tanh_gelu),
    "narrow_accumulator": (PRODUCTS, narrow_accumulator),
    "missing_bias": ({"addmm", "convolution", *NORMS}, missing_bias),
    "scale": (ARITHMETIC, scale),
    "swapped_axes": (PRODUCTS | {"clone"}, swapped_axes),
    "padding": ({"convolution", "max_pool2d_with_indices"}, padding),
    "one_channel": (COMPUTE, one_channel),
    "softmax_no_max": ({"_softmax"}, softmax_no_max),
    "truncation": (ARITHMETIC, truncation),
    OVERWRITTEN: (COMPUTE, lambda site: site.with_arguments({})),
    "saturation": ({"native_layer_norm"}, saturation),
}
