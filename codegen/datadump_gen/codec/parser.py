"""Bytes to values. Rules are checked in the order of the generated code, so the first broken one is the same.

Each type is turned once into a function that reads it. Asking the model anew for every value is many times slower.
"""

import struct as binary
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from typing import TypeAlias

from .. import layout, spelling
from .. import model as m
from .errors import MessageError, Steps
from .values import Choice, Entry, Frames, Sighting, StructValue, Value, holds, judge, packing, value_at


@dataclass(slots=True)
class Input:
    data: bytes
    at: int = 0
    origin: int = 0  # where the message starts; alignment counts from here
    broken: list[MessageError] | None = None  # if given, gathers the errors that leave the rest readable
    seen: list[Sighting] | None = None  # if given, gathers each value that is read
    # Of the run that was read last: its start, and for each tag the start of its frame, that of its value, and the
    # value.
    run_start: int = 0
    firsts: dict[m.Tag, tuple[int, int, Value]] = field(default_factory=dict)

    def note(self, kind: str, path: Steps, offset: int, reason: str) -> None:
        if self.broken is None:
            raise MessageError(kind, path, offset, reason)
        self.broken.append(MessageError(kind, path, offset, reason))

    def show(self, start: int, stop: int, path: Steps, type_: m.Type, value: Value) -> None:
        if self.seen is not None:
            self.seen.append(Sighting(start, stop, path, type_, value))


# Reads one value before `end`, and steps over it.
Reader: TypeAlias = Callable[[Input, int, Steps], Value]
# Adds one field to a struct's value.
_Step: TypeAlias = Callable[[Input, int, Steps, StructValue], None]


@dataclass(frozen=True, slots=True)
class _Rule:
    """What a number must be."""

    accepts: Callable[[int], bool]
    kind: str
    reason: Callable[[int], str]

    def enforce(self, source: Input, found: int, path: Steps, offset: int) -> None:
        if not self.accepts(found):
            source.note(self.kind, path, offset, self.reason(found))


def _truncated(source: Input, end: int, size: int, path: Steps) -> MessageError:
    return MessageError("truncated", path, source.at, f"needs {size} bytes but has {end - source.at}")


def _take(source: Input, end: int, size: int, path: Steps) -> bytes:
    if size > end - source.at:
        raise _truncated(source, end, size, path)
    source.at += size
    return source.data[source.at - size : source.at]


def fill(read: Reader, source: Input, end: int, path: Steps) -> Value:
    """A value that takes exactly the bytes up to `end`."""
    value = read(source, end, path)
    if left := end - source.at:
        source.note("trailing_bytes", path, source.at, f"{left} {'byte is' if left == 1 else 'bytes are'} left over")
        source.at = end
    return value


def _bounded(read: Reader, source: Input, end: int, length: int, blamed_offset: int, path: Steps) -> Value:
    if length > end - source.at:
        reason = f"length {length} exceeds the {end - source.at} bytes that remain"
        raise MessageError("overrun", path, blamed_offset, reason)
    return fill(read, source, source.at + length, path)


def _strictly(read: Reader) -> Reader:
    """For what says nothing about the rest if it breaks a rule: a length, a count, a frame."""

    def read_strictly(source: Input, end: int, path: Steps) -> Value:
        if source.broken is None:
            return read(source, end, path)
        gathered, source.broken = source.broken, None
        value = read(source, end, path)
        source.broken = gathered
        return value

    return read_strictly


# Numbers


def _equal_to(wanted: int, kind: str) -> _Rule:
    return _Rule(wanted.__eq__, kind, lambda found: f"{spelling.number(found)} should be {spelling.number(wanted)}")


def _rule(type_: m.Type, computed: m.Computed | None = None) -> _Rule | None:
    if isinstance(computed, m.Number):
        return _equal_to(computed.value, "wrong_constant")
    if isinstance(type_, m.Enumerated) and not type_.enum.open:
        known = {each.value for each in type_.enum.values}
        what = f"{'an' if type_.enum.name[0] in 'AEIO' else 'a'} {type_.enum.name}"
        return _Rule(known.__contains__, "unknown_enum", lambda found: f"{found} is not {what}")
    if isinstance(type_, m.Int | m.Bool) and (storage := m.storage(type_)).allowed:
        ranges = "|".join(str(low) if low == high else f"{low}..{high}" for low, high in storage.allowed)
        return _Rule(storage.accepts, "out_of_range", lambda found: f"{found} is not in {ranges}")
    return None


