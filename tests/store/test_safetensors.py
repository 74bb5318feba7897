"""safetensors: narrow floats, and checkpoints in shards."""

import json
import struct

import numpy as np
import pytest

pytestmark = pytest.mark.sanitized

INDEX = "model.safetensors.index.json"


def safetensors(tensors):
    """Each is a type, a shape and bytes."""
    header, data = {}, b""
    for name, (dtype, shape, content) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(content)]}
        data += content
    text = json.dumps(header).encode()
    return struct.pack("<Q", len(text)) + text + data


def weights(names):
    return safetensors({name: ("F32", [2], np.float32([ord(name), 1]).tobytes()) for name in names})


def write_shards(tree, *shards):
    files = [tree.put(f"model-{n}-of-{len(shards)}.safetensors", weights(each)) for n, each in enumerate(shards, 1)]
    tree.put(
        INDEX, json.dumps({"weight_map": {n: f.name for f, each in zip(files, shards, strict=True) for n in each}})
    )
    return files


@pytest.mark.parametrize(
    ("dtype", "content", "values"),
    [
        ("F4", b"\x21\xf3", [0.5, 1, 1.5, -6]),
        ("F8_E4M3FNUZ", b"\x01\x40\xff\x80", [2**-10, 1, -240, np.nan]),
        ("F8_E5M2FNUZ", b"\x01\x40\xff\x80", [2**-17, 1, -57344, np.nan]),
    ],
)
def test_narrow_floats(cli, tree, dtype, content, values):
    cli("convert", tree.put("a.safetensors", safetensors({"w": (dtype, [1, 4], content)})), "-o", tree.root / "out")
    np.testing.assert_array_equal(np.load(tree.root / "out/w.output.0.npy"), [values])


def test_the_same_weights_in_other_shards_agree(cli, tree, golden, tmp_path):
    write_shards(tree, "ab", "cd")
    write_shards(golden, "d", "bc", "a")
    whole = tmp_path / "model.safetensors"
    whole.write_bytes(weights("abcd"))
    for pair in (tree, golden), (tree.root / INDEX, golden.root / INDEX), (tree, whole):
        result = cli.json("compare", *pair)
        assert (result["counts"]["match"], result["counts"]["unpaired"]) == (4, 0)


def test_beside_other_files_the_shards_have_one_name(cli, tree):
    write_shards(tree, "a", "b")
    tree.put("optimizer.safetensors", weights("a"))
    assert [each["op_name"] for each in cli.json("ls", tree)] == ["model/a", "model/b", "optimizer/a"]


def test_a_missing_shard_is_a_problem_of_each_of_its_tensors(cli, tree):
    write_shards(tree, "a", "bc")[1].unlink()
    for command in ["scan"], ["index"], ["compare", tree], ["stats", "--op", "c"]:
        assert "model-2-of-2.safetensors" in cli(command[0], tree, *command[1:], status=2).stderr
    kinds = {each["op_name"]: each["tensors"][0].get("error_kind") for each in cli.json("ls", tree, status=2)}
    assert kinds == {"a": None, "b": "missing", "c": "missing"}


def test_a_shard_that_differs_from_its_index(cli, tree):
    write_shards(tree, "a", "bc")[1].write_bytes(weights("abz"))
    kinds = {each["op_name"]: each["tensors"][0].get("error_kind") for each in cli.json("ls", tree, status=2)}
    assert kinds == {"a": None, "model-2-of-2/a": None, "b": None, "z": None, "c": "damaged"}


@pytest.mark.parametrize("text", ["", "{}", '{"weight_map": {}}', '{"weight_map": {"a": "../a.safetensors"}}'])
def test_a_damaged_index_is_named_and_its_shards_are_read(cli, tree, text):
    write_shards(tree, "a")
    tree.put(INDEX, text)
    result = cli.json("scan", tree, status=2)
    assert INDEX in result["errors"][0]
    assert result["tensors"] == 1
