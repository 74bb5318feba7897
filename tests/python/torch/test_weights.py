"""What a capture stores of weights and caches, and what it reads again."""

import numpy as np
import pytest
import torch
from torch import nn

import datadump
from datadump.torch import _weights, capture, check_run
from helpers.language_model import language_model


def size_of(run):
    return sum(each.stat().st_size for each in run.rglob("*") if each.is_file())


def stored(run, op, slot):
    side, index = slot.split(".")
    return [each.numpy() for each in datadump.open_run(run).select(op=op, side=side, index=int(index))]


@pytest.fixture
def large(monkeypatch):
    """A model of which no weight has its turn to be read again."""
    monkeypatch.setattr(_weights, "_READ_AGAIN", 0)
    torch.manual_seed(0)
    return nn.Linear(256, 512, bias=False), torch.randn(2, 256)


@pytest.mark.parametrize("buffer", [0, "4M"])
@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad, torch.inference_mode])
def test_a_tied_weight_is_read_and_stored_once(tmp_path, monkeypatch, large, cli, mode, buffer):
    model, reads, read = nn.Sequential(nn.Embedding(512, 256), large[0]), [], _weights.Weights._read
    model[0].weight = model[1].weight
    monkeypatch.setattr(_weights.Weights, "_read", lambda *args: reads.append(1) or read(*args))
    with mode(), capture(model, tmp_path / "run", "tensor", buffer=buffer):
        for token in range(4):
            model(torch.tensor([token]))
    assert len(reads) == 2 and size_of(tmp_path / "run") < 1.1 * model[0].weight.nbytes  # the second is at the end
    cli("unpack", tmp_path / "run", "-o", tmp_path / "files")
    for run in "run", "files":
        np.testing.assert_array_equal(stored(tmp_path / run, "1.mm.0", "input.1"), [model[1].weight.detach().T] * 4)


@pytest.mark.parametrize("way", ["operator", "most", "turn"])
def test_a_change_is_in_the_next_dump(captured, monkeypatch, large, way):
    def work():
        model(x), model(x)
        if way == "operator":
            model.weight.data[5, 5] = 9
        else:
            model.weight.data.numpy()[(5, 5) if way == "turn" else slice(None)] = 9
        model(x)

    model, x = large
    monkeypatch.setattr(_weights, "_READ_AGAIN", model.weight.nbytes * (way == "turn"))
    assert [each[5, 5] == 9 for each in stored(captured(model, work=work), "mm.0", "input.1")] == [False, False, True]


@pytest.mark.parametrize("data", ["stats", "tensor"])
@pytest.mark.parametrize("then", ["end", "update"])
def test_one_element_that_no_counter_tells_of_marks_the_run(tmp_path, large, cli, data, then):
    model, x = large
    with pytest.raises(datadump.Error, match="weight weight was overwritten"), capture(model, tmp_path, data):
        model(x)
        model.weight.data.numpy()[5, 5] = 9
        model(x)
        if then == "update":
            model.weight.data.mul_(2)
    assert "since step 0" in cli("scan", tmp_path, status=2).stderr


def test_a_weight_in_another_order_is_another(captured):
    one, other = nn.Linear(256, 256, bias=False), nn.Linear(256, 256, bias=False)
    other.weight.data, x = one.weight.data.T, torch.randn(4, 256)
    assert datadump.compare(captured(one, x), captured(other, x)).cause == "weight"


@pytest.mark.parametrize("mode", [torch.no_grad, torch.enable_grad])
def test_without_weights_not_even_their_casts_and_updates_are_stored(captured, large, cli, tmp_path, mode):
    def work():
        with mode(), torch.autocast("cpu"):
            model(x)
        model.weight.data.mul_(2)

    model, x = large
    run = captured(model, work=work, weights=False)
    weight = datadump.open_run(run).tensor("mm.0", "input.1")
    assert size_of(run) < model.weight.nbytes / 20 and weight.statistics().count == model.weight.numel()
    assert datadump.scan(run).ok and "without them" in cli("unpack", run, "-o", tmp_path / "files", status=2).stderr


@pytest.mark.parametrize("gain", [1, 1.2])
def test_a_run_without_weights_is_followed_and_compared(captured, gain):
    model, tokens = language_model(torch.bfloat16), torch.arange(12)
    golden = captured(model, tokens, weights=False)
    model.layers[1].attention.v.weight.data *= gain
    run = captured(model, tokens, weights=False)
    for result in check_run(run, language_model(), tokens), datadump.compare(run, golden):
        assert result.ok if gain == 1 else result.cause == "weight", result


@pytest.mark.parametrize("kind", ["in place", "growing"])
def test_a_cache_costs_the_rows_that_change(captured, cli, tmp_path, kind):
    def work():
        cache = torch.randn(1, 4, 2048, 32)
        for step in range(10):
            row = model(torch.randn(1, 4, 1, 32))
            cache = (
                torch.cat([cache, row], 2)
                if kind == "growing"
                else cache.index_copy_(2, torch.tensor([step * 99]), row)
            )
            caches.append(cache.detach().numpy().copy())

    model, caches = nn.Linear(32, 32), []
    run = captured(model, work=torch.no_grad()(work))
    assert size_of(run) < 1.3 * caches[0].nbytes and datadump.scan(run).ok
    cli("unpack", run, "-o", tmp_path / "files")
    for each in run, tmp_path / "files":
        found = stored(each, "outside.cat.0" if kind == "growing" else "outside.index_copy_.0", "output.0")
        assert all(map(np.array_equal, found, caches)) and len(found) == len(caches)


def test_a_cache_that_was_overwritten_is_found(captured):
    @torch.no_grad()
    def work(spoiled):
        cache = torch.zeros(512, 32).add_(1)
        for step in range(3):
            cache.index_copy_(0, torch.tensor([step]), model(torch.ones(1, 32)))
            cache.numpy()[400, 3] += step == spoiled

    model = nn.Linear(32, 32)
    result = datadump.compare(captured(model, work=lambda: work(1)), captured(model, work=lambda: work(None)))
    assert (result.cause, result.suspects[0].step) == ("overwritten", 2)
