"""The case and the twin of each rule in allowance.hpp."""

import json

import numpy as np
import pytest

from helpers.device import bf16, f16, f32, normal

pytestmark = pytest.mark.sanitized

X, Y = normal(4096), normal(3000)  # of different lengths, so that no error can be followed element by element


def test_unread_nan(rule):
    def model(d):
        cache = np.append(X, np.float32(0 if d.is_golden else np.nan))
        d.ran("op", [d.ran("query", [], Y), cache], d.spoil(Y * 2))

    rule.compare(model)


def test_collective(rule):
    rule.compare(lambda d: d.ran("op", [X], d.spoil(d.off_by(Y, 0.003)), type="HcomAllReduce"))


def test_hidden_inputs(rule):
    def described(top):
        return {"dtype": "torch.float32", "shape": [4], "Max": top, "Min": -top, "Mean": 0, "Norm": 2 * top}

    def model(d):
        top = 2 if d.is_golden else 3 if d.is_faulty else 2.00006
        data = {"Module.block.Block.forward.0": {"input_args": [described(1)], "output": [described(top)]}}
        d.tree.put("step0/rank0/dump.json", json.dumps({"task": "statistics", "data": data}))

    rule.compare(model, faulty=(1, "made", "Module.block.Block.forward.0"))


def test_unknown_inputs(rule):
    def model(d):
        d.ran("rough", [], d.off_by(X, 0.01))
        d.ran("shape", [], f32([64, 64]))
        d.ran("op", [], d.spoil(d.off_by(Y, 0.01)))

    rule.compare(model, inputs=False)


def test_stretch(rule):
    """The run goes through bfloat16 by operators of its own, and ends in float32."""

    def model(d):
        x = d.called("x", [], X.copy())
        if d.is_golden:
            y = d.called("fused", [x], x * np.abs(x))
        else:
            size = d.called("abs", [x], bf16(np.abs(x)))
            y = d.called("op", [x, size], d.spoil(x * size))
        d.called("next", [y], y + 1)

    rule.compare(model)


def test_quantiser_step(rule):
    """The twin mixes up the scales of two channels, which is within what a quantiser of unknown step may lose."""

    def model(d):
        x, weight = d.called("x", [], normal(16, 64)), normal(64, 256)
        if d.is_golden:
            y = d.called("mm", [x, weight], x @ weight)
        else:
            scale = np.abs(weight).max(0) / 127
            integers = np.round(weight / scale).astype("i1")
            y = d.called(
                "op", [x, integers, scale], x @ integers * np.where(d.is_faulty, (scale + np.roll(scale, 1)) / 2, scale)
            )
        d.called("next", [y], y + 1)

    rule.compare(model)


def test_only_statistics(rule):
    def model(d):
        d.ran_with_statistics("rough", [1 if d.is_golden else 1.03], 2 if d.is_golden else 2.06)
        d.ran_with_statistics("op", [3], 4 if d.is_golden else 9 if d.is_faulty else 4.1)

    rule.compare(model)


def test_coarser_input(rule):
    rule.compare(lambda d: d.ran("op", [d.store(f16(X))], d.spoil(d.off_by(Y, 0.0003, f32))))


def test_lowered_unit(rule):
    rule.compare(lambda d: d.called("op", [X], d.spoil(d.off_by(Y, 0.0003, f32), 1.02), is_lowered=not d.is_golden))


def test_skipped_operators(rule):
    def model(d):
        x = d.ran("x", [], d.store(X))
        for i in range(0 if d.is_golden else 8):
            x = d.ran(f"fused_away{i}", [x], x + 1)
        d.ran("op", [x], d.spoil(d.off_by(Y, 0.01)))

    rule.compare(model, "--allow-unpaired", golden_inputs=False)


def test_underflow(rule):
    rule.compare(lambda d: d.ran("op", [X], d.store(X * 1e-7 + 1e-4 * d.is_faulty)))


def test_sum_order(rule):
    terms = normal(256, 8) - normal(256, 8).mean(0)
    rule.compare(lambda d: d.ran("op", [terms], (terms if d.is_golden else terms[::-1])[d.is_faulty :].cumsum(0)[-1]))


def test_arithmetic(rule):
    rule.compare(lambda d: d.ran("op", [d.off_by(X, 0.005)], d.spoil(d.off_by(Y * 8, 0.015))))


def test_shrinking(rule):
    rule.compare(lambda d: d.ran("op", [d.off_by(X, 0.001)], d.spoil(d.off_by(Y / 100, 0.007))))


def test_massive_activations(rule):
    def model(d):
        y = np.append(Y, np.float32(1000 if d.is_golden else 1010))
        d.ran("op", [d.off_by(X, 0.001)], d.store(d.spoil(y)))

    rule.compare(model)


def test_rounded_constant(rule):
    rule.compare(lambda d: d.ran("op", [X], d.store(d.spoil(X, 1.03) * f32(d.store(f32([1.0039]), bf16)), bf16)))


def test_gain_by_chance(rule):
    def model(d):
        few = f32([10, -20, 30, 15]) * (1 if d.is_golden else 1.008)
        d.ran("op", [d.off_by(X, 0.005)], d.store(d.spoil(few)))

    rule.compare(model)
