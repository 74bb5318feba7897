"""Differences, NaN and Inf that hurt nothing, beside others like them that do."""

import numpy as np
import pytest

from helpers.device import bf16, f16, f32, normal, softmax

pytestmark = pytest.mark.sanitized

HIDDEN = np.triu(np.ones((8, 8), bool), 1)


def masked_layers(d, growth, fill=-np.inf):
    """Returns the operator that overflowed, if one did."""
    h, mask = f16(normal(8, 16) + 4), f16(np.where(HIDDEN, fill, 0))
    for i in range(8):
        n = d.ran(f"l{i}/norm", [h], f16(f32(h) / np.sqrt((f32(h) ** 2).mean(-1, keepdims=True))))
        s = d.ran(f"l{i}/scores", [n], n @ n.T)
        m = d.ran(f"l{i}/mask", [s, mask], s + mask, type="Add")
        p = d.ran(f"l{i}/softmax", [m], softmax(m))
        f = d.ran(f"l{i}/ffn", [p, n], p @ n * np.float16(growth))
        h = d.ran(f"l{i}/residual", [h, f], h + f)
        if np.isinf(h).any():
            return f"l{i}/residual"
    return None


@pytest.mark.parametrize("fill", [-np.inf, -65504])
@pytest.mark.parametrize("options", [{}, {"inputs": False}, {"addresses": False}])
def test_a_mask_is_no_finding_and_hides_none(device, scan, fill, options):
    masked_layers(sound := device("sound", **options), 1, fill)
    result = scan(sound, status=0)
    assert (result["found"], result["first_nan"]) == (None, None)
    assert all("harmless" in note for note in result["notes"])
    scan(sound, "--strict", status=int(bool(result["notes"])))
    overflowed = masked_layers(run := device("run", **options), 9000, fill)
    assert scan(run)["found"][0] == overflowed


def test_strict_counts_a_mask(device, scan):
    masked_layers(run := device("run"), 1)
    assert all(each["harmless"] for each in scan(run, status=0)["non_finite"])
    assert scan(run, "--strict")["found"] == ("l0/mask", "inherited")


def test_a_softmax_that_makes_nan_beside_a_mask(device, scan):
    d, s, mask = device("run"), np.full((8, 8), 20, "f2"), f16(np.where(HIDDEN, -np.inf, 0))
    m = d.ran("mask", [s, mask], s + mask)
    d.ran("softmax", [m], np.exp(m) / np.exp(m).sum(-1, keepdims=True))
    assert scan(d)["found"] == ("softmax", "made")


def test_masked_logits_may_be_the_result_but_an_overflow_may_not(device, scan):
    logits = f16(normal(8, 8))
    (sound := device("sound")).ran("fill", [logits, HIDDEN], f16(np.where(HIDDEN, -np.inf, logits)))
    wide = f32(np.where(HIDDEN, -1e9, 0))
    sound.ran("cast", [wide], f16(wide))
    scan(sound, status=0)
    large = f16([-300, 0, -1])
    (run := device("run")).ran("scale", [large], large * np.float16(300))
    assert scan(run)["found"] == ("scale", "made")


@pytest.mark.parametrize("inputs", [True, False])
def test_an_inf_that_the_next_operators_absorb(device, scan, compare, inputs):
    for name, store in ("golden", f32), ("run", f16):
        d, x = device(name, inputs=inputs or name == "golden"), store(normal(64) * 8)
        e = d.ran("exp", [x], np.exp(x))
        s = d.ran("plus_one", [e], e + 1)
        d.ran("reciprocal", [s], 1 / s)
    assert len(scan(d, status=0)["non_finite"]) == 2 + inputs
    assert any("harmless" in note for note in compare("run", "golden", status=0)["notes"])


@pytest.mark.parametrize("inputs", [True, False])
@pytest.mark.parametrize("axis", [(), -1])
def test_an_inf_that_becomes_a_wrong_finite_value(device, scan, compare, axis, inputs):
    for name, store in ("golden", f32), ("run", f16):
        d, x = device(name, inputs=inputs or name == "golden"), store(np.abs(normal(8, 16)) * 90 + 100)
        squares = d.ran("square", [x], x * x)
        mean = d.ran("mean", [squares], store(f32(squares).mean(axis, keepdims=True)))
        d.ran("divide", [x, mean], x / mean)
    assert scan(d)["found"][0] == compare("run", "golden")["name"] == "square"


