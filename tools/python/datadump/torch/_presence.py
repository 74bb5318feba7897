"""Puts a tracer on the threads that call the model, and takes it off for a call that it is not to see.

A dispatch mode belongs to one thread, and only that thread can change it. So all of this happens in the model's hooks.
"""

from __future__ import annotations

import threading
from typing import Literal, TypeAlias

import torch
from torch.utils._python_dispatch import _get_current_dispatch_mode_stack, _pop_mode, _push_mode

from datadump.torch._mode import Mode
from datadump.torch._threads import ThreadWatch

# Only the thread that has entered it; also the model's calls on any other; or also what those do between the calls.
Reach: TypeAlias = Literal["thread", "calls", "program"]


class _Stay:
    """PyTorch would release the mode of a thread that ends after Python has let go of that, which can crash an exit."""

    def __init__(self, mode: Mode) -> None:
        self._mode, self._thread = mode, threading.get_ident()

    def __del__(self) -> None:
        if threading.get_ident() == self._thread and _get_current_dispatch_mode_stack()[-1:] == [self._mode]:
            _pop_mode()


class Presence:
    def __init__(self, mode: Mode, reach: Reach, watch: ThreadWatch) -> None:
        self.outermost: torch.nn.Module | None = None  # of the call that is running
        self._mode, self._reach, self._watch = mode, reach, watch
        self._lock = threading.Lock()
        self._caller: threading.Thread | None = None  # of that call
        self._undoes = False  # what its beginning has done
        self._thread = threading.local()

    def admits(self, module: torch.nn.Module) -> bool:
        """Whether this thread's call is to be followed. If so, begin_call() is due."""
        is_here = threading.get_ident() in self._watch.followed or self._mode in _get_current_dispatch_mode_stack()
        if not is_here and (self._reach == "thread" or self._watch.is_seen_by_another(module)):
            return False
        with self._lock:
            if self._caller in (None, threading.current_thread()):
                self.outermost, self._caller = module, threading.current_thread()
                return True
        if not self._mode.is_idle:
            self._watch.on_miss("the model ran on two threads at once")
        return False

    def begin_call(self) -> None:
        stack = _get_current_dispatch_mode_stack()
        is_here = self._mode in stack
        self._undoes = False
        if is_here != self._mode.is_idle or (is_here and stack[-1] is not self._mode):
            return
        self._change()
        # The end of inference mode, or of the program's own dispatch mode, restores what its beginning found.
        self._undoes = self._reach != "program" or len(stack) > is_here or torch.is_inference_mode_enabled()
        if not self._undoes and not is_here:
            self._thread.stay = self._thread.__dict__.get("stay") or _Stay(self._mode)

    def end_call(self) -> bool:
        """For `outermost`. Returns whether what this thread does next goes unobserved."""
        if self._caller is not threading.current_thread():
            return False
        has_left = self._undoes and not self._change()
        self.outermost = self._caller = None
        return has_left

    def leave(self) -> None:
        """If the mode has stayed on this thread."""
        self._thread.stay = None

    def _change(self) -> bool:
        """Returns whether the mode is here now."""
        if _get_current_dispatch_mode_stack()[-1:] == [self._mode]:
            self._watch.followed.discard(threading.get_ident())
            _pop_mode()
            return False
        self._watch.followed.add(threading.get_ident())
        _push_mode(self._mode)
        return True
