"""`datadump run`. The sanitized builds run these too."""

import csv
import json
import os
import subprocess

import numpy as np
import pytest

from helpers.dumps import only, read_arrays, read_descriptors

pytestmark = pytest.mark.sanitized

MATRIX = np.arange(6, dtype=np.float32).reshape(2, 3)
TASK = {"name": "t", "outputs": ["a.npy"]}


@pytest.fixture
def run(build, tmp_path):
    """Saves the plan and runs it from another directory. Dumps go to tmp_path/out."""
    np.save(tmp_path / "a.npy", MATRIX)
    (tmp_path / "kernels.so").symlink_to(build / "tools/simulator/demo/libdemo_kernels.so")

    def run_plan(plan, *flags, **environment):
        (tmp_path / "plan.json").write_bytes(plan if isinstance(plan, bytes) else json.dumps(plan).encode())
        command = [build / "tools/cli/datadump", "run", tmp_path / "plan.json", "-o", tmp_path / "out", *flags]
        return subprocess.run(
            command, capture_output=True, text=True, cwd="/", env=os.environ | environment, timeout=60
        )

    return run_plan


@pytest.fixture
def step_0(tmp_path):
    return tmp_path / "out/0/model/0"


def refusal(result):
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    return result.stderr


def test_arrays_of_every_kind_are_dumped_as_they_are(run, tmp_path, step_0):
    cube = np.arange(24).reshape(2, 3, 4)
    types = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 float32 float64 complex64 complex128"
    arrays = [cube.astype(name) for name in types.split()]
    arrays += [cube.astype(">i2"), cube.astype(">f8"), (cube * 1j + 1).astype(">c8"), np.asfortranarray(cube)]
    arrays += [cube.astype(">f4").T, np.float32(2.5), np.zeros((0, 3)), np.zeros((2, 0, 3), order="F")]
    for index, array in enumerate(arrays):
        with (tmp_path / f"{index}.npy").open("wb") as file:
            np.lib.format.write_array(file, np.asarray(array), version=(1 + index % 3, 0))

    result = run({"tasks": [{"name": "all", "inputs": [f"{index}.npy" for index in range(len(arrays))]}]})

    assert (result.returncode, result.stderr, result.stdout) == (0, "", f"1 file of 1 step in {step_0.parent}\n")
    for dumped, array in zip(read_arrays(only(step_0, "Data.all.0.0.*")), arrays, strict=True):
        assert (dumped.dtype.name, dumped.shape) == (array.dtype.name, array.shape)
        assert np.array_equal(dumped, array)


@pytest.mark.parametrize("saved_as", ["uint16", "V2"])
def test_a_type_that_numpy_lacks_is_named_in_the_plan(run, tmp_path, step_0, saved_as):
    np.save(tmp_path / "w.npy", np.array([0x3F80, 0xC000], np.uint16).view(saved_as))
    tensors = {"w": {"file": "w.npy", "dtype": "bfloat16", "format": "FRACTAL_NZ"}}
    assert run({"data": "stats", "tensors": tensors, "tasks": [{"name": "t", "inputs": ["w"]}]}).returncode == 0
    assert only(step_0, "*.csv").read_text().endswith("\nInput,0,4,DT_BF16,FRACTAL_NZ,2,1,-2,-0.5,2,0,0,0\n")


@pytest.mark.parametrize(
    ("mode", "sides"), [("input", ["Input"]), ("output", ["Output"]), ("all", ["Input", "Output"])]
)
def test_the_mode_selects_sides(run, step_0, mode, sides):
    assert run({"mode": mode, "data": "stats", "tasks": [TASK | {"inputs": ["a.npy"]}]}).returncode == 0
    assert [row["Input/Output"] for row in csv.DictReader(only(step_0, "*.csv").read_text().splitlines())] == sides


def test_kernels_compute_in_the_listed_order_across_streams_and_steps(run, tmp_path):
    for step in range(3):
        np.save(tmp_path / f"x{step}.npy", MATRIX + step)
    tensors = {"x": ["x0.npy", "x1.npy", "x2.npy"], "sum": {"dtype": "float32", "shape": [2, 3]}}
    add = {"kernel": "add", "inputs": ["x", "sum"], "outputs": ["sum"], "blocks": 2}
    tasks = [add | {"name": f"add{i}", "stream": i % 4, "dump": i == 19} for i in range(20)]
    plan = {"model": "net", "model_id": 9, "library": "kernels.so", "tensors": tensors, "tasks": tasks}

    result = run(plan, "--json")

    assert json.loads(result.stdout) == {"directory": str(tmp_path / "out/9/net"), "files": 3, "steps": 3}
    for step in range(3):
        x, _, total = read_arrays(only(tmp_path / f"out/9/net/{step}", "add.add19.19.3.*"))
        assert np.array_equal(x, MATRIX + step)
        assert np.array_equal(total, 20 * sum(MATRIX + earlier for earlier in range(step + 1)))


