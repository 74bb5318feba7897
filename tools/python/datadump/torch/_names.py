"""What a model and its optimiser call their tensors. A view has the name of the memory that it shows."""

from __future__ import annotations

import weakref
from typing import Any, NamedTuple

import torch

from datadump.torch._memory import Region, plain_region_of
from datadump.torch._paths import joined, modules_in


class Held(NamedTuple):
    name: str
    parameter: str | None  # that it is, or whose gradient or state it is
    start: int  # these two in bytes of its storage
    end: int

    def name_for(self, region: Region) -> str:
        if (region.start, region.end) == (self.start, self.end):
            return self.name
        return f"{self.name}[{(region.start - self.start) // region.dtype.itemsize}:]"


class Names:
    def __init__(self, model: torch.nn.Module | None) -> None:
        self._modules = [] if model is None else [*modules_in(model)]
        self._held: weakref.WeakKeyDictionary[Any, list[Held]] = weakref.WeakKeyDictionary()
        self._parameters: dict[str, weakref.ref[torch.Tensor]] = {}

    def look_at_model(self) -> None:
        """Anew, since a model may replace its tensors. One that is shared has the first of its names."""
        self._held.clear()
        self._parameters.clear()
        for path, module in self._modules:
            for name, parameter in module._parameters.items():
                if self._add(parameter, full := joined(path, name), full):
                    self._parameters[full] = weakref.ref(parameter)
            for name, value in (*module._buffers.items(), *vars(module).items()):
                if isinstance(value, torch.Tensor):
                    self._add(value, joined(path, name), None)

    def look_at_optimizer(self, optimizer: torch.optim.Optimizer, only: str | None = None) -> None:
        """At the gradients and the state of all parameters, or of one."""
        for name in self._parameters if only is None else [only]:
            if (parameter := self._parameters.get(name, lambda: None)()) is None or not parameter.is_leaf:
                continue
            self._add(parameter.grad, f"{name}.grad", name)
            state = optimizer.state.get(parameter)
            for key, value in state.items() if isinstance(state, dict) else ():
                self._add(value, f"{name}.{key}", name)

    def find(self, region: Region) -> Held | None:
        for each in self._held.get(region.storage, ()):
            if each.start <= region.start and region.end <= each.end:
                return each
        return None

    def _add(self, value: Any, name: str, parameter: str | None) -> bool:
        region = plain_region_of(getattr(value, "_local_tensor", value))  # of a DTensor
        if region is None or self.find(region):
            return False
        self._held.setdefault(region.storage, []).append(Held(name, parameter, region.start, region.end))
        return True
