"""Both programs have a version, and each of their commands a --help whose examples work."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from helpers.craft import TIME, Tensor, Tree, classic
from helpers.pages import pages_that_show, shell_lines

JOBS = ["Find the operator at fault:", "Look at dumps:", "Keep large runs:", "Make dumps:", "Debug a kernel:"]

COPYING_KERNELS = """
#include <string.h>
#include "kernel_abi.h"
uint32_t add(const DatadumpLaunch* launch) {
  memmove(launch->outputs[0].data, launch->inputs[0].data, launch->outputs[0].size);
  return 0;
}
uint32_t softmax(const DatadumpLaunch* launch) { return add(launch); }
"""


@pytest.fixture
def shell(root, cli, tmp_path):
    # A copy may keep its bytecode, which halves the time of each start.
    shutil.copytree(root / "codegen/datadump_gen", tmp_path / "bin/datadump_gen")
    launcher = f"#!{sys.executable} -E\nimport datadump_gen.cli\nraise SystemExit(datadump_gen.cli.main())\n"
    Tree(tmp_path).put("bin/datadump-gen", launcher).chmod(0o755)
    (tmp_path / "bin/datadump").symlink_to(cli.program)
    environment = os.environ | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}", "HOME": str(tmp_path), "COLUMNS": "80"}

    def run(line):
        result = subprocess.run(["bash", "-c", line], cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, f"{line}\n{result.stdout}{result.stderr}"
        return result.stdout

    return run


def examples_of(shell, command):
    """Those of a command and of all below it, by command."""
    text = shell(f"{command} --help")
    lines = re.search(r"^examples?:\n((?:  .*\n)+)", text, re.MULTILINE | re.IGNORECASE)
    assert lines, f"{command} --help has no example"
    assert f"  {command} " in lines[1]
    found = {command: [line.strip().split("   ")[0] for line in lines[1].splitlines()]}  # a remark may follow
    for listing in re.findall(rf"^(?:{'|'.join(JOBS)}|Commands:|  COMMAND)\n((?:  .*\n)+)", text, re.MULTILINE):
        for name in re.findall(r"^ {2,4}(\w\S*)", listing, re.MULTILINE):
            found |= examples_of(shell, f"{command} {name}")
    return found


def run_examples(shell, examples):
    for line in dict.fromkeys(line for lines in examples.values() for line in lines):
        shell(line.replace("COMMAND", "scan"))


def test_both_programs_have_the_version_of_the_project(shell, root):
    version = re.search(r" version: '(.*)'", (root / "meson.build").read_text())[1]
    for program in "datadump", "datadump-gen":
        assert shell(f"{program} --version") == f"{program} {version}\n"


def test_the_help_groups_commands_by_job_and_the_bare_command_says_where_to_start(cli):
    assert re.findall(r"^\w.*:$", cli("--help").stdout, re.MULTILINE)[1:-1] == JOBS
    assert "datadump scan DUMPS" in cli(status=2).stderr


@pytest.fixture
def _files_of_examples(shell, root, tmp_path):
    """All that the examples of the help and of the manual name."""
    ones = np.ones((4, 8), np.float32)
    here, dumps = Tree(tmp_path), Tree(tmp_path / "dumps")
    operators = [("conv1", "Conv2D"), ("fc1", "MatMul"), ("attention/scores", "MatMul"), ("layer_3/softmax", "softmax")]
    for name, kind in operators:
        for step in 0, 2, 100:
            dumps.add(name, [ones], [ones], kind, under=f"0/net/1/{step}")
        here.put(f"golden_npy/{name.replace('/', '_')}.0.npy", ones)
    for copy in "golden", "npu_dumps", "cpu_dumps":
        shutil.copytree(dumps, tmp_path / copy)
    here.put("model.json", '{"graph": [{"op": [{"name": "fc1", "type": "MatMul"}]}]}')
    here.put(f"MatMul.fc1.3.2.{TIME}", classic([ones], [ones]))
    here.put(f"Conv2D.conv1.3.2.{TIME}", classic(outputs=[Tensor(ones.reshape(1, 2, 4, 4), "NCHW")]))
    for name in "a", "b", "sum":
        here.put(f"{name}.npy", ones)
    here.put("acl.json", '{"dump": {"dump_path": ".", "dump_list": [{}]}}')

    vectors = root / "tests/vectors"
    for copy in "output/run_1", "ascend/log/debug/device-0":
        shutil.copytree(vectors / "op-trace/touching", tmp_path / copy)
    [view] = (vectors / "tdump/replay-ok").glob("65538_0_*input0.tdump")
    for side in "input", "output":
        here.put(f"output/dump_tensor_812/device_0/{view.name.replace('input', side)}", view.read_bytes())
    [records] = (vectors / "kernel-ring/tensor-shapes").glob("*.bin")
    dumps.put("20260101120000/asc_kernel_data_aiv_0.bin", records.read_bytes())
    here.put("kernels.c", COPYING_KERNELS)
    shell(f"cc -shared -fPIC -I '{root}/generated' kernels.c -o kernels.so")
    here.put("plan.json", '{"tasks": [{"name": "copy", "outputs": ["a.npy"]}]}')


@pytest.mark.usefixtures("_files_of_examples")
@pytest.mark.parametrize("page", pages_that_show(r"datadump(?!\s+(onnx|check))"), ids=lambda page: page.name)
def test_the_commands_of_a_page(shell, root, tmp_path, page):
    for name in "schema", "tests":
        (tmp_path / name).symlink_to(root / name)
    for line in shell_lines(page):
        if line.startswith(("datadump", "echo ")) and line.split()[1] not in ("onnx", "check", "capture"):
            shell(line)


@pytest.mark.usefixtures("_files_of_examples")
def test_the_examples_of_datadump(shell):
    examples = examples_of(shell, "datadump")
    assert examples.keys() >= {"datadump scan", "datadump replay", "datadump trace hung", "datadump kernel export"}
    del examples["datadump onnx"], examples["datadump check"]  # they need the extra; tests/python/onnx runs them
    del examples["datadump capture"], examples["datadump requests"]  # and so does tests/python/torch
    run_examples(shell, examples)


def test_the_examples_of_datadump_gen(shell, root, tmp_path):
    here = Tree(tmp_path)
    png = (root / "tests/codegen/png/png.yaml").read_text()
    for name in "png.yaml", "schema/png.yaml", "released/schema/png.yaml":
        here.put(name, png)
    here.put("draft.yaml", "imports: [png.yaml]\nstructs: {Icon: {fields: {colour: Colour}}}\n")
    here.put("nvme.yaml", (root / "tests/codegen/formats/nvme.yaml").read_text())
    here.put("memory.bin", bytes(0x4000 + 16 * 64))
    header = '{"width": 1, "height": 1, "depth": 8}'
    here.put("head.json", header)
    here.put("png.h", "struct __attribute__((packed)) png_ihdr { unsigned width, height; char depth, rest[4]; };")
    here.put("dot.yaml", f'chunks: [{{header: {header}}}, {{data: "00"}}, {{end: []}}]\n')
    shell("datadump-gen encode png.yaml dot.yaml -o dot.png")
    shell("git init -q && git add png.yaml && git -c user.name=a -c user.email=a@example.org commit -qm png")

    examples = examples_of(shell, "datadump-gen")
    assert examples.keys() >= {"datadump-gen generate", "datadump-gen docs"}
    run_examples(shell, examples)
