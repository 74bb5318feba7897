"""Files after a spreadsheet, a crash or a slip of the hand: nothing passes unchecked, and nothing is lost."""

import os
import shutil
import signal
import subprocess
import tarfile
import time
from pathlib import Path

import numpy as np
import pytest

from helpers.craft import TIME, classic

X = np.float32([1, 2, 3])
HEADER = (
    "Op Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,Min Value,L2Norm Value\n"
)
ROW = f'Add,add1,1,2,{TIME + 5},%s,0,24,float32,"(2,3)",%s\n'
TABLE = HEADER + ROW % ("input", "1.5,-0.25,7.4") + ROW % ("output", "nan,nan,nan")
SAVED_AGAIN = {
    "joined": TABLE + "\ufeff" + TABLE,
    "exponent": TABLE.replace(str(TIME + 5), "1.7E+15"),
    "commas": TABLE.replace(",", ";").replace("2;3", "2,3").replace(".", ","),
    "title": "Run of Monday, second try\n\n" + TABLE.replace(",", "\t").replace("2\t3", "2,3"),
}


@pytest.mark.parametrize("kind", SAVED_AGAIN)
def test_a_table_that_was_saved_again_gives_the_same_answer(cli, tree, kind):
    tree.put("Statistic.CSV", SAVED_AGAIN[kind])
    assert cli.json("scan", tree, status=1)["first"]["op_name"] == "add1"
    assert cli.json("stats", tree)[0]["min"] == -0.25


@pytest.mark.parametrize("row", ["Mul,mul2,3,2,17000\n", ROW % ("output", "big,0,1")])
def test_a_bad_row_costs_only_itself(cli, tree, row):
    result = cli.json("scan", tree.put("statistic.csv", TABLE.replace(HEADER, HEADER + row)), status=2)
    assert result["first"]["op_name"] == "add1"
    assert "line 2" in result["errors"][0]


def test_blank_statistics_are_no_pass(cli, tree):
    assert (
        "output.0 of add1 do not tell"
        in cli("scan", tree.put("statistic.csv", TABLE.replace("nan", "")), status=2).stderr
    )


def test_the_l2_norm_is_compared(cli, tree, golden):
    for each, norm in (golden, 1.5), (tree, 1.6):
        each.put("statistic.csv", TABLE.replace("nan,nan,nan", f"1,0,{norm}"))
    assert "L2 norm 1.6 against 1.5" in cli.json("compare", tree, golden, status=1)["culprit"]["reason"]


def test_a_mapping_that_a_spreadsheet_has_rounded_is_no_pass(cli, tree):
    tree.add("a", [], [X])
    tree.put("1234567890123456789", TABLE)
    tree.put("mapping.csv", f"1.23457E+18,Add.long.1.1.{TIME}.csv\n")
    assert "no row for the file 1234567890123456789" in cli("scan", tree, status=2).stderr


def test_links_to_steps(cli, tree):
    for step in range(3):
        tree.add("a", [], [X], under=f"run/20260101120000/0/net/1/{step}")
    (tree.root / "latest").symlink_to("run/20260101120000/0/net/1/1")
    assert [(each["device"], each["step"]) for each in cli.json("ls", tree)] == [(0, 0), (0, 1), (0, 2)]
    (tree.root / "run/20260101120000/0/net/1/3").symlink_to("elsewhere")
    assert "1/3: it is a link to nothing" in cli("scan", tree, status=2).stderr


def test_a_table_of_a_trace_that_ends_early_gives_way_to_the_log(cli, root, tmp_path):
    [both, *_] = (
        path.parent
        for path in sorted((root / "tests/vectors/op-trace").rglob("*.log"))
        if cli("trace", "races", path.parent, status=None).returncode == 1
        and list(path.parent.rglob("mem_rawtensor_access.csv"))
    )
    trace = shutil.copytree(both, tmp_path / "trace")
    [table] = trace.rglob("mem_rawtensor_access.csv")
    table.write_text("".join(table.read_text().splitlines(keepends=True)[:2]))
    assert "so the log is read" in cli("trace", "races", trace, status=1).stderr


