"""Protobuf messages: only what proto3 can say, and no more nesting than an error's path has room for."""

from collections.abc import Iterator

from .. import model as m
from ..diagnostics import Diagnostic, Note
from .common import clashes
from .wire import MAX_DEPTH, MAX_FIXED_SIZE, too_deep

MAX_FIELD_NUMBER = (1 << 29) - 1
_KEPT_BY_PROTOBUF = range(19000, 20000)


def _depth(message: m.ProtoMessage, known: dict[m.ProtoMessage, int]) -> int:
    """How many names and indexes the path of an error inside the message can have."""
    if message not in known:
        below = (
            (each, _depth(each.type, known) if isinstance(each.type, m.ProtoMessage) else 0) for each in message.fields
        )
        known[message] = max((1 + each.repeated + depth for each, depth in below), default=0)
    return known[message]


def _is_usable(number: int) -> bool:
    return 1 <= number <= MAX_FIELD_NUMBER and number not in _KEPT_BY_PROTOBUF


def _is_proto3(enum: m.Enum) -> bool:
    return enum.storage.name == "i32" and enum.by_value(0) is not None


def _check_field(message: m.ProtoMessage, field: m.ProtoField) -> Iterator[Diagnostic]:
    if field.number in message.reserved:
        hint = "old messages may still hold it with another meaning: take an unused number"
        yield Diagnostic(field.span, f"field number {field.number} is reserved", hint)
    if isinstance(enum := field.type, m.Enum) and enum.complete and not _is_proto3(enum):
        hint = "give it 'type: i32' and a value 0, or declare the field as int32"
        yield Diagnostic(field.span, f"{enum.name} is not a protobuf enum", hint, Note(enum.span, "declared here"))


def check_protobuf(schema: m.Schema) -> Iterator[Diagnostic]:
    depths: dict[m.ProtoMessage, int] = {}
    for message in schema.protobuf:
        numbers = [
            *((each.number, each.span) for each in message.fields),
            *((n, message.span) for n in message.reserved),
        ]
        for number, span in numbers:
            if not _is_usable(number):
                hint = f"use 1..{MAX_FIELD_NUMBER}, but not 19000..19999"
                yield Diagnostic(span, f"protobuf does not allow field number {number}", hint)
        for field in message.fields:
            yield from _check_field(message, field)
        for first, second in clashes(message.fields, lambda each: each.number):
            text = f"field number {second.number} is used twice"
            yield Diagnostic(second.span, text, "give it an unused number", Note(first.span, "first used here"))
        for first, second in clashes(message.fields, lambda each: each.name.replace("_", "")):
            text = f"protobuf cannot tell '{second.name}' from '{first.name}'"
            yield Diagnostic(second.span, text, "rename one", Note(first.span, "the other is here"))
        if _depth(message, depths) > MAX_DEPTH:
            yield too_deep(message)
        elif message.footprint > MAX_FIXED_SIZE:
            yield Diagnostic(message.span, f"'{message.name}' takes more than 1 MiB when empty", "use repeated fields")
