"""An operator's arguments as a dump holds them, and back. schema/dump_data.yaml gives the spelling."""

from __future__ import annotations

import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch

from datadump.torch._operators import Arguments, Operator

_LONGEST_TEXT = 256
_CONSTANTS = torch.dtype | torch.layout | torch.memory_format


def spelled(operator: Operator, arguments: Arguments, written: Sequence[torch.Tensor]) -> list[tuple[str, str]]:
    """The name and the JSON of each argument, defaults too."""
    inputs = itertools.count()

    def as_input(_: torch.Tensor) -> str:
        return f'"input.{next(inputs)}"'

    def as_output(tensor: torch.Tensor) -> str:
        place = next((place for place, each in enumerate(written) if each is tensor), None)
        return '"torch.Tensor"' if place is None else f'"output.{operator.new_outputs + place}"'

    return [
        (name, _text(operator.argument(name, arguments), as_input if is_read else as_output)[:_LONGEST_TEXT])
        for name, is_read in operator.is_read.items()
    ]


def _text(value: Any, tensor_text: Callable[[torch.Tensor], str]) -> str:
    if isinstance(value, torch.Tensor):
        return tensor_text(value)
    if type(value) is int:  # the commonest, and json.dumps() is slow
        return str(value)
    if isinstance(value, list | tuple):
        return f"[{', '.join([_text(each, tensor_text) for each in value])}]"
    if value is None or isinstance(value, bool | float | str):
        return json.dumps(value)
    return f'"{value}"' if isinstance(value, _CONSTANTS) else f'"torch.{type(value).__name__}"'


def parsed(texts: Iterable[tuple[str, str]], tensors: dict[str, torch.Tensor]) -> Arguments:
    """All by keyword, for the CPU. `tensors` are by their slots. What cannot be brought back is a ValueError."""

    def value_of(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(value_of, value)]
        if not isinstance(value, str) or not value.startswith("torch."):
            return tensors.get(value, value) if isinstance(value, str) else value
        if value == "torch.device":
            return torch.device("cpu")
        if isinstance(constant := vars(torch).get(value.removeprefix("torch.")), _CONSTANTS):
            return constant
        raise ValueError(f"a dump does not hold a {value}")

    return Arguments((), {name: value_of(json.loads(text)) for name, text in texts})
