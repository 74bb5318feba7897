"""Each kernel against the CPU in a wider type."""

import pickle
import subprocess
import sys

import pytest
import torch

import datadump
from datadump.torch import check, checking
from helpers.torch_models import Faulty, net


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.inference_mode, lambda: torch.autocast("cpu")])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_sound_model_passes(mode, dtype, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, x = net(dtype)
    with mode():
        result = check(model, x=x)
    assert (result.ok, result.culprit, result.counts["unpaired"], [*tmp_path.iterdir()]) == (True, None, 0, [])
    with pytest.raises(datadump.Error, match="nothing to reproduce"):
        result.extract("culprit")


@pytest.mark.parametrize(
    ("dtype", "spoil", "pattern"),
    [
        (torch.bfloat16, lambda y: y.mul_(1.02), "gain"),
        (torch.float16, lambda y: y.mul_(1.003), "gain"),
        (torch.float32, lambda y: y.mul_(1.00002), "gain"),
        (torch.bfloat16, lambda y: y.view(-1)[-40:].zero_(), "tail"),
        (torch.bfloat16, lambda y: y[:, 5].copy_(y[:, 4]), "channel"),
    ],
)
def test_a_faulty_kernel_is_named(dtype, spoil, pattern):
    model, x = net(dtype)
    with Faulty("addmm", 2, spoil):
        result = check(model, x)
    assert (result.ok, result.culprit.op_name, result.pattern) == (False, "blocks.1.up.addmm.0", pattern)
    assert [each.op_name for each in result.suspects if each.cause] == ["blocks.1.up.addmm.0"]
    assert "self.up(self.norm(x))" in str(result)
    assert pickle.loads(pickle.dumps(result)).culprit == result.culprit


def test_the_backward_pass_is_checked():
    model, x = net(torch.bfloat16)
    with Faulty("native_layer_norm_backward"), checking(model) as running:
        model(x).sum().backward()
    assert running.result.culprit.op_name == "blocks.1.norm.backward.native_layer_norm_backward.0"


def test_a_clear_fault_comes_before_an_earlier_doubtful_one():
    model, x = net()
    with Faulty("addmm", 0, lambda y: y.mul_(1 + 2e-6)), Faulty("tanh"):
        result = check(model, x)
    assert [each.op_name for each in result.suspects if each.cause] == ["tanh.0", "blocks.0.up.addmm.0"]
    assert result.pattern == "gain"


@torch.library.custom_op("datadump_tests::twice", mutates_args=())
def twice(x: torch.Tensor) -> torch.Tensor:
    return x * (2.1 if x.dtype == torch.bfloat16 else 2)


@torch.library.custom_op("datadump_tests::noisy", mutates_args=())
def noisy(x: torch.Tensor) -> torch.Tensor:
    return x + torch.rand_like(x)


@torch.library.custom_op("datadump_tests::narrow", mutates_args=())
def narrow(x: torch.Tensor) -> torch.Tensor:
    if x.dtype != torch.bfloat16:
        raise TypeError("only bfloat16")
    return x.clone()


def test_a_custom_kernel_does_not_vouch_for_itself():
    assert check(twice, net(torch.bfloat16)[1]).culprit.op_name == "datadump_tests_twice.0"


def test_what_cannot_be_run_again_is_listed_and_is_no_pass():
    def work(x):
        return torch.nn.functional.dropout(x), noisy(x), narrow(x), torch.get_rng_state()

    x, states = net(torch.bfloat16)[1], []
    torch.manual_seed(1)
    result = check(lambda: states.append(work(x)[-1]))
    assert (result.ok, result.culprit) == (False, None)
    assert {each.op_name: each.reason for each in result.tensors if each.verdict == "unpaired"} == {
        "bernoulli_.0": "it is random",
        "datadump_tests_noisy.0": "it is random",
        "datadump_tests_narrow.0": "the CPU cannot run it in float32: only bfloat16",
    }
    torch.manual_seed(1)
    assert torch.equal(states[0], work(x)[-1])
    with checking(None, allow_unpaired=True) as running:
        work(x)
    assert running.result.ok


def test_attention_without_dropout_is_not_random():
    q = net(torch.bfloat16)[1][None]
    assert check(torch.nn.functional.scaled_dot_product_attention, q, q, q, is_causal=True).ok


def test_a_tie_that_is_broken_the_other_way_is_no_fault():
    x = torch.tensor([[1.0, 5, 5, 2]] * 8, dtype=torch.bfloat16)
    with Faulty("argmax", 0, lambda y: y.fill_(2)):
        assert check(x.argmax, -1).ok
    with Faulty("argmax", 0, lambda y: y.fill_(3)):
        assert check(lambda: (x + torch.arange(4).flip(0)).argmax(-1)).culprit.op_name == "argmax.0"


def test_masks_that_overflow_are_no_fault():
    for dtype in torch.float16, torch.float32:
        mask = torch.full((8, 8), torch.finfo(dtype).min, dtype=dtype).triu(1)
        assert check(lambda mask: (mask + mask).softmax(-1), mask).ok


@pytest.mark.parametrize("count", [280, 2000])
def test_a_sum_that_the_cpu_keeps_narrow_is_noted_unless_it_is_far_off(count):
    """It stops at 256."""
    table = torch.nn.Embedding(2, 8).bfloat16()
    with checking(table) as running:
        table(torch.zeros(count, dtype=torch.long)).sum().backward()
    assert (running.result.culprit is None) == (count == 280)
    assert "embedding_dense_backward" in str(running.result)


@pytest.mark.parametrize("function", [torch.linalg.svd, torch.linalg.eigh, torch.linalg.eig])
def test_vectors_may_have_any_sign(function):
    x, place = torch.randn(8, 5, 5, generator=torch.Generator().manual_seed(0)), function is not torch.linalg.svd
    assert check(function, x).ok
    with Faulty(
        f"{'_' * (function is not torch.linalg.eig)}{function.__name__}", 0, lambda y: y.mul_(1.01 if place else -1)
    ):
        assert check(function, x).culprit


def test_a_kernel_that_is_only_ill_conditioned_is_no_finding():
    torch.manual_seed(0)
    image, grid = torch.randn(2, 3, 5, 20).bfloat16(), torch.rand(2, 13, 10, 2).bfloat16()
    assert check(torch.nn.functional.grid_sample, image, grid, "nearest", align_corners=False).ok


def test_a_kernel_that_conjugates_inside_gives_the_same_result():
    x, results = torch.randn(4, 4, dtype=torch.complex64), []
    assert check(lambda: results.append(torch.linalg.pinv(x))).ok and torch.equal(results[0], torch.linalg.pinv(x))


def test_overwritten_memory_is_found():
    def work(x):
        y = x.exp()
        y.numpy()[0, 0, :2] = y.numpy()[0, 0, 1::-1].copy()
        return y.view(-1).sum()

    result = check(work, net()[1])
    assert (result.cause, result.culprit.op_name) == ("overwritten", "sum.0")


def test_nothing_to_check_is_an_error():
    with pytest.raises(datadump.Error, match="no operator ran"):
        check(lambda: None)


def test_the_reproducer_runs_without_us(tmp_path):
    model, x = net(torch.bfloat16)
    with Faulty("relu_", 1):
        result = check(model, x)
    result.extract(tmp_path / "culprit")
    with pytest.raises(datadump.Error, match="in the way"):
        result.extract(tmp_path / "culprit")
    script = [sys.executable, tmp_path / "culprit/reproduce.py"]
    lines = subprocess.run(script, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[0] == "blocks.1.relu_.0 (aten.relu_.default)"
    assert lines[1].startswith("output 0, in the model: relative error 0.1;")
    assert lines[2:] == ["output 0, now on cpu: no difference"]
