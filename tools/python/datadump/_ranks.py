"""Running one piece of work for each rank, on any executor. Paths go out, and results come back."""

from __future__ import annotations

import concurrent.futures
import functools
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import TypeVar

from datadump._errors import Error

Result = TypeVar("Result")


def run_one(executor: Executor | None, work: Callable[..., Result], *paths: Path) -> Result:
    return work(*paths) if executor is None else _submit(executor, work, paths).result()


def run_ranks(executor: Executor | None, work: Callable[..., Result], *lists: Sequence[Path]) -> list[Result | str]:
    """For each rank, the result of work(its path of each list), or why there is none. Raises if no rank has one."""
    ranks = list(zip(*lists, strict=True))
    futures: list[Future[Result]] = []
    try:
        if executor is not None:
            futures.extend(_submit(executor, work, paths) for paths in ranks)
        calls = [future.result for future in futures] or [functools.partial(work, *paths) for paths in ranks]
        outcomes = [_outcome(call) for call in calls]
    except BaseException:  # such as Ctrl-C
        for future in futures:
            future.cancel()
        raise

    if all(isinstance(outcome, BaseException) for outcome in outcomes):
        assert isinstance(outcomes[0], BaseException)
        raise outcomes[0]
    return [_reason(outcome) if isinstance(outcome, BaseException) else outcome for outcome in outcomes]


def _submit(executor: Executor, work: Callable[..., Result], paths: Sequence[Path]) -> Future[Result]:
    # A worker has its own working directory.
    try:
        return executor.submit(_call, work, [path.absolute() for path in paths], uuid.uuid4().hex)
    except concurrent.futures.BrokenExecutor as error:  # a worker died on an earlier rank
        failed: Future[Result] = Future()
        failed.set_exception(error)
        return failed


def _call(work: Callable[..., Result], paths: Sequence[Path], _unique: str) -> Result:
    """Dask takes calls with equal arguments for one, but the files may have changed in between."""
    return work(*paths)


def _outcome(call: Callable[[], Result]) -> Result | Exception:
    try:
        return call()
    except Exception as error:  # each executor has its own for a worker that died
        return error


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}"
