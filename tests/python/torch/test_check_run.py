"""`check_run` and `following`: a run of any implementation against a reference."""

import copy
import re

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

import datadump
from datadump.torch import check_run, following
from helpers.language_model import PROMPT, WIDTH, generate, language_model
from helpers.torch_models import Calls, Faulty

TOKENS = torch.arange(12) * 7 % 96


def renamed(model):
    """The same layers, under other names."""
    return nn.Sequential(model.embedding, *model.layers, model.norm, model.head)


def port(dtype=torch.bfloat16):
    return renamed(language_model(dtype))


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("own_type", [torch.float32, torch.bfloat16])
def test_a_sound_port_agrees_and_the_reference_is_left_as_it_was(captured, dtype, own_type):
    reference = language_model(own_type)
    expected = reference(TOKENS)
    with following(captured(renamed(language_model(own_type).to(dtype)), TOKENS), reference) as running:
        logits = reference(TOKENS)
    assert running.result, running.result
    assert torch.equal(logits, expected) and all(each.dtype == own_type for each in reference.parameters())
    assert running.result.followed.paired_tensors > 0.9 * running.result.followed.tensors


def test_the_answer_has_both_places_the_token_and_the_share(captured):
    with Faulty("silu", 1, lambda y: y[5:].mul_(1.1)):
        run = captured(port(), TOKENS)
    result = check_run(run, language_model(), TOKENS)
    found = result.followed
    assert (result.cause, result.culprit.op_name, result.pattern) == ("made", "2.mlp.1.silu.0", "gain")
    assert (found.in_reference[-1].op_name, found.token) == ("layers.1.mlp.1.silu.0", 5)
    assert "self.mlp(normed)" in found.in_reference[-1].source and 0.8 < found.share < 1.1
    scores = {each.name: each.scores for each in found.layers}
    assert [score > 1 for score in scores["layers.1"]] == [False] * 5 + [True] * 7 and max(scores["layers.0"]) <= 1


@pytest.mark.parametrize("spoil", [lambda y: y.copy_(y.flip(-1) * 30), lambda y: y.fill_(torch.nan), torch.zero_])
def test_a_result_that_is_like_nothing_is_named(captured, spoil):
    with Faulty("silu", 0, spoil):
        run = captured(port(), TOKENS)
    result = check_run(run, language_model(), TOKENS)
    assert result.culprit.op_name == "1.mlp.1.silu.0" and "layers.0.mlp.1" in result.explanation
    assert result.suspects[0].output_error is None


@pytest.mark.parametrize("shift", range(4))
@pytest.mark.parametrize("stale", ["zeros", "copy"])
def test_a_row_that_holds_old_data_is_named_where_it_is_written(captured, stale, shift):
    """The copy is of a sound tensor, and pairs with that one's value."""
    model, tokens, earlier = port(), (TOKENS + shift) % 96, []
    model[1].mlp[0].register_forward_hook(lambda _, __, y: earlier.append(y[0].detach() * (stale == "copy")))
    with Faulty("silu", 1, lambda y: y[-1].copy_(earlier[0])):
        run = captured(model, tokens)
    assert check_run(run, language_model(), tokens).culprit.op_name == "2.mlp.1.silu.0"


def test_a_weight_that_differs_is_no_kernels_fault(captured):
    model = port()
    model[2].attention.v.weight.data[7:20] = 0
    result = check_run(captured(model, TOKENS), language_model(), TOKENS)
    assert (result.cause, result.followed.weight) == ("weight", "layers.1.attention.v.weight")


def test_another_token_is_no_kernels_fault(captured):
    other = TOKENS.clone()
    other[4] = 5
    result = check_run(captured(port(torch.float16), other), language_model(), TOKENS)
    assert (result.cause, result.culprit) == ("input", None) and "token 4" in result.explanation


def test_other_random_numbers_are_no_kernels_fault(captured):
    model, x = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Dropout(0.1), nn.Linear(WIDTH, WIDTH)), torch.randn(16, WIDTH)
    result = check_run(captured(model, x), model, x)
    assert (result.ok, result.cause) == (False, "input")


