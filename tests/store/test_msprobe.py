"""msprobe's trees: those that it wrote, and small ones for each rule."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers.device import bf16, f32, normal

pytestmark = pytest.mark.sanitized

VECTORS = Path(__file__).parents[1] / "vectors/msprobe"
CHECKS = json.loads((VECTORS / "manifest.json").read_text())["checks"]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check["name"])
def test_the_planted_fault_is_named(cli, check):
    paths = [VECTORS / check[side] for side in ("run", "golden") if side in check]
    result = cli.json(check["command"], *paths, *check["args"], status=check["status"])
    named = result["culprit" if check["command"] == "compare" else "first"]
    assert ((named or {}).get("op_name"), result["errors"]) == (check["op_name"], [])
    if check["command"] == "scan":
        assert cli.json("scan", *paths, "--no-index", status=check["status"]) == result


def test_odd_values_are_read_and_the_users_line_is_shown(cli):
    listed = cli.json("ls", VECTORS / "oddities")
    assert {"complex64", "bool"} <= {tensor["dtype"] for each in listed for tensor in each["tensors"]}
    assert (listed[0]["step"], listed[0]["device"]) == (0, None)
    first = cli.json("scan", VECTORS / "oddities", status=1)["first"]
    assert first["source"].startswith("/data/")
    assert f"Called at {first['source']}" in cli("scan", VECTORS / "oddities", status=1).stdout


def described(values):
    values = np.float32(values)
    numbers = {"Max": values.max(), "Min": values.min(), "Mean": values.mean(), "Norm": np.linalg.norm(values)}
    return {"dtype": "torch.float32", "shape": values.shape} | {key: float(each) for key, each in numbers.items()}


def write_calls(tree, calls):
    """Each is a callee, its input and its output. They are counted as msprobe counts."""
    data = {}
    for callee, given, made in calls:
        count = sum(key.startswith(f"{callee}.") for key in data)
        data[f"{callee}.{count}.forward"] = {"input_args": [described(given)], "output": [described(made)]}
    return tree.put("step0/rank0/dump.json", json.dumps({"task": "statistics", "data": data}))


def layers(scales):
    x = np.float32([1, -2, 3, 5])
    return [call for s in scales for call in (("Torch.mul", x * s, x * s * 3), ("Torch.add", x * s * 3, x * s * 3 + 1))]


@pytest.mark.parametrize("extra_at", range(4))
@pytest.mark.parametrize("side", ["run", "golden"])
def test_an_extra_layer_among_equal_ones_shifts_nothing(cli, tree, golden, extra_at, side):
    scales = [1, 2, 4]
    write_calls(tree if side == "run" else golden, layers([*scales[:extra_at], 9, *scales[extra_at:]]))
    write_calls(golden if side == "run" else tree, layers(scales))
    result = cli.json("compare", tree, golden, status=1)
    unpaired = {each["op_name"] for each in result["tensors"] if each["verdict"] == "unpaired"}
    assert unpaired == {f"Torch.{name}.{extra_at}.forward" for name in ("mul", "add")}
    assert result["first_mismatch"] is None


def test_a_result_of_the_other_sign_is_found_though_its_norm_agrees(cli, tree, golden):
    x = np.float32([0, 1, 2, 7])
    write_calls(tree, [("Functional.gelu", x, -x)])
    write_calls(golden, [("Functional.gelu", x, x)])
    assert cli.json("compare", tree, golden, status=1)["culprit"]["op_name"] == "Functional.gelu.0.forward"


def test_a_nan_is_found_beside_a_mask_in_the_golden_run(cli, tree, golden):
    x = np.float32([0, 1, -np.inf])
    write_calls(tree, [("Torch.add", [1, 2, 3], x * [1, np.nan, 1])])
    write_calls(golden, [("Torch.add", [1, 2, 3], x)])
    assert cli.json("compare", tree, golden, status=1)["culprit"]["op_name"] == "Torch.add.0.forward"


def test_null_statistics_are_no_pass(cli, tree):
    file = write_calls(tree, layers([1]))
    file.write_text(file.read_text().replace('"Max": 16.0', '"Max": null'))
    assert "output.0 of Torch.add.0.forward do not tell" in cli("scan", tree, status=2).stderr


def test_a_dump_that_is_cut_short_keeps_its_whole_calls(cli, tree):
    file = write_calls(tree, layers([1, np.nan, 2]))
    file.write_text(file.read_text()[:-60])
    result = cli.json("scan", tree, status=2)
    assert result["first"]["op_name"] == "Torch.mul.1.forward"
    assert "cut short" in result["errors"][0]


@pytest.mark.parametrize(
    ("text", "message"), [('{"data": {}}', "no calls"), ("[" * 10**6, "nests deeper")], ids=["empty", "deep"]
)
def test_a_dump_without_calls_says_why(cli, tree, text, message):
    assert message in cli("scan", tree.put("dump.json", text), status=2).stderr


def test_tensor_files_are_read_only_from_beside_the_dump(cli, tmp_path):
    run = shutil.copytree(VECTORS / "tensor-l1/golden", tmp_path / "run")
    assert cli("ls", run).stderr == ""
    file = next(run.rglob("dump.json"))
    file.write_text(file.read_text().replace('"data_name": "', '"data_name": "../', 1))
    assert "leads out of dump_tensor_data" in cli("stats", run, status=2).stderr


def test_mindspores_spellings(cli, tree):
    x = np.float32([1, np.nan])
    tensor = described(x) | {"type": "mindspore.Tensor", "dtype": "BFloat16"}
    data = {
        "Mint.add.0.forward": {
            "input_args": [described([1, 2]) | {"dtype": "Float32"}],
            "output": [tensor | {"data_name": "a.npy"}],
        },
        "Cell.net.0.Dense.forward.0": {"input_args": [tensor], "output": [tensor]},
    }
    tree.put("step3/rank/dump.json", json.dumps({"framework": "mindspore", "data": data}))
    tree.put("step3/rank/dump_tensor_data/a.npy", x)
    first = cli.json("scan", tree, status=1)["first"]
    assert (first["op_type"], first["step"], first["cause"], first["tensors"][0]["coordinates"]) == (
        "add",
        3,
        "made",
        [[1]],
    )
    assert cli.json("ls", tree)[1]["tensors"][0]["dtype"] == "bfloat16"


@pytest.mark.parametrize(("bias", "status"), [([1e-6, -2e-6], 0), ([0.5, -0.2], 1)])
def test_a_gradient_that_is_zero_but_for_rounding(cli, tree, golden, bias, status):
    for side, values in (tree, bias), (golden, [-3e-8, 1e-8]):
        gradients = {"bias": [described(values)], "weight": [described([3, -4, 5])]}
        side.put("step0/rank0/dump.json", json.dumps({"data": {"Module.key.Linear.parameters_grad.0": gradients}}))
    assert (cli.json("compare", tree, golden, status=status)["culprit"] is not None) == bool(status)


@pytest.mark.parametrize(("gain", "culprit"), [(1, None), (1.5, "Torch.mul.0.forward")])
def test_a_cast_to_float32_that_msprobe_left_out(cli, tree, golden, gain, culprit):
    x = normal(16, 16)
    for run, rounded, dtype, factor in (golden, f32, "float32", 1), (tree, bf16, "bfloat16", gain):
        given = f32(rounded(x))
        half = f32(rounded(np.tanh(given)))
        calls = {
            "Torch.tanh.0.forward": [described(each) | {"dtype": f"torch.{dtype}"} for each in (given, half)],
            "Torch.mul.0.forward": [described(half), described(half * 3 * factor)],
        }
        data = {name: {"input_args": [read], "output": [made]} for name, (read, made) in calls.items()}
        run.put("step0/rank0/dump.json", json.dumps({"task": "statistics", "data": data}))
    assert (cli.json("compare", tree, golden, status=int(gain != 1))["culprit"] or {}).get("op_name") == culprit
