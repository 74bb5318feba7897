"""What scan and compare make of a capture."""

import csv

import pytest
import torch

import datadump
from helpers.torch_models import Calls, Faulty, net

both_kinds = pytest.mark.parametrize("data", ["stats", "tensor"])


def training_step(model, x, autocast=False):
    def work():
        with torch.autocast("cpu", enabled=autocast):
            loss = model(x).float().square().sum()
        loss.backward()

    return work


@both_kinds
@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("shift", range(4))
def test_a_sound_16_bit_run_pairs_whole_and_has_no_culprit(captured, data, autocast, shift):
    golden, x = net()
    model, narrow = net(torch.float32 if autocast else torch.bfloat16)
    x, narrow = x.roll(shift, -1), narrow.roll(shift, -1)  # other gates of the ReLUs flip
    run = captured(model, work=training_step(model, narrow, autocast), data=data)
    result = datadump.compare(run, captured(golden, work=training_step(golden, x), data=data))
    assert (result.culprit, result.counts["unpaired"], datadump.scan(run).ok) == (None, 0, True)
    assert result.cause in (None, "accumulated", "precision")


@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize(
    ("op_type", "number", "name", "code"),
    [("addmm", 2, "blocks.1.up.addmm.0", "self.up("), ("mm", 0, "blocks.1.down.backward.mm.0", "self.down(")],
)
def test_a_faulty_kernel_is_named_with_its_line(captured, cli, tmp_path, autocast, op_type, number, name, code):
    model, x = net()
    golden = captured(model, work=training_step(model, x))
    model, x = net(torch.float32 if autocast else torch.bfloat16)
    with Faulty(op_type, number):
        run = captured(model, work=training_step(model, x, autocast))
    result = datadump.compare(run, golden, html=tmp_path / "report.html")
    assert (result.culprit.op_name, result.pattern) == (name, "gain")
    for text in str(result), cli("compare", run, golden, status=1).stdout, (tmp_path / "report.html").read_text():
        assert code in text


def test_a_cast_that_only_one_run_has_is_judged_too(captured):
    x = net()[1]
    golden = captured(Calls(lambda: x.exp().sin()))
    with Faulty("_to_copy"):
        run = captured(Calls(lambda: x.exp().bfloat16().sin()))
    assert datadump.compare(run, golden).culprit.op_name == "to_bfloat16.0"


@both_kinds
def test_gradients_that_a_cast_regroups_pair_by_their_terms(captured, data):
    def norm(x):
        wide = x.float()  # no operator in float32, so the three gradients of x are added in another order
        return x + (wide * wide.square().mean(-1, keepdim=True).rsqrt()).to(x.dtype).sin()

    def run(dtype):
        model, x = Calls(norm), net(dtype)[1].requires_grad_()
        return captured(model, work=lambda: model(x.cos()).float().square().sum().backward(), data=data)

    golden = run(torch.float32)
    assert datadump.compare(run(torch.bfloat16), golden).ok
    with Faulty("add", 2, lambda y: y.mul_(2)):
        assert datadump.compare(run(torch.bfloat16), golden).culprit.op_name == "backward.accumulate.1"


def test_an_extra_call_shifts_nothing(captured):
    def work(x, extra):
        if extra:
            x * 5
        y = x * 2
        return y * 3

    x = torch.ones(3)
    result = datadump.compare(captured(Calls(work), x, True), captured(Calls(work), x, False))
    assert (result.cause, {each.op_name for each in result.tensors if each.verdict != "match"}) == (None, {"mul.0"})


def test_other_random_numbers_are_no_fault(captured):
    model, x = Calls(lambda x: torch.native_dropout(x, 0.5, True)[0] + 1), torch.ones(100)
    result = datadump.compare(captured(model, x), captured(model, x))
    assert (result.cause, result.culprit, "random numbers" in result.explanation) == ("input", None, True)


