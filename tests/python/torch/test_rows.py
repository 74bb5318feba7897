"""`compare`, where the runs cut the same work into other calls of the model."""

import pytest
import torch

import datadump
from helpers.language_model import language_model
from helpers.torch_models import Faulty, net

TOKENS = torch.tensor([3, 40, 3, 17, 9, 62, 40, 5, 77])


def causal(dtype=torch.float32):
    def attention(q, k, v, scale):
        sees = torch.ones(q.shape[2], k.shape[2], dtype=torch.bool).tril(k.shape[2] - q.shape[2])
        return (q @ k.mT * scale).masked_fill(~sees, -torch.inf).softmax(-1) @ v

    model = language_model(dtype)
    for layer in model.layers:
        layer.attention.kernel, layer.attention.cache = attention, [torch.zeros(1, 4, 0, 16, dtype=dtype)] * 2
    return model


def fed_in(*lengths):
    return torch.no_grad()(lambda model: [model(part) for part in TOKENS.split(lengths)])


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("cuts", [[(9,), (6, 1, 1, 1)], [(6, 1, 1, 1), (9,)], [(4, 5), (7, 1, 1)]], ids=str)
def test_one_pass_against_a_prompt_and_its_decoding_steps(compared, dtype, cuts):
    ours, theirs = (fed_in(*each) for each in cuts)
    assert compared(causal(dtype), causal(), ours, theirs)
    spoiled = causal(dtype)
    spoiled.layers[1].norm.epsilon = 0.3
    assert compared(spoiled, causal(), ours, theirs).culprit.op_name == "layers.1.norm.add.0"


@pytest.mark.parametrize("gain", [1, 1.1])
def test_micro_batches_add_up_to_the_gradient_of_one_batch(captured, gain):
    def capture(parts):
        model, x = net()
        return captured(model, work=lambda: [model(each).square().sum().backward() for each in x.chunk(parts)])

    golden = capture(1)
    with Faulty("mm", 1, lambda y: y.mul_(gain)):  # the first part's gradient of the last weight
        result = datadump.compare(capture(2), golden)
    assert result.ok if gain == 1 else result.culprit.op_name == "blocks.1.down.backward.mm.1"


def test_the_first_operator_whose_bits_depend_on_the_batch(captured):
    def capture(rows):
        model, x = net()
        model = model.blocks[0].norm.requires_grad_(False)
        return captured(model, work=lambda: model(x[rows]).exp().sin())

    alone = capture(slice(2, 3))
    with Faulty("exp", spoil=lambda y: y.view(torch.int32)[2, 5].add_(1)):
        in_a_batch = capture(slice(None))
    assert datadump.compare(in_a_batch, alone)
    assert datadump.compare(in_a_batch, alone, rtol=0, atol=0).culprit.op_name == "outside.exp.0"