def test_a_nan_that_is_swallowed_hurts_and_one_that_is_not_selected_does_not(device, scan):
    x = normal(64)
    for name, status in ("where", 0), ("slice", 0), ("relu", 1), ("max", 1):
        d = device(name)
        y = d.ran("log", [x], np.log(np.sort(x)))
        inputs, output = {
            "where": ([y, y == y], np.nan_to_num(y)),
            "slice": ([y], y[y == y]),
            "relu": ([y], np.fmax(y, 0)),
            "max": ([y], f32([np.nanmax(y)])),
        }[name]
        d.ran(name, inputs, output)
        scan(d, status=status)


def test_nan_in_a_cache_that_is_never_read(device, scan, compare):
    for name, unused, divisor in ("golden", 0, 1), ("sound", np.nan, 1), ("run", np.nan, 0):
        d, q, cache = device(name), normal(1, 16), np.full((16, 16), unused, "f4")
        cache[:5] = normal(5, 16)
        x = d.ran("q_proj", [q], q * 1)
        a = d.ran("attention", [x, cache], softmax(x @ cache[:5].T) @ cache[:5])
        d.ran("gate", [a], a * divisor / np.float32(divisor))
        assert scan(d, status=1 - divisor)["found"] == (None if divisor else ("gate", "made"))
    compare("sound", "golden", status=0)
    assert compare("run", "golden")["name"] == "gate"


def test_fresh_memory_that_is_written_before_it_is_read(device, scan, compare):
    for name, garbage in ("golden", 7), ("run", np.nan):
        d, x = device(name), normal(64)
        out = d.ran("empty", [], np.full(64, garbage, "f4"))
        out[:] = x * 2
        d.ran("double", [x], out)
    scan(d, status=0)
    compare("run", "golden", status=0)


def test_masks_of_minus_infinity_and_of_the_lowest_float_agree(device, compare):
    s = normal(8, 8)
    for name, fill in ("a", -np.inf), ("b", np.finfo("f4").min), ("c", -1e4):
        d = device(name)
        m = d.ran("mask", [s], np.where(HIDDEN, np.float32(fill), s))
        d.ran("softmax", [m], softmax(m))
    for words in "ab", "ba", "ca", ["a", "b", "--rtol", 0.05]:
        assert compare(*words, status=0)["cause"] is None


def test_a_tie_in_top_k(device, compare):
    scores, table = normal(4, 16), normal(16, 8)
    scores[1, 3] = scores[1, 9] = 5
    falling, reversed_rising = np.argsort(-scores, kind="stable"), np.argsort(scores, kind="stable")[:, ::-1]
    cases = (
        ("golden", falling, 1),
        ("sound", reversed_rising, 1),
        ("run", reversed_rising, 2),
        ("wrong", falling[:, 1:], 1),
    )
    for name, order, gain in cases:
        d, index = device(name), order[:, :2].copy()
        d.ran("router", [scores], index)
        e = d.ran("experts", [table, index], table[index])
        s = d.ran("combine", [e], e.sum(1))
        d.ran("head", [s], s * gain)
    compare("sound", "golden", status=0)
    assert [compare(name, "golden")["name"] for name in ("run", "wrong")] == ["head", "router"]


def pooling(x, across):
    """Of pairs of rows. An index counts through the last `across` axes."""
    places = np.arange(x.size).reshape(x.shape) % np.prod(x.shape[-across:])
    is_second = x[..., 1::2, :] > x[..., ::2, :]
    return [np.where(is_second, each[..., 1::2, :], each[..., ::2, :]) for each in (x, places)]


CHOICES = {
    "pooling in a plane": lambda x: pooling(x, 2),
    "pooling in the tensor": lambda x: pooling(x, 4),
    "maximum of channels": lambda x: [x.max(1), x.argmax(1)],
    "argmax of rows": lambda x: [x.argmax(2)[:, :, None]],
    "argmax of planes": lambda x: [x.reshape(2, 6, -1).argmax(2)],
    "sort of rows": lambda x: [np.sort(x, 2), x.argsort(2)],
}


