""".pt, .npz, safetensors and bare .bin files, and .npy files as other libraries save and name them."""

import json
import os
import pickle
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from helpers.craft import TIME, Tensor

pytestmark = pytest.mark.sanitized

VECTORS = Path(__file__).parents[1] / "vectors/msprobe"
CONTAINERS = json.loads((VECTORS / "manifest.json").read_text())["containers"]
X = np.random.default_rng(1).standard_normal((8, 250)).astype(np.float32)
BFLOATS = (X.view(np.uint32) >> 16).astype(np.uint16)


@pytest.mark.parametrize("container", CONTAINERS, ids=lambda each: Path(each["file"]).name)
def test_each_tensor_has_its_name_type_and_values(cli, tmp_path, container):
    file = VECTORS / container["file"]
    types = {each["op_name"]: each["tensors"][0]["dtype"] for each in cli.json("ls", file)}
    assert types == {each["name"] or file.stem: each["dtype"] for each in container["tensors"]}
    cli("convert", file, "-o", tmp_path)
    for each in container["tensors"]:
        found, expected = (
            np.load(tmp_path / f"{each['name'] or file.stem}.output.0.npy"),
            np.load(VECTORS / each["expected"]),
        )
        assert found.shape == tuple(each["shape"])
        np.testing.assert_array_equal(found, expected)
        if expected.size > 0:
            [numbers] = cli.json("stats", file, "--op", each["name"] or file.stem)
            assert float(numbers["mean"]) == pytest.approx(expected.mean(dtype=np.float64), nan_ok=True)
    assert cli.json("compare", file, file)["counts"]["match"] == len(types)