def test_a_second_run_adds_files_and_changes_none(run, step_0):
    run({"tasks": [TASK]})
    first = only(step_0, "*")
    content = first.read_bytes()
    assert run({"tasks": [TASK]}).stdout.startswith("1 file ")
    assert len(list(step_0.iterdir())) == 2
    assert first.read_bytes() == content


def test_a_plan_as_editors_save_it_works(run, step_0):
    text = '// my plan\r\n{"steps": 1.0, "library": null,\r\n\t"tasks": [{"name": "层/一", "outputs": ["a.npy"]}]}\r\n'
    assert run(text.encode("utf-8-sig")).returncode == 0
    assert read_descriptors(only(step_0, "Data.层_一.*"))[0]["shape"] == [2, 3]


def test_names_stay_inside_the_output_directory_and_off_the_terminal(run, tmp_path):
    result = run({"model": "../\x1b[2J", "tasks": [TASK | {"name": "../../x\n", "type": "/"}]})
    assert "\x1b" not in result.stdout
    assert only(tmp_path / "out/0/..__[2J/0", "*").name.startswith("_.______x_.0.0.")
    assert "\x1b" not in refusal(run({"tasks": [TASK | {"\x1b[2J": 1}]}))


def with_tensor(tensor, **more):
    return {"tensors": {"x": tensor}, "tasks": [TASK]} | more


BAD_PLANS = [
    (b"", "not valid JSON: parse error at line 1"),
    (b'{"tasks": [\n{"name": "t",}]}', "not valid JSON: parse error at line 2"),
    (b'{"steps": 1, "steps": 2}', 'the key "steps" occurs twice'),
    (b'{"steps": 1e999}', "not valid JSON: number overflow"),
    ("{}".encode("utf-16"), "save it as UTF-8"),
    (b"[" * 100_000, "nested more than 16 deep"),
    (b" " * (17 << 20), "the limit is 16777216"),
    ([], "expected an object, found a list"),
    ({}, '"tasks" is missing'),
    ({"tasks": []}, "tasks: a plan has 1 to 65536 tasks"),
    ({"step": 2, "tasks": [TASK]}, "step: unknown key; the keys here are model, model_id, steps,"),
    ({"steps": -1, "tasks": [TASK]}, "steps: expected a whole number from 1 to 1000000, found -1"),
    ({"steps": "2", "tasks": [TASK]}, 'steps: expected a whole number from 1 to 1000000, found "2"'),
    ({"mode": "both", "tasks": [TASK]}, 'mode: expected one of input, output, all, found "both"'),
    ({"tasks": [TASK, {}]}, 'tasks[1]: "name" is missing'),
    ({"tasks": [TASK | {"name": ""}]}, "tasks[0].name: expected a text that is not empty"),
    ({"tasks": [TASK | {"type": "T" * 200}]}, "tasks[0]: an operator type of 200 bytes leaves no room"),
    ({"tasks": [TASK | {"blocks": 0}]}, "tasks[0].blocks: expected a whole number from 1 to 65535"),
    ({"tasks": [TASK | {"inputs": "a.npy"}]}, "tasks[0].inputs: expected a list"),
    ({"tasks": [TASK | {"inputs": ["a.npy", "b"]}]}, "tasks[0].inputs[1]: 'b' is neither under"),
    ({"tasks": [TASK | {"inputs": ["b.npy"]}]}, "b.npy: No such file or directory"),
    (
        {"tasks": [TASK | {"workspace": 1 << 47}]},
        "tasks[0].workspace: with these 140737488355328 bytes the plan exceeds",
    ),
    ({"tasks": [TASK | {"kernel": "add"}]}, 'tasks[0].kernel: a kernel needs "library"'),
    ({"library": "a.npy", "tasks": [TASK]}, "library: "),
    (
        {"library": "kernels.so", "tasks": [TASK | {"kernel": "exp"}]},
        "tasks[0].kernel: the library exports no function",
    ),
    (with_tensor("."), "Is a directory"),
    (with_tensor({"shape": [2]}), 'tensors.x: "dtype" is missing'),
    (with_tensor({"dtype": "half", "shape": [2]}), "tensors.x.dtype: expected one of float32, float16,"),
    (with_tensor({"dtype": "int8", "shape": [2, -1]}), "tensors.x.shape[1]: expected a whole number"),
    (with_tensor({"dtype": "int8", "shape": [1 << 40, 1 << 40]}), "tensors.x: this shape of this type has no size"),
    (with_tensor({"file": "a.npy", "shape": [3, 2]}), "tensors.x.shape: the file's shape is [2, 3]"),
    (with_tensor({"file": "a.npy", "dtype": "int32"}), "it holds float32, which cannot be taken as int32"),
    (with_tensor(["a.npy", "a.npy"], steps=3), "tensors.x: 2 files for 3 steps"),
]


