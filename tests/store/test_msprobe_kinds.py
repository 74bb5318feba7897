"""msprobe's other tasks and levels, and its files that are gone."""

import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

from helpers.craft import TIME
from helpers.msprobe import BARE, call, described, write

pytestmark = pytest.mark.sanitized

TEMPLATE = Path(__file__).parents[1] / "vectors/msprobe/containers/fp32.pt"


def test_a_tensor_file_that_is_gone(cli, tree):
    write(tree, {"Torch.abs.0.forward": call(described(1, data_name="x.npy"), described(1, data_name="y.npy"))})
    tree.put("step0/rank0/dump_tensor_data/x.npy", np.ones(4, np.float32))
    for command in ["scan"], ["stats"], ["compare", tree]:
        assert "y.npy" in cli(command[0], tree, *command[1:], status=2).stderr
    assert [each.get("error_kind") for each in cli.json("ls", tree, status=2)[0]["tensors"]] == [None, "missing"]


def test_without_any_of_its_files_a_dump_still_tells_of_nan(cli, tree):
    write(tree, {"Torch.log.0.forward": call(described(-1, data_name="x.pt"), described(np.nan, data_name="y.pt"))})
    result = cli.json("scan", tree, status=2)
    assert result["first"]["op_name"] == "Torch.log.0.forward"
    assert "2 tensor files, such as x.pt" in result["errors"][0]
    cli("stats", tree, "--op", "Torch.log.0.forward", status=2)


@pytest.mark.parametrize(("shape", "status"), [([4.0], 1), (["4"], 2), ([None], 2), ([-1], 2)])
def test_an_odd_shape_hides_no_nan(cli, tree, shape, status):
    write(tree, {"Torch.log.0.forward": call(described(1), described(np.nan, shape=shape))})
    cli("scan", tree, status=status)


def test_a_file_that_msprobe_names_and_never_writes_is_no_damage(cli, tree):
    in_nz = BARE | {"Max": None, "Min": None, "data_name": "x.pt"}
    write(tree, {"Torch.mm.0.forward": call(in_nz, described(1, data_name="y" * 300 + ".npy"))})
    tree.put("step0/rank0/dump_tensor_data/other.npy", np.ones(4))
    assert cli("ls", tree).stderr == ""


@pytest.mark.parametrize("made", [BARE, BARE | {"dtype": "torch.bool"}, None])
@pytest.mark.parametrize("given", [BARE, None])
def test_nan_check_names_the_first_call_with_the_flag(cli, tree, given, made):
    flagged = {"Torch.log.0.forward": call(given, made, is_nan=1), "Torch.exp.0.forward": call(BARE, BARE, is_nan=1)}
    write(tree, {"Torch.abs.0.forward": call(BARE, BARE, is_nan=0)} | flagged)
    said = cli("scan", tree, status=1).stdout
    assert said.startswith("First NaN or Inf: Torch.log.0.forward")
    assert "the chip flagged" in said


def test_nan_check_passes_only_a_scan_of_clear_flags(cli, tree):
    write(tree, {"Torch.abs.0.forward": call(BARE, BARE, is_nan=0)})
    assert cli.json("scan", tree)["tensors"] == 2
    assert cli("compare", tree, tree, status=None).returncode != 0
    write(
        tree, {"Torch.abs.0.forward": call(BARE, BARE, is_nan=0), "Torch.abs.1.forward": call(BARE, BARE, is_nan=None)}
    )
    assert "Torch.abs.1.forward" in cli("scan", tree, status=2).stderr


