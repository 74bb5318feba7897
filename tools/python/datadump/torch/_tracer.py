"""Turns what PyTorch dispatches into named calls with their producers, for a capture or a check to observe."""

from __future__ import annotations

import contextlib
import logging
import os
import threading
import weakref
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import torch
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes, _pop_mode, _push_mode

from datadump._native import CallKind, Reading
from datadump.torch._eager import running_eagerly
from datadump.torch._memory import Memory, region_of
from datadump.torch._operators import Arguments, Operator, operator_of, tensors_in
from datadump.torch._sites import Site, Sites, joined
from datadump.torch._threads import ThreadWatch

_log = logging.getLogger("datadump")


@dataclass(slots=True)
class Call:
    """One run of one operator."""

    operator: Operator
    arguments: Arguments
    name: str
    site: Site
    task: int  # counts the calls of a step
    kind: CallKind
    inputs: list[torch.Tensor]
    written: list[torch.Tensor]  # the arguments that it changes
    producers: list[tuple[int, int, int, Reading]]  # an input, and the task and the output that wrote it
    outputs: list[torch.Tensor | None] = field(default_factory=list)
    kept: Any = None  # the observer's, from before() to after()
    also_written: list[torch.Tensor] = field(default_factory=list)  # against its schema, if the observer found any

    @property
    def is_in_two_parts(self) -> bool:
        """Whether its inputs must be taken before it runs. A collective may change them at any time after."""
        return bool(self.written) or self.operator.is_collective

    @property
    def declaration(self) -> tuple[CallKind, bytes, list[tuple[int, int, int, Reading]]]:
        return self.kind, self.site.source, self.producers

    def present_outputs(self) -> list[torch.Tensor]:
        return [each for each in self.outputs if each is not None]


class Observer(Protocol):
    """It is called by one thread at a time."""

    def module_called(self, is_model: bool, /) -> None: ...

    def model_missed(self, reason: str, /) -> None:
        """The model ran where the tracer does not see it. This may come from any thread, at any time."""

    def distrusts(self, operator: Operator, /) -> bool:
        """Whether it wants before() and after() for each call, whatever the schema says."""

    def before(self, call: Call, /) -> None:
        """Only for a call that is in two parts, or distrusted."""

    def after(self, call: Call, /) -> None:
        """For a collective, this comes when its result is first used: only then is it known to be there."""


class _Writer(NamedTuple):
    task: int
    site: Site


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """For our own work on tensors. No dispatch mode sees it, whether ours or the user's, and autograd does not."""
    with _disable_current_modes(), torch.no_grad():
        yield


def rank() -> int | None:
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_rank() if is_distributed else None


