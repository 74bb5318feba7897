"""Dumping each operator of a model through the executor subscriber."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import torch

from datadump import _native
from datadump._recording import Config, RecorderReport, finish, pass_on_messages, raise_for_failures, recording_options
from datadump._run import AnyPath
from datadump.torch import _tensors
from datadump.torch._operators import Operator
from datadump.torch._paths import encoded, name_of
from datadump.torch._statistics import PendingStatistics, fetch
from datadump.torch._tracer import Call, Tracer, rank, unobserved

if TYPE_CHECKING:
    from typing_extensions import Self


def capture(
    model: torch.nn.Module,
    directory: AnyPath,
    data: Literal["stats", "tensor"] | None = None,
    *,
    layers: str | Iterable[str] | None = None,
    steps: int | str | Iterable[int] | None = None,
    config: Config | None = None,
    store: Literal["files", "pack"] | None = None,
    buffer: int | str | None = None,
    max_size: int | str | None = None,
    min_free: int | str | None = None,
    on_nonfinite: Literal["none", "dump"] | None = None,
) -> Capture:
    """A context manager that dumps every operator that this thread runs, forward and backward.

    `data` is "stats" by default. `layers` are paths of modules or names of operators, and `steps` numbers, or text such
    as "0,5,10-20". An acl.json as `config` takes the place of those two. The other keywords take the place of
    DATADUMP_STORE and so on. Each rank of torch.distributed writes into `directory`/rank<N>.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"the model must be a torch.nn.Module, not a {type(model).__name__}")
    if data not in (None, "stats", "tensor"):
        raise ValueError(f"data is 'stats' or 'tensor', not {data!r}")
    if config is not None and (layers is not None or steps is not None):
        raise TypeError("a config takes the place of layers and steps")
    settings = {"store": store, "buffer": buffer, "max_size": max_size, "min_free": min_free}
    own = rank()
    options = recording_options(
        directory if own is None else Path(directory, f"rank{own}"),
        _selection(name_of(model), layers, steps) if config is None else config,
        name_of(model),
        own or 0,
        on_nonfinite=on_nonfinite,
        **settings,
    )
    return Capture(model, _native.CallRecording(options, None if data is None else data == "tensor"))


def _selection(model: str, layers: str | Iterable[str] | None, steps: int | str | Iterable[int] | None) -> Config:
    entry = {} if layers is None else {"model_name": model, "layer": [layers] if isinstance(layers, str) else [*layers]}
    dump = {"dump_mode": "all", "dump_data": "stats", "dump_list": [entry]}
    if isinstance(steps, range) and steps.step == 1 and steps:
        steps = f"{steps[0]}-{steps[-1]}"
    if steps is not None:
        text = str(steps) if isinstance(steps, int | str) else ",".join(map(str, steps))
        dump["dump_step"] = text.replace(" ", "").replace(",", "|")
    if dump.get("dump_step") == "" or entry.get("layer") == []:
        raise ValueError("no layer or no step is selected; leave the keyword out to select all")
    return {"dump": dump}


class _Launch(NamedTuple):
    """A side is None if this launch is not for it."""

    op: int
    task: int
    declaration: Any
    inputs: list[Any] | None
    outputs: list[Any] | None


