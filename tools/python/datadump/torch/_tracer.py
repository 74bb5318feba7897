"""Turns what PyTorch dispatches into named calls with their producers, for a capture or a check to observe."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import torch
from torch.utils._python_dispatch import _disable_current_modes

from datadump._native import CallKind, Reading, unwritten_name
from datadump.torch._arguments import spelled
from datadump.torch._collectives import InFlight
from datadump.torch._compiler import CAN_RUN_COMPILED, observing
from datadump.torch._devices import device_of, is_recording_graph, lowers_float32
from datadump.torch._memory import Memory, Region, plain_region_of, region_of
from datadump.torch._mode import Mode
from datadump.torch._names import Names
from datadump.torch._operators import Arguments, Operator, are_views, tensors_in, values_in
from datadump.torch._paths import encoded, joined
from datadump.torch._scratch import Scratch, results_in
from datadump.torch._sites import OUTSIDE, Site, Sites
from datadump.torch._tensors import placeholder
from datadump.torch._threads import ThreadWatch

# An input; the task and the output that wrote it; how it is read; and the step, if that is an earlier one.
Producer: TypeAlias = tuple[int, int, int, Reading, int | None]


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
    producers: list[Producer]
    names: list[tuple[bool, int, bytes]]  # whether it is an output, its number, and what the model calls it
    returned: list[tuple[bytes, Producer]]  # by modules, since the call before
    device: torch.device
    is_lowered: bool  # the device may compute it in TF32 or HF32
    outputs: list[torch.Tensor | None] = field(default_factory=list)
    kept: Any = None  # the observer's, from before() to after()
    also_written: list[torch.Tensor] = field(default_factory=list)  # against its schema, if the observer found any

    @property
    def is_in_two_parts(self) -> bool:
        """Whether its inputs must be taken before it runs. A collective may change them at any time after."""
        return bool(self.written) or self.operator.is_collective

    @property
    def declaration(self) -> Any:
        arguments = spelled(self.operator, self.arguments, self.written)
        function = self.operator.qualified_name
        return (
            self.kind,
            self.site.source,
            self.producers,
            function,
            arguments,
            self.names,
            self.returned,
            self.is_lowered,
        )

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
    step: int
    task: int
    site: Site


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """For our own work on tensors. No dispatch mode sees it, whether ours or the user's, and autograd does not."""
    with _disable_current_modes(), torch.no_grad():
        yield


def show_results(result: Any) -> None:
    """A fused kernel may have made them, so they become the input of a copy."""
    with torch.no_grad(), torch._C.DisableTorchFunction():
        for each in filter(plain_region_of, values_in(result)):
            each.clone()


def rank() -> int | None:
    is_distributed = torch.distributed.is_available() and torch.distributed.is_initialized()
    return torch.distributed.get_rank() if is_distributed else None


