"""Reads the sections that describe a C interface: `abi` and `functions`."""

import re

from .. import model as m
from ..diagnostics import mistake
from . import grammar
from .document import Node, Record
from .phrase import Parser, parse_type, parse_value
from .scope import Scope

_POINTER_SIZES = {"lp64": 8, "ilp32": 4}


def _read_signature(record: Record, scope: Scope) -> m.Signature:
    args = [m.Field(key.text(), key.span, "", parse_type(value, scope)) for key, value in record.entries("args")]
    returns = record.get("returns")
    return m.Signature(tuple(args), parse_type(returns, scope) if returns else m.Opaque("void"))


def _read_field(key: Node, node: Node, scope: Scope, *, in_overlay: bool = False) -> m.Field:
    record = node.record(grammar.OVERLAY_MEMBER if in_overlay else grammar.ABI_FIELD)
    heading = key.text(), key.span, record.text("doc")
    if record.get("one_of"):
        members = tuple(_read_field(*entry, scope, in_overlay=True) for entry in record.entries("one_of"))
        if not members:
            raise mistake(key.span, f"'{key.text()}' has no members", "list them under 'one_of'")
        field = m.Field(*heading, m.Overlay(members))
    elif record.get("args") or record.get("returns"):
        field = m.Field(*heading, _read_signature(record, scope), nonzero=True)
    else:
        rules = () if in_overlay else ("=", "nonnull", "nonzero")
        phrase = Parser(record.require("type"), scope).phrase(*rules)
        field = m.Field(*heading, phrase.type, phrase.computed, nonzero=bool(phrase.flags))
    if since := record.get("since"):
        field.since = parse_value(since, scope, m.Int(1))
    return field


def fill_abi_struct(struct: m.AbiStruct, node: Node, scope: Scope) -> None:
    record = node.record(grammar.ABI_STRUCT)
    struct.doc = record.text("doc")
    for key, value in record.require("fields").entries():
        with node.report.recovering(struct):
            struct.fields.append(_read_field(key, value, scope))
    if size := record.get("size"):
        for data_model, pin in size.record(grammar.ABI_SIZES).values.items():
            struct.pins.append(m.Pin(parse_value(pin, scope, m.Int(4)), pin.span, _POINTER_SIZES[data_model]))


def read_function(key: Node, node: Node, scope: Scope) -> m.Function:
    record = node.record(grammar.FUNCTION)
    symbol = record.get("symbol") or key
    if not re.fullmatch(r"[A-Za-z_]\w*", symbol.text(), re.ASCII):
        raise mistake(symbol.span, f"'{symbol.text()}' is not a C name", "use letters, digits and underscores")
    signature = _read_signature(record, scope)
    return m.Function(key.text(), key.span, record.text("doc"), scope.schema, signature, symbol.text())
