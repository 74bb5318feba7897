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
from datadump.torch._compiled import check_compiled, is_compiled
from datadump.torch._compiler import CAN_RUN_COMPILED
from datadump.torch._custom import NO_OUTPUT, CustomCall, CustomKernels
from datadump.torch._operators import Arguments, Operator
from datadump.torch._paths import encoded, module_of, name_of
from datadump.torch._quiet import quietly
from datadump.torch._reference import CannotRunError, Reference, with_copies_of
from datadump.torch._reproducer import Reproducer
from datadump.torch._tensors import plain, strided
from datadump.torch._tracer import Call, Tracer, rank, unobserved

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

    def module_called(self, _is_model: bool) -> None:
        """All of a check is one step."""

    def model_missed(self, reason: str) -> None:
        self._missed = self._missed or reason

    def distrusts(self, operator: Operator) -> bool:
        return operator in self._custom_kernels

    def before(self, call: Call) -> None:
        with unobserved(), quietly():
            if call.operator.is_collective:
                self._begin(call, call.inputs, [torch.empty(0, device="cpu")])  # its result may be long in coming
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
            try:
                self._measure(call, arguments, custom)
            except CannotRunError as reason:
                self._check.measure([])  # it takes back a score that was not the last word
                self._check.skip(encoded(str(reason)))
            if self._check.end():
                self._candidates[call.name] = Reproducer.of(call, arguments)

    def _begin(self, call: Call, inputs: list[torch.Tensor], outputs: list[torch.Tensor]) -> None:
        kept = [[plain(each).cpu() for each in side] for side in (inputs, outputs)]
        read, written = ([*map(strided, side)] for side in kept)
        name = encoded(call.name)
        self._check.begin(name, call.operator.type.encode(), call.task, call.declaration, read, written)

    def _measure(self, call: Call, arguments: Arguments, custom: CustomCall | None) -> None:
        if call.kind == _native.CallKind.random:
            raise CannotRunError("it is random")
        if not call.operator.has_schema:
            raise CannotRunError("it runs other operators, which cannot be seen")
        if any(each.numel() and not plain(each).numel() for each in call.present_outputs() if not each.is_sparse):
            raise CannotRunError("its values cannot be read")
        if call.operator.type == "from_file":  # in a wider type, it would lengthen the file
            raise CannotRunError("it maps a file")
        if call.also_written:
            raise CannotRunError("it writes an argument, which its schema does not say")
        if custom:
            reference, exact = custom.exact(call.outputs)
        else:
            reference = Reference(call.operator, arguments, call.outputs)
            exact = reference.exact()
        # Noise only widens the limits, so most operators need none.
        if self._score(call, exact, []) <= 1:
            if custom and _has_elements(call.inputs) and not _has_elements(call.present_outputs()):
                raise CannotRunError(NO_OUTPUT)  # what it is called for lies elsewhere, as in a cache
            return
        if custom:
            custom.require_repeatable(reference, call.outputs)
        if self._score(call, exact, noise := reference.perturbed()) <= 1:
            return
        own = reference.by_own_kernel()
        if own and self._score(call, exact, noise + own) <= 1:
            self._excused.append(call.name)

    def _score(self, call: Call, exact: list[Any], noise: list[list[Any]]) -> float:
        if len(exact) != len(call.outputs):
            raise CannotRunError(f"the CPU gives {len(exact)} outputs in place of {len(call.outputs)}")
        noise = [run for run in noise if len(run) == len(exact)]
        places = [place for place, output in enumerate(call.outputs) if output is not None]
        # What an operator keeps for its backward pass has another shape on each kind of device.
        kept = {
            number: [plain(run[place]) for run in (exact, *noise) if run[place] is not None]
            for number, place in enumerate(places)
            if exact[place] is not None and (number == 0 or _shape(exact[place]) == _shape(call.outputs[place]))
        }
        score = self._check.measure(
            [(number, strided(runs[0]), [*map(strided, runs[1:])]) for number, runs in kept.items()]
        )
        if len(kept) < len(places):
            self._check.skip(b"the CPU gives another shape for this output")
        return score

    def _notes(self) -> list[bytes]:
        if not self._excused:
            return []
        more = f" and {len(self._excused) - 1} more" if len(self._excused) > 1 else ""
        note = f"{self._excused[0]}{more} lost more than rounding explains, but the CPU's own kernel loses as much"
        return [encoded(note)]


def _has_elements(tensors: list[torch.Tensor]) -> bool:
    return any(each.numel() for each in tensors)


def _shape(tensor: torch.Tensor) -> Any:
    return None if tensor.is_nested else tensor.shape
