"""The operators that a reference has run, kept so that they can run again without the user's code."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeAlias

import torch

from datadump.torch._operators import Arguments, Operator, leaves, mapped

# A value, and the offsets of some of its elements with a number for each.
Part: TypeAlias = tuple[int, torch.Tensor, torch.Tensor]


@dataclass(frozen=True, slots=True)
class View:
    """Where a tensor lies in a storage that is known by a number, and that holds float32 whatever the tensor's type."""

    storage: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int
    is_complex: bool  # then the last axis has the two parts

    @staticmethod
    def of(storage: int, tensor: torch.Tensor) -> View:
        real = torch.view_as_real(tensor) if tensor.is_complex() else tensor
        return View(storage, tuple(real.shape), real.stride(), real.storage_offset(), tensor.is_complex())

    def reals_in(self, memory: torch.Tensor) -> torch.Tensor:
        return memory.as_strided(self.shape, self.strides, memory.storage_offset() + self.offset)

    def tensor_in(self, memory: torch.Tensor) -> torch.Tensor:
        return torch.view_as_complex(self.reals_in(memory)) if self.is_complex else self.reals_in(memory)


def widened(value: Any) -> Any:
    """A tensor or a type of real or complex numbers, with float32 for those."""
    dtype = value.dtype if isinstance(value, torch.Tensor) else value
    if not isinstance(dtype, torch.dtype) or not (dtype.is_floating_point or dtype.is_complex):
        return value
    wide = torch.complex64 if dtype.is_complex else torch.float32
    return wide if dtype is value else value if dtype is wide else value.to(wide)


def reals_of(tensor: torch.Tensor) -> torch.Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


class Output(NamedTuple):
    place: int  # among the operator's
    view: View
    size: int | None  # of its storage, if that is new
    value: int


@dataclass(slots=True)
class Step:
    operator: Operator
    arguments: Arguments  # with a View for each tensor that stems from an earlier step
    outputs: list[Output] = field(default_factory=list)

    def views(self) -> list[View]:
        values = leaves([self.arguments.args, [*self.arguments.kwargs.values()]])
        return [each for each in values if isinstance(each, View)] + [each.view for each in self.outputs]

    def run(self, arguments: Arguments) -> list[Any]:
        """Its outputs. Integers that it would change are copied, since they may be the program's."""
        if integers := [each for each in self.operator.written(arguments) if not each.is_floating_point()]:
            own = {id(each): each.clone() for each in integers if not each.is_complex()}
            arguments = mapped(arguments, lambda value: own.get(id(value), value))
        result = self.operator.function(*arguments.args, **arguments.kwargs)
        return self.operator.outputs(result, self.operator.written(arguments))


class Tape:
    """It holds weights and constants, and no activations."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.given: dict[int, torch.Tensor] = {}  # the storages that no step made, as they were at first

    def results(self, wanted: list[Part], errors: Iterable[Part] = ()) -> torch.Tensor:
        """The elements that `wanted` points at, end to end, if the numbers of `errors` are added on the way.

        Empty if no step made one of them.
        """
        memory = {number: each.clone() for number, each in self.given.items()}
        last_uses = {view.storage: step for step in self.steps for view in step.views()}
        added: dict[int, list[Part]] = {}
        for part in errors:
            added.setdefault(part[0], []).append(part)
        found: dict[int, torch.Tensor] = {}

        def filled(value: Any) -> Any:
            return value.tensor_in(memory[value.storage]) if isinstance(value, View) else widened(value)

        for step in self.steps:
            results = step.run(mapped(step.arguments, filled))
            for place, view, size, value in step.outputs:
                if size is not None:
                    memory[view.storage] = torch.empty(size, dtype=torch.float32, device=results[place].device)
                    view.reals_in(memory[view.storage]).copy_(reals_of(results[place]))
                own = memory[view.storage][view.offset :]
                for _, offsets, numbers in added.get(value, ()):
                    own[offsets] += numbers.to(own.device)
                found |= {at: own[part[1]].cpu() for at, part in enumerate(wanted) if part[0] == value}
            for view in step.views():
                if last_uses[view.storage] is step:
                    memory.pop(view.storage, None)
        return torch.cat([found[at] for at in range(len(wanted))]) if len(found) == len(wanted) else torch.empty(0)
