"""The path for an accelerator, with the CPU's tensors taken for a device's."""

import math

import pytest
import torch
from torch.overrides import TorchFunctionMode

import datadump
from datadump.torch import _statistics, _tensors
from helpers.torch_models import Calls, net

NORMS = {"dump": {"dump_data": "stats", "dump_mode": "all", "dump_list": [{}]}}
NORMS["dump"]["dump_stats"] = ["Max", "Min", "Avg", "Nan", "Negative Inf", "Positive Inf", "L2norm"]


@pytest.fixture
def on_device(monkeypatch):
    return lambda: monkeypatch.setattr(_tensors, "is_on_host", lambda tensor: tensor.ndim == 0)


def cells(directory):
    files = sorted(directory.rglob("*.csv"), key=lambda file: [*map(int, file.name.split(".")[2:5])])
    return [cell for file in files for line in file.read_text().splitlines() for cell in line.split(",")]


def agree(ours, theirs):
    """Whole numbers exactly, and others to their six digits."""
    return ours == theirs or ("." in ours + theirs and float(ours) == pytest.approx(float(theirs), rel=2e-5))


def test_statistics_are_those_of_the_library(captured, on_device):
    torch.manual_seed(0)
    floats = [
        [1, math.nan, -3],
        [math.nan] * 2,
        [math.inf, 1],
        [-math.inf, math.inf],
        [-math.inf, math.nan],
        [0, 0],
        [],
    ]
    tensors = [torch.tensor(each, dtype=dtype) for each in floats for dtype in (torch.bfloat16, torch.float64)]
    tensors += [torch.full((9,), torch.finfo(torch.bfloat16).min, dtype=torch.bfloat16), torch.rand(50, 60).half().t()]
    tensors += [torch.tensor([2**62 + 1, -5]), torch.tensor([2**64 - 1, 3], dtype=torch.uint64), torch.rand(7) > 0.5]
    tensors += [torch.rand(8).to(torch.float8_e4m3fn), torch.tensor(2.5), torch.rand(4, dtype=torch.complex64)]
    model = Calls(lambda: [each.clone().copy_(each) for each in tensors])
    expected = cells(captured(model, data=None, config=NORMS))
    on_device()
    actual = cells(captured(model, data=None, config=NORMS))
    assert len(actual) > 1000
    assert [pair for pair in zip(actual, expected, strict=True) if not agree(*pair)] == []


def test_they_are_fetched_once_a_step(captured, on_device, monkeypatch):
    class Copies(TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            copies.append(function.__name__)
            return function(*args, **(kwargs or {}))

    def measure(self, *args, measure=_statistics.PendingStatistics.__init__):
        with Copies():
            measure(self, *args)

    copies, fetched = [], []
    model, x = net()
    golden = captured(model, work=lambda: [model(x) for _ in range(3)], data="stats")
    on_device()
    monkeypatch.setattr(_statistics.PendingStatistics, "__init__", measure)
    monkeypatch.setattr(torch.Tensor, "tolist", lambda self, own=torch.Tensor.tolist: fetched.append(1) or own(self))
    run = captured(model, work=lambda: [model(x) for _ in range(3)], data="stats")
    assert len(fetched) == 3 * 2  # the integers and the reals
    assert "amax" in copies and not {"item", "cpu", "__bool__", "__float__", "__int__"} & set(copies)
    assert datadump.compare(run, golden).ok and datadump.scan(run).ok


def test_ranges_and_tensors_are_the_same(captured, on_device):
    model, x = net()
    entry = {"model_name": "Net", "opname_range": [{"begin": "blocks.0.up.addmm.0", "end": "blocks.1.add.0"}]}
    config = {"dump": {"dump_mode": "all", "dump_level": "op", "dump_list": [entry]}}
    goldens = {data: captured(model, x, data=data, config=config) for data in ("stats", "tensor")}
    on_device()
    for data, golden in goldens.items():
        assert datadump.compare(captured(model, x, data=data, config=config), golden).ok
