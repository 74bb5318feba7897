"""Hooks on all modules that leave compiled code as it is.

torch.compile traces global hooks, and compiles again when they change. So the same two serve for all tracers,
always under the same key, and they do nothing while they are traced.
"""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from threading import get_ident
from types import FrameType
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling
from torch.nn.modules import module as modules

from datadump._forks import lock_for_forks
from datadump.torch._compiler import swap_compiler

_KEY = -0xDA7A  # PyTorch's own count up from 0
_HAS_HOOKS = getattr(modules, "_has_any_global_hook", None)
_lock = lock_for_forks()
_listeners: tuple[tuple[Callable[..., None], Callable[..., None]], ...] = ()
_resting: dict[int, torch.nn.Module] = {}  # by thread


def _tell(compiler: object, which: int, *arguments: Any) -> None:
    try:
        for each in _listeners:
            each[which](*arguments)
    finally:
        swap_compiler(compiler)


def _enter(module: torch.nn.Module, args: object) -> None:
    if not is_dynamo_compiling() and not (_resting and get_ident() in _resting):
        _tell(swap_compiler(None), 0, module, args)


def _leave(module: torch.nn.Module, args: object, output: object) -> None:
    if not is_dynamo_compiling() and (not _resting or _resting.get(get_ident(), module) is module):
        _resting.pop(get_ident(), None)
        _tell(swap_compiler(None), 1, module, args, output)


def rest_during(module: torch.nn.Module) -> None:
    """For a listener that is told of its call, and wants to hear nothing more from this thread until it returns."""
    if len(_listeners) == 1:
        _resting[get_ident()] = module


def arguments_of_call(module: torch.nn.Module) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """For such a listener. PyTorch gives a global hook no keywords."""
    for frame in frames():
        if frame.f_code.co_name == "_call_impl" and frame.f_locals.get("self") is module:
            return frame.f_locals.get("args", ()), frame.f_locals.get("kwargs", {})
    return (), {}


def frames() -> Iterator[FrameType]:
    """The innermost first."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _has_hooks_of_others() -> bool:
    """A compiled model warns of global hooks, and the program's output must stay its own."""
    tables = (each for name, each in vars(modules).items() if name.startswith(("_global_forward", "_global_backward")))
    return any(each.keys() - {_KEY} for each in tables)


@contextlib.contextmanager
def on_module_calls(enter: Callable[..., None], leave: Callable[..., None]) -> Iterator[None]:
    """`leave` is called even if the module raises."""
    global _listeners
    hooks = (
        (modules._global_forward_pre_hooks, _enter),
        (modules._global_forward_hooks, _leave),
        (modules._global_forward_hooks_always_called, True),
    )
    own = enter, leave
    with _lock:
        _listeners += (own,)
        _resting.clear()
        modules._has_any_global_hook = _has_hooks_of_others
        for table, hook in hooks:
            table[_KEY] = hook
    try:
        yield
    finally:
        with _lock:
            _listeners = tuple(each for each in _listeners if each is not own)
            if not _listeners:
                modules._has_any_global_hook = _HAS_HOOKS
                for table, _ in hooks:
                    del table[_KEY]