def rezipped(source, target, change=lambda name, content: content, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w", compression) as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def with_pickle(tmp_path, pickled):
    def change(name, content):
        return pickled if name.endswith("data.pkl") else content

    return rezipped(VECTORS / "containers/fp32.pt", tmp_path / "a.pt", change)


@pytest.mark.parametrize("protocol", range(6))
def test_nothing_in_a_pickle_is_run_and_its_arrays_are_read(cli, tmp_path, protocol):
    class Calls:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    file = with_pickle(tmp_path, pickle.dumps({"a": [Calls()], "x": X}, protocol))
    assert [(each["op_name"], each["max"]) for each in cli.json("stats", file)] == [("x", pytest.approx(X.max()))]
    assert not (tmp_path / "ran").exists()


def test_a_pickle_that_holds_itself_is_read_once(cli, tmp_path):
    loop = [X]
    loop.append(loop)
    assert [each["op_name"] for each in cli.json("ls", with_pickle(tmp_path, pickle.dumps(loop, 2)))] == ["0"]


@pytest.mark.parametrize(("innermost", "kinds"), [(1, [None]), (X, ["too_large", None])])
def test_deep_nesting_is_a_problem_only_where_it_hides_a_tensor(cli, tmp_path, innermost, kinds):
    for _ in range(100):
        innermost = [innermost]
    listed = cli.json("ls", with_pickle(tmp_path, pickle.dumps([innermost, X], 2)), status=None)
    assert [each["tensors"][0].get("error_kind") for each in listed] == kinds


def test_the_constants_of_torchscript_are_read_too(cli, tmp_path):
    file = rezipped(VECTORS / "containers/fp32.pt", tmp_path / "a.pt")
    with zipfile.ZipFile(file, "a") as archive:
        for name in archive.namelist():
            if name.endswith(("/data.pkl", "/data/0")):
                archive.writestr(name.replace("/data", "/constants"), archive.read(name))
    own, constant = cli.json("stats", file)
    assert (constant["op_name"], constant["mean"]) == ("constants", own["mean"])


def test_a_ckpt_of_another_program_is_skipped(cli, tree):
    tree.put("a.npy", X)
    tree.put("net.ckpt", bytes(100))
    assert "not a dump" in cli("scan", tree).stderr


def test_a_view_is_checked_against_its_storage(cli, tmp_path):
    file = rezipped(
        VECTORS / "containers/sliced.pt", tmp_path / "a.pt", lambda name, all: all[:8] if "/data/" in name else all
    )
    assert "past the end of its storage" in cli("stats", file, status=2).stderr


def test_a_pt_file_that_was_zipped_again_or_is_called_bin(cli, tmp_path):
    source = VECTORS / "containers/state-dict.pt"
    file = rezipped(source, tmp_path / "pytorch_model.bin", compression=zipfile.ZIP_DEFLATED)
    assert cli.json("compare", file, source, "--atol", 0)["counts"]["match"] == 5


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_an_npz_keeps_its_order_and_pairs_with_npy_files(cli, tmp_path, golden, save):
    save(tmp_path / "run.npz", **{"z.0": X, "z.0.b": X * 2, "a": X * 2})
    for name in "z.0", "z.0.b", "a":
        golden.put(f"{name}.npy", X)
    result = cli.json("compare", tmp_path / "run.npz", golden, status=1)
    assert (result["culprit"]["op_name"], result["counts"]["unpaired"]) == ("z.0.b", 0)


def test_a_members_name_leads_nowhere(cli, tmp_path):
    np.savez(tmp_path / "a.npz", **{"../../out": X, "words": np.array(["a"])})
    assert "words" in cli("convert", tmp_path / "a.npz", "-o", tmp_path / "in/npy", status=2).stderr
    assert [path.parent for path in tmp_path.rglob("*.npy")] == [tmp_path / "in/npy"]


def test_several_files_of_arrays_pair_by_their_names(cli, tree, golden):
    for each, steps in (tree, [1]), (golden, [0, 1]):
        each.root.mkdir()
        for step in [*steps, 2]:
            np.savez(each.root / f"step{step}.npz", y=X + step)
    assert cli.json("compare", tree, golden, "--allow-unpaired")["counts"]["match"] == 2


def test_arrays_beside_a_tools_dumps_are_no_part_of_the_run(cli, tree):
    tree.add("a", [], [X])
    np.savez(tree.root / "inputs.npz", x=X * np.nan)
    tree.put("weights.bin", b"1234")
    assert cli("scan", tree).stderr.count("not a dump") == 2


def test_safetensors_that_lie_about_their_bytes(cli, tree):
    header = json.dumps(
        {
            "a": {"dtype": "F32", "shape": [4], "data_offsets": [0, 16]},
            "b": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]},
        }
    )
    file = tree.put("a.safetensors", struct.pack("<Q", len(header)) + header.encode() + bytes(4))
    result = cli("stats", file, status=2)
    assert "a: the file does not have the bytes" in result.stderr
    assert "float32" in result.stdout


def test_a_bare_bin_takes_type_and_shape_from_its_partner_or_from_flags(cli, tree):
    wrong = X.astype(np.float16)
    wrong[7, -16:] = 0
    run, right = tree.put("out/y.bin", wrong.tobytes()), tree.put("golden.bin", X.astype(np.float16).tobytes())
    partner = tree.put("golden/y.npy", X.astype(np.float16))
    for arguments in [run, partner], [run.parent, partner.parent], [run, right, "--dtype", "Half", "--shape", "8x250"]:
        [tensor] = cli.json("compare", *arguments, status=1)["tensors"]
        assert (tensor["shape"], tensor["worst"][0]["at"][0]) == ([8, 250], 7)
    for partner in right, tree.put("wide.npy", X):
        assert "--dtype" in cli("compare", run, partner, status=2).stderr
    assert (
        "4000 bytes are not a float16 of [8,25]"
        in cli("ls", run, "--dtype", "fp16", "--shape", "8,25", status=2).stderr
    )
    assert "--dtype: 'real'" in cli("ls", run, "--dtype", "real", status=2).stderr