@pytest.mark.parametrize("choose", CHOICES.values(), ids=CHOICES)
def test_indices_into_a_flat_region_are_ties_along_any_axis(device, compare, choose):
    """The first channel is dead, so that an index looks like a tie if it is taken to count from the tensor's start."""
    x = normal(2, 6, 16, 12)
    x[:, 0] = 0
    x[1, 1:] = 5 + x[1, 1:] / 100
    for name, store in ("golden", f32), ("sound", bf16), ("run", bf16):
        *values, indices = choose(f32(store(x)))
        if name == "run":
            indices[0] = choose(-x)[-1][0]
            indices[1] = choose(x)[-1][1]
        device(name).ran("choose", [store(x)], *map(store, values), indices)
    compare("sound", "golden", status=0)
    result = compare("run", "golden")
    assert (result["name"], result["cause"]) == ("choose", "made")


def test_a_quantiser_that_rounds_ties_the_other_way(device, compare):
    def away(v):
        return np.trunc(v + np.copysign(0.5, v))

    x = np.rint(normal(32, 64) * 2048) / 2048
    for name, to_integer, gain in ("golden", np.rint, 1), ("floored", np.floor, 1), ("run", away, 2):
        d = device(name)
        q = d.ran("quantise", [x], to_integer(x * 32).clip(-128, 127).astype("i1"))
        y = d.ran("dequantise", [q], f32(q) / 32)
        d.ran("head", [y], y * gain)
    assert [compare(name, "golden")["name"] for name in ("floored", "run")] == ["quantise", "head"]


def test_another_order_of_channels_heals(device, compare):
    x, same, paired = normal(6, 16), np.arange(8), np.arange(8).reshape(2, 4).T.ravel()
    cases = (
        ("golden", same, same, 8),
        ("sound", paired, paired, 8),
        ("only_q", paired, same, 8),
        ("run", paired, paired, 4),
    )
    for name, *orders, divisor in cases:
        d, weights = device(name), [normal(16, 8, seed=i)[:, order].copy() for i, order in enumerate(orders)]
        h = d.ran("norm", [x], x / 2)
        q, k = (d.ran(each, [h, w], h @ w) for each, w in zip("qk", weights, strict=True))
        s = d.ran("scores", [q, k], q @ k.T)
        d.ran("scale", [s], s / divisor)
    compare("sound", "golden", status=0)
    assert [compare(name, "golden")["name"] for name in ("only_q", "run")] == ["q", "scale"]


def test_padding_that_nobody_reads(device, compare):
    x = normal(12, 16)
    for name, padding in ("golden", 0), ("run", 3):
        d = device(name)
        y = d.ran("pad", [x], np.pad(x, [(0, 4), (0, 0)], constant_values=padding))
        z = d.ran("double", [y], y * 2)
        d.ran("crop", [z], z[:12].copy())
    assert [each["harmless"] for each in compare("run", "golden", status=0)["tensors"]] == [False, *[True] * 4, False]


def test_a_wrong_scale_that_this_input_hides_is_still_a_bug(device, compare):
    x = normal(12, 16)
    for name, gain in ("golden", 2), ("run", 3):
        d = device(name)
        y = d.ran("scale", [x], x * gain)
        d.ran("norm", [y], y / y.std())
    result = compare("run", "golden")
    assert (result["name"], result["suspects"][0]["heals"]) == ("scale", True)
    assert "the error is gone after norm" in result["explanation"]


def test_a_cache_that_is_filled_in_place(device, scan, compare):
    for name, unused in ("golden", 0), ("run", np.nan):
        d, cache = device(name), np.full((16, 8), unused, "f4")
        for step in range(3):
            under, length = f"0/net/1/{step}", np.int32([step + 1])
            cache[step] = key = d.ran("key", [normal(8)], normal(8, seed=step), under=under)
            d.ran("update", [cache, key, length], cache, under=under)
            d.ran("attention", [key, cache, length], cache[: step + 1].sum(0), under=under)
    scan(d, status=0)
    assert all(each["harmless"] for each in compare("run", "golden", status=0)["tensors"] if each["verdict"] != "match")
