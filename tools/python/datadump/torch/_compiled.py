"""Checking a compiled model against its own eager form."""

from __future__ import annotations

import contextlib
import copy
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import torch

from datadump._results import Comparison
from datadump.torch._capture import capture
from datadump.torch._following import check_run
from datadump.torch._paths import module_of
from datadump.torch._tracer import show_results


def is_compiled(model: Any) -> bool:
    """Whether it is, or any of its modules is."""
    modules = [] if (module := module_of(model)) is None else [*module.modules()]
    functions = [model, *(each.forward for each in modules)]
    return any(getattr(each, "_compiled_call_impl", None) or hasattr(each, "_orig_mod") for each in modules) or any(
        hasattr(each, "get_compiler_config") for each in functions
    )


def check_compiled(model: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Comparison:
    """The compiled call is the program's. The eager one gets copies of the arguments, and leaves no trace."""
    module = torch.nn.Module() if (owner := module_of(model)) is None else owner
    own_args, own_kwargs = [*map(_copy_of, args)], {name: _copy_of(value) for name, value in kwargs.items()}
    before = _state_of(module)
    with tempfile.TemporaryDirectory(prefix="datadump-") as directory:
        with capture(module, directory, "tensor", store="pack"):
            show_results(model(*args, **kwargs))
        with _in_state(before):
            return check_run(directory, model, *own_args, **own_kwargs)


def _copy_of(value: Any) -> Any:
    return value.detach().clone() if isinstance(value, torch.Tensor) else copy.deepcopy(value)


def _state_of(module: torch.nn.Module) -> list[tuple[torch.Tensor, torch.Tensor]]:
    return [(each, each.detach().clone()) for each in module.buffers()]


@contextlib.contextmanager
def _in_state(state: list[tuple[torch.Tensor, torch.Tensor]]) -> Iterator[None]:
    memories = [each.data for each, _ in state]
    with torch.random.fork_rng():
        try:
            for buffer, values in state:
                buffer.data = values
            yield
        finally:
            for (buffer, _), memory in zip(state, memories, strict=True):
                buffer.data = memory
