"""`datadump onnx`, on small models that each have one difficulty."""

import json
import shutil

import numpy as np
import pytest

import datadump
from helpers.craft import Tensor, fractal_nz

pytest.importorskip("onnxruntime", reason="tools/dev test-extras installs it")

import ml_dtypes
import onnx
from onnx import TensorProto, numpy_helper
from onnx.helper import make_function, make_graph, make_node, make_opsetid

import datadump.onnx
from helpers.onnx_models import save_model, value

X = np.float32([[1, -2, 3], [4, 5, -6]])
W = np.arange(900, dtype=np.float32).reshape(3, 300)


@pytest.fixture
def save(tmp_path):
    def save(nodes, inputs=None, weights=None, name="model.onnx", **options):
        return save_model(tmp_path / name, nodes, inputs or [value("x", ["batch", 3])], weights or {}, **options)

    return save


@pytest.fixture
def dense(save):
    nodes = [make_node("MatMul", ["x", "w"], ["h"], "/dense.0/MatMul"), make_node("Relu", ["h"], ["y"])]
    return lambda **options: save(nodes, weights={"w": W}, **options)


def arrays(directory, **filters):
    return {(each.op_name, each.slot): each.numpy() for each in datadump.open_run(directory).select(**filters)}


def test_every_input_and_output_for_each_step_and_shape(cli, dense, tmp_path):
    for number, x in enumerate([X, X[:1]]):
        np.savez(tmp_path / f"{number}.npz", x=x)
    result = cli.json("onnx", dense(), "0.npz", "-o", "golden", "1.npz", "--step", 5, cwd=tmp_path)
    assert (result["nodes"], result["steps"], result["report"]["files"], result["unreachable"]) == (2, 2, 6, [])
    for step, x in (5, X), (6, X[:1]):
        expected = {
            ("x", "output.0"): x,
            ("/dense.0/MatMul", "input.0"): x,
            ("/dense.0/MatMul", "input.1"): W,
            ("/dense.0/MatMul", "output.0"): x @ W,
            ("Relu_0", "input.0"): x @ W,
            ("Relu_0", "output.0"): np.maximum(x @ W, 0),
        }
        np.testing.assert_equal(arrays(tmp_path / "golden", step=step), expected)


def test_it_is_the_golden_side_of_a_device_dump(dense, tree, tmp_path):
    datadump.onnx.dump(dense(), {"x": X}, tmp_path / "golden")
    y = np.maximum(X @ W, 0).astype(np.float16)
    fused = Tensor(fractal_nz(y), "FRACTAL_NZ", y.shape, origin=("Relu_0", 0, "ND"))
    tree.add("/dense.0/MatMulRelu_0", outputs=[fused], type="MatMulV2", under="20260101000000/3/net/7/0")
    result = datadump.compare(tree, tmp_path / "golden", allow_unpaired=True)
    assert (result.ok, result.tensors[0].verdict, result.tensors[0].golden.op_name) == (True, "match", "Relu_0")


@pytest.mark.parametrize("linked", [False, True])
def test_external_data(dense, tmp_path, linked):
    path = dense(name="snapshot/model.onnx", save_as_external_data=True, location="weights.bin")
    assert path.stat().st_size < W.nbytes
    if linked:  # as in the cache of a model hub
        (tmp_path / "blobs").mkdir()
        for number, file in enumerate(list(path.parent.iterdir())):
            file.symlink_to(file.rename(tmp_path / "blobs" / str(number)))
    datadump.onnx.dump(path, {"x": X}, tmp_path / "golden")
    np.testing.assert_equal(arrays(tmp_path / "golden")["/dense.0/MatMul", "input.1"], W)

    (path.parent / "weights.bin").unlink()
    with pytest.raises(datadump.Error, match=r"weights\.bin"):
        datadump.onnx.dump(path, {"x": X}, tmp_path / "again")


def test_unnamed_namesake_and_unsorted_nodes_and_an_absent_input(save, tmp_path):
    nodes = [
        make_node("Neg", ["c"], ["y"], "twin"),
        make_node("Abs", ["x"], ["a"]),
        make_node("Clip", ["a", "", "top"], ["b"]),
        make_node("Neg", ["b"], ["c"], "twin"),
    ]
    datadump.onnx.dump(save(nodes, weights={"top": np.float32(2)}), {"x": X}, tmp_path / "golden")
    run = datadump.open_run(tmp_path / "golden")
    outputs = [(each.op_name, each.numpy()[0, 2]) for each in run.select(side="output")]
    assert outputs == [("x", 3), ("Abs_0", 3), ("Clip_1", 2), ("twin", -2), ("twin", 2)]
    assert [each.shape for each in run.select(op="Clip_1", side="input")] == [(2, 3), (0,), ()]


