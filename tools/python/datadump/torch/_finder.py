"""Which of the modules that a program calls is its model."""

from __future__ import annotations

import itertools
import threading
import weakref

import torch

from datadump.torch._hooks import frames
from datadump.torch._paths import ModulePaths


class _Thread(threading.local):
    outermost: torch.nn.Module | None = None


class Finder:
    """The largest so far, or the largest of a class. One that the program has dropped makes way for any."""

    def __init__(self, class_name: str | None) -> None:
        self._class_name = class_name
        self._model: weakref.ref[torch.nn.Module] | None = None
        self._paths = ModulePaths(None)
        self._size = 0
        self._rejected: weakref.WeakValueDictionary[int, torch.nn.Module] = weakref.WeakValueDictionary()
        self._thread = _Thread()

    def model(self) -> torch.nn.Module | None:
        return self._model() if self._model else None

    def is_of_model(self, module: torch.nn.Module) -> bool:
        return self._paths.of(module) is not None

    def enter(self, module: torch.nn.Module) -> bool:
        """Returns whether there is another model now."""
        if self._thread.outermost is not None:
            return False
        self._thread.outermost = module
        if self.is_of_model(module) or (id(module) in self._rejected and self.model() is not None):
            return False
        if torch._C._current_graph_task_id() != -1 or torch.jit.is_tracing() or torch.compiler.is_compiling():
            return False
        candidate = self._candidate_around(module)
        size = _size_of(candidate) if candidate is not None else 0
        if candidate is None or size <= (self._size if self.model() is not None else 0):
            self._rejected[id(module)] = module
            return False
        self._model, self._paths, self._size = weakref.ref(candidate), ModulePaths(candidate), size
        return True

    def leave(self, module: torch.nn.Module) -> None:
        if self._thread.outermost is module:
            self._thread.outermost = None

    def _candidate_around(self, module: torch.nn.Module) -> torch.nn.Module | None:
        """A method such as generate() may call a part of its model first."""
        owners = [each.f_locals.get("self") for each in frames() if each.f_code.co_varnames[:1] == ("self",)]
        modules = (each for each in reversed(owners) if isinstance(each, torch.nn.Module) and "_modules" in vars(each))
        whole = next((each for each in modules if any(part is module for part in each.modules())), module)
        if self._class_name is None:
            return whole
        return next(
            (each for each in whole.modules() if self._class_name in (base.__name__ for base in type(each).__mro__)),
            None,
        )


def _size_of(model: torch.nn.Module) -> int:
    """A module without tensors, such as a loss or a transform of images, is no model."""
    tensors = itertools.chain(model.parameters(), model.buffers())
    return sum(1 if torch.nn.parameter.is_lazy(each) else each.numel() for each in tensors)
