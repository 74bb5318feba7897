"""What `datadump compare` pairs with what, and whom it blames."""

import json

import numpy as np
import pytest

from helpers.craft import TIME, Tensor, classic, fractal_nz, nano, nc1hwc0

pytestmark = pytest.mark.sanitized


def value(number, dtype=np.float32):
    return np.arange(1, 7, dtype=dtype).reshape(2, 3) * dtype(number)


def verdicts(result):
    return [(row["op_name"], row["slot"], row["verdict"]) for row in result["tensors"]]


def test_trees_pair_by_device_model_step_and_occurrence(cli, tree, golden):
    places = [(device, model, step) for device in (0, 1) for model in "ab" for step in (2, 10)]
    for side, clock, order, first_id in (tree, 20240101000000, 1, 1), (golden, 20250101000000, -1, 7):
        for number, (device, model, step) in list(enumerate(places))[::order]:
            for occurrence in range(2):
                wrong = side is tree and (device, model, step, occurrence) == (1, "a", 10, 0)
                under = f"{clock}/{device}/{model}/{first_id + (model == 'b')}/{step}"
                side.add("loop/op", outputs=[value((2 * number + occurrence + 1) * (9 if wrong else 1))], under=under)
    result = cli.json("compare", tree, golden, status=1)
    assert result["counts"] == {"match": 15, "mismatch": 1, "unpaired": 0, "error": 0}
    assert [result["culprit"][key] for key in ("device", "model", "step", "occurrence")] == [1, "a", 10, 0]
    assert len(cli.json("compare", tree, golden, "--step", 2, "--device", "1")["tensors"]) == 4


def test_a_lone_device_or_model_may_differ_but_a_step_only_if_it_is_named(cli, tree, golden):
    tree.add("op", outputs=[value(1)], under="0/net_fp16/1/3")
    golden.add("op", outputs=[value(1)], under="5/net/2/3")
    assert "comparing device 0 with device 5" in cli("compare", tree, golden).stderr
    (golden.root / "5/net/2/3").rename(golden.root / "5/net/2/4")
    assert "only step 3 and the golden side only step 4" in cli("compare", tree, golden, status=2).stderr
    cli("compare", tree.root / "0/net_fp16/1/3", golden.root / "5/net/2/4")


def test_golden_files_without_steps_serve_every_step_or_one_each(cli, tree, golden):
    for step in range(2):
        tree.add("a/same", outputs=[value(1)], under=f"0/net/1/{step}")
        tree.add("a/grows", outputs=[value(step + 1)], under=f"0/net/1/{step}")
        golden.put(f"a_grows.0.{TIME + step}.npy", value(step + 1))
    golden.put("a_same.npy", value(1))
    assert cli.json("compare", tree, golden)["counts"]["match"] == 4


def test_names_that_files_spell_alike(cli, tree, golden):
    for side, names in (tree, ["a/b", "a.b"]), (golden, ["a.b", "a/b"]):
        for name in names:
            side.add(name, outputs=[value(ord(name[1]))])
    assert cli.json("compare", tree, golden)["counts"]["match"] == 2


def test_a_file_name_without_the_scope_that_its_head_has(cli, tree, golden):
    tree.put(tree.file_name("op"), classic(outputs=[value(1)], name="net/op"))
    golden.put(golden.file_name("op"), nano([value(1)]))
    cli("compare", tree, golden, "--op", "op")
    cli("compare", golden, tree)


def test_unpaired_tensors_are_listed_and_fail_unless_allowed(cli, tree, golden):
    tree.add("both", outputs=[value(1), value(2)])
    tree.add("ours", outputs=[value(1)])
    golden.add("theirs", outputs=[value(1)])
    assert "nothing in" in cli("compare", tree, golden, "--allow-unpaired", status=2).stderr
    golden.add("both", outputs=[value(1)])
    unpaired = [each[:2] for each in verdicts(cli.json("compare", tree, golden, status=1)) if each[2] == "unpaired"]
    assert unpaired == [("both", "output.1"), ("ours", "output.0"), ("theirs", "output.0")]
    assert "only on the golden side" in cli("compare", tree, golden, "--allow-unpaired").stdout


