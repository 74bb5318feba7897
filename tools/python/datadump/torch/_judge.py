"""Gathers the evidence on one call of a check. The library weighs it."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from datadump import _native
from datadump._native import Trial
from datadump.torch._call import Call
from datadump.torch._custom import NO_OUTPUT, RANDOM, CustomCall
from datadump.torch._operators import Arguments
from datadump.torch._reference import CannotRunError, NoReferenceError, Reference
from datadump.torch._registry import formula_for
from datadump.torch._tensors import are_same, plain, strided
from datadump.torch._trials import Difference, Trials, shifted


class _Evidence(NamedTuple):
    """Each run is a list of outputs."""

    exact: list[Any]
    noise: Sequence[list[Any]] = ()
    own: list[Any] | None = None  # by the very kernel that is judged


class Judge:
    """`arguments` are as they were before the call. `custom` is given for a kernel that is not PyTorch's own."""

    def __init__(
        self, check: _native.LiveChecking, call: Call, arguments: Arguments, custom: CustomCall | None
    ) -> None:
        self._check, self._call, self._arguments, self._custom = check, call, arguments, custom
        self._has_formula = formula_for(call.operator) is not None
        self._is_on_host = call.device.type == "cpu"
        self.is_excused = False  # by the error of the CPU's own kernel
        self.expected: list[Any] = []  # the outputs that it was last held against
        self.failed_trial: Trial | None = None
        self.has_reference = True  # or else it was only held against itself, and passed

    def judge(self) -> None:
        """Raises CannotRunError if the call stays unchecked."""
        self._refuse()
        call, custom = self._call, None if self._has_formula else self._custom
        try:
            if custom:
                reference, exact = custom.exact(call.outputs)
            else:
                reference = Reference(call.operator, self._arguments, call.outputs, is_lowered=call.is_lowered)
                exact = reference.exact()
        except NoReferenceError:
            with contextlib.suppress(CannotRunError):
                if not self._has_formula and self._fails_alone():
                    return
            raise

        evidence = _Evidence(exact)
        if (score := self._score(evidence)) > 1 and custom:  # what it does by chance would be in the noise too
            self._explain(evidence)
            if self.failed_trial is not None:
                return
            custom.require_repeatable(reference, call.outputs)
        if score > 1:  # noise only widens the limits, so most operators need none
            evidence, score = self._with_noise(reference, exact)
        if score > 1:
            self._explain(evidence)
        elif custom and _has_elements(call.inputs) and not _has_elements(call.present_outputs()):
            raise CannotRunError(NO_OUTPUT)  # what it is called for lies elsewhere, as in a cache
        elif custom and self._is_on_host:  # in a wider type, it is still the same kernel
            self._fails_alone(evidence)

    def _refuse(self) -> None:
        call = self._call
        if call.kind == _native.CallKind.random or (self._custom and self._custom.has_drawn()):
            raise CannotRunError(RANDOM)
        if not call.operator.has_schema:
            raise CannotRunError("it runs other operators, which cannot be seen")
        if any(each.numel() and not plain(each).numel() for each in call.present_outputs() if not each.is_sparse):
            raise CannotRunError("its values cannot be read")
        if call.operator.type == "from_file":  # in a wider type, it would lengthen the file
            raise CannotRunError("it maps a file")
        if call.also_written:
            raise CannotRunError("it writes an argument, which its schema does not say")

    def _with_noise(self, reference: Reference, exact: list[Any]) -> tuple[_Evidence, float]:
        score = self._score(evidence := _Evidence(exact, reference.perturbed()))
        if score > 1 and (own := reference.by_own_kernel()):
            # To a device's kernel, the CPU's is a second opinion.
            evidence = evidence._replace(**{"own": own[0]} if self._is_on_host else {"noise": [*evidence.noise, *own]})
            if (score := self._score(evidence)) > 1 and self._is_on_host and are_same(own[0], self._call.outputs):
                score = self._score(evidence := evidence._replace(noise=reference.perturbed(is_coarse=True)))
            self.is_excused = score <= 1
        return evidence, score

    def _explain(self, evidence: _Evidence) -> None:
        """For a kernel that is off its reference."""
        with contextlib.suppress(CannotRunError):
            self.failed_trial = self._first_failed(self._differences)
        self._score(evidence)

    def _fails_alone(self, evidence: _Evidence | None = None) -> bool:
        """For a kernel that nothing else vouches for. Unless it fails, `evidence` stands."""
        self.failed_trial = self._first_failed(differences := self._differences)
        self.has_reference = has_failed = self.failed_trial is not None
        if not has_failed and differences and evidence:
            self._score(evidence)
        return has_failed

    @functools.cached_property
    def _differences(self) -> list[Difference]:
        call = self._call
        is_pure = not self._custom or (call.operator.facts.is_pure and not self._is_on_host)
        trials = Trials(call.operator, self._arguments, call.outputs, is_pure)

        def work() -> list[Any] | str:
            try:
                return [*map(list, trials.differences())]
            except Exception as error:  # a kernel may raise anything
                return f"it cannot be run again: {str(error).partition('. ')[0][:200]}"

        found = self._custom.apart(work) if self._custom and not is_pure else work()
        if isinstance(found, str):
            raise CannotRunError(found)
        return [Difference(*each) for each in found]

    def _first_failed(self, differences: list[Difference]) -> Trial | None:
        """The first whose difference is beyond rounding. Its score then stands."""
        outputs = [each if each is None else plain(each).cpu() for each in self._call.outputs] if differences else []
        # A device's kernel that is in no table may return its workspace.
        unsure = range(1, 0 if self._is_on_host or self._has_formula else self._call.operator.new_outputs)

        def moved(base: list[Any], first: list[Any], other: list[Any]) -> list[Any]:
            rows = enumerate(zip(base, first, other, strict=False))
            return [row[0] if at in unsure or any(each is None for each in row) else shifted(*row) for at, row in rows]

        for trial, first, other, noisy in differences:
            expected = moved(outputs, first, other)
            if self._score(_Evidence(expected, [moved(expected, first, noisy)])) > 1:
                return getattr(Trial, trial)  # type: ignore[no-any-return]
        return None

    def _score(self, evidence: _Evidence) -> float:
        outputs, exact = self._call.outputs, evidence.exact
        self.expected = exact
        if len(exact) != len(outputs):
            raise CannotRunError(f"the CPU gives {len(exact)} outputs in place of {len(outputs)}")
        noise = [run for run in evidence.noise if len(run) == len(exact)]
        own = evidence.own if evidence.own and len(evidence.own) == len(exact) else [None] * len(exact)
        kept, is_whole = [], True
        for number, place in enumerate(place for place, each in enumerate(outputs) if each is not None):
            # What an operator keeps for its backward pass has another shape on each kind of device.
            if exact[place] is not None and (number == 0 or _shape(exact[place]) == _shape(outputs[place])):
                others = [plain(run[place]) for run in noise if run[place] is not None]
                kept.append((number, plain(exact[place]), others, None if own[place] is None else plain(own[place])))
            else:
                is_whole &= number > 0 and not _has_elements([outputs[place]])
        score = self._check.measure(
            [
                (number, strided(right), [*map(strided, others)], None if again is None else strided(again))
                for number, right, others, again in kept
            ]
        )
        if not is_whole:
            self._check.skip(b"the CPU gives another shape for this output")
        return score


def _has_elements(tensors: list[torch.Tensor]) -> bool:
    return any(each.numel() for each in tensors)


def _shape(tensor: torch.Tensor) -> Any:
    return None if tensor.is_nested else tensor.shape
