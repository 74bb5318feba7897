"""References: what a kernel should compute, in PyTorch's own operators."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import torch

from datadump.torch._operators import Arguments, Operator

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class Partial:
    """An output of which a kernel may put anything where `is_defined` is false. That broadcasts to its shape."""

    values: torch.Tensor
    is_defined: torch.Tensor


@dataclass(frozen=True)
class Formula:
    function: Callable[..., Any]
    ignored: frozenset[str]

    def __call__(self, operator: Operator, arguments: Arguments) -> Any:
        """Raises NotImplementedError for an argument that it does not take, unless that has its default."""
        parameters = inspect.signature(self.function).parameters
        if any(each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD) for each in parameters.values()):
            return self.function(*arguments.args, **arguments.kwargs)
        in_order = [name for name, each in parameters.items() if each.kind != each.KEYWORD_ONLY]
        given = {}
        for position, name in enumerate(operator.parameters):
            value = operator.argument(name, arguments)
            if name in parameters:
                given[name] = value
            elif position < len(in_order) and in_order[position] not in operator.parameters:
                given[in_order[position]] = value
            elif name not in self.ignored and not _is_default(value, operator.argument(name, Arguments((), {}))):
                raise NotImplementedError(f"`{name}`")
        alone = [given.pop(name) for name, each in parameters.items() if each.kind == each.POSITIONAL_ONLY]
        return self.function(*alone, **given)


def _is_default(value: Any, default: Any) -> bool:
    if isinstance(value, list | tuple):
        return not any(isinstance(each, torch.Tensor) for each in value) and [*value] == (default or [])
    return not isinstance(value, torch.Tensor) and bool(value == default)


_formulas: dict[str, Formula] = {}


def reference(name: str, *others: str, ignores: str = "") -> Callable[[Function], Function]:
    """A decorator for a function that says what the operator `name`, such as "npu::npu_rms_norm", should compute.

    A check calls it on copies of the arguments, on the CPU and in a wider type. Its parameters have the names or the
    order of the schema's. A call is unchecked if it sets an argument that the function neither takes nor `ignores`, or
    if the function raises NotImplementedError. The latest reference for a name counts.
    """
    for each in name, *others:
        if not isinstance(each, str) or not re.fullmatch(r"\w+::\w+(\.\w+)?", each):
            raise ValueError(f"an operator's name is such as 'npu::npu_rms_norm' or 'aten::mm.dtype', not {each!r}")

    def register(function: Function) -> Function:
        _formulas.update(dict.fromkeys((name, *others), Formula(function, frozenset(ignores.split()))))
        return function

    return register


def formula_for(operator: Operator) -> Formula | None:
    name = operator.function.name()
    return _formulas.get(name if "." in name else f"{name}.default") or _formulas.get(name.partition(".")[0])
