"""A check changes nothing in the program, whatever an operator does, and blames no operator for its state."""

import ctypes
import itertools
import mmap
import os
import queue
import random
import signal
import socket
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from datadump.torch import _custom, check, checking
from helpers.torch_models import Faulty

X = torch.randn(16, 32, generator=torch.Generator().manual_seed(0)).bfloat16()
OUTSIDE = "it uses a file, socket, device or process, which a second run must not"
SHARED = "it writes shared memory or uses a device's, which a second run must not"
UNREPEATABLE = "it gives another result for the same arguments"

_library = torch.library.Library("side_effects", "DEF")
_numbers = itertools.count()


def custom(kernel, schema="(Tensor x) -> Tensor"):
    name = f"op{next(_numbers)}"
    _library.define(name + schema)
    _library.impl(name, kernel, "CPU")
    return getattr(torch.ops.side_effects, name)


def doubling(effect, gain=2):
    """An operator that also calls `effect`. `gain` is for bfloat16."""

    def kernel(x):
        effect()
        return x * (gain if x.dtype == torch.bfloat16 else 2)

    return custom(kernel)


def outcome(result):
    """In one word, or why an operator is unchecked."""
    reasons = [each.reason for each in result.tensors if each.verdict == "unpaired"]
    return "blamed" if result.culprit else "sound" if result.ok else reasons[0]


@pytest.mark.parametrize(("gain", "expected"), [(2, "sound"), (2.2, "blamed")])
def test_memory_changes_once(gain, expected):
    cache, array, raw, calls = torch.zeros(2), np.zeros(2), ctypes.c_int(), []

    def effect():
        cache.add_(1)
        array[:] += 1
        ctypes.memset(ctypes.addressof(raw), raw.value + 1, 1)
        calls.append(1)

    assert outcome(check(doubling(effect, gain), X)) == expected
    assert (cache.tolist(), array.tolist(), raw.value, calls) == ([1, 1], [1, 1], 1, [1])


def test_random_numbers_are_drawn_once():
    def draws(run):
        private, numbers = torch.Generator().manual_seed(1), np.random.default_rng(1)
        for seed in torch.manual_seed, np.random.seed, random.seed:
            seed(1)
        sources = [lambda: torch.rand(1).item(), lambda: torch.rand(1, generator=private).item()]
        sources += [numbers.random, np.random.random, random.random]
        results = [run(custom(lambda x, draw=draw: x * (1 + draw())), X) for draw in sources]
        return results, [draw() for draw in sources]

    results, after = draws(check)
    assert after == draws(lambda operator, x: operator(x))[1]
    assert [*map(outcome, results)] == ["it is random", *["sound"] * 4]
    assert outcome(check(custom(lambda x: x * os.urandom(1)[0]), X)) == "it is random"


def test_shared_memory_changes_once(tmp_path):
    tensor, anonymous = torch.zeros(1).share_memory_(), np.frombuffer(mmap.mmap(-1, 8))
    mapped = np.memmap(tmp_path / "cache", np.float32, "w+", shape=1)
    for cache in tensor, anonymous, mapped:
        assert outcome(check(doubling(lambda cache=cache: cache.__iadd__(1)), X)) == SHARED
        assert cache.tolist() == [1]
    assert outcome(check(custom(lambda x: x + tensor), X.clone().share_memory_())) == "sound"


def test_shared_memory_cannot_be_made_writable_again():
    page = np.frombuffer(mmap.mmap(-1, mmap.PAGESIZE))

    def effect():
        ctypes.CDLL(None).mprotect(ctypes.c_void_p(page.ctypes.data), mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE)
        page[0] += 1

    assert (outcome(check(doubling(effect), X)), page[0]) == (SHARED, 1)


def test_what_is_open_is_written_once(tmp_path, capfd):
    with (tmp_path / "log").open("w") as log:
        log.write("waiting in the buffer\n")

        def effect():
            print("logged", file=log, flush=True)
            print("printed", flush=True)
            os.write(2, b"warned\n")

        assert outcome(check(doubling(effect), X)) == "sound"
    assert (tmp_path / "log").read_text() == "waiting in the buffer\nlogged\n"
    assert tuple(capfd.readouterr()) == ("printed\n", "warned\n")


def test_files_and_processes_are_made_once(tmp_path):
    def append():
        with (tmp_path / "log").open("a") as log:
            log.write("a")

    def start():
        subprocess.run(["sh", "-c", "printf b >> log"], cwd=tmp_path, check=True)

    for effect in append, start, (tmp_path / "folder").mkdir, (tmp_path / "folder").rmdir:
        assert outcome(check(doubling(effect), X)) == OUTSIDE
    assert (tmp_path / "log").read_text() == "ab"


