"""Reads the sections that describe bytes on the wire: `structs` and `tlvs`."""

from dataclasses import replace

from .. import model as m
from ..diagnostics import Note, SchemaError, mistake, suggest
from .document import Node, Record, long_form
from .phrase import TAG_FLAGS, Parser, parse_expression, parse_int_type, parse_value
from .scope import Scope
from .unions import UNION_KEYS, read_union

_BIT_ORDERS = ("lsb_first", "msb_first")


def _read_bit_field(key: Node, node: Node, scope: Scope) -> m.BitField:
    """Rules follow the type if one is declared, as in `Kind = data`, and else the width, as in `9 = size(value)`."""
    record = long_form(node, "width", "type")
    parser = Parser(record.require("width"), scope)
    width = parser.value(m.Int(4))
    if not 1 <= width <= 64:
        raise mistake(node.span, f"a bit field cannot be {width} bits wide", "use a width of 1..64")
    narrowest = m.Int(next(size for size in (1, 2, 4, 8) if width <= size * 8))
    member = m.BitField(key.text(), key.span, record.text("doc"), narrowest, width)
    member.reserved = record.text("type") == "reserved"
    if declared := record.get("type"):
        parser.end()
        if member.reserved:
            return member
    phrase = Parser(declared, scope).phrase("=") if declared else parser.rules(narrowest, "in", "=")
    if not isinstance(phrase.type, m.Scalar) or (declared and isinstance(phrase.type, m.Int)):
        hint = "use bool, an enum or 'reserved'; without a type it is an unsigned number"
        raise mistake((declared or node).span, "a bit field cannot have this type", hint)
    member.type, member.computed = phrase.type, phrase.computed
    if isinstance(member.computed, m.SizeOf) and member.type == replace(
        narrowest, allowed=((member.computed.bias, narrowest.max),)
    ):
        member.type = replace(narrowest, allowed=((member.computed.bias, member.mask),))
    return member


def _read_bits(key: Node, record: Record, scope: Scope) -> m.Bits:
    word = parse_int_type(record.require("bits"), scope)
    orders = [order for order in _BIT_ORDERS if record.get(order)]
    if word.signed or len(orders) != 1:
        hint = "write {bits: u16, lsb_first: {name: width, ...}}, or msb_first"
        raise mistake(key.span, "bit fields need an unsigned word and one order", hint)
    members = [_read_bit_field(*entry, scope) for entry in record.entries(orders[0])]
    used = 0
    for member in members if orders[0] == "lsb_first" else reversed(members):
        member.shift, used = used, used + member.width
    if missing := word.size * 8 - used:
        hint = f"add 'spare: {{width: {missing}, type: reserved}}'" if missing > 0 else "narrow them or widen the word"
        raise mistake(key.span, f"the bit fields take {used} bits, but {word.name} has {word.size * 8}", hint)
    return m.Bits(word, tuple(members))


def _read_field(struct: m.Struct, key: Node, node: Node, scope: Scope) -> m.Field:
    record = long_form(node, "type", "bits", *_BIT_ORDERS, *UNION_KEYS)
    heading = key.text(), key.span, record.text("doc")
    if any(record.get(each) for each in ("bits", *_BIT_ORDERS)):
        return m.Field(*heading, _read_bits(key, record, scope))
    if any(record.get(each) for each in UNION_KEYS):
        return m.Field(*heading, read_union(struct, key, record, scope))
    phrase = Parser(record.require("type"), scope).phrase("in", "nonempty", "=")
    return m.Field(*heading, phrase.type, phrase.computed)


def _limit_counts(struct: m.Struct) -> None:
    """A count without a range of its own gets the one that its lists have room for."""
    for each in struct.unpacked:
        if isinstance(each.computed, m.CountOf) and isinstance(each.type, m.Int) and not each.type.allowed:
            most = min(m.number_type(each).intervals[0][1], struct.capacity(each.computed))
            each.type = replace(each.type, allowed=((0, most),))


