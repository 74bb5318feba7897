"""A message as a tree of the pieces that stand on the wire, for fixtures.

Writing the tree computes every count, length, checksum and gap. Because it does so afresh each time, a fixture can
damage one piece and leave the rest of the message sound.
"""

from __future__ import annotations

import zlib
from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field

from .. import layout
from .. import model as m
from .errors import DescriptionError, Steps, too_large, uneven
from .values import Entry, StructValue, Value, packing


@dataclass(eq=False)
class Piece:
    _: KW_ONLY
    nonempty: bool = False
    start: int = 0  # where it was last written
    end: int = 0

    def write(self, out: bytearray) -> None:
        self.start = len(out)
        self._write(out)
        self.end = len(out)

    def _write(self, out: bytearray) -> None:
        raise NotImplementedError

    def parts(self, path: Steps) -> Iterator[tuple[Piece, Steps]]:
        """The pieces directly inside, each with the path that an error in it has."""
        return iter(())


class _UnfitError(Exception):
    """A length or count has no form in its place. What it measures, and so the path, is found later."""

    def __init__(self, number: Number, error_at: Callable[[Steps], DescriptionError]) -> None:
        self.number = number
        self.error_at = error_at


@dataclass(eq=False)
class Number(Piece):
    type: m.Scalar | m.Float
    value: int = 0
    computed: m.Computed | None = None
    bits: m.BitField | None = None
    forced: int | None = None  # written in place of the value
    word: Word | None = None  # that holds a bit field
    counted: list[Items] = field(default_factory=list)  # of a count: its lists

    @property
    def limit(self) -> int:
        type_ = self.type.bits if isinstance(self.type, m.Float) else self.type
        return m.storable(type_, self.bits.width if self.bits else None)[-1]

    @property
    def written(self) -> int:
        return self.value if self.forced is None else self.forced

    def _bytes(self) -> bytes:
        return self.word.packed() if self.word else packing(self.type).pack(self.written)

    def _write(self, out: bytearray) -> None:
        out += self._bytes()

    def settle(self, out: bytearray, value: int) -> None:
        """Fills in a number that was not known when its place was written."""
        if value > self.limit:
            raise _UnfitError(self, lambda path: too_large(path, value, self.limit))
        self.value = value
        out[self.start : self.end] = self._bytes()


@dataclass(eq=False)
class Word(Piece):
    type: m.Int
    members: dict[m.BitField, Number]

    def packed(self) -> bytes:
        return packing(self.type).pack(sum(each.placed(number.written) for each, number in self.members.items()))

    def _write(self, out: bytearray) -> None:
        for number in self.members.values():
            number.start, number.end = self.start, self.start + self.type.size
        out += self.packed()

    def parts(self, path: Steps) -> Iterator[tuple[Piece, Steps]]:
        return ((number, (*path[:-1], each.name)) for each, number in self.members.items())


@dataclass(eq=False)
class Raw(Piece):
    content: bytes

    def _write(self, out: bytearray) -> None:
        out += self.content


@dataclass(eq=False)
class Text(Raw):
    type: m.CString
    filler: bytes = b"\0"  # of the bytes behind the NUL

    def _write(self, out: bytearray) -> None:
        size = self.type.size or len(self.content) + 1
        out += (self.content + b"\0").ljust(size, self.filler)[:size]


@dataclass(eq=False)
class Padding(Piece):
    type: m.Reserved | m.Align

    def _write(self, out: bytearray) -> None:
        out += bytes(self.type.size if isinstance(self.type, m.Reserved) else -len(out) % self.type.boundary)


@dataclass(eq=False)
class Items(Piece):
    item_type: m.Type
    content: list[Piece]
    count: Number | None = None
    prefixed: bool = False  # the count stands right here, not in an earlier field
    is_array: bool = False

    def _write(self, out: bytearray) -> None:
        if self.count and self.prefixed:
            self.count.write(out)
        if self.count:
            self.count.settle(out, len(self.content))
        for item in self.content:
            item.write(out)

    def parts(self, path: Steps) -> Iterator[tuple[Piece, Steps]]:
        if self.count and self.prefixed:
            yield self.count, path
        yield from ((item, (*path, index)) for index, item in enumerate(self.content))


