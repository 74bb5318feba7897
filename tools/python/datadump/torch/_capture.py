"""Dumping each operator of a model through the executor subscriber."""

from __future__ import annotations

import contextlib
import operator
import os
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import torch

from datadump import _native
from datadump._recording import Config, RecorderReport, finish, pass_on_messages, raise_for_failures, recording_options
from datadump._run import AnyPath
from datadump.torch._call import Call
from datadump.torch._operands import Deferred, at_once, deferred
from datadump.torch._operators import Operator
from datadump.torch._paths import encoded, name_of
from datadump.torch._presence import Reach
from datadump.torch._quiet import quietly, unobserved
from datadump.torch._statistics import fetch
from datadump.torch._tokens import spelled, tokens_of_call
from datadump.torch._tracer import Tracer, rank
from datadump.torch._weights import Weights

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
    weights: bool = True,
    store: Literal["files", "pack"] | None = None,
    buffer: int | str | None = None,
    max_size: int | str | None = None,
    min_free: int | str | None = None,
    on_nonfinite: Literal["none", "dump"] | None = None,
) -> Capture:
    """A context manager that dumps every operator of this thread, forward and backward, and of the model on any other.

    `data` is "stats" by default. `layers` are paths of modules or names of operators, with wildcards, and `steps`
    numbers, or text such as "0,5,10-20". An acl.json as `config` takes the place of those two. Without `weights`, only
    their statistics and hashes are stored. The other keywords take the place of DATADUMP_STORE and so on; the store is
    a pack by default. Each rank of torch.distributed writes into `directory`/rank<N>.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(f"the model must be a torch.nn.Module, not a {type(model).__name__}")
    if data not in (None, "stats", "tensor"):
        raise ValueError(f"data is 'stats' or 'tensor', not {data!r}")
    if config is not None and (layers is not None or steps is not None):
        raise TypeError("a config takes the place of layers and steps")
    settings = {"buffer": buffer, "max_size": max_size, "min_free": min_free, "on_nonfinite": on_nonfinite}
    own = rank()
    path = directory if own is None else Path(directory, f"rank{own}")
    recording = recording_for(model, path, own or 0, data, layers, steps, config, store, **settings)
    return Capture(model, recording, weights)


def recording_for(
    model: torch.nn.Module,
    directory: AnyPath,
    device: int,
    data: str | None,
    layers: str | Iterable[str] | None,
    steps: int | str | Iterable[int] | None,
    config: Config | None = None,
    store: str | None = None,
    **settings: object,
) -> _native.CallRecording:
    patterns = None if layers is None else [layers] if isinstance(layers, str) else [*layers]
    config = _selection(name_of(model), patterns, steps) if config is None else config
    store = store or (None if os.environ.get("DATADUMP_STORE", "").strip() else "pack")
    options = recording_options(directory, config, name_of(model), device, store=store, **settings)
    return _native.CallRecording(options, None if data is None else data == "tensor", patterns or [])


def _selection(model: str, layers: list[str] | None, steps: int | str | Iterable[int] | None) -> Config:
    entry = {} if layers is None else {"model_name": model, "layer": layers}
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
    declaration: _native.Declaration
    inputs: list[Deferred] | None
    outputs: list[Deferred] | None


class Capture:
    """What capture() returns. It can be entered once."""

    def __init__(
        self, model: torch.nn.Module, recording: _native.CallRecording, weights: bool, reach: Reach = "calls"
    ) -> None:
        if not weights and not recording.takes_weights():
            raise ValueError("a dump file holds all of its tensors, so weights=False needs store='pack'")
        self.report: RecorderReport | None = None  # once it has ended
        self.has_tokens = False
        self._recording = recording
        self._takes_statistics = recording.takes_statistics()
        self._follows_order = recording.follows_order()
        is_left_out = not weights and not self._takes_statistics
        self._tracer = Tracer(model, self, reach, follows_weights=is_left_out)
        self._weights = Weights(recording, is_left_out, self._name_of) if recording.takes_weights() else None
        weakly = weakref.proxy(self)
        self._tracer.add_shortcut(recording, lambda tensor: weakly._weights and weakly._weights.reading_of(tensor)[0])
        self._waiting: list[_Launch] = []  # for statistics that are still on a device
        self._waiting_tokens: list[torch.Tensor] = []
        self._step = self._failures = 0
        self._has_called = False  # a module, in this step
        self._is_marked = False  # this step, as one that lacks operators
        self._counts_calls = True  # as steps
        self._stack: contextlib.ExitStack | None = None
        pass_on_messages(recording)

    def __enter__(self) -> Self:
        self._start(self._tracer.tracing())
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        assert self._stack is not None
        self._stack.close()
        try:
            self._end_step(is_last=True)
        finally:
            self._tracer.is_idle = True
            self.report = finish(self._recording)
        if raised is None:
            raise_for_failures(self.report)

    def step(self, number: int | None = None) -> contextlib.AbstractContextManager[None]:
        """Begins the next step, or step `number`. From then on, a call of the model begins none.

        Call it at the start of each iteration. As with a Recorder, it may also stand in a `with`.
        """
        if self._stack is None or self.report is not None:
            raise ValueError("step() belongs inside the capture's `with`")
        if number is not None and not 0 <= operator.index(number) < 2**64:
            raise ValueError(f"{number} cannot be the number of a step")
        is_first = self._counts_calls and not self._has_called
        self._counts_calls = False
        if (not is_first or number not in (None, self._step)) and not self._tracer.is_recording_graph():
            self._begin_step(self._step + 1 if number is None else operator.index(number))
        return contextlib.nullcontext()

    def module_called(self, module: torch.nn.Module, is_model: bool) -> None:
        if self._tracer.is_recording_graph():
            return
        if is_model and self._counts_calls and self._has_called:
            self._begin_step(self._step + 1)
        self._has_called = True
        if is_model and not self._tracer.is_idle:
            self._note_tokens(module)

    def model_missed(self, reason: str) -> None:
        with self._tracer.lock:
            if not self._is_marked and not self._tracer.is_idle:
                self._is_marked = True
                self._recording.mark_lost(encoded(f"{reason}, so it was not captured"))

    def distrusts(self, _operator: Operator) -> bool:
        return False

    def before(self, call: Call) -> None:
        self._launch(call, call.inputs, None)
        if self._weights:
            self._weights.forget(call.written)

    def after(self, call: Call) -> None:
        self._launch(call, None if call.is_in_two_parts else call.inputs, call.present_outputs())

    def _start(self, tracing: contextlib.AbstractContextManager[None]) -> None:
        if self._stack is not None:
            raise ValueError("a capture can be entered only once")
        self._stack = contextlib.ExitStack()
        self._tracer.is_idle = True
        self._begin_step(0)
        self._stack.enter_context(tracing)

    def _begin_step(self, number: int) -> None:
        with self._tracer.lock:
            number %= 2**64
            is_selected = self._recording.selects_step(number)
            self._end_step(is_last=not is_selected)
            self._step, self._is_marked = number, False
            self._tracer.begin_step(number, is_idle=not is_selected)
            self._recording.begin_step(number)
            if self._weights and is_selected:
                if self._failures < (failures := self._recording.failures()):  # the pack may lack some
                    self._failures = failures
                    self._weights.forget()
                self._weights.begin_step(number)

    def _end_step(self, is_last: bool) -> None:
        """If it `is_last`, what follows goes unobserved."""
        if self._tracer.is_idle:
            return
        with self._tracer.lock, unobserved():
            self._tracer.end_step()
            try:
                if self._weights and is_last:
                    self._weights.forget()
                self._launch_waiting()
            except RuntimeError as error:  # this may be inside a call of the model
                self._weights = None if self._takes_statistics else self._weights  # it may hold some that never came
                self.model_missed(f"the device gave no statistics for a step ({error})")
            pass_on_messages(self._recording)

    def _launch_waiting(self) -> None:
        waiting, tokens, self._waiting, self._waiting_tokens = self._waiting, self._waiting_tokens, [], []
        pending = [each.statistics for launch in waiting for each in (*(launch.inputs or ()), *(launch.outputs or ()))]
        fetch(pending + (self._weights.pending() if self._weights else []))
        for each in tokens:
            self._recording.note_tokens(spelled(each))
        for op, declaration, *sides in waiting:
            inputs, outputs = (None if side is None else [each.measured() for each in side] for side in sides)
            self._recording.launch(op, declaration, inputs, outputs)
        for sentence in self._weights.changes() if self._weights else ():
            self._recording.mark_lost(encoded(sentence))

    def _note_tokens(self, model: torch.nn.Module) -> None:
        with self._tracer.lock, unobserved(), quietly():
            if (tokens := tokens_of_call(model)) is None:
                return
            self.has_tokens = True
            if self._takes_statistics and not tokens.is_cpu:
                self._waiting_tokens.append(tokens)
            else:
                self._recording.note_tokens(spelled(tokens))

    def _name_of(self, weight: torch.Tensor) -> str:
        return held.name if (held := self._tracer.names.find(weight)) else "that was made from others"

    def _launch(self, call: Call, inputs: list[torch.Tensor] | None, outputs: list[torch.Tensor] | None) -> None:
        declaration, recording = call.declaration, self._recording
        op = recording.operator_of(declaration, call.operator.type, call.is_in_two_parts)
        # While launches wait, the subscriber does not know yet which ranges are open.
        if not (recording.needs_tensors(op) or (self._waiting and self._follows_order)):
            inputs, outputs = inputs and [], outputs and []
        if self._waiting or (self._takes_statistics and call.device.type != "cpu"):
            if outputs and outputs[0].is_cpu and call.operator.argument("non_blocking", call.arguments):
                outputs = call.inputs[:1]  # the copy is not there until the next wait
            read = inputs and deferred(inputs, declaration.weights, self._weights, recording.wants_norms())
            written = outputs and deferred(outputs, [], None, recording.wants_norms())
            self._waiting.append(_Launch(op, declaration, read, written))
            return
        kept: list[Any] = []
        recording.launch(
            op,
            declaration,
            inputs and at_once(inputs, declaration.weights, self._weights, kept),
            outputs and at_once(outputs, declaration.made_weights, self._weights, kept),
        )
        pass_on_messages(recording)
