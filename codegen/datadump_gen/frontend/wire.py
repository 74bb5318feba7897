"""Reads the sections that describe bytes on the wire: `structs` and `tlvs`."""

from dataclasses import replace

from .. import model as m
from ..diagnostics import Note, SchemaError, mistake, suggest
from . import grammar
from .document import Node, Record
from .phrase import TAG_FLAGS, Parser, parse_expression, parse_int_type, parse_value
from .scope import Scope
from .unions import UNION_KEYS, read_union

_BIT_ORDERS = ("lsb_first", "msb_first")


def _read_bit_field(key: Node, node: Node, scope: Scope) -> m.BitField:
    """Rules follow the type if one is declared, as in `Kind = data`, and else the width, as in `9 = size(value)`."""
    record = node.record(grammar.BIT_FIELD)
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
    phrase = Parser(declared, scope).phrase("in", "=") if declared else parser.rules(narrowest, "in", "=")
    if not isinstance(phrase.type, m.Scalar) or m.storage(phrase.type).fourcc:
        hint = "use an integer, bool, an enum or 'reserved'; without a type it is an unsigned number"
        raise mistake((declared or node).span, "a bit field cannot have this type", hint)
    member.type, member.computed = phrase.type, phrase.computed
    return member


def _read_bits(key: Node, record: Record, scope: Scope) -> m.Bits:
    word = parse_int_type(
        record.require("bits"), scope, "split the word where a byte ends, or join it with its neighbour"
    )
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
    record = node.record(grammar.FIELD)
    heading = key.text(), key.span, record.text("doc")
    if any(record.get(each) for each in ("bits", *_BIT_ORDERS)):
        return m.Field(*heading, _read_bits(key, record, scope))
    if any(record.get(each) for each in UNION_KEYS):
        return m.Field(*heading, read_union(struct, key, record, scope))
    phrase = Parser(record.require("type"), scope).phrase("in", "nonempty", "=")
    return m.Field(*heading, phrase.type, phrase.computed)


def _apply_counts(struct: m.Struct) -> None:
    counted = {
        name for each in struct.unpacked if isinstance(each.computed, m.CountOf) for name in each.computed.targets
    }
    for each in struct.fields:
        if each.name in counted and isinstance(each.type, m.Repeated):
            each.type = m.CountedApart(each.type.item)


def _limit_measures(struct: m.Struct) -> None:
    """A count or length without a range of its own gets the one in which it means something."""
    for each in struct.unpacked:
        if isinstance(each.computed, m.CountOf | m.SizeOf) and isinstance(each.type, m.Int) and not each.type.allowed:
            [(low, high)] = m.number_type(each).intervals
            if isinstance(each.computed, m.CountOf):
                meant = 0, min(high, struct.capacity(each.computed))
            else:
                meant = each.computed.least_for(0), min(high, m.Int(8).max // each.computed.unit)
            if meant != (low, high):
                each.type = replace(each.type, allowed=(meant,))


def fill_struct(struct: m.Struct, node: Node, scope: Scope) -> None:
    record = node.record(grammar.STRUCT)
    struct.doc = record.text("doc")
    for key, value in record.require("fields").entries():
        with node.report.recovering(struct):
            struct.fields.append(_read_field(struct, key, value, scope))
    _apply_counts(struct)
    _limit_measures(struct)
    for key, value in record.entries("checks"):
        with node.report.recovering():
            check = value.record(grammar.CHECK)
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
    record = node.record(grammar.TAG)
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
    record = node.record(grammar.TLV)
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
        run.unknown = unknown.choice(*grammar.UNKNOWN_TAGS.choices)