def test_level_debug_has_gradients_after_values_and_in_reverse(cli, tree):
    data = {
        "x.0.debug": described(1, data_name="x.0.debug.npy"),
        "x_grad.0.debug": described(np.nan),
        "pair.0.debug": [described(2), {"k": described(3)}],
        "pair_grad.0.debug": [described(np.nan), {"k": None}],
        "loss.0.debug": {"type": "float", "value": np.inf},
        "loss_grad.0.debug": None,
    }
    write(tree, data, "debug.json")
    tree.put("step0/rank0/dump_tensor_data/x.0.debug.npy", np.float32([1, 2, 3, 4]))
    names = [each["op_name"].removesuffix(".0.debug") for each in cli.json("ls", tree)]
    assert names == ["x", "pair", "loss", "pair_grad", "x_grad"]
    assert [each["max"] for each in cli.json("stats", tree)[:3]] == [4, 2, 3]
    assert cli.json("scan", tree, status=1)["first"]["op_name"] == "loss.0.debug"


def test_level_debug_is_compared(cli, tree, golden):
    for side, value in (tree, 3), (golden, 2):
        write(side, {"h.0.debug": described(1), "h.1.debug": described(value)}, "debug.json")
    assert cli.json("compare", tree, golden, status=1)["culprit"]["op_name"] == "h.1.debug"


def test_another_programs_debug_json_is_skipped(cli, tree):
    tree.add("a", [], [np.ones(2)])
    tree.put("debug.json", '{"port": 1}')
    assert "not a dump" in cli("scan", tree).stderr


def write_graph(tree, directory, calls):
    """Each is a name, the value of its input and that of its output. All files have one time."""
    for name, *values in calls:
        for side, value in zip(["input.0", "output"], values, strict=True):
            file = tree.put(f"{directory}/{name}.{side}.pt", b"")
            with zipfile.ZipFile(TEMPLATE) as old, zipfile.ZipFile(file, "w") as new:
                for member in old.namelist():
                    content = old.read(member)
                    new.writestr(
                        member, np.float32(value).tobytes() * (len(content) // 4) if "/data/" in member else content
                    )
            os.utime(file, (1.7e9, 1.7e9))


def graph_calls(made):
    return [
        ("Module.layer.0.output.Dense.0", 1, 2),
        ("Aten.mul.Tensor.0", 2, made),
        ("Module.act.Scale.0", 2, made),
        ("Aten.add.Tensor.0", made, -made),
    ]


@pytest.mark.parametrize("directory", ["dump_tensor_data", "tensor_data"])
def test_an_acl_graphs_calls_are_ordered_by_their_data(cli, tree, golden, directory):
    write_graph(tree, f"step0/pid11/{directory}", graph_calls(5))
    write_graph(golden, f"step0/pid12/{directory}", graph_calls(4))
    listed = cli.json("ls", tree)
    assert (listed[0]["op_name"], listed[0]["step"]) == ("Module.layer.0.output.Dense.0", 0)
    assert [each["op_type"] for each in listed] == ["Dense", "mul", "add", "Scale"]
    result = cli.json("compare", tree, golden, status=1)
    assert (result["culprit"]["op_name"], result["counts"]["unpaired"]) == ("Aten.mul.Tensor.0", 0)
    shutil.rmtree(tree)
    write_graph(tree, f"step3/rank1/{directory}", graph_calls(np.inf))
    first = cli.json("scan", tree, status=1)["first"]
    assert (first["op_name"], first["cause"], first["step"], first["device"]) == ("Aten.mul.Tensor.0", "made", 3, 1)


def test_mindspores_metadata_gives_no_warning(cli, tree):
    tree.put(f"rank_0/Net/0/1/Add.Default_Add-op0.0.0.{TIME}.output.0.DefaultFormat.npy", np.ones(2))
    for name in (
        ".dump_metadata/data_dump.json",
        "Net/0/1/Add.Default_Add-op0.json",
        "graphs/ms_output_trace_code_graph_0.pb",
        "graphs/ms_output_trace_code_graph_0.ir",
        "execution_order/ms_execution_order_graph_0.csv",
        "execution_order/ms_global_execution_order_graph_0.csv",
    ):
        tree.put(f"rank_0/{name}", "0\n")
    for path in tree, tree.root / "rank_0/Net/0/1":
        assert cli("scan", path).stderr == ""
    tree.put("rank_0/notes.json", "")
    assert "notes.json" in cli("scan", tree).stderr