def _number(type_: m.Scalar | m.Float, computed: m.Computed | None = None, *, suffix: Steps = ()) -> Reader:
    """`suffix` names a count or a length in a listing; an error in it is one of the value that it opens."""
    form, rule = packing(type_), _rule(type_, computed)
    unpack, size = form.unpack_from, form.size

    def read(source: Input, end: int, path: Steps) -> Value:
        at = source.at
        if size > end - at:
            raise _truncated(source, end, size, path)
        source.at = at + size
        (number,) = unpack(source.data, at)
        if source.seen is not None:
            source.show(at, at + size, path + suffix, type_, number)
        if rule:
            rule.enforce(source, number, path, at)
        return number

    return read


# Strings and lists


def _raw(type_: m.Type) -> Reader:
    def read(source: Input, end: int, path: Steps) -> Value:
        start = source.at
        if isinstance(type_, m.CString):
            nul = source.data.find(0, start, end)
            value = _take(source, end, type_.size or (end if nul < 0 else nul) - start + 1, path).partition(b"\0")[0]
        elif isinstance(type_, m.Align):
            value = _take(source, end, (source.origin - start) % type_.boundary, path)
        else:
            value = _take(source, end, type_.size if isinstance(type_, m.Reserved) else end - start, path)
        source.show(start, source.at, path, type_, value)
        return value

    return read


def _items(item: m.Type) -> Callable[[Input, int, int | None, Steps], list[Value]]:
    """Reads a given number of items, or for None as many as reach to the end."""
    read_item = reader(item)
    plain = packing(item) if isinstance(item, m.Scalar | m.Float) and not _rule(item) else None
    order, code = (plain.format[0], plain.format[1]) if plain else ("", "")

    def read(source: Input, end: int, count: int | None, path: Steps) -> list[Value]:
        items: list[Value] = []
        if plain and source.seen is None:
            fitting = (end - source.at) // plain.size
            fitting = fitting if count is None else min(count, fitting)
            items += binary.unpack_from(f"{order}{fitting}{code}", source.data, source.at)
            source.at += fitting * plain.size
        while source.at < end if count is None else len(items) < count:
            items.append(read_item(source, end, (*path, len(items))))
        return items

    return read


def _promised_items(item: m.Type) -> Callable[[int, int, Input, int, Steps], list[Value]]:
    """Reads as many items as the message claims to have."""
    read_items, least = _items(item), layout.min_size(item)

    def read(count: int, blamed_offset: int, source: Input, end: int, path: Steps) -> list[Value]:
        if count * least > end - source.at:
            reason = f"count {count} cannot fit in the {end - source.at} bytes that remain"
            raise MessageError("count_too_large", path, blamed_offset, reason)
        return read_items(source, end, count, path)

    return read


def _counted(type_: m.Counted) -> Reader:
    read_count, read_items = _number(type_.prefix, suffix=("(count)",)), _promised_items(type_.item)

    def read(source: Input, end: int, path: Steps) -> Value:
        start = source.at
        return read_items(read_count(source, end, path), start, source, end, path)

    return read


def _sized(prefix: m.Int, read_item: Reader) -> Reader:
    read_length = _number(prefix, suffix=("(length)",))

    def read(source: Input, end: int, path: Steps) -> Value:
        start = source.at
        return _bounded(read_item, source, end, read_length(source, end, path), start, path)

    return read


def _nonempty(read_item: Reader) -> Reader:
    def read(source: Input, end: int, path: Steps) -> Value:
        start = source.at
        if not (value := read_item(source, end, path)):
            source.note("empty", path, start, "must not be empty")
        return value

    return read


@cache
def reader(type_: m.Type) -> Reader:
    match type_:
        case m.Int() | m.Bool() | m.Enumerated() | m.Float():
            return _number(type_)
        case m.Struct():
            return _struct(type_, [_step(type_, each) for each in type_.fields])
        case m.Run():
            return _run(type_)
        case m.Sized(item, prefix):
            return _sized(prefix, reader(item))
        case m.Counted():
            return _counted(type_)
        case m.Array(item) | m.Repeated(item):
            read_items, count = _items(item), type_.count if isinstance(type_, m.Array) else None
            return lambda source, end, path: read_items(source, end, count, path)
        case m.NonEmpty(item):
            return _nonempty(reader(item))
    return _raw(type_)


