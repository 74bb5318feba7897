"""The case and the twin of each rule in faults.hpp that `compare` has."""

import numpy as np
import pytest

from helpers.device import bf16, f16, f32, normal
from helpers.rules import ADDS_UP, AMPLIFIED, Side

pytestmark = pytest.mark.sanitized

X, Y = normal(4096), normal(3000)  # of different lengths, so that no error can be followed element by element


def test_nan_or_shape(rule):
    rule.compare(lambda d: d.ran("op", [X], np.append(Y, np.float32(np.nan if d.is_faulty else 0))))


def test_wrong_index(rule):
    rule.compare(lambda d: d.ran("op", [d.store(X)], np.arange(100) + d.is_faulty))


def test_golden_zeros(rule):
    rule.compare(lambda d: d.ran_with_statistics("op", [1], 5 * d.is_faulty))


@pytest.mark.parametrize("where", [np.s_[:, 17], np.s_[-1, -32:]])
def test_garbage(rule, where):
    def model(d):
        y = normal(256, 256)
        result = f32(d.off_by(y * np.linspace(1, 1.1, 256, dtype="f4"), 0.04, bf16))
        result[where] *= not d.is_faulty
        d.ran("op", [d.off_by(y, 0.04, bf16)], d.store(result, bf16))

    rule.compare(model)


def test_other_argument(rule):
    """The second input is rough, which would excuse the wrong epsilon."""

    def model(d):
        x, epsilon = d.called("x", [], d.store(X)), 0.007 if d.is_faulty else 1e-5
        rough = d.called("rough", [], d.off_by(normal(4096, seed=1), 0.0015))
        rough = d.called("rougher", [rough], d.off_by(normal(4096, seed=2), 0.005))
        d.called("op", [x, rough], d.store(f32(x) + f32(rough) / 1000 + epsilon), eps=epsilon)

    rule.compare(model)


def test_lookup(rule):
    def model(d):
        table = normal(1024, 16)
        table[:4] += (not d.is_golden) * normal(4, 16) / 100
        table = d.ran("update", [d.off_by(X, 0.001)], d.store(table))
        d.ran("op", [table], d.spoil(table[:4].copy()))

    rule.compare(model)


def test_one_of_many(rule):
    """The sound calls scatter widely, and one is a little over the limit."""

    def model(d):
        for layer, error in enumerate(np.geomspace(0.0003, 0.0016, 40)):
            d.ran(f"layer{layer}/op", [X], d.off_by(Y, error))
        d.ran("layer40/op", [X], d.off_by(Y, 0.01 if d.is_faulty else 0.002))

    rule.compare(model, faulty=(1, "made", "layer40/op"))


def test_after_other_choice(rule):
    def model(d):
        expert = 1 if d.is_golden or d.is_faulty else 2
        d.called("argmax", [f32([1, 5, 5, 2])], np.int64([expert]))
        weight = normal(64, seed=expert)
        x = d.called("x", [], X[:64].copy())
        d.called("op", [x, weight], d.spoil(x * weight), names={1: f"experts.{expert}.weight"})

    rule.compare(model, sound=ADDS_UP)


def test_run_again(rule, tmp_path, monkeypatch):
    """The operator is very steep, which only a second run can show. A NumPy kernel stands in for PyTorch's."""
    datadump = pytest.importorskip("datadump", reason="this build has no Python module")

    def kernel(x):
        return np.sin(40 * x[:3000].astype("f8")[::-1])

    def runner(function, arguments, inputs, outputs, output):
        dtype, _, data = inputs[0]
        return [(dtype, (3000,), kernel(np.frombuffer(data, "f4")).astype("f4").tobytes())]

    def ask(name):
        result = datadump.compare(tmp_path / name, tmp_path / "golden", rtol=1e-3)
        trace = [{"rule": each.rule} for tensor in result.tensors for each in tensor.trace]
        return {"answer": (result.cause, bool(result.culprit)), "trace": trace, "errors": [*result.errors]}

    for name in "golden", "sound", "faulty":
        d = Side(tmp_path, name)
        x = d.called("x", [], f32(d.store(X)) if d.is_golden else d.off_by(X, 1e-5, f32))
        d.called("op", [x], d.spoil(f32(kernel(x))))
    monkeypatch.setattr("datadump._analysis._find_runner", lambda _: runner)
    rule.holds(ask, lambda result: result["answer"], ("precision", False), ("made", True))