def test_the_first_operator_whose_inputs_agree_is_blamed(cli, tree, golden):
    for side, fault in (tree, 2), (golden, 1):
        side.add("fine", [value(1)], [value(2)])
        side.add("faulty", [value(2)], [value(3 * fault)], type="Mul")
        side.add("victim", [value(3 * fault)], [value(400 * fault)])
    lines = cli("compare", tree, golden, status=1).stdout.splitlines()
    assert lines[:2] == ["First operator at fault: faulty (Mul)", "  Its inputs agree and its output does not."]
    assert lines[6].split() == ["[1,2]", "36", "18"]
    lines = cli("compare", tree, golden, "--op", "victim", status=1).stdout.splitlines()
    assert lines[0] == "First operator at fault: faulty (Mul)"  # a filter changes no verdict


def test_a_cast_is_not_blamed_for_the_rounding_of_its_input(cli, tree, golden):
    exact = value(1.001)
    tree.add("cast", [exact.astype(np.float16)], [exact.astype(np.float16).astype(np.float32)])
    golden.add("cast", [exact], [exact])
    cli("compare", tree, golden)


def test_layouts_types_and_kinds_of_file_may_differ(cli, tree, golden):
    nchw = np.random.RandomState(0).randint(-9, 9, (2, 19, 3, 5)).astype(np.float16)
    nhwc = nchw.transpose(0, 2, 3, 1)
    tree.put(tree.file_name("nz"), nano([Tensor(fractal_nz(nchw, np.nan), "FRACTAL_NZ", nchw.shape)]))
    golden.add("nz", outputs=[nchw.astype(np.float32)])
    tree.add("tiles", outputs=[Tensor(nc1hwc0(nchw, np.inf), "NC1HWC0", nchw.shape)])
    golden.add("tiles", outputs=[Tensor(nhwc, "NHWC")])
    tree.add("no_original", outputs=[Tensor(nc1hwc0(nchw, 7), "NC1HWC0")])
    golden.put("no_original.0.1.npy", np.asfortranarray(nhwc.astype(">f8")))
    tree.add("plain", outputs=[Tensor(nchw, "NCHW")])
    golden.put("plain.0.1.npy", nhwc)
    tree.add("ncl", outputs=[Tensor(nchw[0], "NCL")])
    golden.put("ncl.0.1.npy", nchw[:1])
    result = cli.json("compare", tree, golden)
    assert [row["metrics"]["max_absolute_error"] for row in result["tensors"]] == [0] * 5


@pytest.mark.parametrize("theirs", [value(1)[:1], value(1).T, value(1).reshape(-1)])
def test_other_shapes_are_a_mismatch_and_never_cropped(cli, tree, golden, theirs):
    [row] = cli.json("compare", tree.put("a.npy", value(1)), golden.put("b.npy", theirs), status=1)["tensors"]
    assert row["reason"] == f"the shapes differ: [2,3] against {str(list(theirs.shape)).replace(' ', '')}"


def test_a_damaged_file_keeps_its_turn_and_costs_only_itself(cli, tree, golden):
    files = [[side.add("op", outputs=[value(turn)]) for turn in (1, 2, 3)] for side in (tree, golden)]
    for file in files[0][0], files[1][1]:
        file.write_bytes(file.read_bytes()[:-1])
    result = cli("compare", tree, golden, "--json", status=2)
    assert [row["verdict"] for row in json.loads(result.stdout)["tensors"]] == ["error", "error", "match"]
    assert all(f"{file}: the file is cut short" in result.stderr for file in (files[0][0], files[1][1]))


def test_heads_pair_through_fusion_in_both_directions(cli, tree, golden):
    tree.add("conv", outputs=[Tensor(value(2), origin=("relu", 0, "ND"), address=4096)])  # it kept the first name
    tree.add("pool", [Tensor(value(2), address=4096)], [value(3)])
    for name, number in ("conv", 1), ("relu", 2), ("pool", 3):
        golden.put(f"{name}.0.{TIME + number}.npy", value(number))
    assert verdicts(cli.json("compare", tree, golden, "--allow-unpaired")) == [
        ("conv", "output.0", "match"),
        ("pool", "input.0", "match"),
        ("pool", "output.0", "match"),
        ("conv", "output.0", "unpaired"),
    ]
    reverse = verdicts(cli.json("compare", golden, tree, "--allow-unpaired"))
    assert reverse[:2] == [("conv", "output.0", "unpaired"), ("relu", "output.0", "match")]