def test_it_says_what_it_cannot_reach(cli, save, tmp_path):
    def branch(op_type):
        return make_graph([make_node(op_type, ["late"], [op_type])], op_type, [], [value(op_type)])

    twice = make_function("own", "Twice", ["i"], ["o"], [make_node("Add", ["i", "i"], ["o"])], [make_opsetid("", 21)])
    nodes = [
        make_node("If", ["yes"], ["a"], "choose", then_branch=branch("Abs"), else_branch=branch("Neg")),
        make_node("Twice", ["x"], ["late"], "call", domain="own"),
        make_node("SequenceConstruct", ["a"], ["list"], "pack"),
        make_node("ConcatFromSequence", ["list"], ["y"], "unpack", axis=0),
    ]
    np.save(tmp_path / "any name.npy", X)
    model = save(nodes, weights={"yes": np.array(True)}, functions=[twice])
    warnings = cli("onnx", model, "any name.npy", "-o", "golden", cwd=tmp_path).stderr.splitlines()
    assert [line.split(": ")[2] for line in warnings] == [
        "cannot reach the node inside call (Twice)",
        "cannot reach the value list",
    ]
    dumped = arrays(tmp_path / "golden", side="output")
    assert [name for name, _ in dumped] == ["x", "call", "choose/then_branch/Abs_0", "choose", "pack", "unpack"]
    np.testing.assert_equal(dumped["unpack", "output.0"], np.abs(2 * X))


def test_each_turn_of_a_loop_and_the_branch_that_it_took(save, tmp_path):
    def branch(op_type):  # both have a value of one name
        return make_graph([make_node(op_type, ["s", "x"], ["r"], op_type)], op_type, [], [value("r")])

    nodes = [
        make_node("Less", ["i", "two"], ["again"], "less"),
        make_node("If", ["again"], ["t"], "choose", then_branch=branch("Add"), else_branch=branch("Mul")),
    ]
    inputs = [value("i", [], TensorProto.INT64), value("go", [], TensorProto.BOOL), value("s")]
    body = make_graph(nodes, "body", inputs, [value("again", [], TensorProto.BOOL), value("t")])
    model = save(
        [make_node("Loop", ["", "yes", "x"], ["y"], "loop", body=body)], None, {"two": np.int64(2), "yes": np.True_}
    )
    assert datadump.onnx.dump(model, {"x": X}, tmp_path / "golden").unreachable == ()
    outputs = datadump.open_run(tmp_path / "golden").select(op=["Add", "Mul", "loop"], side="output")
    assert [(each.op_name, each.numpy()[1, 0]) for each in outputs] == [
        ("Add", 8),
        ("Add", 12),
        ("Mul", 48),
        ("loop", 48),
    ]


def test_a_float16_node_reads_what_was_dumped(save, tmp_path):
    nodes = [make_node("Mul", ["x", "x"], ["s"], "square"), make_node("Sqrt", ["s"], ["y"], "root")]
    datadump.onnx.dump(save(nodes, [value("x", [2], TensorProto.FLOAT16)]), {"x": np.float16([2, 300])}, tmp_path / "a")
    np.testing.assert_equal(arrays(tmp_path / "a")["root", "output.0"], [2, np.inf])


@pytest.mark.parametrize(("file", "name"), [("input_1.pb", ""), ("other.PB", "z"), ("z.pb", "")])
def test_inputs_as_tensor_protos(cli, save, tmp_path, file, name):
    model = save([make_node("Sub", ["x", "z"], ["y"], "sub")], [value("x"), value("z")])
    onnx.save_tensor(numpy_helper.from_array(3 * X), tmp_path / "input_0.pb")
    onnx.save_tensor(numpy_helper.from_array(X, name), tmp_path / file)
    cli("onnx", model, file, "input_0.pb", "-o", "golden", cwd=tmp_path)
    np.testing.assert_equal(arrays(tmp_path / "golden")["sub", "output.0"], 2 * X)


