"""datadump.torch on a mock with the habits of torch_npu."""

import copy
import itertools
import math
import runpy
import sys
import threading

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import datadump
import datadump.torch
from helpers import mock_npu

npu, atb = torch.ops.npu, torch.ops.atb
CALLS = itertools.count()


def random(*shape, dtype=torch.float32):
    return torch.randn(shape).to(dtype).to("npu")


def checked(work, model=None):
    with datadump.torch.checking(model) as running:
        work()
    return running.result


def blamed(result):
    return result.culprit.op_name if result.culprit else ""


class Attention(nn.Module):
    """Its layers have no bias, like Llama's."""

    def __init__(self):
        super().__init__()
        self.qkv, self.out = nn.Linear(32, 96, bias=False), nn.Linear(32, 32, bias=False)

    def forward(self, x):
        query, key, value = self.qkv(x).unflatten(-1, (3, 2, 16)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value)
        return self.out(mixed.transpose(1, 2).flatten(2)).tanh()


def on_both(captured, model, x, data="tensor"):
    moved, y = copy.deepcopy(model).to("npu"), x.to("npu")
    golden = captured(lambda: model(x).sum().backward(), data, model)
    return captured(lambda: moved(y).sum().backward(), data, moved), golden


def test_a_wrong_kernel_of_pytorch_is_named():
    mock_npu.faults["aten::gelu"] = lambda y: y * 1.05
    model = nn.Sequential(nn.Linear(32, 32), nn.GELU(), nn.LayerNorm(32)).bfloat16().to("npu")
    assert blamed(datadump.torch.check(model, random(8, 32, dtype=torch.bfloat16))) == "1.gelu.0"


@pytest.mark.parametrize("reentrant", [False, True])
def test_names_are_the_same_on_the_thread_of_a_device(captured, reentrant):
    class Model(nn.Sequential):
        def forward(self, x):
            y = checkpoint(self[1], self[0](x), use_reentrant=reentrant)
            y.register_hook(lambda _: threads.add(threading.get_ident()))
            return y

    threads = set()
    model = Model(nn.Linear(8, 8), nn.Sequential(nn.Linear(8, 8), nn.Tanh()))
    result = datadump.compare(*on_both(captured, model, torch.randn(4, 8)))
    assert result.ok and len(threads) == 2


def test_inference_mode_checks_attention_whole():
    model, x = Attention().to("npu"), random(2, 8, 32)
    mock_npu.faults["npu::npu_fusion_attention_v3"] = lambda y: y * 1.1
    with torch.inference_mode():
        assert blamed(datadump.torch.check(model, x)) == "scaled_dot_product_attention.0"


def test_an_output_argument_is_no_source_of_nan(captured):
    x = random(1, 2, 8, 16)
    assert datadump.scan(captured(lambda: atb._npu_flash_attention(x, x, x, 0.25, torch.empty_like(x)))).ok


# Faults


def test_compare_pairs_a_whole_matmul_with_the_cpus_mm(captured):
    mock_npu.faults["aten::matmul"] = lambda y: y * 1.1
    model = nn.Sequential(nn.Linear(32, 32, bias=False), nn.Tanh())
    assert blamed(datadump.compare(*on_both(captured, model, torch.randn(2, 8, 32)))).startswith("0.")


def test_compare_names_a_wrong_fused_attention(captured):
    mock_npu.faults["npu::npu_fusion_attention_v3"] = lambda y: y * 1.1
    assert "attention" in blamed(datadump.compare(*on_both(captured, Attention(), torch.randn(2, 8, 32))))


@pytest.mark.parametrize(
    "kernel", ["aten::matmul_backward", "npu::npu_fusion_attention_v3", "npu::npu_fusion_attention_grad_v3"]
)
def test_check_names_a_wrong_kernel_in_training(kernel):
    model, x = Attention().to("npu"), random(2, 8, 32).requires_grad_()
    mock_npu.faults[kernel] = lambda y: y * 1.5
    assert kernel.partition("::")[2] in blamed(checked(lambda: model(x).sum().backward(), model))


FUSED = {
    "npu_rms_norm": lambda x: npu.npu_rms_norm(x, x[0, 0, 0]),
    "npu_swiglu": lambda x: npu.npu_swiglu(x),
    "npu_rotary_mul": lambda x: npu.npu_rotary_mul(x, x.cos(), x.sin()),
    "npu_fusion_attention": lambda x: npu.npu_fusion_attention(x, x, x, 2, "BNSD"),  # tagged random; keep_prob is 1
    "_npu_dtype_cast": lambda x: npu._npu_dtype_cast(x, torch.float16),
}


@pytest.mark.parametrize("kernel", FUSED)
def test_check_names_a_wrong_fused_kernel(kernel):
    x = random(1, 2, 8, 16)
    mock_npu.faults[f"npu::{kernel}"] = lambda y: y * 1.5
    assert checked(lambda: FUSED[kernel](x)).culprit


