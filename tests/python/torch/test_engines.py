"""`check_run` on the ways in which language models are served."""

import contextlib
import copy
import itertools

import pytest
import torch
from torch import distributed, nn

import datadump.torch
from accuracy.language import models
from accuracy.ports.engine import STYLES, Engine
from helpers.language_model import language_model
from helpers.torch_models import Faulty, run_on_two_ranks

transformers = pytest.importorskip("transformers")
TOKENS = torch.arange(20) * 7 % 96


@pytest.fixture(scope="module")
def llama():
    return models.untrained("llama").model


def served(captured, llama, style, bug, layer, prompt):
    """The answer, and the names that would be right."""
    engine, fed = Engine(llama, style).half(), []
    right = engine.plant(bug, layer)
    run = captured(engine, work=lambda: fed.append(engine.generate(prompt, 3)[1]), store="pack")
    return datadump.torch.check_run(run, llama, fed[0][None], use_cache=False), right


@pytest.mark.parametrize(("style", "bug"), [*((each, "") for each in STYLES), ("lax", "neighbours_page")])
def test_an_engine_with_fused_kernels_and_a_paged_cache(captured, llama, style, bug):
    result, right = served(captured, llama, style, bug, 1, TOKENS)
    assert result.culprit.op_name.startswith(right) if bug else result.ok


@pytest.mark.parametrize("bug", ["norm_gain", "padding_is_stored"])
def test_what_an_operator_passes_on_unchanged_does_not_mislead(captured, llama, bug):
    """The first norm has no residual to add. The first token is not rotated, and another request has it later on."""
    result, right = served(captured, llama, "lax", bug, None, torch.cat([torch.tensor([403]), TOKENS[1:]]))
    assert result.culprit.op_name.startswith(right)


@pytest.mark.parametrize("gain", [1, 1.1])
def test_a_run_need_not_have_the_padding_of_the_reference(captured, llama, gain):
    """The engine has packed another request right before ours."""
    model, mask = copy.deepcopy(llama).half(), torch.arange(20)[None] >= 6
    packed = torch.cat([TOKENS[:3] + 1, TOKENS[6:]])[None]
    positions = torch.cat([torch.arange(3), torch.arange(14)])[None]
    with Faulty("silu", 1, lambda y: y.mul_(gain)):
        run = captured(model, work=lambda: model(packed, position_ids=positions, use_cache=False))
    positions = (mask.cumsum(1) - 1).clamp(min=0)
    result = datadump.torch.check_run(run, llama, TOKENS[None] * mask, attention_mask=mask, position_ids=positions)
    if gain == 1:
        assert result, result
    else:
        assert (result.cause, result.followed.token) == ("made", 6), result
        assert result.culprit.op_name == "model.layers.1.mlp.act_fn.silu.0"


@pytest.mark.parametrize("gain", [1, 1.1])
def test_continuous_batching_against_a_plain_forward_pass(tmp_path, llama, gain):
    """The batches run on a thread of their own, and so must the faulty device."""
    model, prompts = copy.deepcopy(llama).bfloat16(), [TOKENS[:9].tolist(), TOKENS[9:].tolist()]
    manager = transformers.ContinuousBatchingManager
    loop = manager._run_generation_loop

    def captured_loop(self, **options):
        with Faulty("silu", 5, lambda y: y.mul_(gain)), datadump.torch.capture(model, tmp_path / "run", "tensor"):
            loop(self, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(manager, "_run_generation_loop", captured_loop)
        config = transformers.GenerationConfig(max_new_tokens=3, do_sample=False, eos_token_id=-1)
        batching = transformers.ContinuousBatchingConfig(num_blocks=16, block_size=16, max_batch_tokens=32)
        outputs = model.generate_batch(prompts, config, continuous_batching_config=batching, progress_bar=False)
    second = next(each for each in outputs.values() if each.prompt_ids == prompts[1])
    result = datadump.torch.check_run(
        tmp_path / "run", llama, torch.tensor([prompts[1] + second.generated_tokens[:-1]])
    )
    if gain == 1:
        assert result, result
    else:
        assert (result.culprit.op_name, result.culprit.step) == ("model.layers.1.mlp.act_fn.silu.0", 1)


class HalfOfAnMlp(nn.Module):
    def __init__(self, mlp, rank, takes_the_larger):
        super().__init__()
        self.up, self.up_bias = (each.detach().chunk(2)[rank].clone() for each in (mlp[0].weight, mlp[0].bias))
        self.down, self.down_bias = mlp[2].weight.detach().chunk(2, 1)[rank].clone(), mlp[2].bias.detach() / 2
        self.operation = distributed.ReduceOp.MAX if takes_the_larger else distributed.ReduceOp.SUM

    def forward(self, x):
        hidden = nn.functional.silu(nn.functional.linear(x, self.up, self.up_bias))
        distributed.all_reduce(part := nn.functional.linear(hidden, self.down, self.down_bias), self.operation)
        return part


CASES, SHIFTS = ("sound", "shard", "reduction"), range(6)


def serve(rank, directory):
    torch.set_num_threads(1)
    distributed.init_process_group("gloo", init_method=f"file://{directory}/store", rank=rank, world_size=2)
    for case, shift in itertools.product(CASES, SHIFTS):
        model = language_model(torch.bfloat16)
        for number, layer in enumerate(model.layers):
            layer.mlp = HalfOfAnMlp(layer.mlp, rank, (case, number) == ("reduction", 1))
        device = Faulty("silu", 1) if (case, rank) == ("shard", 1) else contextlib.nullcontext()
        with device, torch.no_grad(), datadump.torch.capture(model, directory / f"{case}{shift}", "tensor"):
            model((TOKENS + shift) % 96)
    distributed.destroy_process_group()


def test_tensor_parallelism_on_two_ranks(tmp_path):
    run_on_two_ranks(__file__, "serve", tmp_path)
    for shift in SHIFTS:
        sound, shard, reduction = (
            datadump.torch.check_run(tmp_path / f"{case}{shift}", language_model(), (TOKENS + shift) % 96)
            for case in CASES
        )
        assert sound, sound
        assert (shard.culprit.op_name, shard.culprit.device) == ("layers.1.mlp.silu.0", 1)
        assert reduction.culprit.op_name == "layers.1.mlp.c10d_allreduce_.0"
        assert "cannot tell on which device" in reduction.explanation and "which device" not in shard.explanation
