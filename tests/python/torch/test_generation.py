"""`compare` on a language model that generates, with the same code on both sides."""

import ctypes
import pickle
from functools import partial

import pytest
import torch
from torch import nn

import datadump
from helpers.language_model import PROMPT, WIDTH, generate, language_model
from helpers.torch_models import Calls, Faulty


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_sound_generation_agrees(compared, dtype):
    result = compared(language_model(dtype), language_model(), generate)
    assert result and result.counts["unpaired"] == 0


def test_a_weight_is_named_although_the_tokens_are_the_same(compared):
    model = language_model()
    model.norm.weight.data *= 2
    assert generate(language_model()) == generate(pickle.loads(pickle.dumps(model)))
    result = compared(model, language_model(), generate)
    assert (result.cause, result.culprit.op_name) == ("weight", "norm.mul.1")
    assert "norm.weight" in result.explanation and not result


def test_an_argument_is_quoted_with_both_values(compared):
    model = language_model(torch.bfloat16)
    model.layers[1].attention.scale = 1.0
    result = compared(model, language_model(), generate)
    assert result.culprit.op_name == "layers.1.attention.mul.0"
    assert "is 1.0 here and 0.25 in the golden run" in result.explanation


def test_a_cache_that_changes_between_steps_was_overwritten(compared):
    def stray_write(step):
        if step == 2:
            ctypes.memset(model.layers[1].attention.cache[1].data_ptr(), 0, 128)

    model = language_model()
    result = compared(model, language_model(), partial(generate, before_step=stray_write), generate)
    assert (result.cause, result.culprit.op_name, result.culprit.step) == ("overwritten", "layers.1.attention.cat.1", 2)


def test_a_step_can_be_compared_without_those_that_filled_its_cache(compared):
    result = compared(language_model(torch.bfloat16), language_model(), generate, step=3)
    assert result and {each.step for each in result.tensors} == {3}


def test_another_slice_of_an_intact_tensor_was_not_overwritten(compared):
    x = torch.randn(8, WIDTH)
    model, golden = Calls(lambda: -x.exp()[:, 1::2]), Calls(lambda: -x.exp()[:, WIDTH // 2 :])
    result = compared(model, golden, lambda each: each())
    assert (result.cause, result.culprit.op_name) == ("made", "neg.0")


def with_a_near_tie(dtype):
    """Token 0 is all but as likely as the first one that float32 picks."""
    model = language_model()
    model.head.weight.data[0] = model.head.weight[generate(language_model())[0]] * (1 - 1e-5)
    return model.to(dtype)


def test_steps_after_another_token_are_not_judged(compared):
    result = compared(with_a_near_tie(torch.bfloat16), with_a_near_tie(torch.float32), generate)
    assert (result.cause, result.culprit, result.unjudged_steps) == ("precision", None, 3)
    assert "argmax" in result.headline and "step 0" in result.headline
    assert str(generate(language_model())[0]) in result.explanation
    assert all("argmax" in line for line in str(result).splitlines() if "Called at" in line)


def test_a_fault_before_another_token_is_still_named(compared):
    model = with_a_near_tie(torch.bfloat16)
    model.layers[0].norm.epsilon = 0.2
    assert compared(model, with_a_near_tie(torch.float32), generate).culprit.op_name.startswith("layers.0.norm.")


def test_an_exact_comparison_names_the_first_bytes_that_differ(compared):
    def flaky(model):
        with Faulty("silu", 3, lambda y: y.view(torch.int16)[0, :8].add_(1)):
            generate(model)

    models = language_model(torch.bfloat16), language_model(torch.bfloat16)
    result = compared(*models, flaky, generate, rtol=0, atol=0)
    assert not result and result.headline.count("layers.1.mlp.1.") == 1 and "step 1" in result.headline


def test_one_massive_activation_in_many_steps_accuses_nobody(compared):
    def model_of(dtype):
        model = language_model()
        model.layers[0].mlp[2].weight.data[0] *= 300
        return model.to(dtype)

    def decode(model):
        with torch.no_grad():
            for token in torch.arange(40):
                model(token[None])

    assert compared(model_of(torch.bfloat16), model_of(torch.float32), decode).culprit is None


def test_a_model_in_a_wrapper_pairs_with_the_bare_one(compared):
    def wrapped(scale):
        wrapper = nn.Sequential()
        wrapper.language_model = language_model()
        wrapper.language_model.layers[0].attention.scale = scale
        return wrapper

    assert compared(wrapped(0.25), language_model(), generate)
    assert compared(wrapped(1), language_model(), generate).culprit.op_name == "language_model.layers.0.attention.mul.0"


def test_a_shared_module_is_named_by_where_it_is_called(captured):
    shared = nn.Tanh()
    model = nn.Sequential(nn.Sequential(shared), nn.Sequential(shared))
    assert {each.op_name for each in datadump.open_run(captured(model, torch.ones(2)))} == {"0.0.tanh.0", "1.0.tanh.0"}


def test_statistics_without_arguments_and_names_still_compare(captured):
    """As 0.1.0 wrote them, but for the edges between steps."""
    golden, run = (captured(language_model(), PROMPT, data="stats") for _ in range(2))
    newer = tuple(f"#datadump.{each}" for each in ("function", "argument", "tensor", "returned"))
    for file in golden.rglob("*.csv"):
        file.write_text("".join(line for line in file.read_text().splitlines(True) if not line.startswith(newer)))
    assert datadump.compare(run, golden) and datadump.compare(golden, run)
    with Faulty("silu"):
        faulty = captured(language_model(), PROMPT, data="stats")
    assert datadump.compare(faulty, golden).culprit.op_name == "layers.0.mlp.1.silu.0"
