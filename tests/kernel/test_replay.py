"""`.tdump` files in the commands that read dumps, and `datadump replay`."""

import json
import re
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest

VECTORS = Path(__file__).parent.parent / "vectors/tdump"
CASES = {case["name"]: case for case in json.loads((VECTORS / "manifest.json").read_text())["cases"]}

NUMPY_TYPES = {1: "i1", 2: "i2", 3: "i4", 4: "i8", 6: "f2", 7: "f4", 11: "u1", 12: "u2", 13: "u4", 14: "u8", 16: "f8"}
E4M3 = [1 / 512, 2 / 512, 3 / 512, 4 / 512]
E2M1, E1M2 = [0.5, 0, 1, 0, 1.5, 0, 2, 0], [0.25, 0, 0.5, 0, 0.75, 0, 1, 0]
# What the bytes 1, 2, 3, 4 are worth. PyPTO's reader decodes none of the floats. Its writer gives a 4-bit element a
# byte, so codes 0, 22 and 23 read as pairs; the encoding of code 9 is not established, so it stays bytes.
NARROW_VALUES = {
    0: [1, 0, 2, 0, 3, 0, 4, 0],
    9: [1, 2, 3, 4],
    10: [2.0**-22, 2.0**-21, 2.0**-20, 2.0**-19],
    18: [1 / 65536, 2 / 65536, 3 / 65536, 4 / 65536],
    19: [2.0**-126, 2.0**-125, 2.0**-124, 2.0**-123],
} | {5: E4M3, 17: E4M3, 20: E2M1, 22: E2M1, 21: E1M2, 23: E1M2}


def converted(datadump, tmp_path, path):
    result = datadump("convert", path, "-o", "arrays")
    arrays = {"".join(file.name.split(".")[-3:-1]): np.load(file) for file in (tmp_path / "arrays").rglob("*.npy")}
    return arrays, result


@pytest.mark.sanitized
@pytest.mark.parametrize("name", ["views", "dtypes", "old-layouts"])
def test_every_layout_and_type_is_read(datadump, tmp_path, name):
    arrays, result = converted(datadump, tmp_path, VECTORS / name)
    assert (result.returncode, len(arrays)) == (0, len(CASES[name]["files"])), result.stderr
    assert result.stderr.count("taken to count pairs") == (4 if name == "dtypes" else 0)
    for file in CASES[name]["files"]:
        array, code, payload = arrays[file["operand"]], file["dataType"], bytes.fromhex(file["payload_hex"])
        if code in NARROW_VALUES:
            assert array.tolist() == NARROW_VALUES[code], code
        elif code in NUMPY_TYPES:
            assert (array.dtype, list(array.shape), array.tobytes()) == (NUMPY_TYPES[code], file["shape"], payload)
        elif code == 8:  # bfloat16 is widened
            assert array.view("u2")[1::2].tobytes() == payload
        else:
            assert array.tolist() == [byte != 0 for byte in payload]


def test_the_name_says_which_8_bit_float_an_old_file_holds(datadump, tmp_path):
    [old] = VECTORS.glob("old-layouts/*input0.tdump")
    head = bytearray(old.read_bytes()[:200])
    struct.pack_into("<i", head, 20, 17)
    (tmp_path / "in").mkdir()
    for index, label in enumerate(["float8_e4m3_t", "float8_e5m2_t"]):
        (tmp_path / "in" / old.name.replace("int32_t_input0", f"{label}_input{index}")).write_bytes(head + b"\x3c" * 6)
    arrays, _ = converted(datadump, tmp_path, "in")
    assert (arrays["input0"][0, 0], arrays["input1"][0, 0]) == (1.5, 1.0)


@pytest.mark.sanitized
def test_damaged_files_are_named_and_an_edge_tile_is_flagged(datadump, tmp_path):
    arrays, result = converted(datadump, tmp_path, VECTORS / "invalid")
    assert (result.returncode, list(arrays)) == (2, ["input4"])
    for index, cause in enumerate(["header is short", "payload is short", "version", "rank", "out of range"]):
        assert re.search(rf"{'warning' if index == 4 else 'error'}: .*input{index}\.tdump.*{cause}", result.stderr)


