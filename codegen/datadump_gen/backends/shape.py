"""What the C++ and the C code of a struct have in common: its members, where each lies, and what is checked."""

from functools import cache

from .. import layout, spelling
from .. import model as m


def runs(struct: m.Struct) -> list[tuple[m.Field, m.Run]]:
    return [(field, run) for field in struct.fields if (run := m.run_of(field.type))]


def may_be_absent(member: m.Member) -> bool:
    return isinstance(member, m.Alternative) or (isinstance(member, m.Tag) and not (member.required or member.many))


def frame_tag(frame: m.Struct) -> m.Field | m.BitField:
    return next(each for each in frame.inputs if each.name == "tag")


def frame_value(frame: m.Struct) -> m.Field:
    value = frame.by_name("value")
    assert value
    return value


@cache
def slots(struct: m.Struct) -> dict[m.Field, layout.Slot]:
    """The members of the struct's fixed part: a whole field, or the count or length that opens it."""
    return {slot.field: slot for slot in layout.prefix(struct) if slot.size}


@cache
def fixed_fields(struct: m.Struct) -> dict[m.Field, int]:
    """The fields that lie wholly in the fixed part, with their offsets."""
    return {slot.field: slot.offset for slot in layout.prefix(struct) if slot.type is slot.field.type}


@cache
def predecessors(struct: m.Struct) -> dict[m.Field, m.Field]:
    """For each field that has no offset of its own, the field to step over in order to find it."""
    pairs = zip(struct.fields[1:], struct.fields, strict=False)
    return {field: before for field, before in pairs if field not in slots(struct)}


def located_fields(struct: m.Struct) -> list[m.Field]:
    """The fields whose end a view has to find by skipping: for the next field, or for the end of the struct."""
    return [*predecessors(struct).values(), struct.fields[-1]]


def covered(struct: m.Struct, crc: m.Crc32) -> tuple[m.Field, m.Field]:
    """The first field under a checksum, and the first behind it."""
    names = [field.name for field in struct.fields]
    return struct.fields[names.index(crc.first)], struct.fields[names.index(crc.last) + 1]


@cache
def under_checksums(struct: m.Struct) -> set[m.Field]:
    """The fields that covered() gives for any checksum of the struct."""
    return {
        end for field in struct.fields if isinstance(field.computed, m.Crc32) for end in covered(struct, field.computed)
    }


@cache
def copied(struct: m.Struct) -> set[str]:
    """The names of the fields that a later one repeats."""
    return {field.computed.source for field in struct.fields if isinstance(field.computed, m.CopyOf)}


@cache
def marks(struct: m.Struct) -> set[m.Field]:
    """The fields whose start an encoder needs again: to fill in a length, or to read what it wrote."""
    lengths = (f for f in struct.fields if any(isinstance(each.computed, m.SizeOf) for each in m.unpacked(f)))
    return {*lengths, *under_checksums(struct), *(field for field in struct.fields if field.name in copied(struct))}


def settable(struct: m.Struct) -> list[tuple[m.Field | m.BitField, m.Field]]:
    """The numbers that can change while every other bit stays, each with the field that holds it."""
    names = {each.name for each in struct.members}
    repeated = {field for field in struct.fields if field.name in copied(struct)}
    for crc in (field.computed for field in struct.fields if isinstance(field.computed, m.Crc32)):
        repeated.update(struct.fields[slice(*map(struct.fields.index, covered(struct, crc)))])
    return [
        (member, field)
        for field in fixed_fields(struct)
        for member in m.unpacked(field)
        if isinstance(member.type, m.Scalar | m.Float)
        and not (member.computed or field in repeated or f"set_{member.name}" in names)
    ]


def word_of(struct: m.Struct, member: m.Field | m.BitField) -> m.Int:
    """The integer on the wire that holds a number or a bit field."""
    type_ = struct.holder(member).type
    assert isinstance(type_, m.Bits | m.Scalar | m.Float)
    return type_.word if isinstance(type_, m.Bits) else type_.bits if isinstance(type_, m.Float) else m.storage(type_)


def most_items(count: m.Field | m.BitField) -> int:
    return max(m.number_type(count).intervals)[1]


def rule_of(type_: m.Type, computed: m.Computed | None = None) -> str:
    """The kind of error for a number that breaks its rule. Empty if it has none, or is not a number."""
    if isinstance(computed, m.Number):
        return "wrong_constant"
    if isinstance(type_, m.Enumerated):
        return "" if type_.enum.open else "unknown_enum"
    return "out_of_range" if isinstance(type_, m.Int | m.Bool) and m.storage(type_).allowed else ""


def judged(bits: m.Bits) -> list[m.BitField]:
    """The bit fields that can break a rule."""
    return [
        each for each in bits.named if rule_of(each.type, each.computed) and (each.computed or each.type != m.Bool())
    ]


def demands(when: m.When) -> list[tuple[m.Tag, str]]:
    """Each tag with "required", "nonempty" or "refused", in the order in which they are checked."""
    return [(demand.tag, flag) for demand in when.demands for flag in spelling.flags(demand)]
