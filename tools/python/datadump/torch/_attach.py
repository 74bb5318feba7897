"""`datadump capture`, inside one process of the program: it finds the model, and captures it when it is asked to."""

from __future__ import annotations

import contextlib
import functools
import logging
import multiprocessing.util
import os
import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from datadump._errors import Error
from datadump.torch._capture import Capture, recording_for
from datadump.torch._compiler import telling_of_replays
from datadump.torch._finder import Finder
from datadump.torch._hooks import on_module_calls, rest_during
from datadump.torch._paths import name_of
from datadump.torch._tracer import rank

_POLL = 0.2  # seconds
_inherited: list[object] = []  # from the parent of a fork, whose files they would close


@dataclass(frozen=True)
class Request:
    """The flags of the command."""

    notes: Path  # where it looks for what to tell the user
    directory: Path
    switch: Path | None = None
    data: str | None = None
    model: str | None = None
    weights: bool = True
    steps: list[str] = field(default_factory=list)
    layers: list[str] = field(default_factory=list)

    @staticmethod
    def read(notes: Path) -> Request:
        entries = [each.partition("=") for each in os.fsdecode((notes / "request").read_bytes()).split("\0")]
        one = {name: value for name, _, value in entries}
        steps, layers = ([value for name, _, value in entries if name == each] for each in ("steps", "layers"))
        switch = Path(one["switch"]) if "switch" in one else None
        return Request(
            notes,
            Path(one["directory"]),
            switch,
            one.get("data"),
            one.get("model"),
            "no_weights" not in one,
            steps,
            layers,
        )

    def is_on(self) -> bool:
        return self.switch is None or self.switch.exists()

    def tell(self, kind: str, subject: object, sentence: str | None) -> None:
        """In the place of this process's last sentence on the subject. The command may have ended."""
        path = self.notes / f"{kind}-{os.getpid()}-{subject}"
        with contextlib.suppress(OSError):
            path.unlink() if sentence is None else path.write_text(sentence, errors="backslashreplace")

    def claim_directory(self, own_rank: int | None) -> Path:
        """Of several processes that have one rank, or none, each but the first gets one of its own."""
        name, claim = "" if own_rank is None else f"rank{own_rank}", self.notes / f"claim-{own_rank}"
        with contextlib.suppress(FileExistsError):
            claim.symlink_to(str(os.getpid()))
        return self.directory / ("" if str(claim.readlink()) == str(os.getpid()) else f"process{os.getpid()}") / name


class _Switched(Capture):
    """It begins inside a hook of the model, and takes steps only while its switch is on."""

    def __init__(self, model: torch.nn.Module, request: Request) -> None:
        own = rank() if rank() is not None or "WORLD_SIZE" not in os.environ else int(os.environ.get("RANK", "0"))
        self._request, self._name, self._directory = request, name_of(model), request.claim_directory(own)
        steps = ",".join(request.steps) or None
        recording = recording_for(model, self._directory, own or 0, request.data, request.layers or None, steps)
        super().__init__(model, recording, request.weights, reach="program")
        self.tracer = self._tracer
        self._is_paused = self._has_seen_model = False
        self._captured, self._last_captured = 0, -1  # steps
        self._last_call = time.monotonic()
        self._start(self._tracer.following())
        threading.Thread(target=self._poll, name="datadump", daemon=True).start()

    def module_called(self, module: torch.nn.Module, is_model: bool) -> None:
        with self._tracer.lock:
            self._has_seen_model |= is_model
            self._last_call = time.monotonic()
            if is_model or not self._has_seen_model:  # else it is a part of the step, as a head may be
                self._switch(self._request.is_on() and self.report is None)
            if self._is_paused:
                return
            super().module_called(module, is_model)
            if not self._tracer.is_idle and self._last_captured != self._step:
                self._captured, self._last_captured = self._captured + 1, self._step
                steps = f"{self._captured} step{'s' * (self._captured > 1)}"
                self._request.tell("captured", id(self), f"captured {steps} of {self._name} in {self._directory}")
                if self.has_tokens:
                    self._request.tell("tokens", 0, "it has some")

    def close(self) -> None:
        with self._tracer.lock, contextlib.suppress(Error):  # each failure has been logged
            if self.report is None:
                self._tracer.presence.leave()
                self.__exit__(None)

    def _switch(self, is_on: bool) -> None:
        if is_on and self._is_paused:
            self._begin_step(self._step + 1)
            self._has_called = False
        elif not is_on and not self._is_paused:
            self._end_step(is_last=True)
            self._tracer.begin_step(self._step, is_idle=True)
        self._is_paused = not is_on

    def _poll(self) -> None:
        """A server may never be called again, and is ended by a signal. So whenever it rests, its run is made whole."""
        while self.report is None:
            time.sleep(_POLL)
            with self._tracer.lock:
                if self.report or self._tracer.presence.outermost or time.monotonic() - self._last_call < _POLL:
                    continue
                if not self._request.is_on():
                    self._switch(False)
                if not self._waiting:
                    self._recording.flush()


