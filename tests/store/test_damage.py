"""Damage that a reader can see is never a pass, and neither is text in another encoding."""

import ctypes
import resource
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest

from helpers.craft import TIME

CONTAINERS = Path(__file__).parents[1] / "vectors/msprobe/containers"
X = np.random.default_rng(1).standard_normal(4000).astype(np.float32)
HEADER = "Input/Output,Index,Data Size,Data Type,Format,Shape,Count,Nan Count,Max Value\n"
ROW = "Output,0,8,DT_FLOAT16,ND,4,4,0,65000\n"
TABLE = f"Add.a.1.1.{TIME}.csv"
sanitized = pytest.mark.sanitized


def content_start(file, member):
    with zipfile.ZipFile(file) as archive:
        [info] = (each for each in archive.infolist() if each.filename.endswith(member))
    return info.header_offset + 30 + sum(struct.unpack_from("<HH", file.read_bytes(), info.header_offset + 26))


def flip(file, offset):
    content = bytearray(file.read_bytes())
    content[offset] ^= 1
    file.write_bytes(content)


@sanitized
@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_wrong_crc_costs_only_its_member(cli, tmp_path, save):
    file = tmp_path / "a.npz"
    save(file, bad=X, good=X)
    flip(file, content_start(file, "bad.npy") + 14000)
    for command in ["scan"], ["stats"], ["compare", file], ["convert", "-o", tmp_path / "out"]:
        assert "bad.npy" in cli(command[0], file, *command[1:], status=2).stderr
    np.testing.assert_array_equal(np.load(tmp_path / "out/good.output.0.npy"), X)
    assert not (tmp_path / "out/bad.output.0.npy").exists()


def test_the_crc_of_a_member_that_is_checked_in_pieces(cli, tmp_path):
    file = tmp_path / "a.npz"
    np.savez(file, a=np.resize(X, 90_001))
    cli("scan", file)
    flip(file, 350_000)
    assert "CRC" in cli("scan", file, status=2).stderr
    cli("ls", file)  # it reads no elements


@sanitized
@pytest.mark.parametrize("member", ["data/0", "data.pkl"])
def test_a_wrong_crc_in_a_pt_file(cli, tree, member):
    file = tree.put("a.pt", (CONTAINERS / "fp32.pt").read_bytes())
    flip(file, content_start(file, member) + 4)
    assert f"{member} is damaged" in cli("scan", file, status=2).stderr


@sanitized
@pytest.mark.parametrize("size", range(len(HEADER + ROW) - 1))
def test_a_statistics_file_that_is_cut_anywhere(cli, tree, size):
    tree.add("b", [], [X])
    tree.put(TABLE, (HEADER + ROW)[:size])
    assert TABLE in cli("scan", tree, status=2).stderr


@sanitized
def test_a_table_of_many_operators_keeps_those_before_the_cut(cli, tree):
    header = "Op Name,IO,Slot,Data Type,Max Value\n"
    assert "no rows" in cli("scan", tree.put("statistic.csv", header), status=2).stderr
    result = cli.json(
        "scan", tree.put("statistic.csv", header + "a,output,0,float32,inf\nb,output,0,float32,6"), status=2
    )
    assert result["first"]["op_name"] == "a"
    assert "cut short" in result["errors"][0]


@sanitized
@pytest.mark.parametrize(
    "text",
    [
        (HEADER + ROW).replace("\n", "\r\n").rstrip(),
        "IO,Slot,Data Type,Shape,Max Value,Avg Value,Nan Count\noutput,0,float16,4,65000,1,0",
    ],
    ids=["spreadsheet", "count"],
)
def test_a_last_row_that_is_whole_needs_no_line_ending(cli, tree, text):
    assert cli.json("stats", tree.put(TABLE, text))[0]["max"] == 65000


@sanitized
def test_statistics_as_a_data_frame_saves_them(cli, tree):
    text = "IO,Slot,Data_Type,Shape,nan_count,Negative-Inf-Count,positive inf count\noutput,1.0,float16,4,2.0,0,0\n"
    [row] = cli.json("stats", tree.put(TABLE, text))
    assert (row["index"], row["dtype"], row["nan_count"]) == (1, "float16", 2)


@sanitized
def test_an_operator_without_tensors_is_no_cut(cli, tree):
    tree.add("b", [], [X])
    tree.put(TABLE, HEADER + "\n")
    assert cli.json("scan", tree)["ok"]


