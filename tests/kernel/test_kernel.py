"""`datadump kernel`, and kernels that print under `datadump run`."""

import hashlib
import json
import os
import pty
import re
import shutil
import signal
import struct
from pathlib import Path

import numpy as np
import pytest

VECTORS = Path(__file__).parent.parent / "vectors/kernel-ring"
CASES = {case["name"]: case for case in json.loads((VECTORS / "manifest.json").read_text())["cases"]}

BLOCK = (
    "opType=unknown, DumpHead: {}, total_block_num={}, block_remain_len={}, block_initial_space=1024, rsv={}, "
    "magic=5aa5bccd\n"
)
TENSOR = "[AIV Block 0] DumpTensor: desc={}, addr=0x0, data_type={}, position=UB, dump_size={}\n[{}]\n"

# Where the host is wrong, cuts a line short, or was not run.
OUR_TEXT = {
    "printf-width": "a     1 b\n",  # the host stops at a width
    "printf-lf": "v=2.500000 end\n",  # and at %lf
    "printf-few-args": "a=1 b=%d end\n",  # and at a conversion without an argument
    "printf-double": "3.140000\n",  # it reads a double as a float
    "simt-exactly-full": "".join(f"thread {i} done\n" for i in range(5)),  # it takes a full ring for an empty one
    "truncated": "kept\n",
    "bad-magic": "",
    "dumpsize-overrun": "",
    "directory": f"kept\n{TENSOR.format(0, 'int32', 4, '0, 1, 2, 3')}"
    f"second\n{TENSOR.format(1, 'float16', 2, '1.000000, 2.000000')}",
    "directory-dtype-clash": TENSOR.format(0, "bfloat16", 1, "1.000000") + TENSOR.format(0, "int8", 1, "1"),
    "workspace": BLOCK.format("AIV-0, CoreType=AIV, block dim=2", 2, 720, 0)
    + "n=5 s=ok\nDumpTensor: desc=5, addr=40, data_type=int32, position=UB, dump_size=8\n[[0,1,2,3],\n[4,5,6,7]]\n"
    "DumpTensor: desc=6, addr=40, data_type=float16, position=UB, dump_size=3\n[1.000000, 2.000000, 3.000000]\n"
    "descId is 1, rsv is 0, timeStamp is 1000, pcPtr is 20616935636992.\n"
    + BLOCK.format("AIC-2, CoreType=AIC, block dim=2", 2, 936, 7)
    + "[ASSERT] x=-1\n",
    "workspace-first-unused": BLOCK.format("AIC-1, CoreType=AIC, block dim=1", 1, 952, 0) + "hello\n",
}
MESSAGES = {
    "truncated": "error: .*aiv_0.bin: damaged at offset 96: it has 24 of its",
    "bad-magic": "error: .*aiv_0.bin: not a kernel file",
    "dumpsize-overrun": "error: .*aiv_0.bin: damaged at offset 56: it holds 32 of the",
    "ring-bad-offset": "error: .*ring.img: damaged at offset 56: a ring of 920 bytes",
    "tensor-8bit": "warning: .*the double tensor desc=11 at offset 1472 is left out; --all-types prints it",
    "workspace": "warning: .*workspace block 2 ran out of space",
}


def vector(name):
    return image if (image := VECTORS / name / "ring.img").exists() else VECTORS / name


@pytest.mark.sanitized
@pytest.mark.parametrize("name", CASES)
def test_print_gives_the_hosts_text(datadump, name):
    result = datadump("kernel", "print", vector(name))
    assert result.stdout == OUR_TEXT.get(name, CASES[name].get("host"))
    assert re.search(MESSAGES.get(name, r"\A\Z"), result.stderr)
    assert result.returncode == (2 if "error" in MESSAGES.get(name, "") else 0)
    if "records" in CASES[name]:
        records = json.loads(datadump("kernel", "print", vector(name), "--json").stdout)["records"]
        assert [record["offset"] for record in records] == CASES[name]["records"]


def aicpu_print(text, offset=8):
    body = struct.pack("<IIQ", 6, 0, offset) + text + b"\0" + b"?" * (-(len(text) + 1) % 8)
    return struct.pack("<II", 11, len(body)) + body