def test_the_reading_commands_take_tasks(datadump, tmp_path):
    shutil.copytree(VECTORS / "views", tmp_path / "run/dump_tensor_12/device_3")
    shutil.copytree(VECTORS / "views", tmp_path / "golden/dump_tensor_34/device_3")
    for command in (["ls", "run"], ["stats", "run"], ["index", "run"], ["ls", "run", "--device", "3"]):
        result = datadump(*command)
        assert (result.returncode, "0-1-2" in result.stdout or "index" in command) == (0, True), result.stderr
    assert (datadump("scan", "run").returncode, datadump("compare", "run", "golden").returncode) == (0, 0)

    [output] = (tmp_path / "run").rglob("*output0.tdump")
    shown = datadump("show", output).stdout
    assert "[4] at [3] of raw tensor 11, which is [8]; core 25; header layout D" in shown
    assert re.search(r"loop_idx_1\W+-1", shown)

    output.write_bytes(output.read_bytes()[:-2] + b"\x63\0")
    result = datadump("compare", "run", "golden", "--json")
    culprit = json.loads(result.stdout)["culprit"]
    assert (result.returncode, culprit["op_name"], culprit["slot"]) == (1, "0-1-2", "output.0")
    [floats] = (tmp_path / "run").rglob("*float_input0.tdump")
    floats.write_bytes(floats.read_bytes()[:-4] + struct.pack("<f", np.nan))
    result = datadump("scan", "run")
    assert (result.returncode, "0-1-2" in result.stdout) == (1, True)


@pytest.mark.sanitized
def test_views_merge_into_their_raw_tensor(datadump, tmp_path):
    result = datadump("convert", VECTORS / "merge", "-o", "out", "--merge")
    merged = np.load(tmp_path / "out/raw_11.npy")
    assert (result.returncode, "the rest is 0" in result.stderr, merged.shape) == (0, True, (4, 4))
    assert [merged.tobytes().hex()] == list(CASES["merge"]["merged_hex"].values())

    # A later tile over the corner is clipped and wins; one of a vast raw tensor is refused.
    first = min((shutil.copytree(VECTORS / "merge", tmp_path / "in")).iterdir())
    tile = bytearray(first.read_bytes())
    struct.pack_into("<Q", tile, 72, 10**15)
    struct.pack_into("<2Q", tile, 128, 3, 1)
    (tmp_path / "in" / first.name.replace("output0", "output1")).write_bytes(tile)
    struct.pack_into("<Q", tile, 176, 1 << 40)
    (tmp_path / "in" / first.name.replace("output0", "output2")).write_bytes(tile)
    result = datadump("convert", "in", "-o", "out", "--merge")
    merged[3, 1:3] = [1, 2]
    assert np.array_equal(np.load(tmp_path / "out/raw_11.npy"), merged)
    assert (result.returncode, "above the limit of 64 GiB" in result.stderr) == (2, True)


@pytest.mark.sanitized
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing-index", "no file for input 1 "),
        ("duplicate", r"two files for input 0: \S+input0.tdump and \S+input0.tdump"),
        ("short-payload", r"input 0: \S+tdump: its payload is short"),
        ("short-header", r"input 0: \S+tdump: its header is short"),
        ("no-files", "no file for input 0 "),
        ("outside", r"input 0: \S+tdump: its view .* is out of range"),
        ("bad-dtype", r"input 0: \S+tdump: its header is damaged"),
        ("two-part-id", "malformed task id '1-2'"),
        ("text-id", "malformed task id 'a-b-c'"),
    ],
)
def test_a_bad_input_is_named_before_anything_runs(datadump, kernels, name, message):
    case = CASES[f"replay-{name}"]
    result = datadump("replay", VECTORS / case["name"], "--task", case["replayTask"], *kernels, "who")
    assert (result.returncode, result.stdout) == (2, "")
    assert re.search(message, result.stderr)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [("ok", [[[6, 7], [10, 11]], [67, 68, 69]]), ("layout-c", [[[6, 7], [10, 11]]]), ("dims-0", [1])],
)
def test_without_a_kernel_the_inputs_are_restored(datadump, tmp_path, name, inputs):
    result = datadump("replay", VECTORS / f"replay-{name}", "--task", "0-1-2", "-o", "out")
    assert (result.returncode, "nothing ran" in result.stdout) == (0, True)
    assert [np.load(file).tolist() for file in sorted((tmp_path / "out").iterdir())] == inputs


@pytest.fixture
def kernels(build):
    return ["--library", build / "tests/libdebug_kernels.so", "--kernel"]


