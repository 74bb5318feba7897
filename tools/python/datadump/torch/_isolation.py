"""Calling a function so that nothing but its result outlasts it: in a forked child that can reach nothing outside."""

from __future__ import annotations

import gc
import os
import random
import sys
from collections.abc import Callable
from typing import TypeVar

import torch

from datadump import _native
from datadump._native import Ending

Result = TypeVar("Result")

_REASONS = {
    Ending.finished: "its result cannot be brought back from another process",
    Ending.unconfined: "this system cannot run it apart from the program",
    Ending.reached_outside: "it uses a file, socket, device or process, which a second run must not",
    Ending.wrote_shared_memory: "it writes shared memory or uses a device's, which a second run must not",
    Ending.drew_entropy: "it is random",
    Ending.crashed: "it crashes when it is run apart from the program",
    Ending.timed_out: "it does not end when it is run apart from the program",
}


class StoppedError(Exception):
    """The child gave no result. Its text is the reason."""

    def __init__(self, ending: Ending) -> None:
        super().__init__(_REASONS[ending])
        self.has_timed_out = ending == Ending.timed_out


def isolated(work: Callable[[], Result], seconds: float) -> Result:
    """`work` sees the memory as it is now, on one thread. torch.save must take its result; if it raises, it crashed."""
    numbers = random.getstate()
    torch.get_num_threads()  # PyTorch sets it at a thread's first use, which must not undo the child's setting

    def as_child() -> None:
        random.setstate(numbers)  # a fork seeds it anew
        gc.disable()  # the finalisers of the program's garbage may use files
        sys.dont_write_bytecode = True
        torch.save(work(), file)
        file.flush()

    try:
        descriptor = os.memfd_create("datadump")
    except OSError:
        raise StoppedError(Ending.unconfined) from None
    with os.fdopen(descriptor, "w+b") as file:
        if (ending := _native.run_isolated(as_child, descriptor, seconds)) != Ending.finished:
            raise StoppedError(ending)
        file.seek(0)
        try:
            result: Result = torch.load(file, weights_only=True, mmap=False)
        except Exception:  # such as a subclass of Tensor, whose code would run here
            raise StoppedError(Ending.finished) from None
        return result
