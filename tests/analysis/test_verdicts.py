"""What the default verdict makes of masks, weights, mixed precision and quantisation."""

import numpy as np
import pytest

from helpers.craft import Tensor

pytestmark = pytest.mark.sanitized

SCORES = np.random.RandomState(0).standard_normal(64).astype(np.float32)
LOWEST = np.finfo(np.float32).min


def masked(mask, scores=SCORES, dtype=np.float32):
    with np.errstate(over="ignore"):
        return np.where(np.arange(64) < 48, scores, np.float32(mask) + scores).astype(dtype)


@pytest.fixture
def verdict(cli, tree, golden):
    def of(actual, expected, status, *flags):
        files = tree.add("op", outputs=[actual]), golden.add("op", outputs=[expected])
        return cli.json("compare", *files, *flags, status=status)

    return of


@pytest.mark.parametrize("mask", [-1e4, -1e9, LOWEST])
def test_a_mask_does_not_hide_an_error_beside_it(verdict, mask):
    wrong = SCORES + np.float32(0.01) * (np.arange(64) == 3)
    [row] = verdict(masked(mask, wrong), masked(mask), 1)["tensors"]
    assert (row["mismatch_count"], row["worst"][0]["at"]) == (1, [3])
    assert row["judged_distance"] == pytest.approx(0.01 / np.linalg.norm(SCORES[:48]), rel=1e-3)
    assert row["metrics"]["finite_count"] == 64  # the metrics are still of all


@pytest.mark.parametrize("golden_mask", [-1e9, LOWEST, -np.inf])
@pytest.mark.parametrize("mask", [-65504, -np.inf])
def test_a_mask_that_float16_cannot_hold_matches(verdict, mask, golden_mask):
    actual = masked(mask, dtype=np.float16)
    result = verdict(actual, masked(golden_mask), 0)
    assert mask == golden_mask or "mask" in result["notes"][0]
    actual[0] += 1
    assert verdict(actual, masked(golden_mask), 1)["tensors"][0]["mismatch_count"] == 1


def test_what_is_no_mask(verdict):
    half = np.float16
    verdict(masked(-np.inf, dtype=half), masked(-1e5), 1)  # a result that overflowed
    verdict(masked(-30_000, dtype=half), masked(LOWEST), 1)  # far from the type's limit
    verdict(masked(np.inf, dtype=half), masked(-LOWEST), 1)  # only a negative one is a mask
    verdict(masked(-np.inf), masked(-1e10), 1)  # the type could have held it
    verdict(masked(0, dtype=half), masked(LOWEST), 1)  # the mask is missing


def test_a_tolerance_of_the_user_leaves_the_rule_for_masks(verdict):
    verdict(masked(-65504, dtype=np.float16), masked(LOWEST), 0, "--rtol", 0.1)


def test_large_data_keeps_its_scale(verdict):
    large = SCORES * np.float32(1e6)
    large[0] = 0
    verdict(large + np.float32(1), large, 0)


def test_an_epsilon_may_become_zero_or_the_smallest_value(verdict):
    epsilon = np.float32([1e-12])
    for rounded in 0, 2.0**-24:
        assert verdict(np.float16([rounded]), epsilon, 0)["tensors"][0]["judged_distance"] == 0
    verdict(np.float16([2.0**-23]), epsilon, 1)


def at(address, data):
    return Tensor(data, address=address)


def test_a_weight_that_differs_names_its_operator(cli, tree, golden):
    for side, weight in (tree, SCORES * 2), (golden, SCORES):
        side.add("before", outputs=[at(0x1000, SCORES)])
        side.add("dense", [at(0x1000, SCORES), at(0x2000, weight)], [at(0x3000, SCORES * weight)])
        side.add("after", [at(0x3000, SCORES * weight)], [at(0x4000, weight)])
    result = cli.json("compare", tree, golden, status=1)
    assert (result["culprit"]["op_name"], result["culprit"]["slot"]) == ("dense", "input.1")
    assert "weight" in result["explanation"]


def test_an_input_from_outside_the_dump_is_not_taken_for_a_weight(cli, tree, golden):
    for side, x in (tree, SCORES * 2), (golden, SCORES):
        side.add("dense", [at(0x1000, x), at(0x2000, SCORES)], [at(0x3000, x * SCORES)])
    assert cli.json("compare", tree, golden, status=1)["culprit"] is None


def test_rounding_follows_the_data_and_nothing_else(cli, tree, golden):
    half = SCORES.astype(np.float16)
    rounded = half.astype(np.float32)
    for side, x, y in (tree, half, rounded), (golden, SCORES, SCORES):
        side.add("cast", [at(0x1000, x)], [at(0x2000, y)])
        side.add("next", [at(0x2000, y)], [at(0x3000, 2 * y)])
        side.add("last", [at(0x3000, 2 * y)], [at(0x4000, 4 * y)])
    assert "for 5 matching tensors" in cli("compare", tree, golden).stderr

    for side, y in (tree, rounded), (golden, SCORES):
        side.add("reuses_memory", [at(0x5000, SCORES)], [at(0x2000, SCORES)])
        side.add("apart", [at(0x2000, SCORES)], [at(0x6000, y)])
    assert cli.json("compare", tree, golden, status=1)["culprit"]["op_name"] == "apart"


def test_quantised_values_have_no_partner_and_loosen_what_follows(cli, tree, golden):
    codes = np.round(SCORES * 8).astype(np.int8)
    restored = (codes / 8).astype(np.float32)
    tree.add("gather", outputs=[at(0x1000, codes)])
    tree.add("scale", [at(0x1000, codes)], [at(0x2000, restored)])
    golden.add("gather", outputs=[SCORES])
    golden.add("scale", [SCORES], [SCORES])
    rows = cli.json("compare", tree, golden, "--allow-unpaired")["tensors"]
    assert [row["verdict"] for row in rows] == ["unpaired", "unpaired", "match"]
    assert "quantised" in rows[0]["reason"]

    tree.add("negate", [at(0x2000, restored)], [at(0x3000, restored)])
    golden.add("negate", [SCORES], [-SCORES])
    assert cli.json("compare", tree, golden, "--allow-unpaired", status=1)["culprit"]["op_name"] == "negate"


def test_integers_that_differ_from_whole_floats_are_a_mismatch(verdict):
    assert verdict(np.int8([1, 0]), np.float32([1, 1]), 1)["counts"]["mismatch"] == 1
