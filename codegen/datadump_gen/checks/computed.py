"""Computed fields: each must name fields that let an encoder fill it in and a parser check it."""

from collections.abc import Iterator

from .. import layout, spelling
from .. import model as m
from ..diagnostics import Diagnostic, suggest


def check_computed(struct: m.Struct) -> Iterator[Diagnostic]:
    order = _Order(struct)
    for field in struct.fields:
        for member in m.unpacked(field):
            if member.computed and (problem := _problem(order, field, member)):
                yield Diagnostic(member.span, *problem)
        if isinstance(field.type, m.Upto) and not struct.count_of(field):
            hint = f"add an earlier field 'u32 = count({field.name})'"
            yield Diagnostic(field.span, f"nothing says how many items of '{field.name}' are used", hint)


Problem = tuple[str, str] | None  # a message and its hint


class _Order:
    def __init__(self, struct: m.Struct) -> None:
        self.struct = struct
        self.index = {field.name: index for index, field in enumerate(struct.fields)}

    def is_before(self, first: str, second: str) -> bool:
        return first in self.index and second in self.index and self.index[first] < self.index[second]

    def before(self, field: m.Field) -> list[m.Field]:
        return self.struct.fields[: self.index[field.name]]

    def behind(self, field: m.Field) -> list[m.Field]:
        return self.struct.fields[self.index[field.name] + 1 :]


def _problem(order: _Order, field: m.Field, member: m.Field | m.BitField) -> Problem:
    """`field` is `member`, or the word that holds it."""
    match member.computed:
        case m.Number(value) if isinstance(member.type, m.Scalar):
            if not any(low <= value <= high for low, high in m.accepted_intervals(member.type, m.width_of(member))):
                hint = "remove the 'in' rule" if m.storage(member.type).allowed else "widen the field"
                return f"{value} is outside the field's own range", hint
        case m.SizeOf() as size:
            return _size_problem(order, field, member, size)
        case m.CountOf() as count:
            return _count_problem(order, field, member, count)
        case m.Crc32() | m.CopyOf() if member is not field:
            return "a bit field cannot hold a checksum or a copy", "make it a field of its own"
        case m.Crc32(first, last):
            return _reading_problem(order, field, "crc32", first, last)
        case m.CopyOf(name):
            source = order.struct.by_name(name)
            if source and not (isinstance(source.type, m.Int) and _is_alike(source.type, m.number_type(field))):
                return f"'{name}' has another type than its copy", "give both the same integer type"
            if m.number_type(field).allowed:
                return "a copy has the range of its source", "remove the 'in' rule"
            return _reading_problem(order, field, "copy", name, name)
    return None


def _is_alike(first: m.Int, second: m.Int) -> bool:
    return (first.size, first.signed, first.big_endian) == (second.size, second.signed, second.big_endian)


def _size_problem(order: _Order, field: m.Field, member: m.Field | m.BitField, size: m.SizeOf) -> Problem:
    name, target = size.target, order.struct.by_name(size.target)
    if not target or not order.is_before(field.name, name):
        hint = suggest(name, (each.name for each in order.behind(field)))
        length = order.struct.length_of(target) if target else None
        if length and length is not member:
            hint = f"to repeat a length, write '= copy({length.name})'"
        return f"size() needs a later field, not '{name}'", hint
    if order.struct.length_of(target) is not member:
        return f"'{name}' already has a length field", "remove one of the two"
    if target.computed or m.is_padding(target.type) or isinstance(target.type, m.Bits | m.Upto):
        return f"'{name}' has no length to record", "write the constant instead"
    if isinstance(target.type, m.Sized):
        return f"'{name}' carries its own length", "remove its 'sized'"
    alternatives = target.type.alternatives if isinstance(target.type, m.Union) else []
    held = [(each.name, each.type) for each in alternatives] or [(name, target.type)]
    uneven = next(filter(None, (unit_problem(member, *each) for each in held)), None)
    return uneven or _length_range_problem(member, size)


def unit_problem(length: m.Field | m.BitField, name: str, type_: m.Type) -> Problem:
    """For a value that `length` measures."""
    size = layout.fixed_size(type_)
    if size is None or m.size_of(length).can_state(size):
        return None
    return f"'{name}' takes {size} bytes, so {spelling.computed(length)} is no whole number", "add padding to it"


def _length_range_problem(member: m.Field | m.BitField, size: m.SizeOf) -> Problem:
    intervals, least, most = m.number_type(member).intervals, size.least_for(0), m.Int(8).max // size.unit
    low, high = min(intervals)
    if low < least:
        return f"the range allows a length below {least}", f"start it at {least}"
    if max(intervals)[1] > most:
        return "the range allows more bytes than 64 bits can count", f"end it at {spelling.number(most)}"
    return (f"'{member.name}' cannot hold {least}", "widen it") if high < low else None


def _count_problem(order: _Order, field: m.Field, member: m.Field | m.BitField, count: m.CountOf) -> Problem:
    for name in count.targets:
        target = order.struct.by_name(name)
        if not (target and isinstance(target.type, m.Upto | m.CountedApart) and order.is_before(field.name, name)):
            return f"count() needs a later 'upto' or 'repeated' field, not '{name}'", _count_hint(order, field, name)
        if order.struct.count_of(target) is not member:
            return f"'{name}' already has a count", "remove one of the two"
    most = order.struct.capacity(count)
    if any(low < 0 or high > most for low, high in m.number_type(member).intervals):
        return f"the range allows a count outside 0..{most}", "narrow it, or remove it"
    return None


def _count_hint(order: _Order, field: m.Field, name: str) -> str:
    match next((each.type for each in order.behind(field) if each.name == name), None):
        case m.NonEmpty(m.Repeated()):
            return "remove its 'nonempty', and start the range of the count at 1"
        case m.String() | m.Bytes():
            return f"for a number of bytes, write size({name})"
        case m.Counted():
            return "it has a count of its own; write 'repeated' in place of 'counted(...)'"
    lists = (each for each in order.behind(field) if isinstance(each.type, m.Upto | m.CountedApart | m.Repeated))
    return suggest(name, (each.name for each in lists))


def _reading_problem(order: _Order, field: m.Field, function: str, first: str, last: str) -> Problem:
    """For a field that is computed from the bytes of the fields `first` to `last`."""
    for name in (first, last):
        if not order.is_before(name, field.name):
            earlier = (each.name for each in order.before(field))
            return f"{function}() needs an earlier field, not '{name}'", suggest(name, earlier)
    if order.is_before(last, first):
        return f"'{first}' comes after '{last}'", f"write {function}({last}..{first})"
    what = "checksum" if function == "crc32" else function
    for covered in order.struct.fields[order.index[first] : order.index[last] + 1]:
        for length in m.unpacked(covered):
            if isinstance(length.computed, m.SizeOf) and order.is_before(field.name, name := length.computed.target):
                message = f"the {what} covers '{length.name}', which is not known before '{name}' is written"
                return message, f"move the {what} behind '{name}'"
    return None