def test_what_could_not_be_checked_is_no_pass(captured):
    half = captured(port()[:2], TOKENS)
    assert "head.mm.0" in (result := check_run(half, language_model(), TOKENS)).headline and not result
    with following(half, reference := language_model(), allow_unpaired=True) as running:
        reference(TOKENS)
    assert running.result
    assert check_run(half, language_model(), TOKENS + 1).headline.startswith("Nothing in the run pairs")
    with pytest.raises(datadump.Error, match="only statistics"):
        check_run(captured(port(), TOKENS, data="stats"), reference, TOKENS)


@pytest.mark.parametrize("gain", [1, 1.2])
def test_a_result_of_two_numbers(captured, gain):
    reference, x = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 2)), torch.randn(1, WIDTH)
    with Faulty("addmm", 1, lambda y: y.mul_(gain)):
        run = captured(copy.deepcopy(reference).half(), x.half())
    result = check_run(run, reference, x)
    assert result.ok if gain == 1 else result.culprit.op_name == "1.addmm.0"


@pytest.mark.parametrize("gain", [1, 1.1])
def test_arrays_without_names_or_edges(tmp_path, gain):
    model, x = port(torch.float16), TOKENS
    model[2].mlp[2].weight.data *= gain
    for number, part in enumerate(model):
        np.save(tmp_path / f"{number}_out.npy", (x := part(x)).detach().numpy())
    result = check_run(tmp_path, language_model(), TOKENS)
    assert result.ok if gain == 1 else result.culprit.op_name.startswith("2_out")


@pytest.mark.parametrize("step", [None, 2])
def test_generation_goes_on_with_the_runs_tokens(captured, step):
    def with_a_near_tie(dtype):
        model = language_model()
        model.head.weight.data[0] = model.head.weight[generate(language_model())[0]] * (1 - 1e-5)
        return model.to(dtype)

    model, reference, tokens = with_a_near_tie(torch.bfloat16), with_a_near_tie(torch.float32), []
    with Faulty("silu", 2 * step if step else 99):
        run = captured(model, work=lambda: tokens.extend(generate(model)))
    assert tokens != generate(with_a_near_tie(torch.float32))
    with following(run, reference) as running:
        chosen = generate(reference)
    result = running.result
    if step is None:
        assert result and chosen == tokens
    else:
        assert (result.culprit.op_name, result.culprit.step, result.followed.token) == ("layers.0.mlp.1.silu.0", 2, 7)


def test_sampling_goes_on_with_the_runs_tokens(captured):
    @torch.no_grad()
    def sample(model, seed):
        torch.manual_seed(seed)
        fed = [PROMPT]
        for _ in range(4):
            fed.append((model(fed[-1])[-1:].clone() / 0.7).softmax(-1).multinomial(1)[0])
        return torch.cat(fed).tolist()

    model, reference, tokens = language_model(torch.float16), language_model(), []
    run = captured(model, work=lambda: tokens.extend(sample(model, 1)))
    with following(run, reference) as running:
        chosen = sample(reference, 2)
    assert running.result and chosen == tokens != sample(language_model(), 2)


class Experts(nn.Module):
    """Each expert ties with another. `choose` picks three."""

    def __init__(self, choose):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.router, self.choose = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 16, bias=False), choose
        self.router.weight.data[8:] = self.router.weight[:8]
        self.matrices = nn.Parameter(torch.randn(16, WIDTH, WIDTH) / 8)

    def forward(self, x):
        weights, chosen = self.choose(self.router(x := self.first(x)).softmax(-1))
        return (weights[:, None] @ (self.matrices[chosen] @ x[:, None, :, None])[..., 0])[:, 0].tanh()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("own_threshold", [0.3, 0.33])
def test_a_value_may_lie_on_a_rounded_threshold(captured, dtype, own_threshold):
    """0.3 is rounded up in both types, so in float32 the same value is above it."""

    def model(threshold):
        torch.manual_seed(0)
        return nn.Sequential(Calls(lambda x: x * (x > threshold)), nn.Linear(WIDTH, WIDTH))

    x = torch.randn(12, WIDTH, generator=torch.Generator().manual_seed(1)).to(dtype)
    x[:, 5], x[:, 6] = 0.3, 0.32
    run = captured(model(own_threshold).to(dtype), x)
    assert check_run(run, model(0.3), x.float()).ok == (own_threshold == 0.3)


