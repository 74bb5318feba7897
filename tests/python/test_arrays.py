"""Opening a run, choosing tensors, and getting them into NumPy."""

import contextlib
import gc
import os
from pathlib import Path

import numpy as np
import pytest

import datadump
from helpers.craft import Tensor, fractal_nz, fractal_z, nc1hwc0

X = np.arange(2 * 19 * 3 * 5, dtype=np.float32).reshape(2, 19, 3, 5)
VECTORS = Path(__file__).parents[1] / "vectors"


def only_tensor(tree, tensor):
    [found] = datadump.open_run(tree.add("op", outputs=[tensor]))
    return found


@pytest.fixture
def run(tree):
    for step in 2, 10:
        for name, type in ("conv/a", "Conv2D"), ("conv.a", "Conv2D"), ("relu", "Relu"):
            tree.add(name, [X], [X + step], type, under=f"20260101000000/0/net/1/{step}")
    return datadump.open_run(tree)


def test_a_run_is_its_tensors_in_run_order(run):
    assert [(each.step, each.position, each.slot) for each in run[:3]] == [
        (2, 0, "input.0"),
        (2, 0, "output.0"),
        (2, 1, "input.0"),
    ]
    last = run[-1]
    assert (len(run), last.op_name, last.op_type, last.model, last.device, last.step) == (
        12,
        "relu",
        "Relu",
        "net",
        0,
        10,
    )
    assert (last.dtype, last.shape, last.size) == ("float32", X.shape, X.nbytes)
    assert last == run[11] != run[10]
    with pytest.raises(IndexError):
        run[12]


def test_filters(run):
    assert len(run.select(op="conv*")) == len(run.select(op_type=["Conv2D", "Pool"])) == 8
    for steps in 10, np.int64(10), "3-10", [10, 11], range(3, 10**12), iter([10]):
        assert {each.step for each in run.select(step=steps)} == {10}
    assert len(run.select(side="output", index=0, model="net").select(device=0, op="relu", step=None)) == 2
    assert not run.select(op="absent")


@pytest.mark.parametrize(
    ("filters", "error", "words"),
    [
        ({"op": []}, ValueError, "empty"),
        ({"step": []}, ValueError, "step"),
        ({"step": -1}, ValueError, "step"),
        ({"step": 1.5}, TypeError, "integer"),
        ({"side": "outputs"}, ValueError, "neither 'input' nor 'output'"),
        ({"index": -1}, ValueError, "negative"),
        ({"type": "Relu"}, TypeError, "op_type"),
    ],
)
def test_a_bad_filter_is_named(run, filters, error, words):
    with pytest.raises(error, match=words):
        run.select(**filters)


def test_one_tensor_by_name(run):
    np.testing.assert_array_equal(run.tensor("relu", step=10), X + 10)
    assert run.tensor("conv.a", "input.0", step=2).op_name == "conv.a"  # although conv/a is spelt the same in a file
    for arguments, words in (["relu"], "2 tensors fit"), (["relu", "output.1"], "has no"), (["nope"], "no operator"):
        with pytest.raises(LookupError, match=words):
            run.tensor(*arguments)


def test_a_view_of_the_file_is_given_only_on_request_and_outlives_the_run(tree):
    tensor = only_tensor(tree, X)
    view, copy, path = tensor.numpy(copy=False), tensor.numpy(), Path(tensor.file)
    default = np.asarray(tensor)
    del tensor
    gc.collect()
    with path.open("r+b") as file:
        file.seek(-4, os.SEEK_END)
        file.write(np.float32(-7).tobytes())
    assert (view.flat[-1], default.flat[-1], copy.flat[-1]) == (-7, X.flat[-1], X.flat[-1])
    assert (view.flags.writeable, copy.flags.writeable) == (False, True)
    with pytest.raises(ValueError):
        view.flags.writeable = True


@pytest.mark.parametrize(
    "take", [datadump.Tensor.numpy, np.asarray, np.ravel, lambda t: t.numpy(copy=None), lambda t: t.numpy(stored=True)]
)
def test_an_array_can_be_saved_over_its_own_file(tree, take):
    path = tree.put("x.npy", np.arange(1 << 16))
    array = take(datadump.open_run(path)[0])
    assert array.flags.writeable  # a view would end the tests with SIGBUS
    np.save(path, array[::2])
    np.testing.assert_array_equal(np.load(path), np.arange(0, 1 << 16, 2))


@pytest.mark.parametrize("array", [np.asfortranarray(X), X.astype(">f8"), X > 7, X + 1j, np.array(2**64 - 1, "u8")])
def test_views_of_any_order_and_type(tree, array):
    [tensor] = datadump.open_run(tree.put("x.npy", array))
    view = tensor.numpy(copy=False)
    assert (view.dtype, view.strides) == (array.dtype, array.strides)
    np.testing.assert_array_equal(view, array)
    np.testing.assert_array_equal(tensor.numpy(copy=True), array)