def test_golden_files_of_inputs(cli, tree, golden):
    tree.add("node", [value(1)], [value(2)])
    tree.add("input_ids", outputs=[value(3)])
    for name, number in ("input_node", 1), ("node", 2), ("input_ids", 3):
        golden.put(f"{name}.0.{TIME + number}.npy", value(number))
    assert cli.json("compare", tree, golden)["counts"]["match"] == 3


def node(name, type, inputs=(), originals=None, origin=None, id=0):
    attributes = (
        [] if originals is None else [{"key": "_datadump_original_op_names", "value": {"list": {"s": originals}}}]
    )
    output = [{"key": "origin_shape_range", "value": None}]
    output += [{"key": "_datadump_origin_name", "value": {"s": origin}}] if origin else []
    return {
        "name": name,
        "type": type,
        "id": id,
        "input": inputs,
        "attr": attributes,
        "output_desc": [{"attr": output}],
    }


def test_a_graph_pairs_what_the_compiler_made(cli, tree, golden, tmp_path):
    nodes = [
        node("x", "Data", [""]),
        node("trans", "TransData", ["x:0", "clean:-1"], [], origin="conv"),  # as real graphs have it
        node("conv/relu", "Conv2D", ["trans:0"], ["conv", "relu"], origin="relu", id=7),
        node("quant", "AscendQuant", ["conv/relu:0"]),
    ]
    graph = tmp_path / "graph.json"
    graph.write_text("\ufeff" + json.dumps({"graph": [{"op": nodes}]}))
    tree.add("trans", [value(1)], [value(1).reshape(6)])
    tree.add("conv/relu", [value(1)], [value(5)[:1]])
    tree.add("quant", outputs=[value(1, np.int8)])
    for name, array in ("x", value(1)), ("conv", value(2)[:1]), ("relu", value(3)[:1]), ("quant", value(0.1)):
        golden.put(f"{name}.0.{TIME}.npy", array)

    result = cli.json("compare", tree, golden, "--graph", graph, status=1)
    partners = [row["golden"] and row["golden"]["op_name"] for row in result["tensors"]]
    assert partners == ["x", "x", "x", "relu", None, "conv", "quant"]
    assert result["culprit"]["op_name"] == "conv/relu"
    reasons = [row["reason"] for row in result["tensors"][4:6]]
    assert reasons == ["it is quantised, and the golden tensor is not", "it was fused into conv/relu"]
    assert len(cli.json("compare", tree, golden, "--graph", graph, "--graph-id", 7, status=1)["tensors"]) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [("{", "line 1"), ("[]", 'no "graph"'), ('{"graph": [{"op": [{"name": 5}]}]}', "operator 0: type must be string")],
)
def test_a_bad_graph_is_refused(cli, tree, text, message):
    assert message in cli("compare", tree, tree, "--graph", tree.put("graph.json", text), status=2).stderr


def test_statistics_are_compared_where_there_is_nothing_else(cli, tree, golden):
    header = "Input/Output,Index,Data Size,Data Type,Format,Shape,Max Value,Min Value,Avg Value,Count,Nan Count\n"
    for name, maximum in ("same", 6), ("other", 60), ("beside", 999):
        tree.put(tree.file_name(name) + ".csv", f"{header}Output,0,24,DT_FLOAT,ND,2x3,{maximum},1,3.5,6,0\n")
        golden.add(name, outputs=[value(1)])
    tree.add("beside", outputs=[value(1)])
    assert [(row["verdict"], row["reason"]) for row in cli.json("compare", tree, golden, status=1)["tensors"]] == [
        ("match", "only statistics were compared"),
        ("mismatch", "max 60 against 6; only statistics were compared"),
        ("match", ""),
    ]