class Tracer(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, model: torch.nn.Module | None, observer: Observer) -> None:
        super().__init__()
        self.lock = threading.RLock()  # autograd has a thread for each device
        self._process = os.getpid()
        self._model = model
        self._observer = observer
        self._sites = Sites(model, observer.module_called)
        self.thread_watch = ThreadWatch(model, observer.model_missed)
        self._memory: Memory[_Writer] = Memory()
        self._counts: Counter[str] = Counter()
        self._tasks = 0
        self._in_flight: list[tuple[Call, list[Any]]] = []  # collectives, with the storages that they write
        self._unlabelled: list[tuple[weakref.ref[torch.Tensor], Site]] = []  # the last operator's outputs

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        modules = self._model.modules() if self._model is not None else ()
        if any(hasattr(each, "_orig_mod") or getattr(each, "_compiled_call_impl", None) for each in modules):
            _log.warning("the model is compiled, but runs eagerly here: torch.compile's own kernels are not seen")
        with self._sites.following(), self.thread_watch.watching(), running_eagerly(), self:
            yield

    def __enter__(self) -> None:
        """Only for this thread. The flags that the base class would set are running_eagerly()'s."""
        _push_mode(self)

    def __exit__(self, *_: object) -> None:
        _pop_mode()

    def end_step(self) -> None:
        for call, _ in self._in_flight:
            self._observer.after(call)
        self._in_flight.clear()
        self._memory = Memory()
        self._counts.clear()
        self._tasks = 0

    def __torch_dispatch__(
        self, function: Any, types: tuple[Any, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if os.getpid() != self._process:  # a worker of a DataLoader inherits the mode by its fork
            return function(*args, **(kwargs or {}))
        if types and any(each.__torch_dispatch__ is not torch.Tensor.__torch_dispatch__ for each in types):
            return NotImplemented  # a subclass such as DTensor goes first, and comes back with its plain tensors
        operator, arguments = operator_of(function), Arguments(args, kwargs or {})
        if operator.may_be_composite and (keys := operator.composite_keys(arguments)) is not None:
            with self:
                return operator.run_in_parts(keys, arguments)
        if self._unlabelled:
            self._label_last_outputs()
        if operator.computes_nothing:
            result = function(*args, **arguments.kwargs)
            if args and isinstance(args[0], torch.Tensor) and args[0].requires_grad:
                self._last_write(args[0])
                self._remember(tensors_in(result), self._sites.current())
            return result
        return self._run(operator, arguments)

    def _run(self, operator: Operator, arguments: Arguments) -> Any:
        inputs, written, site = operator.read(arguments), operator.written(arguments), self._sites.current()
        call = None
        with self.lock:
            self.thread_watch.note_operator(inputs)
            if self._in_flight:
                self._land_collectives(inputs + written)
            is_distrusted = self._observer.distrusts(operator) and (inputs or operator.gives_tensors)
            if written or operator.is_collective or is_distrusted:
                call = self._new_call(operator, arguments, site, inputs, written)
                self._observer.before(call)

        result = operator.function(*arguments.args, **arguments.kwargs)

        outputs = operator.outputs(result, written)
        present = [each for each in outputs if each is not None]
        self._remember([] if written else present, site)
        if call is None and _are_views(present, inputs):
            return result
        with self.lock:
            call = call or self._new_call(operator, arguments, site, inputs, written)
            call.outputs = outputs
            self._end_call(call, present)
        return result

    def _new_call(
        self, operator: Operator, arguments: Arguments, site: Site, inputs: list[Any], written: list[Any]
    ) -> Call:
        producers = []
        for index, tensor in enumerate(inputs):
            if found := self._last_write(tensor):
                writer, output, reading = found
                producers.append((index, writer.task, output, reading))

        label = _conversion(operator, arguments)
        kind = CallKind.conversion if label else CallKind.random if operator.is_random(arguments) else CallKind.compute
        if site.is_backward and operator.type == "add" and len(inputs) == 2:
            label, kind = "accumulate", CallKind.accumulation
        stem = joined(site.scope, label or operator.type)
        call = Call(
            operator, arguments, f"{stem}.{self._counts[stem]}", site, self._tasks, kind, inputs, written, producers
        )
        self._counts[stem] += 1
        self._tasks += 1
        return call

    def _last_write(self, tensor: torch.Tensor) -> tuple[_Writer, int, Reading] | None:
        """An operator that worked in place, or an autograd.Function, got its node too late, so this labels it."""
        region = region_of(tensor)
        found = self._memory.last_write(region) if region else None
        if found and tensor.requires_grad and torch.is_grad_enabled():
            self._sites.label(tensor.grad_fn, found[0].site)
        return found

    def _end_call(self, call: Call, outputs: list[torch.Tensor]) -> None:
        # Memory that was only filled, as by torch.zeros, may be for a kernel that is launched past the dispatcher.
        # What a collective or a non-blocking copy writes may arrive later.
        is_late = call.operator.is_collective or call.operator.argument("non_blocking", call.arguments)
        is_final = bool(call.inputs) and not is_late
        writer, storages = _Writer(call.task, call.site), []
        for index, tensor in enumerate(outputs):
            if region := region_of(tensor):
                self._memory.write(region, writer, index, is_final)
                storages.append(region.storage)
        if call.operator.is_collective and storages:
            self._in_flight.append((call, storages))
        else:
            self._observer.after(call)
        for region in filter(None, map(region_of, call.also_written)):
            self._memory.write(region, writer, 0, is_final=False)

    def _land_collectives(self, used: list[torch.Tensor]) -> None:
        """To wait for one instead could hang the job: two ranks that each receive and then send would both wait."""
        storages = {id(region.storage) for region in map(region_of, used) if region}
        in_flight, self._in_flight = self._in_flight, []
        for call, written in in_flight:
            if storages.isdisjoint(map(id, written)):
                self._in_flight.append((call, written))
            else:
                self._observer.after(call)

    def _remember(self, outputs: list[torch.Tensor], site: Site) -> None:
        """Autograd gives an output its node only after we have returned it, so the next operator looks."""
        self._unlabelled = [(weakref.ref(each), site) for each in outputs]

    def _label_last_outputs(self) -> None:
        outputs, self._unlabelled = self._unlabelled, []
        for reference, site in outputs:
            if (tensor := reference()) is not None and tensor.requires_grad:
                self._sites.label(tensor.grad_fn, site)


def _are_views(outputs: list[torch.Tensor], inputs: list[torch.Tensor]) -> bool:
    """Also true if there are no outputs, as of item()."""
    storages = [each.untyped_storage() for each in inputs if each.layout == torch.strided]
    return all(
        output.layout == torch.strided and any(output.untyped_storage() is each for each in storages)
        for output in outputs
    )


def _conversion(operator: Operator, arguments: Arguments) -> str | None:
    """A name for an operator that only copies. Runs in other types or on other devices have other ones of these."""
    if operator.type == "clone":
        return operator.type
    if operator.type != "_to_copy":
        return None
    source = arguments.args[0].dtype
    target = arguments.kwargs.get("dtype") or source
    if target == source:
        return "to"
    return f"to_{str(target).removeprefix('torch.')}" if source.is_floating_point and target.is_floating_point else None
