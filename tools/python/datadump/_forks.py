"""Locks that a fork never splits: the child would inherit one that no thread of its own can release."""

import os
import threading
import weakref
from _thread import RLock

_locks: weakref.WeakSet[RLock] = weakref.WeakSet()
_held: list[RLock] = []
_guard = threading.RLock()  # of the two above


def lock_for_forks() -> RLock:
    """A fork waits until no other thread holds it, so the child finds whatever it guards in order."""
    lock = threading.RLock()
    with _guard:
        _locks.add(lock)
    return lock


def _acquire_all() -> None:
    _guard.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _guard.release()


os.register_at_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)
