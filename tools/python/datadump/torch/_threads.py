"""Noticing that the model ran where a tracer does not see it, since a dispatch mode belongs to one thread."""

from __future__ import annotations

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack

from datadump.torch._memory import region_of
from datadump.torch._paths import ModulePaths


class ThreadWatch:
    """Without a model, every module counts that runs on a thread which began after the watch."""

    def __init__(self, model: torch.nn.Module | None, paths: ModulePaths, on_miss: Callable[[str], None]) -> None:
        """`on_miss` gets the reason, on the thread that is not followed."""
        self._paths = paths if model is not None else None
        self.on_miss = on_miss
        self._process: int | None = None  # while it watches
        self._older_threads = set(threading.enumerate())
        self.followed: set[int] = set()  # autograd's too, which inherit the mode
        self._has_seen_operators = False
        self.unread_weights = _storages(_parameters(model))  # empty once the model is known to have run

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self._process = os.getpid()
        try:
            yield
        finally:
            self._process = None
        # A direct call of forward() runs no hook, and nor does a model in another process.
        if self.unread_weights and self._has_seen_operators:
            self.on_miss("the model did not run on this thread")

    def note_model(self) -> None:
        """It is known to run."""
        self.unread_weights = {}

    def note_operator(self, inputs: list[torch.Tensor]) -> None:
        """The tracer sees it, on this thread."""
        self.followed.add(threading.get_ident())
        self._has_seen_operators = True
        if self.unread_weights and (
            torch._C._current_graph_task_id() != -1 or self.unread_weights.keys() & _storages(inputs)
        ):
            self.note_model()

    def is_seen_by_another(self, module: torch.nn.Module) -> bool:
        """The thread may have inherited this tracer, or have one of its own."""
        watches = (getattr(mode, "thread_watch", None) for mode in _get_current_dispatch_mode_stack())
        return any(each is not None and each._covers(module) for each in watches)

    def enter_module(self, module: torch.nn.Module) -> None:
        if self.unread_weights or threading.get_ident() not in self.followed:
            self._look("the model", module)

    def leave_module(self, module: torch.nn.Module, output: object) -> None:
        if isinstance(output, torch.Tensor) and output.grad_fn is not None and self._covers(module):
            output.grad_fn.register_prehook(functools.partial(self._look, "the model's backward pass", module))

    def _covers(self, module: torch.nn.Module) -> bool:
        return os.getpid() == self._process and (self._paths is None or self._paths.has_original_of(module))

    def _look(self, subject: str, module: torch.nn.Module, _gradients: object = None) -> None:
        if not self._covers(module):
            return
        self.note_model()
        if threading.get_ident() in self.followed or self.is_seen_by_another(module):
            return
        thread = threading.current_thread()
        if self._paths is not None or thread not in self._older_threads:
            self.on_miss(f"{subject} ran on another thread ({thread.name})")


def _parameters(model: torch.nn.Module | None) -> list[torch.Tensor]:
    """Those with a storage of their own, which a lazy one and a DTensor lack."""
    return [each for each in model.parameters() if type(each) is torch.nn.Parameter] if model is not None else []


def _storages(tensors: list[torch.Tensor]) -> dict[int, Any]:
    """By their ids, which they keep in use."""
    return {id(region.storage): region.storage for region in map(region_of, tensors) if region}
