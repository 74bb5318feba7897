"""Holding a run of any implementation against a reference that runs here."""

from __future__ import annotations

import contextlib
import ctypes
import json
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import torch

from datadump import _native
from datadump._errors import warn_of
from datadump._loading import load
from datadump._results import Comparison
from datadump._run import AnyPath, untyped
from datadump.torch._compiler import observing, running_eagerly
from datadump.torch._hooks import on_module_calls
from datadump.torch._lanes import Lanes, described
from datadump.torch._operators import values_in
from datadump.torch._paths import encoded, module_of
from datadump.torch._quiet import quietly, unobserved
from datadump.torch._sites import Sites
from datadump.torch._tape import Part
from datadump.torch._tokens import padding_of_call

if TYPE_CHECKING:
    from typing_extensions import Self

_PartFields: TypeAlias = tuple[int, bytearray, bytearray]


def check_run(run: AnyPath, reference: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Comparison:
    """Calls `reference(*args, **kwargs)`, and names the first operator of `run` that no rounding explains.

    They need share no names, operators or shapes. For a language model, give the prompt and the tokens that the run
    generated, but for the last. `reference` is a module, one of its methods, or any function. For a backward pass, and
    for options, see following().
    """
    with following(run, module_of(reference)) as running:
        running._note_return("", reference(*args, **kwargs))
    return running.result


def following(
    run: AnyPath,
    reference: torch.nn.Module | None,
    *,
    allow_unpaired: bool = False,
    html: AnyPath | None = None,
    dtype: str | None = None,
    shape: Sequence[int] | None = None,
) -> Following:
    """A context manager in which `reference` follows `run` through all that this thread does with it.

    With `allow_unpaired`, the run may end before the reference does. The other keywords are those of compare().
    """
    if not isinstance(reference, torch.nn.Module | None):
        raise TypeError(f"the reference must be a torch.nn.Module, not a {type(reference).__name__}")
    follower = _native.Following(Path(run), untyped(dtype, shape))
    return Following(reference, follower, allow_unpaired, None if html is None else Path(html).absolute())


class Following:
    """What following() returns. It can be entered once."""

    def __init__(
        self, reference: torch.nn.Module | None, follower: _native.Following, allow_unpaired: bool, html: Path | None
    ) -> None:
        self._reference, self._follower, self._allow_unpaired, self._html = reference, follower, allow_unpaired, html
        self._stack: contextlib.ExitStack | None = None
        self._gradient: torch.Tensor | None = None  # the latest of a parameter
        self._has_result = False
        self._result: Comparison | None = None

    @property
    def result(self) -> Comparison:
        if self._result is None:
            raise ValueError("the result is there only after the `with`, and only if that did not raise")
        return self._result

    def __enter__(self) -> Self:
        if self._stack is not None:
            raise ValueError("a following can be entered only once")
        sites = Sites(self._reference, self._note_return)

        def enter(module: torch.nn.Module, _args: object) -> None:
            if threading.get_ident() in sites.callers and sites.is_outermost(module):
                with unobserved(), quietly():
                    self._lanes.begin_call(padding_of_call(module))
            sites.enter_module(module)

        hooks = on_module_calls(enter, lambda module, _args, output: sites.leave_module(module, output))
        self._lanes = Lanes(self._reference, sites, self._follower)
        with contextlib.ExitStack() as stack:
            for each in hooks, sites.following(), observing(), running_eagerly(), self._lanes:
                stack.enter_context(each)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        assert self._stack is not None
        self._stack.close()
        if raised is None:
            with unobserved(), quietly(), torch._C._DisableAutocast():
                self._result = self._finish()
            warn_of(self._result.errors)
        del self._lanes, self._follower, self._gradient  # they hold the run's values

    def _note_return(self, path: str, result: Any) -> None:
        """The run must have what the model computed last, and the last gradient that is more than rounding."""
        if path and not path.endswith(".grad"):
            return
        with unobserved(), quietly():
            values = {self._lanes.value_of(each): each for each in values_in(result)}
            for value in (known := [each for each in values if each is not None]):
                self._lanes.note_result(values[value], not path and value == max(known))
                self._has_result |= not path
                if path and not self._lanes.is_only_noise(values[value]):
                    self._gradient = values[value].detach()

    def _finish(self) -> Comparison:
        lanes = self._lanes
        for last in self._gradient, None if self._has_result else lanes.last:
            if last is not None:
                lanes.note_result(last, is_required=True)
        kept: list[torch.Tensor] = []

        def results(wanted: list[_PartFields], errors: list[_PartFields]) -> bytes:
            numbers = lanes.tape.results([*map(_part, wanted)], map(_part, errors))
            return ctypes.string_at(numbers.data_ptr(), numbers.nbytes)

        def weights(value: int) -> list[tuple[bytes, Any]]:
            read = lanes.weights_read.get(value, [])
            kept[:] = [each.float().cpu()[None] for _, each in read]
            return [(encoded(name), described(each)) for (name, _), each in zip(read, kept, strict=True)]

        failures = [*map(encoded, dict.fromkeys(lanes.failures))]
        answer = self._follower.finish(results, weights, self._allow_unpaired, failures, self._html)
        return load(Comparison, json.loads(answer), allow_unpaired=self._allow_unpaired)


def _part(fields: _PartFields) -> Part:
    value, offsets, numbers = fields
    floats = torch.frombuffer(numbers, dtype=torch.float32) if numbers else torch.empty(0)
    return value, torch.frombuffer(offsets, dtype=torch.int64), floats
