"""`datadump pack` and `unpack`, and that every command reads a pack as it would the files."""

import json
import shutil

import numpy as np
import pytest

from helpers.craft import TIME, Tensor, Tree, classic, fractal_nz, nano

pytestmark = pytest.mark.sanitized

X = np.arange(6000, dtype=np.float32).reshape(60, 100)


def files_of(directory):
    return {str(path.relative_to(directory)): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def without_files(value):
    if isinstance(value, dict):
        return {key: without_files(each) for key, each in value.items() if key not in ("file", "notes")}
    return [without_files(each) for each in value] if isinstance(value, list) else value


@pytest.fixture
def packed(cli, tmp_path):
    def pack(source):
        cli("pack", source, "-o", tmp_path / "packed")
        return tmp_path / "packed"

    return pack


def three_steps(tree, bad_step=None):
    for step in 2, 10, 11:
        y = np.where(X == 7, np.nan, X) if step == bad_step else X + step
        tree.add("dense", [X], [y], under=f"0/net/1/{step}")
        tree.add("tiles", [y], [Tensor(fractal_nz(y), "FRACTAL_NZ", y.shape)], under=f"0/net/1/{step}")
    return tree


@pytest.mark.parametrize("vectors", ["compare", "convert", "writer", "store", "tdump/replay-ok"])
def test_recorded_files_come_back_byte_for_byte(cli, root, packed, tmp_path, vectors):
    source = root / "tests/vectors" / vectors
    cli("unpack", packed(source), "-o", tmp_path / "back")
    assert files_of(tmp_path / "back") == files_of(source)


def test_odd_files_come_back_too(cli, tree, packed, tmp_path):
    tree.put(f"007/Op.trailing.1.1.{TIME}", classic([X], [X]) + b"more")
    tree.put(f"7/Op.cut.1.1.{TIME}", classic([X], [X])[:-1])
    tree.put(f"7/Op.empty.1.1.{TIME}", classic([X[:0]]))
    tree.put(f"7/Op.crlf.1.1.{TIME}.csv", "Input/Output,Index,Max Value\r\nOutput,0,1.50\r\n")
    tree.put("7/12345", nano([X]))
    tree.put("7/mapping.csv", f"12345,Op.{'long' * 80}.1.1.{TIME}\n")
    tree.put("notes \n.txt", "")
    (tree.root / "empty/3").mkdir(parents=True)
    result = cli.json("unpack", packed(tree), "-o", tmp_path / "back")
    assert (result["dumps"], files_of(tmp_path / "back")) == (3, files_of(tree.root))
    assert (tmp_path / "back/empty/3").is_dir()
    assert "long" * 80 in cli("ls", tmp_path / "packed", status=2).stdout


@pytest.mark.parametrize("vectors", ["compare/classic/run_a", "compare/nano/run_b", "convert/classic", "convert/nano"])
def test_each_command_says_of_a_pack_what_it_says_of_the_files(cli, root, packed, tmp_path, vectors):
    source = root / "tests/vectors" / vectors
    pack = packed(source)
    assert list(pack.rglob("*.ddpack"))

    def answer(*arguments):
        result = cli(*arguments, "--json", status=None)
        return result.returncode, without_files(json.loads(result.stdout))

    for command in "ls", "stats", "show", "scan":
        assert answer(command, pack) == answer(command, source), command
    assert answer("compare", pack, source) == answer("compare", source, source)
    for each, name in (pack, "of_pack"), (source, "of_files"):
        cli("convert", each, "-o", tmp_path / name, status=None)
    assert files_of(tmp_path / "of_pack") == files_of(tmp_path / "of_files") != {}


@pytest.mark.parametrize("bad_step", [None, 10])
def test_a_scan_that_skips_clean_steps_gives_the_same_answer(cli, tree, packed, bad_step):
    pack = packed(three_steps(tree, bad_step))
    assert [path.parent for path in pack.rglob("*") if path.is_file()] == [pack / "0/net/1"]
    status = 0 if bad_step is None else 1
    expected = without_files(cli.json("scan", tree, status=status))
    assert expected["operators"] == 6
    for path, *flags in [pack], [pack, "--no-index"], [next(pack.rglob("*.ddpack"))]:
        assert without_files(cli.json("scan", path, *flags, status=status)) == expected
    cli("index", pack)
    assert len(cli.json("show", next(pack.rglob("*.ddpack")))) == 6
    assert without_files(cli.json("scan", pack, status=status)) == expected


def test_files_beside_a_pack_are_one_run_with_it(cli, tree, packed):
    pack = packed(three_steps(tree))
    Tree(pack, first_task=50).add("late", [X + 10], [X * np.nan], under="0/net/1/10")
    Tree(pack, first_task=60).add("early", [X], [X], under="0/net/1/3")
    assert [each["step"] for each in cli.json("ls", pack)] == [2, 2, 3, 10, 10, 10, 11, 11]
    result = cli.json("scan", pack, status=1)
    assert (result["first"]["op_name"], result["operators"]) == ("late", 8)


def test_a_damaged_tensor_is_never_read_and_the_rest_is(cli, tree, packed, tmp_path):
    pack = packed(three_steps(tree))
    file = next(pack.rglob("*.ddpack"))
    content = bytearray(file.read_bytes())
    content[content.index((X + 10).tobytes()) + 5000] ^= 1
    file.write_bytes(content)

    for command in ["stats"], ["scan", "--no-index"], ["convert", "-o", tmp_path / "npy"], ["compare", tree]:
        assert "is damaged" in cli(command[0], pack, *command[1:], status=2).stderr
    assert len(list((tmp_path / "npy").rglob("*.npy"))) == 10
    assert cli("unpack", pack, "-o", tmp_path / "back", status=2).stderr.count("is left out") == 2
    back = files_of(tmp_path / "back")
    assert len(back.items() & files_of(tree.root).items()) == 4
    assert "damaged" in cli("scan", tmp_path / "back", status=2).stderr


def test_a_directory_in_use_is_left_alone(cli, tree, golden):
    three_steps(tree)
    golden.put("mine", "text")
    for command in "pack", "unpack":
        assert "new or empty directory" in cli(command, tree, "-o", golden, status=2).stderr
    assert files_of(golden.root) == {"mine": b"text"}


def test_the_pack_of_version_2_opens_whole(cli, root, tmp_path):
    """It has a transposed weight, a cache in pieces, and in another model a weight that is left out."""
    vectors = root / "tests/vectors/pack/version-2"
    weight, cache = (np.arange(256 * 320) % 251).reshape(256, 320).astype(np.int8), np.zeros((128, 128), np.float32)
    cache[[0, 50]] = 1
    cli("unpack", vectors / "Kept", "-o", tmp_path / "files")
    for number, run in enumerate([vectors / "Kept", tmp_path / "files"]):
        cli("convert", run, "--step", "1", "-o", arrays := tmp_path / str(number))
        for name, expected in ("clone*input.0.npy", weight.T), ("index_fill*output.0.npy", cache):
            np.testing.assert_array_equal(np.load(next(arrays.rglob(name))), expected)
    assert "127" in cli("stats", vectors / "LeftOut", "--op", "clone.0").stdout


def test_a_damaged_piece_is_no_wrong_value(cli, root, tmp_path):
    shutil.copytree(root / "tests/vectors/pack/version-2/Kept", tmp_path / "run")
    (pack,) = tmp_path.glob("run/*/*.ddpack")
    pack.write_bytes(pack.read_bytes().replace(np.ones(128, np.float32).tobytes(), bytes(512)))
    assert "is damaged" in cli("convert", tmp_path / "run", "--step", "1", "-o", tmp_path / "out", status=2).stderr


def test_the_pack_of_version_1_opens_whole(cli, root, tmp_path):
    vectors = root / "tests/vectors/pack"
    shutil.copytree(vectors / "version-1", tmp_path / "old")
    assert cli.json("unpack", tmp_path / "old", "-o", tmp_path / "back")["errors"] == []
    assert files_of(tmp_path / "back") == files_of(vectors / "version-1-unpacked")
    ours, files = (cli.json("stats", vectors / name) for name in ("version-1", "version-1-unpacked"))
    assert without_files(ours) == without_files(files)
    assert cli.json("scan", vectors / "version-1", status=1)["first"]["op_name"] == "divide"
