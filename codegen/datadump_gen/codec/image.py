"""Messages inside a larger file, such as the entries of a queue in a memory image."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count as count_up
from itertools import islice

from .. import layout
from .. import model as m
from ..diagnostics import UsageError
from . import parser, protobuf, protobuf_text, text
from .errors import Steps
from .text import Description
from .values import Sighting


@dataclass(frozen=True)
class Extent:
    """Which messages of a file are read. By default one fills it."""

    offset: int | None = None  # a message starts here, and other bytes may follow it
    repeat: bool = False  # messages follow each other to the end of the file
    count: int | None = None  # or until there are so many


def read_messages(
    message: m.Message, data: bytes, extent: Extent, seen: list[Sighting] | None = None
) -> Iterator[Description]:
    """Raises MessageError at the first that is invalid; its offset counts from the start of `data`."""
    start = extent.offset or 0
    if start > len(data):
        raise UsageError(f"offset {start} is past the end of the file, which has {len(data)} bytes")
    if extent.repeat and (
        isinstance(message, m.ProtoMessage) or layout.is_greedy(message) or not layout.min_size(message)
    ):
        raise UsageError(f"a {message.name} does not say where it ends, so it cannot repeat")
    if isinstance(message, m.ProtoMessage):
        yield protobuf_text.describe(message, protobuf.parse(message, data, start, seen))
        return
    source, read = parser.Input(data, start, seen=seen), parser.reader(message)
    for index in islice(count_up(), extent.count if extent.repeat else 1):
        if extent.repeat and extent.count is None and source.at == len(data):
            return
        source.origin = source.at
        path: Steps = (index,) if extent.repeat else ()
        value = parser.fill(read, source, len(data), path) if extent == Extent() else read(source, len(data), path)
        yield text.describe(message, value)
