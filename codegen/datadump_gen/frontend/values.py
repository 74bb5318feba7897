"""Reads the sections that declare values: `constants`, `enums` and `mappings`."""

import re

from .. import model as m
from ..diagnostics import mistake
from . import grammar
from .document import Node, Record
from .phrase import Parser, parse_int_type, parse_type, parse_value
from .scope import Scope


def read_constant(key: Node, node: Node, scope: Scope) -> m.Constant:
    record = node.record(grammar.CONSTANT)
    heading = key.text(), key.span, record.text("doc"), scope.schema
    if text := record.get("text"):
        return m.Constant(*heading, m.String(), text.text())
    phrase = Parser(record.require("type"), scope).phrase("=")
    if not isinstance(phrase.type, m.Int) or not isinstance(phrase.computed, m.Number):
        raise mistake(node.span, "a constant needs an integer type and a value", "write 'u32 = 5', or {text: ...}")
    return m.Constant(*heading, phrase.type, phrase.computed.value)


def _read_attribute(key: Node, node: Node, scope: Scope) -> m.Attribute:
    record = node.record(grammar.ATTRIBUTE)
    parser = Parser(record.require("type"), scope)
    optional = parser.accept("optional")
    type_ = parser.phrase().type
    if not isinstance(type_, m.Scalar | m.String):
        raise mistake(node.span, "an attribute cannot have this type", "use an integer, bool, string or enum")
    return m.Attribute(key.text(), key.span, record.text("doc"), type_, optional)


def _read_enum_value(enum: m.Enum, key: Node, record: Record, number: int, scope: Scope) -> m.EnumValue:
    if not enum.storage.accepts(number):
        raise mistake(key.span, f"{number} does not fit in {enum.storage.name}", "use a wider type")
    value = m.EnumValue(key.text(), key.span, record.text("doc"), number)
    for attribute in enum.attributes:
        if node := record.get(attribute.name) if attribute.optional else record.require(attribute.name):
            type_ = attribute.type
            parsed = node.text() if isinstance(type_, m.String) else parse_value(node, scope, type_)
            value.attributes[attribute.name] = parsed
    return value


def read_enum(key: Node, node: Node, scope: Scope) -> m.Enum:
    record = node.record(grammar.ENUM)
    storage = parse_int_type(
        record.require("type"), scope, "take the next wider one, which a narrower bit field may hold"
    )
    enum = m.Enum(key.text(), key.span, record.text("doc"), scope.schema, storage, record.flag("open"))
    enum.attributes = [_read_attribute(*entry, scope) for entry in record.entries("attributes")]
    values = record.require("values")
    if not values.raw.value:
        raise mistake(key.span, f"enum '{enum.name}' has no values", "list at least one under 'values'")
    if values.is_list:
        for number, name in enumerate(values.items()):
            with node.report.recovering(enum):
                enum.values.append(_read_enum_value(enum, name, Record(name, {}), number, scope))
        return enum
    for name, body in values.entries():
        with node.report.recovering(enum):
            details = body.record(grammar.ENUM_VALUE, [attribute.name for attribute in enum.attributes])
            number = parse_value(details.require("value"), scope, storage)
            enum.values.append(_read_enum_value(enum, name, details, number, scope))
    return enum


def read_mapping(key: Node, node: Node, scope: Scope) -> m.Mapping:
    record = node.record(grammar.MAPPING)
    source = scope.require(record.require("from").text(), record.require("from").span, m.Enum, "enum")
    target = parse_type(record.require("to"), scope)
    if not isinstance(target, m.Int | m.Enumerated):
        raise mistake(record.require("to").span, "a mapping cannot give this type", "use an integer or an enum")
    mapping = m.Mapping(key.text(), key.span, record.text("doc"), scope.schema, source, target)
    mapping.include = record.text("include")
    if not re.fullmatch(r"[\w./+-]*", mapping.include, re.ASCII):
        raise mistake(record.require("include").span, "this is not a header's name", "write it bare: cerrno")

    def read_case(name: Node, result: Node) -> m.Case:
        symbol = mapping.include and isinstance(target, m.Int) and re.fullmatch(r"[A-Z][A-Z0-9_]*", result.text())
        return m.Case(name.text(), name.span, "", result.text() if symbol else parse_value(result, scope, target))

    for name, result in record.require("cases").entries():
        with node.report.recovering(mapping):
            mapping.cases.append(read_case(name, result))
    if unlisted := record.get("unlisted"):
        mapping.unlisted = read_case(unlisted, unlisted)
    return mapping
