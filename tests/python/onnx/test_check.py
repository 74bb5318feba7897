"""`datadump check`, on dumps as a device leaves them."""

import csv
import json
import math
import subprocess
import sys

import numpy as np
import pytest

import datadump
from helpers.craft import Tensor, fractal_nz

pytest.importorskip("onnxruntime", reason="tools/dev test-extras installs it")

import ml_dtypes
import onnx
import onnx.reference
from onnx import TensorProto, numpy_helper
from onnx.helper import make_graph, make_node

from datadump.onnx import check, dump
from helpers.onnx_models import save_model, value

RANDOM = np.random.default_rng(1)
X, W, B = (RANDOM.standard_normal(shape).astype(np.float32) for shape in [(40, 72), (72, 56), (56,)])
W /= 8
DENSE = [
    make_node("MatMul", ["x", "w"], ["p"], "/dense/MatMul"),
    make_node("Add", ["p", "b"], ["s"], "bias"),
    make_node("Tanh", ["s"], ["y"], "act"),
]


def wide(array):
    return array.astype(np.float32)


def half(array):
    return array.astype(np.float16)


@pytest.fixture
def save(tmp_path):
    def save(nodes=DENSE, weights=None, inputs=None, name="model.onnx", **options):
        weights = {"w": W, "b": B} if weights is None else weights
        return save_model(tmp_path / name, nodes, inputs or [value("x", ["batch", 72])], weights, **options)

    return save


@pytest.fixture
def run(tmp_path):
    """Dumps DENSE in `dtype`, in one step for each of `spoilers`, which change the result of the MatMul."""

    def run(*spoilers, dtype=np.float16, mode="all", w=W):
        x, w, b = (each.astype(dtype) for each in (X, w, B))
        with datadump.Recorder(tmp_path / "run", {"dump": {"dump_mode": mode, "dump_list": [{}]}}) as recorder:
            for spoil in spoilers or [None]:
                p = (spoil or wide)(wide(x) @ wide(w)).astype(dtype)
                s = (wide(p) + wide(b)).astype(dtype)
                with recorder.step():
                    recorder.record("x", "Data", [], x)
                    recorder.record("/dense/MatMul", "MatMulV2", [x, w], p)
                    recorder.record("bias", "Add", [p, b], s)
                    recorder.record("act", "Tanh", [s], np.tanh(wide(s)).astype(dtype))
        return tmp_path / "run"

    return run


def gain(y):
    return y * 1.03


def tail(y):
    y.reshape(-1)[-48:] = 0
    return y


def truncated(y):
    near = half(y)
    return (near.view(np.uint16) - (np.abs(wide(near)) > np.abs(y))).view(np.float16)


def blamed(result):
    return result.culprit and result.culprit.op_name


