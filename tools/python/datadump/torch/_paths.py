"""The paths of a model's modules, such as "h.0.mlp"."""

from __future__ import annotations

from collections.abc import Iterator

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
            yield from modules_in(child, path if is_wrapped else joined(path, name), around)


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
