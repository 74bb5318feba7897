"""Checkpoints as PyTorch writes them: each tensor is read, whatever is beside it."""

import argparse
import collections
import dataclasses
import json
import types

import numpy as np
import pytest
import torch

pytestmark = pytest.mark.filterwarnings("ignore")

X = torch.linspace(-1, 1, 6).reshape(2, 3)
Pair = collections.namedtuple("Pair", "first second")


@dataclasses.dataclass
class Holder:
    weight: object
    parent: object = None


@dataclasses.dataclass(slots=True)
class Slotted:
    weight: object


class Listed(list):
    pass


@pytest.fixture
def read(cli, tmp_path):
    """Saves a value, and returns the arrays that `convert` makes of the file."""

    def arrays(value, name="a.pt", status=0, **options):
        torch.save(value, tmp_path / name, **options)
        cli("convert", tmp_path / name, "-o", tmp_path / "out", status=status)
        return {file.name.removesuffix(".output.0.npy"): np.load(file) for file in tmp_path.glob("out/*.npy")}

    return arrays


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, each in expected.items():
        assert found[name].shape == np.shape(each), name
        np.testing.assert_array_equal(found[name], np.asarray(each), name)


@pytest.mark.parametrize("is_zip", [True, False])
@pytest.mark.parametrize("protocol", range(6))
def test_tensors_are_found_in_any_object(read, protocol, is_zip):
    holder = Holder(X + 1)
    holder.parent = [holder]
    cube = np.arange(24.0).reshape(2, 3, 4) * 1e7
    arrays = {"c": cube, "f": np.asfortranarray(cube), "k": cube.transpose(1, 0, 2), "big": cube.astype(">i4")}
    layer = torch.nn.Sequential(torch.nn.Linear(2, 2))
    value = {
        "args": argparse.Namespace(rate=0.1, kind=torch.float16, device=torch.device("cpu"), huge=2**3000, mean=X),
        "plain": [{1, 2}, frozenset("a"), np.float32(1), b"\xff", bytearray(2), 1j, range(3), len, np.array(["a"])],
        "arrays": arrays,
        "é\\": X.t(),
        "pair": Pair(1, X),
        "top": X.topk(1),
        "holder": holder,
        "listed": Listed([1, X]),
        "queue": collections.deque([X]),
        "space": types.SimpleNamespace(x=X),
        "layer": layer,
        "again": X,
    }
    expected = {"args.mean": X, "é_": X.t(), "pair.1": X, "top.0": X.topk(1)[0], "top.1": X.topk(1)[1]}
    expected |= {"holder.weight": X + 1, "listed.1": X, "queue.0": X, "space.x": X, "again": X}
    expected |= {f"arrays.{name}": each for name, each in arrays.items()}
    expected |= {f"layer.{name}": each for name, each in layer.state_dict().items()}
    if protocol >= 2:
        value["slotted"] = Slotted(X)
        expected["slotted.weight"] = X
    assert_same(read(value, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip), expected)


@pytest.mark.parametrize("is_zip", [True, False])
def test_sparse_and_quantised_tensors_are_read_as_their_parts(read, is_zip):
    coo, csr = X.to_sparse(), X.to_sparse_csr()
    whole = torch.quantize_per_tensor(X, 0.25, 3, torch.quint8)
    rows = torch.quantize_per_channel(X, torch.tensor([0.5, 0.125]), torch.tensor([0, 1]), 0, torch.qint8)
    found = read({"coo": coo, "csr": csr, "q": whole, "rows": rows, "x": X}, _use_new_zipfile_serialization=is_zip)
    expected = {"coo.indices": coo.indices(), "coo.values": coo.values(), "csr.values": csr.values(), "x": X}
    expected |= {"csr.crow_indices": csr.crow_indices(), "csr.col_indices": csr.col_indices()}
    expected |= {"q": whole.int_repr(), "q.scale": 0.25, "q.zero_point": 3}
    assert_same(found, expected | {"rows": rows.int_repr(), "rows.scale": [0.5, 0.125], "rows.zero_point": [0, 1]})


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fnuz, torch.float8_e5m2fnuz])
def test_each_fnuz_code_has_pytorchs_value(read, dtype):
    codes = torch.arange(256, dtype=torch.uint8).view(dtype).reshape(16, 16)
    assert_same(read({"all": codes, "view": codes[1:].t()}), {"all": codes.float(), "view": codes[1:].t().float()})


def test_float4_has_two_values_in_a_byte(read):
    pairs = torch.tensor([[0x21, 0x73], [0x90, 0x54]], dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    expected = {"all": [[0.5, 1, 1.5, 6], [0, -0.5, 2, 3]], "row": [0, -0.5, 2, 3], "column": [1.5, 6, 2, 3]}
    assert_same(read({"all": pairs, "row": pairs[1], "column": pairs[:, 1]}), expected)


@pytest.mark.parametrize(
    "other",
    [X.to("meta"), torch.zeros(2, dtype=torch.uint8).view(torch.bits8), (X * 1j).conj(), np.zeros(2, "f4,f4")],
    ids=["meta", "bits8", "conjugate", "fields"],
)
def test_a_tensor_that_cannot_be_decoded_is_a_problem_of_its_own(cli, read, tmp_path, other):
    assert_same(read({"other": other, "x": X}, status=2), {"x": X})
    listed = cli.json("ls", tmp_path / "a.pt", status=2)
    assert [each["tensors"][0].get("error_kind") for each in listed] == ["unsupported", None]


@pytest.mark.parametrize("name", ["last.ckpt", "best.pth.tar"])
def test_other_suffixes(read, name):
    assert_same(read({"x": X}, name), {"x": X})


def test_a_file_that_was_saved_without_crcs_is_not_damaged(read):
    torch.serialization.set_crc32_options(False)
    try:
        assert_same(read({"x": X}), {"x": X})
    finally:
        torch.serialization.set_crc32_options(True)


def test_shards_of_pytorch_model_bin(cli, tmp_path):
    run = tmp_path / "run"
    run.mkdir()
    torch.save({"a": X, "b": -X}, tmp_path / "whole.pt")
    for name, value in {"a": X, "b": -X}.items():
        torch.save({name: value}, run / f"{name}.bin")
    (run / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": {"a": "a.bin", "b": "b.bin"}}))
    assert cli.json("compare", run, tmp_path / "whole.pt")["counts"]["match"] == 2
