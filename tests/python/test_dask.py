"""The ranks of a job on a Dask cluster of processes, one of which is killed at work."""

import functools
import pickle

import numpy as np
import pytest

import datadump
from helpers.jobs import record_job

distributed = pytest.importorskip("distributed", reason="tools/dev test-extras installs it")


# For a worker: it is killed when it has read its next rank, and has not yet sent the result.
DIE_AT_WORK = """
import os, pathlib, signal
from datadump import _native

def fatal(real):
    def call(path, *rest):
        real(path, *rest)
        pathlib.Path(witness).write_text(str(path))
        os.kill(os.getpid(), signal.SIGKILL)
    return call

_native.scan, _native.compare = fatal(_native.scan), fatal(_native.compare)
"""


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path_factory.mktemp("dask")}
    with (
        distributed.LocalCluster(n_workers=3, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


def test_the_answer_survives_the_death_of_a_worker(client, tmp_path, monkeypatch):
    ranks = record_job(tmp_path / "run", 12, {7: (1, "dense"), 2: (2, "embed")})
    goldens = record_job(tmp_path / "golden", 12)
    monkeypatch.chdir(tmp_path)  # the workers stay where they are
    relative = [rank.relative_to(tmp_path) for rank in ranks]
    executor = client.get_executor()

    for number, call in enumerate(
        [datadump.scan, lambda *runs, **options: datadump.compare(*runs, goldens, **options)]
    ):
        client.wait_for_workers(3)
        witness, doomed = tmp_path / f"died {number}", min(client.nthreads())
        client.run(functools.partial(exec, DIE_AT_WORK, {"witness": str(witness)}), workers=[doomed])
        result = call(relative, executor=executor)
        assert witness.read_text() in map(str, ranks)
        assert doomed not in client.nthreads()
        assert (result.first.rank, result.first.finding.op_name, result.failed) == (7, "dense", {})
        assert [each.headline for each in result.ranks] == [each.headline for each in call(ranks).ranks]


def test_what_comes_back_does_not_grow_with_the_tensors(client, tmp_path):
    for name, value in ("run", np.nan), ("golden", 1):
        with datadump.Recorder(tmp_path / name) as recorder:
            recorder.record("op", "Op", outputs=np.full(1 << 20, value))
    result = datadump.compare([tmp_path / "run"], tmp_path / "golden", executor=client.get_executor())
    assert result.first.finding.mismatch_count == 1 << 20
    assert len(pickle.dumps(result)) < 10_000