# Structs


def _leading_numbers(struct: m.Struct) -> tuple[list[m.Field], binary.Struct]:
    """The first fields of a struct, as far as one call can unpack them."""
    fields: list[m.Field] = []
    codes, order = "", ""
    for each in [] if _under_checksum(struct) else struct.fields:
        if not isinstance(each.type, m.Scalar | m.Float) or isinstance(each.computed, m.Crc32 | m.CopyOf):
            break
        form = packing(each.type)
        own_order = order if form.size == 1 else form.format[0]
        if struct.length_of(each) or order not in ("", own_order):
            break
        fields.append(each)
        codes, order = codes + form.format[1], own_order
    return fields, binary.Struct((order or "<") + codes)


def _struct(struct: m.Struct, steps: list[_Step]) -> Reader:
    """Reads the leading numbers at once. If one breaks a rule, or each is to be seen, it reads field by field."""
    needed, checks = layout.prefix_size(struct), [(each.name, judge(each.condition)) for each in struct.checks]
    leading, form = _leading_numbers(struct)
    located = _under_checksum(struct)
    steps = [_located_step(f.name, s) if f.name in located else s for f, s in zip(struct.fields, steps, strict=True)]
    names, later_steps, unpack, size = (
        [each.name for each in leading],
        steps[len(leading) :],
        form.unpack_from,
        form.size,
    )
    rules = [(each.name, rule.accepts) for each in leading if (rule := _rule(each.type, each.computed))]

    def read(source: Input, end: int, path: Steps) -> Value:
        start = source.at
        if needed > end - start:
            raise _truncated(source, end, needed, path)
        value = dict(zip(names, unpack(source.data, start)))  # noqa: B905  (a keyword argument costs as much again)
        is_sound = source.seen is None
        for name, accepts in rules:
            is_sound = is_sound and accepts(value[name])
        source.at += size * is_sound
        for step in later_steps if is_sound else steps:
            step(source, end, path, value)
        for name, passes in checks:
            if passes(value) is False:
                source.note("check_failed", path, start, f"check {name} fails")
        return value

    return read


def _step(struct: m.Struct, each: m.Field) -> _Step:
    if isinstance(each.type, m.Bits):
        return _bits_step(each.name, each.type)
    if isinstance(each.type, m.Union):
        return _union_step(struct, each, each.type)
    if isinstance(each.type, m.Upto):
        return _upto_step(struct, each, each.type)
    if isinstance(each.type, m.CountedApart):
        return _counted_step(struct, each, each.type)
    if isinstance(each.computed, m.Crc32 | m.CopyOf):
        return _derived_step(each, each.computed)
    if each.computed and isinstance(each.type, m.Scalar):
        read = _number(each.type, each.computed)
        is_measure = not isinstance(each.computed, m.Number) and m.storage(each.type).allowed
        return _plain_step(struct, each, _strictly(read) if is_measure else read)
    step, run = _plain_step(struct, each, reader(each.type)), m.run_of(each.type)
    return _when_step(run, step) if run and run.whens else step


def _plain_step(struct: m.Struct, each: m.Field, read: Reader, label: str = "") -> _Step:
    name, here = each.name, () if m.run_of(each.type) else (label or each.name,)

    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        value[name] = read(source, end, path + here)

    if not (length := struct.length_of(each)):
        return step
    length_name, size_for = length.name, m.size_of(length).size_for

    def bounded_step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        value[name] = _bounded(read, source, end, size_for(value[length_name]), source.at, path + here)

    return bounded_step


