"""`compare`, where the two runs compute a part by different operators."""

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from helpers.language_model import generate, language_model
from helpers.torch_models import Calls


def fused_attention(layer, is_faulty):
    layer.attention.kernel = functional.scaled_dot_product_attention
    layer.attention.scale *= 4 if is_faulty else 1


def fused_norm(layer, is_faulty):
    weight = layer.norm.weight
    layer.norm.forward = lambda x: functional.rms_norm(x, x.shape[-1:], weight + 1 if is_faulty else weight, 1e-6)


def product_and_sum(layer, is_faulty):
    linear = layer.mlp[0]
    linear.forward = lambda x: torch.einsum("ti,oi->to", x, linear.weight) + linear.bias * (1 - 3 * is_faulty)


def past_the_dispatcher(layer, is_faulty):
    def kernel(x):
        result = torch.empty_like(x, dtype=torch.float32)
        values = x.float().numpy()
        result.numpy()[:] = values / (1 + np.exp(-values * (1 + is_faulty)))
        return result.to(x.dtype)

    layer.mlp[1].forward = kernel


def int8_weights(layer, is_faulty):
    linear = layer.mlp[2]
    scale = linear.weight.detach().abs().amax(1) / 127
    integers = (linear.weight.detach() / scale[:, None]).round().clamp(-127, 127).to(torch.int8)
    scale *= 1.3 if is_faulty else 1
    linear.forward = lambda x: functional.linear(x, integers.to(x.dtype)) * scale + linear.bias


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    ("replace", "module"),
    [
        (fused_attention, "attention"),
        (fused_norm, "norm"),
        (product_and_sum, "mlp.0"),
        (past_the_dispatcher, "mlp.1"),
        (int8_weights, "mlp.2"),
    ],
)
def test_a_replaced_part_agrees_unless_it_has_a_bug(compared, replace, module, dtype):
    def ported(faulty_layer):
        model = language_model(dtype)
        for number, layer in enumerate(model.layers):
            replace(layer, number == faulty_layer)
        return model

    assert compared(ported(None), language_model(), generate)
    culprit = compared(ported(1), language_model(), generate).culprit
    assert culprit.op_name.rsplit(".", 2)[0] == f"layers.1.{module}"


def between_layers(function):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(24, 24), Calls(function), nn.Linear(24, 8)).requires_grad_(False)


def forward(model):
    model(torch.linspace(-2, 2, 16 * 24).view(16, 24).sin())


def test_the_operators_that_only_one_run_has_are_listed(compared):
    model = between_layers(lambda x: x[:, :8].repeat(1, 3))
    result = compared(model, between_layers(lambda x: x[:, :8].repeat_interleave(3, 1).abs()), forward)
    assert result.culprit.op_name == "1.repeat.0"
    assert "1.abs.0" in result.explanation


def test_a_scan_in_chunks_of_another_size_agrees(compared):
    def scan(chunk):
        def function(x):
            within = x.view(-1, chunk, 24).cumsum(1)
            return (within + within[:, -1:].cumsum(0) - within[:, -1:]).view(x.shape)

        return between_layers(function)

    assert compared(scan(4), scan(8), forward)


def test_a_scale_that_was_moved_into_a_weight_agrees(compared):
    model = between_layers(lambda x: x * 1.0)
    model[0].weight /= 2
    model[0].bias /= 2
    assert compared(model, between_layers(lambda x: x * 0.5), forward)
