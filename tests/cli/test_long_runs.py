"""The settings for long runs, through the plugin and through the subscriber."""

import json
import os
import re
import resource
import signal
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.sanitized

X = np.linspace(1, 2, 5000, dtype=np.float32)
PACK = {"DATADUMP_STORE": "pack"}


@pytest.fixture(params=["plugin", "subscriber"])
def dump(request, cli, tmp_path):
    """Dumps a chain of operators, given each one's output for each step."""

    def run(name, outputs, data="tensor", mode="all", status=0, **variables):
        tensors = {"x": {"file": "x.npy"}}
        np.save(tmp_path / "x.npy", X)
        for op, steps in outputs.items():
            for step, array in enumerate(steps):
                np.save(tmp_path / f"{op}{step}.npy", array)
            tensors[op] = {"file": [f"{op}{step}.npy" for step in range(len(steps))]}
        tasks = [{"name": op, "inputs": [last], "outputs": [op]} for last, op in zip(tensors, outputs, strict=False)]
        plan = {"steps": len(steps), "data": data, "mode": mode, "tensors": tensors, "tasks": tasks}
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        config = {"dump": {"dump_path": ".", "dump_list": [{}], "dump_data": data, "dump_mode": mode}}
        (tmp_path / "acl.json").write_text(json.dumps(config))
        (tmp_path / name).mkdir(exist_ok=True)
        flags = ["--config", "acl.json"] if request.param == "subscriber" else []
        run.result = cli(
            "run", "plan.json", "-o", name, *flags, cwd=tmp_path, env=os.environ | variables, status=status
        )
        return tmp_path / name

    return run


def chain(steps=3):
    return {op: [X * scale + step for step in range(steps)] for op, scale in (("a", 2), ("b", 3), ("c", 4))}


def names_and_ends(directory):
    """Without times and addresses, which differ from run to run."""
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    end = {True: slice(None), False: slice(-2 * X.nbytes, None)}
    return [
        (re.sub(r"\d{14,}", "", str(path.relative_to(directory))), path.read_bytes()[end[path.suffix == ".csv"]])
        for path in files
    ]


@pytest.mark.parametrize("data", ["tensor", "stats"])
@pytest.mark.parametrize("buffer", ["0", "1mb"])
def test_a_pack_unpacks_to_the_files_that_would_have_been_dumped(dump, cli, tmp_path, data, buffer):
    files = dump("files", chain(), data)
    pack = dump("pack", chain(), data, DATADUMP_STORE="Pack", DATADUMP_BUFFER=buffer)
    assert dump.result.stdout.startswith("9 files of 3 steps")
    [only] = (path for path in pack.rglob("*") if path.is_file())
    assert only.stat().st_size < (18 * 200 if data == "stats" else 11 * X.nbytes)
    assert cli("compare", pack, files).stderr == ""
    cli("unpack", pack, "-o", tmp_path / "back")
    assert names_and_ends(tmp_path / "back") == names_and_ends(files)


def test_hashes_show_where_runs_first_differ_when_statistics_do_not(dump, cli):
    golden = dump("golden", chain(), "stats", **PACK)
    assert cli.json("compare", dump("same", chain(), "stats", **PACK), golden)["first_other_bytes"] is None
    changed = chain()
    changed["b"][1] = changed["b"][1][::-1].copy()
    changed["c"][1][7] = np.nextafter(changed["c"][1][7], np.float32(0))
    run = dump("run", changed, "stats", **PACK)

    result = cli.json("compare", run, golden)
    assert [result["first_other_bytes"][key] for key in ("op_name", "step", "slot")] == ["b", 1, "output.0"]
    assert result["culprit"] is None
    assert result["headline"].startswith("The statistics agree, but the runs first differ at b ")
    exact = cli.json("compare", run, golden, "--rtol", 0, "--atol", 0, status=1)
    assert (exact["culprit"]["op_name"], exact["culprit"]["step"]) == ("b", 1)


def test_integers_with_other_bytes_are_a_mismatch(dump, cli):
    ids = np.arange(100, dtype=np.int32)
    run, golden = (dump(name, {"ids": [each]}, "stats", **PACK) for name, each in (("run", ids[::-1]), ("golden", ids)))
    assert cli.json("compare", run, golden, status=1)["culprit"]["op_name"] == "ids"


@pytest.mark.parametrize("store", ["files", "pack"])
def test_a_run_that_met_its_budget_is_never_clean(dump, cli, tmp_path, store):
    whole = dump("whole", chain(6))
    run = dump("run", chain(6), DATADUMP_STORE=store, DATADUMP_MAX_SIZE="200KiB", DATADUMP_BUFFER="1M")
    assert dump.result.stderr.count("DATADUMP_MAX_SIZE") == 1
    assert dump.result.stdout.startswith(f"{len(cli.json('ls', run, status=2))} files of 6 steps")
    for command in ["scan", run], ["compare", run, whole, "--allow-unpaired"], ["compare", whole, run]:
        result = cli.json(*command, status=2)
        assert (result["ok"], result["cut_short"]) == (False, True)
        assert "cut short" in result["headline"]
        assert "DATADUMP_MAX_SIZE" in result["errors"][0]
    cli("pack" if store == "files" else "unpack", run, "-o", tmp_path / "converted")
    assert "DATADUMP_MAX_SIZE" in cli("stats", tmp_path / "converted", status=2).stderr


