"""What a model and its optimiser call their tensors. A view has the name of the memory that it shows."""

from __future__ import annotations

import weakref

import torch

from datadump import _native
from datadump.torch._paths import modules_in


class Names(_native.Names):
    """It keeps no module and no tensor alive."""

    def __init__(self, model: torch.nn.Module | None) -> None:
        super().__init__()
        self._modules = [] if model is None else [(path, weakref.ref(each)) for path, each in modules_in(model)]
        self._parameters: dict[str, weakref.ref[torch.Tensor]] = {}

    def look_at_model(self) -> None:
        parameters = self.look_at([(path, module) for path, each in self._modules if (module := each()) is not None])
        self._parameters = {name: weakref.ref(each) for name, each in parameters.items()}

    def look_at_optimizer(self, optimizer: torch.optim.Optimizer, only: str | None = None) -> None:
        """At the gradients and the state of all parameters, or of one."""
        for name in self._parameters if only is None else [only]:
            if (parameter := self._parameters.get(name, lambda: None)()) is None or not parameter.is_leaf:
                continue
            self.add(parameter.grad, f"{name}.grad", name)
            state = optimizer.state.get(parameter)
            for key, value in state.items() if isinstance(state, dict) else ():
                self.add(value, f"{name}.{key}", name)
