"""The state that PyTorch has once for the whole process, and that tracers on any threads need and share."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _pop_mode, _push_mode

from datadump._forks import lock_for_forks


class _Shared:
    """The first to come sets it and the last to go restores it. PyTorch's own `with`s each restore what they found,
    which is wrong unless they end in the reverse order of their beginnings."""

    def __init__(self) -> None:
        self._lock = lock_for_forks()
        self._users = 0
        self._stack = contextlib.ExitStack()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._users:
                with contextlib.ExitStack() as stack:
                    stack.enter_context(_compiler_off())
                    stack.enter_context(_flags_of_a_dispatch_mode())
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
    with TorchDispatchMode() as mode:
        _pop_mode()
        try:
            yield
        finally:
            _push_mode(mode)


running_eagerly = _Shared().held