@pytest.mark.parametrize("store", ["files", "pack"])
@pytest.mark.parametrize("mode", ["all", "output"])
def test_the_operator_that_makes_a_nan_gets_its_tensors_too(dump, cli, tmp_path, store, mode):
    outputs = chain(4)
    for step in 1, 2, 3:
        outputs["b"][step][3] = outputs["c"][step][3] = np.nan
    plain = dump("plain", outputs, "stats", mode)
    run = dump("run", outputs, "stats", mode, DATADUMP_STORE=store, DATADUMP_ON_NONFINITE="dump")
    assert "b has made a NaN" in dump.result.stderr

    written = cli.json("convert", run, "-o", tmp_path / "npy")
    [read, made] = (np.load(each["file"]) for each in written)
    np.testing.assert_array_equal([read, made], [outputs["a"][1], outputs["b"][1]])

    def findings(path):
        return [
            (each["op_name"], each["step"], each["cause"]) for each in cli.json("scan", path, status=1)["non_finite"]
        ]

    assert findings(run) == [("b", 1, "made"), *findings(plain)[1:]]
    assert cli.json("scan", run, status=1)["first"]["tensors"][0]["coordinates"] == [[3]]
    assert cli.json("compare", run, plain)["counts"]["unpaired"] == 0


@pytest.mark.parametrize("variable", ["STORE", "BUFFER", "MAX_SIZE", "MIN_FREE", "ON_NONFINITE"])
def test_a_setting_that_cannot_be_parsed_is_refused_by_name(dump, variable):
    run = dump("run", chain(1), status=2, **{f"DATADUMP_{variable}": "12 parsecs"})
    assert f"DATADUMP_{variable}: '12 parsecs' is n" in dump.result.stderr
    assert list(run.iterdir()) == []


@pytest.mark.parametrize("store", ["files", "pack"])
def test_a_second_run_into_one_folder_does_not_pass_for_the_first(dump, cli, store):
    golden = dump("golden", chain(1))
    assert cli("scan", dump("run", chain(1), DATADUMP_STORE=store), "--no-index").stderr == ""
    run = dump("run", chain(1) | {"c": [X * np.nan]}, DATADUMP_STORE=store)
    assert "more than one run" in cli("compare", run, golden, "--allow-unpaired", status=None).stderr


def test_the_operator_that_overflowed_is_replayed_from_a_pack_of_statistics(build, cli, tmp_path):
    np.save(tmp_path / "x.npy", np.float16([[1, 60000]]))
    library = str(build / "tools/simulator/demo/libdemo_kernels.so")
    tasks = [{"name": "sum", "kernel": "add", "inputs": ["x.npy", "x.npy"], "outputs": ["y"]}]
    plan = {
        "data": "stats",
        "library": library,
        "tensors": {"y": {"dtype": "float16", "shape": [1, 2]}},
        "tasks": tasks,
    }
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    cli("run", "plan.json", "-o", "run", cwd=tmp_path, env=os.environ | PACK | {"DATADUMP_ON_NONFINITE": "dump"})
    assert "match" in cli("replay", tmp_path / "run", "--op", "sum", "--library", library, "--kernel", "add").stdout


def test_processes_share_a_dump_path(cli, tmp_path):
    np.save(tmp_path / "x.npy", X)
    for rank in range(4):
        tasks = [{"name": f"rank{rank}_{i}", "stream": rank, "outputs": ["x.npy"]} for i in range(10)]
        (tmp_path / f"{rank}.json").write_text(json.dumps({"steps": 5, "tasks": tasks}))
    commands = ([cli.program, "run", f"{rank}.json", "-o", "run"] for rank in range(4))
    processes = [subprocess.Popen(command, cwd=tmp_path, env=os.environ | PACK) for command in commands]
    assert [process.wait() for process in processes] == [0] * 4
    assert len(list((tmp_path / "run").rglob("*.ddpack"))) == 4
    assert cli.json("scan", tmp_path / "run")["operators"] == 200


@pytest.mark.parametrize("on_error", ["fail", "continue"])
def test_a_write_that_fails_behind_the_buffer_fails_the_run(cli, tmp_path, on_error):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    np.save(tmp_path / "x.npy", X)
    (tmp_path / "plan.json").write_text('{"tasks": [{"name": "a", "outputs": ["x.npy"]}]}')
    variables = os.environ | PACK | {"DATADUMP_BUFFER": "1M", "DATADUMP_ON_ERROR": on_error}
    result = cli("run", "plan.json", "-o", "run", cwd=tmp_path, env=variables, preexec_fn=limit_files, status=2)
    assert "an earlier dump is lost" in result.stderr
    assert ("the unload failed" if on_error == "fail" else "only 0 of 1 dumps") in result.stderr
