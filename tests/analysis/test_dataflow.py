"""Edges and order, as scan and compare show them."""

import json

import numpy as np
import pytest

from helpers.craft import TIME
from helpers.device import f16, normal

pytestmark = pytest.mark.sanitized


def test_an_operator_that_works_in_place(device, compare, scan):
    for name, term in ("golden", 1), ("run", 1.5), ("inf", np.inf):
        d, x = device(name), normal(64)
        y = d.ran("double", [x], x * 2)
        y += term
        d.ran("add", [y], y)
        d.ran("negate", [y], -y)
    assert compare("run", "golden")["name"] == "add"
    assert scan(d)["found"] == ("add", "made")


def overwrite(d, is_overwritten, has_gap=False):
    x = normal(3072)
    y = d.ran("norm", [x], x * 2)
    d.ran("intruder", [x], x + 1)
    if has_gap:
        d.skip()
    if is_overwritten:
        y[1000:1016] = 1
    d.ran("split", [y], y + 0)
    d.ran("other_reader", [y], y + 1)
    return d


def test_memory_overwritten_with_finite_values(device, compare, scan, cli):
    scan(overwrite(device("golden"), False), status=0)
    run = overwrite(device("run"), True)
    compared = compare("run", "golden")
    assert (compared["name"], compared["cause"]) == ("split", "overwritten")
    for indexed in False, True:
        if indexed:
            cli("index", run)
        scanned = scan(run)
        assert (scanned["found"], len(scanned["overwritten"]), scanned["non_finite"]) == (
            ("split", "overwritten"),
            1,
            [],
        )
    for explanation in compared["explanation"], scanned["first"]["explanation"]:
        assert "is not what norm wrote" in explanation
        assert "In between ran intruder." in explanation


def test_memory_overwritten_beside_a_mask(device, compare, scan):
    """The mask takes over the minimum and the mean, so only the other values can tell."""
    for name in "golden", "run":
        d, x, is_hidden = device(name), normal(3072), np.arange(3072) % 7 == 0
        y = d.ran("mask", [x, is_hidden], np.where(is_hidden, -np.inf, x))
        y[1002:1006] *= name == "golden"
        d.ran("exp", [y], np.exp(y))
        assert scan(d, status=int(name == "run"))["found"] == (("exp", "overwritten") if name == "run" else None)
    assert compare("run", "golden")["cause"] == "overwritten"


def test_in_a_partial_dump_other_bytes_mean_an_unknown_producer(device, compare, scan):
    overwrite(device("golden"), False, has_gap=True)
    scan(overwrite(device("run"), True, has_gap=True), status=0)
    result = compare("run", "golden")
    assert (result["cause"], result["name"]) == ("input", None)


def test_a_view_at_an_offset(device, compare, scan):
    for name, last in ("golden", 1), ("run", np.nan):
        d, x = device(name), normal(64)
        y = d.ran("producer", [x], np.append(x, np.float32(last)))
        d.ran("reader", [y[32:]], -y[32:])
    assert scan(d)["non_finite"][1]["producer"]["op_name"] == "producer"
    assert [each["op_name"] for each in compare("run", "golden")["suspects"]] == ["producer"]


def test_equal_content_is_an_edge_where_there_are_no_addresses(device, scan):
    d, x = device("run", addresses=False), normal(64)
    y = d.ran("log", [x], np.log(x))
    d.ran("other", [x], x + 1)
    d.ran("negate", [y], -y)
    assert scan(d)["non_finite"][1]["producer"]["op_name"] == "log"


def test_a_reader_stamped_before_its_producer(device, scan, compare):
    for name, function in ("golden", np.abs), ("run", np.log):
        d, x = device(name), normal(8)
        y = d.ran("producer", [x], function(x), time=5)
        d.ran("reader", [y], -y, time=4)
    assert scan(d)["found"] == ("producer", "made")
    assert compare("run", "golden")["name"] == "producer"


def test_what_a_collective_brings_in_was_made_elsewhere(device, scan, compare):
    x = np.ones(16, "f2")
    runs = {}
    for name, gains in ("golden", (1, 1, 1)), ("run", (1, 1, np.nan)), ("overflow", (3e4, 3e4, 3e4)):
        d, parts = runs.setdefault(name, device(name)), [x * np.float16(gain) for gain in gains]
        for n, part in enumerate(parts):
            d.ran("proj", [x], part, under=f"{n}/net/1/0", time=1000 * n)
            total = d.ran("sum", [part], sum(parts), type="HcomAllReduce", under=f"{n}/net/1/0", time=1000 * n + 10)
            d.ran("negate", [total], -total, under=f"{n}/net/1/0", time=1000 * n + 20)
    assert scan(runs["overflow"])["found"] == ("sum", "made")
    for first in scan(runs["run"])["first"], compare("run", "golden")["culprit"]:
        assert (first["op_name"], first["device"]) == ("proj", 2)


