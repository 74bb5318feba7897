"""From a git URL to a wheel, into a new virtual environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from helpers.pages import follow_readme

pytestmark = pytest.mark.skipif("DATADUMP_TEST_PIP" not in os.environ, reason="tools/dev test-wheel runs it")

JOB = """
import numpy as np, datadump
for name, y in ("run", np.nan), ("golden", 1):
    with datadump.Recorder(name) as recorder:
        recorder.record("log", "Log", np.ones(3), np.full(3, y, float))
np.save("x.npy", datadump.open_run("golden").tensor("log").numpy())
print(datadump.compare("run", "golden").culprit.op_name, datadump.__version__, *datadump.__path__)
"""


def test_a_wheel_gives_the_module_and_both_commands(root, tmp_path):
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "DATADUMP"))}

    def run(command, *arguments, status=0):
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        result = subprocess.run([tmp_path / "venv/bin" / command, *arguments], **options)
        assert result.returncode == status, result.stdout[-3000:] + result.stderr[-3000:]
        return result.stdout

    source = shutil.copytree(root, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "build", "vectors"))
    for words in "init -q", "add .", "-c user.name=a -c user.email=a@example.org commit -qm all":
        subprocess.run(["git", *words.split()], cwd=source, check=True)

    # `pip install URL` takes the same two steps. Without optimisation, the build takes half the time.
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    run("pip", "wheel", "--no-deps", "--config-settings=setup-args=-Doptimization=0", f"git+{source.as_uri()}")
    shutil.rmtree(source)
    [wheel] = tmp_path.glob("datadump-*.whl")
    run("pip", "install", "--no-compile", f"{wheel}[onnx]")

    culprit, version, package = run("python", "-c", JOB).split()
    assert (culprit, package.startswith(str(tmp_path))) == ("log", True)
    assert run("datadump", "scan", "run", status=1).startswith("First NaN or Inf: log")
    for command in "datadump", "datadump-gen":
        assert run(command, "--version").split() == [command, version]

    (tmp_path / "plan.json").write_text(json.dumps({"tasks": [{"name": "log", "outputs": ["x.npy"]}]}))
    run("datadump", "run", "plan.json", "-o", "through the plugin")
    run("datadump", "compare", "through the plugin", "golden", "--side", "output")

    model = '<ir_version: 10, opset_import: ["": 21]> g (double[n] x) => (double[n] y) { y = Neg(x) }'
    run("python", "-c", f"import onnx; onnx.save(onnx.parser.parse_model({model!r}), 'model.onnx')")
    assert run("datadump", "onnx", "model.onnx", "x.npy", "-o", "from onnx").startswith("2 files of 1 node")

    run("datadump-gen", "generate", f"{package}/share/datadump/schema/status.yaml", "-o", "code")
    assert "enum class Status" in (tmp_path / "code/status.hpp").read_text()
    assert Path(package, "py.typed").exists()
    assert Path(package, "torch/_reproduce.py").exists()

    (empty := tmp_path / "empty").mkdir()
    for heading in "I have dumps", "I maintain the protocol or the runtime":
        follow_readme(heading, empty, environment | {"PATH": f"{tmp_path}/venv/bin:{environment['PATH']}"})
