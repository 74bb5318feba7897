"""What several passes need."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache
from typing import TypeVar

from .. import layout

T = TypeVar("T")


def clashes(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Each item whose key an earlier one has, as (earlier, later)."""
    owners: dict[Hashable, T] = {}
    for item in items:
        if (first := owners.setdefault(key(item), item)) is not item:
            yield first, item


@cache
def is_whole(composite: layout.Composite) -> bool:
    """Whether nothing in it was dropped after a mistake, so that its size means something."""
    return composite.complete and all(map(is_whole, layout.parts(composite)))
