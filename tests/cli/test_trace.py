"""`datadump trace`, and `datadump run --trace`. The sanitized builds run these too."""

import gzip
import json
import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

pytestmark = pytest.mark.sanitized

VECTORS = Path(__file__).resolve().parent.parent / "vectors/op-trace"
CASES = json.loads((VECTORS / "manifest.json").read_text())["cases"]
LOG, TOPOLOGY, TABLE = "device.log", "dyn_topo.txt", "mem_rawtensor_access.csv"
DIAMOND_RACE = [0, 1, "W0", 2, "W0", "RACE_WRITE_WRITE", "ALL_DIMENSIONS_OVERLAP"]


@pytest.fixture
def trace(build, tmp_path):
    def run(*arguments):
        command = [build / "tools/cli/datadump", "trace", *arguments]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)

    return run


@pytest.fixture
def case(tmp_path):
    """Copies a vector to tmp_path/t. Each edit is a file's name and a function of its text, or None to remove it."""

    def copy(name, edits):
        shutil.rmtree(tmp_path / "t", ignore_errors=True)
        directory = shutil.copytree(VECTORS / name, tmp_path / "t")
        for file, edit in edits.items():
            text = (directory / file).read_text()
            (directory / file).unlink()
            if edit:
                (directory / file).write_text(edit(text))
        return directory

    return copy


def conflicts(result):
    def row(race):
        first, second = race["first"], race["second"]
        sides = [first["id"], first["operand"], second["id"], second["operand"]]
        return [first["device_task"], *sides, race["kind"], race["overlap"]]

    return sorted(row(race) for race in json.loads(result.stdout)["races"])


def without(pattern):
    return lambda text: re.sub(f".*{pattern}.*\n", "", text)


def read_timeline(path):
    """The axis, the slices by their task, and the arrows as pairs of tasks. Checks what a viewer relies on."""
    timeline = json.loads(path.read_text())
    events = timeline["traceEvents"]
    slices = sorted((event for event in events if event["ph"] == "X"), key=lambda each: (each["tid"], each["ts"]))
    assert all(a["ts"] + a["dur"] <= b["ts"] for a, b in pairwise(slices) if a["tid"] == b["tid"])
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    ends = {}
    for end in (event for event in events if event["ph"] in "sf"):
        [under] = [each for each in slices if each["tid"] == end["tid"] and 0 <= end["ts"] - each["ts"] < each["dur"]]
        ends.setdefault(end["id"], {})[end["ph"]] = end["ts"], under["args"]["task"]
    assert all(arrow["s"][0] <= arrow["f"][0] for arrow in ends.values())
    by_task = {each["args"]["task"]: each | {"lane": lanes[each["tid"]]} for each in slices}
    return timeline["otherData"]["axis"], by_task, sorted((each["s"][1], each["f"][1]) for each in ends.values())


@pytest.mark.parametrize("vector", CASES, ids=lambda vector: vector["name"])
def test_the_vectors_give_their_races_from_log_and_table_and_their_hung_tasks(trace, vector):
    for source in ("log", "table"):
        result = trace("races", VECTORS / vector["name"], "--from", source, "--json")
        assert (result.returncode, conflicts(result)) == (bool(vector["conflicts"]), sorted(vector["conflicts"]))
    result = trace("hung", VECTORS / vector["name"], "--json")
    hung = [[task[key] for key in ("device_task", "id", "leaf", "core")] for task in json.loads(result.stdout)["hung"]]
    assert (result.returncode, result.stderr, hung) == (bool(hung), "", vector["unfinished"])


@pytest.mark.parametrize(("name", "command"), [("read-write", "races"), ("unfinished-later", "hung")])
def test_the_manual_shows_what_is_printed(trace, root, name, command):
    shown = f"$ datadump trace {command} tests/vectors/op-trace/{name}\n{trace(command, VECTORS / name).stdout}```"
    assert shown in (root / "docs/trace.md").read_text()


def test_files_are_found_at_any_depth_or_named_one_by_one(trace, case, tmp_path):
    directory = case("diamond", {})
    lines = (directory / LOG).read_text().splitlines(keepends=True)
    (directory / LOG).unlink()
    (directory / "deep").mkdir()
    (directory / "deep/device_9.log").write_text("".join(lines[:20]))
    (directory / "deep/device_10.log").write_text("".join(lines[20:]))
    (directory / TABLE).rename(directory / "deep" / TABLE)
    for arguments in (["t"], ["t", "--from", "log"], [f"t/deep/{TABLE}"]):
        assert conflicts(trace("races", *arguments, "--json")) == [DIAMOND_RACE]
    shutil.copy(directory / TOPOLOGY, directory / "deep")
    assert f"both t/deep/{TOPOLOGY} and t/{TOPOLOGY} could be meant" in trace("races", "t").stderr
    assert trace("races", "t", "--topology", f"t/{TOPOLOGY}").returncode == 1