def test_sockets_and_pipes_are_used_once(tmp_path):
    ours, theirs = socket.socketpair()
    os.mkfifo(tmp_path / "pipe")
    with ours, theirs, (tmp_path / "pipe").open("r+b", buffering=0) as pipe:
        pipe.write(b"123")

        def read_by_name():
            with (tmp_path / "pipe").open("rb", buffering=0) as again:
                again.read(1)

        for effect in lambda: ours.send(b"a"), lambda: pipe.read(1), read_by_name:
            assert outcome(check(doubling(effect), X)) == OUTSIDE
        assert (theirs.recv(9), pipe.read(9)) == (b"a", b"3")


@pytest.mark.parametrize(("gain", "expected"), [(2, "sound"), (2.2, "blamed")])
def test_a_pure_operator_may_use_threads_and_read_files(gain, expected, tmp_path):
    (tmp_path / "table").write_text("1")

    def effect():
        with ThreadPoolExecutor(2) as pool:
            pool.submit((tmp_path / "table").read_text).result()
        np.ones((300, 300)) @ np.ones((300, 300))
        (torch.ones(600, 600) @ torch.ones(600, 600)).exp().sum()

    effect()  # so that the libraries' pools have threads, which a child lacks
    assert outcome(check(doubling(effect, gain), X)) == expected


def test_a_file_may_take_the_number_of_one_that_was_closed(tmp_path):
    (tmp_path / "table").write_text("1")
    with (tmp_path / "log").open("w") as log:
        assert outcome(check(doubling(lambda: log.close() or (tmp_path / "table").read_text()), X)) == "sound"


@pytest.mark.parametrize(
    "form", [torch.Tensor.to_sparse, torch.Tensor.t, lambda x: x.float() * 1j, lambda x: x > 0, torch.Tensor.sum]
)
def test_any_kind_of_result_comes_back(form):
    assert outcome(check(custom(form), X)) == "sound"


def test_a_fault_that_the_cpus_kernel_lacks_is_blamed():
    operator = doubling(lambda: None)
    with Faulty(operator.__name__):
        assert outcome(check(operator, X)) == "blamed"


def test_an_operator_that_leaves_some_of_its_output_unwritten_is_blamed():
    def kernel(x):
        [torch.full_like(x, os.getpid()) for _ in range(9)]  # so that each run finds other old values
        y = torch.empty_like(x)
        y[:-2] = 2 * x[:-2]
        return y

    operator = custom(kernel)
    with Faulty(operator.__name__, 0, lambda y: y[-2:].fill_(77)):
        assert outcome(check(operator, X)) == "blamed"


def test_an_operator_that_writes_what_it_declares_is_checked():
    for gain, expected in (2, "sound"), (2.2, "blamed"):

        def kernel(x, gain=gain):
            x.mul_(gain if x.dtype == torch.bfloat16 else 2)

        x = X.clone()
        assert outcome(check(custom(kernel, "(Tensor(a!) x) -> ()"), x)) == expected
        assert torch.equal(x, X * gain)


def test_an_operator_that_reads_its_own_state_is_not_blamed():
    count, total = itertools.count(1), torch.zeros_like(X)
    for kernel in lambda x: x * next(count), lambda x: total.add_(x).clone():
        operator = custom(kernel)
        assert outcome(check(lambda operator=operator: [operator(X) for _ in range(3)])) == "sound"
    assert outcome(check(custom(lambda x: x * (os.getpid() >> torch.arange(32) & 1)), X)) == UNREPEATABLE


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float64, torch.int64])
@pytest.mark.parametrize("returns", ["Tensor", "()"])
def test_an_argument_that_is_written_against_the_schema_changes_once(dtype, returns):
    def kernel(x):
        x.add_(1)
        return x * 2 if returns == "Tensor" else None

    def work():
        x = torch.ones(8, dtype=dtype) * 2
        operator(x)
        seen.append(x.neg())

    operator, seen = custom(kernel, f"(Tensor x) -> {returns}"), []
    assert outcome(check(work)) == "it writes an argument, which its schema does not say"
    assert seen[0].tolist() == [-3] * 8


def test_an_operator_that_has_only_side_effects_is_no_pass():
    for operator in custom(lambda x: None, "(Tensor x) -> ()"), custom(lambda x: x.new_empty(0)):
        assert outcome(check(operator, X)) == "it has no output to check"
    with checking(None, allow_unpaired=True) as running:
        custom(lambda x: None, "(Tensor x) -> ()")(X)
    assert not running.result.ok


@pytest.mark.parametrize(("gain", "expected"), [(2, "sound"), (2.2, "blamed")])
def test_an_operator_that_builds_its_kernel_in_the_first_call_is_checked(gain, expected, tmp_path):
    built = tmp_path / "kernel"
    assert outcome(check(doubling(lambda: built.exists() or built.touch(), gain), X)) == expected


