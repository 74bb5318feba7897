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

from datadump.torch._hooks import on_module_calls
from datadump.torch._memory import region_of


class ThreadWatch:
    """Without a model, every module counts that runs on a thread which began after the watch."""

    def __init__(self, model: torch.nn.Module | None, on_miss: Callable[[str], None]) -> None:
        """`on_miss` gets the reason, on the thread that is not followed."""
        self._model = model
        self._modules = {_identity(each): each for each in model.modules()} if model is not None else {}
        self._on_miss = on_miss
        self._process: int | None = None  # while it watches
        self._older_threads = set(threading.enumerate())
        self._followed = {threading.get_ident()}  # and autograd's, which inherit the mode
        self._has_seen_operators = False
        self._unread_weights = _storages(_parameters(model))  # empty once the model is known to have run

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        self._process = os.getpid()
        try:
            with on_module_calls(self._enter_module, self._leave_module):
                yield
        finally:
            self._process = None
        # A direct call of forward() runs no hook, and nor does a model in another process.
        if self._unread_weights and self._has_seen_operators:
            self._on_miss("the model did not run on this thread")

    def note_model(self) -> None:
        """It is known to run."""
        self._unread_weights = {}

    def note_operator(self, inputs: list[torch.Tensor]) -> None:
        """The tracer sees it, on this thread."""
        self._followed.add(threading.get_ident())
        self._has_seen_operators = True
        if self._unread_weights and (
            torch._C._current_graph_task_id() != -1 or self._unread_weights.keys() & _storages(inputs)
        ):
            self.note_model()

    def _covers(self, module: torch.nn.Module) -> bool:
        return os.getpid() == self._process and (self._model is None or _identity(module) in self._modules)

    def _enter_module(self, module: torch.nn.Module, _args: object) -> None:
        self._look("the model", module)

    def _leave_module(self, module: torch.nn.Module, _args: object, output: object) -> None:
        if self._covers(module) and isinstance(output, torch.Tensor) and output.grad_fn is not None:
            output.grad_fn.register_prehook(functools.partial(self._look, "the model's backward pass", module))

    def _look(self, subject: str, module: torch.nn.Module, _gradients: object = None) -> None:
        if not self._covers(module):
            return
        self.note_model()
        if threading.get_ident() in self._followed:
            return
        # The thread may have inherited this tracer, or have one of its own.
        watches = (getattr(mode, "thread_watch", None) for mode in _get_current_dispatch_mode_stack())
        if any(each is not None and each._covers(module) for each in watches):
            return
        thread = threading.current_thread()
        if self._model is not None or thread not in self._older_threads:
            self._on_miss(f"{subject} ran on another thread ({thread.name})")


def _identity(module: torch.nn.Module) -> int:
    """It is also that of a shallow copy, such as DataParallel runs on a thread for each device."""
    return id(module._forward_hooks)


def _parameters(model: torch.nn.Module | None) -> list[torch.Tensor]:
    """Those with a storage of their own, which a lazy one and a DTensor lack."""
    return [each for each in model.parameters() if type(each) is torch.nn.Parameter] if model is not None else []


def _storages(tensors: list[torch.Tensor]) -> dict[int, Any]:
    """By their ids, which they keep in use."""
    return {id(region.storage): region.storage for region in map(region_of, tensors) if region}
