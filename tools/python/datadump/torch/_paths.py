"""The paths of a model's modules, such as "h.0.mlp"."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any

import torch

# They hold a module under a name of their own. Without it, a wrapped model pairs with a bare one.
_WRAPPED = {"_orig_mod", "_checkpoint_wrapped_module", "_fsdp_wrapped_module"}
_PARALLEL = torch.nn.DataParallel | torch.nn.parallel.DistributedDataParallel


def joined(*parts: str) -> str:
    return ".".join(filter(None, parts))


def encoded(name: str) -> bytes:
    return name.encode(errors="backslashreplace")


def modules_in(
    module: torch.nn.Module, path: str = "", around: tuple[int, ...] = ()
) -> Iterator[tuple[str, torch.nn.Module]]:
    """Each with its path. One that is shared comes once for each of its paths."""
    yield path, module
    around = (*around, id(module))
    for name, child in module._modules.items():
        if child is not None and id(child) not in around:
            is_wrapped = name in _WRAPPED or isinstance(module, _PARALLEL)
            yield from modules_in(child, path if is_wrapped else joined(path, encoded(name).decode()), around)


def module_of(model: object) -> torch.nn.Module | None:
    """Of a module or one of its methods. A function has none."""
    owner = getattr(model, "__self__", model)
    return owner if isinstance(owner, torch.nn.Module) else None


def name_of(model: torch.nn.Module) -> str:
    """The name of its class, inside any wrappers."""
    return [type(module).__name__ for path, module in modules_in(model) if not path][-1]


def path_for_call(paths: list[str], caller: str, earlier_calls: int) -> str:
    """Of a module with several: the nearest inside its caller. If there are more of those, each call has the next."""
    inside = [each for each in paths if each.startswith(f"{caller}.") or not caller] or paths[:1]
    depth = min(each.count(".") for each in inside)
    nearest = [each for each in inside if each.count(".") == depth]
    return nearest[earlier_calls % len(nearest)]


class ModulePaths:
    """The paths of each module of a model. It keeps none alive, since a program must be free to drop its model."""

    def __init__(self, model: torch.nn.Module | None) -> None:
        self._all: dict[int, tuple[weakref.ref[torch.nn.Module], list[str]]] = {}  # by id
        self._hooks: dict[int, weakref.ref[Any]] = {}  # a shallow copy has the same table of them
        for path, module in modules_in(model) if model is not None else ():
            self._all.setdefault(id(module), (weakref.ref(module), []))[1].append(path)
            self._hooks[id(module._forward_hooks)] = weakref.ref(module._forward_hooks)

    def of(self, module: torch.nn.Module) -> list[str] | None:
        found = self._all.get(id(module))
        return found[1] if found and found[0]() is module else None

    def has_original_of(self, module: torch.nn.Module) -> bool:
        """Also of a shallow copy, such as DataParallel runs on a thread for each device."""
        found = self._hooks.get(id(module._forward_hooks))
        return found is not None and found() is not None
