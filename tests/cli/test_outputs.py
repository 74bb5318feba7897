"""What a command writes replaces nothing of the user's, and tells no more than its source."""

import os
import stat

import numpy as np
import pytest

from helpers.craft import classic

X = np.linspace(1, 2, 64, dtype=np.float32)
STEP = "20260101120000/0/net/1/0"


@pytest.fixture(autouse=True)
def usual_umask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.fixture
def runs(tree, golden):
    tree.add("scale", [X], [2 * X], under=STEP), golden.add("scale", [X], [2 * X], under=STEP)
    return tree, golden


REPORTS = pytest.mark.parametrize(
    "command",
    [["compare", "run", "golden", "--csv"], ["compare", "run", "golden", "--html"], ["scan", "run", "--html"]],
)
COPIES = pytest.mark.parametrize(
    "command",
    [
        *([verb, "run", "-o", "out"] for verb in ("pack", "unpack", "convert")),
        ["compare", "golden", "run", "--csv", "out/result.csv", "--html", "out/report.html"],
        ["scan", "run", "--html", "out/report.html"],
    ],
    ids=lambda command: command[0],
)


def modes_in(directory):
    return {stat.S_IMODE(path.stat().st_mode) for path in directory.rglob("*") if path.is_file()}


@REPORTS
@pytest.mark.parametrize("victim", ["notes.txt", f"run/{STEP}/mapping.csv", "link"])
def test_a_report_replaces_no_other_file(cli, runs, tmp_path, command, victim):
    (tmp_path / "target").write_text("1,mine\n")
    (tmp_path / victim).symlink_to("target") if victim == "link" else (tmp_path / victim).write_text("1,mine\n")
    assert "is not replaced" in cli(*command, victim, status=2).stderr
    assert (tmp_path / victim).read_text() == "1,mine\n"


@REPORTS
def test_a_report_replaces_an_earlier_one_and_keeps_its_mode(cli, runs, tmp_path, command):
    report = tmp_path / "run/report"
    report.touch(0o604)
    cli(*command, report)
    first = report.read_bytes()
    report.write_bytes(first + b"a remark")
    cli(*command, report)
    assert b"a remark" not in report.read_bytes() and stat.S_IMODE(report.stat().st_mode) == 0o604


def test_convert_replaces_its_own_arrays_until_they_are_changed(cli, tree, tmp_path):
    source = tree.put("a.npy", X)
    cli("convert", tree, "-o", "out")
    array = tmp_path / "out/a.output.0.npy"
    array.chmod(0o600)
    np.save(source, X + 1)
    cli("convert", tree, "-o", "out")
    assert np.load(array)[0] == 2 and modes_in(tmp_path / "out") == {0o600}

    np.save(array, X[:3])
    assert "is not replaced" in cli("convert", tree, "-o", "out", status=2).stderr
    assert np.load(array).shape == (3,)
    np.save(array, X + 1)  # as a copy that has lost its stamp
    cli("convert", tree, "-o", "out")


def test_convert_into_its_source_replaces_no_array_that_it_reads(cli, tree):
    source = tree.put("a.npy", X)
    cli("convert", source, "-o", tree)
    np.save(source, X + 1)
    assert "is an input" in cli("convert", tree, "-o", tree, status=2).stderr
    assert np.load(tree.root / "a.output.0.npy")[0] == 1
    cli("scan", tree)


@COPIES
@pytest.mark.parametrize(
    ("closed", "mode", "expected"),
    [(".", 0o755, 0o644), (".", 0o700, 0o600), ("20260101120000/0", 0o750, 0o640), ("file", 0o600, 0o600)],
)
def test_a_copy_is_as_open_as_its_source(cli, runs, tmp_path, command, closed, mode, expected):
    run = runs[0].root
    (next((run / STEP).iterdir()) if closed == "file" else run / closed).chmod(mode)
    cli(*command)
    assert modes_in(tmp_path / "out") == {expected}