def test_no_output_replaces_an_input(cli, root, tree, golden, tmp_path):
    run, right, graph = tree.put("a.npy", X), golden.put("a.npy", X), tmp_path / "graph.json"
    graph.write_text('{"graph": [{"op": [{"name": "a", "type": "Add"}]}]}')
    (tmp_path / "link").symlink_to(right)
    trace = shutil.copytree(root / "tests/vectors/op-trace/touching", tmp_path / "trace")
    log = next(trace.rglob("*.log"))
    before = [path.read_bytes() for path in (run, right, graph, log)]
    for command in (
        ["compare", tree, golden, "--csv", right],
        ["compare", run, right, "--html", tmp_path / "link"],
        ["compare", run, right, "--graph", graph, "--csv", graph],
        ["scan", tree, "--html", run],
        ["trace", "timeline", trace, "-o", log],
    ):
        assert "is an input of this command" in cli(*command, status=2).stderr
    assert before == [path.read_bytes() for path in (run, right, graph, log)]


def test_an_interrupt_leaves_a_mark_and_no_temporary_file(cli, tree, tmp_path):
    file = tree.put("large.bin", b"")
    os.truncate(file, 8 << 30)
    process = subprocess.Popen(
        [cli.program, "convert", file, "--dtype", "int8", "-o", tmp_path / "out"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a job in the background ignores it
    )
    while int(Path(f"/proc/{process.pid}/io").read_text().split()[3]) < 1 << 20:  # the bytes that it has written
        time.sleep(0.001)
    process.send_signal(signal.SIGINT)
    assert process.wait() == -signal.SIGINT
    [mark] = (tmp_path / "out").iterdir()
    assert f"{mark} says: `datadump convert` stopped halfway" in cli("scan", tmp_path / "out", status=2).stderr


def test_a_mapped_file_that_shrinks_is_an_error_and_no_crash(cli, root, tree):
    [records] = (root / "tests/vectors/kernel-ring/tensor-shapes").glob("*.bin")
    head_size = 56
    file = tree.put(records.name, records.read_bytes() + records.read_bytes()[head_size:] * 2000)
    process = subprocess.Popen([cli.program, "kernel", "print", file], stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    process.stdout.read(1)  # it now waits for the pipe, in the middle of the file
    os.truncate(file, 0)
    assert b"has shrunk" in process.communicate()[1]
    assert process.returncode == 2


@pytest.mark.parametrize(("mode", "kind"), [("w", "a tar archive"), ("w:gz", "compressed with gzip")])
def test_an_archive_is_called_one(cli, tree, tmp_path, mode, kind):
    with tarfile.open(tmp_path / "run.tar", mode) as archive:
        archive.add(tree.add("a", [], [X]))
    assert f"it is {kind}; unpack it" in cli("scan", tmp_path / "run.tar", status=2).stderr


def test_a_graph_that_nests_without_end(cli, tree):
    file = tree.put("a.npy", X)
    assert "nests deeper" in cli("compare", file, file, "--graph", tree.put("g.json", "[" * 10**6), status=2).stderr


def test_names_that_are_not_utf_8(cli, tree, tmp_path):
    odd = os.fsdecode(b"\xff\xfe")
    tree.put(f"{odd}/0/Op.{odd}.1.1.{TIME}", classic([X], [X * np.nan]))
    tree.put(f"{odd}/0/Opdebug.{odd}.1.1.{TIME}", classic([], [np.zeros(2048, np.uint8)]))
    tree.put(f"{odd}/0/{odd}.npy", X)
    reports = ["--html", tmp_path / f"{odd}.html"]
    for command in "ls", "stats", "show":
        assert "\ufffd\ufffd" in str(cli.json(command, tree))
    cli.json("index", tree)
    assert cli.json("scan", tree, *reports, status=1)["first"]["op_name"] == "\ufffd\ufffd"
    assert r"\ufffd\ufffd" in (tmp_path / f"{odd}.html").read_text()
    assert cli.json("compare", tree, tree, *reports)["ok"]
    cli.json("convert", tree, "-o", tmp_path / odd)
    assert np.isnan(np.load(tmp_path / odd / odd / f"0/Op.{odd}.1.1.{TIME}.output.0.npy")).all()
