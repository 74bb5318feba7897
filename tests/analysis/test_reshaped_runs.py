"""Runs that compute the same thing in another shape."""

import resource

import numpy as np
import pytest

pytestmark = pytest.mark.sanitized

RANDOM = np.random.default_rng(3)
X, W, SLOPES = (RANDOM.standard_normal(shape).astype(np.float32) for shape in [(12, 16), (16, 8), (8,)])


def on_device(number):
    return f"20260101120000/{number}/net/1/0"


def two_layers(tree, x, gain=1):
    tree.add("proj", [x, W], [y := x @ W], "MatMul")
    tree.add("act", [y], [np.tanh(y) * np.float32(gain)], "Tanh")
    return tree


def culprit(cli, *arguments):
    return cli.json("compare", *arguments, status=1)["culprit"]["op_name"]


def test_tokens_that_are_flattened(cli, tree, golden):
    two_layers(tree, X, gain=2), two_layers(golden, X.reshape(3, 4, 16))
    assert culprit(cli, tree, golden) == culprit(cli, golden, tree) == "act"
    assert "[12,8] is taken for [3,4,8]" in cli("compare", tree, golden, status=1).stdout


def test_a_batch_that_is_padded_is_cropped_only_on_request(cli, tree, golden):
    two_layers(tree, np.pad(X, ((0, 4), (0, 0)), constant_values=np.nan), gain=2), two_layers(golden, X)
    assert "--crop" in cli("compare", tree, golden, status=1).stderr
    assert culprit(cli, tree, golden, "--crop") == culprit(cli, golden, tree, "--crop") == "act"


@pytest.mark.parametrize(
    ("gain", "hint"), [(1, "would make them agree"), (2, "would give that shape, but other values")]
)
def test_channels_last_against_channels_first(cli, tree, golden, gain, hint):
    first = X.reshape(2, 3, 4, 8)
    run, right = tree.put("a.npy", first.transpose(0, 2, 3, 1) * np.float32(gain)), golden.put("a.npy", first)
    assert f"by (0,3,1,2) {hint}" in cli("compare", run, right, status=1).stdout
    assert f"by (0,2,3,1) {hint}" in cli("compare", right, run, status=1).stdout


def test_layers_on_two_devices_against_one(cli, tree, golden):
    for each, devices, late in (golden, [0] * 4, 0.9), (tree, [1, 1, 0, 0], 0.3):
        h = X
        for i, device in enumerate(devices):
            each.add(f"l{i}", [h], [h := h * np.float32(late if i >= 2 else 0.9)], under=on_device(device))
    result = cli.json("compare", tree, golden, status=1)
    assert (result["culprit"]["op_name"], result["counts"]["unpaired"]) == ("l2", 0)
    assert "2 devices" in result["notes"][0]


def heads(tree, count, uses_own_slopes=True):
    for n in range(count):
        part, bias = np.split(W, count, 1)[n].copy(), np.split(SLOPES, count)[n * uses_own_slopes]
        tree.add("proj", [X, part], [y := X @ part], "MatMul", under=on_device(n))
        tree.add("bias", [y, bias], [y + bias], "Add", under=on_device(n))
    return tree


@pytest.mark.parametrize("is_sound", [True, False])
def test_heads_split_over_devices_against_one(cli, tree, golden, is_sound):
    heads(tree, 4, is_sound), heads(golden, 1)
    for sides in (tree, golden), (golden, tree):
        result = cli.json("compare", *sides, status=0 if is_sound else 1)
        assert (result["culprit"] or {}).get("op_name") == (None if is_sound else "bias")
        assert "of proj from 4 parts on axis 1" in result["notes"][1]


def test_parts_that_may_be_partial_sums_are_neither_blamed_nor_passed(cli, tree, golden):
    heads(tree, 2), heads(golden, 1)
    golden.add("out", [], [X], under=on_device(0))
    for n in 0, 1:
        tree.add("out", [], [X * np.float32(0.25 + n / 2)], under=on_device(n))
    result = cli.json("compare", tree, golden, status=1)
    assert (result["culprit"], result["counts"]["unpaired"]) == (None, 1)
    assert "may be partial sums" in result["notes"][2]


@pytest.mark.parametrize("keeps_state", [True, False])
def test_a_sequence_in_chunks_against_one_pass(cli, tree, golden, keeps_state):
    for each, cuts in (golden, []), (tree, [5, 10]):
        state = 0
        for chunk in np.split(X, cuts):
            each.add("proj", [chunk, W], [y := chunk @ W], "MatMul")
            each.add("recurrence", [y], [z := state + y.cumsum(0)], "Cumsum")
            state = z[-1] * np.float32(keeps_state)
    result = cli.json("compare", tree, golden, status=0 if keeps_state else 1)
    assert (result["culprit"] or {}).get("op_name") == (None if keeps_state else "recurrence")


def test_copies_of_a_run_on_two_devices_are_not_joined(cli, tree, golden):
    golden.add("a", [], [X])
    for n in 0, 1:
        tree.add("a", [], [X * (1 + n)], under=on_device(n))
    assert cli.json("compare", tree, golden, status=1)["culprit"]["device"] == 1


@pytest.mark.parametrize("axis", [0, 1])
def test_thousands_of_chunks_need_few_open_files(cli, tree, golden, axis):
    whole = np.arange(4096 * 3, dtype=np.float32).reshape((4096, 3) if axis == 0 else (3, 4096))
    golden.add("a", [], [whole])
    chunks = np.split(whole.copy(), 4096, axis)
    chunks[4000].flat[1] = -1e6
    for chunk in chunks:
        tree.add("a", [], [chunk])

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    [row] = cli.json("compare", tree, golden, preexec_fn=limit, status=1)["tensors"]
    assert (row["mismatch_count"], row["worst"][0]["at"]) == (1, [4000, 1] if axis == 0 else [1, 4000])


@pytest.mark.parametrize("prefix", ["", "rank{}/"])
@pytest.mark.parametrize("faulty", [0, 2])
def test_every_rank_is_compared_with_a_golden_run_of_one(cli, tree, golden, prefix, faulty):
    golden.add("scale", [X], [2 * X], under=on_device(0))
    for rank in range(3):
        tree.add("scale", [X], [X * (3 if rank == faulty else 2)], under=prefix.format(rank) + on_device(rank))
    result = cli.json("compare", tree, golden, "--allow-unpaired", status=1)
    assert (result["culprit"]["device"], result["counts"]["unpaired"]) == (faulty, 0)


def test_a_wrong_copy_beside_split_heads_is_found(cli, tree, golden):
    heads(tree, 2), heads(golden, 1)
    golden.add("norm", [], [X], under=on_device(0))
    for n in 0, 1:
        tree.add("norm", [], [X * np.float32(1 + n / 10)], under=on_device(n))
    assert cli.json("compare", tree, golden, "--allow-unpaired", status=1)["first_mismatch"]["op_name"] == "norm"


def test_a_partial_sum_that_is_the_whole_beside_zeros_is_no_copy(cli, tree, golden):
    heads(tree, 2), heads(golden, 1)
    golden.add("embed", [], [X], under=on_device(0))
    for n in 0, 1:
        tree.add("embed", [], [X * np.float32(n)], under=on_device(n))
    assert cli.json("compare", tree, golden, "--allow-unpaired")["counts"]["unpaired"] == 1
