"""A run that lacks dumps is no pass, for any reader, and nor is a copy of it."""

import os
import resource
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import datadump

X = np.ones(8)
STORES = pytest.mark.parametrize("store", ["files", "pack"])


def script(build, directory, text):
    environment = os.environ | {"PYTHONPATH": str(build / "tools/python")}
    command = [sys.executable, "-c", "import numpy as np, datadump\n" + textwrap.dedent(text)]
    return subprocess.run(command, cwd=directory, env=environment, capture_output=True, text=True, timeout=60)


def lose_a_dump(build, directory, store, largest_file=50_000):
    done = script(
        build,
        directory,
        f"""
        import resource
        with datadump.Recorder("run", store="{store}") as recorder:
            recorder.record("small", "A", [], np.ones(8))
            resource.setrlimit(resource.RLIMIT_FSIZE, ({largest_file}, {largest_file}))
            recorder.record("large", "B", [], np.full(100_000, np.nan))
        """,
    )
    assert "1 of the dumps failed" in done.stderr
    return directory / "run"


@STORES
def test_every_reader_reports_a_lost_dump(build, cli, tmp_path, store):
    run = lose_a_dump(build, tmp_path, store)
    for command in ["ls"], ["stats"], ["show"], ["scan"], ["index"], ["scan"], ["compare", run]:
        assert "dumps are lost, the first in step 0" in cli(*command, run, status=2).stderr
    with pytest.warns(datadump.DumpWarning, match="incomplete"):
        scan, comparison, _ = datadump.scan(run), datadump.compare(run, run), datadump.open_run(run)
    assert (scan.ok, scan.cut_short, comparison.ok) == (False, True, False)
    assert scan.headline.startswith("The run is incomplete") and comparison.headline.startswith("A run is incomplete")


@STORES
def test_a_mark_needs_no_room(build, cli, tmp_path, store):
    assert "as on a full disk" in cli("scan", lose_a_dump(build, tmp_path, store, 0), status=2).stderr


@STORES
@pytest.mark.parametrize("command", ["pack", "unpack", "convert"])
def test_a_copy_of_a_run_with_holes_has_them_too(build, cli, tmp_path, store, command):
    run = lose_a_dump(build, tmp_path, store)
    [part] = run.glob("*/0/model/*/0" if store == "files" else "*/0/model/*/*.ddpack")
    for number, source in enumerate([run, part]):
        cli(command, source, "-o", tmp_path / f"copy{number}", status=2)
        assert "incomplete" in cli("scan", tmp_path / f"copy{number}", status=2).stderr


def test_a_mark_is_where_the_tools_of_cann_pass_over_it(build, tmp_path):
    """They convert each file of a step, and take the greatest name beside the steps for the last one."""
    [model] = lose_a_dump(build, tmp_path, "files").glob("*/0/model/*")
    names = [path.name for path in model.iterdir()]
    assert len(names) == 2 and max(names) == "0"
    assert [path.name.split(".")[1] for path in (model / "0").iterdir()] == ["small"]


@STORES
def test_a_buffered_writer_that_was_killed(build, cli, tmp_path, store):
    text = f"""
        import os, time
        recorder = datadump.Recorder("run", buffer="4M", store="{store}")
        recorder.record("first", "A", [], np.ones(8))
        os.kill(os.getpid(), 9)
        """
    assert script(build, tmp_path, text).returncode == -9
    assert "its writer was killed" in cli("scan", tmp_path / "run", status=2).stderr


@STORES
def test_a_new_recording_is_not_held_to_the_holes_of_an_old_one(build, cli, tmp_path, store):
    run = lose_a_dump(build, tmp_path, store)
    with datadump.Recorder(run, store=store) as recorder:
        recorder.record("small", "A", [], X)
    cli("scan", run)


@pytest.mark.parametrize("command", ["pack", "unpack", "convert"])
def test_a_copy_that_stopped_halfway(cli, tmp_path, command):
    with datadump.Recorder(tmp_path / "run", store="pack" if command == "unpack" else "files") as recorder:
        recorder.record("small", "A", [], X)
        recorder.record("large", "B", [], np.full(100_000, np.nan))

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    copy = tmp_path / "copy"
    subprocess.run([cli.program, command, tmp_path / "run", "-o", copy], preexec_fn=limit, capture_output=True)
    assert f"`datadump {command}` stopped halfway" in cli("scan", copy, status=2).stderr
    if command == "convert":
        cli(command, tmp_path / "run", "-o", copy, "--op", "small")
        cli("scan", copy, status=2)
        cli(command, tmp_path / "run", "-o", copy)
        cli("scan", copy, status=1)


def test_the_softmax_of_a_row_that_is_all_masked_has_its_tensors_kept(tmp_path):
    scores = np.zeros((4, 4), np.float32)
    masked, weights = scores.copy(), scores.copy()
    masked[3], weights[3] = -np.inf, np.nan
    config = {"dump": {"dump_list": [{}], "dump_mode": "all", "dump_data": "stats"}}
    with datadump.Recorder(tmp_path, config, on_nonfinite="dump") as recorder:
        recorder.record("mask", "MaskedFill", scores, masked)
        recorder.record("softmax", "Softmax", masked, weights)
        recorder.record("next", "Mul", weights, weights * 2)
    run = datadump.open_run(tmp_path)
    assert np.isneginf(run.tensor("softmax", "input.0").numpy()[3]).all()
    with pytest.raises(datadump.Error, match="only statistics"):
        run.tensor("next", "output.0").numpy()