class Root(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        y = x.sqrt()
        context.save_for_backward(y)
        return y

    @staticmethod
    def backward(context, gradient):
        return gradient / (2 * context.saved_tensors[0])


@both_kinds
@pytest.mark.parametrize("root", [lambda x: x.sqrt(), lambda x: x[:].sqrt_(), Root.apply])
def test_a_nan_of_the_backward_pass_has_its_forward_line(captured, data, root):
    model = torch.nn.Sequential(Calls(lambda x: x * 1), Calls(root), Calls(lambda x: x * 0))
    x = torch.zeros(3, requires_grad=True)
    found = datadump.scan(captured(model, work=lambda: model(x).sum().backward(), data=data))
    assert (found.first.op_name, found.first.cause) == ("1.backward.div.0", "made")
    assert "sqrt" in found.first.source and "sqrt" in str(found)


@both_kinds
@pytest.mark.parametrize(
    "view", [lambda y: y.t(), lambda y: y[0], lambda y: y[:, ::2], lambda y: y[:1].expand(4, 4), lambda y: y.view(-1)]
)
def test_edges_go_through_views(captured, data, view):
    x = torch.arange(16.0).reshape(4, 4) - 1
    assert datadump.scan(captured(Calls(lambda: view(x.abs()).exp()), data=data, store="pack")).ok
    found = datadump.scan(captured(Calls(lambda: view(x.sqrt()).exp()), data=data, store="pack"))
    assert (found.first.op_name, found.first.cause) == ("sqrt.0", "made")
    assert (found.non_finite[1].cause, found.non_finite[1].producer.op_name) == ("inherited", "sqrt.0")


@both_kinds
def test_memory_that_nothing_has_written_is_no_finding(captured, data):
    def work(x):
        cache = torch.empty(4, 8)
        cache[0] = x
        cache.index_copy_(0, torch.tensor([1]), x[None] * 2)
        return cache[:2].sum(), torch.add(x, x, out=torch.empty_like(x)), torch.empty(8).fill_(1)

    torch.use_deterministic_algorithms(True)  # torch.empty then gives NaN
    try:
        assert torch.empty(1).isnan()
        assert datadump.scan(captured(Calls(work), torch.ones(8), data=data)).ok
    finally:
        torch.use_deterministic_algorithms(False)


@both_kinds
def test_a_write_past_the_dispatcher_is_found_unless_it_fills_a_buffer(captured, data):
    def work(make):
        y = make()
        y.numpy().fill(3)
        return y.neg()

    assert datadump.scan(captured(Calls(work), lambda: torch.zeros(8), data=data)).ok
    first = datadump.scan(captured(Calls(work), lambda: torch.zeros(8).cos(), data=data)).first
    assert (first.op_name, first.cause, first.producer.op_name) == ("neg.0", "overwritten", "cos.0")


@both_kinds
def test_a_batch_norm_may_update_its_statistics(captured, data):
    model, x = torch.nn.BatchNorm1d(32), net()[1][0]

    def work():
        model(x), model.running_mean.add_(1), model.forward(x), model.running_mean * 2

    assert datadump.scan(captured(model, work=work, data=data, store="pack")).ok


def test_statistics_do_not_blame_what_amplifies_a_rounding_that_they_hide(captured):
    """The extremes of the angles are exact, and their errors cancel in the mean. Those of their cosines do not."""
    angles = torch.tensor([0, 25.06, 21.94, 26])
    model = Calls(lambda x: x.float().cos())
    golden, run = (captured(model, angles.to(dtype), data="stats") for dtype in (torch.float32, torch.bfloat16))
    assert datadump.compare(run, golden).culprit is None


def test_the_first_nan_can_bring_its_tensors(captured):
    directory = captured(Calls(lambda x: (x - 2).log() + 1), torch.arange(4.0), data="stats", on_nonfinite="dump")
    first = datadump.scan(directory).first
    assert (first.op_name, first.tensors[0].coordinates[0]) == ("log.0", (0,))
    assert datadump.open_run(directory).tensor("log.0", "input.0").numpy().tolist() == [-2, -1, 0, 1]


@pytest.mark.parametrize(("separator", "line_end"), [(";", "\r\n"), ("\t", "\r"), (",", "\n\n")])
def test_statistics_that_a_spreadsheet_saved_again_keep_their_call(captured, separator, line_end):
    directory = captured(Calls(lambda x: torch.add(x, -2).log()), torch.arange(4.0), data="stats")
    before = str(datadump.scan(directory))
    for file in directory.rglob("*.csv"):
        rows = [*csv.reader(file.read_text().splitlines())]
        with file.open("w", encoding="utf-8-sig", newline="") as saved:
            csv.writer(saved, delimiter=separator, lineterminator=line_end).writerows(rows)
    assert str(datadump.scan(directory)) == before and "torch.add(x, -2)" in before
