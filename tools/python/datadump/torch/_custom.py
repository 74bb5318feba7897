"""Checking a kernel that is not PyTorch's own. It may read and change any state, whatever its schema says."""

from __future__ import annotations

import re
from functools import partial
from typing import Any

import torch

from datadump.torch._devices import device_of, random_states
from datadump.torch._isolation import StoppedError, isolated
from datadump.torch._operators import Arguments, Operator, mapped, tensors_in
from datadump.torch._reference import CannotRunError, NoReferenceError, Reference, Work
from datadump.torch._registry import formula_for
from datadump.torch._tensors import are_same, has_same_bits, is_plain

NO_OUTPUT = "it has no output to check"
RANDOM = "it is random"

_PATIENCE = 10  # seconds for a run, and one more for each million elements of its arguments
# In the dispatcher's table: a kernel that can run on the CPU, and was not registered by PyTorch's own sources.
_FOREIGN_KERNEL = re.compile(r"^(\w*CPU|Composite\w*\[alias\]): registered at (?!.*/(ATen|torch/csrc)/)", re.MULTILINE)


class CustomKernels:
    """What one check knows of them. A later one looks again, since kernels can be registered at any time."""

    def __init__(self) -> None:
        self._is_custom: dict[Operator, bool] = {}
        self._hanging: set[Operator] = set()  # each of their calls would cost the whole wait

    def __contains__(self, operator: Operator) -> bool:
        """An operator of aten is among them if the program has replaced its kernel."""
        if operator not in self._is_custom:
            self._is_custom[operator] = _is_custom(operator)
        return self._is_custom[operator]

    def apart(self, operator: Operator, arguments: Arguments, work: Work) -> list[Any] | str:
        """In a process of its own, so that it disturbs neither the program nor the next run."""
        if operator in self._hanging:
            raise CannotRunError("an earlier call did not end when it was run apart from the program")
        elements = sum(each.numel() for each in tensors_in([*arguments.args, *arguments.kwargs.values()]))
        try:
            result = isolated(lambda: _portable(work), _PATIENCE + elements / 1e6)
        except StoppedError as stop:
            if stop.has_timed_out:
                self._hanging.add(operator)
            raise CannotRunError(str(stop)) from stop
        if result == RANDOM:
            raise CannotRunError(RANDOM)
        return result


class CustomCall:
    """Made just before the real call. The reference runs first, so that it sees the state that the call will see."""

    def __init__(self, kernels: CustomKernels, operator: Operator, arguments: Arguments) -> None:
        """`arguments` hold copies of what the schema says is written."""
        self._operator, self._arguments = operator, arguments
        self.apart = partial(kernels.apart, operator, arguments)
        given = tensors_in([*arguments.args, *arguments.kwargs.values()])
        self._inputs = [(each, each.to("cpu", copy=True)) for each in given if is_plain(each) or each.is_complex()]
        self._device = device_of(given)
        self._random_states = None if self._device.type == "cpu" else random_states(self._device)
        self._first = Reference(operator, arguments, [], self.apart)
        self._has_kernel = torch._C._dispatch_has_computed_kernel_for_dispatch_key(operator.function.name(), "CPU")
        self._ahead: list[Any] | CannotRunError = CannotRunError(NO_OUTPUT)
        if operator.gives_tensors and not self._has_kernel:
            self._ahead = NoReferenceError("it has no reference, and no kernel for the CPU")
        elif operator.gives_tensors and not formula_for(operator):
            try:
                self._ahead = self._first.exact()
            except CannotRunError as reason:
                self._ahead = reason

    def has_drawn(self) -> bool:
        """After a call on a device: whether it took random numbers. On the CPU, the runs apart show that."""
        return self._random_states is not None and self._random_states != random_states(self._device)

    def undeclared_writes(self) -> tuple[list[torch.Tensor], Arguments]:
        """After the call: the arguments that it changed against its schema, and all arguments as they were."""
        changed = [(now, then) for now, then in self._inputs if not has_same_bits(then, now)]
        earlier = {id(now): then for now, then in changed}
        return [now for now, _ in changed], mapped(self._arguments, lambda value: earlier.get(id(value), value))

    def exact(self, outputs: list[Any]) -> tuple[Reference, list[Any]]:
        """After the call: the reference for further runs, and the right result."""
        if not isinstance(self._ahead, CannotRunError):
            return self._first, self._ahead
        # It may have needed the real call to compile its kernel, or the outputs to choose the wider type.
        reference, cause = Reference(self._operator, self._arguments, outputs, self.apart), self._ahead.__cause__
        was_stopped = isinstance(cause, StoppedError) and not cause.has_timed_out
        if self._has_kernel and (was_stopped or reference.wide != self._first.wide):
            return reference, reference.exact()
        raise self._ahead

    def require_repeatable(self, reference: Reference, outputs: list[Any]) -> None:
        """Before it is blamed. A difference that comes from hidden state, or from chance, is no fault."""
        then, now = (
            (outputs, reference.in_own_types())
            if isinstance(self._ahead, CannotRunError)
            else (self._ahead, reference.exact())
        )
        if not are_same(then, now):
            raise CannotRunError("it gives another result for the same arguments")


def _is_custom(operator: Operator) -> bool:
    if not operator.has_schema or operator.is_collective or operator.facts.is_pytorchs:
        return False
    return operator.namespace != "aten" or bool(
        _FOREIGN_KERNEL.search(torch._C._dispatch_dump(operator.function.name()))
    )


def _portable(work: Work) -> list[Any] | str:
    """In the child. An output may be a small view of a large cache, all of which torch.save would write."""
    state = torch.get_rng_state()
    outputs = work()
    if not torch.equal(state, torch.get_rng_state()):
        return RANDOM
    return outputs if isinstance(outputs, str) else [*mapped(Arguments(tuple(outputs), {}), _alone).args]


def _alone(value: Any) -> Any:
    if not isinstance(value, torch.Tensor):
        return value
    return value.to_dense() if value.is_mkldnn else value.detach().clone()
