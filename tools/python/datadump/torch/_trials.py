"""Holding a kernel against itself, on its own device: again, in fresh memory, and on contiguous copies."""

from __future__ import annotations

import math
import weakref
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from datadump._native import Trial
from datadump.torch._devices import device_of
from datadump.torch._memory import region_of
from datadump.torch._mode import Mode
from datadump.torch._operators import Arguments, Operator, backend_keys, mapped, tensors_in
from datadump.torch._scratch import results_in
from datadump.torch._tensors import has_same_bits, is_plain, plain

_MOST_BY_ORDER = 0.01  # of the root mean square


class Difference(NamedTuple):
    """The outputs of three runs, on the host."""

    trial: str  # the name of a Trial
    first: list[Any]
    other: list[Any]
    noisy: list[Any]  # as the first, with each input moved by a rounding


class _FreshMemory(Mode):
    """Fills what a kernel allocates through the dispatcher, and sees whether it has a state."""

    def __init__(self, is_nan: bool, own: list[torch.Tensor]) -> None:
        super().__init__()
        self.has_state = False
        self._is_nan = is_nan
        self._own = weakref.WeakSet(region.storage for region in map(region_of, own) if region)

    def fill(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.fill_(0 if not self._is_nan else math.nan if tensor.is_floating_point() else 1)

    def dispatch(self, operator: Operator, arguments: Arguments) -> Any:
        written = filter(None, map(region_of, operator.written(arguments)))
        self.has_state |= operator.is_random(arguments) or any(each.storage not in self._own for each in written)
        result = operator.function(*arguments.args, **arguments.kwargs)
        if operator.facts.allocates or not operator.computes_nothing:
            for each in filter(is_plain, tensors_in(result)):
                self._own.add((self.fill(each) if operator.facts.allocates else each).untyped_storage())
        return result


class Trials:
    """Each run has copies of the arguments. Unless the kernel `is_pure`, use this only apart from the program."""

    def __init__(self, operator: Operator, arguments: Arguments, outputs: list[Any], is_pure: bool) -> None:
        self._operator, self._arguments, self._is_pure = operator, arguments, is_pure
        self._outputs = outputs
        self._tensors = tensors_in([*arguments.args, *arguments.kwargs.values()])
        self._has_state = False

    def differences(self) -> list[Difference]:
        """In any bit. Those of a kernel that seems to have a state say nothing, and are left out."""
        first, again = self._run(), self._run()
        if not self._is_pure and (self._has_state or _share_changed(first, again) > 1 / 2):
            return []
        others = [(Trial.again, again), (Trial.fresh_memory, self._run(is_nan=True))]
        if not self._operator.facts.reads_strides and not all(map(_is_packed, self._tensors)):
            others.append((Trial.contiguous, self._run_or(first, _packed)))
        if self._is_pure:
            others.append((Trial.again, _on_host(self._outputs)))
        others = [(trial, other) for trial, other in others if _share_changed(first, other) > 0]
        noisy = self._run_or(first, _moved) if others else first
        tamed = [*map(_tamed, first, noisy)]
        return [
            Difference(trial.name, first, other, tamed if trial == Trial.again else noisy) for trial, other in others
        ]

    def _run_or(self, otherwise: list[Any], change: Callable[[torch.Tensor], torch.Tensor]) -> list[Any]:
        try:
            return self._run(change)
        except Exception:  # a kernel may refuse these, in any way
            return otherwise

    def _run(
        self, change: Callable[[torch.Tensor], torch.Tensor] = lambda each: each, is_nan: bool = False
    ) -> list[Any]:
        operator, storages = self._operator, dict[Any, torch.Tensor]()
        copies = {id(each): change(_copy_of(each, storages)) for each in self._tensors}
        arguments = mapped(self._arguments, lambda value: copies.get(id(value), value))
        memory, written = _FreshMemory(is_nan, [*copies.values()]), operator.written(arguments)
        for each in written:
            if not any(each is read for read in operator.read(arguments)):
                memory.fill(each)
        # A device's allocator hands out again what was freed last.
        blocks = [memory.fill(torch.empty_like(each)) for each in tensors_in(self._outputs) if is_plain(each)]
        del blocks
        with memory:
            if operator.namespace == "aten" and self._is_pure:
                result = operator.function(*arguments.args, **arguments.kwargs)
            else:
                keys = backend_keys(device_of(self._tensors).type)
                result = operator.function.redispatch(keys, *arguments.args, **arguments.kwargs)
        self._has_state |= memory.has_state
        return _on_host(results_in(operator, arguments, operator.outputs(result, written)))


def _copy_of(tensor: torch.Tensor, storages: dict[Any, torch.Tensor]) -> torch.Tensor:
    """In the same place of a copy of its whole storage, so that a kernel finds what it found."""
    if not (region := region_of(tensor)) or not is_plain(tensor):
        return tensor.clone()
    if (key := (region.storage, tensor.dtype)) not in storages:
        storages[key] = tensor.as_strided((region.storage.nbytes() // tensor.element_size(),), (1,), 0).clone()
    return storages[key].as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _is_packed(tensor: torch.Tensor) -> bool:
    return not is_plain(tensor) or (tensor.is_contiguous() and not tensor.storage_offset())


def _packed(tensor: torch.Tensor) -> torch.Tensor:
    return tensor if _is_packed(tensor) else tensor.clone(memory_format=torch.contiguous_format)


def _moved(tensor: torch.Tensor) -> torch.Tensor:
    region = region_of(tensor)
    if not region or region.has_repeats or not tensor.is_floating_point() or tensor.element_size() == 1:
        return tensor
    steps = torch.randint(-1, 2, tensor.shape, generator=torch.Generator().manual_seed(0), device="cpu")
    on_host = tensor.cpu()
    moved = on_host * (1 + steps.to(tensor.dtype) * torch.finfo(tensor.dtype).eps)
    return tensor.copy_(moved.where(moved.isfinite(), on_host))


def _tamed(first: Any, noisy: Any) -> Any:
    """A race strikes the noisy run too, and must not excuse itself. The order of a sum moves an element only so far."""
    if first is None or noisy is None or first.shape != noisy.shape or not first.is_floating_point():
        return first
    first, noisy = first.double(), noisy.double()
    most = _MOST_BY_ORDER * first.nan_to_num(0, 0, 0).square().mean().sqrt()
    return first + (noisy - first).nan_to_num(0).clamp(-most, most)


def _on_host(outputs: list[Any]) -> list[Any]:
    return [each if each is None else plain(each).to("cpu", copy=True) for each in outputs]


def _share_changed(first: list[Any], other: list[Any]) -> float:
    """Of the elements of the output that has changed most."""
    shares = [float(len(first) != len(other))]
    for one, two in zip(first, other, strict=False):
        if one is not None and two is not None and not has_same_bits(one, two):
            is_alike = one.shape == two.shape and one.dtype == two.dtype
            shares.append(float((~_are_equal(one, two)).float().mean()) if is_alike else 1)
    return max(shares)


def _are_equal(one: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    return (one == other) | (one.isnan() & other.isnan())


def shifted(base: torch.Tensor, first: torch.Tensor, other: torch.Tensor) -> torch.Tensor:
    """`base`, changed as `first` is into `other`. So the two need not have been made in the state that it was."""
    if not base.shape == first.shape == other.shape:
        return other
    base, first, other = (each.double() if each.is_floating_point() else each.long() for each in (base, first, other))
    is_finite = (base + first + other).isfinite()
    moved = (base + (other - first)).where(is_finite, other.where(~_are_equal(base, other), first))
    return base.where(_are_equal(first, other), moved)
