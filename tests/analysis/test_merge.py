"""`convert --merge` against NumPy's slicing, on raw tensors that are made in several pieces."""

import numpy as np
import pytest

from helpers import tdump

pytestmark = pytest.mark.sanitized

E2M1 = np.float32([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def nibbles(codes):
    flat = np.append(codes, np.zeros(codes.size % 2, np.uint8))
    return flat[::2] | flat[1::2] << 4


def pairs(codes):
    return E2M1[np.stack([codes & 15, codes >> 4], -1).reshape(*codes.shape[:-1], -1)]


@pytest.mark.parametrize(
    ("code", "bits", "raw_shape", "saved"),
    [
        (tdump.INT16, 16, (3, 701, 1009), lambda codes: codes.view("i2")),
        (tdump.INT16, 16, (2_500_001,), lambda codes: codes.view("i2")),
        (tdump.BFLOAT16, 16, (1201, 1009), lambda codes: (codes.astype("u4") << 16).view("f4")),
        (tdump.INT4, 4, (4201, 1009), lambda codes: (codes.view("i1") ^ 8) - 8),
        (tdump.HIFLOAT4, 4, (4201, 1009), lambda codes: nibbles(codes).view("i1")),
        (tdump.FLOAT4_PAIR, 8, (2101, 1009), pairs),
    ],
)
def test_overlapping_and_overhanging_views(cli, tree, tmp_path, code, bits, raw_shape, saved):
    random = np.random.RandomState(7)
    raw = np.zeros(raw_shape, "u2" if bits == 16 else "u1")
    for serial in range(5):
        offset, shape = random.randint(0, raw_shape), random.randint(1, raw_shape)
        codes = random.randint(0, 2**bits, shape, raw.dtype)
        tdump.view(tree, serial, code, shape, offset, raw_shape, (nibbles(codes) if bits == 4 else codes).tobytes())
        inside = raw[tuple(map(slice, offset, offset + shape))]
        inside[...] = codes[tuple(map(slice, inside.shape))]
    cli("convert", tree, "-o", tmp_path / "out", "--merge")
    merged, expected = np.load(tmp_path / "out/raw_11.npy"), saved(raw)
    assert (merged.dtype, merged.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(merged.view("u1"), expected.view("u1"))


@pytest.mark.parametrize(("second", "expected"), [(0, [1, 2, 0, 0]), (2, [1, 2, 1, 2])])
def test_a_gap_is_noted_even_if_the_views_have_as_many_elements_as_the_tensor(cli, tree, tmp_path, second, expected):
    for serial, offset in enumerate([0, second]):
        tdump.view(tree, serial, tdump.INT16, [2], [offset], [4], np.int16([1, 2]).tobytes())
    result = cli("convert", tree, "-o", tmp_path / "out", "--merge")
    assert np.load(tmp_path / "out/raw_11.npy").tolist() == expected
    assert ("the rest is 0" in result.stderr) == (0 in expected)


@pytest.mark.parametrize(("shape", "payload", "expected"), [([], b"\5\0", 5), ([2, 0], b"", [[], []])])
def test_a_scalar_and_an_empty_tensor(cli, tree, tmp_path, shape, payload, expected):
    tdump.view(tree, 0, tdump.INT16, shape, [0] * len(shape), shape, payload)
    assert cli("convert", tree, "-o", tmp_path / "out", "--merge").stderr == ""
    assert np.load(tmp_path / "out/raw_11.npy").tolist() == expected
