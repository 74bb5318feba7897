"""What an error looks like."""

import numpy as np
import pytest

from helpers.device import f16, normal

pytestmark = pytest.mark.sanitized

X = normal(4, 32, 32) * 8


def changed(where, values):
    y = X.copy()
    y[where] = values
    return y


@pytest.mark.parametrize(
    ("output", "pattern", "words"),
    [
        (X * 1.03, "gain", "1.03 times"),
        (X * 0, "gain", "all zeros"),
        (X + 0.5, "offset", "off by about 0.5"),
        (X + normal(32), "offset", "along axis 2"),
        (changed(np.s_[..., 5], X[..., 4]), "channel", "index 5 of axis 2"),
        (changed(np.s_[:, [3, 20]], np.nan), "channel", "indices 3, 20 of axis 1"),
        (changed(np.s_[-1, -2:], 0), "tail", "last 64 of 4096"),
        (changed(np.s_[..., -4:], 0), "tail", "last 4 of 32 indices of axis 2"),
        (X.swapaxes(1, 2), "transposed", "axes 1 and 2"),
        (X.clip(-10, 10), "saturated", "stopped at 10"),
        (np.where(X > 20, np.inf, X), "saturated", "overflowed to Inf"),
        (X + normal(4, 32, 32, seed=1), "scattered", "scattered"),
        (normal(4, 32, 32, seed=1), "scattered", "too large for rounding"),  # smaller, but no multiple
    ],
)
def test_each_pattern(device, compare, output, pattern, words):
    device("golden").ran("op", [X], X.copy())
    device("run").ran("op", [f16(X)], f16(output))
    result = compare("run", "golden")
    assert result["pattern"] == pattern
    assert words in result["pattern_description"]