@pytest.mark.parametrize("places", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_weight(save, tmp_path, places):
    model = onnx.load(path := save([make_node("Add", ["x", "w"], ["y"], "add")]))
    parts = numpy_helper.from_array(np.float32([7, 9]), "w"), numpy_helper.from_array(np.int64(places))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(*parts, [2, 3]))
    onnx.save(model, path)
    datadump.onnx.dump(path, {"x": X}, tmp_path / "golden")
    np.testing.assert_equal(arrays(tmp_path / "golden")["add", "input.1"], [[0, 7, 0], [0, 0, 9]])


def test_an_input_of_four_bits(save, tmp_path):
    nodes = [make_node("DequantizeLinear", ["x", "s"], ["y"], "widen")]
    model = save(nodes, [value("x", [3], TensorProto.INT4)], {"s": np.float32(2)})
    result = datadump.onnx.dump(model, {"x": [-8, 1, 7]}, tmp_path / "a")
    assert result.unreachable == ("the input x: a dump cannot hold int4",)
    np.testing.assert_equal(arrays(tmp_path / "a")["widen", "output.0"], [-16, 2, 14])
    with pytest.raises(datadump.Error, match="cannot hold the int64 values"):
        datadump.onnx.dump(model, {"x": [8, 1, 7]}, tmp_path / "b")


def test_a_scale_of_eight_exponent_bits(save, tmp_path):
    model = save([make_node("Cast", ["x"], ["y"], "scale", to=TensorProto.FLOAT8E8M0)], [value("x")], opset=24)
    datadump.onnx.dump(model, {"x": np.float32([0.25, 8])}, tmp_path / "a")
    scale = datadump.open_run(tmp_path / "a").tensor("scale")
    assert (scale.dtype, scale.numpy().tolist()) == ("float8_e8m0", [0.25, 8])


def test_a_value_that_cannot_be_dumped_is_not_at_fault(save, tree, tmp_path):
    model = save([make_node("Cast", ["x"], ["y"], "cast", to=TensorProto.FLOAT8E4M3FNUZ)])
    datadump.onnx.dump(model, {"x": X}, tmp_path / "ours")
    tree.add("x", outputs=[X], type="Data")
    tree.add("cast", outputs=[X])
    for sides in (tmp_path / "ours", tree), (tree, tmp_path / "ours"):
        result = datadump.compare(*sides, side="output")
        assert (result.culprit, [each.verdict for each in result.tensors]) == (None, ["match", "unpaired"])


def test_types_that_numpy_lacks(cli, save, tmp_path):
    nodes = [
        make_node("Cast", ["x"], ["a"], "wide", to=TensorProto.FLOAT),
        make_node("Cast", ["a"], ["b"], "brain", to=TensorProto.BFLOAT16),
        make_node("Cast", ["a"], ["c"], "eight", to=TensorProto.FLOAT8E4M3FN),
        make_node("Cast", ["b"], ["y"], "back", to=TensorProto.FLOAT),
    ]
    np.save(tmp_path / "x.npy", X.astype(ml_dtypes.bfloat16))
    cli("onnx", save(nodes, [value("x", [2, 3], TensorProto.BFLOAT16)]), "x.npy", "-o", "golden", cwd=tmp_path)
    outputs = datadump.open_run(tmp_path / "golden").select(side="output")
    assert [each.dtype for each in outputs] == ["bfloat16", "float32", "bfloat16", "float8_e4m3fn", "float32"]
    for each in outputs:
        np.testing.assert_equal(each.numpy(), X)


def test_random_inputs_repeat_and_an_acl_json_selects(cli, dense, tmp_path):
    dump = {"dump_list": [{"model_name": "net", "layer": ["Relu_0"]}]}
    (tmp_path / "acl.json").write_text(json.dumps({"dump": dump}))
    cli(
        "onnx",
        dense(),
        "--random",
        "--dim",
        "batch=7",
        "--config",
        "acl.json",
        "--name",
        "net",
        "-o",
        "a",
        cwd=tmp_path,
    )
    [tensor] = datadump.open_run(tmp_path / "a")
    expected = np.maximum(datadump.onnx.random_inputs(dense(), {"batch": 7})["x"] @ W, 0)
    np.testing.assert_allclose(tensor, expected, atol=1e-3)