@pytest.mark.parametrize("end", [os.abort, lambda: ctypes.string_at(8), lambda: os._exit(0)])
def test_a_crash_in_the_wider_type_does_not_end_the_program(end):
    operator = custom(lambda x: x * 2 if x.dtype == torch.bfloat16 else end())
    assert outcome(check(operator, X)) == "it crashes when it is run apart from the program"


def test_an_operator_that_waits_for_another_thread_is_given_up_once(monkeypatch):
    monkeypatch.setattr(_custom, "_PATIENCE", 0)
    requests, answers = queue.Queue(), queue.Queue()
    worker = threading.Thread(target=lambda: [answers.put(requests.get()) for _ in range(2)])
    worker.start()
    operator = doubling(lambda: requests.put(1) or answers.get())
    assert [each.reason for each in check(lambda: operator(operator(X))).tensors] == [
        "it does not end when it is run apart from the program",
        "an earlier call did not end when it was run apart from the program",
    ]
    worker.join()


def test_the_program_notices_no_child(tmp_path):
    """In a process of its own, since a hook for forks cannot be taken back."""
    script = """
import ctypes, os, signal, torch, torch._dynamo, datadump.torch
events = []
native_hook = ctypes.CFUNCTYPE(None)(lambda: events.append("native"))
getattr(ctypes.CDLL(None), "__register_atfork")(native_hook, native_hook, None, None)
torch.set_num_threads(3)
os.register_at_fork(before=lambda: events.append("before"), after_in_parent=lambda: events.append("after"),
                    after_in_child=lambda: open("made by a hook", "w"))
library = torch.library.Library("mine", "DEF")
library.define("pure(Tensor x) -> Tensor")
library.impl("pure", lambda x: (x @ x).sqrt(), "CPU")
for handler in lambda *_: events.append("signal"), signal.SIG_IGN:
    signal.signal(signal.SIGCHLD, handler)
    events.clear()
    print(datadump.torch.check(torch.ops.mine.pure, torch.ones(300, 300)).ok, events, os.listdir())
"""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.stdout == "True [] []\n" * 2, done.stderr


def test_an_interrupt_ends_the_wait_for_a_child():
    def interrupt(*_):
        raise KeyboardInterrupt

    operator, before = doubling(threading.Event().wait), signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    with pytest.raises(KeyboardInterrupt):
        check(operator, X)
    signal.signal(signal.SIGALRM, before)


def test_busy_threads_do_not_disturb_the_child():
    def churn():
        while not done.is_set():
            np.ones((200, 200)) @ np.ones((200, 200)), torch.ones(10_000).sum(), [bytearray(9999) for _ in range(9)]

    done, operator = threading.Event(), doubling(lambda: None)
    with ThreadPoolExecutor(2) as pool:
        pool.submit(churn), pool.submit(churn)
        try:
            assert outcome(check(lambda: [operator(X) for _ in range(5)])) == "sound"
        finally:
            done.set()


@pytest.mark.filterwarnings("ignore:(?s).*Overriding a previously registered kernel")
def test_a_replaced_kernel_of_aten_runs_once():
    calls = []
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("neg", lambda x: calls.append(1) or x * -1, "CPU")
        assert (outcome(check(X.neg)), calls) == ("sound", [1])


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_running_statistics_are_updated_once(dtype):
    def statistics(run):
        x, means = X.to(dtype), [torch.zeros(32, dtype=torch.promote_types(dtype, torch.float32)) for _ in range(3)]
        out = [torch.empty(0, dtype=each.dtype) for each in (x, means[0], means[0])]
        ones = [torch.ones_like(means[0]) for _ in range(5)]
        run(torch.nn.functional.batch_norm, x, means[0], ones[0], training=False)
        run(torch.native_batch_norm, x, ones[3], ones[4], means[1], ones[1], True, 0.1, 1e-5)
        run(torch.native_batch_norm, x, ones[3], ones[4], means[2], ones[2], True, 0.1, 1e-5, out=out)
        return torch.stack(means + ones)

    assert torch.equal(statistics(check), statistics(lambda function, *args, **kwargs: function(*args, **kwargs)))


def test_a_mapped_file_keeps_its_size(tmp_path):
    result = check(torch.from_file, str(tmp_path / "cache"), shared=True, size=8, dtype=torch.float32)
    assert (outcome(result), (tmp_path / "cache").stat().st_size) == ("it maps a file", 32)


def test_aten_warns_and_prints_once(capfd):
    def work():
        torch.ops.aten._print("once")
        torch._assert_async(torch.ones(1))
        torch.ones(1).std()

    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        filters = [*warnings.filters]
        check(work)
        assert warnings.filters == filters
    ctypes.CDLL(None).fflush(None)
    assert (["degrees of freedom" in str(each.message) for each in shown], capfd.readouterr().out) == ([True], "once\n")
