"""The recorder with the settings for long runs, from several threads, and across a fork."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import datadump

X = np.arange(5000, dtype=np.float32)


def values(directory):
    return sorted((each.step, each.op_name, float(each.numpy()[0])) for each in datadump.open_run(directory))


@pytest.mark.parametrize("buffer", [0, "1M"])
def test_a_pack_is_read_while_it_grows_and_when_it_is_closed(tmp_path, buffer):
    with datadump.Recorder(tmp_path, store="pack", buffer=buffer) as recorder:
        for step in range(3):
            with recorder.step():
                recorder.record("a", "Add", [], X + step)
            if not buffer:
                assert values(tmp_path) == [(each, "a", each) for each in range(step + 1)]
                assert "still being written" in datadump.scan(tmp_path).notes[0]
    run = datadump.open_run(recorder.report.directory)
    assert (recorder.report.files, run.notes, run.errors) == (3, (), ())
    np.testing.assert_array_equal(run.tensor("a", step=2), X + 2)


def test_a_damaged_tensor_raises(tmp_path):
    with datadump.Recorder(tmp_path, store="pack") as recorder:
        recorder.record("a", "Add", [], X)
    file = next(tmp_path.rglob("*.ddpack"))
    file.write_bytes(file.read_bytes().replace(X[100:102].tobytes(), bytes(8)))
    with pytest.raises(datadump.Error, match="is damaged"):
        datadump.open_run(tmp_path).tensor("a").numpy()


def test_arguments_go_before_the_environment_and_both_are_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.setenv("DATADUMP_STORE", "pack")
    monkeypatch.setenv("DATADUMP_MAX_SIZE", "0")
    with datadump.Recorder(tmp_path, max_size="none") as recorder:
        recorder.record("a", "Add", [], X)
    assert datadump.open_run(tmp_path).tensor("a").file.endswith(".ddpack")
    with pytest.raises(datadump.Error, match="buffer: '-1' is not a size"):
        datadump.Recorder(tmp_path, buffer=-1)
    monkeypatch.setenv("DATADUMP_MIN_FREE", "some")
    with pytest.raises(datadump.Error, match="DATADUMP_MIN_FREE"):
        datadump.Recorder(tmp_path)


def test_a_budget_is_no_failure_of_the_recorder_but_no_scan_is_ok(tmp_path, caplog):
    with datadump.Recorder(tmp_path, max_size="100K") as recorder:
        for i in range(20):
            recorder.record(f"op{i}", "Add", [], X)
    assert (recorder.report.files, caplog.text.count("dumping has stopped")) == (3, 1)
    with pytest.warns(match="cut short"):
        result = datadump.scan(tmp_path)
    assert (result.ok, result.cut_short, result.operators) == (False, True, 3)


def test_masks_do_not_use_up_the_tensors_that_a_nan_needs(tmp_path):
    config = {"dump": {"dump_list": [{}], "dump_data": "stats", "dump_mode": "all"}}
    with datadump.Recorder(tmp_path, config, store="pack", on_nonfinite="dump") as recorder:
        for step in range(5):
            with recorder.step():
                for i in range(10):
                    recorder.record(f"mask{i}", "Where", X, X - np.inf)
                for i in range(10 if step > 2 else 0):
                    recorder.record(f"log{i}", "Log", X, X * np.nan)
    kept = {(each.step, each.op_name) for each in datadump.open_run(tmp_path) if each.kind == "classic"}
    assert kept == {(0, "mask0"), (0, "mask1"), (0, "mask2"), (3, "log0"), (3, "log1"), (3, "log2")}


def test_threads_keep_their_own_steps(tmp_path):
    both = threading.Barrier(2, timeout=30)

    def work(number):
        with recorder.step(number):
            for name in "a", "b":
                both.wait()
                recorder.record(name, "Add", [], X + number)
            both.wait()

    with datadump.Recorder(tmp_path) as recorder, ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [3, 7]))
    assert values(tmp_path) == [(3, "a", 3), (3, "b", 3), (7, "a", 7), (7, "b", 7)]


def test_a_thread_without_a_step_takes_the_only_one_and_does_not_guess(tmp_path):
    with datadump.Recorder(tmp_path) as recorder, ThreadPoolExecutor(1) as helper, ThreadPoolExecutor(1) as other:
        with recorder.step(4):
            helper.submit(recorder.record, "a", "Add", [], X).result()
            overlapping = recorder.step(9)
            other.submit(overlapping.__enter__).result()
            with pytest.raises(datadump.Error, match="steps 4 and 9 are open"):
                helper.submit(recorder.record, "b", "Add", [], X).result()
        helper.submit(recorder.record, "c", "Add", [], X).result()
    assert values(tmp_path) == [(4, "a", 0), (9, "c", 0)]


def test_steps_cannot_overlap_where_a_range_selects(tmp_path):
    ranges = {"model_name": "model", "opname_range": [{"begin": "a", "end": "b"}]}
    recorder = datadump.Recorder(tmp_path, {"dump": {"dump_list": [ranges], "dump_level": "op"}})
    with recorder, recorder.step(), ThreadPoolExecutor(1) as other, pytest.raises(datadump.Error, match="overlap"):
        other.submit(recorder.step().__enter__).result()


@pytest.mark.parametrize("settings", [{}, {"store": "pack", "buffer": "8M", "max_size": "10G"}])
def test_a_child_forked_during_a_record_records_too(tmp_path, settings):
    large = np.ones(1 << 19, np.float32)
    with datadump.Recorder(tmp_path, **settings) as recorder:
        thread = threading.Thread(target=lambda: [recorder.record("large", "Add", [], large) for _ in range(20)])
        thread.start()
        children = []
        for i in range(4):
            time.sleep(0.002)
            if not (child := os.fork()):
                try:
                    recorder.record(f"child{i}", "Add", [], X + i)
                finally:
                    os._exit(0)
            children.append(child)
        thread.join()
        deadline = time.monotonic() + 30
        while children and time.monotonic() < deadline:
            children = [child for child in children if not os.waitpid(child, os.WNOHANG)[0]]
        for child in children:
            os.kill(child, 9)
    assert values(tmp_path) == [(0, f"child{i}", i) for i in range(4)] + [(0, "large", 1)] * 20
    assert datadump.scan(tmp_path).ok


def test_two_quick_recordings_into_one_folder_stay_apart(tmp_path):
    for _ in range(2):
        with datadump.Recorder(tmp_path) as recorder:
            recorder.record("a", "Add", [], X)
    assert "more than one run" in datadump.open_run(tmp_path).notes[0]