@pytest.mark.sanitized
def test_an_aicpu_line_is_not_formatted_again(datadump, tmp_path):
    head = struct.pack("<4I2H4x32x", 1024, 0, 0, 920, 0xAE86, 3)
    records = (
        aicpu_print(b"100%d done\n") + aicpu_print(b"lost", offset=800) + aicpu_print(b"") + aicpu_print(b"next\n")
    )
    (tmp_path / "saved.bin").write_bytes(head + records)
    result = datadump("kernel", "print", "saved.bin")
    assert (result.returncode, result.stdout) == (2, "100%d done\nnext\n")
    assert "damaged at offset 96" in result.stderr

    # In the ring, a record may straddle the end, and one that is still being written holds up those behind it.
    records = aicpu_print(b"across the end\n") + struct.pack("<II", 0xF0A55A0F, 8) + bytes(8) + aicpu_print(b"later")
    ring = records[16:].ljust(904, b"\0") + records[:16]
    infos = struct.pack("<IIQ8x", 9, 16, 904), struct.pack("<IIQQ", 8, 16, 904 + len(records), 2)
    (tmp_path / "ring.img").write_bytes(head + infos[0] + ring + infos[1])
    assert datadump("kernel", "print", "ring.img").stdout == "across the end\n"


def export(datadump, tmp_path, name):
    result = datadump("kernel", "export", vector(name), "-o", name, "--json")
    assert result.returncode == 0, result.stderr
    written = json.loads(result.stdout)
    arrays = {re.search(r"(\d*_index.*)\.npy", path)[1]: np.load(tmp_path / path) for path in written["tensors"]}
    return arrays, [(tmp_path / path).read_text() for path in written["timestamps"]], result.stderr


@pytest.mark.sanitized
@pytest.mark.parametrize("name", [name for name, case in CASES.items() if "tensors" in case and name != "tensor-8bit"])
def test_export_keeps_the_bytes_of_each_tensor(datadump, tmp_path, name):
    arrays, _, _ = export(datadump, tmp_path, name)
    wanted = {re.search(r"\d+_index.*", key)[0]: value for key, value in CASES[name]["tensors"].items()}
    if name == "unknown-type":  # our names start with the file's, which here does not name its core
        wanted = {key.removeprefix("9"): value for key, value in wanted.items()}
    assert arrays.keys() == wanted.keys()
    for key, array in arrays.items():
        if (name, key) == ("tensor-odd", "0_index_1_loop_0"):  # a size of 0 means all of the body, as on the host
            assert_equal(array, np.int32([0, 1, 2, 0, 0, 0, 0, 0]))
        elif (name, key) == ("workspace", "0_index_6_loop_0"):  # the reference takes the padding for values
            assert_equal(array, np.float16([1, 2, 3]))
        else:
            is_bfloat16 = (name, key) in [
                ("tensor-dtypes", "0_index_27_loop_0"),
                ("directory-dtype-clash", "0_index_0_loop_0"),
            ]
            data = (array.view("u2")[1::2] if is_bfloat16 else array).tobytes()  # it is widened to float32
            assert [len(data), hashlib.sha256(data).hexdigest()[:16]] == wanted[key]


def assert_equal(actual, wanted):
    np.testing.assert_array_equal(actual, wanted, strict=True)


def test_export_applies_shapes_and_decodes_narrow_types(datadump, tmp_path):
    arrays, _, warnings = export(datadump, tmp_path, "tensor-shapes")
    assert [array.shape for array in arrays.values()] == [(2, 2, 3), (6,), (8,), (8,), (5,), (65,)]
    assert warnings.count("written flat") == 3
    arrays, _, _ = export(datadump, tmp_path, "tensor-inline-shape")
    assert [array.shape for array in arrays.values()] == [(2, 3), (3, 2)]

    arrays, _, _ = export(datadump, tmp_path, "tensor-8bit")
    for desc, values in re.findall(r"desc=(\d+).*\n\[([^]]*)", CASES["tensor-8bit"]["host"]):
        np.testing.assert_allclose(arrays[f"0_index_{desc}_loop_0"], np.float64(values.split(",")), atol=6e-7, rtol=0)
    assert [str(array.dtype) for array in arrays.values()] == ["bool", *["float32"] * 4, "float64", "float32"]
    assert "data_type=float4_e2m1" in datadump("kernel", "print", vector("tensor-8bit"), "--all-types").stdout


@pytest.mark.parametrize("name", ["timestamps", "workspace"])
def test_export_writes_timestamps(datadump, tmp_path, name):
    _, [table], _ = export(datadump, tmp_path, name)
    assert table.splitlines() == ["name,cycle,gap,pc,block", *(f"{row},0" for row in CASES[name]["timestamps"])]


