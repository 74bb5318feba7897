"""Turns what PyTorch dispatches into named calls with their producers, for a capture or a check to observe."""

from __future__ import annotations

import contextlib
import os
import threading
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch

from datadump import _native
from datadump._native import CallKind
from datadump.torch._call import Call, Observer
from datadump.torch._collectives import InFlight
from datadump.torch._compiler import CAN_RUN_COMPILED, hide_from_compiler, observing, swap_compiler
from datadump.torch._devices import device_of, is_recording_graph, lowers_float32
from datadump.torch._hooks import on_module_calls, rest_during
from datadump.torch._memory import plain_region_of, region_of
from datadump.torch._mode import Mode
from datadump.torch._names import Names
from datadump.torch._operators import Arguments, Operator, are_views, operator_of, tensors_in, values_in
from datadump.torch._paths import joined
from datadump.torch._presence import Presence, Reach
from datadump.torch._quiet import unobserved
from datadump.torch._scratch import Scratch, results_in
from datadump.torch._shortcut import plan_for
from datadump.torch._sites import OUTSIDE, Site, Sites
from datadump.torch._tensors import placeholder
from datadump.torch._threads import ThreadWatch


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

    def __init__(
        self, model: torch.nn.Module | None, observer: Observer, reach: Reach = "thread", follows_weights: bool = False
    ) -> None:
        super().__init__()
        hide_from_compiler(Tracer.__torch_dispatch__)
        self.lock = threading.RLock()  # autograd has a thread for each device
        self.names = Names(model)
        self.sites = Sites(model, self._note_return)
        self.thread_watch = ThreadWatch(model, self.sites.paths, observer.model_missed)
        self.presence = Presence(self, reach, self.thread_watch)
        self.has_compiled_code = False
        self._model = weakref.ref(model) if model is not None else lambda: None
        self._observer = observer
        self._has_new_names = True  # the model may, since they were last looked at
        self._calls = _native.Calls(self.names, follows_weights)
        self._shortcut: _native.Shortcut | None = None
        self._in_flight: InFlight[Call] = InFlight()
        self._scratch = Scratch()
        self._accelerators: set[torch.device] = set()  # that the program has used

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        """From now on, on this thread."""
        self.thread_watch.followed.add(threading.get_ident())
        with on_module_calls(self.enter_module, self.leave_module), self.following(), self:
            yield

    @contextlib.contextmanager
    def following(self) -> Iterator[None]:
        """From the next call of the model on. The caller tells it of modules."""
        with self.sites.following(), self.thread_watch.watching(), observing():
            yield

    def add_shortcut(self, recording: _native.CallRecording, weight_of: Callable[[torch.Tensor], Any]) -> None:
        """Plain operators on the host then go straight into `recording`, and not to the observer.

        The collector cannot see a cycle through the library, so `weight_of` must not keep this tracer alive.
        """
        weakly: Any = weakref.proxy(self)
        record = partial(Tracer._record_late, weakly)
        self._shortcut = _native.Shortcut(
            self._calls, self.sites.sources, recording, plan_for, record, weight_of, self.lock
        )

    def enter_module(self, module: torch.nn.Module, _args: object) -> None:
        if self.sites.is_outermost(module) and os.getpid() == self._process and self.presence.admits(module):
            self.sites.callers.add(threading.get_ident())
            self._observer.module_called(module, "" in (self.sites.paths.of(module) or ()))
            self.presence.begin_call()
            if self.is_idle:
                self.thread_watch.note_model()
                rest_during(module)
        self.sites.enter_module(module)
        if not self.is_idle:
            self.thread_watch.enter_module(module)

    def leave_module(self, module: torch.nn.Module, _args: object, output: object) -> None:
        self.sites.leave_module(module, output)
        if not self.is_idle:
            self.thread_watch.leave_module(module, output)
        if self.presence.outermost is module and self.presence.end_call():
            self._calls.note_gap(False)

    def is_recording_graph(self) -> bool:
        return any(map(is_recording_graph, self._accelerators))

    def notice_compiled_call(self) -> None:
        model = self._model()
        if model is not None and model._compiled_call_impl and self.sites.current().scope == OUTSIDE:
            self._observer.module_called(model, True)  # its hooks are compiled away
        self.has_compiled_code = True
        self._calls.note_compiled_code()
        if not CAN_RUN_COMPILED:
            self._observer.model_missed("this PyTorch is too old to run compiled code under a dispatch mode")

    def notice_replay(self) -> None:
        self._observer.model_missed("a device replayed a graph")

    def end_step(self) -> None:
        for call, has_result in self._in_flight.land_all():
            call.outputs = call.outputs if has_result else [placeholder() for _ in call.present_outputs()]
            self._tell(self._observer.after, call)

    def begin_step(self, number: int, is_idle: bool) -> None:
        if self.is_idle:
            self._calls.note_gap(True)
        self._calls.begin_step(number)
        self.is_idle, self._has_new_names = is_idle, True
        self._open_shortcut()

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # PyTorch's way would cost a tenth of a small kernel

    def __torch_dispatch__(
        self, function: Any, types: tuple[Any, ...], args: tuple[Any, ...] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        compiler = swap_compiler(None)
        try:
            kwargs = kwargs or {}
            if self._shortcut and not types and (scope := self.sites.scope_without_autograd()) is not None:
                result = self._shortcut.run(function, args, kwargs, scope)
                if result is not NotImplemented:
                    return result
            return self.take(function, types, args, kwargs)
        finally:
            swap_compiler(compiler)

    def dispatch(self, operator: Operator, arguments: Arguments) -> Any:
        self.sites.label_last_outputs()
        args, kwargs = arguments
        if operator.computes_nothing:
            result = operator.function(*args, **kwargs)
            if operator.facts.allocates and _native.is_tensor_with_storage(result):
                self._calls.note_allocated(result)
            if args and isinstance(args[0], torch.Tensor) and args[0].requires_grad:
                self._label(args[0])
                self.sites.remember(tensors_in(result))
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
        return self._run(operator, arguments, device, operator.function)

    def _open_shortcut(self) -> None:
        if self._shortcut:
            is_busy = self._has_new_names or self._in_flight or self._scratch or self._accelerators
            self._shortcut.may_record = not (is_busy or self.is_idle or self.thread_watch.unread_weights)

    def _record_late(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> None:
        """What the shortcut has run and cannot record."""
        if self.is_observing():
            self._run(operator_of(function), Arguments(args, kwargs), torch.device("cpu"), lambda *_, **__: result)

    def _tell(self, observe: Callable[[Call], None], call: Call) -> None:
        try:
            observe(call)
        except Exception as error:  # no failure of ours may reach the program
            self._observer.model_missed(f"{call.name} could not be read ({str(error).partition(chr(10))[0][:200]})")

    def _run(self, operator: Operator, arguments: Arguments, device: torch.device, kernel: Callable[..., Any]) -> Any:
        site = self.sites.current()
        optimizer = self.sites.optimizer_at(site)
        # An optimiser that updates all parameters at once is taken apart, so that it pairs with one that does not.
        parts = operator.parts(arguments) if optimizer is not None and operator.is_for_each else [arguments]
        with self.lock:
            if self._has_new_names:
                self._has_new_names = False
                self.names.look_at_model()
            begun = [
                self._begin(
                    operator, part, site if optimizer is None else self._update_site(optimizer, part, site), device
                )
                for part in parts
            ]

        result = kernel(*arguments.args, **arguments.kwargs)

        for place, (part, own_site, inputs, written, call) in enumerate(begun):
            outputs = operator.outputs(result[place] if len(parts) > 1 and result else result, written)
            present = [each for each in outputs if each is not None]
            self.sites.remember([] if written else present, site)
            if call is None and are_views(present, inputs):
                continue
            with self.lock:
                ended = call or self._new_call(operator, part, own_site, device, inputs, written)
                ended.outputs = outputs
                self._end_call(ended, result)
        self._open_shortcut()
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
        tensors = [*filter(region_of, tensors_in(arguments.args))]

        def parameter_of(tensor: torch.Tensor) -> str | None:
            owner = self.names.find(tensor) or self._calls.writer_of(tensor)[0]
            return owner.parameter if owner else None

        if tensors and not any(map(parameter_of, tensors)):
            self.names.look_at_optimizer(optimizer)
        parameters = {*filter(None, map(parameter_of, tensors))}
        if len(parameters) != 1:
            return site
        self.names.look_at_optimizer(optimizer, parameter := parameters.pop())  # its state is made on the way
        return Site(joined(parameter, "update"), site.source, parameter=parameter)

    def _note_return(self, path: str, result: Any) -> None:
        if self.is_idle or os.getpid() != self._process:
            return
        if self.has_compiled_code and not path:
            show_results(result)
        with self.lock, torch._C.DisableTorchFunction():
            self._calls.note_return(path, result)

    def _new_call(
        self,
        operator: Operator,
        arguments: Arguments,
        site: Site,
        device: torch.device,
        inputs: list[Any],
        written: list[Any],
    ) -> Call:
        for each in inputs:
            self._label(each)
        label, kind = operator.label_of(arguments)
        if site.is_backward and operator.type == "add" and len(inputs) == 2:
            label, kind = "accumulate", CallKind.accumulation
        setting = operator.facts.lowered_as if device.type != "cpu" else None
        is_lowered = bool(
            setting and any(each.dtype == torch.float32 for each in inputs) and lowers_float32(device, setting)
        )
        filled_in = operator.filled_in(inputs, written) if written else []
        declaration = self._calls.declare(
            operator.signature,
            tuple(arguments.args),
            arguments.kwargs,
            inputs,
            written,
            site,
            label,
            kind,
            filled_in,
            is_lowered,
        )
        if self._scratch:
            with unobserved():
                inputs = [*map(self._scratch.result_in, inputs)]
        return Call(operator, arguments, declaration, site, kind, inputs, written, device, is_lowered)

    def _label(self, tensor: torch.Tensor) -> None:
        """An operator that worked in place, or an autograd.Function, got its node too late."""
        if tensor.requires_grad and torch.is_grad_enabled():
            site, is_of_this_step = self._calls.writer_of(tensor)
            if is_of_this_step:
                self.sites.label(tensor.grad_fn, site)

    def _end_call(self, call: Call, result: Any) -> None:
        operator, outputs = call.operator, call.present_outputs()
        if operator.facts.extent:
            with unobserved():
                call.outputs = results_in(operator, call.arguments, call.outputs)
        # Memory that was only filled, as by torch.zeros, may be for a kernel that is launched past the dispatcher.
        # What a collective or a non-blocking copy writes may arrive later.
        is_late = operator.is_collective or operator.argument("non_blocking", call.arguments)
        is_final = bool(call.inputs) and not is_late
        for index, (tensor, shown) in enumerate(zip(outputs, call.present_outputs(), strict=True)):
            self._calls.note_output(call.declaration, tensor, index, is_final and shown is tensor)
            if shown is not tensor or self._scratch:
                self._scratch.note(tensor, shown)
        if operator.is_collective and (regions := [*filter(None, map(region_of, outputs))]):
            self._in_flight.add(call, operator, call.arguments, result, regions)
        else:
            self._tell(self._observer.after, call)
        for each in call.also_written:
            self._calls.note_output(call.declaration, each, 0, False)