def test_unbounded_input(rule):
    def model(d):
        scores = f32([1, 5, 5, 2])
        index = d.ran("argmax", [scores], np.int64([1 if d.is_golden or d.is_faulty else 2]))
        d.ran("op", [index], d.spoil(normal(4, 64)[index]))

    rule.compare(model, sound=AMPLIFIED)


def test_estimated_inputs(rule):
    rule.compare(lambda d: d.ran("op", [], d.spoil(d.off_by(X, 0.005))), inputs=False)


def test_large_input_error(rule):
    def model(d):
        x = d.ran("x", [], d.off_by(X, 0.0012))
        for i in range(1, 6):
            x = d.ran(f"step{i}", [x], d.off_by(normal(3000 + i), 0.0012 * 3**i))
        d.ran("op", [x], d.off_by(Y, 10 if d.is_faulty else 1.5))

    rule.compare(model, sound=ADDS_UP)


def test_hidden_rounding(rule):
    def model(d):
        d.ran_with_statistics("down", [1], 2, "DT_FLOAT" if d.is_golden else "DT_FLOAT16")
        d.ran_with_statistics("op", [3], 4 if d.is_golden else 5 if d.is_faulty else 4.0006, "DT_FLOAT")

    rule.compare(model)


def test_over_the_limit(rule):
    rule.compare(lambda d: d.ran("op", [X], d.store(d.spoil(Y, 1.005))))


def test_overwritten(rule):
    def model(d):
        y = d.ran("producer", [X], X * 2)
        y[1000:1016] *= not d.is_faulty
        d.ran("op", [y], y + 1)

    rule.compare(model, faulty=(1, "overwritten", "op"))


def test_moved_threshold(rule):
    def model(d):
        logits = d.ran("logits", [], d.store(np.append(X, np.float32(0.9999))))
        d.ran("op", [logits], d.store(np.where(logits < (0.8 if d.is_faulty else 1), -np.inf, logits)))

    rule.compare(model, sound=AMPLIFIED)


def test_cancelling_sum(rule):
    def model(d):
        terms = d.store(normal(256, 8) - normal(256, 8).mean(0))
        d.ran("op", [terms], d.store(f32(terms).sum(0) + d.is_faulty))

    rule.compare(model, sound=AMPLIFIED)


def test_sensitive_result(rule):
    def model(d):
        angle = d.ran("angles", [], d.store(X * 500, f32 if d.is_faulty else bf16))
        d.ran("op", [angle], d.store(d.spoil(np.cos(angle)), bf16))

    rule.compare(model, sound=AMPLIFIED)


def choose_among_ties(d):
    d.ran("op", [f32([1, 5, 5, 2])], np.int64([1 if d.is_golden else 3 if d.is_faulty else 2]))


def test_tie(rule):
    rule.compare(choose_among_ties)


def test_near_tie(rule):
    def model(d):
        moved = np.arange(1000) < (0 if d.is_golden else 500 if d.is_faulty else 20)
        d.ran("op", [d.off_by(X, 0.005)], np.arange(1000) + 1000 * moved)

    rule.compare(model, sound=AMPLIFIED)


@pytest.mark.parametrize("quantises", [False, True])
def test_own_rounding(rule, quantises):
    def model(d):
        if quantises:
            halves = np.round(X * 128) / 4
            to_integer = np.rint if d.is_golden else np.floor if d.is_faulty else lambda v: np.floor(v + 0.5)
            d.ran("op", [halves], to_integer(halves).clip(-128, 127).astype("i1"))
        else:
            d.ran("op", [d.store(f16(X))], d.spoil(d.off_by(Y, 0.0003, f32)))

    rule.compare(model)


def test_notable_growth(rule):
    def model(d):
        d.ran("op", [d.off_by(X, 0.001)], d.spoil(d.off_by(Y / 1000, 0.03), 2))

    rule.compare(model, sound=AMPLIFIED)


@pytest.mark.parametrize("is_random", [False, True])
def test_given_or_random(rule, is_random):
    def model(d):
        x = normal(64, seed=d.is_golden or d.is_faulty)
        if is_random:
            d.called("op", [d.called("x", [X], x, kind="random")], d.spoil(x * 2))
        else:
            d.ran("op", [d.ran("x", [], x)], d.spoil(x * 2))

    rule.compare(model, sound=(1, "input", None if is_random else "x"))
