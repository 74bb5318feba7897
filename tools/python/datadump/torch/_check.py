"""Checking each operator as it runs, against the same operator on the CPU in a wider type."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import torch

from datadump import _native
from datadump._errors import Error, printable
from datadump._loading import load
from datadump._results import Comparison
from datadump._run import AnyPath
from datadump.torch._call import Call
from datadump.torch._compiled import check_compiled, is_compiled
from datadump.torch._compiler import CAN_RUN_COMPILED
from datadump.torch._custom import CustomCall, CustomKernels
from datadump.torch._judge import Judge
from datadump.torch._operators import Operator
from datadump.torch._paths import encoded, module_of, name_of
from datadump.torch._quiet import quietly, unobserved
from datadump.torch._reference import with_copies_of
from datadump.torch._reproducer import Reproducer
from datadump.torch._tensors import placeholder, plain, strided
from datadump.torch._tracer import Tracer, rank

if TYPE_CHECKING:
    from typing_extensions import Self


@dataclass(frozen=True, kw_only=True, repr=False)
class CheckResult(Comparison):
    """An operator that could not be checked is in `tensors` as "unpaired", with the reason."""

    _reproducer: Reproducer | None = field(default=None, compare=False)

    def extract(self, directory: AnyPath) -> None:
        """Writes the culprit's arguments, and a script that runs it on them, into a new or empty directory."""
        if self._reproducer is None:
            raise Error("no kernel is at fault, so there is nothing to reproduce")
        self._reproducer.write(directory)


def check(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> CheckResult:
    """Calls `model(*args, **kwargs)`, and names the first kernel whose error no rounding explains.

    `model` is a module, one of its methods, or any function. For a backward pass, and for options, see checking().
    A compiled one is then called again, eagerly, and its run is held against that.
    """
    if CAN_RUN_COMPILED and is_compiled(model):
        result = check_compiled(model, args, kwargs)
        return CheckResult(**{each.name: getattr(result, each.name) for each in fields(result)})
    with checking(module_of(model)) as running:
        running._tracer.thread_watch.note_model()  # a method may use neither a module nor a weight
        model(*args, **kwargs)
    return running.result


def checking(model: torch.nn.Module | None, *, allow_unpaired: bool = False) -> Checking:
    """A context manager that checks every operator that this thread runs, forward and backward.

    With `allow_unpaired`, a result is `ok` even if some operators could not be checked, as random ones cannot.
    """
    if not isinstance(model, torch.nn.Module | None):
        raise TypeError(f"the model must be a torch.nn.Module, not a {type(model).__name__}")
    return Checking(model, allow_unpaired)


class Checking:
    """What checking() returns. It can be entered once."""

    def __init__(self, model: torch.nn.Module | None, allow_unpaired: bool) -> None:
        self._model = model
        self._allow_unpaired = allow_unpaired
        self._check = _native.LiveChecking(b"" if model is None else name_of(model).encode(), rank(), allow_unpaired)
        self._custom_kernels = CustomKernels()
        self._missed: str | None = None  # why some of the model was not seen
        self._candidates: dict[str, Reproducer] = {}  # by name, of those that may turn out to be the culprit
        self._excused: list[str] = []  # operators that only the CPU's own kernel vouches for
        self._stack: contextlib.ExitStack | None = None
        self._result: CheckResult | None = None

    @property
    def result(self) -> CheckResult:
        """After the `with`. If that raised, it is of the operators that ran until then."""
        if self._result is None:
            if self._stack is None or self._is_running:
                raise ValueError("the result is there only after the `with`")
            missed = printable(f"{self._missed}, so it was not checked") if self._missed else ""
            members = json.loads(self._check.finish(self._notes(), missed.encode()))
            reproducer = self._candidates.get(members["culprit"]["op_name"]) if members["cause"] == "made" else None
            self._result = load(CheckResult, members, allow_unpaired=self._allow_unpaired, _reproducer=reproducer)
        return self._result

    def __enter__(self) -> Self:
        if self._stack is not None:
            raise ValueError("a check can be entered only once")
        self._stack, self._is_running = contextlib.ExitStack(), True
        self._tracer = Tracer(self._model, self)
        self._stack.enter_context(self._tracer.tracing())
        return self

    def __exit__(self, *_: object) -> None:
        assert self._stack is not None
        self._stack.close()
        self._is_running = False
        if self._tracer.has_compiled_code:
            self.model_missed("compiled code ran, whose own kernels only check() or check_run() can judge")

    def module_called(self, _module: torch.nn.Module, _is_model: bool) -> None:
        """All of a check is one step."""

    def model_missed(self, reason: str) -> None:
        self._missed = self._missed or reason

    def distrusts(self, operator: Operator) -> bool:
        return operator in self._custom_kernels

    def before(self, call: Call) -> None:
        with unobserved(), quietly():
            if call.operator.is_collective:
                self._begin(call, call.inputs, [placeholder()])  # its result may be long in coming
                self._check.skip(b"it is a collective")
                self._check.end()
                return
            call.kept = arguments = with_copies_of(call.written, call.arguments)
            if self.distrusts(call.operator) and call.kind != _native.CallKind.random:
                call.kept = CustomCall(self._custom_kernels, call.operator, arguments)

    def after(self, call: Call) -> None:
        if call.operator.is_collective:
            return
        kept, call.kept = call.kept or call.arguments, None
        with unobserved(), quietly():
            custom = kept if isinstance(kept, CustomCall) else None
            call.also_written, arguments = custom.undeclared_writes() if custom else ([], kept)
            self._begin(call, call.operator.read(arguments), call.present_outputs() + call.also_written)
            judge = Judge(self._check, call, arguments, custom)
            try:
                judge.judge()
            except Exception as reason:  # as a rule a CannotRunError, but the operator must end whatever it is
                self._check.measure([])  # it takes back a score that was not the last word
                self._check.skip(encoded(str(reason)))
            self._check.note_trials(judge.failed_trial, judge.has_reference)
            self._excused += [call.name] * judge.is_excused
            if self._check.end():
                self._candidates[call.name] = Reproducer.of(call, arguments, judge.expected)

    def _begin(self, call: Call, inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> None:
        kept = [[plain(each).cpu() for each in side] for side in (inputs, outputs)]
        read, written = ([*map(strided, side)] for side in kept)
        self._check.begin(call.declaration, call.operator.type, read, written)

    def _notes(self) -> list[bytes]:
        if not self._excused:
            return []
        more = f" and {len(self._excused) - 1} more" if len(self._excused) > 1 else ""
        note = f"{self._excused[0]}{more} lost more than rounding explains, but the CPU's own kernel loses as much"
        return [encoded(note)]
