"""`datadump capture`, on programs that know nothing of it."""

import json
import os
import signal
import subprocess
import sys
import textwrap
import time

import pytest
import torch

import datadump
from accuracy.language import models

PRELUDE = """
import gc, multiprocessing, os, sys, threading, time, weakref, torch

def net(width=8):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(8, width), torch.nn.Tanh())

def serve(steps=2):
    model = net()
    for _ in range(steps):
        model(torch.ones(2, 8))

x = torch.ones(2, 8)
if __name__ == "__main__":
"""


@pytest.fixture
def launch(build, root, tmp_path):
    def start(main, *flags, runner=(), waits=True, path=""):
        (tmp_path / "program.py").write_text(PRELUDE + textwrap.indent(textwrap.dedent(main), "    "))
        command = [build / "tools/cli/datadump", "capture", "-o", "run", *flags, "--", sys.executable, *runner]
        options = {"cwd": tmp_path, "text": True, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        options["env"] = os.environ | {"PYTHONPATH": f"{root / 'tests'}:{path}", "GLOO_SOCKET_IFNAME": "lo"}
        if waits:
            return subprocess.run([*command, "program.py"], timeout=300, **options)
        return subprocess.Popen([*command, "program.py"], start_new_session=True, stdin=subprocess.PIPE, **options)

    return start


def steps_of(run, op="0.addmm.0"):
    return sorted(each.step for each in datadump.open_run(run).select(op=op, side="output"))


def test_the_program_keeps_its_output_its_status_and_its_sitecustomize(launch, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/sitecustomize.py").write_text("WORD = 'mine'")
    main = "import sitecustomize; torch.compile(net(), backend='eager')(x); print(sitecustomize.WORD); sys.exit(7)"
    done = launch(main, path=tmp_path / "own")
    assert (done.returncode, done.stdout) == (7, "mine\n")
    assert all(line.startswith("datadump: ") for line in done.stderr.splitlines()), done.stderr
    assert "captured 1 step of Sequential" in done.stderr and "datadump scan run" in done.stderr


def test_training_has_its_loss_its_backward_pass_and_its_update_in_the_chosen_steps(launch, tmp_path):
    main = """
        model = net()
        optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
        for step in range(4):
            torch.nn.MSELoss()(model(x), x).backward()
            optimizer.step()
            print(torch._C._len_torch_dispatch_stack(), end="")
    """
    assert launch(main, "--steps", "1,3", "--data", "tensor").stdout == "0101"
    for op in "outside.mse_loss.0", "0.backward.mm.0", "0.weight.update.add_.0":
        assert steps_of(tmp_path / "run", op) == [1, 3]
    assert datadump.scan(tmp_path / "run").ok


def test_threads_and_processes_each_leave_a_whole_run(launch, tmp_path):
    main = """
        forked = multiprocessing.get_context("fork").Process
        for kind in forked, threading.Thread, forked:
            (worker := kind(target=serve)).start()
            worker.join()
    """
    assert launch(main).returncode == 0
    assert steps_of(tmp_path / "run") == [0, 0, 0, 1, 1, 1] and len([*tmp_path.glob("run/process*")]) == 2
    assert datadump.scan(tmp_path / "run").ok


def test_the_largest_module_is_the_model_and_may_be_dropped(launch, tmp_path):
    main = """
        class Whole(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.part = net(64)

            def generate(self):
                return self.part(x)

        torch.nn.ReLU()(x), (whole := Whole()).generate(), net()(x)
        weight = weakref.ref(whole.part[0].weight)
        del whole
        gc.collect()
        print(weight())
    """
    done = launch(main, "--layers", "p?rt.0")
    assert done.stdout == "None\n" and "of Whole" in done.stderr
    assert {each.op_name for each in datadump.open_run(tmp_path / "run")} == {"part.0.addmm.0"}


@pytest.mark.parametrize(
    ("flags", "reason"),
    [(["--model", "Other"], "class Other"), (["--while", "on"], "on did not exist"), (["--steps", "5"], "no step")],
)
def test_it_says_why_it_has_captured_nothing(launch, flags, reason):
    done = launch("serve()", *flags)
    assert done.returncode == 0 and "nothing was captured" in done.stderr and reason in done.stderr


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_a_server_gets_each_signal_once_and_leaves_a_whole_run(launch, tmp_path, kill):
    main = """
        import signal
        signal.signal(signal.SIGUSR1, lambda *_: os.write(1, b"signal\\n"))
        model = torch.inference_mode()(net())
        for line in sys.stdin:
            print(model(x) is None, flush=True)
    """
    with launch(main, "--while", "on", waits=False) as server:
        for change in None, "touch", None, "unlink", "touch":
            if change:
                getattr(tmp_path / "on", change)()
            print(file=server.stdin, flush=True)
            assert server.stdout.readline() == "False\n"
        (tmp_path / "on").unlink()
        kill(server.pid, signal.SIGUSR1)
        deadline = time.monotonic() + 60
        while datadump.open_run(tmp_path / "run").notes and time.monotonic() < deadline:  # it is still being written
            time.sleep(0.1)
        kill(server.pid, signal.SIGTERM)
        assert (server.wait(60), server.stdout.read()) == (-signal.SIGTERM, "signal\n")
    assert steps_of(tmp_path / "run") == [0, 1, 2] and datadump.scan(tmp_path / "run").ok


def test_a_replayed_graph_marks_the_run(launch, tmp_path, cli):
    main = """
        torch.cuda.CUDAGraph.replay = lambda _: None  # a mock
        model = torch.inference_mode()(net())
        model(x), torch.cuda.CUDAGraph.replay(None)
    """
    assert launch(main).returncode == 0
    assert "in step 1: the model: a device replayed a graph" in cli("scan", tmp_path / "run", status=2).stderr


def test_each_rank_of_torchrun_has_its_directory(launch, tmp_path):
    main = """
        torch.distributed.init_process_group("gloo")
        model = torch.nn.parallel.DistributedDataParallel(net())
        for step in range(2):
            model(x / (1 - step * torch.distributed.get_rank()) * 0).sum().backward()
        torch.distributed.destroy_process_group()
    """
    done = launch(
        main, runner=["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]
    )
    assert done.returncode == 0, done.stderr
    assert [steps_of(tmp_path / "run" / each) for each in ("rank0", "rank1")] == [[0, 1]] * 2
    first = datadump.scan(tmp_path / "run").first
    assert (first.op_name, first.device) == ("outside.div.0", 1)


def test_a_request_of_generate_batch_is_listed_and_checked(launch, tmp_path, cli):
    main = """
        import json, transformers
        from accuracy.language import models

        config = transformers.GenerationConfig(max_new_tokens=3, do_sample=False, eos_token_id=-1)
        batching = transformers.ContinuousBatchingConfig(num_blocks=16, block_size=16, max_batch_tokens=16)
        outputs = models.untrained("llama").model.bfloat16().generate_batch(
            [[*range(5, 14)], [*range(30, 41)]], config, continuous_batching_config=batching, progress_bar=False
        )
        print(json.dumps([each.prompt_ids + each.generated_tokens[:-1] for each in outputs.values()]))
    """
    done = launch(main, "--data", "tensor")
    assert "datadump requests run" in done.stderr, done.stderr
    listed = [each["ids"] for each in cli.json("requests", tmp_path / "run")]
    served = json.loads(done.stdout.splitlines()[-1])
    assert all(each in listed for each in served), listed
    result = datadump.torch.check_run(tmp_path / "run", models.untrained("llama").model, torch.tensor(served[1:]))
    assert result, result
