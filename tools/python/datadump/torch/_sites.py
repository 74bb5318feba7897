"""Where in the model an operator runs: in which module, from which line, and for which forward operator."""

from __future__ import annotations

import contextlib
import functools
import linecache
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch._C import _is_fwd_grad_enabled, is_grad_enabled, is_inference_mode_enabled
from torch.optim.optimizer import register_optimizer_step_post_hook, register_optimizer_step_pre_hook

from datadump import _native
from datadump.torch._hooks import frames
from datadump.torch._paths import ModulePaths, encoded, joined, modules_in, path_for_call

OUTSIDE = _native.outside_scope  # the scope of what runs in no module of the model, as a loss does

_TORCH = Path(torch.__file__).parent
_NOT_THE_USERS = (f"{_TORCH}{os.sep}", f"{_TORCH}_npu{os.sep}", f"{Path(__file__).parent}{os.sep}")
_LONGEST_CODE = 160


class Site(NamedTuple):
    """The library reads the first two by their places."""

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
    """Follows the threads that call the model, and those on which autograd runs the backward pass.

    Its owner tells it of modules. Hooks on the modules themselves would switch off the fused path of
    nn.TransformerEncoderLayer.
    """

    def __init__(self, model: torch.nn.Module | None, on_return: Callable[[str, Any], None]) -> None:
        """`on_return` gets a module's path and its result, or a parameter's path with ".grad" and its new gradient."""
        self.paths = ModulePaths(model)
        self.sources = _native.Sources(_NOT_THE_USERS, _site_at)
        self.callers = {threading.get_ident()}  # the threads that are not autograd's
        self._outside = OUTSIDE if model is not None else ""
        self._parameters: dict[int, str] = {}
        for path, module in modules_in(model) if model is not None else ():
            for name, parameter in module.named_parameters(recurse=False):
                self._parameters.setdefault(id(parameter), joined(path, encoded(name).decode()))
        self._on_return = on_return
        self._thread = _Thread()
        self._leaf_hooks: dict[str, Any] = {}
        self._unlabelled: list[tuple[weakref.ref[torch.Tensor], Site]] = []  # the last operator's outputs

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        with (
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
        site: Site = self.sources.site(modules[-1].path if modules else self._outside)
        return site

    def scope_without_autograd(self) -> str | None:
        """None if the operator may get a node, or is part of a backward pass or of an optimiser's step."""
        thread = self._thread
        # Only in the forward() of an autograd.Function, and in inference mode, are both kinds of gradient off.
        if (
            is_grad_enabled()
            or thread.node
            or thread.optimizer
            or not (_is_fwd_grad_enabled() or is_inference_mode_enabled())
        ):
            return None
        if self._unlabelled:
            self.label_last_outputs()
        return thread.modules[-1].path if thread.modules else self._outside

    def is_outermost(self, module: torch.nn.Module) -> bool:
        """Whether it is the model's, and is being called by the program itself."""
        if self._thread.modules or self.paths.of(module) is None or self._running_node():
            return False
        self._thread.optimizer = None  # its step may have raised
        return True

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
        if threading.get_ident() in self.callers and not _is_in_engine():
            thread.node = None
        return thread.node

    def enter_module(self, module: torch.nn.Module) -> None:
        paths, modules = self.paths.of(module), self._thread.modules
        if paths is None:
            return
        path = paths[0]
        if modules and len(paths) > 1:
            caller = modules[-1]
            path = path_for_call(paths, caller.path, earlier := caller.calls.get(id(module), 0))
            caller.calls[id(module)] = earlier + 1
        modules.append(_Running(module, path, {}))

    def leave_module(self, module: torch.nn.Module, output: object) -> None:
        modules = self._thread.modules
        if modules and modules[-1].module is module:
            path = modules.pop().path
            if not modules or modules[-1].path != path:  # a wrapper has the same
                self._on_return(path, output)

    def _enter_optimizer(self, optimizer: torch.optim.Optimizer, *_: object) -> None:
        self._thread.optimizer = optimizer

    def _leave_optimizer(self, *_: object) -> None:
        self._thread.optimizer = None


def _is_in_engine() -> bool:
    engine = torch.autograd.graph.__file__
    return any(frame.f_code.co_filename == engine for frame in frames())


def _site_at(scope: str, file: str, line: int) -> Site:
    """The user's line is the innermost outside PyTorch. A model from a library, such as transformers, is theirs too."""
    linecache.checkcache(file)
    text = linecache.getline(file, line).strip()[:_LONGEST_CODE]
    return Site(scope, encoded(f"{file}:{line}: {text}".rstrip(": ")) if file else b"")
