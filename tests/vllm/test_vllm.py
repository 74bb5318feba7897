"""The real vLLM under `datadump capture`. Only `tools/dev test-vllm` has it."""

import json
import os
import shlex
import signal
import subprocess
import sys
import time
from importlib.metadata import version
from pathlib import Path

import pytest

from helpers.pages import shell_lines

pytest.importorskip("vllm")
datadump, torch, transformers = map(pytest.importorskip, ["datadump", "torch", "transformers"])

NAME = "HuggingFaceTB/SmolLM2-135M"
ENVIRONMENT = {
    "VLLM_TARGET_DEVICE": "cpu",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_HOST_IP": "127.0.0.1",
    "GLOO_SOCKET_IFNAME": "lo",
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
}


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoint")
    transformers.AutoModelForCausalLM.from_pretrained(NAME, num_hidden_layers=3).save_pretrained(path)
    transformers.AutoTokenizer.from_pretrained(NAME).save_pretrained(path)
    return path


def serve(directory, checkpoint, mode, *launcher):
    command = [*launcher, sys.executable, Path(__file__).with_name("serve.py"), checkpoint, mode, "on"]
    subprocess.run(command, cwd=directory, env=os.environ | ENVIRONMENT, check=True, timeout=1200)
    return json.loads((directory / "tokens.json").read_text())


@pytest.mark.parametrize("mode", ["eager", "faulty", "compiled"])
def test_one_request_is_captured_and_held_against_its_reference(mode, checkpoint, tmp_path, build):
    launcher = build / "tools/cli/datadump", "capture", "-o", "run", "--data", "tensor", "--while", "on", "--"
    tokens = serve(tmp_path, checkpoint, mode, *launcher)
    (request,) = datadump.open_run(tmp_path / "run").requests()
    assert [*request.ids] == tokens[:-1]

    reference = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    result = datadump.torch.check_run(tmp_path / "run", reference, torch.tensor([request.ids]))
    if mode == "faulty":
        assert result.culprit.op_name.startswith("model.layers.1.mlp.") and "serve.py" in result.culprit.source, result
    else:
        assert result, result
        assert tokens == serve(tmp_path, checkpoint, mode)


def test_the_commands_of_the_manual(checkpoint, tmp_path, root, build):
    start, *request = shell_lines(root / "docs/capture.md")
    small = "--host 127.0.0.1 --max-model-len 128 --block-size 32 --kv-cache-memory-bytes 4194304"
    environment = os.environ | ENVIRONMENT | {"PATH": f"{build / 'tools/cli'}{os.pathsep}{ENVIRONMENT['PATH']}"}
    (tmp_path / "MODEL").symlink_to(checkpoint)
    # This build is called vllm-cpu, but its command asks for the version of vllm.
    (tmp_path / "site/vllm.dist-info").mkdir(parents=True)
    (tmp_path / "site/vllm.dist-info/METADATA").write_text(f"Name: vllm\nVersion: {version('vllm-cpu')}+cpu\n")
    environment["PYTHONPATH"] = str(tmp_path / "site")
    options = {"cwd": tmp_path, "env": environment, "text": True}
    with subprocess.Popen(shlex.split(f"{start} {small}"), stderr=subprocess.PIPE, **options) as server:
        try:
            for line in server.stderr:
                print(line, end="")
                if "Application startup complete" in line:
                    break
            else:
                pytest.fail("the server did not start")
            answer = json.loads(subprocess.check_output(["sh", "-ec", "\n".join(request)], **options))
            time.sleep(3)  # at rest, the run is made whole, so that it does not matter how the server ends
        finally:
            server.send_signal(signal.SIGTERM)
            said = server.stderr.read()
    assert "datadump requests" in said

    (request,) = datadump.open_run(tmp_path / "run").requests()
    assert len(request.ids) == answer["usage"]["total_tokens"] - 1
    reference = transformers.AutoModelForCausalLM.from_pretrained(checkpoint, dtype=torch.float32)
    result = datadump.torch.check_run(tmp_path / "run", reference, torch.tensor([request.ids]))
    assert result, result
