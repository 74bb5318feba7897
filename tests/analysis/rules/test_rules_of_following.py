"""The case and the twin of each rule in followed.hpp, asked as `datadump.torch.check_run` asks."""

import json

import numpy as np
import pytest

from helpers.device import f16, f32, normal
from helpers.rules import FINE, MADE, Side, blame_of

_native = pytest.importorskip("datadump._native", reason="this build has no Python module")

X, W = normal(16, 64), normal(64, 64) / 8
INTEGERS = np.round(W * 100).astype("i1")


def follow(run, steps):
    """The reference takes X through `steps`, and returns the last result."""
    follower, lanes = _native.Following(run, (None, None)), np.stack([X] * _native.lanes)

    def described():
        return lanes.ctypes.data, X.size, X.shape, (X.shape[1], 1)

    for number, step in enumerate(steps):
        lanes = f32([step(each) for each in lanes])
        follower.offer(
            b"step%d" % number, b"Op", b"", [number - 1] * (number > 0), described(), False, True, True, False
        )
    follower.note_result(number, described(), True)

    def results(wanted, errors):
        x = X
        for number, step in enumerate(steps):
            x = f32(step(x))
            for _, offsets, numbers in (each for each in errors if each[0] == number):
                x.reshape(-1)[np.frombuffer(offsets, "i8")] += np.frombuffer(numbers, "f4")
        return b"".join(x.reshape(-1)[np.frombuffer(offsets, "i8")].tobytes() for _, offsets, _ in wanted)

    return json.loads(follower.finish(results, lambda _: [], False, [], None))


@pytest.fixture
def followed(rule, tmp_path):
    def of(model, *steps):
        for name in "sound", "faulty":
            side = Side(tmp_path, name)
            model(side, side.ran("x", [], f16(X)))
        rule.holds(lambda name: follow(tmp_path / name, [lambda x: x, *steps]), blame_of, FINE, MADE)

    return of


def test_beyond_the_noise(followed):
    followed(lambda d, x: d.ran("op", [x], f16(d.spoil(f32(x) @ W, 1.02))), lambda x: x @ W)


def test_false_pair(followed):
    """The sound run has a gain in one operator, and takes it back in the next. Quantisation then hides that much."""

    def model(d, x):
        y = d.ran("op", [x], f16(np.tanh(f32(x)) * 1.02))
        y = d.ran("next", [y], f16(f32(y) @ W / (1 if d.is_faulty else 1.02)))
        d.ran("last", [y, INTEGERS], f16(f32(y) @ INTEGERS / 100))

    followed(model, np.tanh, lambda x: x @ W, lambda x: x @ W)


def test_no_effect(followed):
    """The sound run differs only in columns that the last step leaves out."""
    used = np.arange(64) < 48

    def model(d, x):
        y = d.ran("op", [x], f16(np.tanh(f32(x)) * np.where(used == d.is_faulty, 1.2, 1)))
        y = d.ran("cube", [y], f16(f32(y) ** 3))
        d.ran("last", [y], f16(f32(y) * used @ W))

    followed(model, np.tanh, lambda x: x**3, lambda x: x * used @ W)


def test_quantisation_loss(followed):
    def model(d, x):
        d.ran("op", [x, W if d.is_faulty else INTEGERS], f16(f32(x) @ INTEGERS / 100))

    followed(model, lambda x: x @ W)