class Capture:
    """What capture() returns. It can be entered once."""

    def __init__(self, model: torch.nn.Module, recording: _native.CallRecording) -> None:
        self.report: RecorderReport | None = None  # once it has ended
        self._model = model
        self._recording = recording
        self._operators: dict[tuple[str, bool], int] = {}
        self._takes_statistics = recording.takes_statistics()
        self._follows_order = recording.follows_order()
        self._waiting: list[_Launch] = []  # for statistics that are still on a device
        self._step = 0
        self._has_called = False  # a module, in this step
        self._is_marked = False  # this step, as one that lacks operators
        self._counts_calls = True  # as steps
        self._tracer: Tracer | None = None
        self._stack = contextlib.ExitStack()
        pass_on_messages(recording)

    def __enter__(self) -> Self:
        if self._tracer is not None:
            raise ValueError("a capture can be entered only once")
        self._tracer = Tracer(self._model, self)
        self._recording.begin_step(self._step)
        self._stack.enter_context(self._tracer.tracing())
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        self._stack.close()
        try:
            self._end_step()
        finally:
            self.report = finish(self._recording)
        if raised is None:
            raise_for_failures(self.report)

    def step(self, number: int | None = None) -> contextlib.AbstractContextManager[None]:
        """Begins the next step, or step `number`. From then on, a call of the model begins none.

        Call it at the start of each iteration. As with a Recorder, it may also stand in a `with`.
        """
        if self._tracer is None or self.report is not None:
            raise ValueError("step() belongs inside the capture's `with`")
        if number is not None and not 0 <= operator.index(number) < 2**64:
            raise ValueError(f"{number} cannot be the number of a step")
        is_first = self._counts_calls and not self._has_called
        self._counts_calls = False
        if (not is_first or number not in (None, self._step)) and not self._tracer.is_recording_graph():
            self._begin_step(self._step + 1 if number is None else operator.index(number))
        return contextlib.nullcontext()

    def module_called(self, is_model: bool) -> None:
        assert self._tracer is not None
        if self._tracer.is_recording_graph():
            return
        if is_model and self._counts_calls and self._has_called:
            self._begin_step(self._step + 1)
        self._has_called = True

    def model_missed(self, reason: str) -> None:
        assert self._tracer is not None
        with self._tracer.lock:
            if not self._is_marked:
                self._is_marked = True
                self._recording.mark_lost(encoded(f"{reason}, so it was not captured"))

    def distrusts(self, _operator: Operator) -> bool:
        return False

    def before(self, call: Call) -> None:
        self._launch(call, call.inputs, None)

    def after(self, call: Call) -> None:
        self._launch(call, None if call.is_in_two_parts else call.inputs, call.present_outputs())

    def _begin_step(self, number: int) -> None:
        assert self._tracer is not None
        with self._tracer.lock:
            self._end_step()
            self._step, self._is_marked = number % 2**64, False
            self._tracer.begin_step(self._step)
            self._recording.begin_step(self._step)

    def _end_step(self) -> None:
        assert self._tracer is not None
        with self._tracer.lock, unobserved():
            self._tracer.end_step()
            waiting, self._waiting = self._waiting, []
            try:
                fetch([each for launch in waiting for each in (*(launch.inputs or ()), *(launch.outputs or ()))])
            except RuntimeError as error:  # this may be inside a call of the model
                self.model_missed(f"the device gave no statistics for a step ({error})")
                waiting = []
            for op, task, declaration, *sides in waiting:
                inputs, outputs = (side and [each.measured() for each in side] for side in sides)
                self._recording.launch(op, task, declaration, inputs, outputs)
            pass_on_messages(self._recording)

    def _launch(self, call: Call, inputs: list[torch.Tensor] | None, outputs: list[torch.Tensor] | None) -> None:
        op = self._declared(call)
        # While launches wait, the subscriber does not know yet which ranges are open.
        if not (self._recording.needs_tensors(op) or (self._waiting and self._follows_order)):
            inputs, outputs = inputs and [], outputs and []
        tensors = [*(inputs or ()), *(outputs or ())]
        is_on_host = all(each.is_cpu for each in tensors)
        if self._waiting or (self._takes_statistics and call.device.type != "cpu"):
            if outputs and outputs[0].is_cpu and call.operator.argument("non_blocking", call.arguments):
                outputs = call.inputs[:1]  # the copy is not there until the next wait
            with unobserved():
                norms = self._recording.wants_norms()
                inputs, outputs = (
                    side and [PendingStatistics(_tensors.plain(each), norms) for each in side]
                    for side in (inputs, outputs)
                )
            self._waiting.append(_Launch(op, call.task, call.declaration, inputs, outputs))
            return
        if not (is_on_host and all(map(_tensors.is_plain, tensors))):
            with unobserved():
                inputs, outputs = (side and [_tensors.plain(each).cpu() for each in side] for side in (inputs, outputs))
        read, written = (side and [*map(_tensors.strided, side)] for side in (inputs, outputs))
        self._recording.launch(op, call.task, call.declaration, read, written)
        pass_on_messages(self._recording)

    def _declared(self, call: Call) -> int:
        key = call.name, call.is_in_two_parts
        if key not in self._operators:
            parts = encoded(call.site.scope).split(b".")
            modules = [b".".join(parts[: length + 1]) for length in range(len(parts))]
            name = encoded(call.name)
            self._operators[key] = self._recording.declare(name, call.operator.type.encode(), modules, key[1])
        return self._operators[key]
