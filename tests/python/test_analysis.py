"""`scan` and `compare` as functions."""

import dataclasses
import os
import pickle
import signal
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import datadump
from helpers.craft import Tensor, classic

ONES = np.ones((2, 3), np.float32)
NAN = np.where([[0, 0, 0], [0, 1, 0]], np.nan, ONES).astype(np.float32)
VECTORS = Path(__file__).parents[1] / "vectors"


def test_scan(tree, cli):
    tree.add("fine", [ONES], [Tensor(ONES, address=0x1000)])
    assert datadump.scan(tree).ok
    tree.add("log", [Tensor(ONES, address=0x1000)], [Tensor(NAN, address=0x2000)], "Log")
    tree.add("victim", [Tensor(NAN, address=0x2000)], [np.float16([65504])])
    result = datadump.scan(datadump.open_run(tree))
    assert not result.ok
    assert (result.first.op_name, result.first.cause, result.first.tensors[0].coordinates) == ("log", "made", ((1, 1),))
    assert result.non_finite[1].producer.op_name == "log"
    assert [each.op_name for each in result.at_float16_limit] == ["victim"]
    assert str(result).splitlines()[:2] == cli("scan", tree, status=1).stdout.splitlines()[:2]
    table = result.to_dict()
    assert [table[key] for key in ("op_name", "side", "nan_count")] == [["log", "victim"], ["output", "input"], [1, 1]]
    assert datadump.scan(tree, op="fine").to_dict() == {key: [] for key in table}


def test_a_result_is_true_if_it_is_ok_and_shows_itself_in_a_notebook(tree, golden):
    tree.add("<b>log", [ONES], [NAN])
    golden.add("<b>log", [ONES], [ONES])
    assert datadump.scan(golden) and datadump.compare(golden, golden)
    for result in datadump.scan(tree), datadump.compare(tree, golden):
        assert not result
        assert "&lt;b&gt;log" in result._repr_html_() and "<b>log" not in result._repr_html_()


def test_compare(tree, golden, tmp_path):
    for side, y in (tree, ONES * [1, 1, 3]), (golden, ONES * [1, 1, 1]):
        side.add("mul", [ONES], [y], "Mul")
    golden.add("extra", outputs=[ONES])
    result = datadump.compare(tree, golden, metrics="all", csv=tmp_path / "t.csv", html=tmp_path / "r.html")
    assert result.counts == {"match": 1, "mismatch": 1, "unpaired": 1, "error": 0}
    assert (result.culprit.op_name, result.culprit.metrics.max_absolute_error) == ("mul", 2)
    assert result.culprit.worst[0] == datadump.Element(at=(0, 2), actual=3, golden=1)
    assert result.culprit.metrics.golden_mean == 1
    assert result.to_dict()["max_absolute_error"] == [0, 2, None]
    assert "mul:output:0" in (tmp_path / "t.csv").read_text()
    assert result.headline in (tmp_path / "r.html").read_text()
    assert pickle.loads(pickle.dumps(result)).culprit.worst == result.culprit.worst

    assert not datadump.compare(tree, golden, atol=2).ok
    assert datadump.compare(tree, golden, atol=2, allow_unpaired=True).ok
    assert datadump.compare(tree, golden, rtol=2, op="mul").ok


def test_the_function_and_the_command_give_the_same(cli):
    run, golden, graph = (VECTORS / "compare/golden" / name for name in ("run", "npy", "graph.json"))
    printed = cli.json("compare", run, golden, "--graph", graph, status=1)
    result = datadump.compare(run, golden, graph=graph)
    assert (result.headline, result.counts) == (printed["headline"], printed["counts"])
    assert dataclasses.asdict(result.culprit.metrics).items() >= printed["culprit"]["metrics"].items()


def test_an_earlier_run_in_the_same_directory_is_pointed_out(tree, golden):
    golden.add("op", outputs=[ONES])
    tree.add("op", outputs=[NAN], under="20260101000000/0/net/1/0")
    tree.add("op", outputs=[ONES], under="20260101000500/0/net/1/1")
    assert not datadump.scan(tree).notes
    tree.add("op", outputs=[ONES], under="20260101000500/0/net/1/0")
    for result in datadump.scan(tree), datadump.compare(tree, golden):
        assert "more than one run" in str(result)