@COPIES
def test_a_link_does_not_open_what_it_leads_to(cli, runs, tmp_path, command):
    [dump] = (runs[0].root / STEP).iterdir()
    (tmp_path / "private").mkdir(0o700)
    dump.rename(tmp_path / "private/dump")
    dump.symlink_to(tmp_path / "private/dump")
    cli(*command)
    assert modes_in(tmp_path / "out") == {0o600}


@pytest.mark.skipif(os.geteuid() != 0, reason="it gives a file to another group")
@COPIES
def test_another_group_does_not_get_the_permissions_of_the_sources(cli, runs, tmp_path, command):
    os.chown(runs[0], -1, 4242), runs[0].root.chmod(0o750)
    cli(*command)
    assert modes_in(tmp_path / "out") == {0o600}


def test_an_index_and_what_is_made_from_it_are_as_closed_as_the_files(cli, runs, tmp_path):
    next((runs[0].root / STEP).iterdir()).chmod(0o600)
    cli("index", "run")
    index = runs[0].root / ".datadump-index"
    assert stat.S_IMODE(index.stat().st_mode) == 0o600
    index.chmod(0o644)
    cli("scan", "run", "--html", "out/report.html")
    assert modes_in(tmp_path / "out") == {0o600}


@pytest.mark.parametrize("verb", ["scan", "compare"])
def test_a_page_has_no_absolute_path_and_no_comment(cli, tmp_path, verb):
    def write(name, values):
        directory = tmp_path / "alice's data" / name / "dumps"
        directory.mkdir(parents=True)
        title = "#datadump.call,compute\n#datadump.source,/home/alice/net.py:7: y = x // 2  # token = hf_secret\n"
        header = "Input/Output,Index,Data Size,Data Type,Format,Shape,Max Value,Min Value,Avg Value,Count,Nan Count"
        rows = f"Input,0,16,DT_FLOAT,ND,4,1,1,1,4,0,0,0\nOutput,0,16,DT_FLOAT,ND,4,{values},0,0\n"
        (directory / "Div.op.1.1.5.csv").write_text(f"{title}{header},Negative Inf Count,Positive Inf Count\n{rows}")
        (directory / "Op.damaged.2.1.6").write_bytes(b"?")
        (directory / "Op.onnx.3.1.7").write_bytes(classic([], [X], "/layer/MatMul"))
        (directory / "stray.txt").write_text("?")
        return directory

    run, golden = write("npu", "1,1,nan,4,1"), write("cpu", "1,1,1,4,0")
    flags = ["--csv", tmp_path / "alice's data/npu/dumps/stray.txt/result.csv"] * (verb == "compare")
    said = cli(verb, run, *[golden] * (verb == "compare"), *flags, "--html", "report.html", status=2)
    page = (tmp_path / "report.html").read_text()
    assert "/home/alice/net.py" in said.stdout
    assert "net.py:7: y = x // 2" in page and "/layer/MatMul" in page and "dumps/Op.damaged" in page
    assert not [secret for secret in ("alice", "hf_secret", str(tmp_path)) if secret in page]


@pytest.mark.parametrize("name", ["\u202eexe.txt", "\u2066a\u2069", "\u009b31m", "\udc9b31m", "a\u2028b"])
def test_a_name_cannot_act_on_the_terminal(cli, tree, name):
    tree.put(f"{name}.npy", np.float32([np.nan]))
    raw = os.fsencode(name)
    for command in ["ls"], ["scan"], ["scan", "--json"], ["show"], ["ls", f"--{name}"], ["ls", "--step", name]:
        done = cli(command[0], tree, *command[1:], status=None)
        assert not {raw.decode(errors="replace"), "\u202e", "\u2066", "\u009b", "\ufffd"} & {*done.stdout, *done.stderr}
        assert raw.decode(errors="replace") not in done.stdout + done.stderr
