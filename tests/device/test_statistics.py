"""Statistics that a device computes, against the library's."""

import math

import pytest
import torch

import datadump
from helpers.torch_models import net

NORMS = {"dump": {"dump_data": "stats", "dump_mode": "all", "dump_list": [{}]}}
NORMS["dump"]["dump_stats"] = ["Max", "Min", "Avg", "Nan", "Negative Inf", "Positive Inf", "L2norm"]


def cells(captured, tensors):
    directory = captured(lambda: [each.clone() for each in tensors], None, config=NORMS, store="files")
    files = sorted(directory.rglob("*.csv"), key=lambda file: [*map(int, file.name.split(".")[2:5])])
    return [cell for file in files for line in file.read_text().splitlines() for cell in line.split(",")]


def agree(ours, theirs):
    """Whole numbers exactly, and others nearly to their six digits."""
    return ours == theirs or ("." in ours + theirs and float(ours) == pytest.approx(float(theirs), rel=1e-4))


def test_they_are_those_of_the_library(captured, device):
    nan, inf = math.nan, math.inf
    floats = [[1, nan, -3], [nan] * 2, [inf, 1], [-inf, inf], [-inf, nan], [-inf, 2], [0, 0], [], 2.5]
    floats += [[1, nan, inf, inf, -inf, 3] * count for count in (20_000, 12_345)]
    types = torch.bfloat16, torch.float16, torch.float32, torch.float64
    tensors = [torch.tensor(each, dtype=dtype) for each in floats for dtype in types]
    tensors += [torch.rand(50, 60).half().t(), torch.rand(300, 300), torch.rand(7) > 0.5, torch.rand(300, 300) > 0.5]
    tensors += [torch.tensor([2**62 + 1, -5]), torch.tensor([2**64 - 1, 3], dtype=torch.uint64)]
    tensors += [torch.randint(-9, 99, (3, 30_000), dtype=dtype) for dtype in (torch.int8, torch.int16)]
    tensors += [torch.rand(8).to(torch.float8_e4m3fn), torch.rand(4, dtype=torch.complex64)]
    expected, actual = cells(captured, tensors), cells(captured, [each.to(device) for each in tensors])
    assert len(actual) > 1000
    assert [pair for pair in zip(actual, expected, strict=True) if not agree(*pair)] == []


@pytest.mark.parametrize("value", [torch.finfo(torch.bfloat16).min, 1e-30])
def test_what_float32_cannot_sum_is_left_out_and_is_no_finding(captured, device, value):
    x = torch.full((9,), value, dtype=torch.bfloat16)
    run, golden = (captured(each.clone, None, config=NORMS) for each in (x.to(device), x))
    assert datadump.compare(run, golden).ok and datadump.scan(run).ok


@pytest.mark.parametrize("data", ["stats", "tensor"])
def test_a_range_of_operators_is_the_same(captured, device, data):
    entry = {"model_name": "Net", "opname_range": [{"begin": "blocks.0.up.addmm.0", "end": "blocks.1.add.0"}]}
    config = {"dump": {"dump_mode": "all", "dump_level": "op", "dump_list": [entry]}}

    def run_on(device):
        model, x = (each.to(device) for each in net())
        return captured(lambda: [model(x) for _ in range(3)], data, model, config=config)

    assert datadump.compare(run_on(device), run_on("cpu")).ok
