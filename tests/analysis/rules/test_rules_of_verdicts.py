"""The case and the twin of each rule in verdicts.hpp."""

import numpy as np
import pytest

from helpers.device import f32, normal

pytestmark = pytest.mark.sanitized

X = normal(256)


def quantised(d):
    codes = d.ran("gather", [], X if d.is_golden else np.round(X * 8).astype("i1"))
    d.ran("op", [codes], d.spoil(f32(codes) / (1 if d.is_golden else 8), -1))


def test_integers_against_fractions(rule):
    rule.compare(quantised, "--allow-unpaired")


def test_quantised_tensor(rule):
    rule.compare(
        quantised, "--allow-unpaired", answer_of=lambda result: result["counts"]["mismatch"], sound=0, faulty=1
    )


def test_coarser_source(rule):
    def model(d):
        half = d.ran("down", [X], d.store(X))
        d.ran("op", [half], d.spoil(f32(half)))

    rule.compare(model)


def test_lowered_tolerance(rule):
    def model(d):
        lowered = d.called("product", [X], d.off_by(X, 0.0005, f32), is_lowered=not d.is_golden)
        d.called("op", [lowered], d.spoil(lowered * 2))

    rule.compare(model)


def test_unrecorded_cast(rule):
    def model(d):
        wide = f32(d.ran("down", [X], d.store(X)))
        d.ran("op", [wide], d.spoil(wide * 2))

    rule.compare(model)


def test_clamped_bound(rule):
    def model(d):
        end = np.int64([2**63 - 1]) if d.is_golden else np.int32([2**31 - 1])
        d.ran("op", [X, end], d.spoil(X[8:].copy()))

    rule.compare(model)


def test_underflowed_scalar(rule):
    rule.compare(lambda d: d.ran("op", [X, d.store([1e-12])], d.store(d.spoil(X))))


@pytest.mark.parametrize("name", ["key.backward.sum.0", "key.bias.grad.add_.0"])
def test_vanishing_gradient(rule, name):
    def model(d):
        terms = d.store(normal(256, 8) - normal(256, 8).mean(0))
        d.ran("key.backward.mm.0", [terms], d.store(normal(8, 8) * 16), call={"call": "compute"})
        d.ran(name, [terms], d.store(f32(terms).sum(0) + 5 * d.is_faulty), call={"call": "compute"})

    rule.compare(model, faulty=(1, "made", name))


def test_stray_elements(rule):
    def model(d):
        spike = (np.arange(4096) == 7) * np.float32(not d.is_golden)
        d.ran("op", [d.store(1 + spike / 20)], d.store(d.spoil(2 + spike / 4)))

    rule.compare(model)
