"""The keywords that choose tensors."""

import operator
import os
from collections.abc import Iterable
from typing import Literal, SupportsIndex, TypeAlias, TypedDict, cast

from datadump import _native

Names: TypeAlias = str | Iterable[str]
Numbers: TypeAlias = SupportsIndex | str | Iterable[SupportsIndex]


class Filters(TypedDict, total=False):
    """A name may have the wildcards * and ?. Numbers may be a range, a list, or text such as "0,5,10-20"."""

    op: Names | None
    op_type: Names | None
    model: Names | None
    step: Numbers | None
    device: Numbers | None
    side: Literal["input", "output"] | None
    index: int | None


def native_filter(filters: Filters) -> _native.Filter:
    if unknown := filters.keys() - Filters.__annotations__.keys():
        raise TypeError(f"unexpected keyword {min(unknown)!r}; the filters are {', '.join(Filters.__annotations__)}")
    index = filters.get("index")
    if index is not None and operator.index(index) < 0:
        raise ValueError(f"index: {index} is negative")
    return _native.Filter(
        _names("op", filters.get("op")),
        _names("op_type", filters.get("op_type")),
        _names("model", filters.get("model")),
        _ranges(filters.get("step")),
        _ranges(filters.get("device")),
        filters.get("side"),
        index,
    )


def reusable(filters: Filters) -> Filters:
    """The same with iterators run out, so that it can be used for several runs and be pickled. It is also checked."""
    kept: dict[str, object] = {
        key: list(value) if isinstance(value, Iterable) and not isinstance(value, str | range) else value
        for key, value in filters.items()
    }
    settled = cast(Filters, kept)
    native_filter(settled)
    return settled


def encoded(names: Names) -> list[bytes]:
    return [os.fsencode(name) for name in ([names] if isinstance(names, str) else names)]


def _names(keyword: str, names: Names | None) -> list[bytes]:
    if names is None:
        return []
    patterns = encoded(names)
    if not patterns:  # to the library, an empty list means no restriction
        raise ValueError(f"{keyword}: the list is empty")
    return patterns


def _ranges(numbers: Numbers | None) -> str | None:
    if numbers is None or isinstance(numbers, str):
        return numbers
    if isinstance(numbers, range) and numbers.step == 1 and numbers:
        return f"{numbers[0]}-{numbers[-1]}"
    listed = cast(Iterable[SupportsIndex], numbers if isinstance(numbers, Iterable) else [numbers])
    return ",".join(str(operator.index(number)) for number in listed)