def test_a_filter_changes_no_cause(device, scan):
    d, x = device("run"), normal(8)
    y = d.ran("log", [x], np.log(x))
    d.ran("negate", [y], -y)
    assert scan(d, "--side", "output")["found"] == ("log", "made")
    assert scan(d, "--op", "negate")["first"]["producer"]["op_name"] == "log"


def test_a_dump_of_outputs_agrees_with_a_golden_run_of_both_sides(device, compare):
    x = normal(64)
    device("golden").ran("act", [x], np.tanh(x))
    device("run", inputs=False).ran("act", [x], f16(np.tanh(x)))
    assert compare("run", "golden", status=0)["counts"]["unpaired"] == 0


@pytest.fixture
def graph(tmp_path):
    """Writes ATC's JSON. An operator is its name, type, inputs, original names or None, and origin or None."""

    def entry(name, kind, inputs, originals, origin):
        names = (
            [] if originals is None else [{"key": "_datadump_original_op_names", "value": {"list": {"s": originals}}}]
        )
        output = [{"key": "_datadump_origin_name", "value": {"s": origin}}] if origin else []
        return {"name": name, "type": kind, "input": inputs, "attr": names, "output_desc": [{"attr": output}]}

    def write(*operators):
        (tmp_path / "graph.json").write_text(json.dumps({"graph": [{"op": [entry(*each) for each in operators]}]}))
        return "--graph", tmp_path / "graph.json"

    return write


def put_arrays(tree, **arrays):
    for i, (name, x) in enumerate(arrays.items()):
        tree.put(f"{name}.0.{TIME + i}.npy", x)


def test_a_conversion_only_carries_the_name_of_its_neighbour(device, golden, graph, compare):
    x, y, d = normal(1, 16, 10), normal(1, 16, 10, seed=1), device("run")
    flags = graph(
        ("pad", "PadV3", [], None, None),
        ("to_tiles", "TransData", ["pad:0"], [], "conv"),
        ("conv_kernel", "Conv2D", ["to_tiles:0"], ["conv"], None),
        ("from_tiles", "TransData", ["conv_kernel:0"], [], "conv"),
    )
    tiled = d.ran("to_tiles", [d.ran("pad", [], x)], x.copy(), type="TransData", origin="conv")
    d.ran("from_tiles", [d.ran("conv_kernel", [tiled], y)], y.copy(), type="TransData", origin="conv")
    put_arrays(golden, pad=x, conv=y)
    for more in (), flags:
        assert compare("run", "golden", "--allow-unpaired", *more, status=0)["counts"]["mismatch"] == 0


def test_a_cast_that_passes_on_what_it_read_is_innocent(device, golden, graph, compare):
    x, d = normal(10, 5), device("run")
    flags = graph(
        ("concat", "ConcatD", [], ["concat"], None),
        ("axis", "Const", [], ["gather"], None),
        ("gather_kernel", "GatherV2", ["concat:0"], ["gather"], None),
        ("cast", "Cast", ["gather_kernel:0"], [], "gather"),
    )
    wrong = d.ran("gather_kernel", [d.ran("concat", [], x)], x[:, 3].copy())
    d.ran("cast", [wrong], wrong.copy(), type="Cast", origin="gather")
    put_arrays(golden, concat=x, gather=x[:, 4])
    assert compare("run", "golden", "--allow-unpaired", *flags)["name"] == "gather_kernel"


def test_the_graph_gives_a_dump_of_outputs_its_edges(device, golden, graph, compare):
    x, d = normal(256), device("run", inputs=False)
    flags = graph(("x", "Data", [], None, None), ("a", "Op", ["x:0"], None, None), ("b", "Op", ["x:0"], None, None))
    for name, value in ("x", x), ("a", x * 3), ("b", x * 1.005):
        d.ran(name, [], f16(value))
    put_arrays(golden, x=x, a=x, b=x)
    assert [each["op_name"] for each in compare("run", "golden", *flags)["suspects"] if each["cause"]] == ["a", "b"]
