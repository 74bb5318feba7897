"""Reads the `flatbuffers` section."""

import re

from .. import model as m
from ..diagnostics import mistake
from . import grammar
from .document import Node, Record
from .phrase import Parser
from .scope import Scope

_TYPES: dict[str, m.FlatType] = {**m.INTS, **m.FLOATS, "bool": m.Bool(), "string": m.String()}


def _read_default(parser: Parser, field: m.FlatField) -> int:
    if not isinstance(field.type, m.FlatScalar) or field.label:
        raise mistake(field.span, f"'{field.name}' cannot have a default", "only a plain number, bool or enum can")
    if isinstance(field.type, m.Enum):
        return parser.value(m.Enumerated(field.type, field.type.storage))
    return parser.value(m.INTS["i32"] if isinstance(field.type, m.Float) else field.type)


def _read_field(key: Node, node: Node, scope: Scope, *, in_table: bool) -> m.FlatField:
    record = node.record(grammar.FLAT_FIELD)
    parser = Parser(record.require("type"), scope)
    label = next((word for word in ("optional", "repeated") if parser.accept(word)), "")
    count = parser.size_argument(least=1) if not label and parser.accept("array") else 0
    type_ = parser.named(_TYPES, m.Enum, m.FlatStruct, m.FlatTable)
    field = m.FlatField(key.text(), key.span, record.text("doc"), type_, label, count)
    if in_table and parser.accept("="):
        field.default = _read_default(parser, field)
    field.flags = frozenset(parser.words(*(m.FLAT_FLAGS if in_table else ())))
    return field


def fill_composite(composite: m.FlatStruct | m.FlatTable, node: Node, scope: Scope) -> None:
    record = node.record(grammar.FLAT_COMPOSITE)
    composite.doc = record.text("doc")
    for key, value in record.require("fields").entries():
        with node.report.recovering(composite):
            composite.fields.append(_read_field(key, value, scope, in_table=isinstance(composite, m.FlatTable)))


def read_settings(record: Record, scope: Scope) -> None:
    schema = scope.schema
    if root := record.get("root"):
        schema.flat_root = scope.require(root.text(), root.span, m.FlatTable, "table")
        if schema.flat_root.schema is not schema:
            raise mistake(root.span, f"'{root.text()}' is declared in another file", "name a table of this one")
    if identifier := record.get("identifier"):
        if not re.fullmatch(r"\w{4}", identifier.text(), re.ASCII):
            raise mistake(identifier.span, "an identifier is four ASCII letters or digits", "write it like DEMO")
        if not root:
            raise mistake(identifier.span, "only a root has an identifier", "add 'root: <table>' beside it")
        schema.flat_identifier = identifier.text()