def test_an_index_from_before_the_check_for_cuts_hides_none(cli, tree):
    def stamp():
        status = file.stat()
        return struct.pack("<QQqq", status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)

    def field(table, number):
        offsets = table - struct.unpack_from("<i", index, table)[0]
        return table + struct.unpack_from("<H", index, offsets + 4 + 2 * number)[0]

    def follow(at):
        return at + struct.unpack_from("<I", index, at)[0]

    def save():
        hash_of = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
        hash_of.restype = ctypes.c_uint64
        path.write_bytes(index + struct.pack("<Q", hash_of(bytes(index), ctypes.c_size_t(len(index)))))

    file = tree.put(TABLE, HEADER.replace("Max", "Avg") + ROW)
    path = Path(cli.json("index", tree)["index"])
    index = bytearray(path.read_bytes()[:-8])
    first_file = follow(follow(field(follow(0), 1)) + 4)
    index[field(follow(follow(field(first_file, 3)) + 4), 11)] = 0  # is_checked_whole
    save()
    assert cli("scan", tree).stderr == ""

    before = stamp()
    file.write_text(HEADER)
    index = index.replace(before, stamp())
    save()
    said = cli("scan", tree, status=2).stderr
    assert "no rows" in said
    assert "index" not in said.replace(str(tree.root), "")


def test_running_out_of_memory_names_the_file(cli, tree):
    def limit():
        resource.setrlimit(resource.RLIMIT_AS, (200 << 20, 200 << 20))

    tree.root.mkdir()
    np.savez_compressed(tree.root / "zeros.npz", a=np.zeros(1 << 26, np.float32), b=X)
    result = cli.json("scan", tree.root / "zeros.npz", status=2, preexec_fn=limit)
    assert "zeros.npz" in result["errors"][0]
    assert "not enough memory" in result["errors"][0]
    assert result["tensors"] == 1
    with (tree.root / TABLE).open("wb") as sparse:
        sparse.truncate(1 << 29)
    [listed] = cli.json("ls", tree.root / TABLE, status=2, preexec_fn=limit)
    assert listed["error_kind"] == "too_large"


TEXTS = {
    "statistic.csv": ("Op Name,IO,Slot,Data Type,Max Value\né,output,0,float32,1\n", ["ls"]),
    "dump.json": ('{"data": {"é.0.forward": {}}}', ["ls"]),
    "a.safetensors.index.json": ('{"weight_map": {"é": "a.safetensors"}}', ["ls"]),
    "acl.json": ('{"dump": {}, "é": 1}', ["config"]),
    "plan.json": ('{"é": 1}', ["run", "-o", "out"]),
    "graph.json": ('{"name": "é"}', ["compare", CONTAINERS / "fp32.pt", CONTAINERS / "fp32.pt", "--graph"]),
}


@sanitized
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "cp1252", "gbk"])
@pytest.mark.parametrize("name", TEXTS)
def test_another_encoding_is_refused_by_name(cli, tree, name, encoding):
    text, command = TEXTS[name]
    result = cli(*command, tree.put(name, text.encode(encoding)), status=None, cwd=tree)
    said = (result.stdout + result.stderr).replace(str(tree.root), "")
    assert result.returncode != 0
    assert "UTF-8" in said
    assert ("UTF-16" in said) == (encoding == "utf-16")


@sanitized
@pytest.mark.parametrize("name", ["statistic.csv", "dump.json"])
def test_a_byte_order_mark_is_no_part_of_the_text(cli, tree, name):
    assert cli.json("ls", tree.put(name, TEXTS[name][0].encode("utf-8-sig")))[0]["op_name"][0] == "é"


@sanitized
def test_a_mapping_may_hold_any_bytes_but_is_no_utf16(cli, tree):
    tree.put("123456789012.npy", X)
    tree.put("mapping.csv", b"\xef\xbb\xbf123456789012.npy,caf\xe9.npy\n")
    assert cli.json("ls", tree)[0]["op_name"] == "caf\ufffd"
    tree.put("mapping.csv", "123456789012.npy,a.npy\n".encode("utf-16"))
    assert "mapping.csv: the file is UTF-16; save it as UTF-8" in cli("ls", tree, status=2).stderr
