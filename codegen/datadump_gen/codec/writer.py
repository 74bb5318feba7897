"""Values to bytes. As in the parser, each type is turned once into a function."""

import zlib
from collections.abc import Callable
from functools import cache
from typing import TypeAlias

from .. import layout
from .. import model as m
from .errors import Steps, too_large, uneven
from .values import Frames, StructValue, Value, packing

Writer: TypeAlias = Callable[[bytearray, Value, Steps], None]
# Writes one field of a struct. The dict has the start of each field so far, this one included.
_Step: TypeAlias = Callable[[bytearray, StructValue, Steps, dict[str, int]], None]


def _setter(word: m.Int, member: m.BitField | None = None) -> Callable[[bytearray, int, int, Steps], None]:
    """Puts a length or a count into zeros that have been written."""
    form, shift, limit = packing(word), member.shift if member else 0, member.mask if member else word.max

    def put(out: bytearray, at: int, number: int, path: Steps) -> None:
        if number > limit:
            raise too_large(path, number, limit)
        form.pack_into(out, at, form.unpack_from(out, at)[0] | number << shift if member else number)

    return put


def _sized(prefix: m.Int, write_item: Writer) -> Writer:
    put, zeros = _setter(prefix), bytes(prefix.size)

    def write(out: bytearray, value: Value, path: Steps) -> None:
        out += zeros
        start = len(out)
        write_item(out, value, path)
        put(out, start - len(zeros), len(out) - start, path)

    return write


def _items(type_: m.List) -> Writer:
    write_item, item_size = writer(type_.item), layout.min_size(type_.item)
    pack = packing(type_.item).pack if isinstance(type_.item, m.Scalar | m.Float) else None
    prefix = type_.prefix if isinstance(type_, m.Counted) else None

    def write(out: bytearray, items: Value, path: Steps) -> None:
        if prefix:
            if len(items) > prefix.max:
                raise too_large(path, len(items), prefix.max)
            out += len(items).to_bytes(prefix.size, prefix.byte_order)
        if pack:
            out += b"".join(map(pack, items))
        else:
            for index, item in enumerate(items):
                write_item(out, item, (*path, index))
        if isinstance(type_, m.Upto):
            out += bytes((type_.capacity - len(items)) * item_size)

    return write


@cache
def writer(type_: m.Type) -> Writer:
    match type_:
        case m.Int() | m.Bool() | m.Enumerated() | m.Float():
            pack = packing(type_).pack
            return lambda out, number, _: out.extend(pack(number))
        case m.Struct():
            return _struct(type_, [_step(type_, each) for each in type_.fields])
        case m.Run():
            return _run(type_)
        case m.Sized(item, prefix):
            return _sized(prefix, writer(item))
        case m.Array() | m.Upto() | m.Counted() | m.CountedApart() | m.Repeated():
            return _items(type_)
        case m.NonEmpty(item):
            return writer(item)
        case m.CString(size):
            return lambda out, text, _: out.extend(text.ljust(size or len(text) + 1, b"\0"))
    return lambda out, data, _: out.extend(data)


def _struct(struct: m.Struct, steps: list[_Step]) -> Writer:
    named = [(each.name, step) for each, step in zip(struct.fields, steps, strict=True)]

    def write(out: bytearray, value: Value, path: Steps) -> None:
        starts: dict[str, int] = {}
        for name, step in named:
            starts[name] = len(out)
            step(out, value, path, starts)

    return write


def _known_number(member: m.Field | m.BitField, value: StructValue) -> int:
    """A length is 0 until what it measures has been written."""
    if isinstance(member.computed, m.CountOf):
        return len(value[member.computed.targets[0]])
    if member.computed:
        return member.computed.value if isinstance(member.computed, m.Number) else 0
    return int(value[member.name])


def _step(struct: m.Struct, each: m.Field) -> _Step:
    name = each.name
    match each.type, each.computed:
        case m.Reserved(size), _:
            return lambda out, *_: out.extend(bytes(size))
        case m.Align(boundary), _:
            return lambda out, *_: out.extend(bytes(-len(out) % boundary))
        case m.Bits(word) as bits, _:
            members, pack = bits.named, packing(word).pack
            return lambda out, value, *_: out.extend(pack(sum(b.placed(_known_number(b, value)) for b in members)))
        case m.Int(size), m.CopyOf(source):
            return lambda out, value, path, starts: out.extend(out[starts[source] : starts[source] + size])
        case m.Int() as type_, m.Crc32(first, last):
            behind = struct.fields[[other.name for other in struct.fields].index(last) + 1].name
            pack = packing(type_).pack
            return lambda out, value, path, starts: out.extend(pack(zlib.crc32(out[starts[first] : starts[behind]])))
        case m.Int(size), m.SizeOf():
            zeros = bytes(size)
            return lambda out, value, path, starts: out.extend(zeros)
        case (m.Int() | m.Bool() | m.Enumerated()) as type_, computed:
            pack = packing(type_).pack
            if computed:
                return lambda out, value, path, starts: out.extend(pack(_known_number(each, value)))
            return lambda out, value, path, starts: out.extend(pack(value[name]))
        case m.Union() as union, _:
            writers = {one: writer(one.type) for one in union.alternatives}

            def write_choice(out: bytearray, choice: Value, path: Steps) -> None:
                writers[choice.alternative](out, choice.value, (*path, choice.alternative.name))

            return _value_step(struct, each, write_choice, ())
    return _value_step(struct, each, writer(each.type), () if m.run_of(each.type) else (name,))


def _value_step(struct: m.Struct, each: m.Field, write: Writer, here: Steps) -> _Step:
    name, length = each.name, struct.length_of(each)
    if not length:
        return lambda out, value, path, starts: write(out, value[name], path + here)
    holder = struct.holder(length)
    word = holder.type.word if isinstance(holder.type, m.Bits) else m.number_type(length)
    put, size = _setter(word, length if isinstance(length, m.BitField) else None), m.size_of(length)
    bias, unit = size.bias, size.unit

    def step(out: bytearray, value: StructValue, path: Steps, starts: dict[str, int]) -> None:
        write(out, value[name], path + here)
        if (total := len(out) - starts[name] + bias) % unit:
            raise uneven(path + here, total, unit)
        put(out, starts[holder.name], total // unit, path + here)

    return step


def _run(run: m.Run) -> Writer:
    def frame_writer(tag: m.Tag) -> Writer:
        value = run.frame.by_name("value")
        assert value
        write = _sized(value.type.prefix, writer(tag.type)) if isinstance(value.type, m.Sized) else writer(tag.type)
        steps = (_value_step(run.frame, f, write, ()) if f is value else _step(run.frame, f) for f in run.frame.fields)
        return _struct(run.frame, list(steps))

    writers = {tag: frame_writer(tag) for tag in run.tags}

    def write(out: bytearray, frames: Frames, path: Steps) -> None:
        counts: dict[m.Tag, int] = {}
        for index, entry in enumerate(frames):
            if not (tag := entry.tag):
                writer(run.frame)(out, entry.value, (*path, "frame", index))
                continue
            here: Steps = (*path, tag.name)
            if tag.many:
                counts[tag] = counts.get(tag, -1) + 1
                here += (counts[tag],)
            writers[tag](out, entry.frame(), here)

    return write


def write(message: m.Struct, value: StructValue) -> bytes:
    """Raises DescriptionError if a length or a count has no form in its place."""
    out = bytearray()
    writer(message)(out, value, ())
    return bytes(out)