@pytest.mark.parametrize(
    ("format", "tile"), [("NC1HWC0", nc1hwc0), ("FRACTAL_Z", fractal_z), ("FRACTAL_NZ", fractal_nz)]
)
def test_tiles_are_undone_in_a_copy(tree, format, tile):
    original = X.transpose(0, 2, 3, 1) if format == "FRACTAL_NZ" else X
    stored = tile(original, fill=-1)
    tensor = only_tensor(tree, Tensor(stored, format, original.shape, origin=("op", 0, "NCHW")))
    np.testing.assert_array_equal(tensor.numpy(), original)
    np.testing.assert_array_equal(tensor.numpy(stored=True, copy=False), stored)
    with pytest.raises(ValueError, match="without a copy"):
        tensor.numpy(copy=False)


def test_padding_that_is_all_in_one_tile_needs_no_copy(tree):
    few = X[:, :3]
    tensor = only_tensor(tree, Tensor(nc1hwc0(few, fill=-1), "NC1HWC0", few.shape, origin=("op", 0, "NCHW")))
    np.testing.assert_array_equal(tensor.numpy(copy=False), few)


def test_a_layout_that_cannot_be_undone_warns(tree):
    with pytest.warns(datadump.DumpWarning, match="output.0"):
        assert only_tensor(tree, Tensor(nc1hwc0(X), "NC1HWC0")).numpy().shape == (2, 2, 3, 5, 16)


@pytest.mark.parametrize(
    ("tensor", "expected"),
    [
        (Tensor(np.uint16([0x3F80, 0xC040]), dtype="bfloat16"), np.float32([1, -3])),
        (Tensor(np.uint8([0x38, 0xC0]), dtype="float8_e4m3fn"), np.float32([1, -2])),
        (Tensor(np.uint8([0xF1, 0x07]), dtype="int4", shape=(3,)), np.int8([1, -1, 7])),
        (Tensor(np.zeros((0, 3), np.float16)), np.zeros((0, 3), np.float16)),
    ],
)
def test_types_that_numpy_lacks_and_empty_tensors(tree, tensor, expected):
    array = only_tensor(tree, tensor).numpy()
    assert (array.dtype, array.shape, array.tolist()) == (expected.dtype, expected.shape, expected.tolist())


@pytest.mark.filterwarnings("ignore::datadump.DumpWarning")
def test_every_vector_reads_as_the_command_converts_it(cli, tmp_path):
    compared = 0
    for number, file in enumerate(sorted((VECTORS / "compare").glob("*/run/**/*.*.*.*.*"))):
        cli("convert", file, "-o", tmp_path / str(number))
        for tensor in datadump.open_run(file).select(side="output"):
            [converted] = (tmp_path / str(number)).glob(f"*.{tensor.slot}.npy")
            np.testing.assert_array_equal(tensor.numpy(), np.load(converted))
            with contextlib.suppress(ValueError):  # its layout allows no view
                np.testing.assert_array_equal(tensor.numpy(copy=False), np.load(converted))
            compared += 1
    assert compared > 5


def test_more_arrays_than_a_process_may_have_mappings_or_descriptors(tree):
    tensor = only_tensor(tree, np.float32([1, 2]))
    arrays = [tensor.numpy() for _ in range(66_000)] + [tensor.numpy(copy=False) for _ in range(2_000)]
    assert arrays[0].tolist() == arrays[-1].tolist() == [1, 2]


def test_statistics(tree):
    tree.add("op", [np.uint64([2**64 - 1, 3])], [np.float32([1, np.nan, -np.inf])])
    run = datadump.open_run(tree)
    assert (run[0].statistics().max, run[0].statistics().min) == (2**64 - 1, 3)
    last = run.statistics().tensors[1]
    assert (last.slot, last.min, last.max, last.nan_count, last.negative_inf_count) == ("output.0", -np.inf, 1, 1, 1)
    assert (type(last.max), type(run[0].statistics().min)) == (float, int)
    assert run.select(side="output").statistics().to_dict()["min"] == [-np.inf]


def test_damage_is_named_and_the_rest_is_there(tree):
    good, bad = tree.add("good", outputs=[X]), tree.add("bad", outputs=[X])
    bad.write_bytes(bad.read_bytes()[:20])
    with pytest.warns(datadump.DumpWarning, match=bad.name) as warnings:
        run = datadump.open_run(tree)
    assert warnings[0].filename == __file__
    assert ([each.op_name for each in run], len(run.errors)) == (["good"], 1)

    os.truncate(good, good.stat().st_size - 1)
    for read in run[0].numpy, run[0].statistics, lambda: run[0].numpy(copy=True):
        with pytest.raises(datadump.Error, match=good.name):
            read()


def test_odd_paths_and_names(tree, tmp_path, monkeypatch):
    with pytest.raises(datadump.Error, match=r"absent\\xff\\x1b"):
        datadump.open_run(tmp_path / os.fsdecode(b"absent\xff\x1b"))
    tree.add("名\x1b[2J", outputs=[X], under=os.fsdecode(b"caf\xe9"))
    monkeypatch.chdir(tmp_path)
    run = datadump.open_run("run")
    monkeypatch.chdir("/")
    np.testing.assert_array_equal(run.tensor("名\x1b[2J"), X)
    assert "名\\x1b[2J" in repr(run[0])