def fill_struct(struct: m.Struct, node: Node, scope: Scope) -> None:
    record = node.record(("doc", "size", "fields", "checks"))
    struct.doc = record.text("doc")
    for key, value in record.require("fields").entries():
        with node.report.recovering(struct):
            struct.fields.append(_read_field(struct, key, value, scope))
    _limit_counts(struct)
    for key, value in record.entries("checks"):
        with node.report.recovering():
            check = long_form(value, "rule")
            condition = parse_expression(check.require("rule"), scope)
            struct.checks.append(m.Check(key.text(), key.span, check.text("doc"), condition))
    if size := record.get("size"):
        struct.pins.append(m.Pin(parse_value(size, scope, m.Int(4)), size.span))


def _read_frame(node: Node, scope: Scope) -> m.Struct:
    frame = scope.require(node.text(), node.span, m.Struct, "struct")
    if not frame.complete:
        raise SchemaError
    if not frame.can_be_frame:
        hint = "a frame has an integer 'tag', a 'value' of bytes, and otherwise only numbers and padding"
        raise mistake(node.span, f"'{frame.name}' cannot be a frame", hint, Note(frame.span, "declared here"))
    return frame


def _read_frame_flags(frame: m.Struct, tag: Record, scope: Scope) -> dict[str, int]:
    types = {each.name: each.type for each in frame.frame_flags if isinstance(each.type, m.Scalar)}
    values = dict.fromkeys(types, 0)
    for key, node in tag.entries("flags"):
        if key.text() not in types:
            raise mistake(key.span, f"{frame.name} has no flag '{key.text()}'", suggest(key.text(), types))
        values[key.text()] = parse_value(node, scope, types[key.text()])
    return values


def _read_tag(run: m.Run, key: Node, node: Node, scope: Scope) -> m.Tag:
    record = long_form(node, "type", "flags")
    phrase = Parser(record.require("type"), scope).phrase("@", "in", "nonempty", *TAG_FLAGS, tag_type=run.tag_type)
    if phrase.tag is None:
        raise mistake(key.span, f"tag '{key.text()}' has no number", "add one after the type, such as '@7'")
    flags = {flag: flag in phrase.flags for flag in TAG_FLAGS}
    frame_flags = _read_frame_flags(run.frame, record, scope)
    return m.Tag(key.text(), key.span, record.text("doc"), phrase.type, phrase.tag, **flags, frame_flags=frame_flags)


def _read_demand(run: m.Run, key: Node, node: Node, scope: Scope) -> m.Demand:
    tags = {tag.name: tag for tag in run.accepted}
    if key.text() not in tags:
        if not run.complete:
            raise SchemaError
        raise mistake(key.span, f"{run.name} has no tag '{key.text()}'", suggest(key.text(), tags))
    words = Parser(node, scope).words("required", "nonempty", "refused")
    return m.Demand(tags[key.text()], key.span, "required" in words, "nonempty" in words, "refused" in words)


def fill_run(run: m.Run, node: Node, scope: Scope) -> None:
    """Needs the structs filled in: the frame says how a tag is spelled."""
    run.frame = m.Struct("", run.span, "", run.schema, complete=False)  # until the real one is known
    record = node.record(("doc", "frame", "unknown", "forwarding", "tags", "reserved", "when"))
    run.doc = record.text("doc")
    run.frame = _read_frame(record.require("frame"), scope)
    for key, value in record.require("tags").entries():
        with node.report.recovering(run):
            run.tags.append(_read_tag(run, key, value, scope))
    for key, value in record.entries("when"):
        with node.report.recovering():
            demands = [_read_demand(run, *entry, scope) for entry in value.entries()]
            run.whens.append(m.When(parse_expression(key, scope), key.span, demands))
    if reserved := record.get("reserved"):
        run.reserved = [parse_value(each, scope, run.tag_type) for each in reserved.items()]
    run.forwarding = record.flag("forwarding")
    if unknown := record.get("unknown"):
        run.unknown = unknown.choice("skip", "keep", "refuse")