@pytest.mark.sanitized
def test_damage_costs_little_and_the_other_files_are_read(datadump, tmp_path):
    good = (VECTORS / "printf-basic/asc_kernel_data_aiv_0.bin").read_bytes()
    lines = CASES["printf-basic"]["host"].splitlines(keepends=True)
    (tmp_path / "in").mkdir()
    for core, offset in ((2, 144 + 16), (10, 272 + 4)):  # a format's offset, and a record's length
        damaged = good[:offset] + struct.pack("<I", 1 << 30) + good[offset + 4 :]
        (tmp_path / f"in/asc_kernel_data_aiv_{core}.bin").write_bytes(damaged)
    (tmp_path / "in/weights.bin").write_bytes(bytes(100))
    result = datadump("kernel", "print", "in")
    assert (result.returncode, result.stdout) == (2, "".join(lines[:1] + lines[2:] + lines[:2]))
    assert re.findall(r"aiv_(\d+).bin: damaged at offset (\d+)", result.stderr) == [("2", "144"), ("10", "272")]
    assert "weights.bin: passed over" in result.stderr


def test_show_lists_the_records(datadump):
    result = datadump("show", VECTORS / "unknown-type/capture.bin")
    assert (result.returncode, [" ".join(line.split()[:6]) for line in result.stdout.splitlines()]) == (
        0,
        [
            "vector core 9, ring form",
            "offset type content",
            "56 print a",
            "96 77",
            "120 skip",
            "136 tensor [AIV Block 0] DumpTensor:",
            "[0, 1]",
        ],
    )
    result = datadump("show", VECTORS / "truncated/asc_kernel_data_aiv_0.bin", "--json")
    assert (result.returncode, json.loads(result.stdout)["records"][0]["text"]) == (2, "kept\n")


def test_runs_in_one_tree_export_side_by_side(datadump, tmp_path):
    for run in "ab":
        shutil.copytree(VECTORS / "directory", tmp_path / "in" / run)
    assert datadump("kernel", "export", "in/", "-o", "out").stdout == "4 tensors and 0 timestamp tables in out\n"
    assert len(list((tmp_path / "out").glob("[ab]/*.npy"))) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["print", "."], "no kernel files"),
        (["print", "absent"], "absent: No such file"),
        (["export", VECTORS / "directory", "-o", VECTORS / "manifest.json"], "cannot write"),
    ],
)
def test_nothing_to_do_is_not_a_success(datadump, arguments, message):
    result = datadump("kernel", *arguments)
    assert (result.returncode, result.stdout, message in result.stderr) == (2, "", True)


def test_a_kernels_text_cannot_steer_a_terminal(datadump, tmp_path):
    saved = (VECTORS / "printf-percent/asc_kernel_data_aiv_0.bin").read_bytes()
    (tmp_path / "k.bin").write_bytes(saved.replace(b"done", b"\x1b[2J"))
    assert datadump("kernel", "print", "k.bin").stdout == "50% \x1b[2J\n"
    screen, terminal = pty.openpty()
    datadump("kernel", "print", "k.bin", stdout=terminal)
    assert os.read(screen, 100) == b"50% \\x1b[2J\r\n"
    os.close(screen)
    os.close(terminal)


@pytest.fixture
def run(datadump, build, tmp_path):
    """Runs one task of a kernel from debug_kernels.cpp."""

    def run_kernel(kernel, *flags, x=np.int32([[1, 2], [3, 4]]), **task):  # noqa: B008
        np.save(tmp_path / "x.npy", x)
        tasks = [{"name": "t", "kernel": kernel, "inputs": ["x.npy"], **task}]
        plan = {"library": str(build / "tests/libdebug_kernels.so"), "tasks": tasks}
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        return datadump("run", "plan.json", "-o", "out", *flags)

    return run_kernel


def saved_types(datadump):
    return [record["type"] for record in json.loads(datadump("kernel", "print", "out", "--json").stdout)["records"]]


