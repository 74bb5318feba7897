"""What a capture records, under which names, and in which steps."""

import contextlib
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.utils.checkpoint import checkpoint

import datadump
from datadump.torch import capture
from helpers.torch_models import Calls, net

BLOCK = ["norm.native_layer_norm.0", "up.addmm.0", "relu_.0", "down.addmm.0", "add.0"]
FORWARD = [*(f"blocks.{number}.{name}" for number in (0, 1) for name in BLOCK), "tanh.0"]


def names(directory, **filters):
    return list(dict.fromkeys(each.op_name for each in datadump.open_run(directory).select(**filters)))


def steps(directory, op):
    return [each.step for each in datadump.open_run(directory).select(op=op, side="output")]


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize(("data", "store"), [("tensor", "files"), ("stats", "files"), (None, "pack")])
def test_an_operator_has_its_module_and_the_users_line(captured, mode, data, store):
    model, x = net()
    with mode():
        directory = captured(model, x, data=data, store=store)
    assert names(directory) == FORWARD
    output = datadump.open_run(directory).tensor("blocks.1.down.addmm.0")
    assert (output.op_type, output.model, output.shape) == ("addmm", "Net", (64, 32))
    file, _, code = output.source.split(":", 2)
    assert (Path(file).name, code) == ("torch_models.py", " return x + self.down(hidden)")


def test_views_are_dumped_in_their_own_order_and_in_place_inputs_first(captured):
    x = torch.arange(24.0).reshape(2, 3, 4) - 10
    views = [x.permute(2, 0, 1), x[:, 1:, ::2], x[0, :1].expand(5, 4), x[:0], x[1, 1, 1]]
    before = x.clone()
    run = datadump.open_run(captured(Calls(lambda: ([each.neg() for each in views], x.relu_()))))
    x.copy_(before)
    for number in 0, 1, 2, 4:
        np.testing.assert_array_equal(run.tensor(f"neg.{number}", "input.0").numpy(), views[number])
    np.testing.assert_array_equal(run.tensor("relu_.0", "input.0").numpy(), before)
    np.testing.assert_array_equal(run.tensor("relu_.0", "output.0").numpy(), before.relu())


def test_the_backward_pass_has_the_modules_and_lines_of_the_forward_one(captured):
    model, x = net()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)

    def work():
        for _ in range(2):
            model(x).sum().backward()
        optimizer.step()

    directory = captured(model, work=work)
    run = datadump.open_run(directory)
    gradient = run.tensor("blocks.0.up.backward.sum.0", step=0)
    assert gradient.source.endswith("hidden = self.up(self.norm(x)).relu_()")
    assert run.tensor("blocks.0.backward.threshold_backward.0", step=0).source == gradient.source
    assert run.tensor("backward.tanh_backward.0", step=1).source.endswith("tanh()")
    np.testing.assert_array_equal(run.tensor("blocks.0.up.bias.grad.add_.0").numpy(), model.blocks[0].up.bias.grad)
    assert run.tensor("blocks.0.up.bias.update.add_.0").source.endswith("optimizer.step()")
    assert names(directory, op="outside.*", step=0) == ["outside.sum.0", "outside.ones_like.0"]


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_begins_no_step(captured, reentrant):
    model, x = net()
    directory = captured(
        model, work=lambda: checkpoint(model, x.requires_grad_(), use_reentrant=reentrant).sum().backward()
    )
    assert steps(directory, "blocks.0.up.addmm.*") == [0, 0]
    assert steps(directory, "blocks.0.up.backward.sum.0") == [0]


def test_steps_follow_calls_until_step_is_used(tmp_path):
    model, x = net()
    with capture(model, tmp_path / "calls"):
        for _ in range(3):
            model(x)
    assert steps(tmp_path / "calls", "tanh.0") == [0, 1, 2]

    with capture(model, tmp_path / "own") as running:
        for number in None, None, 7:
            running.step(number)
            model(x), model(x)
        with running.step():
            model(x)
    assert steps(tmp_path / "own", "tanh.*") == [0, 0, 1, 1, 7, 7, 8]


@pytest.mark.parametrize("chosen", [[1, 2], range(1, 3), "1-2", "1, 2"])
def test_layers_and_steps_select(captured, chosen):
    model, x = net()
    directory = captured(
        model, work=lambda: [model(x) for _ in range(4)], layers=["blocks.1.up", "tanh.0"], steps=chosen
    )
    assert (names(directory), steps(directory, "tanh.0")) == (["blocks.1.up.addmm.0", "tanh.0"], [1, 2])


def test_a_layer_that_matches_nothing_is_reported(tmp_path, caplog):
    model, x = net()
    with capture(model, tmp_path, layers="blocks_1") as running:
        model(x)
    assert running.report.unmatched == ("layer 'blocks_1' matched no operator that ran; did you mean 'blocks.1'?",)
    assert "did you mean" in caplog.text


def test_a_config_selects_a_range_of_outputs(captured):
    model, x = net()
    entry = {"model_name": "Net", "opname_range": [{"begin": "blocks.0.add.0", "end": "blocks.1.up.addmm.0"}]}
    directory = captured(model, x, data=None, config={"dump": {"dump_level": "op", "dump_list": [entry]}})
    assert (names(directory), {each.side for each in datadump.open_run(directory)}) == (FORWARD[4:7], {"output"})


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"data": "tensors"}, ValueError, "'stats' or 'tensor'"),
        ({"steps": "x"}, datadump.Error, "dump_step"),
        ({"layers": []}, ValueError, "no layer"),
        ({"store": "zip"}, datadump.Error, "zip"),
        ({"config": {"dump": {}}, "steps": 1}, TypeError, "takes the place"),
        ({"config": {"dump": {"dump_debug": "on"}}}, datadump.Error, "dump_debug"),
    ],
)
def test_a_bad_option_is_refused_before_anything_runs(tmp_path, options, error, words):
    with pytest.raises(error, match=words):
        capture(net()[0], tmp_path, **options)