def test_a_renamed_node_pairs_through_its_original(save, dense, tmp_path):
    nodes = [
        make_node("MatMul", ["x", "w"], ["t"], "m_quant"),
        make_node("Identity", ["t"], ["h"], "m_scale"),
        make_node("Relu", ["h"], ["y"]),
    ]
    datadump.onnx.dump(dense(), {"x": X}, tmp_path / "golden")
    copy = save(nodes, weights={"w": W * 2}, name="copy.onnx")
    datadump.onnx.dump(copy, {"x": X}, tmp_path / "run", original=dense())
    culprit = datadump.compare(tmp_path / "run", tmp_path / "golden").culprit
    assert (culprit.op_name, culprit.golden.op_name) == ("m_scale", "/dense.0/MatMul")


def test_the_examples_of_the_help(cli, save, tmp_path):
    inputs = {"input_ids": X, "attention_mask": X}
    for name in "model.onnx", "quantized.onnx":
        save([make_node("Mul", inputs, ["y"])], [value(each, ["batch_size", 3]) for each in inputs], name=name)
    np.savez(tmp_path / "inputs.npz", **inputs)
    for name in "ids", "mask":
        np.save(tmp_path / name, X)
    examples = cli("onnx", "--help").stdout.split("Examples:\n")[1].splitlines()
    assert len(examples) > 1
    for words in map(str.split, examples):
        assert cli(*words[1:], cwd=tmp_path).stdout.startswith("3 files of 1 node and 1 step in ")
        shutil.rmtree(tmp_path / words[-1])


def test_inputs_are_converted_only_if_nothing_is_lost(save, tmp_path):
    model = save([make_node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)], [value("x", ["n"], TensorProto.INT32)])
    notes = datadump.onnx.dump(model, {"x": [1, 2], "spare": 0}, tmp_path / "a").notes
    assert notes == ("spare is not an input of the model", "x was converted from int64 to int32")
    for bad in [2**40], [0.5], [[1]], ["1"]:
        with pytest.raises(datadump.Error, match=r"the model needs x \(int32 \[n\]\)"):
            datadump.onnx.dump(model, {"x": bad}, tmp_path / "b")
    half = save([make_node("Cast", ["x"], ["y"], to=TensorProto.FLOAT)], [value("x", ["n"], TensorProto.FLOAT16)])
    for bad in [1e6], [1j]:
        with pytest.raises(datadump.Error, match="the model needs x"):
            datadump.onnx.dump(half, {"x": bad}, tmp_path / "b")
    assert not (tmp_path / "b").exists()


def test_a_node_that_fails_is_named(save, tmp_path):
    model = save([make_node("Reshape", ["x", "shape"], ["y"])], weights={"shape": np.int64([5])})
    with pytest.raises(datadump.Error, match=r"cannot run it.*Reshape_0"):
        datadump.onnx.dump(model, {"x": X}, tmp_path / "golden")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("model.onnx -o out", "the model needs x (float32 [batch,3])"),
        ("model.onnx z=x.npy -o out", "no such input; the model's are x"),
        ("model.onnx model.onnx -o out", "model.onnx: not a whole .npy or .npz file"),
        ("model.onnx x.npy -o .", "not an empty directory"),
        ("model.onnx --random --dim rows=2 -o out", "no dimension 'rows'; it has batch"),
        ("x.npy x.npy -o out", "x.npy: not an ONNX model"),
        ("unknown.onnx x.npy -o out", "ONNX Runtime cannot load it"),
    ],
)
def test_refusals(cli, dense, save, tmp_path, arguments, words):
    dense()
    save([make_node("Nonesuch", ["x"], ["y"])], name="unknown.onnx")
    np.save(tmp_path / "x.npy", X)
    [line] = cli("onnx", *arguments.split(), cwd=tmp_path, status=2).stderr.splitlines()
    assert words in line
    assert not (tmp_path / "out").exists()


def test_a_branch_that_draws_numbers_is_not_run_again_to_be_dumped(save, tmp_path):
    body = make_graph([make_node("RandomUniformLike", ["x"], ["r"], "draw")], "body", [], [value("r")])
    model = save(
        [make_node("If", ["yes"], ["y"], "choose", then_branch=body, else_branch=body)], None, {"yes": np.True_}
    )
    [sentence] = datadump.onnx.dump(model, {"x": X}, tmp_path / "golden").unreachable
    assert "inside choose" in sentence
    assert {each.op_name for each in datadump.open_run(tmp_path / "golden")} == {"x", "choose"}