@pytest.fixture
def record(datadump, kernels, tmp_path):
    """Two steps of sum = a + b + 1 and then of b += a + b, which works in place."""
    for name, array in {
        "a": np.float32([[1, 2], [3, 4]]),
        "b": np.full((2, 2), 10, "f4"),
        "one": np.float32(1),
    }.items():
        np.save(tmp_path / name, array)
    np.save(tmp_path / "zeros", np.zeros((2, 2), "f4"))
    add = {"kernel": "accumulate", "inputs": ["a.npy", "b.npy"], "blocks": 3}
    tasks = [
        add | {"name": "add", "outputs": ["sum"], "tiling": "one.npy"},
        add | {"name": "grow", "outputs": ["b.npy"]},
    ]

    def run(*flags, **keys):
        plan = {"library": str(kernels[1]), "tensors": {"sum": ["zeros.npy"] * 2}, "tasks": tasks} | keys
        (tmp_path / "plan.json").write_text(json.dumps(plan))
        result = datadump("run", "plan.json", "-o", "dumps", *flags)
        assert result.returncode == 0, result.stderr

    return run


@pytest.mark.sanitized
@pytest.mark.parametrize(("how", "which"), [(["--tdump"], ["--task", "1-0-0"]), ([], ["--op", "add", "--step", "1"])])
def test_a_recorded_task_replays_to_a_match(record, datadump, kernels, tmp_path, how, which):
    record(*how)
    replay = ["replay", "dumps", *which, *kernels, "accumulate"]
    result = datadump(*replay, "--tiling", "one.npy", "--blocks", "2", "-o", "out")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "output 0: float32 [2, 2], match")
    assert np.load(tmp_path / "out/output.0.npy").tolist() == [[23, 25], [27, 29]]

    result = datadump(*replay, "--json")
    [output] = json.loads(result.stdout)["outputs"]
    assert (result.returncode, output["verdict"], output["mismatch_count"]) == (1, "mismatch", 4)
    assert datadump(*replay, "--atol", "1").returncode == 0


def test_a_task_that_works_in_place_gets_one_buffer(record, datadump, kernels):
    record("--tdump")
    assert datadump("replay", "dumps", "--task", "1-0-1", *kernels, "accumulate").returncode == 0


@pytest.mark.parametrize(
    ("keys", "flags", "message"),
    [
        ({}, ["--op", "add"], "there are 2 matching dumps"),
        ({}, ["--op", "absent"], "operator absent"),
        ({}, ["--op", "add", "--step", "0", "--inputs", "3"], "input 2 is missing"),
        ({}, ["--op", "add", "--step", "0", "--inputs", "1"], "input 1 is out of range"),
        ({"mode": "output"}, ["--op", "add", "--step", "0"], "input 0 is missing"),
        ({"mode": "input"}, ["--op", "add", "--step", "0"], "output 0 is missing"),
        ({"data": "stats"}, ["--op", "add", "--step", "0"], "input 0 is missing"),
        ({}, ["--op", "add", "--blocks", "0"], "must be 1 to 65535"),
        ({}, [], "--task or --op"),
    ],
)
def test_an_operator_that_cannot_be_replayed_is_refused(record, datadump, kernels, keys, flags, message):
    record(**keys)
    result = datadump("replay", "dumps", *flags, *kernels, "who")
    assert (result.returncode, result.stdout, message in result.stderr) == (2, "", True), result.stderr


def test_a_short_dump_and_a_failing_kernel_are_status_2(record, datadump, kernels, tmp_path):
    record()
    [dump] = (tmp_path / "dumps").glob("0/model/0/*.add.*")
    dump.write_bytes(dump.read_bytes()[:-20])
    result = datadump("replay", "dumps", "--op", "add", "--step", "0", *kernels, "who")
    assert (result.returncode, result.stdout, "input.1" in result.stderr) == (2, "", True)

    result = datadump("replay", VECTORS / "replay-ok", "--task", "0-1-2", *kernels, "absent")
    assert (result.returncode, "exports no function 'absent'" in result.stderr) == (2, True)
    np.save(tmp_path / "byte", np.uint8([1]))
    record(tasks=[{"name": "t", "type": "insist", "inputs": ["byte.npy"], "outputs": ["byte.npy"]}])
    result = datadump("replay", "dumps", "--op", "t", "--step", "0", *kernels[:2])
    assert (result.returncode, "size=1" in result.stdout, "failed assertion" in result.stderr) == (2, True, True)
