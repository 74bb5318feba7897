"""The case and the twin of each rule in harm.hpp."""

import numpy as np
import pytest

from helpers.device import f32, normal, softmax

pytestmark = pytest.mark.sanitized

X = normal(12, 16)


def reorder(d):
    """A sound kernel keeps its rows in another order, and a faulty one scales them. The next operator undoes either."""
    y = d.ran("op", [X], X * 2 if d.is_golden else X * 3 if d.is_faulty else X[::-1] * 2)
    d.ran("undo", [y], X * 5)


def test_error_drops(rule):
    rule.compare(reorder)


def test_permutation(rule):
    rule.compare(reorder)


def test_other_masks(rule):
    def model(d):
        mask = np.float32(-np.inf if d.is_golden else -10 if d.is_faulty else -1e4)
        masked = d.ran("op", [X], np.where(np.arange(16) > 8, mask, X))
        d.ran("softmax", [masked], softmax(masked))

    rule.compare(model, "--rtol", 1e-6)


def test_rounding_in_a_result(rule):
    def model(d):
        d.ran("op", [f32([1, 5, 5, 2])], np.int64([1 if d.is_golden else 3 if d.is_faulty else 2]))

    rule.compare(model, answer_of=lambda result: result["tensors"][-1]["harmless"], sound=True, faulty=False)


def test_reaches_nothing(rule):
    def model(d):
        out = d.ran("empty", [], np.full(X.shape, 7 if d.is_golden else 9, "f4"))
        out[:] = d.spoil(X * 2)
        d.ran("op", [X], out)

    rule.compare(model)


def test_unwritten_memory(rule):
    def model(d):
        rows, out = d.called("rows", [], X[:4].copy()), np.full(X.shape, 7 if d.is_golden else 9, "f4")
        out = d.called("fill", [out, rows], np.concatenate([rows, out[4:]]), names={0: "torch.empty"})
        whole = d.called("rest", [out, rows], np.concatenate([out[:4], rows, rows]))
        d.called("op", [whole], d.spoil(whole * 2))

    rule.compare(model)


def test_undone(rule):
    """The run keeps its weight doubled, and halves the product. The twin leaves it to a norm to hide that."""

    def model(d):
        x, weight = d.called("x", [], X.copy()), normal(16) * (1 if d.is_golden else 2)
        y = d.called("op", [x, weight], x * weight, names={1: "weight"})
        d.called("scale", [y], x * normal(16), other=1.0 if d.is_golden or d.is_faulty else 0.5)

    rule.compare(model, faulty=(1, "weight", "op"))


def test_cut_off(rule):
    def model(d):
        y = d.ran("op", [X], np.pad(d.spoil(X), [(0, 4), (0, 0)], constant_values=0 if d.is_golden else 3))
        d.ran("crop", [y], y[:12].copy())

    rule.compare(model)
