"""`datadump convert`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from helpers.craft import TIME, Tensor, classic, fractal_nz, fractal_z, nc1hwc0

pytestmark = pytest.mark.sanitized

VECTORS = Path(__file__).parents[1] / "vectors/convert"
CASES = json.loads((VECTORS / "manifest.json").read_text())["cases"]

# Where a vector records a habit of msaccucmp: our type and shape.
OURS = {
    "scalar": ("float32", ()),  # it makes a scalar a vector
    "empty": ("int32", (0, 3)),  # it makes an empty tensor float64
    "nz_NCHW": ("float16", (1, 1, 5, 18)),  # it folds the leading dimensions of FRACTAL_NZ
    "nz_NHWC": ("float16", (1, 1, 5, 18)),
    "float8_e4m3fn": ("float32", (254,)),  # it widens to float64
    "float8_e5m2": ("float32", (255,)),
    "hifloat8": ("float32", (207,)),
}


@pytest.fixture
def converted(cli, tree, tmp_path):
    """Dumps one tensor, converts it, and loads the result."""

    def convert(tensor, *flags):
        [file] = cli.json("convert", tree.add("op", outputs=[tensor]), "-o", tmp_path / "out", *flags)
        return np.load(file["file"])

    return convert


def assert_same(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(actual, expected)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_vector(cli, case, tmp_path):
    flags = ["--format", case["to_format"]] if "to_format" in case else ["--stored"]
    flags += ["--shape", ",".join(map(str, case["to_shape"]))] if "to_shape" in case else []
    cli("convert", VECTORS / case["file"], "-o", tmp_path, *flags)
    name = Path(case["file"]).name
    if "expected_json" in case:
        expected = json.loads((VECTORS / case["expected_json"]).read_text())
        assert json.loads((tmp_path / f"{name}.output.0.json").read_text()) == expected
    for tensor in case.get("tensors", []):
        dtype, shape = OURS.get(case["id"].split("/")[1], (tensor["dtype"], tensor["shape"]))
        expected = np.load(VECTORS / tensor["npy"]).astype(dtype).reshape(shape)
        assert_same(np.load(tmp_path / f"{name}.{tensor['slot']}.npy"), expected)


def test_buffers_and_workspaces_keep_every_byte(cli, tmp_path):
    [source] = VECTORS.glob("classic/Op.buffer_workspace.*")
    cli("convert", source, "-o", tmp_path)
    written = [(tmp_path / f"{source.name}.{kind}.0.bin").read_bytes() for kind in ("l1buffer", "space")]
    assert written == [source.read_bytes()[-15:-9], source.read_bytes()[-9:]]


@pytest.mark.parametrize("seed", range(12))
def test_random_tilings_come_back_in_their_original_shape(converted, seed):
    random = np.random.RandomState(seed)
    dtype, c0 = [("float16", 16), ("int8", 32), ("float32", 8)][seed % 3]
    groups = random.choice([1, 2, 5, 40])
    nchw = random.randint(1, 100, (groups * random.randint(1, 20), random.randint(1, 40), 3, 2)).astype(dtype)
    order = ["NCHW", "NHWC", "HWCN"][seed // 4]
    original = nchw.transpose(["NCHW".index(axis) for axis in order])
    origin = ("op", 0, order)
    assert_same(converted(Tensor(nc1hwc0(nchw, -1, c0), "NC1HWC0", original.shape, origin=origin)), original)
    tiled = fractal_z(nchw, groups, -1, c0)
    assert_same(converted(Tensor(tiled, "FRACTAL_Z", original.shape, groups=groups, origin=origin)), original)
    matrices = nchw.transpose(3, 2, 1, 0)
    assert_same(converted(Tensor(fractal_nz(matrices, -1, c0), "FRACTAL_NZ", matrices.shape)), matrices)
    again = converted(Tensor(original, order, groups=groups), "--format", "FRACTAL_Z")
    assert_same(again, fractal_z(nchw, groups, 0, 32 if dtype == "int8" else 16))


def test_tensors_larger_than_one_piece(converted, cli, tree, tmp_path):
    matrix = np.random.RandomState(0).randint(0, 2**31, (1201, 2003)).astype(np.int32)
    assert_same(converted(Tensor(fractal_nz(matrix), "FRACTAL_NZ", matrix.shape)), matrix)
    nchw = matrix.reshape(-1)[: 19 * 301 * 401].reshape(1, 19, 301, 401)
    assert_same(converted(Tensor(nc1hwc0(nchw), "NC1HWC0", nchw.shape)), nchw)
    [file] = cli.json("convert", tree.put("a.npy", np.asfortranarray(matrix.astype(">i4"))), "-o", tmp_path / "out")
    assert_same(np.load(file["file"]), matrix)


def test_a_bias_is_the_channel_axis(converted):
    bias = np.arange(20, dtype=np.float16)
    assert_same(converted(Tensor(nc1hwc0(bias.reshape(1, 20, 1, 1), 7), "NC1HWC0", (20,))), bias)


def test_an_axis_order_that_has_to_be_guessed_is_said(cli, tree, tmp_path):
    nchw = np.arange(27, dtype=np.float16).reshape(1, 3, 3, 3)
    result = cli("convert", tree.add("op", [Tensor(nc1hwc0(nchw), "NC1HWC0", nchw.shape)]), "-o", tmp_path / "out")
    assert "both NCHW and NHWC fit; taken as NCHW" in result.stderr


@pytest.mark.parametrize(
    ("dtype", "stored", "shape", "expected"),
    [
        ("int4", [0x8F, 0x07], (3,), np.int8([-1, -8, 7])),
        ("float4_e2m1", [0x71, 0x0F], (3,), np.float32([0.5, 6, -6])),
        ("uint1", [0b10100000, 0b11111111], (10,), np.uint8([1, 0, 1, 0, 0, 0, 0, 0, 1, 1])),
        ("qint8", [0xFF, 2], (2,), np.int8([-1, 2])),
        ("complex32", [0, 0x3C, 0, 0xC0], (1,), np.complex64([1 - 2j])),
        ("float6_e3m2", [1, 2, 3], (4,), np.int8([1, 2, 3])),  # the packing is not established: its bytes
        ("string", [104, 105], (1,), np.int8([104, 105])),
    ],
)
def test_types_that_numpy_lacks(converted, dtype, stored, shape, expected):
    assert_same(converted(Tensor(np.uint8(stored), dtype=dtype, shape=shape)), expected)


def test_tiles_of_nibbles(converted):
    matrix = np.random.RandomState(0).randint(-8, 8, (5, 70)).astype(np.int8)
    tiles = fractal_nz(matrix, 7, 64)
    nibbles = tiles.reshape(-1).view(np.uint8) & 15
    assert_same(
        converted(Tensor(nibbles[::2] | nibbles[1::2] << 4, "FRACTAL_NZ", (5, 70), "int4", tiles.shape)), matrix
    )


def test_an_unknown_dimension_follows_from_the_size(converted):
    assert converted(Tensor(np.zeros(6, np.float32), shape=(-1, 3))).shape == (2, 3)


def test_a_bad_tensor_costs_only_itself(cli, tree, tmp_path):
    file = tree.add("op", outputs=[Tensor(np.zeros(5, np.float32), shape=(2, 3)), np.ones(2, np.float32)])
    result = cli("convert", tree, "-o", tmp_path / "out", status=2)
    assert "output.0: float32 [2,3] needs 24 bytes, but the file gives it 20" in result.stderr
    assert [each.name for each in (tmp_path / "out").glob("*.npy")] == [f"{file.name}.output.1.npy"]
    assert "could not copy all of its source" in cli("scan", tmp_path / "out", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--format", "ND"], "the file has no original shape; give --shape"),
        (["--shape", "40,40"], "FRACTAL_NZ [1,1,16,16] cannot be laid out as [40,40]"),
        (["--shape", "2,x"], "is not a shape"),
        (["--format", "NWHC"], "there is no format 'NWHC'"),
        (["--format", "NC1HWC0", "--shape", "2,2"], "NC1HWC0 cannot be written"),
        (["--stored", "--format", "ND"], "excludes"),
    ],
)
def test_refusals(cli, tree, tmp_path, flags, message):
    tree.add("op", outputs=[Tensor(np.zeros((1, 1, 16, 16), np.float16), "FRACTAL_NZ")])
    assert message in cli("convert", tree, "-o", tmp_path / "out", *flags, status=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_tree_keeps_its_directories_and_long_names_and_compares_equal(cli, tree, tmp_path):
    long_name = f"Op.{'deep_' * 60}.1.1.{TIME}"
    tree.put("0/net/1/0/123", classic([np.ones(2, np.float32)], [np.ones(3, np.float32)]))
    tree.put("0/net/1/0/mapping.csv", f"123,{long_name}\n")
    tree.add("a", outputs=[np.ones(4, np.float16)], under="0/net/1/1")
    for _ in range(2):
        cli("convert", tree, "-o", tmp_path / "out")
    rows = dict(line.split(",") for line in (tmp_path / "out/0/net/1/0/mapping.csv").read_text().splitlines())
    assert sorted(rows.values()) == [f"{long_name}.input.0.npy", f"{long_name}.output.0.npy"]
    assert cli.json("compare", tree, tmp_path / "out")["counts"]["match"] == 3


def test_nothing_is_written_outside_the_output_or_over_a_source(cli, tree, tmp_path):
    tree.put("1", classic(outputs=[np.ones(2, np.float32)]))
    tree.put("mapping.csv", "1,../../escape\n")
    [file] = cli.json("convert", tree, "-o", tmp_path / "a/b")
    assert Path(file["file"]).resolve().parent == tmp_path / "a/b"
    assert "is an input" in cli("convert", tree.put("x.output.0.npy", np.ones(2)), "-o", tree, status=2).stderr


def test_calls_in_the_spelling_of_msaccucmp(cli, tree, tmp_path):
    nchw = np.arange(24, dtype=np.float16).reshape(1, 3, 4, 2)
    bfloat16 = Tensor(np.uint16([0x3F80, 0x4000]), dtype="bfloat16")
    first = tree.add("a", [bfloat16], [Tensor(nc1hwc0(nchw), "NC1HWC0", nchw.shape)], under="a b+c")
    second = tree.add("b", outputs=[nchw], under="a b+c")

    def written(*flags):
        out = tmp_path / "out"
        shutil.rmtree(out, ignore_errors=True)
        cli("convert", *flags, "-out", out)
        return {each.name.split(".", 5)[5] + each.name[3]: each for each in out.iterdir()}

    files = written("-d", f"{first},{second}", "-v", "2")
    assert sorted(files) == ["input.0.npya", "output.0.npya", "output.0.npyb"]
    assert_same(np.load(files["output.0.npya"]), nc1hwc0(nchw))  # as stored, unlike our own default
    [(name, file)] = written("-d", first, "-f", "NHWC", "-o", "0").items()
    assert name == "output.0.1x4x2x3.npya"
    assert_same(np.load(file), nchw.transpose(0, 2, 3, 1))
    assert written("-d", first, "-t", "bin", "-i", "0")["input.0.2.bfloat16.ND.bina"].read_bytes() == b"\x80\x3f\0\x40"
    assert "output.0.NC1HWC0.npya" in written("-d", first.parent, "-t", "msnpy")
    assert "-t pt is not supported" in cli("convert", "-d", first, "-t", "pt", status=2).stderr
    assert "msaccucmp's -c has no counterpart" in cli("convert", "-d", first, "-c", "x", status=2).stderr