@pytest.mark.parametrize("skipped", [0, 2])
def test_a_tie_between_experts_may_be_broken_either_way(captured, skipped):
    @torch.library.custom_op(f"ties::choose{skipped}", mutates_args=())
    def choose(scores: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        shunned = torch.zeros_like(scores).scatter(1, scores.float().topk(3).indices[:, 2:], 1e-6).float()
        chosen = (scores.float() - shunned).topk(3 + skipped).indices[:, skipped:]
        return scores.gather(1, chosen), chosen.int()

    x = torch.randn(12, WIDTH, generator=torch.Generator().manual_seed(1))
    run = captured(Experts(choose).bfloat16(), x.bfloat16())
    assert check_run(run, Experts(lambda scores: scores.topk(3)), x).ok == (not skipped)


@pytest.mark.parametrize("gain", [1, 1.1])
def test_a_backward_pass(captured, gain):
    def backward(model):
        functional.cross_entropy(model(TOKENS).float(), TOKENS).backward()

    model, reference = port(), language_model()
    with Faulty("silu_backward", 1, lambda y: y.mul_(gain)):
        run = captured(model, work=lambda: backward(model))
    with following(run, reference) as running:
        backward(reference)
    if gain == 1:
        assert running.result, running.result
    else:
        assert running.result.culprit.op_name == "1.mlp.1.backward.silu_backward.0"
        assert "layers.0.mlp.1.backward" in running.result.explanation


@pytest.mark.parametrize("seed", range(4))
def test_a_gradient_that_is_only_rounding_need_not_pair(captured, seed):
    def backward(model, x):
        model(x).float().tanh().square().sum().backward()

    torch.manual_seed(seed)
    reference, x = nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16)), torch.randn(4, 3, 12, 12)
    model = copy.deepcopy(reference).bfloat16()
    with following(captured(model, work=lambda: backward(model, x.bfloat16())), reference) as running:
        backward(reference, x)
    assert running.result, running.result


@pytest.mark.parametrize("padding", ["zeros", "circular"])
def test_images_with_their_channels_last(tmp_path, padding):
    torch.manual_seed(0)
    reference = nn.Sequential(*(nn.Sequential(nn.Conv2d(16, 16, 3, padding=1), nn.Tanh()) for _ in range(3)))
    x = y = torch.randn(2, 16, 12, 12)
    with datadump.Recorder(tmp_path / "run") as recorder, torch.no_grad():
        for number, layer in enumerate(copy.deepcopy(reference)):
            layer[0].padding_mode = padding if number == 1 else "zeros"
            given, y = y, layer(y).half().float()
            recorder.record(
                f"conv{number}", "Conv2D", *(each.half().movedim(1, -1).contiguous() for each in (given, y))
            )
    result = check_run(tmp_path / "run", reference, x)
    assert result.ok if padding == "zeros" else result.culprit.op_name == "conv1"


def test_padding_that_sees_nothing_may_hold_anything(captured):
    sees = torch.ones(16, 16, dtype=torch.bool).tril()
    sees[:, :3] = False

    def in_parts(x):
        return (x @ x.mT / 8 + torch.where(sees, 0, torch.finfo(x.dtype).min)).softmax(-1) @ x

    def around(attention):
        torch.manual_seed(0)
        return nn.Sequential(nn.Linear(WIDTH, WIDTH), Calls(attention), nn.Linear(WIDTH, WIDTH))

    models = around(in_parts), around(lambda x: functional.scaled_dot_product_attention(x, x, x, sees))
    x = torch.randn(1, 1, 16, WIDTH)
    for model, reference in models, models[::-1]:
        assert check_run(captured(model, x), reference, x)


