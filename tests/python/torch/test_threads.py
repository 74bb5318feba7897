"""Tracers on several threads, and models on threads that no tracer follows."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.utils import _python_dispatch
from torch.utils.checkpoint import checkpoint

import datadump
from datadump.torch import capture, check, checking
from helpers.torch_models import net


def on_thread(function, *args):
    worker = threading.Thread(target=function, args=args, name="worker")
    worker.start()
    worker.join()


def compiles():
    graphs = []
    torch.compiler.reset()
    torch.compile(lambda x: x + 1, backend=lambda graph, _: graphs.append(graph) or graph)(torch.ones(2))
    return bool(graphs)


def process_state():
    flags = {name: value for name, value in vars(_python_dispatch).items() if isinstance(value, bool)}
    hooks = torch.nn.modules.module
    return flags, len(hooks._global_forward_pre_hooks), len(hooks._global_forward_hooks), compiles()


@pytest.mark.parametrize("kind", ["capture", "check"])
def test_tracers_that_overlap_leave_the_process_as_it_was(kind, tmp_path):
    def tracer(name):
        return capture(torch.nn.Identity(), tmp_path / name) if kind == "capture" else checking(None)

    before = process_state()
    with ThreadPoolExecutor(1) as other, contextlib.ExitStack() as second:
        with tracer("first"):
            other.submit(lambda: second.enter_context(tracer("second"))).result()
        compiled_meanwhile = compiles()
        other.submit(second.close).result()
    assert (compiled_meanwhile, process_state(), before[-1]) == (True, before, True)


def test_a_stance_that_the_program_sets_meanwhile_stays():
    with torch.compiler.set_stance("default"):
        with checking(None):
            torch.compiler.set_stance("force_eager")
        assert not compiles()


@pytest.mark.parametrize("warms_up", [False, True])
@pytest.mark.parametrize(
    "part",
    [lambda m: m, lambda m: m.forward, lambda m: m.blocks[1], lambda m: m.blocks[1].up._replicate_for_data_parallel()],
)
def test_a_model_on_another_thread_is_not_sound(part, warms_up):
    model, x = net()
    callee = part(model)
    if getattr(callee, "_is_replica", False):
        callee.weight, callee.bias = model.blocks[1].up.weight.detach(), None
    with checking(model, allow_unpaired=True) as running:
        if warms_up:
            model(x)
        on_thread(callee, x)
    assert not running.result.ok
    assert running.result.headline == "The model ran on another thread (worker), so it was not checked"


def test_nor_is_one_whose_backward_pass_ran_there():
    model, x = net()
    with checking(model) as running:
        on_thread(model(x).sum().backward)
    assert not running.result.ok
    assert running.result.headline.startswith("The model's backward pass ran on another thread")


def test_nor_is_one_that_a_function_runs_there():
    model, x = net()
    assert "another thread" in check(lambda: on_thread(model, x + 1)).headline


def test_nor_is_one_that_was_not_seen_to_run():
    model, x = torch.nn.Linear(32, 4), net()[1]
    with checking(model) as running:
        on_thread(model.forward, x + 1)
    assert not running.result.ok
    assert running.result.headline == "The model did not run on this thread, so it was not checked"
    with checking(model) as running:
        model.forward(x)
    assert running.result.ok


def test_other_models_and_the_backward_pass_may_use_threads():
    (model, x), other = net(), net()[0]
    with checking(model) as running:
        on_thread(other, x)
        checkpoint(model, x, use_reentrant=False).sum().backward()
    assert running.result.ok


def test_a_thread_that_inherits_the_tracer_is_followed():
    """As autograd's thread for a device does."""

    def as_autograd(mode):
        with mode:
            model(x)

    model, x = net()
    with checking(model) as running:
        on_thread(as_autograd, _python_dispatch._get_current_dispatch_mode())
    assert running.result.ok


def test_each_thread_may_check_the_same_model():
    (model, x), results = net(), []
    with checking(model) as running:
        model(x)
        on_thread(lambda: results.append(check(model, x)))
    assert running.result.ok and results[0].ok


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_capture_follows_the_model_and_leaves_nothing_on_its_thread(mode, tmp_path):
    model, x = net()
    with ThreadPoolExecutor(1) as other:
        with capture(model, tmp_path / "moved", "tensor"):
            mode()(model)(x)
            other.submit(mode()(lambda: model(x).mul_(2))).result()
            other.submit(mode()(model), x).result()
        assert other.submit(lambda: (torch._C._len_torch_dispatch_stack(), float(x.sum()))).result()[0] == 0
    with capture(model, tmp_path / "here", "tensor"), mode():
        for _ in range(3):
            model(x)
    result = datadump.compare(tmp_path / "moved", tmp_path / "here")
    assert result.ok and {each.step for each in result.tensors} == {0, 1, 2}


@pytest.mark.parametrize("store", ["files", "pack"])
@pytest.mark.parametrize("reason", ["the model ran on two threads at once", "backward pass ran on another thread"])
def test_a_capture_that_missed_the_model_leaves_a_mark(store, reason, tmp_path, cli):
    def meanwhile(*_):
        if "two threads" in reason and threading.current_thread().name != "worker":
            on_thread(model, x)

    model, x = net()
    model.blocks[0].register_forward_hook(meanwhile)
    with pytest.raises(datadump.Error, match=reason), capture(model, tmp_path / "run", store=store) as running:
        model(x)
        if "backward" in reason:
            on_thread(lambda: model(x).sum().backward())
    assert running.report.failures == 1
    assert reason in cli("scan", tmp_path / "run", status=2).stderr