def test_a_reproducer_needs_no_kernel_for_the_cpu(tmp_path, monkeypatch, capsys):
    mock_npu.faults["npu::npu_swiglu"] = lambda y: y * 1.5
    datadump.torch.check(npu.npu_swiglu, random(8, 16)).extract(tmp_path)
    monkeypatch.setattr(sys, "argv", ["reproduce.py"])
    runpy.run_path(tmp_path / "reproduce.py", run_name="__main__")
    assert "output 0, now on npu:0: relative error 0.5;" in capsys.readouterr().out


def test_a_kernel_that_writes_its_arguments_unannounced_is_recorded(captured):
    x = random(1, 2, 8, 16)
    mock_npu.faults["npu::npu_apply_rotary_pos_emb"] = lambda y: y * math.nan
    run = captured(lambda: npu.npu_apply_rotary_pos_emb(x * 2, x * 3, x.cos(), x.sin())[0].tanh())
    assert "npu_apply_rotary_pos_emb" in str(datadump.scan(run)).splitlines()[0]


def unknown_kernel(name, function):
    mock_npu.fused(f"npu::{name}(Tensor x) -> Tensor")(function)
    return getattr(npu, name)


def half_written(x):
    (y := torch.empty_like(x))[:4] = x[:4]
    return y


@pytest.mark.parametrize(
    ("name", "function", "words"),
    [
        ("racy", lambda x: x.index_fill(0, torch.tensor(next(CALLS) % 8), 0), "race"),
        ("blind", lambda x: x.as_strided(x.shape, (8, 1)).cumsum(1), "ignores a stride"),
        ("lazy", half_written, "unwritten"),
    ],
)
def test_a_kernel_without_a_reference_is_held_against_itself(name, function, words):
    result = datadump.torch.check(unknown_kernel(name, function), random(8, 8).T)
    assert blamed(result) == f"npu_{name}.0" and words in result.explanation


def test_one_that_agrees_with_itself_is_still_unchecked():
    x, kernel = random(8, 8), unknown_kernel("steady", lambda x: x.cumsum(1))
    result = checked(lambda: kernel(x.T).tanh())
    assert result.headline.endswith("1 of 2 operators could not be checked; 1 was only held against itself")


def test_a_kernel_that_draws_numbers_unannounced_draws_them_once():
    def after(run):
        torch.manual_seed(1)
        return run(kernel, x), torch.rand(1)

    x, kernel = random(8, 8), unknown_kernel("noisy", lambda x: x + torch.rand(8, 8))
    result, number = after(datadump.torch.check)
    assert (result.tensors[0].reason, number) == ("it is random", after(lambda kernel, x: kernel(x))[1])


def test_a_custom_kernel_on_a_device_changes_its_state_once():
    @torch.library.custom_op("device_tests::append", mutates_args=(), device_types="npu")
    def append(x: torch.Tensor) -> torch.Tensor:
        return cache.add_(x).clone()

    cache, x = torch.zeros(8).to("npu"), torch.ones(8).to("npu")
    assert not blamed(checked(lambda: append(x))) and cache.tolist() == [1] * 8


def test_an_argument_that_a_reference_does_not_handle_is_never_judged():
    x = random(1, 2, 8, 16)
    mock_npu.faults["npu::npu_fusion_attention_v3"] = lambda y: y * 2
    result = checked(lambda: npu.npu_fusion_attention_v3(x, x, x, 2, "BNSD", None, x))
    assert (result.culprit, result.tensors[0].reason) == (None, "its reference does not handle `padding_mask`")


# Sound kernels


def test_such_a_kernel_is_no_overwritten_memory():
    x = random(1, 2, 8, 16)
    assert not blamed(checked(lambda: npu.npu_apply_rotary_pos_emb(x * 2, x * 3, x.cos(), x.sin())[0].tanh()))


def test_hf32_which_is_on_by_default_is_no_fault():
    model = nn.Conv2d(8, 8, 3).to("npu")
    assert not blamed(datadump.torch.check(model, random(1, 8, 16, 16)))


@pytest.mark.parametrize(("is_allowed", "gain"), [(True, 1.01), (False, 1.0002)])
def test_a_convolution_may_lose_only_what_its_device_allows(captured, is_allowed, gain):
    torch.npu.conv.allow_hf32 = is_allowed
    model, x = nn.Sequential(nn.Conv2d(8, 8, 3), nn.Tanh()), torch.randn(1, 8, 16, 16)
    assert datadump.compare(*on_both(captured, model, x)).ok
    mock_npu.faults["aten::convolution"] = lambda y: y * gain
    assert blamed(datadump.torch.check(model.to("npu"), x.to("npu"))) == "0.convolution.0"


