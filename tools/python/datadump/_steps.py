"""The steps of a Recorder. The subscriber is in one at a time, while threads may be in several."""

import threading
from dataclasses import dataclass

from datadump import _native
from datadump._errors import Error


@dataclass(frozen=True, eq=False)
class Step:
    number: int


class Steps:
    """For one thread at a time."""

    def __init__(self, recording: _native.Recording) -> None:
        self._recording = recording
        self._open: dict[int, Step] = {}  # by thread
        self._entered: Step | None = None  # the subscriber's
        self._next = 0

    def begin(self, number: int | None) -> Step:
        """Begins one for this thread, in place of any that it is in."""
        thread = threading.get_ident()
        if self._open.keys() - {thread} and self._recording.follows_order():
            raise Error("another thread is in a step, and with opname_range or watcher_nodes steps cannot overlap")
        self._open[thread] = step = self._new(number)
        self._enter(step)
        return step

    def end(self, step: Step) -> None:
        self._open = {thread: each for thread, each in self._open.items() if each is not step}
        if self._entered is step:
            self._recording.end_step()
            self._entered = None

    def enter_own(self) -> None:
        """Puts the subscriber into the step that a record from this thread belongs to."""
        step = self._open.get(threading.get_ident())
        if step is None and len(self._open) > 1:
            numbers = " and ".join(str(each.number) for each in self._open.values())
            raise Error(f"steps {numbers} are open in other threads, so this one must begin its own with step()")
        self._enter(step or next(iter(self._open.values()), None) or self._entered or self._new(None))

    def _new(self, number: int | None) -> Step:
        step = Step(self._next if number is None else number)
        self._next = (step.number + 1) % 2**64
        return step

    def _enter(self, step: Step) -> None:
        if self._entered is not step:
            self._recording.end_step()
            self._recording.begin_step(step.number)
            self._entered = step
