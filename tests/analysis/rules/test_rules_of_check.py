"""The case and the twin of each rule that only `check` has, asked as `datadump.torch.check` asks."""

import json

import numpy as np
import pytest

from helpers.device import f16, normal
from helpers.rules import FINE, MADE, blame_of

_native = pytest.importorskip("datadump._native", reason="this build has no Python module")

X = normal(64, 64)


@pytest.fixture
def check(rule):
    """`kernel(is_faulty)` gives an input, its output, the right output, and any with noise."""

    def strided(x):
        return _native.torch_types()[x.dtype.name], x.shape, [each // x.itemsize for each in x.strides], x.ctypes.data

    def of(kernel, by_own_kernel=False):
        def ask(side):
            given, output, exact, *noise = kernel(side == "faulty")
            checking = _native.LiveChecking(b"", None, True)
            checking.begin(_native.Declaration("op", 0), "Op", [strided(given)], [strided(output)])
            checking.measure([(0, strided(exact), [*map(strided, noise)], strided(output) if by_own_kernel else None)])
            checking.end()
            checking.begin(_native.Declaration("copy", 1), "Op", [strided(X)], [strided(X)])
            checking.measure([(0, strided(X), [], None)])
            checking.end()
            return json.loads(checking.finish([], b""))

        rule.holds(ask, blame_of, FINE, MADE)

    return of


def test_measured_noise(check):
    check(
        lambda faulty: (
            X,
            X + normal(64, 64, seed=1) * (1e-2 if faulty else 1e-4),
            X,
            X + normal(64, 64, seed=2) * 1e-4,
        )
    )


def test_own_kernel(check):
    check(lambda faulty: (X, X + normal(64, 64, seed=1) * (0.2 if faulty else 0.02), X), by_own_kernel=True)


def test_truncation(check):
    check(lambda faulty: (X, f16((X.view("u4") & 0xFFFFE000).view("f4") if faulty else X), X))


def test_noisy_flips(check):
    def flipped(count):
        return np.int64(np.arange(1000) < count)

    check(lambda faulty: (X, flipped(100 if faulty else 10), flipped(0), flipped(5)))


@pytest.mark.parametrize("source", ["input", "noise"])
def test_undefined_nan(check, source):
    def kernel(faulty):
        spoilt = np.where(X > 3, np.float32(np.nan), X)
        given, noisy = (X, X) if faulty else (spoilt, X) if source == "input" else (X, spoilt)
        return given, spoilt, X, noisy

    check(kernel)