def test_a_budget_stops_the_dumps_and_not_the_model(captured):
    model, x = net()
    directory = captured(model, x, max_size="100K", buffer="1M")
    with pytest.warns(datadump.DumpWarning, match="DATADUMP_MAX_SIZE"):
        assert datadump.scan(directory).cut_short
        assert datadump.compare(directory, captured(model, x)).culprit is None


def test_a_dump_that_fails_raises_at_the_end(tmp_path):
    model, x = net()
    (tmp_path / "file").touch()
    with pytest.raises(datadump.Error, match="of the dumps failed"), capture(model, tmp_path / "file/dumps"):
        model(x)


def test_an_exception_leaves_the_dumps_so_far_and_no_hook(tmp_path):
    model, x = net()
    model.blocks[1].up = nn.Linear(5, 5)
    with pytest.raises(RuntimeError, match="shapes"), capture(model, tmp_path, store="pack"):
        model(x)
    assert names(tmp_path) == FORWARD[:6]
    assert not nn.modules.module._global_forward_hooks and not nn.modules.module._global_forward_pre_hooks


def test_another_model_on_another_thread_is_left_alone(captured):
    (model, x), second = net(), net()[0]

    def work():
        model(x)
        other = threading.Thread(target=second, args=[x])
        other.start()
        other.join()

    assert steps(captured(model, work=work), "tanh.*") == [0]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_workers_of_a_data_loader_are_left_alone(captured):
    model, x = net()
    loader = torch.utils.data.DataLoader(x.unbind(), 2, num_workers=1, multiprocessing_context="fork")
    directory = captured(model, work=lambda: [model(batch) for batch in loader])
    assert (steps(directory, "tanh.0"), "outside.stack.0" in names(directory)) == ([0, 1], False)


def test_the_fused_path_of_a_transformer_layer_stays_on(captured):
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 4, batch_first=True), 1).eval()
    padding = torch.arange(16) >= torch.tensor([[16], [9]])
    with torch.no_grad():
        directory = captured(model, net()[1][:2], None, padding)
    assert "layers.0._transformer_encoder_layer_fwd.0" in names(directory)
    assert datadump.scan(directory).ok


@pytest.mark.parametrize("observer", ["stats", "tensor", "check"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16", "autocast"])
def test_training_is_not_changed_by_one_bit(tmp_path, observer, precision):
    def train(observed):
        dtype = torch.bfloat16 if precision == "bfloat16" else torch.float32
        blocks, x = net(dtype)
        attention = nn.TransformerEncoderLayer(32, 4, 64, dropout=0.1, batch_first=True)
        model = nn.Sequential(blocks, nn.BatchNorm1d(16), nn.Conv1d(16, 16, 3, padding=1), attention).to(dtype)
        optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
        with observed(model):
            for _ in range(2):
                with torch.autocast("cpu", enabled=precision == "autocast"):
                    loss = model(x).float().square().mean()
                loss.backward()
                optimizer.step()
        return [loss, torch.get_rng_state(), *model.state_dict().values()]

    bare = train(lambda _: contextlib.nullcontext())
    observed = train(datadump.torch.checking if observer == "check" else lambda m: capture(m, tmp_path, observer))
    assert all(map(torch.equal, bare, observed))


def test_inference_mode_takes_a_number_for_a_tensor(captured):
    with torch.inference_mode():
        assert names(captured(Calls(lambda x: torch.subtract(x, 1.5)), torch.ones(2))) == ["sub.0"]


def test_complex_sparse_and_meta_tensors_do_not_stop_it(captured):
    def work():
        rotated = torch.polar(torch.ones(3), torch.arange(3.0)).conj() * 2
        torch.ones(2, requires_grad=True).sgn().sum().backward()  # its gradient has no memory
        return rotated, torch.eye(3).to_sparse() @ torch.ones(3, 2), torch.ones(3, device="meta") + 1

    for data in "stats", "tensor":
        directory = captured(Calls(work), data=data)
        assert datadump.scan(directory).ok
        assert datadump.open_run(directory).tensor("polar.0").shape == (3, 2)


@pytest.mark.parametrize("data", ["stats", "tensor"])
def test_pack_unpack_and_index_keep_names_lines_and_edges(captured, cli, tmp_path, data):
    def answer(directory):
        first = datadump.scan(directory).first
        return first.op_name, first.source, first.cause, first.producer.op_name

    def work(x):
        y = x.exp()
        y.numpy()[0] = 7
        return y * 2, "a, 'b' and \"c\"; d"

    model = nn.ModuleDict({"=a,b": Calls(work)})
    directory = captured(model, work=lambda: model["=a,b"](torch.zeros(4)), data=data)
    expected = answer(directory)
    assert (expected[0], *expected[2:]) == ("=a,b.mul.0", "overwritten", "=a,b.exp.0")
    cli("pack", directory, "-o", tmp_path / "packed")
    assert [each.suffix for each in (tmp_path / "packed").rglob("*") if each.is_file()] == [".ddpack"]
    cli("unpack", tmp_path / "packed", "-o", tmp_path / "unpacked")
    cli("index", directory)
    assert [answer(each) for each in (tmp_path / "packed", tmp_path / "unpacked", directory)] == [expected] * 3
