"""An operator's arguments, from what a dump holds of them. schema/dump_data.yaml gives the spelling."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

import torch

from datadump.torch._operators import Arguments

_CONSTANTS = torch.dtype | torch.layout | torch.memory_format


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
