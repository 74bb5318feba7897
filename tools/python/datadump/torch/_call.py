"""What a tracer tells its observer."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Protocol

import torch

from datadump._native import CallKind, Declaration
from datadump.torch._operators import Arguments, Operator
from datadump.torch._sites import Site


@dataclass(slots=True)
class Call:
    """One run of one operator."""

    operator: Operator
    arguments: Arguments
    declaration: Declaration
    site: Site
    kind: CallKind
    inputs: list[torch.Tensor]
    written: list[torch.Tensor]  # the arguments that it changes
    device: torch.device
    is_lowered: bool  # the device may compute it in TF32 or HF32
    outputs: list[torch.Tensor | None] = field(default_factory=list)
    kept: Any = None  # the observer's, from before() to after()
    also_written: list[torch.Tensor] = field(default_factory=list)  # against its schema, if the observer found any

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def is_in_two_parts(self) -> bool:
        """Whether its inputs must be taken before it runs. A collective may change them at any time after."""
        return bool(self.written) or self.operator.is_collective

    def present_outputs(self) -> list[torch.Tensor]:
        return [each for each in self.outputs if each is not None]


class Observer(Protocol):
    """It is called by one thread at a time."""

    def module_called(self, module: torch.nn.Module, is_model: bool, /) -> None:
        """By the program itself, and not by another of the model's."""

    def model_missed(self, reason: str, /) -> None:
        """The model ran where the tracer does not see it. This may come from any thread, at any time."""

    def distrusts(self, operator: Operator, /) -> bool:
        """Whether it wants before() and after() for each call, whatever the schema says."""

    def before(self, call: Call, /) -> None:
        """Only for a call that is in two parts, or distrusted."""

    def after(self, call: Call, /) -> None:
        """For a collective, this comes when its result is first used: only then is it known to be there."""