@pytest.mark.sanitized
def test_a_run_prints_and_saves_the_same_text(run, datadump, tmp_path):
    result = run("tour")
    assert (result.returncode, result.stderr) == (0, "")
    text = "".join(result.stdout.splitlines(keepends=True)[:-2])
    assert re.sub(r"(?<=desc=1, )addr=0x\w+|\d{7,}", "N", text) == (
        "[AIV Block 0/1] pi    | 3.14|0xff\n"
        "[AIV Block 0] DumpTensor: desc=1, N, data_type=int32, position=GM, dump_size=4\n[[1,2],\n[3,4]]\n"
        "[AIV Block 0] DumpTensor: desc=2, addr=0x0, data_type=double, position=REG, dump_size=4\n"
        "[[0.500000,1.000000],\n[2.000000,3.000000]]\n"
        "descId is 0, rsv is 0, timeStamp is N, pcPtr is N, entry is N.\n"
        "descId is 65536, rsv is 0, timeStamp is N, pcPtr is N, entry is N.\n"
        "staged -1\nlane 0\nlane 1\n"
    )
    assert datadump("kernel", "print", "out", "--all-types").stdout == text
    [simt] = (tmp_path / "out").glob("[0-9]" * 14 + "/asc_kernel_data_simt_0.bin")
    records = json.loads(datadump("kernel", "print", simt, "--json").stdout)["records"]
    assert [record["thread"] for record in records] == [[4, 1, 0], [5, 1, 0]]

    again = run("tour", "--json")
    assert "lane 1" in again.stderr
    assert result.stdout.endswith(f"debug records in out/{simt.parent.name}\n")
    assert json.loads(again.stdout)["debug_records"] > f"out/{simt.parent.name}"
    assert datadump("kernel", "print", "out").stdout.count("lane 1") == 2
    assert "not a dump" not in datadump("ls", "out").stderr


@pytest.mark.parametrize(
    ("kinds", "types"),
    [
        ("printf", ["print", "print", "simt_print", "simt_print"]),
        ("tensor,timestamp", ["tensor", "shape", "tensor", "timestamp", "timestamp"]),
        ("assert", []),
    ],
)
@pytest.mark.parametrize("by_config", [False, True])
def test_only_the_chosen_kinds_are_saved(run, datadump, tmp_path, kinds, types, by_config):
    (tmp_path / "acl.json").write_text(json.dumps({"dump": {"dump_path": ".", "dump_kernel_data": kinds}}))
    result = run("tour", *(["--config", "acl.json"] if by_config else ["--kernel-data", kinds]))
    assert (result.returncode, "lane 1" in result.stdout) == (0, True)
    assert saved_types(datadump) == types


def test_sub_blocks_count_as_blocks_on_vector_cores(run, tmp_path):
    assert run("who", blocks=30, sub_blocks=2).stdout.startswith(
        "".join(f"[AIV Block {i}/60] here\n" for i in range(60))
    )
    assert run("who", blocks=2, core="cube").stdout.startswith("[AIC Block 0/2] here\n[AIC Block 1/2] here\n")
    names = {path.name.removeprefix("asc_kernel_data_") for path in (tmp_path / "out").rglob("*.bin")}
    assert names == {f"aiv_{core}.bin" for core in range(50)} | {"aic_50.bin", "aic_51.bin"}


@pytest.mark.sanitized
def test_the_host_drains_while_the_kernel_runs_and_saves_each_record_once(run, datadump):
    text = "".join(f"[AIV Block 0/1] {i}\n" for i in range(5000))
    assert run("flood", "--ring-size", "1024").stdout.startswith(text)
    assert datadump("kernel", "print", "out").stdout == text


def test_drops_are_told_now_and_later(run, datadump):
    large = np.zeros(32576 + 1, np.uint8)
    assert "vector core 0 dropped 1 debug record " in run("tour", x=large).stderr
    assert "vector core 0 dropped 1 debug record " in datadump("kernel", "print", "out").stderr
    assert run("tour", x=large[1:]).stderr == run("tour", "--ring-size", "65536", x=large).stderr == ""


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("size", "text"),
    [
        (1, "[AIV Block 0/1] [ASSERT] insist: Assertion `size != 1' failed. size=1\n"),
        (2, "[ASSERT] insist: Assertion 'size != 2' failed. \n"),
        (3, "[ASSERT] insist: Assertion `size != 3' failed. \n"),
    ],
)
def test_a_failed_assertion_ends_the_run(run, datadump, size, text):
    result = run("insist", "--kernel-data", "assert", x=np.zeros(size, np.uint8))
    assert (result.returncode, re.sub(r"\S*debug_kernels.cpp:\d+: ", "", result.stdout)) == (2, text)
    assert "tasks[0] (t): its kernel stopped at a failed assertion" in result.stderr
    assert datadump("kernel", "print", "out").stdout == result.stdout


def test_what_was_flushed_survives_a_crash(run, datadump):
    result = run("crash")
    assert result.returncode == -signal.SIGKILL
    assert result.stdout == datadump("kernel", "print", "out").stdout == "[AIV Block 0/1] last words\n"


@pytest.mark.parametrize(
    ("flags", "message"), [(["--ring-size", "1023"], "1024 to 67108864"), (["--kernel-data", "prints"], "'prints' is")]
)
def test_bad_settings_are_refused(run, flags, message):
    result = run("who", *flags)
    assert (result.returncode, result.stdout, message in result.stderr) == (2, "", True)
