"""One answer from the ranks of a job, on the executors of the standard library."""

import multiprocessing
import os
import shutil
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import nullcontext

import numpy as np
import pytest

import datadump
from helpers.jobs import record_job

X = np.ones(3, np.float32)
NAN = X * np.nan


def processes():
    return ProcessPoolExecutor(2, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("make_executor", [nullcontext, ThreadPoolExecutor, processes])
def test_the_rank_and_operator_that_went_bad_first(tmp_path, make_executor):
    faults = {0: (2, "embed"), 2: (1, "norm"), 3: (1, "dense")}
    ranks, goldens = record_job(tmp_path / "run", faults=faults), record_job(tmp_path / "golden")
    with make_executor() as executor:
        scanned = datadump.scan(ranks, executor=executor)
        compared = datadump.compare(ranks, goldens, executor=executor, step=iter([0, 1]))
        assert datadump.scan(goldens, executor=executor).ok
        assert datadump.compare(goldens, goldens[0], executor=executor).ok
        assert datadump.scan(ranks[1], executor=executor).first.op_name == "sum"
    for result in scanned, compared:
        first = result.first
        assert (first.rank, first.path, first.finding.op_name, first.finding.step) == (3, ranks[3], "dense", 1)
        assert str(result).startswith(f"Rank 3 ({ranks[3]}). First")
        assert not result.ok
    table = compared.to_dict()
    assert table["rank"] == [rank for rank in range(4) for _ in range(16)]
    assert table["verdict"].count("mismatch") == 1 + 1 + 3 + 5


@pytest.mark.parametrize(
    "faults", [{1: (1, "norm"), 3: (1, "dense")}, {0: (2, "embed"), 2: (1, "norm")}, {3: (0, "dense"), 1: (0, "dense")}]
)
@pytest.mark.parametrize("value", [np.nan, 99])
def test_a_directory_and_a_list_of_its_ranks_give_one_answer(tmp_path, faults, value):
    ranks, goldens = record_job(tmp_path / "run", faults=faults, value=value), record_job(tmp_path / "golden")
    pairs = [(datadump.compare(tmp_path / "run", tmp_path / "golden").culprit, datadump.compare(ranks, goldens).first)]
    if np.isnan(value):
        pairs.append((datadump.scan(tmp_path / "run").first, datadump.scan(ranks).first))
    rank = min(faults, key=lambda rank: (faults[rank][0], ["embed", "dense", "norm"].index(faults[rank][1]), rank))
    for of_directory, of_list in pairs:
        assert of_directory.device == of_list.rank == rank
        assert (
            (of_directory.step, of_directory.op_name) == (of_list.finding.step, of_list.finding.op_name) == faults[rank]
        )


def test_in_a_pipeline_the_receiver_is_not_blamed(tmp_path):
    with datadump.Recorder(tmp_path / "late stage") as recorder:
        recorder.record("in", "HcomReceive", outputs=NAN)
    with datadump.Recorder(tmp_path / "undumped link") as recorder:
        recorder.record("dense", "MatMul", NAN, NAN)
    with datadump.Recorder(tmp_path / "early stage") as recorder:
        recorder.record("embed", "Gather", X, X)
        recorder.record("log", "Log", X, NAN)
    first = datadump.scan([tmp_path / name for name in ("late stage", "undumped link", "early stage")]).first
    assert (first.rank, first.finding.op_name) == (2, "log")


def test_bad_data_comes_before_a_later_culprit_of_its_rank(tmp_path):
    for name, data, total, late in ("golden", 1, 1, 1), ("receiver", 1, 2, 1), ("reader", 2, 2, 2):
        with datadump.Recorder(tmp_path / name) as recorder:
            recorder.record("embed", "Gather", X * data, X * data)
            recorder.record("sum", "HcomAllReduce", X * data, X * total)
            with recorder.step():
                recorder.record("late", "Add", X, X * late)
    result = datadump.compare([tmp_path / "receiver", tmp_path / "reader"], tmp_path / "golden")
    assert (result.first.rank, result.first.finding.op_name, result.first.finding.slot) == (1, "embed", "input.0")
    assert result.headline == f"Rank 1 ({tmp_path}/reader). {result.ranks[1].headline}"


def test_a_mask_on_every_rank_does_not_hide_the_nan(tmp_path):
    for rank in range(3):
        with datadump.Recorder(tmp_path / str(rank)) as recorder:
            recorder.record("mask", "Add", X, X * -np.inf)
            recorder.record("softmax", "Softmax", X, NAN if rank == 1 else X)
    result = datadump.scan(sorted(tmp_path.iterdir()))
    assert (result.first.rank, result.first.also, result.first_nan.rank) == (0, (1, 2), 1)
    assert result.headline.endswith("First NaN: rank 1, softmax")


def test_saturation_names_its_rank(tmp_path):
    for rank in range(3):
        with datadump.Recorder(tmp_path / str(rank)) as recorder:
            recorder.record("dense", "MatMul", X, np.float16([65504 if rank == 2 else 1]))
            recorder.record("sum", "HcomAllReduce", X, np.float16([65504]))
    result = datadump.scan(sorted(tmp_path.iterdir()))
    assert (result.ok, result.first, result.first_overflow.rank) == (False, None, 2)
    assert "float16 reaches its limit in dense" in result.headline


def test_a_missing_rank_is_named_and_the_others_count(tmp_path):
    ranks = record_job(tmp_path)
    shutil.rmtree(ranks[2])
    with pytest.warns(datadump.DumpWarning, match="rank 2"):
        result = datadump.scan(ranks)
    assert (result.ok, result.first, list(result.failed), result.ranks[2]) == (False, None, [2], None)
    assert result.headline == "No NaN or Inf in 3 of 4 ranks"
    with pytest.raises(datadump.Error, match="rank2"):
        datadump.scan([ranks[2]])


class DiesOnTheThird(Executor):
    def __init__(self, pool):
        self.pool, self.futures = pool, []

    def submit(self, *call):
        for future in self.futures:
            future.exception()
        self.futures.append(self.pool.submit(*((os._exit, 1) if len(self.futures) == 2 else call)))
        return self.futures[-1]


def test_a_pool_that_breaks_leaves_the_results_before(tmp_path):
    ranks = record_job(tmp_path, faults={1: (0, "norm")})
    with processes() as pool, pytest.warns(datadump.DumpWarning, match="BrokenProcessPool"):
        result = datadump.scan(ranks, executor=DiesOnTheThird(pool))
    assert (result.first.rank, list(result.failed)) == (1, [2, 3])
    assert "another may have been first" in str(result)


def test_refusals(tmp_path):
    ranks = record_job(tmp_path, 2)
    for call, error, words in [
        (lambda: datadump.scan([]), ValueError, "empty"),
        (lambda: datadump.scan(datadump.open_run(ranks[0]).select()), TypeError, "selection"),
        (lambda: datadump.compare(ranks, ranks[:1]), ValueError, "2 ranks and 1 golden"),
        (lambda: datadump.compare(ranks[0], ranks), TypeError, "list"),
        (lambda: datadump.compare(ranks, ranks, html="r.html"), ValueError, "one run"),
        (lambda: datadump.compare(ranks, ranks, metrics="none"), ValueError, "metrics"),
    ]:
        with pytest.raises(error, match=words):
            call()
