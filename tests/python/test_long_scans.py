"""A long run is scanned a few steps at a time, which changes no answer."""

import resource
import subprocess
import sys

import numpy as np
import pytest

import datadump

STATISTICS = {"dump": {"dump_list": [{}], "dump_mode": "all", "dump_data": "stats"}}
X = np.ones(4, np.float32)
FLAGS = np.array([0, 0, 1, 1], bool)
MASKED = np.where(FLAGS, -np.inf, X).astype(np.float32)


def record(directory, steps, first_nan=None, device=0, store="pack"):
    """Each step has 100 tensors and a mask. From `first_nan` on, the layers after the third have NaN."""
    with datadump.Recorder(directory, STATISTICS, store=store, device=device) as recorder:
        for step in range(steps):
            with recorder.step():
                recorder.record("mask", "MaskedFill", [X, FLAGS], MASKED)
                recorder.record("softmax", "Softmax", MASKED, x := X / 4)
                for layer in range(5):
                    y = x * (np.nan if first_nan is not None and step >= first_nan and layer == 2 else 2)
                    recorder.record(f"layer{layer}", "Add", [x] * 18, y)
                    x = y


def peak_memory(cli, *arguments):
    """A small process starts the command, since a child's peak begins at its parent's size."""
    code = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], capture_output=True)"
    code += "; print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    return int(subprocess.check_output([sys.executable, "-S", "-c", code, cli.program, *arguments]))


@pytest.fixture(scope="module")
def long_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("long")
    record(directory, 2000, first_nan=1200)
    return directory


def test_later_findings_are_counted_and_the_first_of_each_kind_is_kept(cli, long_run):
    result, everything = (cli.json("scan", long_run, *flags, status=1) for flags in ([], ["--all"]))
    assert (result["first"]["op_name"], result["first"]["step"], result["first"]["cause"]) == ("layer2", 1200, "made")
    assert (len(everything["non_finite"]), everything["unlisted"]) == (2 * 2000 + 3 * 800, 0)
    assert len(result["non_finite"]) + result["unlisted"] == len(everything["non_finite"]) > result["unlisted"] > 0
    assert all(result[key] == everything[key] for key in ("first", "first_nan", "headline", "operators", "tensors"))
    assert result["operators"] == 7 * 2000 and "in 4000 operators" in result["notes"][0]
    assert cli.json("scan", long_run, "--step", 1200, status=1)["first"] == result["first"]


@pytest.mark.parametrize("command", [["scan"], ["stats", "--step", "5"], ["compare", "--step", "5"]])
def test_memory_does_not_grow_with_the_steps(cli, long_run, tmp_path, command):
    record(tmp_path, 50, first_nan=30)
    short, long = (peak_memory(cli, *command, *[run] * (1 + (command[0] == "compare"))) for run in (tmp_path, long_run))
    assert long < 3 * short  # all of it would take twenty times as much


def test_the_page_of_a_long_run_shows_the_first_fault(cli, long_run, tmp_path):
    cli("scan", long_run, "--html", tmp_path / "report.html", status=1)
    assert '"first","layer2"]' in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("store", ["files", "pack"])
def test_the_earliest_step_of_any_rank_is_first(tmp_path, store):
    for rank, first_nan in enumerate([190, 170, None]):
        record(tmp_path / f"rank{rank}", 200, first_nan, rank, store)
    result = datadump.scan(tmp_path)
    assert (result.first.device, result.first.step, result.first_nan.step) == (1, 170, 170)


def test_a_mask_that_only_a_much_later_step_gives_away(tmp_path):
    """Nothing in the masking operator's inputs tells, and in step 0 its reader makes a NaN."""
    with datadump.Recorder(tmp_path, STATISTICS, store="pack") as recorder:
        for step in range(100):
            with recorder.step():
                recorder.record("filler", "Add", [X] * 99, X + 1)
                if step in (0, 99):
                    recorder.record("mask", "Custom", 5 * X, masked := 3 * MASKED)
                    recorder.record("softmax", "Softmax", masked, X * (np.nan if step == 0 else 0.25))
    assert datadump.scan(tmp_path).first.op_name == "softmax"


def test_running_out_of_memory_names_the_pack(cli, long_run):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (60 << 20, 60 << 20))

    assert ".ddpack: out of memory" in cli("stats", long_run, preexec_fn=limit, status=2).stderr


def test_a_run_can_be_opened_for_some_steps(long_run):
    assert {tensor.step for tensor in datadump.open_run(long_run, step=[5, 1999])} == {5, 1999}