class Tracer(Mode):
    supports_higher_order_operators = True

    def __init__(self, model: torch.nn.Module | None, observer: Observer) -> None:
        super().__init__()
        self.lock = threading.RLock()  # autograd has a thread for each device
        self._model = model
        self._observer = observer
        self._sites = Sites(model, observer.module_called, self._note_return)
        self._names = Names(model)
        self._has_new_names = True  # the model may, since they were last looked at
        self.thread_watch = ThreadWatch(model, observer.model_missed)
        self._memory: Memory[_Writer] = Memory()
        self.has_compiled_code = False
        self._allocated: weakref.WeakSet[Any] = weakref.WeakSet()  # storages that began with anything in them
        self._counts: Counter[str] = Counter()
        self._step = self._tasks = 0
        self._returned: list[tuple[str, int, tuple[_Writer, int, Reading]]] = []  # for the next call to tell
        self._in_flight: InFlight[Call] = InFlight()
        self._scratch = Scratch()
        self._accelerators: set[torch.device] = set()  # that the program has used

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        with self._sites.following(), self.thread_watch.watching(), observing(), self:
            yield

    def is_recording_graph(self) -> bool:
        return any(map(is_recording_graph, self._accelerators))

    def notice_compiled_call(self) -> None:
        self.has_compiled_code = True
        if not CAN_RUN_COMPILED:
            self._observer.model_missed("this PyTorch is too old to run compiled code under a dispatch mode")
        elif getattr(self._model, "_compiled_call_impl", None) and self._sites.current().scope == OUTSIDE:
            self._observer.module_called(True)  # its hooks are compiled away

    def notice_replay(self) -> None:
        self._observer.model_missed("a device replayed a graph")

    def end_step(self) -> None:
        for call, has_result in self._in_flight.land_all():
            call.outputs = call.outputs if has_result else [placeholder() for _ in call.present_outputs()]
            self._tell(self._observer.after, call)

    def begin_step(self, number: int) -> None:
        if number <= self._step:  # a reader could not tell the earlier tasks from the new ones
            self._memory, self._returned = Memory(), []
        self._counts.clear()
        self._step, self._tasks, self._has_new_names = number, 0, True

    def dispatch(self, operator: Operator, arguments: Arguments) -> Any:
        self._sites.label_last_outputs()
        args, kwargs = arguments
        if operator.computes_nothing:
            result = operator.function(*args, **kwargs)
            if operator.facts.allocates and (region := plain_region_of(result)):
                self._allocated.add(region.storage)
            if args and isinstance(args[0], torch.Tensor) and args[0].requires_grad:
                self._last_write(args[0], region_of(args[0]))
                self._sites.remember(tensors_in(result))
            return result
        device = kwargs.get("device")
        if not isinstance(device, torch.device) or device.type == "cpu":
            device = device_of(tensors_in([*args, *kwargs.values()]))
        if device.type != "cpu":
            self._accelerators.add(device)
            if is_recording_graph(device):  # nothing runs now, and a replay is noticed by itself
                return operator.function(*args, **kwargs)
        if self._in_flight and self._in_flight.is_delivered_by(operator, arguments):
            return operator.function(*args, **kwargs)
        return self._run(operator, arguments, device)

    def _tell(self, observe: Callable[[Call], None], call: Call) -> None:
        try:
            observe(call)
        except Exception as error:  # no failure of ours may reach the program
            self._observer.model_missed(f"{call.name} could not be read ({str(error).partition(chr(10))[0][:200]})")

    def _run(self, operator: Operator, arguments: Arguments, device: torch.device) -> Any:
        site = self._sites.current()
        optimizer = self._sites.optimizer_at(site)
        # An optimiser that updates all parameters at once is taken apart, so that it pairs with one that does not.
        parts = operator.parts(arguments) if optimizer is not None and operator.is_for_each else [arguments]
        with self.lock:
            if self._has_new_names:
                self._has_new_names = False
                self._names.look_at_model()
            begun = [
                self._begin(
                    operator, part, site if optimizer is None else self._update_site(optimizer, part, site), device
                )
                for part in parts
            ]

        result = operator.function(*arguments.args, **arguments.kwargs)

        for place, (part, own_site, inputs, written, call) in enumerate(begun):
            outputs = operator.outputs(result[place] if len(parts) > 1 and result else result, written)
            present = [each for each in outputs if each is not None]
            self._sites.remember([] if written else present, site)
            if call is None and are_views(present, inputs):
                continue
            with self.lock:
                ended = call or self._new_call(operator, part, own_site, device, inputs, written)
                ended.outputs = outputs
                self._end_call(ended, result)
        return result

    def _begin(
        self, operator: Operator, arguments: Arguments, site: Site, device: torch.device
    ) -> tuple[Arguments, Site, list[Any], list[Any], Call | None]:
        """Also what it reads and writes, and its call if the observer must see that before it runs."""
        inputs, written, call = operator.read(arguments), operator.written(arguments), None
        self.thread_watch.note_operator(inputs)
        for landed in self._in_flight.land(inputs + written) if self._in_flight else ():
            self._tell(self._observer.after, landed)
        is_distrusted = self._observer.distrusts(operator) and (inputs or operator.gives_tensors)
        if written or operator.is_collective or is_distrusted:
            call = self._new_call(operator, arguments, site, device, inputs, written)
            self._tell(self._observer.before, call)
        return arguments, site, inputs, written, call

    def _update_site(self, optimizer: torch.optim.Optimizer, arguments: Arguments, site: Site) -> Site:
        """That of the parameter which all its tensors belong to, or were computed from, if there is one."""
        regions = [*filter(None, map(region_of, tensors_in(arguments.args)))]

        def parameter_of(region: Region) -> str | None:
            if held := self._names.find(region):
                return held.parameter
            found = self._memory.last_write(region)
            return found[0].site.parameter if found else None

        if regions and not any(map(parameter_of, regions)):
            self._names.look_at_optimizer(optimizer)
        parameters = {*filter(None, map(parameter_of, regions))}
        if len(parameters) != 1:
            return site
        self._names.look_at_optimizer(optimizer, parameter := parameters.pop())  # its state is made on the way
        return Site(joined(parameter, "update"), site.source, parameter=parameter)

    def _note_return(self, path: str, result: Any) -> None:
        if os.getpid() != self._process:
            return
        if self.has_compiled_code and not path:
            show_results(result)
        with self.lock, torch._C.DisableTorchFunction():
            for index, region in enumerate(map(plain_region_of, values_in(result))):
                if region and (found := self._memory.last_write(region)):
                    self._returned.append((path, index, found))

    def _producer(self, index: int, found: tuple[_Writer, int, Reading]) -> Producer:
        writer, output, reading = found
        if self.has_compiled_code:  # its kernels use the same memory again, unseen
            reading = Reading.overlap
        return index, writer.task, output, reading, None if writer.step == self._step else writer.step

    def _new_call(
        self,
        operator: Operator,
        arguments: Arguments,
        site: Site,
        device: torch.device,
        inputs: list[Any],
        written: list[Any],
    ) -> Call:
        producers, names = [], []
        for index, tensor in enumerate(inputs):
            region = region_of(tensor)
            if found := self._last_write(tensor, region):
                producers.append(self._producer(index, found))
            if region and (held := self._names.find(region)):
                names.append((False, index, encoded(held.name_for(region))))
            elif (
                not found
                and region
                and region.storage in self._allocated
                and _fills_in(operator, index, tensor, written)
            ):
                names.append((False, index, encoded(unwritten_name)))
        for index, region in enumerate(map(region_of, written), operator.new_outputs):
            if region and (held := self._names.find(region)):
                names.append((True, index, encoded(held.name_for(region))))
        returned = [(encoded(path), self._producer(index, found)) for path, index, found in self._returned]
        self._returned.clear()

        label = _conversion(operator, arguments)
        kind = CallKind.conversion if label else CallKind.random if operator.is_random(arguments) else CallKind.compute
        if site.is_backward and operator.type == "add" and len(inputs) == 2:
            label, kind = "accumulate", CallKind.accumulation
        stem = joined(site.scope, label or operator.type)
        name = f"{stem}.{self._counts[stem]}"
        if self._scratch:
            with unobserved():
                inputs = [*map(self._scratch.result_in, inputs)]
        setting = operator.facts.lowered_as if any(each.dtype == torch.float32 for each in inputs) else None
        is_lowered = setting is not None and device.type != "cpu" and lowers_float32(device, setting)
        call = Call(
            operator,
            arguments,
            name,
            site,
            self._tasks,
            kind,
            inputs,
            written,
            producers,
            names,
            returned,
            device,
            is_lowered,
        )
        self._counts[stem] += 1
        self._tasks += 1
        return call

    def _last_write(self, tensor: torch.Tensor, region: Region | None) -> tuple[_Writer, int, Reading] | None:
        """An operator that worked in place, or an autograd.Function, got its node too late, so this labels it."""
        found = self._memory.last_write(region) if region else None
        if found and found[0].step == self._step and tensor.requires_grad and torch.is_grad_enabled():
            self._sites.label(tensor.grad_fn, found[0].site)
        return found

    def _end_call(self, call: Call, result: Any) -> None:
        operator, outputs = call.operator, call.present_outputs()
        if operator.facts.extent:
            with unobserved():
                call.outputs = results_in(operator, call.arguments, call.outputs)
        # Memory that was only filled, as by torch.zeros, may be for a kernel that is launched past the dispatcher.
        # What a collective or a non-blocking copy writes may arrive later.
        is_late = operator.is_collective or operator.argument("non_blocking", call.arguments)
        is_final = bool(call.inputs) and not is_late
        writer, regions = _Writer(self._step, call.task, call.site), []
        for index, (tensor, shown) in enumerate(zip(outputs, call.present_outputs(), strict=True)):
            if region := region_of(tensor):
                self._memory.write(region, writer, index, is_final and shown is tensor)
                regions.append(region)
            if shown is not tensor or self._scratch:
                self._scratch.note(tensor, shown)
        if operator.is_collective and regions:
            self._in_flight.add(call, operator, call.arguments, result, regions)
        else:
            self._tell(self._observer.after, call)
        for region in filter(None, map(region_of, call.also_written)):
            self._memory.write(region, writer, 0, is_final=False)


def _fills_in(operator: Operator, index: int, tensor: torch.Tensor, written: list[torch.Tensor]) -> bool:
    """A custom kernel's schema does not say whether it reads an argument that it writes."""
    if operator.namespace == "aten":
        return operator.facts.fills_in and index == 0
    return not operator.is_collective and any(tensor is each for each in written)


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