@pytest.mark.parametrize("mode", ["all", "output"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize(("spoil", "pattern"), [(None, None), (gain, "gain"), (tail, "tail")])
def test_only_the_faulty_operator_differs(run, save, mode, dtype, spoil, pattern):
    result = check(run(spoil, dtype=dtype, mode=mode), save())
    assert (result.ok, blamed(result), result.pattern) == (not spoil, spoil and "/dense/MatMul", pattern)
    assert [each.verdict for each in result.tensors] == ["mismatch" if spoil else "match", "match", "match"]


def test_truncation_is_found_though_no_value_is_far_off(run, save):
    assert "rounded towards zero" in check(run(truncated), save()).culprit.reason


def test_the_command_explains_its_verdict(cli, run, save):
    explained = cli("check", run(truncated), save(), "--explain", status=1).stdout.split("Rules for ")[1].splitlines()
    assert explained[0].startswith("output.0 of /dense/MatMul")
    assert [line.split()[0] for line in explained[-2:]] == ["truncation", "over_the_limit"]


def test_the_step_is_named_and_filters_apply(run, save):
    dumps, model = run(None, gain, None), save()
    assert check(dumps, model).culprit.step == 1
    assert check(dumps, model, step="0,2").headline == "6 operators checked, and each is sound"
    assert check(dumps, model, exclude="*MatMul").ok
    assert [each.op_name for each in check(dumps, model, op_type="Tanh", step=1).tensors] == ["act"]


def test_another_weight_is_not_the_fault_of_the_kernel(run, save):
    other = W.copy()
    other[7, 30] = 2
    result = check(run(w=other), save())
    assert (result.cause, result.culprit.slot, result.culprit.worst[0].at) == ("weight", "input.1", (7, 30))


def test_another_constant_is_another_weight(save, tmp_path):
    def model(number):
        constant = make_node("Constant", [], ["k"], "factor", value=numpy_helper.from_array(np.float32(number)))
        return save([constant, make_node("Mul", ["x", "k"], ["y"], "scale")], {})

    dump(model(2), {"x": X}, tmp_path / "run")
    result = check(tmp_path / "run", model(3))
    assert [(each.op_name, each.cause) for each in result.suspects] == [("factor", "weight"), ("scale", "weight")]


@pytest.mark.parametrize("is_overwritten", [False, True])
@pytest.mark.parametrize("first", [0, -np.inf, np.inf, np.nan])
def test_an_overwritten_input_is_told_from_a_faulty_kernel(save, tmp_path, first, is_overwritten):
    p = X @ W
    p[0, 0] = first
    with datadump.Recorder(tmp_path / "run") as recorder:
        recorder.record("/dense/MatMul", "MatMul", [X, W], p)
        p[3, : 16 * is_overwritten] = 0
        recorder.record("bias", "Add", [p, B], p + B)
    result = check(tmp_path / "run", save(), op="bias")
    assert (result.cause, blamed(result)) == (("overwritten", "bias") if is_overwritten else (None, None))


def test_a_transposed_view_of_a_masked_tensor_is_not_overwritten(save, tmp_path):
    masked = np.where(np.tri(40, dtype=bool), X[:, :40], np.float32(-np.inf))
    with datadump.Recorder(tmp_path / "run") as recorder:
        recorder.record("x", "Data", [], masked)
        recorder.record("turn", "Transpose", [masked.T], masked.T.copy())
    assert (
        check(tmp_path / "run", save([make_node("Transpose", ["x"], ["y"], "turn")], {}, [value("x")])).cause
        != "overwritten"
    )


@pytest.mark.parametrize("has_inputs", [True, False])
@pytest.mark.parametrize("faulty", [None, "cast", "tile", "fused"])
def test_tiles_fusion_and_added_conversions(save, tree, tmp_path, has_inputs, faulty):
    def result_of(name, y):
        return half(gain(y) if name == faulty else y)

    x = result_of("cast", X)
    tiled = result_of("tile", x)
    y = result_of("fused", np.tanh(wide(half(wide(tiled) @ wide(half(W)))) + B))
    chain = [
        ("x", "Data", Tensor(X, address=0x1000_0000)),
        ("cast", "Cast", Tensor(x, address=0x2000_0000)),
        ("tile", "TransData", Tensor(fractal_nz(tiled, 7), "FRACTAL_NZ", X.shape, address=0x3000_0000)),
        ("fused", "FusedMatMul", Tensor(fractal_nz(y, 7), "FRACTAL_NZ", y.shape, origin=("act", 0, "ND"))),
    ]
    ops = []
    for number, (name, kind, output) in enumerate(chain):
        before = chain[number - 1 : number]
        tree.add(name, [each[2] for each in before if has_inputs], [output], type=kind)
        ops.append({"name": name, "type": kind, "input": [f"{each[0]}:0" for each in before], "output_desc": [{}]})
    graph = tmp_path / "graph.json"
    graph.write_text(json.dumps({"graph": [{"name": "g", "op": ops}]}))

    result = check(tree, save(), graph=None if has_inputs else graph)
    assert [each.op_name for each in result.tensors if each.verdict != "match"] == [faulty] * bool(faulty)
    assert (blamed(result), len(result.tensors)) == (faulty, 3)
    assert ("It stands for /dense/MatMul, bias, act." in result.explanation) == (faulty == "fused")


def test_rounding_inside_a_fused_operator_may_be_magnified(save, tree):
    nodes = [make_node("Add", ["x", "big"], ["s"], "up"), make_node("Sub", ["s", "big"], ["y"], "down")]
    tree.add("x", outputs=[half(X)], type="Data")
    tree.add("both", outputs=[Tensor(half(X) + half(np.array(512)) - half(np.array(512)), origin=("down", 0, "ND"))])
    assert check(tree, save(nodes, {"big": np.float32(512)})).ok


@pytest.mark.parametrize("gain", [1, 1.3])
def test_a_fused_gelu_may_round_inside(save, tree, gain):
    """Far below 0, 1 + erf keeps few digits, and the product behind it adds those errors up."""
    x, w = half(X / 8 - 2.8), np.abs(W)
    nodes = [make_node("Gelu", ["x"], ["g"], "gelu"), make_node("MatMul", ["g", "w"], ["y"], "dense")]
    gelu = x * (1 + half(np.vectorize(math.erf)(x / half(np.sqrt(2))))) / 2
    tree.add("x", outputs=[x], type="Data")
    tree.add("fused", outputs=[Tensor(half(wide(gelu) @ wide(w) * gain), origin=("dense", 0, "ND"))])
    assert blamed(check(tree, save(nodes, {"w": wide(w)}, opset=20))) == (None if gain == 1 else "fused")


@pytest.mark.parametrize("has_inputs", [True, False])
def test_quantisation_that_the_model_lacks_is_no_fault(save, tree, has_inputs):
    codes = np.rint(X * 8).astype(np.int8)
    p = wide(codes) / 8 @ W
    chain = [("x", "Data", X), ("quant", "AscendQuant", codes), ("/dense/MatMul", "MatMul", p), ("bias", "Add", p + B)]
    for number, (name, kind, output) in enumerate(chain):
        tree.add(name, [each[2] for each in chain[number - 1 : number] if has_inputs], [output], type=kind)
    result = check(tree, save())
    assert (result.culprit, [each.verdict for each in result.tensors]) == (None, ["unpaired", "unpaired", "match"])
    assert "quantised values" in result.tensors[1].reason


def test_a_float16_model_is_run_in_float32(save, tmp_path):
    model = save(weights={"w": half(W), "b": half(B)}, inputs=[value("x", [40, 72], TensorProto.FLOAT16)])
    dump(model, {"x": half(X)}, tmp_path / "run")
    result = check(tmp_path / "run", model)
    assert (result.ok, {(each.actual.dtype, each.golden.dtype) for each in result.tensors}) == (
        True,
        {("float16", "float32")},
    )


def test_a_float16_copy_of_the_model_will_do_for_a_float32_run(run, save):
    model = save(weights={"w": half(W), "b": half(B)}, inputs=[value("x", [40, 72], TensorProto.FLOAT16)])
    result = check(run(None, gain, dtype=np.float32), model)
    assert [(each.step, each.op_name) for each in result.tensors if each.verdict != "match"] == [(1, "/dense/MatMul")]


def test_a_weight_that_is_only_moved_may_be_finer_than_the_models(save, tmp_path):
    def model(w):
        return save([make_node("Gather", ["w", "x"], ["y"], "embed")], {"w": w}, [value("x", [2], TensorProto.INT64)])

    dump(model(W), {"x": [3, 5]}, tmp_path / "run")
    assert check(tmp_path / "run", model(half(W))).ok


def test_external_weights(run, save):
    assert blamed(check(run(gain), save(save_as_external_data=True, size_threshold=0))) == "/dense/MatMul"


def test_what_cannot_be_run_again_is_listed_and_fails(cli, save, tree):
    nodes = [
        make_node("Relu", ["x"], ["a"], "fine"),
        make_node("RandomNormalLike", ["a"], ["b"], "noise"),
        make_node("Nonesuch", ["b"], ["c"], "custom", domain="own"),
        make_node("Add", ["c", "z"], ["y"], "needy"),
    ]
    model = save(nodes, {}, [value("x"), value("z")])
    for name, kind, y in [("x", "Data", X), ("fine", "Relu", X.clip(0))]:
        tree.add(name, outputs=[y], type=kind)
    for number, name in enumerate(["noise", "custom", "needy", "stranger"]):
        tree.add(name, outputs=[X + number])
    result = cli.json("check", tree, model, status=1)
    assert result["headline"] == "No fault was found, but 4 of 5 operators could not be checked"
    reasons = ["RandomNormalLike is random", "cannot load it", "z, which was not dumped", "no node of its name"]
    for row, reason in zip(result["tensors"][1:], reasons, strict=True):
        assert (row["verdict"], reason in row["reason"]) == ("unpaired", True), row["reason"]
    assert check(tree, model, allow_unpaired=True).ok


def test_inside_a_loop(save, tmp_path):
    def model(op_type):
        nodes = [make_node("Identity", ["go"], ["on"]), make_node(op_type, ["s", "x"], ["t"], "inner")]
        flags = [value(name, [], TensorProto.BOOL) for name in ("go", "on")]
        body = make_graph(nodes, "b", [value("i", [], TensorProto.INT64), flags[0], value("s")], [flags[1], value("t")])
        loop = make_node("Loop", ["n", "", "x"], ["y"], "loop", body=body)
        return save([loop], {"n": np.int64(3)}, name=f"{op_type}.onnx")

    dump(model("Add"), {"x": X}, tmp_path / "run")
    assert check(tmp_path / "run", model("Add")).headline == "7 operators checked, and each is sound"
    assert blamed(check(tmp_path / "run", model("Mul"))) == "inner"


def test_the_model_of_another_run_is_refused(save, tmp_path):
    def chain(name, seed):
        nodes = [make_node("Mul", ["xabc"[i], f"w{i}"], ["abcy"[i]], f"{name}{i}") for i in range(4)]
        weights = {f"w{i}": np.random.default_rng([seed, i]).random(72, np.float32) for i in range(4)}
        return save(nodes, weights, name=f"{name}{seed}.onnx")

    dump(chain("ours", 0), {"x": X}, tmp_path / "run")
    with pytest.raises(datadump.Error, match=r"theirs0\.onnx is not the model of .*run: .* such as ours0"):
        check(tmp_path / "run", chain("theirs", 0))
    with pytest.raises(datadump.Error, match=r"ours1\.onnx is not the model of .* 4 of the 4 operators with weights"):
        check(tmp_path / "run", chain("ours", 1))


def test_statistics_and_damaged_models_are_refused(save, run, tmp_path):
    model = save()
    dump(model, {"x": X}, tmp_path / "stats", config={"dump": {"dump_data": "stats", "dump_list": [{}]}})
    with pytest.raises(datadump.Error, match="has only statistics"):
        check(tmp_path / "stats", model)
    dumps, whole = run(), model.read_bytes()
    for size in 0, 1, 50, len(whole) // 2, len(whole) - 1:
        model.write_bytes(whole[:size])
        with pytest.raises(datadump.Error, match="not an ONNX model"):
            check(dumps, model)


def test_the_reproducer_runs_by_itself_and_under_another_runner(cli, run, save, tmp_path):
    dumps, model, directory = run(tail), save(), tmp_path / "culprit"
    cli("check", dumps, model, "--extract", directory, status=1)
    blocked = (
        "import runpy, sys; sys.modules.update(onnx=None, datadump=None); runpy.run_path(sys.argv[1], None, '__main__')"
    )
    script = subprocess.run([sys.executable, "-c", blocked, directory / "reproduce.py"], capture_output=True, text=True)
    assert "the worst is at [39, " in script.stdout, script.stderr
    assert script.stdout.endswith("actual 0\n")

    def tensor(name):
        return numpy_helper.to_array(onnx.load_tensor(directory / f"test_data_set_0/{name}.pb"))

    alone = onnx.load(directory / "model.onnx")
    onnx.checker.check_model(alone, full_check=True)
    assert [node.name for node in alone.graph.node] == ["/dense/MatMul"]
    [y] = onnx.reference.ReferenceEvaluator(alone).run(None, {"x": tensor("input_0"), "w": tensor("input_1")})
    np.testing.assert_allclose(tensor("output_0"), y, atol=1e-5)
    np.testing.assert_equal(tensor("actual_0"), datadump.open_run(dumps).tensor("/dense/MatMul").numpy())
    assert "not an empty directory" in cli("check", dumps, model, "--extract", directory, status=2).stderr


def test_a_bad_filter_is_named(cli, run, save):
    assert "--step: 'x' is neither" in cli("check", run(), save(), "--step", "x", status=2).stderr


def test_a_sound_run_gets_no_reproducer(cli, run, save, tmp_path):
    assert "nothing was written" in cli("check", run(), save(), "--extract", tmp_path / "culprit").stderr
    assert not (tmp_path / "culprit").exists()


def test_the_results_have_the_members_and_reports_of_compare(cli, run, save, tmp_path):
    dumps, model = run(gain), save()
    dump(model, {"x": X}, tmp_path / "golden")
    ours = cli.json("check", dumps, model, "--csv", tmp_path / "a.csv", "--html", tmp_path / "a.html", status=1)
    theirs = cli.json("compare", dumps, tmp_path / "golden", status=1)
    assert (ours.keys(), ours["culprit"].keys()) == (theirs.keys(), theirs["culprit"].keys())
    assert "Run again on its own inputs" in (tmp_path / "a.html").read_text()
    with (tmp_path / "a.csv").open() as file:
        assert len(list(csv.reader(file))) == 1 + 3


def test_the_examples_of_the_help(cli, run, save, tmp_path):
    run(gain).rename(tmp_path / "npu_dumps")
    save()
    (tmp_path / "model.json").write_text(json.dumps({"graph": [{"name": "g", "op": [{"name": "x", "type": "Data"}]}]}))
    examples = cli("check", "--help").stdout.split("Examples:\n")[1].splitlines()
    assert len(examples) > 1
    for words in map(str.split, examples):
        assert cli(*words[1:], cwd=tmp_path, status=1).stdout.startswith("First operator at fault: /dense/MatMul")
        assert (tmp_path / words[-1]).exists()


def test_the_tensors_that_a_nan_leaves_in_a_pack_are_enough(save, run, monkeypatch, tmp_path):
    monkeypatch.setenv("DATADUMP_STORE", "pack")
    assert check(run(None, gain), save()).culprit.step == 1

    config = {"dump": {"dump_data": "stats", "dump_list": [{}]}}
    with datadump.Recorder(tmp_path / "rows", config, on_nonfinite="dump") as recorder:
        p = X @ W
        s = np.where(p > 3, np.nan, p + B)
        recorder.record("/dense/MatMul", "MatMul", [X, W], p)
        recorder.record("bias", "Add", [p, B], s)
        recorder.record("act", "Tanh", [s], np.tanh(s))
    result = check(tmp_path / "rows", save())
    assert (result.culprit.op_name, result.cause) == ("bias", "made")


@pytest.mark.parametrize("has_inputs", [True, False])
@pytest.mark.parametrize(("faulty", "culprit"), [(None, None), ("fused", "/dense/MatMul"), ("act", "act")])
def test_a_fused_operator_that_is_named_after_its_first_node(save, tree, has_inputs, faulty, culprit):
    fused = (X @ W + B) * np.float32(1.1 if faulty == "fused" else 1)
    y = np.tanh(fused) * np.float32(1.1 if faulty == "act" else 1)
    tree.add("x", outputs=[X], type="Data")
    tree.add("/dense/MatMul", [X, W, B] * has_inputs, [fused], type="MatMulV2")
    tree.add("act", [fused] * has_inputs, [y], type="Tanh")
    result = check(tree, save())
    assert (result.culprit and result.culprit.op_name, result.ok) == (culprit, culprit is None)


def test_no_report_replaces_external_weights_and_no_copy_opens_them(cli, run, save, tmp_path):
    model = save(save_as_external_data=True, location="weights", size_threshold=0)
    dumps, weights = run(tail), tmp_path / "weights"
    content = weights.read_bytes()
    assert "is an input" in cli("check", dumps, model, "--csv", weights, status=2).stderr
    assert weights.read_bytes() == content

    weights.chmod(0o600)
    cli("check", dumps, model, "--extract", tmp_path / "out/culprit", "--html", tmp_path / "out/page.html", status=1)
    copies = [path for path in (tmp_path / "out").rglob("*") if path.is_file()]
    assert len(copies) > 4 and {path.stat().st_mode & 0o077 for path in copies} == {0}
