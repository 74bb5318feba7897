"""Arrays through the executor subscriber."""

import json
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import datadump
from helpers.dumps import only

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def recorded(directory):
    return [(each.step, each.op_name, each.slot) for each in datadump.open_run(directory)]


def two_layers(recorder, steps=3):
    for _ in range(steps):
        with recorder.step():
            recorder.record("dense/1", "MatMul", [X, X.T], y := X @ X.T)
            recorder.record("act", "Relu", y, np.maximum(y, 0))


@pytest.mark.parametrize(
    "array",
    [X, X.T, X[::-1, ::2], X.astype(">i2"), X > 2, X + 1j, np.float16(3), 7, np.zeros((0, 2)), np.arange(700_000.0)],
)
def test_an_array_comes_back_as_it_was(tmp_path, array):
    with datadump.Recorder(tmp_path, model="net", device=3) as recorder:
        recorder.record("a/b.c", "Op", X, array)
    tensor = datadump.open_run(tmp_path).tensor("a/b.c", model="net", device=3, step=0)
    assert (tensor.dtype.replace("boolean", "bool"), tensor.shape) == (np.asarray(array).dtype.name, np.shape(array))
    np.testing.assert_array_equal(tensor, array)
    assert only(tmp_path, "*/3/net/0/0/Op.a_b_c.*").read_bytes().endswith(tensor.numpy().tobytes())


def test_steps_count_on_and_an_absent_operand_keeps_its_place(tmp_path):
    with datadump.Recorder(tmp_path) as recorder:
        recorder.record("a", "Op", outputs=X)
        with recorder.step():
            recorder.record("b", "Op", outputs=[None, X], origins=[None, ("unfused", 2)])
        with recorder.step(10):
            recorder.record("c", "Op", outputs=X)
        recorder.record("d", "Op", outputs=X)
    assert [each[:2] for each in recorded(tmp_path)] == [(0, "a"), (1, "b"), (1, "b"), (10, "c"), (11, "d")]
    second = datadump.open_run(tmp_path).tensor("b", "output.1")
    assert (second.shape, second.original_name, second.original_index) == (X.shape, "unfused", 2)
    assert recorder.report.files == 4
    with pytest.raises(ValueError, match="closed"):
        recorder.record("late", "Op", outputs=X)


def test_an_acl_json_selects(tmp_path, caplog):
    dump = {
        "dump_path": str(tmp_path),
        "dump_step": "1",
        "dump_list": [{"model_name": "net", "layer": ["act", "typo"]}],
    }
    (tmp_path / "acl.json").write_text("\ufeff" + json.dumps({"dump": dump}))
    with datadump.Recorder(config=tmp_path / "acl.json", model="net") as recorder:
        two_layers(recorder)
        recorder.record("unselected", "Op", [object()])  # not even looked at
    assert recorded(recorder.report.directory) == [(1, "act", "output.0")]
    assert "typo" in recorder.report.unmatched[0]
    assert "typo" in caplog.text


def test_statistics_only(tmp_path):
    with datadump.Recorder(tmp_path / "new", {"dump": {"dump_data": "stats", "dump_list": [{}]}}) as recorder:
        two_layers(recorder, 1)
    tensor = datadump.open_run(tmp_path).tensor("act")
    assert tensor.statistics().max == 50
    with pytest.raises(datadump.Error, match="only statistics"):
        tensor.numpy()


def test_overflow_dump(tmp_path):
    with datadump.Recorder(tmp_path, {"dump": {"dump_debug": "on"}}) as recorder:
        two_layers(recorder, 1)
        recorder.record("exp", "Exp", X, X + np.inf)
    assert recorder.report.first_overflow == "exp at step 1"
    assert datadump.scan(tmp_path).overflows[0].culprit.op_name == "exp"


def test_scan_survives_a_damaged_culprit_of_an_overflow(tmp_path):
    with datadump.Recorder(tmp_path, {"dump": {"dump_debug": "on"}}) as recorder:
        recorder.record("m", "Mul", X, X + np.inf)
    next(tmp_path.rglob("Mul.*")).write_bytes(bytes(20))
    with pytest.warns(datadump.DumpWarning):
        culprit = datadump.scan(tmp_path).overflows[0].culprit
    assert (culprit.error, culprit.error_kind) == ("the head says nothing", "damaged")


def test_the_watcher_sees_an_overwrite_even_of_an_array_that_was_let_go(tmp_path):
    config = {"dump": {"dump_scene": "watcher", "dump_list": [{"watcher_nodes": ["w"], "layer": ["bad", "later"]}]}}
    with datadump.Recorder(tmp_path, config) as recorder:
        watched = np.ones(1 << 18)
        recorder.record("w", "W", outputs=watched)
        watched[0] = 5
        recorder.record("bad", "B", outputs=X)
        del watched
        recorder.record("later", "L", outputs=X)
    firsts = {each.op_name: each.numpy()[0] for each in datadump.open_run(tmp_path)}
    assert firsts == {"w": 1, "bad_To_w": 5, "later_To_w": 5}


def test_exception_dump(tmp_path):
    with datadump.Recorder(tmp_path, {"dump": {"dump_scene": "aic_err_norm_dump"}}) as recorder:
        two_layers(recorder, 1)
        recorder.fault("gather", "Gather", [X, np.int32([9])], reason="index out of range")
    assert datadump.open_run(tmp_path).tensor("gather", "input.1").numpy().tolist() == [9]