@dataclass(eq=False, kw_only=True)
class Slots(Items):
    size: int
    filler: bytes = b"\0"  # of the items that are not used

    def _write(self, out: bytearray) -> None:
        super()._write(out)
        out += self.filler * (self.start + self.size - len(out))


@dataclass(eq=False)
class Box(Piece):
    """A container that its content must fill: the whole message, or whatever has a length."""

    content: Piece
    content_type: m.Type
    length: Number | None = None
    prefixed: bool = False  # the length stands right here, not in an earlier field
    excess: int = 0  # zeros to add behind the content; if negative, bytes to cut from it

    @property
    def measure(self) -> m.SizeOf:
        """How its length stands for its size."""
        return self.length.computed if self.length and isinstance(self.length.computed, m.SizeOf) else m.SizeOf("")

    def _write(self, out: bytearray) -> None:
        if self.length and self.prefixed:
            self.length.write(out)
        self.content.write(out)
        out[len(out) + min(self.excess, 0) :] = bytes(max(self.excess, 0))
        if self.length:
            total, unit = len(out) - self.content.start + self.measure.bias, self.measure.unit
            if total % unit:
                raise _UnfitError(self.length, lambda path: uneven(path, total, unit))
            self.length.settle(out, total // unit)

    def parts(self, path: Steps) -> Iterator[tuple[Piece, Steps]]:
        if self.length and self.prefixed:
            yield self.length, path
        yield self.content, path


@dataclass(eq=False)
class Chosen(Piece):
    """The alternative that a union holds."""

    union: m.Union
    alternative: m.Alternative
    content: Piece

    def _write(self, out: bytearray) -> None:
        self.content.write(out)

    def parts(self, path: Steps) -> Iterator[tuple[Piece, Steps]]:
        yield self.content, (*path[:-1], self.alternative.name)


@dataclass(eq=False)
class Record(Piece):
    struct: m.Struct
    fields: dict[str, Piece]

    def _write(self, out: bytearray) -> None:
        for piece in self.fields.values():
            piece.write(out)
            if isinstance(piece, Number) and isinstance(crc := piece.computed, m.Crc32):
                piece.settle(out, zlib.crc32(out[self.fields[crc.first].start : self.fields[crc.last].end]))
            elif isinstance(piece, Number) and isinstance(piece.computed, m.CopyOf):
                source = self.fields[piece.computed.source]
                piece.settle(out, packing(piece.type).unpack_from(out, source.start)[0])

    def parts(self, path: Steps) -> Iterator[tuple[Piece, Steps]]:
        for each in self.struct.fields:
            yield self.fields[each.name], path if m.run_of(each.type) else (*path, each.name)


@dataclass(eq=False)
class Frame(Record):
    tag: m.Tag | None

    @property
    def box(self) -> Box:
        box = self.fields["value"]
        assert isinstance(box, Box)
        return box


@dataclass(eq=False)
class Run(Piece):
    run: m.Run
    frames: list[Frame]

    def _write(self, out: bytearray) -> None:
        for frame in self.frames:
            frame.write(out)

    def parts(self, path: Steps) -> Iterator[tuple[Piece, Steps]]:
        return ((frame, (*path, "frame", index)) for index, frame in enumerate(self.frames))

    def value_paths(self, path: Steps) -> Iterator[tuple[Frame, Steps]]:
        """Each frame of a known tag, with the path that an error in its value has."""
        counts = dict.fromkeys(self.run.tags, 0)
        for frame in self.frames:
            if tag := frame.tag:
                yield frame, (*path, tag.name, counts[tag]) if tag.many else (*path, tag.name)
                counts[tag] += 1


def build(type_: m.Type, value: Value) -> Piece:
    match type_:
        case m.Int() | m.Bool() | m.Enumerated() | m.Float():
            return Number(type_, value)
        case m.Struct():
            return Record(type_, _build_fields(type_, value))
        case m.Run():
            return Run(type_, [build_frame(type_, entry) for entry in value])
        case m.Sized(item, prefix):
            return Box(build(item, value), item, Number(prefix), prefixed=True)
        case m.Counted(item, prefix):
            items = Items(item, [build(item, each) for each in value], count := Number(prefix), prefixed=True)
            count.counted.append(items)
            return items
        case m.Array(item) | m.CountedApart(item) | m.Repeated(item):
            return Items(item, [build(item, each) for each in value], is_array=isinstance(type_, m.Array))
        case m.Upto(item):
            return Slots(item, [build(item, each) for each in value], size=layout.min_size(type_))
        case m.CString():
            return Text(value, type_)
        case m.NonEmpty(item):
            piece = build(item, value)
            piece.nonempty = True
            return piece
    return Raw(value)


def _build_fields(struct: m.Struct, value: StructValue) -> dict[str, Piece]:
    pieces: dict[str, Piece] = {}
    lengths: dict[str, Number] = {}
    counts: dict[str, Number] = {}

    def number(member: m.Field | m.BitField) -> Number:
        assert isinstance(member.type, m.Scalar)
        piece = Number(member.type, 0, member.computed, member if isinstance(member, m.BitField) else None)
        match member.computed:
            case m.SizeOf(target):
                lengths[target] = piece
            case m.CountOf(targets):
                counts.update(dict.fromkeys(targets, piece))
            case m.Number() | None:
                piece.value = member.computed.value if member.computed else value[member.name]
        return piece

    def bounded(name: str, type_: m.Type, held: Value) -> Piece:
        piece = build(type_, held)
        if isinstance(piece, Items) and name in counts:
            piece.count = counts[name]
            piece.count.counted.append(piece)
        return Box(piece, type_, lengths[name]) if name in lengths else piece

    for each in struct.fields:
        type_ = each.type
        if isinstance(type_, m.Reserved | m.Align):
            pieces[each.name] = Padding(type_)
        elif isinstance(type_, m.Bits):
            pieces[each.name] = word = Word(type_.word, {member: number(member) for member in type_.named})
            for member in word.members.values():
                member.word = word
        elif isinstance(type_, m.Union):
            chosen, held = value[each.name].alternative, value[each.name].value
            pieces[each.name] = Chosen(type_, chosen, bounded(each.name, chosen.type, held))
        else:
            pieces[each.name] = number(each) if each.computed else bounded(each.name, type_, value[each.name])
    return pieces


def build_frame(run: m.Run, entry: Entry) -> Frame:
    if not entry.tag:
        return Frame(run.frame, _build_fields(run.frame, entry.value), None)
    frame = Frame(run.frame, _build_fields(run.frame, entry.frame() | {"value": b""}), entry.tag)
    frame.box.content, frame.box.content_type = build(entry.tag.type, entry.value), entry.tag.type
    return frame


def build_message(message: m.Struct, value: StructValue) -> Box:
    return Box(build(message, value), message)


@dataclass(frozen=True)
class Place:
    piece: Piece
    path: Steps
    container: Box


def places(message: Box) -> Iterator[Place]:
    """Every piece of a message, in wire order."""
    tag_paths: dict[Piece, Steps] = {}

    def visit(piece: Piece, path: Steps, container: Box) -> Iterator[Place]:
        path = tag_paths.get(piece, path)
        yield Place(piece, path, container)
        if isinstance(piece, Run):
            tag_paths.update((frame.box.content, steps) for frame, steps in piece.value_paths(path))
        for part, steps in piece.parts(path):
            yield from visit(part, steps, piece if isinstance(piece, Box) and part is piece.content else container)

    return visit(message, (), message)


def write(message: Box) -> bytes:
    """Raises DescriptionError if a length or a count has no form in its place."""
    out = bytearray()
    try:
        message.write(out)
    except _UnfitError as error:
        number, paths = error.number, {place.piece: place.path for place in places(message)}
        measured = next((box.content for box in paths if isinstance(box, Box) and box.length is number), number)
        raise error.error_at(paths[measured]) from None
    return bytes(out)
