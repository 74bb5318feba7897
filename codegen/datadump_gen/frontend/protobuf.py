"""Reads the `protobuf` section."""

from .. import model as m
from ..diagnostics import mistake
from . import grammar
from .document import Node
from .phrase import Parser, parse_value
from .scope import Scope

_TYPES: dict[str, m.ProtoType] = {**m.PROTO_NUMBERS, "string": m.String(), "bytes": m.Bytes()}


def _read_field(key: Node, node: Node, scope: Scope) -> m.ProtoField:
    record = node.record(grammar.PROTO_FIELD)
    parser = Parser(record.require("type"), scope)
    label = next((word for word in ("optional", "repeated") if parser.accept(word)), "")
    type_ = parser.named(_TYPES, m.Enum, m.ProtoMessage)
    if not parser.accept("@"):
        raise mistake(key.span, f"field '{key.text()}' has no number", "add one after the type, such as '@7'")
    number = parser.integer()
    parser.end()
    return m.ProtoField(key.text(), key.span, record.text("doc"), type_, number, label)


def fill_message(message: m.ProtoMessage, node: Node, scope: Scope) -> None:
    record = node.record(grammar.PROTO_MESSAGE)
    message.doc = record.text("doc")
    for key, value in record.require("fields").entries():
        with node.report.recovering(message):
            message.fields.append(_read_field(key, value, scope))
    if reserved := record.get("reserved"):
        message.reserved = [parse_value(each, scope, m.Int(4)) for each in reserved.items()]
    if limit := record.get("memory_limit"):
        message.memory_limit = parse_value(limit, scope, m.Int(4))