@pytest.mark.parametrize(("kind", "number"), [("bmm", 2), ("_softmax", 1), ("bmm", 3), (None, 0)])
def test_one_wrong_line_in_an_attention_that_the_reference_fuses(captured, kind, number):
    reference = language_model()
    for each in reference.layers:
        each.attention.kernel = functional.scaled_dot_product_attention
    with Faulty(kind, number, lambda y: y.view(-1, y.shape[-1])[-1].zero_()):
        run = captured(port(torch.float32), TOKENS)
    expected = reference(TOKENS)
    with following(run, reference) as running:
        assert torch.equal(reference(TOKENS), expected)
    result = running.result
    assert result.culprit.op_name == f"2.attention.{kind}.{int(number == 3)}" if kind else result.ok


@pytest.mark.parametrize("spoil", [lambda y: y.copy_(y.transpose(1, 2).reshape(y.shape)), lambda y: y[0, -1].zero_()])
def test_a_copy_that_misplaces_or_loses_lines_is_named(captured, spoil):
    with Faulty("clone", 1, spoil):
        run = captured(port(), TOKENS)
    result = check_run(run, language_model(), TOKENS)
    assert result.culprit.op_name == "2.attention.clone.0" and "another order" in result.explanation


@pytest.mark.parametrize("spoiled", [0, 1])
def test_a_shard_with_a_wrong_tail_is_named_with_its_device(tmp_path, spoiled):
    torch.manual_seed(0)
    reference = nn.Sequential(nn.Linear(WIDTH, 256, bias=False), nn.ReLU(), nn.Linear(256, WIDTH, bias=False))
    x, ups, downs = torch.randn(12, WIDTH), reference[0].weight.data.chunk(2), reference[2].weight.data.chunk(2, 1)
    hidden = [(x @ up.T).relu() for up in ups]
    hidden[spoiled][:, -32:] = 0
    parts = [each @ down.T for each, down in zip(hidden, downs, strict=True)]
    for rank in range(2):
        with datadump.Recorder(tmp_path / f"rank{rank}", device=rank) as recorder:
            recorder.record("up", "MatMul", [x, ups[rank]], wide := x @ ups[rank].T)
            recorder.record("relu", "Relu", wide, hidden[rank])
            recorder.record("down", "MatMul", [hidden[rank], downs[rank]], parts[rank])
            recorder.record("sum", "HcomAllReduce", parts[rank], sum(parts))
    culprit = check_run(tmp_path, reference, x).culprit
    assert (culprit.op_name, culprit.device) == ("relu", spoiled)


class Int8Linear(nn.Module):
    """Weights by channel, and activations by token."""

    def __init__(self, linear):
        super().__init__()
        self.scale, self.bias = linear.weight.detach().abs().amax(1) / 127, linear.bias
        self.integers = (linear.weight.detach() / self.scale[:, None]).round().to(torch.int8)

    def forward(self, x):
        scale = x.abs().amax(-1, keepdim=True) / 127
        product = (x / scale).round().to(torch.int8).int() @ self.integers.int().T
        return torch.addcmul(self.bias, product, scale * self.scale)


def test_quantised_layers_are_ranked_by_what_each_does_to_the_result(captured):
    def with_an_outlier():
        model = language_model()
        model.layers[0].mlp[0].bias.data[3] = 40
        model.layers[0].mlp[2].weight.data[:, 3] = 0
        return model

    model = with_an_outlier()
    for mlp in (layer.mlp for layer in model.layers):
        mlp[0], mlp[2] = Int8Linear(mlp[0]), Int8Linear(mlp[2])
    result = check_run(captured(model, TOKENS), with_an_outlier(), TOKENS)
    losses = result.followed.losses
    assert result and len(losses) == 4 and losses[0].share > 0.9 > 0.3 > losses[1].share
    assert result.suspects[0].op_name == losses[0].op_name == "layers.0.mlp.2.addcmul.0"


def test_the_page_has_the_map_and_no_path(captured, tmp_path):
    with Faulty("silu"):
        run = captured(port(), PROMPT)
    with following(run, reference := language_model(), html=tmp_path / "report.html"):
        reference(PROMPT)
    page = (tmp_path / "report.html").read_text()
    assert re.search(r'"layers": ?\[\s*\{', page) and "layers.0.mlp.1.silu.0" in page
    assert str(tmp_path) not in page and "/helpers/" not in page