def test_a_damaged_file_is_never_a_clean_result(tree, golden):
    for side in tree, golden:
        side.add("good", outputs=[ONES])
        side.put(side.file_name("bad"), classic(outputs=[ONES])[: 12 if side is tree else None])
    for call in lambda: datadump.scan(tree), lambda: datadump.compare(tree, golden):
        with pytest.warns(datadump.DumpWarning, match="bad"):
            result = call()
        assert not result.ok
        assert "left out" in str(result)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"metrics": "cosine"}, ValueError, "metrics"),
        ({"rtol": -1}, ValueError, "rtol"),
        ({"atol": np.nan}, ValueError, "atol"),
        ({"graph": "absent.json"}, datadump.Error, "absent.json"),
        ({"op": "absent"}, datadump.Error, "filters match none"),
    ],
)
def test_refusals(tree, options, error, words):
    tree.add("op", outputs=[ONES])
    with pytest.raises(error, match=words):
        datadump.compare(tree, tree, **options)


def add_hole(tree, name, size):
    """A tensor of zeros that takes no disk."""
    file = tree.add(name, outputs=[Tensor(np.zeros(0, np.float32), shape=(size // 4,), size=size)])
    os.truncate(file, file.stat().st_size + size)


@pytest.mark.parametrize("name", ["scan", "compare", "statistics", "numpy", "record"])
def test_long_calls_release_the_gil(tree, tmp_path, name):
    add_hole(tree, "big", 32 << 20)
    run, recorder = datadump.open_run(tree), datadump.Recorder(tmp_path / "recorded")
    call = {
        "scan": lambda: datadump.scan(tree),
        "compare": lambda: datadump.compare(tree, tree),
        "statistics": run.statistics,
        "numpy": lambda: run[0].numpy(copy=True),
        "record": lambda: recorder.record("op", "Op", outputs=array),
    }[name]
    array = np.zeros(8 << 20, np.uint8)

    # With so long an interval, the other thread runs only if the GIL is given up. It notes where this one then is.
    seen, stop, main = set(), threading.Event(), threading.get_ident()

    def watch():
        while not stop.wait(0.0005):
            seen.add(sys._current_frames()[main].f_code.co_name)

    inside = {"scan": "_scan", "compare": "_compare", "record": "_launch"}.get(name, name)
    watcher, interval = threading.Thread(target=watch), sys.getswitchinterval()
    sys.setswitchinterval(1000)
    watcher.start()
    try:
        for _ in range(50):
            if inside not in seen:
                call()
    finally:
        stop.set()
        watcher.join()
        sys.setswitchinterval(interval)
    assert inside in seen


def test_a_signal_ends_a_long_call(tree, tmp_path):
    for number in range(1000):
        add_hole(tree, f"op{number}", 64 << 20)

    def interrupt(*_):
        raise TimeoutError

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        with pytest.raises(TimeoutError):
            datadump.compare(tree, tree, csv=tmp_path / "finished.csv")
    finally:
        signal.signal(signal.SIGALRM, previous)
    assert not (tmp_path / "finished.csv").exists()


def test_the_diagnosis(tree, golden):
    for side, gain in (tree, 2), (golden, 1):
        side.add("first", [ONES], [ONES * 3 * gain])
        side.add("second", [ONES], [ONES + gain])
    result = datadump.compare(tree, golden)
    assert (result.cause, result.pattern, result.culprit.op_name) == ("made", "gain", "first")
    assert [(each.op_name, each.input_error, each.output_error) for each in result.suspects] == [
        ("first", 0, 1),
        ("second", 0, 0.5),
    ]
    assert result.pattern_description in str(result)
    assert datadump.compare(tree, golden, exclude="f*").culprit.op_name == "second"
    assert datadump.compare([tree], golden, exclude=iter(["first"])).first.finding.op_name == "second"


def test_a_mask_counts_only_if_strict(tree, tmp_path):
    tree.add("softmax", [np.float32([0, -np.inf])], [np.float32([1, 0])])
    result = datadump.scan(tree, html=tmp_path / "scan.html")
    assert (result.ok, result.first, result.to_dict()["harmless"]) == (True, None, [True])
    assert result.headline in (tmp_path / "scan.html").read_text()
    assert datadump.scan([tree]).ok
    assert datadump.scan([tree], strict=True).first.finding.op_name == "softmax"


def test_a_damaged_culprit_of_an_overflow(tmp_path):
    with datadump.Recorder(tmp_path, {"dump": {"dump_path": ".", "dump_debug": "on"}}) as recorder:
        recorder.record("m", "Mul", ONES, ONES * np.inf)
    next(tmp_path.rglob("Mul.*")).write_bytes(bytes(20))
    with pytest.warns(datadump.DumpWarning):
        assert datadump.scan(tmp_path).overflows[0].culprit.error_kind == "damaged"