def test_producers_are_followed_by_array_and_not_by_reused_memory(tmp_path):
    memory = bytearray(np.ones(8, np.float32))
    with datadump.Recorder(tmp_path) as recorder:
        with recorder.step():
            recorder.record("earlier", "Op", X, np.frombuffer(memory, np.float32))
            memory[:4] = np.float32(np.nan).tobytes()  # as if the allocator had given it to another array
            recorder.record("reader", "Op", np.frombuffer(memory, np.float32), X)
        with recorder.step():
            recorder.record("writer", "Op", X, y := X.copy())
            y[0] = np.nan
            recorder.record("reader", "Op", y, X)
    reused, overwritten = datadump.scan(tmp_path).non_finite
    assert (reused.cause, reused.producer) == ("inherited", None)
    assert (overwritten.cause, overwritten.producer.op_name) == ("overwritten", "writer")


def test_a_view_has_the_producer_of_its_base(tmp_path):
    y = np.float32([1, 2, 3, np.nan])
    with datadump.Recorder(tmp_path) as recorder:
        recorder.record("log", "Log", X, y)
        for view in y.reshape(2, 2), y[2:], y.reshape(2, 2).T:
            recorder.record("negate", "Neg", view, -view)
    assert [each.producer.op_name for each in datadump.scan(tmp_path).non_finite[1:]] == ["log"] * 3


@pytest.mark.parametrize("config", [None, {"dump": {"dump_scene": "aic_err_norm_dump"}}])
def test_views_that_overlap_in_one_call_keep_their_own_elements(tmp_path, config):
    base = np.arange(16, dtype=np.float32).reshape(4, 4).copy()
    inside = [(base, 0), (base[:1], 0), (base[1:3], 16), (base[2:][1], 48), (base.view("u1")[1], 16)]
    inside += [(base.T, 0), (base[::-1], 0), (base.view(">u4"), 0)]
    apart = [base[:, 1], base[::2], base[:2].T, np.broadcast_to(base[0], (4, 4)), base.copy()]
    views = [view for view, _ in inside] + apart
    with datadump.Recorder(tmp_path, config) as recorder:
        (recorder.fault if config else recorder.record)("op", "Op", views)
    tensors = list(datadump.open_run(tmp_path))
    for tensor, view in zip(tensors, views, strict=True):
        np.testing.assert_array_equal(tensor, view)
    offsets = [each.address - tensors[0].address for each in tensors]
    assert offsets[: len(inside)] == [offset for _, offset in inside]
    assert len({each for each in offsets[len(inside) :] if not 0 <= each < base.nbytes}) == len(apart)


def test_views_agree_on_a_base_that_is_never_recorded(tmp_path):
    base = np.ones((4, 4), np.float32, order="F")
    with datadump.Recorder(tmp_path) as recorder:
        recorder.record("a", "Op", outputs=base.T)
        recorder.record("b", "Op", base[:, 2])
    whole, column = datadump.open_run(tmp_path)
    assert column.address == whole.address + 32


def test_threads_share_a_recorder(tmp_path):
    with datadump.Recorder(tmp_path) as recorder, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: recorder.record(str(n), "Op", outputs=np.full(5000, n)), range(100)))
    assert {each.op_name: set(each.numpy()) for each in datadump.open_run(tmp_path)} == {
        str(n): {n} for n in range(100)
    }


def test_a_failed_dump_is_logged_and_raised_at_the_end(tmp_path, caplog):
    with pytest.raises(datadump.Error, match="1 of the dumps failed"), datadump.Recorder(tmp_path / "d") as recorder:
        recorder.record("first", "Op", outputs=X)
        shutil.rmtree(tmp_path / "d")
        (tmp_path / "d").write_text("in the way")
        recorder.record("second", "Op", outputs=X)
        assert "cannot dump second" in caplog.text


def test_refusals(tmp_path):
    with pytest.raises(TypeError, match="a directory, a config or both"):
        datadump.Recorder()
    with pytest.raises(datadump.Error, match="dump_mode"):
        datadump.Recorder(tmp_path, {"dump": {"dump_mode": "both", "dump_list": [{}]}})
    with pytest.raises(datadump.Error, match="absent"):
        datadump.Recorder(tmp_path, tmp_path / "absent.json")
    with datadump.Recorder(tmp_path) as recorder:
        for bad in np.array(["text"]), np.array([None]), np.ones(2, np.longdouble):
            with pytest.raises(TypeError, match="op: input 1: a dump cannot hold"):
                recorder.record("op", "Op", [X, bad])
        with pytest.raises(ValueError, match="number of a step"), recorder.step(-1):
            pass
        recorder.record("op", "Op", X)
    assert recorded(tmp_path) == [(0, "op", "input.0")]


def test_a_recording_does_not_inherit_the_loss_of_one_in_the_same_second(tmp_path):
    time.sleep(1 - time.time() % 1)
    (tmp_path / time.strftime(f".datadump-incomplete-{time.time_ns() // 1000}-1-0@%Y%m%d%H%M%S@0@model@0")).touch()
    with datadump.Recorder(tmp_path) as recorder:
        recorder.record("op", "Op", [], np.ones(2, np.float32))
    assert datadump.scan(tmp_path).ok
