"""`datadump index`: it saves reading, and changes no answer."""

import ctypes
import os
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

from helpers.craft import TIME, classic

pytestmark = pytest.mark.sanitized

ONES = np.ones(4, np.float32)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def indexed(cli, tree):
    file = tree.add("op", outputs=[ONES], under="0/net/1/0")
    tree.add("other", outputs=[ONES], under="0/net/1/0")
    return file, Path(cli.json("index", tree)["index"])


def test_answers_are_the_same_for_every_kind_of_file(cli, root, tree):
    shutil.copytree(root / "tests/vectors/convert", tree.root, ignore=shutil.ignore_patterns("*.json"))
    shutil.copytree(root / "tests/vectors/compare/classic/run_a", tree.root / "mapped")
    tree.put("fortran.npy", np.asfortranarray(np.arange(6, dtype=">i4").reshape(2, 3)))
    tree.put("statistic.csv", "Op Name,IO,Slot,Data Type,Max Value\na,input,0,float32,1\nb,output,0,int8,-3\n")
    assert cli.json("index", tree)["files"] == sum(len(files) for _, _, files in os.walk(tree)) - 2
    for command in "ls", "stats", "show", "scan":
        with_index, without = (
            cli(command, tree, "--json", *flags, status=int(command == "scan")) for flags in ([], ["--no-index"])
        )
        assert (with_index.stdout, with_index.stderr) == (without.stdout, without.stderr)


def test_scan_counts_the_clean_steps_that_it_does_not_load_and_keeps_their_place_in_time(cli, tree):
    for time in 1, 90, 2:
        tree.add("clean", [ONES], [ONES], under="0/net/1/0", time=time)
    tree.add("held_back", outputs=[ONES * np.inf], under="0/net/1/1", time=3)
    tree.add("first", outputs=[ONES * np.inf], under="1/net/1/0", time=50)
    for time, side in enumerate(["inputs", "outputs"]):  # one run in two files
        tree.put(f"2/net/1/0/Op.halves.1.1.{TIME + time}", classic(**{side: [ONES]}))
    expected = cli.json("scan", tree, status=1)
    assert (expected["first"]["op_name"], expected["operators"], expected["tensors"]) == ("first", 6, 10)
    cli("index", tree)
    assert cli.json("scan", tree, status=1) == expected
    assert cli.json("scan", tree, "--op", "clean", "--side", "input")["tensors"] == 3


def test_a_file_that_has_not_changed_is_not_read_again(cli, tree, indexed):
    assert cli.json("index", tree)["reused_files"] == 2
    tree.add("new", outputs=[ONES])
    assert "the index is stale: 1 file read afresh" in cli("scan", tree).stderr
    assert [cli.json("index", tree)[key] for key in ("reused_files", "files")] == [2, 3]
    assert cli("scan", tree).stderr == ""


def test_a_change_is_noticed_even_with_the_same_size_and_time(cli, tree, indexed):
    file, _ = indexed
    before = file.stat()
    with file.open("r+b") as stream:
        stream.seek(-4, os.SEEK_END)
        stream.write(struct.pack("<f", np.nan))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert "stale" in cli("scan", tree, status=1).stderr
    file.unlink()
    assert [each["op_name"] for each in cli.json("ls", tree)] == ["other"]


def test_a_change_of_mapping_csv_is_noticed(cli, tree):
    tree.put("1", classic(outputs=[ONES]))
    for name in "first", "second":
        tree.put("mapping.csv", f"1,Op.{name}.1.1.{TIME}\n")
        assert cli.json("ls", tree)[0]["op_name"] == name
        cli("index", tree)


def test_a_damaged_index_is_noticed_and_not_used(cli, tree, indexed):
    _, index = indexed
    whole = index.read_bytes()
    expected = cli("stats", tree).stdout
    flipped = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(0, len(whole), 37))
    for damaged in b"", whole[:-1], whole + b"\0", *flipped:
        index.write_bytes(damaged)
        result = cli("stats", tree)
        assert "the index is damaged" in result.stderr
        assert result.stdout == expected


def test_an_index_of_another_version_is_noted_not_used_and_replaced(cli, tree, indexed):
    _, index = indexed
    expected = cli("stats", tree).stdout
    content = bytearray(index.read_bytes()[:-8].replace(b"other\0", b"wrong\0"))
    [table] = struct.unpack_from("<I", content)
    vtable = table - struct.unpack_from("<i", content, table)[0]
    version = table + struct.unpack_from("<H", content, vtable + 4)[0]  # the first field
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = [ctypes.c_char_p, ctypes.c_size_t], ctypes.c_uint64

    def stats():
        index.write_bytes(content + struct.pack("<Q", xxh3(bytes(content), len(content))))
        return cli("stats", tree)

    assert "wrong" in stats().stdout  # so an index that is used shows
    content[version] += 1
    result = stats()
    assert f"has version {content[version]}, and this program reads {content[version] - 1}" in result.stderr
    assert result.stdout == expected
    assert cli.json("index", tree)["reused_files"] == 0
    assert cli("stats", tree).stderr == ""


def test_a_damaged_dump_is_reported_each_time(cli, tree, indexed):
    tree.put(tree.file_name("cut"), b"\1")
    for command in "index", "scan":
        assert "1 bytes are too few" in cli(command, tree, status=2).stderr


def test_a_tree_that_cannot_take_the_index_has_it_in_the_cache(cli, tree, tmp_path):
    tree.add("op", outputs=[ONES])
    (tree.root / ".datadump-index").mkdir()  # unlike a mode, this also stops root
    assert Path(cli.json("index", tree)["index"]).parent == tmp_path / "cache/datadump"
    assert cli.json("index", tree)["reused_files"] == 1


def test_refusals(cli, tree):
    assert "no dump found" in cli("index", tree.put("notes.txt", "").parent, status=2).stderr
    assert "only a directory" in cli("index", tree.add("op", outputs=[ONES]), status=2).stderr
