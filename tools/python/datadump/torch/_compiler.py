"""Getting along with torch.compile. Its state is that of the whole process, so tracers on any threads share it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _get_current_dispatch_mode_stack, _pop_mode, _push_mode

from datadump._forks import lock_for_forks

# Older ones run compiled code eagerly under any dispatch mode.
CAN_RUN_COMPILED = hasattr(TorchDispatchMode, "ignore_compile_internals")
# Inside a compiled call, the compiler looks at each function that runs. None stops that, and it returns what was there.
swap_compiler = torch._C._dynamo.eval_frame.set_eval_frame
_GRAPHS = ("accelerator", "Graph"), ("cuda", "CUDAGraph"), ("npu", "NPUGraph"), ("xpu", "XPUGraph")  # in torch


class BesideTheCompiler(TorchDispatchMode):  # type: ignore[misc]
    """Compiled code runs under it as it would without. It sees the kernels that are called through the dispatcher."""

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True

    def notice_compiled_call(self) -> None:
        """The program calls what torch.compile returned, on a thread that has this mode."""

    def notice_replay(self) -> None:
        """It replays a device's graph, whose kernels pass no dispatcher."""


def _our_modes() -> list[BesideTheCompiler]:
    return [mode for mode in _get_current_dispatch_mode_stack() if isinstance(mode, BesideTheCompiler)]


def _notice_replay() -> None:
    for mode in _our_modes():
        mode.notice_replay()


def hide_from_compiler(function: Callable[..., Any]) -> None:
    """But not what it calls. Unlike torch.compiler.disable, this costs nothing at each call."""
    from torch._dynamo.eval_frame import skip_code

    skip_code(function.__code__)


class _Shared:
    """The first to come sets it and the last to go restores it. PyTorch's own `with`s each restore what they found,
    which is wrong unless they end in the reverse order of their beginnings."""

    def __init__(self, *parts: Callable[[], contextlib.AbstractContextManager[None]]) -> None:
        self._parts = parts
        self._lock = lock_for_forks()
        self._users = 0
        self._stack = contextlib.ExitStack()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                with contextlib.ExitStack() as stack:
                    for each in self._parts:
                        stack.enter_context(each())
                    self._stack = stack.pop_all()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._stack.close()


@contextlib.contextmanager
def _compiler_off() -> Iterator[None]:
    ours = torch.compiler.set_stance("force_eager")
    try:
        yield
    finally:
        latest = torch.compiler.set_stance("force_eager")
        (ours if latest.prev is ours.stance else latest).__exit__(None, None, None)  # the program's own choice stays


@contextlib.contextmanager
def _flags_of_a_dispatch_mode() -> Iterator[None]:
    """To enter a mode sets flags of the process, and pushes it on a stack of the thread. This does only the first."""
    with BesideTheCompiler() as mode:
        _pop_mode()
        try:
            yield
        finally:
            _push_mode(mode)


@contextlib.contextmanager
def _telling_of_compiled_calls() -> Iterator[None]:
    """PyTorch has no hook for them, and a fully fused graph dispatches nothing. But each asks for its stance."""
    from torch._dynamo import eval_frame  # not before it is needed: it is slow, and it reads the environment

    real = eval_frame._callback_from_stance

    def ask(callback: Any) -> Any:
        if callback is not None and (eval_frame._stance.stance != "force_eager" or not CAN_RUN_COMPILED):
            for mode in _our_modes():
                mode.notice_compiled_call()
        return real(callback)

    with _replaced(eval_frame, "_callback_from_stance", ask):
        yield


@contextlib.contextmanager
def telling_of_replays(tell: Callable[[], None]) -> Iterator[None]:
    def telling(real: Callable[..., Any]) -> Callable[..., Any]:
        def replay(*args: Any, **kwargs: Any) -> Any:
            tell()
            return real(*args, **kwargs)

        return replay

    with contextlib.ExitStack() as stack:
        for module, name in _GRAPHS:
            if graph := getattr(getattr(torch, module, None), name, None):
                stack.enter_context(_replaced(graph, "replay", telling(graph.replay)))
        yield


@contextlib.contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    real = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, real)


running_eagerly = _Shared(_compiler_off).held
observing = _Shared(
    _flags_of_a_dispatch_mode,
    _telling_of_compiled_calls,
    lambda: telling_of_replays(_notice_replay),
    contextlib.nullcontext if CAN_RUN_COMPILED else running_eagerly,
).held
