"""A hex dump with the field beside each range of bytes."""

import json
from collections.abc import Iterator

from .. import model as m
from ..diagnostics import printable, shortened
from .errors import MessageError, path_text
from .text import describe
from .values import Sighting

_ROW = 16  # bytes
_MAX_VALUE = 60  # characters


def _rows(data: bytes, start: int, stop: int, label: str) -> Iterator[str]:
    for at in range(start, stop, _ROW):
        yield f"{at:08x}  {data[at : min(at + _ROW, stop)].hex(' '):{3 * _ROW}} {label * (at == start)}".rstrip()


def _label(seen: Sighting) -> str:
    name = path_text(seen.path).replace(".(", " (")
    if m.is_padding(seen.type) or isinstance(seen.type, m.Bytes):
        return name
    value = describe(seen.type, seen.value)
    is_name = isinstance(seen.type, m.Enumerated) and isinstance(value, str)
    text = value if is_name else shortened(json.dumps(value, ensure_ascii=False), _MAX_VALUE)
    return f"{name} = {printable(text)}" + (f" (0x{value:X})" if type(value) is int and value > 0xFFFF else "")


def listing(data: bytes, start: int, sightings: list[Sighting], error: MessageError | None) -> Iterator[str]:
    """The lines for what a parser saw from `start` on. After an error, the last ones show where it stopped."""
    reached = start
    for seen in sorted(sightings, key=lambda each: (each.start, each.stop)):
        if seen.start > reached:  # the end of a frame is read before its value
            break
        if seen.start == seen.stop and m.is_padding(seen.type):
            continue
        if seen.start < reached or seen.start == seen.stop:  # another bit field of the same word, or an empty value
            yield f"{'':{3 * _ROW + 10}} {_label(seen)}"
        else:
            yield from _rows(data, seen.start, seen.stop, _label(seen))
            reached = seen.stop
    if error:
        yield from _rows(data, reached, min(reached + _ROW, len(data)), "(not read)")
        yield f"{error.offset:08x}  error: {error} [{error.kind}]"