def test_the_types_of_ml_dtypes(cli, tree, golden):
    tree.add("a", [], [Tensor(BFLOATS, dtype="bfloat16")])
    file = golden.put(f"a.0.{TIME}.npy", BFLOATS.view("V2"))
    assert cli.json("compare", tree, golden, "--atol", 0)["ok"]
    assert cli.json("compare", file, tree.put("wide/a.npy", X))["ok"]
    assert "--dtype" in cli("stats", golden, status=2).stderr
    assert cli.json("stats", golden, "--dtype", "bf16")[0]["max"] == pytest.approx(X.max(), rel=0.01)
    with file.open("wb") as opened:
        np.lib.format.write_array_header_1_0(opened, {"descr": "<f1", "fortran_order": False, "shape": (2,)})
        opened.write(b"\x3c\x7c")
    assert [cli.json("stats", golden)[0][key] for key in ("dtype", "min", "positive_inf_count")] == [
        "float8_e5m2",
        1,
        1,
    ]


@pytest.mark.parametrize(
    ("names", "seconds", "first", "order"),
    [
        (["stem", "conv", "attn"], [0, 1, 2], "conv", "were written"),
        (["1_stem", "2_conv", "10_attn"], [2, 1, 0], "2_conv", "numbers that their names begin with"),
        (["stem", "conv", "attn"], [0, 0, 0], "attn", "of their names"),
    ],
)
def test_plain_arrays_are_in_the_best_order_there_is_and_it_is_named(cli, tree, names, seconds, first, order):
    for name, second, value in zip(names, seconds, [1, np.nan, np.nan], strict=True):
        os.utime(tree.put(f"{name}.npy", np.float32([value])), (1.7e9 + second,) * 2)
    result = cli("scan", tree, status=1)
    assert result.stdout.startswith(f"First NaN or Inf: {first}\n")
    assert order in result.stderr


def test_the_names_of_modules_and_of_mindspore(cli, tree, golden):
    modules = {"layer1.0.0", "layer1.0.1", "layer1.0", "layer1.0.conv"}
    for name in modules:
        tree.put(f"{name}.npy", X)
    assert {each["op_name"] for each in cli.json("ls", tree)} == modules
    for i, side in enumerate(["input", "output"]):
        golden.put(f"Sub.Default_Sub-op0.0.0.{TIME + i}.{side}.0.DefaultFormat.float32.npy", X)
    [op] = cli.json("ls", golden)
    assert (op["op_name"], [each["side"] for each in op["tensors"]]) == ("Default_Sub-op0", ["input", "output"])


@pytest.mark.parametrize("others", [[], ["layer1.0.conv"]])
@pytest.mark.parametrize("name", ["layer1.0.1", "layer1.1"])
def test_arrays_of_one_name_pair_whatever_its_numbers_mean(cli, tree, golden, name, others):
    for other in "layer1.0.0", *others:
        golden.put(f"{other}.npy", -X)
    for side in tree, golden:
        side.put(f"{name}.npy", X)
    assert cli.json("compare", tree, golden, "--allow-unpaired")["counts"]["match"] == 1


@pytest.mark.parametrize("shape", [(3, 5, 7, 2), (33, 37, 41, 43), (1100, 1030), (600_001, 2), (2, 3, 200_003)])
def test_an_array_in_fortran_order_has_the_metrics_of_one_in_c_order(cli, tree, shape):
    right = np.random.default_rng(0).integers(0, 100, shape, np.int8)
    wrong = right.copy()
    wrong.flat[[0, wrong.size // 3, -1]] += np.int8([1, 2, 3])
    golden = tree.put("golden.npy", right)
    [expected], [found] = (
        cli.json("compare", tree.put("a.npy", order(wrong)), golden, status=1)["tensors"]
        for order in (np.ascontiguousarray, np.asfortranarray)
    )
    assert found["metrics"]["mean_absolute_error"] == pytest.approx(6 / right.size, rel=1e-9)
    assert (found["metrics"], found["worst"]) == (pytest.approx(expected["metrics"], nan_ok=True), expected["worst"])
