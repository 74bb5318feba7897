"""`datadump run --config`: the subscriber on the software device, and the commands that read what it writes."""

import json
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.sanitized

X = np.array([[1, 2], [3, 20000]], np.float16)
LONG_NAME = "scope/" * 50 + "last"
TASKS = [
    {
        "name": "a/double",
        "type": "Add",
        "kernel": "add",
        "inputs": ["x.npy", "x.npy"],
        "outputs": ["y"],
        "fused": ["old"],
    },
    {"name": "again", "type": "Add", "kernel": "add", "inputs": ["y", "y"], "outputs": ["y"], "stream": 1},
    {"name": LONG_NAME, "outputs": ["x.npy"]},
]
# It has one input too few.
FAILING = {"name": "bad", "kernel": "add", "inputs": ["y"], "outputs": ["x.npy"], "tiling": "t.npy", "tiling_key": 7}


@pytest.fixture
def datadump(build, tmp_path):
    def run(*arguments):
        command = [build / "tools/cli/datadump", *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env={}, timeout=60)

    return run


@pytest.fixture
def run(build, tmp_path, datadump):
    """Runs two steps of the tasks, with these members of `dump`. Dumps go to tmp_path/out."""
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "t.npy", np.array([1, 255], np.uint8))
    (tmp_path / "out").mkdir()

    def run_plan(dump, *flags, tasks=TASKS):
        plan = {"library": str(build / "tools/simulator/demo/libdemo_kernels.so"), "steps": 2, "tasks": tasks}
        plan["tensors"] = {"y": {"dtype": "float16", "shape": [2, 2]}}
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        (tmp_path / "acl.json").write_text(json.dumps({"dump": {"dump_path": "out"} | dump}))
        return datadump("run", "plan.json", "--config", "acl.json", *flags)

    return run_plan


def stems(directory):
    return sorted(f"{path.parent.name}/{path.name.rsplit('.', 1)[0]}" for path in directory.rglob("*.*"))


def test_the_file_selects_and_what_matched_nothing_is_named(run, tmp_path):
    result = run({"dump_step": "1", "dump_list": [{"layer": ["old", "a_double"]}]})
    [directory] = tmp_path.glob("out/*/0")
    assert (result.returncode, result.stdout) == (0, f"1 file of 2 steps in {directory.relative_to(tmp_path)}\n")
    assert (
        result.stderr == "datadump: warning: layer 'a_double' matched no operator that ran; did you mean 'a/double'?\n"
    )
    assert stems(directory) == ["1/Add.a_double.0.0"]


def test_a_refused_file_runs_nothing_and_output_replaces_dump_path(run, tmp_path):
    dump = {"dump_path": "nowhere", "dump_list": [{"layer": ["again"]}]}
    refused = run(dump)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "[EP0003]" in refused.stderr
    assert run(dump, "-o", "made/here").returncode == 0
    assert stems(tmp_path / "made/here") == ["0/Add.again.1.1", "1/Add.again.1.1"]


def test_dumps_that_fail_do_not_stop_the_run(run):
    result = run({"dump_list": [{}]}, "-o", "x.npy", "--json")
    answer = json.loads(result.stdout)
    assert (result.returncode, answer["steps"], answer["files"], answer["failed_dumps"]) == (2, 2, 0, 6)
    assert "cannot dump again: cannot create directory x.npy/" in result.stderr


def test_an_overflow_is_a_finding(run, tmp_path):
    result = run({"dump_debug": "on", "dump_step": "1"})
    assert (result.returncode, result.stdout.splitlines()[1:]) == (1, ["1 overflow, the first in again at step 1"])
    assert stems(tmp_path / "out") == ["1/Add.again.1.1", "1/Opdebug.Node_OpDebug.1.1"]


def test_a_failing_kernel_is_dumped_and_logged(run, tmp_path):
    result = run({"dump_scene": "aic_err_norm_dump"}, "--json", tasks=[TASKS[0], FAILING, TASKS[1]])
    [path] = tmp_path.glob("out/extra-info/data-dump/0/add.bad.1.*")
    assert (result.returncode, tmp_path / json.loads(result.stdout)["exception_dump"]) == (2, path)
    assert path.read_bytes().endswith((X * 2).tobytes() + X.tobytes())
    for line in ("node_name:bad, node_type:add,", "dev_func:add\n", "tiling_key:7\n", "tiling_data:0x01 0xff \n"):
        assert f"[AIC_INFO] {line}" in result.stderr
    assert result.stderr.endswith("step 0: tasks[1] (bad): its kernel returned 1\n")


EVERY_KIND = {
    "data": {"dump_mode": "all", "dump_list": [{}]},
    "stats": {"dump_mode": "all", "dump_list": [{}], "dump_data": "stats"},
    "some stats": {"dump_list": [{}], "dump_data": "stats", "dump_stats": ["Max", "L2norm"]},
    "watcher": {"dump_scene": "watcher", "dump_list": [{"watcher_nodes": ["a/double"]}]},
    "overflow": {"dump_debug": "on"},
    "norm": {"dump_scene": "aic_err_norm_dump"},
    "brief": {"dump_scene": "aic_err_brief_dump"},
}


@pytest.mark.parametrize("kind", EVERY_KIND)
def test_the_reading_commands_take_every_file_that_is_written(run, datadump, tmp_path, kind):
    run(EVERY_KIND[kind], tasks=[*TASKS, FAILING | {"workspace": 16}])
    paths = [path for path in (tmp_path / "out").rglob("*") if path.is_file() and path.name != "mapping.csv"]
    assert paths
    for path in paths:
        shown = datadump("show", path)
        assert (shown.returncode, shown.stderr) == (0, "")

    listing = datadump("ls", "out", "--long")
    assert (listing.returncode, listing.stderr) == (0, "")
    # A joined pair of statistics files is listed under the name of the first.
    assert sum(path.name not in listing.stdout for path in paths) == (kind == "stats")
    stats = datadump("stats", "out")
    assert (stats.returncode, stats.stderr) == (0, "")
    scan = datadump("scan", "out")
    if kind == "brief":  # it has no types
        assert (scan.returncode, "nothing in its 1 dump tells" in scan.stderr) == (2, True)
    else:
        assert (scan.returncode, scan.stderr) == (1, "")
    if "stats" not in kind:
        converted = datadump("convert", "out", "-o", "arrays")
        assert converted.returncode == 0, converted.stderr
        assert any((tmp_path / "arrays").rglob("*.npy"))


@pytest.mark.parametrize("kind", ["data", "stats", "overflow"])
def test_a_scan_blames_the_operator_that_overflowed_in_place(run, datadump, kind):
    run(EVERY_KIND[kind])
    first = json.loads(datadump("scan", "out", "--json").stdout)["first"]
    assert (first["op_name"], first["step"], first["cause"]) == ("again", 0, "made")


def test_converted_arrays_have_the_values_of_the_run(run, datadump, tmp_path):
    run(EVERY_KIND["data"] | {"dump_step": "0"}, tasks=TASKS[:2])
    assert datadump("convert", "out", "-o", "arrays").returncode == 0
    arrays = {path.name.split(".", 5)[5]: np.load(path) for path in (tmp_path / "arrays").rglob("Add.again.*.npy")}
    assert arrays["input.1.npy"].tolist() == [[2, 4], [6, 40000]]
    assert arrays["output.0.npy"].tolist() == [[4, 8], [12, np.inf]]
