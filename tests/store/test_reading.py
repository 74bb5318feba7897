"""The one reader, through `ls`, `stats` and `show`."""

import json
import os
import struct

import numpy as np
import pytest

from helpers.craft import TIME, Tensor, classic, nano, nc1hwc0

pytestmark = pytest.mark.sanitized

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)


def pick(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


@pytest.mark.parametrize(
    ("directory", "place"),
    [
        ("20240101120000/3/net/7/12", (3, "net", 7, 12)),
        ("20240101120000/3/42/7/12", (3, "42", 7, 12)),
        ("20240101120000/3/net/7", (3, "net", 7, None)),
        ("20240101120000/3", (3, "", None, None)),
        ("20240101120000/0/pid99/net/7/1/12", (0, "net", 7, 12)),
        ("rank_0/12/20240101120000/3/net/7", (3, "net", 7, 12)),
        ("3/net/7/12", (3, "net", 7, 12)),
        ("extra-info/data-dump/3", (3, "", None, None)),
    ],
)
def test_places(cli, tree, directory, place):
    tree.add("op", outputs=[MATRIX], under=directory)
    expected = [tuple(each if each != "" else None for each in place)]
    assert pick(cli.json("ls", tree), "device", "model", "model_id", "step") == expected


def test_a_place_is_known_from_any_depth_and_nano_files_have_their_own_order(cli, tree):
    file = tree.put(f"7/net/12/{tree.file_name('op')}", nano([MATRIX]))
    for path in tree, file.parent, file:
        assert pick(cli.json("ls", path), "device", "model", "model_id", "step") == [(None, "net", 7, 12)]


def test_numeric_order_and_filters(cli, tree):
    for device, step in (10, 2), (2, 10), (2, 9):
        tree.add("b/conv[1]", [MATRIX], [MATRIX], "Conv2D", f"{device}/net/1/{step}", time=-(10**15))  # 15 digits
        tree.add("a/relu", [], [MATRIX, MATRIX], "Relu", f"{device}/net/1/{step}")
    assert pick(cli.json("ls", tree, "--type", "Relu"), "device", "step") == [(2, 9), (2, 10), (10, 2)]
    assert pick(cli.json("ls", tree, "--device", 10), "op_name") == [("b/conv[1]",), ("a/relu",)]
    for flags, count in [
        (["--op", "b/conv[1]"], 6),
        (["--op", "a_relu", "--op", "b/*", "--step", "2,10-20"], 8),
        (["--side", "input"], 3),
        (["--side", "output", "--index", 1, "--model", "n?t"], 3),
    ]:
        assert len(cli.json("stats", tree, *flags)) == count
    assert "the filters match none of its 6 dumps" in cli("ls", tree, "--op", "conv", status=2).stderr
    assert "--step: '3-1' is neither" in cli("ls", tree, "--step", "3-1", status=2).stderr


@pytest.mark.parametrize(
    ("file_name", "head_name", "expected"),
    [
        (f"Add.a_b.3.{TIME}", None, ("Add", "a_b", 3, None)),
        (f"a_b.Add.3.4.{TIME}", "a/b", ("Add", "a/b", 3, 4)),  # aclnn
        (f"Add.a.3.4.{TIME}.0.1.2.3", None, ("Add", "a", 3, 4)),
        ("exception_info.4.3.20240101120000123", None, ("exception_info", "exception_info", 3, 4)),
        ("renamed.bin", "a/b", (None, "a/b", None, None)),
        (f"layer.0.{TIME}.pb", None, (None, "layer", None, None)),
    ],
)
def test_file_names(cli, tree, file_name, head_name, expected):
    tree.put(file_name, classic(outputs=[MATRIX], name=head_name))
    assert pick(cli.json("ls", tree), "op_type", "op_name", "task_id", "stream_id") == [expected]


def test_mapping_csv_as_a_spreadsheet_saves_it(cli, tree):
    file = tree.put("123", nano([MATRIX]))
    tree.put("mapping.csv", f'\ufeff123,"Add.long,name.1.2.{TIME}"\r\n\r\n' * 2)
    for path in tree, file:
        assert pick(cli.json("ls", path), "op_type", "op_name") == [("Add", "long,name")]


def test_stray_files_are_skipped_with_a_note(cli, tree, tmp_path):
    assert "No such file" in cli("ls", tree, status=2).stderr
    for name in "notes.txt", "result.csv", ".datadump-partial-1-1", f"._Op.a.1.1.{TIME}", "model.pb":
        tree.put(name, "no dump")
    os.mkfifo(tree.root / "pipe")
    (tree.root / "loop").symlink_to(tree.root)
    (tree.root / "dangling").symlink_to("nowhere")
    assert "no dump among its 7 files" in cli("ls", tree, status=2).stderr
    tree.add("op", outputs=[MATRIX])
    result = cli("ls", tree)
    assert (len(result.stdout.splitlines()), result.stderr.count("not a dump")) == (2, 7)
    cli("ls", tree.root / "notes.txt", status=2)


def test_a_file_of_another_kind_that_is_named_outright_is_not_called_damaged(cli, tree):
    assert "it is not named like a dump" in cli("ls", tree.put("plan.json", '{"tasks": []}'), status=2).stderr


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (bytes(8), "the head says nothing"),
        (struct.pack("<Q", 2**62) + b"ZZZZ", "the head claims 4611686018427387904 bytes, but the file has 12"),
        (struct.pack("<Q", 2**24 + 1) + bytes(2**24 + 1), "the limit is 16777216"),
        (struct.pack("<Q", 2) + b"\x0a\x05", "the head is damaged"),
        (classic(outputs=[Tensor(MATRIX, size=2**64 - 1)]), "the file is cut short"),
        (classic(outputs=[Tensor(MATRIX, shape=(2**40, 2**40))]), "needs more than 2^64 bytes"),
        (classic(outputs=[Tensor(MATRIX, shape=(1,) * 33)]), "rank 33 is above the limit of 32"),
        (nano([MATRIX])[:-1], "output.0 has 24 bytes, but only 23 follow"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_damage(cli, tree, content, message):
    tree.add("fine", outputs=[MATRIX])
    file = tree.put(tree.file_name("damaged"), content)
    result = cli("stats", tree, status=2)
    assert f"{file}: " in result.stderr
    assert message in result.stderr
    assert "fine" in result.stdout


def test_ls_reads_heads_only(cli, tree):
    file = tree.add("huge", outputs=[Tensor(np.zeros(0, np.float32), shape=(2**36,), size=2**38)])
    os.truncate(file, file.stat().st_size + 2**38)  # reading these would take minutes
    assert cli.json("ls", tree)[0]["tensors"][0]["shape"] == [2**36]
    file.unlink()


def test_statistics_leave_padding_out_or_say_that_they_cannot(cli, tree):
    nchw = np.arange(1, 25, dtype=np.float16).reshape(1, 3, 4, 2)
    tiles = nc1hwc0(nchw, -7)
    tree.add("op", outputs=[Tensor(tiles, "NC1HWC0", nchw.shape), Tensor(tiles, "NC1HWC0")])
    result = cli("stats", tree, "--json")
    assert pick(json.loads(result.stdout), "count", "min", "max") == [(24, 1, 24), (128, -7, 24)]
    assert "output.1: NC1HWC0 [1,1,4,2,16] is taken as stored, with any padding" in result.stderr


@pytest.mark.parametrize(
    "text",
    [
        "Op Type,Op Name,Task ID,Stream ID,Timestamp,Input/Output,Slot,Data Size,Data Type,Format,Shape,Max Value,"
        "Min Value,NaN Count,L2Norm Value,MD5 Value\nAdd,a/b,1,2,5,Input,0,24,DT_FLOAT,ND,2x3,5,0,0,7.4,ff\n"
        "Add,a/b,1,2,5,Output,0,24,DT_FLOAT,ND,2x3,inf,0,0,inf,ff\nAdd,a/b,1,2,9,Output,0,4,DT_INT32,ND,-,3,3,NA,NA,\n",
        "\ufeffOp Type,Op Name,Task ID,Stream ID,Timestamp,IO,Slot,Data Size,Data Type,Shape,Max Value,Min Value\r\n"
        'Add,a/b,1,2,5,input,0,24,float32,"(2,3)",5,0,\r\nAdd,a/b,1,2,6,output,0,24,float32,"(2, 3)",inf,0,\r\n\r\n'
        'Add,a/b,1,2,9,output,0,4,int32,"()",3,3,',
    ],
    ids=["msprobe", "MindSpore"],
)
def test_one_statistics_file_for_all_operators(cli, tree, text):
    tree.put("statistic.csv", text)
    assert pick(cli.json("stats", tree), "op_name", "time_us", "side", "dtype", "shape", "max") == [
        ("a/b", 5, "input", "float32", [2, 3], 5),
        ("a/b", 5, "output", "float32", [2, 3], "Infinity"),
        ("a/b", 9, "output", "int32", [], 3),
    ]
    assert cli.json("scan", tree, status=1)["first"]["op_name"] == "a/b"
    if '"' not in text:  # as a spreadsheet saves it in much of Europe
        tree.put("statistic.csv", text.replace(",", ";"))
        assert len(cli.json("stats", tree)) == 3
    tree.put("statistic.csv", text.replace(",inf,0", ",much,0"))
    assert "line 3: 'much' is not a valid max value" in cli("stats", tree, status=2).stderr


def ranges(*boxes):
    return [[[{"lower": lower, "higher": higher} for lower, higher in box]] for box in boxes]


@pytest.mark.parametrize(
    ("names", "threads", "slicing"),
    [
        (["g_sgt_graph_3_add_lxslice1", "g_sgt_graph_3_add_lxslice0"], [0, 0], {"outputCutList": [[1, 2]]}),
        (["add", "add"], [1, 0], {"output_tensor_slice": ranges([(0, 2), (0, 1)], [(0, 2), (1, 3)])}),
    ],
    ids=["manual", "automatic"],
)
def test_slices_are_joined(cli, tree, names, threads, slicing):
    weights = Tensor(MATRIX + 1, address=64)
    for serial, (name, thread, part) in enumerate(zip(names, threads, [MATRIX[:, 1:], MATRIX[:, :1]], strict=True)):
        content = classic([weights], [part], name, json.dumps(slicing | {"slice_instance_num": 2}))
        last = tree.put(f"Add.{name}.1.1.{TIME + serial}.4.{serial}.{thread}.0", content)
    [dump] = cli.json("show", tree)
    assert (dump["op_name"], pick(dump["tensors"], "values")) == ("add", [((MATRIX + 1).tolist(),), (MATRIX.tolist(),)])
    last.unlink()
    assert "the slices of add are not joined: there are 1 of 2" in cli("ls", tree).stderr


def test_slices_without_a_plan_hide_nothing(cli, tree):
    for thread in range(2):
        tree.put(f"Add.a.1.1.{TIME}.4.0.{thread}.0", classic(outputs=[MATRIX + 6 * thread], attribute="not JSON"))
    assert cli.json("show", tree)[0]["tensors"][0]["values"] == list(range(12))


def test_show_prints_values_and_slices(cli, tree):
    cube = np.arange(2400, dtype=np.int32).reshape(2, 30, 40)
    file = tree.add("op", outputs=[cube])
    lines = [line.split() for line in cli("show", file).stdout.splitlines()]
    assert lines[4] == ["[0,0,0]", "0", "1", "2", "3", "...", "36", "37", "38", "39"]
    assert (len(lines), lines[8], lines[-1][-1]) == (13, ["..."], "2399")
    assert cli("show", file, "--slice", "1,2,38:").stdout.splitlines()[-1].split() == ["[1,2,38]", "1318", "1319"]
    for text, part in (
        ("-1,2:4,-3:", cube[-1:, 2:4, -3:]),
        (":", cube),
        ("0,5:5", np.zeros(0)),
        (":,29:99", cube[:, 29:]),
    ):
        assert cli.json("show", file, f"--slice={text}")[0]["tensors"][0]["values"] == part.tolist()
    for text, message in ("2", "outside axis 0"), ("0,0,0,0", "more axes"), ("::2", "neither an index nor a range"):
        assert message in cli("show", file, "--slice", text, status=2).stderr
    assert "1-2j" in cli("show", tree.put("scalar.npy", np.array(1 - 2j))).stdout


def test_show_decodes_a_dump_info(cli, root, tree):
    vectors = root / "tests/vectors/dump-info"
    file = vectors / "ok-every-field.bin"
    cases = json.loads((vectors / "manifest.json").read_text())["vectors"]
    [expected] = next(each for each in cases if each["file"] == file.name)["decoded"]["ops"]
    [op] = cli.json("show", file)["ops"]
    assert (op["name"], op["original_names"]) == (expected["name"], expected["original_names"])
    assert pick(op["outputs"], "shape", "address", "size") == pick(expected["outputs"], "shape", "address", "size")
    assert f"  name: {op['name']}" in cli("show", file).stdout.splitlines()
    assert "the dump info is damaged" in cli("show", tree.put("cut.bin", file.read_bytes()[:-3]), status=2).stderr


@pytest.mark.parametrize("command", ["ls", "stats", "show", "scan"])
def test_names_stay_text(cli, tree, command):
    name = 'a\x1b[2J\n"b\u009b'
    tree.add(name, outputs=[np.float32([np.nan])])
    tree.put(os.fsdecode(b"Op.\xff.1.1.1"), nano([np.float32([np.nan])]))
    assert 'a\\x1b[2J\\x0a"b\\xc2\\x9b' in cli(command, tree, status=int(command == "scan")).stdout
    text = json.dumps(cli.json(command, tree, status=int(command == "scan")))
    assert json.dumps(name) in text
    assert '"\\ufffd"' in text
