"""The case and the twin of each rule in special_values.hpp."""

import numpy as np
import pytest

from helpers.device import f16, f32, normal, softmax

pytestmark = pytest.mark.sanitized

X = f16(normal(8, 8))
HIDDEN = np.triu(np.ones((8, 8), bool), 1)


def masked(x, hidden=HIDDEN):
    return f16(np.where(hidden, -np.inf, x))


def test_given_mask(rule):
    def model(d):
        mask = masked(X * d.is_faulty)
        d.ran("op", [X * 2, mask], X * 2 + mask)

    rule.scan(model)


def test_beside_computed(rule):
    def model(d):
        cache = d.ran("cache", [], np.append(X, np.float16(np.nan)))
        query = d.ran("op", [X], X / np.float16(not d.is_faulty))
        d.ran("attention", [query, cache], query @ X)

    rule.scan(model)


def test_added_mask(rule):
    def model(d):
        wide = f32(np.where(HIDDEN, -1e5 if d.is_faulty else -1e9, 0))
        d.ran("op", [wide], f16(wide))

    rule.scan(model)


@pytest.mark.parametrize("flags", [[], [HIDDEN]])
def test_selected_mask(rule, flags):
    x = X + f16(np.where(HIDDEN, -5, 0))
    rule.scan(
        lambda d: d.ran("op", [x], masked(x * 2))
        if d.is_faulty
        else d.ran("op", [x, *flags], masked(x * (1 + len(flags))))
    )


def test_built_mask(rule):
    rule.scan(lambda d: d.ran("op", [f16(HIDDEN * (300 if d.is_faulty else 1))], masked(0)))


def test_repeated_mask(rule):
    def model(d):
        scores = d.ran("layer0", [X], masked(X * 2), type="Scores")
        d.ran("softmax", [scores], softmax(scores))
        d.ran("op", [X], masked(X * 3, HIDDEN | (X > 1) & d.is_faulty), type="Scores")

    rule.scan(model)


def test_filled_buffer(rule):
    def model(d):
        cache = np.full((8, 8), np.nan, "f2")
        filled = cache.copy()
        filled[0] = np.nan if d.is_faulty else X[0]
        d.ran("op", [cache, X[0].copy()], filled)

    rule.scan(model)


@pytest.mark.parametrize("bound", [np.inf, 65504])
def test_given_bound(rule, bound):
    def model(d):
        if d.is_faulty:
            d.ran("op", [X, f16([bound])], X * 0)
        else:
            d.ran("clip", [X, d.ran("bound", [], f16([bound]))], X.clip(0, bound))

    rule.scan(model)


def test_tested_for_nan(rule):
    def model(d):
        y = d.ran("op", [X], np.log(X))
        d.ran("reader", [y], np.isnan(y).astype("i4" if d.is_faulty else bool))

    rule.scan(model)


def test_unread_buffer(rule):
    def model(d):
        cache = np.append(X, np.float16(np.nan))
        if d.is_faulty:
            cache = d.ran("op", [X], cache)
        d.ran("attention", [cache], X * 9)

    rule.scan(model)


def test_skipped_nan(rule):
    def model(d):
        y = d.ran("op", [X], np.log(X))
        d.ran("reader", [y], np.fmax(y, 0) if d.is_faulty else y[y == y])

    rule.scan(model)


def test_finite_limit(rule):
    def model(d):
        y = d.ran("op", [X], np.exp(X * 8))
        d.ran("reader", [y], y.clip(0, 60000) if d.is_faulty else 1 / (1 + y))

    rule.scan(model)