def _bits_step(name: str, bits: m.Bits) -> _Step:
    members = [(each, each.mask, each.storable.start, _rule(each.type, each.computed)) for each in bits.named]
    unpack, size = packing(bits.word).unpack_from, bits.word.size

    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        at = source.at
        if size > end - at:
            raise _truncated(source, end, size, (*path, name))
        source.at = at + size
        (word,) = unpack(source.data, at)
        if not members:
            source.show(at, at + size, (*path, name), m.Reserved(size), b"")
        for each, mask, lowest, rule in members:
            number = value[each.name] = (((word >> each.shift) - lowest) & mask) + lowest
            if source.seen is not None:
                source.show(at, at + size, (*path, each.name), each.type, number)
            if rule and not rule.accepts(number):
                error = MessageError(rule.kind, (*path, each.name), at, rule.reason(number))
                if source.broken is None or isinstance(each.computed, m.SizeOf | m.CountOf):
                    raise error
                source.broken.append(error)

    return step


def _union_step(struct: m.Struct, each: m.Field, union: m.Union) -> _Step:
    steps = {one: _plain_step(struct, each, reader(one.type), one.name) for one in union.alternatives}
    rule = _rule(union.selector.type) if union.selector.type else None

    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        number = value_at(value, union.selector)
        if not (chosen := union.choose(number)):
            if source.broken and rule and not rule.accepts(number):  # which is all that is wrong
                raise source.broken.pop()
            raise MessageError("no_alternative", (*path, each.name), source.at, f"{number} selects no alternative")
        steps[chosen](source, end, path, value)
        value[each.name] = Choice(chosen, value[each.name])

    return step


def _upto_step(struct: m.Struct, each: m.Field, type_: m.Upto) -> _Step:
    read_items, size, count = _items(type_.item), layout.min_size(type_), struct.count_of(each)
    assert count

    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        here, stop = (*path, each.name), source.at + size
        if stop > end:
            raise _truncated(source, end, size, here)
        value[each.name] = read_items(source, end, value[count.name], here)
        source.show(source.at, stop, (*here, "(unused)"), m.Reserved(stop - source.at), b"")
        source.at = stop

    return step


def _counted_step(struct: m.Struct, each: m.Field, type_: m.CountedApart) -> _Step:
    read_items, count, length = _promised_items(type_.item), struct.count_of(each), struct.length_of(each)
    assert count

    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        read, here = partial(read_items, value[count.name], source.at), (*path, each.name)
        if length:
            size = m.size_of(length).size_for(value[length.name])
            value[each.name] = _bounded(read, source, end, size, source.at, here)
        else:
            value[each.name] = read(source, end, here)

    return step


def _derived_step(each: m.Field, computed: m.Crc32 | m.CopyOf) -> _Step:
    read = _strictly(reader(each.type))

    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        here, at = (*path, each.name), source.at
        found = value[each.name] = read(source, end, here)
        if isinstance(computed, m.CopyOf):
            rule = _equal_to(value[computed.source], "wrong_copy")
        else:
            covered = source.data[value[f"{computed.first} bytes"].start : value[f"{computed.last} bytes"].stop]
            rule = _equal_to(zlib.crc32(covered), "wrong_checksum")
        rule.enforce(source, found, here, at)

    return step


def _under_checksum(struct: m.Struct) -> set[str]:
    """The first and the last field under each checksum."""
    return {
        name for each in struct.fields if isinstance(crc := each.computed, m.Crc32) for name in (crc.first, crc.last)
    }


def _located_step(name: str, read_field: _Step) -> _Step:
    """Also keeps where the field lies, under a key that no field can have."""

    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        start = source.at
        read_field(source, end, path, value)
        value[f"{name} bytes"] = range(start, source.at)

    return step


# Runs


def _extent(source: Input, end: int, _: Steps) -> Value:
    """Stands in for the value of a frame, whose type is not known until the whole frame has been read."""
    start, source.at = source.at, end
    return start, end


def _frame(frame: m.Struct) -> Reader:
    value = frame.by_name("value")
    assert value
    read_value = _sized(value.type.prefix, _extent) if isinstance(value.type, m.Sized) else _extent
    steps = [_plain_step(frame, each, read_value) if each is value else _step(frame, each) for each in frame.fields]
    read_any = _strictly(_struct(frame, steps))
    leading, form = _leading_numbers(frame)
    length = frame.length_of(value)
    if (
        not length
        or length.computed != m.SizeOf(value.name)
        or [*leading, value] != frame.fields
        or frame.checks
        or any(_rule(f.type, f.computed) for f in leading)
    ):
        return read_any
    names, unpack, size, length_name = [each.name for each in leading], form.unpack_from, form.size, length.name

    def read_plain(source: Input, end: int, path: Steps) -> Value:
        """For the usual frame: numbers without a rule, then the value."""
        start = source.at + size
        if start <= end and source.seen is None:
            found = dict(zip(names, unpack(source.data, source.at)))  # noqa: B905
            if (stop := start + found[length_name]) <= end:
                found["value"], source.at = (start, stop), stop
                return found
        return read_any(source, end, path)

    return read_plain