def test_an_unsorted_topk_may_have_any_order():
    x = random(16, 64)
    assert not blamed(checked(lambda: x.topk(8, sorted=False)))
    mock_npu.faults["aten::topk"] = lambda y: y.flip(-1)  # and not the indices
    assert blamed(checked(lambda: x.topk(8, sorted=False))) == "topk.0"


def test_a_packed_dropout_mask_is_not_taken_for_factors():
    x = random(8, 768).requires_grad_()  # the mask has 768 bytes, so the CPU broadcasts it
    assert not blamed(checked(lambda: functional.dropout(x, 0.1).sum().backward()))


def test_two_equal_runs_agree_in_spite_of_unwritten_seeds(captured):
    model, x = Attention().to("npu"), random(2, 8, 32)
    assert datadump.compare(*(captured(lambda: model(x), "tensor", model) for _ in range(2))).ok


def test_a_cast_by_torch_npu_is_a_cast(captured):
    """Under torch_npu 2.7, `x.half()` is this operator."""
    x = torch.randn(8, 8)
    y = x.to("npu")
    golden = captured(lambda: x.half().tanh(), "tensor")
    assert datadump.compare(captured(lambda: npu._npu_dtype_cast(y, torch.float16).tanh(), "tensor"), golden).ok


def efficient_attention(x):
    x = x.detach().requires_grad_()
    torch.ops.aten._scaled_dot_product_efficient_attention(x, x, x, None, True)[0].sum().backward()


UNWRITTEN = {
    "empty_with_format": lambda x: npu.empty_with_format([4, 4], dtype=torch.float16)[0].copy_(x[0, 0, 0, :4]),
    "routing_scales": lambda x: npu.npu_moe_init_routing_v2(x[0, 0], x[0, 0].topk(2).indices)[0].sum(),
    "padded_logsumexp": efficient_attention,
    "non_blocking_copy": lambda x: x.to("cpu", non_blocking=True),
}


@pytest.mark.parametrize("case", UNWRITTEN)
def test_scan_ignores_what_nothing_wrote(captured, case):
    x = random(1, 2, 8, 16)
    result = datadump.scan(captured(lambda: UNWRITTEN[case](x)))
    assert result.ok, str(result)


# A capture does no harm


def test_statistics_need_no_nan_to_num(captured):
    x = random(8, 8)
    mock_npu.lacking.add("aten::nan_to_num")
    assert datadump.scan(captured(x.tanh)).ok


def test_statistics_of_float64(captured):
    x = torch.randn(8, dtype=torch.float64)  # as from NumPy
    assert datadump.scan(captured(lambda: x.to("npu").float())).ok


def test_statistics_of_a_weight_in_a_private_format(captured):
    x, weight = (random(16, 16, dtype=torch.float16) for _ in range(2))
    weight = npu._npu_format_cast(weight, mock_npu.FRACTAL_NZ)
    assert datadump.scan(captured(lambda: x @ weight)).ok


@pytest.mark.parametrize("data", ["stats", "tensor"])
def test_a_graph_can_be_captured_meanwhile(captured, data):
    def warm_up_and_record():
        model(x)
        with mock_npu.capturing():
            model(x)

    model, x = nn.Tanh(), random(8, 8)
    assert [each.step for each in datadump.open_run(captured(warm_up_and_record, data, model))] == [0, 0]


def test_a_check_judges_no_kernel_that_is_only_recorded():
    def record():
        with mock_npu.capturing():
            x.exp()

    x = random(8, 8)
    assert checked(lambda: (x.tanh(), record())).headline == "1 operator checked, and each is sound"


def test_statistics_on_a_side_stream_are_waited_for(captured):
    def work():
        torch.npu.stream = side
        x.tanh()
        torch.npu.stream = main

    x, main, side = random(8, 8), torch.npu.stream, mock_npu.Stream()
    captured(work)
    assert main.awaited == [side]


def test_what_cannot_be_read_is_reported_after_the_model_has_run(captured, monkeypatch):
    x, results = random(8, 8), []
    monkeypatch.setattr(torch.Tensor, "cpu", lambda _: 1 / 0)
    with pytest.raises(datadump.Error, match=r"tanh\.0 could not be read \(division by zero"):
        captured(lambda: results.append(x.tanh()), "tensor")
    assert len(results) == 1


# Cost


def test_statistics_take_few_launches(captured):
    x = random(8, 8, dtype=torch.bfloat16)
    mock_npu.reset()
    captured(lambda: [x.tanh() for _ in range(10)])
    assert mock_npu.launches.total() <= 10 * 16 and mock_npu.launches["to_host"] == 3


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.int8])
def test_statistics_take_little_memory(captured, dtype):
    cache = random(4096, 4096, dtype=dtype)
    rows = torch.zeros(1, dtype=torch.int64).to("npu")
    mock_npu.reset()
    before = mock_npu.memory.used
    captured(lambda: cache.index_select(0, rows))
    assert (mock_npu.memory.peak - before) / cache.nbytes <= 2
