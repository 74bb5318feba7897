"""Running an operator again on the CPU: in a wider type for its right result, and with the noise of a sound kernel."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import torch

from datadump.torch._operators import Arguments, Operator, leaves, mapped, tensors_in
from datadump.torch._registry import Partial, formula_for
from datadump.torch._tensors import is_plain

Work: TypeAlias = Callable[[], list[Any] | str]  # one run: its outputs, or why it has none

_NOISY_RUNS = 2
_CPU = torch.device("cpu")


class CannotRunError(Exception):
    """Its text is the reason."""


class NoReferenceError(CannotRunError):
    """Nothing says what the result should be. The kernel itself may still be run again."""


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

    Without a `runner` it runs in this process, which is only for PyTorch's own kernels and for formulas.
    """

    def __init__(
        self,
        operator: Operator,
        arguments: Arguments,
        outputs: list[Any],
        runner: Callable[[Work], list[Any] | str] | None = None,
        is_lowered: bool = False,
    ) -> None:
        self._operator, self._arguments, self._outputs = operator, arguments, outputs
        self._runner, self._is_lowered = runner, is_lowered
        self._formula = formula_for(operator)
        self._tensors = tensors_in([*arguments.args, *arguments.kwargs.values(), *outputs])
        self.wide = wide_type(self._tensors)
        # A kernel that ignores a stride does so in each type. Products have other kernels for each, and copy much.
        self._packs = runner is None and not (operator.facts.reads_strides or operator.facts.lowered_as)

    def exact(self) -> list[Any]:
        return self._run(self._widened, self.wide)

    def perturbed(self, is_coarse: bool = False) -> list[list[Any]]:
        """With each input moved by up to half a rounding. That shows where an operator magnifies rounding, and ties.

        If it `is_coarse`, by two roundings of its largest element: so far a kernel moves it that computes narrowly.
        """
        generator = torch.Generator().manual_seed(0)

        def moved(value: Any) -> Any:
            wide = self._widened(value)
            if not isinstance(value, torch.Tensor) or not value.is_floating_point() or not is_plain(value):
                return wide
            noise = torch.rand(wide.shape, generator=generator, dtype=wide.dtype, device=_CPU) - 0.5
            rounded_as = torch.float16 if self._is_lowered and value.dtype == torch.float32 else value.dtype
            size = 4 * wide.nan_to_num(0, 0, 0).abs().max() if is_coarse and wide.numel() else wide.nan_to_num(0, 0, 0)
            return torch.empty_like(wide).copy_(wide + size * noise * torch.finfo(rounded_as).eps / 2)

        try:
            return [self._run(moved, self.wide) for _ in range(_NOISY_RUNS * (4 if is_coarse else 1))]
        except CannotRunError:  # it needs exact values, as a factorisation may
            return []

    def in_own_types(self) -> list[Any]:
        return self._run(self._on_cpu, None)

    def by_own_kernel(self) -> list[list[Any]]:
        """By the CPU's kernel for the same types, if there is one. A custom operator cannot vouch for itself."""
        if self._formula or (self._operator.namespace != "aten" and all(each.is_cpu for each in self._tensors)):
            return []
        try:
            return [self.in_own_types()]
        except CannotRunError:
            return []

    def _on_cpu(self, value: Any, dtype: torch.dtype | None = None) -> Any:
        if not isinstance(value, torch.Tensor):
            return _CPU if isinstance(value, torch.device) else value
        if self._packs and value.layout == torch.strided and not value.is_nested and not value.is_contiguous():
            return value.cpu().to(dtype or value.dtype, memory_format=torch.contiguous_format, copy=True)
        return value.cpu().to(dtype or value.dtype, copy=self._formula is not None)  # a formula may change any

    def _widened(self, value: Any) -> Any:
        dtype = value.dtype if isinstance(value, torch.Tensor) else value
        if not isinstance(dtype, torch.dtype) or not (dtype.is_floating_point or dtype.is_complex):
            return self._on_cpu(value)
        wide = self.wide.to_complex() if dtype.is_complex else self.wide
        return self._on_cpu(value, wide) if isinstance(value, torch.Tensor) else wide

    def _run(self, change: Callable[[Any], Any], wide: torch.dtype | None) -> list[Any]:
        try:
            changed = mapped(self._arguments, change)
            arguments = with_copies_of(self._operator.written(changed), changed)
        except Exception as error:  # a conversion may raise anything
            raise NoReferenceError(self._failure(error, wide)) from None
        if self._operator.argument("half_to_float", arguments):  # only CUDA's softmax can
            arguments = self._operator.with_argument("half_to_float", False, arguments)
        work = partial(self._work, arguments, wide)
        outputs = self._runner(work) if self._runner else work()
        if isinstance(outputs, str):
            raise NoReferenceError(outputs)
        align, actual = self._operator.facts.align, self._outputs
        if align and [each.shape for each in outputs] == [each.shape for each in actual]:
            return align(
                outputs, [each.cpu() for each in actual], partial(self._operator.argument, arguments=arguments)
            )
        return outputs

    def _work(self, arguments: Arguments, wide: torch.dtype | None) -> list[Any] | str:
        operator = self._operator
        try:
            if not self._formula:
                result = operator.function(*arguments.args, **arguments.kwargs)
                return operator.outputs(result, operator.written(arguments))
            return self._outputs_of_formula(self._formula(operator, arguments), operator.written(arguments))
        except Exception as error:  # and so may a kernel
            return self._failure(error, wide)

    def _outputs_of_formula(self, result: Any, written: list[torch.Tensor]) -> list[Any]:
        """It may return what the kernel writes, or write that too. What it leaves out at the end, it does not know."""
        given = [] if result is None else [*leaves(result)]
        given = [each for each in given if each is None or isinstance(each, torch.Tensor | Partial)]
        given[:0] = [None] * (not self._operator.new_outputs and self._outputs[0] is None)  # the kernel returns nothing
        if written and len(given) < len(self._outputs):
            given += [None] * (len(self._outputs) - len(written) - len(given)) + written
        given += [None] * (len(self._outputs) - len(given))
        return [*map(_resolved, given, self._outputs), *given[len(self._outputs) :]]

    def _failure(self, error: Exception, wide: torch.dtype | None) -> str:
        text = str(error).partition(". ")[0][:200]
        if self._formula:
            return f"its reference {'does not handle' if type(error) is NotImplementedError else 'fails:'} {text}"
        return f"the CPU cannot run it{' in ' + str(wide).removeprefix('torch.') if wide else ''}: {text}"


def _resolved(expected: Any, actual: Any) -> Any:
    """Where the kernel is free, it is right."""
    if not isinstance(expected, Partial):
        return expected
    if actual is None or actual.numel() != expected.values.numel():
        return expected.values
    theirs = actual.cpu().to(expected.values.dtype).reshape(expected.values.shape)
    return expected.values.where(expected.is_defined, theirs).reshape(actual.shape)
