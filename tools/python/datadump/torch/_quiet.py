"""Keeping our own work on tensors from the program's warnings and from its modes."""

from __future__ import annotations

import contextlib
import threading
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes


class _Messages(threading.local):
    """Stands in a filter for the pattern of messages, and fits all or none, for each thread by itself.

    Both of its functions are built in, so no other thread gets a turn while one walks through the filters.
    """

    match: Callable[[str], object] = callable  # no text is


_messages = _Messages()
_FILTER: Any = ("ignore", _messages, Warning, None, 0)


@contextlib.contextmanager
def unobserved() -> Iterator[None]:
    """No dispatch mode sees it, whether ours or the user's, and autograd does not."""
    with _disable_current_modes(), torch.no_grad():
        yield


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """catch_warnings() would silence other threads too, and make Python forget which warnings it has shown."""
    filters: Any = warnings.filters
    filters.insert(0, _FILTER)
    before, _messages.match = _messages.match, id
    try:
        with torch._C.DisableTorchFunction():
            yield
    finally:
        _messages.match = before
        with contextlib.suppress(ValueError):  # another thread has reset the filters
            filters.remove(_FILTER)
