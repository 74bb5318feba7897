"""Structs and runs: every value must have an extent that a parser can find."""

from collections.abc import Iterator
from functools import cache

from .. import layout, spelling
from .. import model as m
from ..diagnostics import Diagnostic, Note, suggest
from .common import clashes, is_whole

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
    if isinstance(type_, m.Run):
        return max([3, *(_depth(tag.type) + 1 + tag.many for tag in type_.tags)])
    return 0


def too_deep(composite: m.Declaration) -> Diagnostic:
    return Diagnostic(composite.span, f"'{composite.name}' is nested more than {MAX_DEPTH} deep", "flatten it")


def _check_type(owner: m.Field | m.Tag) -> Iterator[Diagnostic]:
    inner = m.innermost(owner.type)
    if isinstance(inner, layout.Composite) and not is_whole(inner):
        return
    if isinstance(inner, m.Run) and not (isinstance(owner, m.Field) and m.run_of(owner.type)):
        hint = f"declare a struct with the one field 'tags: {inner.name}', and use that"
        yield Diagnostic(owner.span, "a TLV must be a field of a struct", hint)
    elif m.is_padding(inner) and (inner is not owner.type or isinstance(owner, m.Tag)):
        yield Diagnostic(owner.span, "padding must be a field of its own", "use 'array(N) u8' for plain bytes")
    for layer in m.layers(owner.type):
        if isinstance(layer, m.Pointer | m.Opaque | m.AbiStruct):
            message = f"'{spelling.phrase(layer)}' has no form on the wire"
            yield Diagnostic(owner.span, message, "use it under 'abi'; an address on the wire is a u64")
            return
        if isinstance(layer, m.Sized) and m.run_of(layer) and isinstance(layer.item, m.Sized):
            yield Diagnostic(owner.span, "a TLV can have only one length", "remove one 'sized'")
        if isinstance(layer, m.Upto) and (layer is not owner.type or isinstance(owner, m.Tag)):
            yield Diagnostic(owner.span, "'upto' must be a field of its own", "put it in a struct with its count")
        elif isinstance(layer, m.Upto) and not layout.fixed_size(layer.item):
            message = f"'{spelling.phrase(layer.item)}' has no fixed size, so no room can be kept for it"
            yield Diagnostic(owner.span, message, "use 'counted' instead")
        if isinstance(layer, m.Array | m.Counted | m.Repeated) and not isinstance(inner, m.Run):
            item = spelling.phrase(layer.item)
            if layout.is_greedy(layer.item):
                yield Diagnostic(owner.span, f"'{item}' has no end, so it cannot repeat", f"write 'sized(u32) {item}'")
            elif not layout.min_size(layer.item):
                yield Diagnostic(owner.span, f"'{item}' can take no bytes, so it cannot repeat", "remove the list")
    if layout.min_size(owner.type) > MAX_FIXED_SIZE:
        yield Diagnostic(owner.span, f"'{owner.name}' takes more than 1 MiB", "use a counted list instead of arrays")


def _check_computed(struct: m.Struct, index: int) -> Iterator[Diagnostic]:
    field = struct.fields[index]
    earlier, later = ([each.name for each in part] for part in (struct.fields[:index], struct.fields[index + 1 :]))
    match field.computed:
        case m.Number(value) if isinstance(field.type, m.Int) and not field.type.accepts(value):
            yield Diagnostic(field.span, f"{value} is outside the field's own range", "remove the 'in' rule")
        case m.SizeOf(name, bias):
            target = struct.by_name(name)
            if not target or name not in later:
                yield Diagnostic(field.span, f"size() needs a later field, not '{name}'", suggest(name, later))
            elif struct.length_of(target) is not field:
                yield Diagnostic(field.span, f"'{name}' already has a length field", "remove one of the two")
            elif target.computed or m.is_padding(target.type) or isinstance(target.type, m.Bits | m.Upto):
                yield Diagnostic(field.span, f"'{name}' has no length to record", "write the constant instead")
            elif isinstance(target.type, m.Sized):
                yield Diagnostic(field.span, f"'{name}' carries its own length", "remove its 'sized'")
            elif isinstance(field.type, m.Int) and min(field.type.intervals)[0] < bias:
                yield Diagnostic(field.span, f"the range allows a length below {bias}", f"start it at {bias}")
        case m.CountOf(names) as count if isinstance(field.type, m.Int):
            lists = {each.name: each for each in struct.fields[index + 1 :] if isinstance(each.type, m.Upto)}
            for name in names:
                if name not in lists:
                    message = f"count() needs a later 'upto' field, not '{name}'"
                    yield Diagnostic(field.span, message, suggest(name, lists))
                    return
                if struct.count_of(lists[name]) is not field:
                    yield Diagnostic(field.span, f"'{name}' already has a count", "remove one of the two")
            most = struct.capacity(count)
            if any(low < 0 or high > most for low, high in field.type.intervals):
                yield Diagnostic(field.span, f"the range allows a count outside 0..{most}", "narrow it, or remove it")
        case None if isinstance(field.type, m.Upto) and not struct.count_of(field):
            hint = f"add an earlier field 'u32 = count({field.name})'"
            yield Diagnostic(field.span, f"nothing says how many items of '{field.name}' are used", hint)
        case m.Crc32(first, last):
            for name in (first, last):
                if name not in earlier:
                    yield Diagnostic(
                        field.span, f"crc32() needs an earlier field, not '{name}'", suggest(name, earlier)
                    )
                    return
            covered = earlier[earlier.index(first) : earlier.index(last) + 1]
            if not covered:
                yield Diagnostic(field.span, f"'{first}' comes after '{last}'", f"write crc32({last}..{first})")
            for name in later:
                length = struct.length_of(next(each for each in struct.fields if each.name == name))
                if length and length.name in covered:
                    message = f"the checksum covers '{length.name}', which is not known before '{name}' is written"
                    yield Diagnostic(field.span, message, f"move the checksum behind '{name}'")


def _check_bits(bits: m.Bits) -> Iterator[Diagnostic]:
    for member in bits.named:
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
        for index, field in enumerate(struct.fields):
            yield from _check_type(field)
            if isinstance(field.type, m.Bits):
                yield from _check_bits(field.type)
            if struct.complete:
                yield from _check_computed(struct, index)
        if not is_whole(struct):
            continue
        if not struct.fields:
            yield Diagnostic(struct.span, f"struct '{struct.name}' has no fields", "for no bytes, use 'array(0) u8'")
        if _depth(struct) > MAX_DEPTH:
            yield too_deep(struct)
        yield from _check_extents(struct)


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