@pytest.mark.parametrize(("plan", "message"), BAD_PLANS, ids=[message for _, message in BAD_PLANS])
def test_a_bad_plan_names_its_item_and_writes_nothing(run, tmp_path, plan, message):
    assert message in refusal(run(plan))
    assert not (tmp_path / "out").exists()


def with_header(text):
    return b"\x93NUMPY\x01\x00" + len(text).to_bytes(2, "little") + text.encode()


BAD_ARRAYS = [
    (b"", "not a .npy file"),
    (b"1,2,3\n4,5,6\n", "not a .npy file"),
    (b"PK\x03\x04....", "this is a zip archive"),
    (b"\x93NUMPY\x02\x00\xff\xff\xff\xff", "the header claims 4294967295 bytes"),
    (with_header("{'descr': '<f4'}")[:-3], "the file ends too early"),
    (with_header("{'descr': '<f4', 'shape': (2,"), "header of the .npy file is damaged"),
    (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (9999999999,)}"), "needs 39999999996 bytes"),
    (with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (-1,)}"), "the shape (-1) is impossible"),
    (np.array(["text"]), "type 'U4' is not a tensor type"),
    (np.array([None]), "type 'O' is not a tensor type"),
    (np.zeros(2, "i4,f4"), "named fields"),
    (np.zeros(2, "V2"), "type 'V2' does not say what it holds"),
    (np.zeros((3, 2), np.float32), "it holds float32 [3, 2], but the first step has float32 [2, 3]"),
]


@pytest.mark.parametrize(("content", "message"), BAD_ARRAYS, ids=[message for _, message in BAD_ARRAYS])
def test_a_bad_array_names_its_item(run, tmp_path, content, message):
    if isinstance(content, bytes):
        (tmp_path / "bad.npy").write_bytes(content)
    else:
        np.save(tmp_path / "bad.npy", content)
    stderr = refusal(run(with_tensor(["a.npy", "bad.npy"])))
    assert "tensors.x[1]: " in stderr
    assert message in stderr


def test_a_failing_kernel_is_named_and_earlier_dumps_stay(run, step_0):
    tasks = [TASK, {"name": "lonely", "kernel": "add", "inputs": ["a.npy"]}, TASK]
    assert "step 0: tasks[1] (lonely): its kernel returned 1" in refusal(run({"library": "kernels.so", "tasks": tasks}))
    assert only(step_0, "*").name.startswith("Data.t.0.")


@pytest.mark.parametrize(
    ("on_error", "message"),
    [("fail", "tasks[0] (t): its dump failed with datadump_create_dir_failed"), ("continue", "only 0 of 1 dumps")],
)
def test_an_output_that_cannot_be_written_is_status_2(run, tmp_path, on_error, message):
    (tmp_path / "out").write_text("a file")
    stderr = refusal(run({"tasks": [TASK]}, DATADUMP_ON_ERROR=on_error))
    assert "Not a directory" in stderr
    assert message in stderr


def test_a_missing_plugin_and_a_wrong_flag_are_status_2(run):
    assert "cannot use the plugin /absent.so" in refusal(run({"tasks": [TASK]}, "--plugin", "absent.so"))
    assert "--fast" in refusal(run({"tasks": [TASK]}, "--fast"))


@pytest.mark.parametrize(("words", "message"), [([], "A command is required"), (["rnu"], "not expected: rnu")])
def test_a_missing_or_misspelt_command_is_named(build, words, message):
    assert message in refusal(subprocess.run([build / "tools/cli/datadump", *words], capture_output=True, text=True))
