"""Hooks on all modules that leave compiled code as it is.

torch.compile traces global hooks, and compiles again when they change. So the same two serve for all tracers,
always under the same key, and they do nothing while they are traced.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.nn.modules import module as modules

from datadump._forks import lock_for_forks

_KEY = -0xDA7A  # PyTorch's own count up from 0
_lock = lock_for_forks()
_listeners: tuple[tuple[Callable[..., None], Callable[..., None]], ...] = ()


@torch.compiler.disable  # type: ignore[misc]
def _tell(which: int, *arguments: Any) -> None:
    for each in _listeners:
        each[which](*arguments)


def _enter(module: torch.nn.Module, args: object) -> None:
    if not torch.compiler.is_dynamo_compiling():
        _tell(0, module, args)


def _leave(module: torch.nn.Module, args: object, output: object) -> None:
    if not torch.compiler.is_dynamo_compiling():
        _tell(1, module, args, output)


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
        for table, hook in hooks:
            table[_KEY] = hook
    try:
        yield
    finally:
        with _lock:
            _listeners = tuple(each for each in _listeners if each is not own)
            for table, _ in () if _listeners else hooks:
                del table[_KEY]
