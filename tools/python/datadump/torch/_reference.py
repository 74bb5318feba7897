"""Running an operator again on the CPU: in a wider type for its right result, and with the noise of a sound kernel."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import torch

from datadump.torch._operators import Arguments, Operator, tensors_in
from datadump.torch._tensors import is_plain

Work: TypeAlias = Callable[[], list[Any] | str]  # one run: its outputs, or why it has none

_NOISY_RUNS = 2
_CPU = torch.device("cpu")


class CannotRunError(Exception):
    """Its text is the reason."""


def mapped(arguments: Arguments, change: Callable[[Any], Any]) -> Arguments:
    args, kwargs = arguments
    return Arguments(tuple(_mapped(args, change)), {name: _mapped(each, change) for name, each in kwargs.items()})


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    return [_mapped(each, change) for each in value] if isinstance(value, list | tuple) else change(value)


def with_copies_of(written: list[torch.Tensor], arguments: Arguments) -> Arguments:
    """A tensor that is given twice stays one."""
    copies = {id(each): each.clone() for each in written}
    return mapped(arguments, lambda value: copies.get(id(value), value))


def wide_type(tensors: list[torch.Tensor]) -> torch.dtype:
    """float32 for an operator on narrower floats, and otherwise float64."""
    widths = {each.dtype.to_real().itemsize for each in tensors if each.is_floating_point() or each.is_complex()}
    return torch.float32 if widths and min(widths) < 4 and max(widths) < 8 else torch.float64


class Reference:
    """One call of one operator. `arguments` are as they were before it ran, and stay so.

    Without a `runner` it runs in this process, which is only for PyTorch's own kernels.
    """

    def __init__(
        self,
        operator: Operator,
        arguments: Arguments,
        outputs: list[Any],
        runner: Callable[[Work], list[Any] | str] = lambda work: work(),
    ) -> None:
        self._operator = operator
        self._arguments = arguments
        self._runner = runner
        self._tensors = tensors_in([*arguments.args, *arguments.kwargs.values(), *outputs])
        self.wide = wide_type(self._tensors)

    def exact(self) -> list[Any]:
        return self._run(self._widened, self.wide)

    def perturbed(self) -> list[list[Any]]:
        """With each input moved by up to half a rounding. That shows where an operator magnifies rounding, and ties."""
        generator = torch.Generator().manual_seed(0)

        def moved(value: Any) -> Any:
            wide = self._widened(value)
            if not isinstance(value, torch.Tensor) or not value.is_floating_point() or not is_plain(value):
                return wide
            noise = torch.rand(wide.shape, generator=generator, dtype=wide.dtype, device=_CPU) - 0.5
            return torch.empty_like(wide).copy_(wide * (1 + noise * torch.finfo(value.dtype).eps / 2))

        try:
            return [self._run(moved, self.wide) for _ in range(_NOISY_RUNS)]
        except CannotRunError:  # it needs exact values, as a factorisation may
            return []

    def in_own_types(self) -> list[Any]:
        return self._run(_on_cpu, None)

    def by_own_kernel(self) -> list[list[Any]]:
        """By the CPU's kernel for the same types, if there is one. A custom operator cannot vouch for itself."""
        if self._operator.namespace != "aten" and all(each.is_cpu for each in self._tensors):
            return []
        try:
            return [self.in_own_types()]
        except CannotRunError:
            return []

    def _widened(self, value: Any) -> Any:
        dtype = value.dtype if isinstance(value, torch.Tensor) else value
        if not isinstance(dtype, torch.dtype) or not (dtype.is_floating_point or dtype.is_complex):
            return _on_cpu(value)
        wide = self.wide.to_complex() if dtype.is_complex else self.wide
        return value.cpu().to(wide) if isinstance(value, torch.Tensor) else wide

    def _run(self, change: Callable[[Any], Any], wide: torch.dtype | None) -> list[Any]:
        operator = self._operator

        def failure(error: Exception) -> str:
            kind = f" in {str(wide).removeprefix('torch.')}" if wide else ""
            return f"the CPU cannot run it{kind}: {str(error).partition('. ')[0][:200]}"

        def work() -> list[Any] | str:
            try:
                return operator.outputs(operator.function(*args, **kwargs), operator.written(Arguments(args, kwargs)))
            except Exception as error:  # a kernel may raise anything
                return failure(error)

        try:
            args, kwargs = with_copies_of(operator.written(changed := mapped(self._arguments, change)), changed)
        except Exception as error:  # and so may a conversion
            raise CannotRunError(failure(error)) from None
        if "half_to_float" in kwargs:  # only CUDA's softmax can
            kwargs["half_to_float"] = False
        elif (position := operator.position_of("half_to_float")) is not None:
            args = (*args[:position], False, *args[position + 1 :])
        outputs = self._runner(work)
        if isinstance(outputs, str):
            raise CannotRunError(outputs)
        return outputs


def _on_cpu(value: Any) -> Any:
    return value.cpu() if isinstance(value, torch.Tensor) else _CPU if isinstance(value, torch.device) else value
