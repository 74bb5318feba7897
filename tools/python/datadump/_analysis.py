"""`scan` and `compare`, for one run or for the ranks of a job."""

from __future__ import annotations

import functools
import importlib.util
import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, overload

from datadump import _native
from datadump._errors import warn_of
from datadump._filters import Filters, Names, encoded, native_filter, reusable
from datadump._jobs import JobComparison, JobScan
from datadump._loading import load
from datadump._ranks import run_one, run_ranks
from datadump._results import Comparison, Scan
from datadump._run import AnyPath, Tensors, Untyped, untyped

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from typing_extensions import Unpack

# Not Sequence, which a str is too.
_Path = TypeVar("_Path", bound=AnyPath)
Ranks: TypeAlias = list[_Path] | tuple[_Path, ...]


@overload
def scan(
    run: AnyPath,
    *,
    strict: bool = ...,
    html: AnyPath | None = ...,
    dtype: str | None = ...,
    shape: Sequence[int] | None = ...,
    executor: Executor | None = ...,
    **filters: Unpack[Filters],
) -> Scan: ...
@overload
def scan(
    run: Ranks[_Path],
    *,
    strict: bool = ...,
    dtype: str | None = ...,
    shape: Sequence[int] | None = ...,
    executor: Executor | None = ...,
    **filters: Unpack[Filters],
) -> JobScan: ...
def scan(
    run: AnyPath | Iterable[AnyPath],
    *,
    strict: bool = False,
    html: AnyPath | None = None,
    dtype: str | None = None,
    shape: Sequence[int] | None = None,
    executor: Executor | None = None,
    **filters: Unpack[Filters],
) -> Scan | JobScan:
    """Finds the first operator with NaN or Inf that matters, and says whether it made them. With `strict`, all matter.

    A list is one directory for each rank of a job. They are scanned by `executor`, or here one after the other, and
    the answer names the rank that went bad first.
    """
    work = functools.partial(
        _scan, filters=reusable(filters), strict=strict, html=_absolute(html), types=untyped(dtype, shape)
    )
    result: Scan | JobScan
    if isinstance(run, str | os.PathLike):
        result = run_one(executor, work, Path(run))
    else:
        if html is not None:
            raise ValueError("a report is of one run: scan that rank by itself, or save the result's table")
        paths = _paths_of(run)
        result = JobScan.merged(paths, run_ranks(executor, work, paths))
    warn_of(result.errors)
    return result


@overload
def compare(
    run: AnyPath,
    golden: AnyPath,
    *,
    graph: AnyPath | None = ...,
    metrics: str = ...,
    rtol: float | None = ...,
    atol: float | None = ...,
    allow_unpaired: bool = ...,
    crop: bool = ...,
    exclude: Names = ...,
    csv: AnyPath | None = ...,
    html: AnyPath | None = ...,
    dtype: str | None = ...,
    shape: Sequence[int] | None = ...,
    executor: Executor | None = ...,
    **filters: Unpack[Filters],
) -> Comparison: ...
@overload
def compare(
    run: Ranks[_Path],
    golden: AnyPath | Iterable[AnyPath],
    *,
    graph: AnyPath | None = ...,
    metrics: str = ...,
    rtol: float | None = ...,
    atol: float | None = ...,
    allow_unpaired: bool = ...,
    crop: bool = ...,
    exclude: Names = ...,
    dtype: str | None = ...,
    shape: Sequence[int] | None = ...,
    executor: Executor | None = ...,
    **filters: Unpack[Filters],
) -> JobComparison: ...
def compare(
    run: AnyPath | Iterable[AnyPath],
    golden: AnyPath | Iterable[AnyPath],
    *,
    graph: AnyPath | None = None,
    metrics: str = "basic",
    rtol: float | None = None,
    atol: float | None = None,
    allow_unpaired: bool = False,
    crop: bool = False,
    exclude: Names = (),
    csv: AnyPath | None = None,
    html: AnyPath | None = None,
    dtype: str | None = None,
    shape: Sequence[int] | None = None,
    executor: Executor | None = None,
    **filters: Unpack[Filters],
) -> Comparison | JobComparison:
    """Finds the operator where `run` leaves `golden`. The keywords are the options of `datadump compare`.

    A list is one directory for each rank of a job, as for `scan`. `golden` is then a list as long, or one for all.
    """
    for name, tolerance in ("rtol", rtol), ("atol", atol):
        if tolerance is not None and not tolerance >= 0:
            raise ValueError(f"{name}: {tolerance} is not a number of 0 or more")
    options = (metrics, rtol, atol, _absolute(graph), _absolute(csv), _absolute(html))
    work = functools.partial(
        _compare,
        filters=reusable(filters),
        options=options,
        allow_unpaired=allow_unpaired,
        excluded=encoded(exclude),
        crop=crop,
        types=untyped(dtype, shape),
    )
    result: Comparison | JobComparison
    if isinstance(run, str | os.PathLike):
        if not isinstance(golden, str | os.PathLike):
            raise TypeError("a list of golden runs needs a list of runs")
        result = run_one(executor, work, Path(run), Path(golden))
    else:
        if csv is not None or html is not None:
            raise ValueError("a report is of one run: compare that rank by itself, or save the result's table")
        paths = _paths_of(run)
        goldens = [Path(golden)] * len(paths) if isinstance(golden, str | os.PathLike) else _paths_of(golden)
        if len(goldens) != len(paths):
            raise ValueError(f"there are {len(paths)} ranks and {len(goldens)} golden runs")
        result = JobComparison.merged(paths, run_ranks(executor, work, paths, goldens))
    warn_of(result.errors)
    return result


_Options: TypeAlias = tuple[str, float | None, float | None, Path | None, Path | None, Path | None]


def _scan(run: Path, filters: Filters, strict: bool, html: Path | None, types: Untyped) -> Scan:
    return load(Scan, json.loads(_native.scan(run, native_filter(filters), strict, html, types)))


def _compare(
    run: Path,
    golden: Path,
    filters: Filters,
    options: _Options,
    allow_unpaired: bool,
    excluded: list[bytes],
    crop: bool,
    types: Untyped,
) -> Comparison:
    answer, tensors = _native.compare(
        run, golden, native_filter(filters), *options, allow_unpaired, excluded, crop, types, _find_runner
    )
    return load(Comparison, json.loads(answer), allow_unpaired=allow_unpaired, tensors=tensors)


def _find_runner(is_accused: bool) -> Callable[..., Any] | None:
    """What runs a suspect again. PyTorch takes seconds to import, so a mere doubt does not do that."""
    if sys.modules.get("torch") is None and not (is_accused and importlib.util.find_spec("torch")):
        return None
    try:
        from datadump.torch._rerun import run_again
    except (ImportError, OSError):  # a comparison needs no PyTorch, so it does without one that is broken
        return None
    return run_again


def _paths_of(ranks: Iterable[AnyPath]) -> list[Path]:
    if isinstance(ranks, Tensors):
        raise TypeError("give the run, with filters as keywords, in place of a selection")
    paths = [Path(rank) for rank in ranks]
    if not paths:
        raise ValueError("the list of ranks is empty")
    return paths


def _absolute(path: AnyPath | None) -> Path | None:
    return None if path is None else Path(path).absolute()