class _ToNotes(logging.Handler):
    def __init__(self, request: Request) -> None:
        super().__init__()
        self._request, self._count = request, 0

    def emit(self, record: logging.LogRecord) -> None:
        self._count += 1
        self._request.tell("note", self._count, f"{record.levelname.lower()}: {record.getMessage()}")


def _guarded(method: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(method)
    def guarded(self: Attachment, *args: Any) -> None:
        try:
            method(self, *args)
        except Exception as error:  # no failure of ours may reach the program
            self.fail(error)

    return guarded


class Attachment:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._finder = Finder(request.model)
        self._capture: _Switched | None = None
        self._has_failed = self._knows_graphs = False
        self._lock = threading.RLock()
        self._stack = contextlib.ExitStack()
        self._stack.enter_context(on_module_calls(self._enter, self._leave))
        os.register_at_fork(after_in_child=functools.partial(_after_fork, weakref.ref(self)))

    def close(self) -> None:
        self._end_capture()
        self._stack.close()

    def fail(self, error: Exception) -> None:
        self._has_failed = True
        logging.getLogger("datadump").error("the capture has stopped: %s", error)
        if self._capture:
            self._capture.model_missed(f"the capture stopped ({error})")
            self._capture.tracer.is_idle = True

    def forget_parent(self) -> None:
        _inherited.append(self._capture)
        self._capture, self._lock = None, threading.RLock()

    @_guarded
    def _enter(self, module: torch.nn.Module, args: object) -> None:
        if self._has_failed:
            return
        if self._finder.enter(module):
            self._end_capture()
            self._note_model()
        if self._capture is None and self._finder.is_of_model(module) and not self._begin_capture():
            rest_during(module)
        if self._capture:
            self._capture.tracer.enter_module(module, args)

    @_guarded
    def _leave(self, module: torch.nn.Module, args: object, output: object) -> None:
        self._finder.leave(module)
        if self._capture:
            self._capture.tracer.leave_module(module, args, output)

    @_guarded
    def _note_replay(self) -> None:
        """The graph may be a whole step, in which no module is called."""
        model = self._finder.model()
        if self._has_failed or model is None or not self._begin_capture() or not self._capture:
            return
        if self._capture.tracer.presence.outermost is None:
            self._capture.module_called(model, True)
        self._capture.tracer.notice_replay()

    def _note_model(self) -> None:
        if (model := self._finder.model()) is not None and self._request.switch:
            self._request.tell(
                "note", "off", f"{name_of(model)} was called only while {self._request.switch} did not exist"
            )
        if not self._knows_graphs:  # only now is the device's module there
            self._knows_graphs = True
            self._stack.enter_context(telling_of_replays(self._note_replay))

    def _begin_capture(self) -> bool:
        """Unless it has begun. Returns whether there is one."""
        with self._lock:
            if self._capture is None and self._request.is_on() and (model := self._finder.model()) is not None:
                self._capture = _Switched(model, self._request)
                self._request.tell("note", "off", None)
                # Unlike atexit, this also runs in a child of multiprocessing.
                multiprocessing.util.Finalize(None, self._end_capture, exitpriority=0)
            return self._capture is not None

    def _end_capture(self) -> None:
        with self._lock:
            if capture := self._capture:
                self._capture = None
                capture.close()


def _after_fork(attachment: weakref.ref[Attachment]) -> None:
    if own := attachment():
        own.forget_parent()


def attach(notes: str) -> None:
    request, log = Request.read(Path(notes)), logging.getLogger("datadump")
    log.addHandler(_ToNotes(request))
    log.propagate = False
    _inherited.append(Attachment(request))
