"""Collectives whose results are not there yet. To wait for one could hang the job, so this waits for the program."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

import torch

from datadump.torch._memory import Region, region_of
from datadump.torch._operators import Arguments, Operator, leaves

Call = TypeVar("Call")


class _Flight(NamedTuple):
    call: Any
    regions: list[Region]  # that it writes
    work: Any  # True once the program has waited; else what can say whether it has ended, if anything can

    def touches(self, tensors: list[torch.Tensor]) -> bool:
        return any(
            used.storage is own.storage and used.start < own.end and own.start < used.end
            for used in filter(None, map(region_of, tensors))
            for own in self.regions
        )


class InFlight(Generic[Call]):
    def __init__(self) -> None:
        self._flights: list[_Flight] = []

    def __bool__(self) -> bool:
        return bool(self._flights)

    def add(self, call: Call, operator: Operator, arguments: Arguments, result: Any, regions: list[Region]) -> None:
        work = next((each for each in leaves(result) if isinstance(each, torch.ScriptObject)), None)
        self._flights.append(_Flight(call, regions, operator.argument("async_op", arguments) is False or work))

    def is_delivered_by(self, operator: Operator, arguments: Arguments) -> bool:
        """While the program waits, a backend may copy the result into its place."""
        return operator.type == "copy_" and any(each.touches([arguments.args[0]]) for each in self._flights)

    def land(self, used: list[torch.Tensor]) -> list[Call]:
        """Takes out those whose results the program is about to use."""
        landed = [each for each in self._flights if each.touches(used)]
        self._flights = [each for each in self._flights if not any(each is other for other in landed)]
        return [each.call for each in landed]

    def land_all(self) -> list[tuple[Call, bool]]:
        """Each with whether its result is known to be there."""
        flights, self._flights = self._flights, []
        return [(call, work is True or (work is not None and _has_ended(work))) for call, _, work in flights]


def _has_ended(work: Any) -> bool:
    return bool(torch._C._distributed_c10d.Work.unbox(work).is_completed())
