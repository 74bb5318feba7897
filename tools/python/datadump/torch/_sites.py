"""Where in the model an operator runs: in which module, from which line, and for which forward operator."""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FrameType
from typing import Any, NamedTuple

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from datadump import _native
from datadump.torch._hooks import on_module_calls
from datadump.torch._paths import encoded, joined, modules_in, path_for_call

OUTSIDE = _native.outside_scope  # the scope of what runs in no module of the model, as a loss does

_TORCH = Path(torch.__file__).parent
_NOT_THE_USERS = (f"{_TORCH}{os.sep}", f"{_TORCH}_npu{os.sep}", f"{Path(__file__).parent}{os.sep}")
_LONGEST_CODE = 160


class Site(NamedTuple):
    scope: str  # the start of its operators' names, such as "h.0.mlp" or "h.0.mlp.backward"
    source: bytes  # "file:line: code"
    is_backward: bool = False
    parameter: str | None = None  # that it updates, in an optimiser's step


class _Running(NamedTuple):
    module: torch.nn.Module
    path: str
    calls: dict[int, int]  # of the shared modules that it has called, by their ids


class _Thread(threading.local):
    def __init__(self) -> None:
        self.modules: list[_Running] = []  # outermost first
        self.node: Site | None = None  # of the node of autograd's graph that began last
        self.modules_at_node = 0
        self.optimizer: torch.optim.Optimizer | None = None  # whose step is running


class Sites:
    """Follows the thread that makes it, and the threads on which autograd runs the backward pass."""

    def __init__(
        self, model: torch.nn.Module | None, on_call: Callable[[bool], None], on_return: Callable[[str, Any], None]
    ) -> None:
        """`on_call` is told of each call of a module from outside the model, and whether it is of the whole model.
        `on_return` gets a module's path and its result, or a parameter's path with ".grad" and its new gradient."""
        self._model = model  # it keeps the ids in use
        self._paths: dict[int, list[str]] = {}
        self._parameters: dict[int, str] = {}
        for path, module in modules_in(model) if model is not None else ():
            self._paths.setdefault(id(module), []).append(path)
            for name, parameter in module.named_parameters(recurse=False):
                self._parameters.setdefault(id(parameter), joined(path, name))
        self._on_call = on_call
        self._on_return = on_return
        self._owner = threading.get_ident()
        self._thread = _Thread()
        self._leaf_hooks: dict[str, Any] = {}
        self._unlabelled: list[tuple[weakref.ref[torch.Tensor], Site]] = []  # the last operator's outputs

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        # Hooks on the modules themselves would switch off the fused path of nn.TransformerEncoderLayer.
        with (
            on_module_calls(self._enter_module, self._leave_module),
            register_optimizer_step_pre_hook(self._enter_optimizer),
            register_optimizer_step_post_hook(self._leave_optimizer),
        ):
            try:
                yield
            finally:
                for hook in self._leaf_hooks.values():
                    hook.remove()

    def current(self) -> Site:
        if node := self._running_node():
            return node
        modules = self._thread.modules
        scope = modules[-1].path if modules else OUTSIDE if self._model is not None else ""
        return Site(scope, _users_line())

    def optimizer_at(self, site: Site) -> torch.optim.Optimizer | None:
        """The one whose step runs the operator there, if any does."""
        return self._thread.optimizer if site.scope == OUTSIDE else None

    def label(self, node: Any, site: Site) -> None:
        """Gives `site` to a node of autograd's graph, and to those behind it, as far as they have none yet."""
        waiting = [node]
        while waiting:
            node = waiting.pop()
            if node is None or self in node.metadata:
                continue
            node.metadata[self] = True
            # A node that accumulates into a parameter may outlive the capture, and copies in one run and not another.
            parameter = self._parameters.get(id(node.variable)) if hasattr(node, "variable") else None
            scope = joined(parameter, "grad") if parameter else joined(site.scope, "backward")
            hook = node.register_prehook(
                functools.partial(self._enter_node, Site(scope, site.source, is_backward=True), bool(parameter))
            )
            if parameter:
                self._leaf_hooks[parameter] = hook
            waiting.extend(each for each, _ in node.next_functions)

    def remember(self, outputs: list[torch.Tensor], site: Site | None = None) -> None:
        """Autograd gives an output its node only after a dispatch mode has returned it, so the next operator looks."""
        own = site or self.current()
        self._unlabelled = [(weakref.ref(each), own) for each in outputs]

    def label_last_outputs(self) -> None:
        outputs, self._unlabelled = self._unlabelled, []
        for reference, site in outputs:
            if (tensor := reference()) is not None and tensor.requires_grad:
                self.label(tensor.grad_fn, site)

    def _enter_node(self, site: Site, is_leaf: bool, gradients: object) -> None:
        if is_leaf:
            self._on_return(site.scope, gradients)
        self._thread.node, self._thread.modules_at_node = site, len(self._thread.modules)

    def _running_node(self) -> Site | None:
        """What the engine does between two nodes, such as adding gradients, goes with the first."""
        thread = self._thread
        if thread.node is None or len(thread.modules) > thread.modules_at_node:  # a checkpoint runs modules again
            return None
        if threading.get_ident() == self._owner and not _is_in_engine():
            thread.node = None
        return thread.node

    def _enter_module(self, module: torch.nn.Module, _args: object) -> None:
        paths, modules = self._paths.get(id(module)), self._thread.modules
        if paths is None:
            return
        path = paths[0]
        if not modules and threading.get_ident() == self._owner and not self._running_node():
            self._thread.optimizer = None  # its step may have raised
            self._on_call(not path)
        if modules and len(paths) > 1:
            caller = modules[-1]
            path = path_for_call(paths, caller.path, earlier := caller.calls.get(id(module), 0))
            caller.calls[id(module)] = earlier + 1
        modules.append(_Running(module, path, {}))

    def _leave_module(self, module: torch.nn.Module, _args: object, output: object) -> None:
        modules = self._thread.modules
        if modules and modules[-1].module is module:
            path = modules.pop().path
            if not modules or modules[-1].path != path:  # a wrapper has the same
                self._on_return(path, output)

    def _enter_optimizer(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        self._thread.optimizer = optimizer

    def _leave_optimizer(self, *_: object) -> None:
        self._thread.optimizer = None


def _frames() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe(1)
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_in_engine() -> bool:
    engine = torch.autograd.graph.__file__
    return any(frame.f_code.co_filename == engine for frame in _frames())


def _users_line() -> bytes:
    """The innermost outside PyTorch. A model from a library, such as transformers, is the user's too."""
    for frame in _frames():
        if not frame.f_code.co_filename.startswith(_NOT_THE_USERS):
            return _line_text(frame.f_code, frame.f_code.co_filename, frame.f_lineno)
    return b""


@functools.lru_cache(maxsize=4096)
def _line_text(_code: CodeType, file: str, line: int) -> bytes:
    """The code is part of the key, since a module that was edited and loaded again has other lines."""
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()[:_LONGEST_CODE]
    return encoded(f"{file}:{line}: {text}".rstrip(": "))
