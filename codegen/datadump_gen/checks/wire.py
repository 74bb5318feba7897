"""Structs and runs: every value must have an extent that a parser can find."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from .. import layout, spelling
from .. import model as m
from ..diagnostics import Diagnostic, Note
from .common import clashes, is_whole
from .computed import check_computed, unit_problem

MAX_DEPTH = 24  # the steps that ddgen::Error has room for
MAX_FIXED_SIZE = 1 << 20
MAX_TAGS = 256


@cache
def _depth(type_: m.Type) -> int:
    """How many names and indexes the path of an error inside the type can have."""
    if isinstance(type_, m.Wrapper):
        return _depth(type_.item) + (not isinstance(type_, m.Sized | m.NonEmpty))
    if isinstance(type_, m.Struct):
        return max((_depth(each.type) + (not m.run_of(each.type)) for each in type_.fields), default=0)
    if isinstance(type_, m.Union):
        return max(_depth(each.type) for each in type_.alternatives)
    if isinstance(type_, m.Run):
        return max([3, *(_depth(tag.type) + 1 + tag.many for tag in type_.tags)])
    return 0


def too_deep(composite: m.Declaration) -> Diagnostic:
    return Diagnostic(composite.span, f"'{composite.name}' is nested more than {MAX_DEPTH} deep", "flatten it")


def _check_type(owner: m.Field | m.Tag | m.Alternative) -> Iterator[Diagnostic]:
    inner = m.innermost(owner.type)
    if not all(is_whole(leaf) for leaf in m.leaves(inner) if isinstance(leaf, layout.Composite)):
        return
    if isinstance(inner, m.Run) and not (isinstance(owner, m.Field) and m.run_of(owner.type)):
        hint = f"declare a struct with the one field 'tags: {inner.name}', and use that"
        yield Diagnostic(owner.span, "a TLV must be a field of a struct", hint)
    elif m.is_padding(inner) and (inner is not owner.type or not isinstance(owner, m.Field)):
        yield Diagnostic(owner.span, "padding must be a field of its own", "use 'array(N) u8' for plain bytes")
    for layer in m.layers(owner.type):
        if isinstance(layer, m.Pointer | m.Opaque | m.AbiStruct):
            message = f"'{spelling.phrase(layer)}' has no form on the wire"
            yield Diagnostic(owner.span, message, "use it under 'abi'; an address on the wire is a u64")
            return
        if isinstance(layer, m.Sized) and m.run_of(layer) and isinstance(layer.item, m.Sized):
            yield Diagnostic(owner.span, "a TLV can have only one length", "remove one 'sized'")
        if isinstance(layer, m.Upto) and (layer is not owner.type or not isinstance(owner, m.Field)):
            yield Diagnostic(owner.span, "'upto' must be a field of its own", "put it in a struct with its count")
        elif isinstance(layer, m.Upto) and not layout.fixed_size(layer.item):
            message = f"'{spelling.phrase(layer.item)}' has no fixed size, so no room can be kept for it"
            yield Diagnostic(owner.span, message, "use 'counted' instead")
        if isinstance(layer, m.Array | m.Counted | m.CountedApart | m.Repeated) and not isinstance(inner, m.Run):
            item = spelling.phrase(layer.item)
            if layout.is_greedy(layer.item):
                yield Diagnostic(owner.span, f"'{item}' has no end, so it cannot repeat", f"write 'sized(u32) {item}'")
            elif not layout.min_size(layer.item):
                yield Diagnostic(owner.span, f"'{item}' can take no bytes, so it cannot repeat", "remove the list")
    if layout.min_size(owner.type) > MAX_FIXED_SIZE:
        yield Diagnostic(owner.span, f"'{owner.name}' takes more than 1 MiB", "use a counted list instead of arrays")


def _check_bits(bits: m.Bits) -> Iterator[Diagnostic]:
    for member in bits.named:
        room = member.storable
        if isinstance(member.type, m.Int) and member.type.size * 8 < member.width:
            yield Diagnostic(member.span, f"{member.type.name} is narrower than {member.width} bits", "widen its type")
        elif isinstance(member.type, m.Int) and any(end not in room for each in member.type.allowed for end in each):
            message = f"the range of '{member.name}' does not fit in {member.width} bits"
            yield Diagnostic(member.span, message, f"keep it within {room[0]}..{room[-1]}")
        if isinstance(member.type, m.Bool) and member.width != 1:
            yield Diagnostic(member.span, f"a bool takes one bit, not {member.width}", "set the width to 1")
        if isinstance(member.type, m.Enumerated):
            enum = member.type.enum
            if enum.storage.max < (1 << member.width) - 1:
                yield Diagnostic(member.span, f"{enum.name} is narrower than {member.width} bits", "widen its type")
            for value in enum.values:
                if not 0 <= value.value < 1 << member.width:
                    message = f"{enum.name}.{value.name} does not fit in {member.width} bits"
                    yield Diagnostic(member.span, message, "widen the field", Note(value.span, "declared here"))


def _check_union(union: m.Union) -> Iterator[Diagnostic]:
    for alternative in union.alternatives:
        yield from _check_type(alternative)
    for alternative in union.alternatives[:-1]:
        if not alternative.selected_by:
            yield Diagnostic(alternative.span, f"'{alternative.name}' takes all other values", "put it last")
    claims = sorted(((*ends, each) for each in union.alternatives for ends in each.selected_by), key=lambda c: c[:2])
    for (_, high, first), (low, _, second) in pairwise(claims):
        if low <= high and union.selector.type:
            message = f"{spelling.scalar(union.selector.type, low)} selects both '{first.name}' and '{second.name}'"
            yield Diagnostic(second.span, message, "give each value to one", Note(first.span, "the other is here"))


def _check_extents(struct: m.Struct) -> Iterator[Diagnostic]:
    for field in struct.fields[:-1]:
        if layout.is_greedy(field.type) and not struct.length_of(field):
            hint = f"put it last, write 'sized(u32)' before its type, or add a field '= size({field.name})'"
            yield Diagnostic(field.span, f"'{field.name}' takes all remaining bytes, but fields follow it", hint)
    actual = layout.prefix_size(struct)
    for pin in struct.pins:
        if pin.size != actual:
            sizes = ", ".join(f"{slot.name} {slot.size}" for slot in layout.prefix(struct)) or "none"
            message = f"the fixed part of '{struct.name}' is {actual} bytes, not {pin.size}"
            yield Diagnostic(pin.span, message, f"correct the size or the fields ({sizes})")


def check_structs(schema: m.Schema) -> Iterator[Diagnostic]:
    for struct in schema.structs:
        for field in struct.fields:
            yield from _check_type(field)
            if isinstance(field.type, m.Bits):
                yield from _check_bits(field.type)
            elif isinstance(field.type, m.Union) and struct.complete:
                yield from _check_union(field.type)
        if struct.complete:
            yield from check_computed(struct)
        if not is_whole(struct):
            continue
        if not struct.fields:
            yield Diagnostic(struct.span, f"struct '{struct.name}' has no fields", "for no bytes, use 'array(0) u8'")
        if _depth(struct) > MAX_DEPTH:
            yield too_deep(struct)
        yield from _check_extents(struct)


def _check_frame_flags(run: m.Run, tag: m.Tag) -> Iterator[Diagnostic]:
    for flag in run.frame.frame_flags:
        assert isinstance(flag.type, m.Scalar)
        value = tag.frame_flags[flag.name]
        if not any(low <= value <= high for low, high in m.accepted_intervals(flag.type, m.width_of(flag))):
            message = f"'{tag.name}' would be written with {flag.name} = {value}, which the frame does not allow"
            yield Diagnostic(tag.span, message, f"state another value: {{type: ..., flags: {{{flag.name}: ...}}}}")
    if tag.name == "frame" and tag.frame_flags and run.unknown == "keep":
        yield Diagnostic(tag.span, "the text form keeps a frame's flags under 'frame'", "choose another name")


def _check_tags(run: m.Run) -> Iterator[Diagnostic]:
    for first, second in clashes(run.tags, lambda tag: tag.number):
        message = f"tag {spelling.scalar(run.tag_type, second.number)} is used twice"
        yield Diagnostic(second.span, message, "give it an unused number", Note(first.span, "first used here"))
    for place in ("first", "last"):
        claimants = [tag for tag in run.tags if place in spelling.flags(tag)]
        for tag in claimants[1:]:
            note = Note(claimants[0].span, "the other is here")
            yield Diagnostic(tag.span, f"two tags want to be {place}", f"remove one '{place}'", note)
    for tag in run.tags:
        yield from _check_type(tag)
        flags = spelling.flags(tag)
        if (tag.refused and len(flags) > 1) or (tag.many and (tag.first or tag.last)):
            yield Diagnostic(tag.span, f"'{' '.join(flags)}' contradict each other", "remove one of them")
        if not run.tag_type.accepts(tag.number):
            yield Diagnostic(tag.span, f"the frame does not allow tag {tag.number}", "widen the range of its 'tag'")
        if tag.number in run.reserved:
            message = f"tag {spelling.scalar(run.tag_type, tag.number)} is reserved"
            yield Diagnostic(tag.span, message, "old messages may still hold it; give this tag an unused number")
        yield from _check_frame_flags(run, tag)
        if run.length and not tag.refused and (problem := unit_problem(run.length, tag.name, tag.type)):
            yield Diagnostic(tag.span, *problem)


def check_runs(schema: m.Schema) -> Iterator[Diagnostic]:
    for run in schema.runs:
        yield from _check_tags(run)
        if len(run.tags) > MAX_TAGS or (run.complete and not run.accepted):
            yield Diagnostic(run.span, f"a TLV accepts 1 to {MAX_TAGS} tags", "add one, or split it")
        if is_whole(run.frame) and layout.is_greedy(run.frame):
            hint = f"add 'length: u32 = size(value)' to {run.frame.name}"
            yield Diagnostic(run.span, f"the frame '{run.frame.name}' has no length", hint)
        if run.forwarding and run.unknown == "keep":
            yield Diagnostic(run.span, "a TLV that keeps unknown tags needs no forwarding", "remove 'forwarding'")
        for demand in (demand for when in run.whens for demand in when.demands):
            if demand.nonempty and (demand.tag.many or not m.is_sequence(demand.tag.type)):
                message = f"'{demand.tag.name}' cannot be empty"
                yield Diagnostic(demand.span, message, "'nonempty' is for single strings, bytes and lists")
            if demand.refused and (demand.required or demand.tag.required):
                yield Diagnostic(demand.span, f"'{demand.tag.name}' is both required and refused", "remove one")
