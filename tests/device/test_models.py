"""Sound models, on any device. A failure here is a false alarm, or a kernel that a check cannot judge."""

import copy

import pytest
import torch
from torch import nn

import datadump
import datadump.torch

transformers = pytest.importorskip("transformers")
TYPES = [torch.float32, torch.float16, torch.bfloat16]


def llama():
    sizes = {"vocab_size": 256, "hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": 2}
    config = transformers.LlamaConfig(**sizes, num_attention_heads=4, num_key_value_heads=2)
    return transformers.LlamaForCausalLM(config), torch.randint(256, (2, 24))


def images():
    model = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16), nn.Tanh(), nn.Conv2d(16, 16, 3), nn.Tanh())
    return model, torch.randn(4, 3, 20, 20)


def step(model, x):
    (model(x).float().square().mean() if x.is_floating_point() else model(x, labels=x).loss).backward()


def moved(model, x, device, dtype):
    model = copy.deepcopy(model).to(device)
    for each in model.parameters():
        each.data = each.data.to(dtype)
    return (model.to(dtype), x.to(device, dtype)) if x.is_floating_point() else (model, x.to(device))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("make", [llama, images])
def test_a_check_leaves_no_operator_unchecked(device, make, dtype):
    model, x = moved(*make(), device, dtype)
    with datadump.torch.checking(model) as running:
        step(model, x)
    assert running.result.headline.endswith("each is sound"), running.result


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("make", [llama, images])
def test_no_command_blames_an_operator(captured, device, make, dtype):
    reference, given = make()
    model, x = moved(reference, given, device, dtype)
    assert datadump.scan(captured(lambda: step(model, x), "stats", model)).ok
    model, x = moved(reference, given, device, dtype)
    run = captured(lambda: step(model, x), "tensor", model)
    result = datadump.compare(run, captured(lambda: step(reference, given), "tensor", reference))
    assert result.culprit is None, result
    reference.zero_grad()
    with datadump.torch.following(run, reference) as running:
        step(reference, given)
    assert running.result, running.result


def test_the_reference_of_check_run_may_be_on_the_device(captured, device):
    model, x = llama()
    model.model.layers[1].mlp.act_fn = nn.GELU()
    run = captured(lambda: model(x), "tensor", model)
    assert datadump.torch.check_run(run, model.to(device), x.to(device))
    model.model.layers[1].mlp.act_fn = nn.SiLU()
    assert datadump.torch.check_run(run, model, x.to(device)).culprit.op_name == "model.layers.1.mlp.act_fn.gelu.0"