def _misuse(tag: m.Tag, earlier_occurrences: int, earlier_frames: int, *, is_last: bool) -> tuple[str, str] | None:
    if tag.refused:
        return "refused_tag", "the tag is not allowed here"
    if earlier_occurrences and not tag.many:
        return "duplicate_tag", "the tag occurs a second time"
    if tag.first and earlier_frames:
        return "misplaced_tag", "the tag must come first"
    if tag.last and not is_last:
        return "misplaced_tag", "the tag must come last"
    return None


def _run(run: m.Run) -> Reader:
    read_frame = _frame(run.frame)
    known = {tag.number: (tag, reader(tag.type), tag.refused or tag.first or tag.last) for tag in run.tags}
    required = [tag for tag in run.tags if tag.required]
    kept_flags = [each.name for each in run.frame.frame_flags if run.unknown == "keep"]

    def read(source: Input, end: int, path: Steps) -> Value:
        start, frames = source.at, Frames()
        counts: dict[m.Tag, int] = {}
        firsts: dict[m.Tag, tuple[int, int, Value]] = {}
        while (at := source.at) < end:
            frame_path = (*path, "frame", len(frames))
            frame = read_frame(source, end, frame_path)
            (value_start, value_end), behind = frame["value"], source.at
            if frame["tag"] not in known:
                frame["value"] = source.data[value_start:value_end]
                source.show(value_start, value_end, (*frame_path, "value"), m.Bytes(), frame["value"])
                if run.unknown == "refuse":
                    source.note("unknown_tag", frame_path, at, f"tag {spelling.number(frame['tag'])} is unknown")
                frames.append(Entry(None, frame))
                continue
            tag, read_value, has_rules = known[frame["tag"]]
            count = counts.get(tag, 0)
            if (count or has_rules) and (problem := _misuse(tag, count, len(frames), is_last=behind == end)):
                source.note(problem[0], (*path, tag.name), at, problem[1])
            source.at, here = value_start, (*path, tag.name, count) if tag.many else (*path, tag.name)
            value = None if tag.refused else fill(read_value, source, value_end, here)
            source.at, counts[tag] = behind, count + 1
            firsts.setdefault(tag, (at, value_start, value))
            frames.append(Entry(tag, value, {name: frame[name] for name in kept_flags} if kept_flags else None))
        for tag in required:
            if tag not in counts:
                source.note("missing_tag", (*path, tag.name), start, "a required tag is missing")
        source.run_start, source.firsts = start, firsts
        return frames

    return read


def _when_step(run: m.Run, read_run: _Step) -> _Step:
    def step(source: Input, end: int, path: Steps, value: StructValue) -> None:
        read_run(source, end, path, value)
        for demand in (each for when in run.whens if holds(when.condition, value) for each in when.demands):
            here = (*path, demand.tag.name)
            if demand.tag not in source.firsts:
                if demand.required:
                    source.note("missing_tag", here, source.run_start, "a required tag is missing")
                continue
            frame_start, value_start, found = source.firsts[demand.tag]
            if demand.nonempty and not found:
                source.note("empty", here, value_start, "must not be empty")
            if demand.refused:
                source.note("refused_tag", here, frame_start, "the tag is not allowed here")

    return step


def parse(message: m.Struct, data: bytes) -> StructValue:
    """Raises MessageError for the first rule that `data` breaks."""
    value: StructValue = fill(reader(message), Input(data), len(data), ())
    return value


def violations(message: m.Struct, data: bytes) -> list[MessageError]:
    """Every rule that `data` breaks, as far as it can be read."""
    broken: list[MessageError] = []
    try:
        fill(reader(message), Input(data, broken=broken), len(data), ())
    except MessageError as error:
        broken.append(error)
    return broken
