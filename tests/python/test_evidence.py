"""A verdict says what it rests on, and float16's limit is a mask only if it looks like one."""

import numpy as np
import pytest

import datadump
from helpers.device import f16, f32, normal, softmax

X = normal(64, 64)
FLAGS = np.triu(np.ones(X.shape, bool), 1)


def recorder(directory, data="tensor", mode="all"):
    return datadump.Recorder(directory, {"dump": {"dump_list": [{}], "dump_mode": mode, "dump_data": data}})


@pytest.mark.parametrize(("y", "start"), [(X.T.copy(), "The runs agree"), (X * 2, "First operator at fault")])
def test_the_headline_says_when_only_statistics_were_compared(tmp_path, y, start):
    for name, data, output in ("golden", "tensor", X.copy()), ("run", "stats", y):
        with recorder(tmp_path / name, data) as run:
            run.record("turn", "Transpose", X, output)
    result = datadump.compare(tmp_path / "run", tmp_path / "golden")
    assert result.headline.startswith(start) and result.compared_by_statistics == 2
    for each in result, datadump.compare([tmp_path / "run"] * 2, tmp_path / "golden"):
        assert each.headline.endswith("; only statistics were compared")
    assert datadump.compare(tmp_path / "golden", tmp_path / "golden").headline == "The runs agree"


def saturated(x):
    return f16(f32(x).clip(-65504, 65504))


@pytest.mark.parametrize(("data", "mode"), [("tensor", "all"), ("stats", "all"), ("tensor", "output")])
def test_small_values_times_a_large_factor_are_no_mask(tmp_path, data, mode):
    with recorder(tmp_path, data, mode) as run:
        run.record("mask", "MaskedFill", [f16(X), FLAGS], scores := f16(np.where(FLAGS, -65504, X)))
        run.record("softmax", "Softmax", scores, weights := f16(softmax(f32(scores))))
        run.record("scale", "Muls", weights, scaled := saturated(f32(weights) * -3e5))
        run.record("exp", "Exp", scaled, np.exp(scaled))
    result = datadump.scan(tmp_path)
    assert not result.ok and "reaches its limit in scale" in result.headline


def test_an_overflow_beside_flags_is_no_mask(tmp_path):
    with recorder(tmp_path) as run:
        run.record("fused", "MaskedMul", [f16(X), FLAGS], saturated(-np.abs(X) * 4e4 * FLAGS))
    assert not datadump.scan(tmp_path).ok


@pytest.mark.parametrize("data", ["tensor", "stats"])
@pytest.mark.parametrize("other", ["none", "padding", "bias"])
def test_masks_beside_other_large_values_are_still_masks(tmp_path, data, other):
    columns = np.arange(64) * np.ones((64, 1))
    added = {"none": 0 * columns, "padding": -5e4 * (columns < 3), "bias": -100 * columns}[other]
    with recorder(tmp_path, data) as run:
        run.record("build", "Muls", f16(FLAGS), mask := f16(-65504 * FLAGS))
        run.record("add", "Add", [f16(X + added), mask], scores := saturated(X + added + mask))
        run.record("softmax", "Softmax", scores, f16(softmax(f32(scores))))
    assert datadump.scan(tmp_path).ok