def test_files_as_editors_save_them(trace, case):
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n\r\n").rstrip()

    edits = {
        LOG: saved,
        TABLE: lambda text: saved(text.replace(",", ", ").replace("W", '"W"')),
        TOPOLOGY: lambda text: saved(text.lower()),
    }
    directory = case("diamond", edits)
    for source in ("log", "table"):
        result = trace("races", "t", "--from", source, "--json")
        assert (result.stderr, conflicts(result)) == ("", [DIAMOND_RACE])
    (directory / LOG).write_text((VECTORS / "diamond" / LOG).read_text(), "utf-16")
    assert f"t/{LOG}: the file is UTF-16" in trace("hung", "t").stderr
    (directory / "older.log.gz").write_bytes(gzip.compress(b"#trace:"))
    assert "t/older.log.gz: the file is compressed" in trace("hung", "t").stderr


def test_ids_of_the_old_layout_are_recognised(trace, case):
    def old(text):
        return text.replace("131079", str(2 << 20 | 7))

    case("read-write", {TOPOLOGY: old, TABLE: old})
    for source in ("log", "table"):
        assert [row[1:5] for row in conflicts(trace("races", "t", "--from", source, "--json"))] == [
            [0, "R1", 2 << 20 | 7, "W0"]
        ]


def test_launches_that_reuse_their_numbers_are_kept_apart(trace, case):
    case("diamond", {LOG: lambda text: text + without(r"2,3\},LActFinish")(text), TOPOLOGY: lambda text: text * 2})
    result = trace("races", "t", "--from", "log", "--json")
    assert [race["first"]["launch"] for race in json.loads(result.stdout)["races"]] == [0, 1]
    assert result.stderr == ""
    assert trace("hung", "t").stdout.startswith("task 0-0-2 of launch 1 (id 2, root 0, leaf 3) hung on core 2\n")


def test_a_finish_may_be_logged_before_its_start(trace, case):
    case("diamond", {LOG: lambda text: "".join(reversed(text.splitlines(keepends=True)))})
    assert trace("hung", "t").stdout == "0 of 4 tasks started and never finished\n"
    assert conflicts(trace("races", "t", "--from", "log", "--json")) == [DIAMOND_RACE]


@pytest.mark.parametrize(
    ("command", "edits", "said"),
    [
        ("races", {TABLE: None, LOG: lambda _: "[INFO] hello\n#trace.round.start: a=1\n"}, "no trace events in 1 log"),
        ("hung", {LOG: lambda _: ""}, "no trace events in 1 log"),
        ("timeline", {LOG: without("trace|TRACE")}, "no trace events in 1 log"),
        ("hung", {LOG: None}, "t: no log"),
        ("races", {LOG: None, TABLE: None}, "t: no log and no access table"),
        ("races", {TABLE: None, LOG: without("cast")}, "no task logs its operands"),
        ("hung", {LOG: without("LActStart")}, "no task logs its start"),
        ("races", {TOPOLOGY: None}, "t: no dyn_topo.txt"),
        ("races", {TOPOLOGY: lambda _: ""}, "dyn_topo.txt: the file is empty"),
        ("races", {TOPOLOGY: without("seqNo")}, "but lacks seqNo"),
        ("races", {TABLE: lambda text: text.replace("base", "bass")}, "but lacks base"),
    ],
)
def test_what_cannot_be_judged_is_no_pass(trace, case, tmp_path, command, edits, said):
    case("diamond", edits)
    result = trace(command, "t", *(["-o", "out.json"] if command == "timeline" else []))
    assert (result.returncode, result.stdout) == (2, "")
    assert said in result.stderr
    assert not (tmp_path / "out.json").exists()


