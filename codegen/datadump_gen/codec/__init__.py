"""A second implementation of every schema's codec, which interprets the model instead of generating code."""

from functools import cache

from .. import layout
from .. import model as m
from ..diagnostics import UsageError, suggest
from . import protobuf, protobuf_text, text, writer
from .errors import DescriptionError, MessageError
from .parser import parse
from .text import Description

__all__ = ["Description", "DescriptionError", "MessageError", "decode", "encode", "find_message"]


MAX_LEAST_VALUES = 1 << 22  # a megabyte of structs that hold one byte each stays below this


@cache
def find_message(schema: m.Schema, name: str | None = None) -> m.Message:
    """The message of that name in the schema or its imports; by default the root, or the only message."""
    message = _named_message(schema, name)
    structs = (
        [each for each in layout.reachable(message) if isinstance(each, m.Struct)]
        if isinstance(message, m.Struct)
        else []
    )
    if vast := next((each for each in structs if layout.least_values(each) > MAX_LEAST_VALUES), None):
        raise UsageError(f"even the smallest '{vast.name}' holds more than {MAX_LEAST_VALUES:,} values")
    return message


def _named_message(schema: m.Schema, name: str | None) -> m.Message:
    if name is not None:
        structs = {
            each.name: each for file in schema.closure for each in file.declarations if isinstance(each, m.Message)
        }
        if name not in structs:
            raise UsageError(f"{schema.path} has no struct '{name}'; {suggest(name, structs)}")
        return structs[name]
    candidates = [schema.root] if schema.root else layout.all_messages(schema)
    if not candidates and schema.flatbuffers:
        raise UsageError(
            f"{schema.path} describes FlatBuffers: give its generated .fbs to 'flatc --json' or '--binary'"
        )
    if not candidates:
        raise UsageError(f"{schema.path} declares no struct, so it describes no message")
    if len(candidates) > 1:
        names = ", ".join(each.name for each in candidates)
        raise UsageError(f"{schema.path} has no root; choose a message with --type: {names}")
    return candidates[0]


def decode(schema: m.Schema, data: bytes, type: str | None = None) -> Description:
    """The text form of a message, ready for json.dumps(). Raises MessageError."""
    message = find_message(schema, type)
    if isinstance(message, m.ProtoMessage):
        return protobuf_text.describe(message, protobuf.parse(message, bytes(data)))
    return text.describe(message, parse(message, bytes(data)))


def encode(schema: m.Schema, description: Description, type: str | None = None) -> bytes:
    """The bytes of a message. Raises DescriptionError, or MessageError for what a parser would refuse."""
    message = find_message(schema, type)
    if isinstance(message, m.ProtoMessage):
        data = protobuf.write(message, protobuf_text.interpret(message, description))
        protobuf.parse(message, data)
        return data
    data = writer.write(message, text.interpret(message, description))
    parse(message, data)
    return data
