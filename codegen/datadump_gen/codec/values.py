"""Messages as the parts of the codec hand them to each other.

Every scalar is an int, strings and bytes are bytes, and lists are lists. A struct is a dict by the names of its
fields and bit fields; a parsed one has its computed fields too. A run is a Frames, a union a Choice, and a
float the integer with its bits.
"""

import struct as binary
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from .. import expression
from .. import model as m
from .errors import Steps

Value: TypeAlias = Any
StructValue: TypeAlias = dict[str, Value]


@dataclass
class Entry:
    """One frame. If its tag is unknown, `value` is the frame struct itself."""

    tag: m.Tag | None
    value: Value
    flags: dict[str, int] | None = None  # those that take the place of the tag's own

    def frame(self) -> StructValue:
        """The value of the frame struct, with that of a known tag in place of its bytes."""
        if not self.tag:
            return dict(self.value)
        return {"tag": self.tag.number, "value": self.value, **self.tag.frame_flags, **(self.flags or {})}


@dataclass(slots=True)
class Choice:
    alternative: m.Alternative
    value: Value


@dataclass(slots=True)
class Sighting:
    """A number, string or gap that a parser read, and where."""

    start: int
    stop: int
    path: Steps
    type: m.Type
    value: Value


class Frames(list[Entry]):
    def first(self, tag: m.Tag) -> Entry | None:
        return next((entry for entry in self if entry.tag is tag), None)

    def put_in_order(self, run: m.Run) -> None:
        """The order of the C++ encoder, with unknown tags where it puts forwarded frames."""
        order = run.write_order
        self.sort(key=lambda entry: order.index(entry.tag))


def packing(type_: m.Scalar | m.Float) -> binary.Struct:
    storage = type_.bits if isinstance(type_, m.Float) else m.storage(type_)
    code = {1: "b", 2: "h", 4: "i", 8: "q"}[storage.size]
    return binary.Struct((">" if storage.big_endian else "<") + (code if storage.signed else code.upper()))


def slot(struct: StructValue, path: tuple[str, ...]) -> tuple[dict[str, Value], str]:
    """The dict and the key under which the member at `path` is kept, be it a field or a tag."""
    holder, key = struct, path[0]
    if key not in struct:
        for entry in (entry for each in struct.values() if isinstance(each, Frames) for entry in each):
            if entry.tag and entry.tag.name == path[0]:
                holder, key = vars(entry), "value"
                break
    return slot(holder[key], path[1:]) if path[1:] else (holder, key)


def value_at(struct: StructValue, reference: m.Reference) -> int:
    holder, key = slot(struct, reference.path)
    return int(holder[key])


def _getter(reference: m.Reference) -> Callable[[StructValue], int]:
    name, is_direct = reference.path[0], len(reference.path) == 1
    return lambda struct: struct[name] if is_direct and name in struct else value_at(struct, reference)


def judge(condition: m.Expression) -> Callable[[StructValue], bool | None]:
    """What tells whether a struct meets the condition, or gives None if that needs a member which the struct lacks."""
    evaluate = expression.compiled(condition, _getter)

    def passes(struct: StructValue) -> bool | None:
        try:
            return bool(evaluate(struct))
        except KeyError:
            return None

    return passes


def holds(condition: m.Expression, struct: StructValue) -> bool | None:
    return judge(condition)(struct)