@pytest.mark.parametrize(
    ("file", "before", "after", "said"),
    [
        (LOG, 'LActFinish{0}}"', "LActFin", "device.log:12: the event is cut short"),
        (LOG, "LActStart{0}", "LActStart{0,0}", "device.log:2: the arguments of LActStart should be: integer"),
        (LOG, "LUid{0,0,0,0,1},LActStart", "LUid{_,0,0,0,1},LActStart", "device.log:2: the event's id names no task"),
        (LOG, "0x1000}", "0x999}", "device.log:10: the size of the range is not its end minus its begin"),
        (TABLE, "0,0,0,0,0,W,20619064324096", "0,0,0,0,0,W,2.06E+13", ".csv:2: base is '2.06E+13', not a whole"),
        (TABLE, "0,0,0,0,0,W", "0,0,0,9,0,W", ".csv:2: taskId is '9', not the id that"),
        (TABLE, "0,0,0,0,0,W", "0,0,0,0,0,X", ".csv:2: accessType is 'X', not R or W"),
        (TABLE, ",W", ',"W', ".csv:2: a quote is never closed"),
        (TABLE, "[0;0]", "0;0", ".csv:2: offset is '0;0', not a list"),
        (TABLE, "0,0,0,0,0,W", "0,0,9,9,0,W", "the topology has no row for task 0-0-9"),
        (TOPOLOGY, "0,4,-1\n", "0,4,-1\n0,4,0\n", "dyn_topo.txt:6: the row is cut short"),
        (TOPOLOGY, "0,4,-1\n", "0,4,-1\n0,1,0,0,0,0,0,0,0,-1,2\n", "two different rows for task 0-0-1"),
    ],
)
def test_damage_is_named_and_the_rest_is_still_checked(trace, case, file, before, after, said):
    case("diamond", {file: lambda text: text.replace(before, after, 1)})
    result = trace("races", "t", "--from", "log" if file == LOG else "table", "--json")
    assert (result.returncode, conflicts(result)) == (2, [DIAMOND_RACE])
    assert said in result.stderr


@pytest.mark.parametrize(
    ("edits", "status", "said"),
    [
        ({TABLE: lambda text: text.replace("LOCAL,1", "LOCAL,0")}, 2, "output 0 of task 0-0-1 is not concrete"),
        ({TABLE: lambda text: text.replace("[16;16]", "[16;-1073741824]")}, 2, "has a negative offset or extent"),
        ({TABLE: lambda text: text.replace("[0;0]", "[0]")}, 2, "has lists of different lengths"),
        ({TABLE: None, LOG: without(r"1,2\},LActOutcast\{")}, 2, "task 0-0-1 should have 1 operand, but has 0"),
        ({TOPOLOGY: lambda text: text.replace("0,4,-1", "0,4,-1,3")}, 2, "task 0-0-3 waits for itself"),
        ({TOPOLOGY: lambda text: text.replace("0,2,-1,3", "0,2,-1,2,77")}, 0, "no row for 0-0-77, a successor"),
    ],
)
def test_no_races_is_a_pass_only_if_nothing_can_hide_one(trace, case, edits, status, said):
    case("diamond", edits)
    result = trace("races", "t")
    assert result.stdout.startswith("0 races")
    assert (result.returncode, "the check is incomplete" in result.stdout) == (status, status == 2)
    assert said in result.stderr


def test_a_deep_chain_with_one_link_missing_and_the_limit(trace, case):
    count, gap = 5000, 4990
    chain = "".join(f"0,{n}{f',{n + 1}' * (n + 1 not in (gap, count))}\n" for n in range(count))
    writes = "".join(f"0,0,{n},{n},0,W,0,64,[0],[8],[8],LOCAL,1,1\n" for n in range(count) if n < 3 or n >= gap - 2000)
    edits = {
        TOPOLOGY: lambda _: f"seqNo,taskId,successors\n{chain}",
        TABLE: lambda text: text.split()[0] + "\n" + writes,
    }
    case("diamond", edits)
    assert trace("races", "t", "--limit", "0").stdout.splitlines()[-1].startswith(f"{2003 * 10} races among 2013 tasks")
    result = trace("races", "t", "--limit", "2")
    assert (result.returncode, result.stdout.splitlines()[6][:17]) == (1, "More than 2 races")


def test_a_timeline_without_times_says_so_and_keeps_dependencies_in_order(trace, case, tmp_path):
    case("diamond", {LOG: lambda text: "".join(reversed(text.splitlines(keepends=True)))})
    result = trace("timeline", "t", "-o", "out.json")
    assert result.stdout.splitlines() == [
        "4 tasks on 4 cores, with 4 arrows, in out.json",
        "The axis is the order of events, not time: the log lacks timestamps.",
    ]
    axis, slices, arrows = read_timeline(tmp_path / "out.json")
    assert "not time" in (tmp_path / "out.json").read_text()
    assert (axis, [slices[f"0-0-{n}"]["lane"] for n in range(4)]) == ("order", [f"Core {n}" for n in range(4)])
    assert arrows == [("0-0-0", "0-0-1"), ("0-0-0", "0-0-2"), ("0-0-1", "0-0-3"), ("0-0-2", "0-0-3")]


def test_arrows_pass_through_a_task_that_logged_nothing(trace, tmp_path):
    assert trace("timeline", VECTORS / "untraced-hub", "-o", "out.json").returncode == 0
    assert read_timeline(tmp_path / "out.json")[2] == [("0-0-0", "0-1-0")]


