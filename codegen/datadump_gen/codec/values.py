"""Messages as the parts of the codec hand them to each other.

Every scalar is an int, strings and bytes are bytes, and lists are lists. A struct is a dict by the names of its
fields and bit fields; a parsed one has its computed fields too. A run is a Frames.
"""

from dataclasses import dataclass
from typing import Any, TypeAlias

from .. import expression
from .. import model as m

Value: TypeAlias = Any
StructValue: TypeAlias = dict[str, Value]


@dataclass
class Entry:
    """One frame. If its tag is unknown, `value` is the frame struct itself."""

    tag: m.Tag | None
    value: Value


class Frames(list[Entry]):
    def first(self, tag: m.Tag) -> Entry | None:
        return next((entry for entry in self if entry.tag is tag), None)

    def put_in_order(self, run: m.Run) -> None:
        """The order of the C++ encoder, with unknown tags where it puts forwarded frames."""
        known: list[m.Tag | None] = [*run.accepted]
        known.insert(len(known) - run.accepted[-1].last, None)
        self.sort(key=lambda entry: known.index(entry.tag))


def slot(struct: StructValue, path: tuple[str, ...]) -> tuple[dict[str, Value], str]:
    """The dict and the key under which the member at `path` is kept, be it a field or a tag."""
    holder, key = struct, path[0]
    if key not in struct:
        for entry in (entry for each in struct.values() if isinstance(each, Frames) for entry in each):
            if entry.tag and entry.tag.name == path[0]:
                holder, key = vars(entry), "value"
                break
    return slot(holder[key], path[1:]) if path[1:] else (holder, key)


def holds(condition: m.Expression, struct: StructValue) -> bool | None:
    """None if the condition needs a member that `struct` lacks."""

    def read(reference: m.Reference) -> int:
        holder, key = slot(struct, reference.path)
        return int(holder[key])

    try:
        return bool(expression.evaluate(condition, read))
    except KeyError:
        return None