def test_a_timeline_with_times_queues_the_tasks_of_a_core_and_stretches_a_hung_one(trace, tmp_path):
    events = [(0, 0, "Start{3}"), (10, 1, "Start{3}"), (20, 2, "Start{4}"), (40, 0, "Finish{3}"), (90, 1, "Finish{3}")]
    line = "[DEBUG] CCECPU(1,a):2026-01-31-23:59:59.999.{:03} 7 Send\n#trace: #LEvent{{LUid{{0,0,0,{},0}},LAct{}}}\n"
    (tmp_path / "a.log").write_text("".join(line.format(*event) for event in events))
    result = trace("timeline", "a.log", "-o", "out.json", "--json")
    assert json.loads(result.stdout).items() >= {"axis": "time", "tasks": 3, "cores": 2, "hung": 1}.items()
    assert "without a topology there are no arrows" in result.stderr
    slices = read_timeline(tmp_path / "out.json")[1].values()
    assert [(each["name"], each["ts"], each["dur"]) for each in slices] == [
        ("0-0-0", 0, 40), ("0-0-1", 40, 50), ("0-0-2 (hung)", 20, 70),
    ]  # fmt: skip


@pytest.fixture
def run_traced(build, tmp_path):
    def run(plan, *flags):
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        command = [build / "tools/cli/datadump", "run", "plan.json", "-o", "dumps", "--trace", "t", *flags]
        return subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)

    return run


@pytest.mark.parametrize("flags", [[], ["--tdump"], ["--config", "acl.json"]])
def test_the_software_device_writes_a_trace_that_every_command_reads(run_traced, trace, tmp_path, flags):
    (tmp_path / "acl.json").write_text(json.dumps({"dump": {"dump_path": ".", "dump_list": [{"model_name": "net"}]}}))
    shapes = {"a": [2, 3], "b": [4], "scalar": [], "empty": [0, 2]}
    tasks = [
        {"name": "fill", "outputs": ["a"]},
        {"name": "left", "inputs": ["a", "empty"], "outputs": ["b"], "tiling": "scalar", "stream": 1},
        {"name": "right", "inputs": ["a"], "stream": 2},
        {"name": "again", "inputs": ["a"], "outputs": ["a"]},
    ]
    tensors = {name: {"dtype": "float32", "shape": shape} for name, shape in shapes.items()}
    plan = {"model": "net", "steps": 2, "tensors": tensors, "tasks": tasks}
    result = run_traced(plan, *flags)
    assert result.returncode == 0, result.stderr

    result = trace("races", "t")
    assert (result.stdout, result.stderr) == ("0 races among 8 tasks with 16 operands, from the log\n", "")
    assert trace("hung", "t").returncode == 0
    assert trace("timeline", "t", "-o", "out.json").returncode == 0
    axis, slices, arrows = read_timeline(tmp_path / "out.json")
    assert (axis, slices["1-0-2"]["lane"], slices["1-0-2"]["args"]["function"]) == ("time", "Core 2", "net")
    assert slices["0-0-1"]["args"]["input 0"].startswith("[0:2, 0:3] of [2, 3] at 0x")
    edges = [(0, 1), (0, 2), (0, 3), (1, 3), (2, 3)]
    assert arrows == [(f"{step}-0-{a}", f"{step}-0-{b}") for step in (0, 1) for a, b in edges]

    topology = tmp_path / "t" / TOPOLOGY
    topology.write_text(topology.read_text().replace("0,2,0,0,0,2,0,0,0,-1,1,3\n", "0,2,0,0,0,2,0,0,0,-1,0\n"))
    assert [row[:5] for row in conflicts(trace("races", "t", "--json"))] == [[0, 2, "R0", 3, "W0"]]

    result = run_traced(plan)
    assert (result.returncode, "t already holds a trace" in result.stderr) == (2, True)


def test_the_trace_of_a_killed_run_names_the_task_that_was_running(run_traced, trace, tmp_path):
    (tmp_path / "k.c").write_text("#include <signal.h>\nunsigned stuck(void) { return raise(SIGKILL); }\n")
    subprocess.run(["cc", "-shared", "-fPIC", "k.c", "-o", "k.so"], cwd=tmp_path, check=True)
    assert run_traced({"library": "k.so", "tasks": [{"name": "a"}, {"name": "b", "kernel": "stuck"}]}).returncode < 0
    result = trace("hung", "t")
    assert (result.returncode, result.stderr) == (1, "")
    assert result.stdout.startswith("task 0-0-1 (id 1, root 0, leaf 1, in model) hung on core 0\n1 of 2 tasks")
