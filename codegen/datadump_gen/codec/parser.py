"""Bytes to values. Rules are checked in the order of the generated C++, so the first broken one is the same."""

import zlib
from dataclasses import dataclass

from .. import layout, spelling
from .. import model as m
from .errors import MessageError, Steps
from .values import Entry, Frames, StructValue, Value, holds


@dataclass
class _Occurrence:
    frame_at: int
    value_at: int
    value: Value = None


@dataclass
class _ParsedRun:
    frames: Frames
    start: int
    firsts: dict[m.Tag, _Occurrence]


def _decimal_intervals(type_: m.Int) -> str:
    return "|".join(str(low) if low == high else f"{low}..{high}" for low, high in type_.intervals)


class _Parser:
    """Notes each broken rule in `broken`, and raises one that leaves the rest unreadable."""

    def __init__(self, data: bytes) -> None:
        self.broken: list[MessageError] = []
        self._data = data
        self._at = 0
        self._end = len(data)
        self._last_run = _ParsedRun(Frames(), 0, {})

    def fills(self, type_: m.Type, start: int, end: int, path: Steps) -> Value:
        """A value that takes exactly the bytes from `start` to `end`. The position does not move."""
        outer = self._at, self._end
        self._at, self._end = start, end
        value = self._value(type_, path)
        if left := self._remaining:
            reason = f"{left} {'byte is' if left == 1 else 'bytes are'} left over"
            self._note("trailing_bytes", path, self._at, reason)
        self._at, self._end = outer
        return value

    @property
    def _remaining(self) -> int:
        return self._end - self._at

    def _note(self, kind: str, path: Steps, offset: int, reason: str) -> None:
        self.broken.append(MessageError(kind, path, offset, reason))

    def _stop_if_noted_since(self, count: int) -> None:
        if len(self.broken) > count:
            raise self.broken.pop()

    def _need(self, size: int, path: Steps) -> None:
        if size > self._remaining:
            raise MessageError("truncated", path, self._at, f"needs {size} bytes but has {self._remaining}")

    def _take(self, size: int, path: Steps) -> bytes:
        self._need(size, path)
        self._at += size
        return self._data[self._at - size : self._at]

    def _int(self, type_: m.Int, path: Steps) -> int:
        return int.from_bytes(self._take(type_.size, path), type_.byte_order, signed=type_.signed)

    def _value(self, type_: m.Type, path: Steps) -> Value:
        start = self._at
        match type_:
            case m.Int() | m.Bool() | m.Enumerated():
                return self._judged(type_, self._int(m.storage(type_), path), path, start)
            case m.Struct():
                return self._struct(type_, path)[0]
            case m.Run():
                return self._run(type_, path)
            case m.Sized(item, prefix):
                return self._bounded(item, self._int(prefix, path), start, path)
            case m.Array(item, count):
                return [self._value(item, (*path, index)) for index in range(count)]
            case m.Counted(item, prefix):
                count = self._int(prefix, path)
                if count * layout.min_size(item) > self._remaining:
                    reason = f"count {count} cannot fit in the {self._remaining} bytes that remain"
                    raise MessageError("count_too_large", path, start, reason)
                return self._value(m.Array(item, count), path)
            case m.Repeated(item):
                items: list[Value] = []
                while self._remaining:
                    items.append(self._value(item, (*path, len(items))))
                return items
            case m.NonEmpty(item):
                if not (value := self._value(item, path)):
                    self._note("empty", path, start, "must not be empty")
                return value
            case m.CString(size):
                nul = self._data.find(0, start, self._end)
                return self._take(size or (self._end if nul < 0 else nul) - start + 1, path).partition(b"\0")[0]
            case m.Reserved(size):
                return self._take(size, path)
            case m.Align(boundary):
                return self._take(-start % boundary, path)
        return self._take(self._remaining, path)

    def _judged(self, type_: m.Scalar, number: int, path: Steps, offset: int) -> int:
        if isinstance(type_, m.Enumerated):
            if not (type_.enum.open or type_.enum.by_value(number)):
                article = "an" if type_.enum.name[0] in "AEIO" else "a"
                self._note("unknown_enum", path, offset, f"{number} is not {article} {type_.enum.name}")
        elif (storage := m.storage(type_)).allowed and not storage.accepts(number):
            self._note("out_of_range", path, offset, f"{number} is not in {_decimal_intervals(storage)}")
        return number

    def _expect(self, kind: str, found: int, wanted: int, path: Steps, offset: int) -> int:
        if found != wanted:
            self._note(kind, path, offset, f"{spelling.number(found)} should be {spelling.number(wanted)}")
        return found

    def _bounded(self, type_: m.Type, length: int, blamed_offset: int, path: Steps) -> Value:
        if length > self._remaining:
            reason = f"length {length} exceeds the {self._remaining} bytes that remain"
            raise MessageError("overrun", path, blamed_offset, reason)
        self._at += length
        return self.fills(type_, self._at - length, self._at, path)

    def _used(self, type_: m.Upto, count: int, path: Steps) -> Value:
        self._need(layout.min_size(type_), path)
        items = self._value(m.Array(type_.item, count), path)
        self._at += (type_.capacity - count) * layout.min_size(type_.item)
        return items

    def _struct(self, struct: m.Struct, path: Steps) -> tuple[StructValue, dict[str, range]]:
        """The value, and the bytes that each field takes."""
        start = self._at
        self._need(layout.prefix_size(struct), path)
        value: StructValue = {}
        extents: dict[str, range] = {}
        lengths: dict[str, int] = {}
        for field in struct.fields:
            at, run = self._at, m.run_of(field.type)
            here = path if run else (*path, field.name)
            if field.name in lengths:
                value[field.name] = self._bounded(field.type, lengths[field.name], at, here)
            elif isinstance(field.type, m.Upto) and (count := struct.count_of(field)):
                value[field.name] = self._used(field.type, value[count.name], here)
            elif isinstance(field.type, m.Bits):
                word = self._int(field.type.word, here)
                for member in field.type.named:
                    number = (word >> member.shift) & ((1 << member.width) - 1)
                    value[member.name] = self._judged(member.type, number, (*path, member.name), at)
            elif field.computed:
                value[field.name] = self._computed(field, extents, here)
                if isinstance(field.computed, m.SizeOf):
                    lengths[field.computed.target] = value[field.name] - field.computed.bias
            else:
                value[field.name] = self._value(field.type, here)
            extents[field.name] = range(at, self._at)
            for when in run.whens if run else []:
                if holds(when.condition, value):
                    self._demand(when, self._last_run, path)
        for check in struct.checks:
            if holds(check.condition, value) is False:
                self._note("check_failed", path, start, f"check {check.name} fails")
        return value, extents

    def _computed(self, field: m.Field, extents: dict[str, range], path: Steps) -> int:
        assert isinstance(field.type, m.Scalar)
        at, noted = self._at, len(self.broken)
        if isinstance(field.computed, m.Number):
            found = self._int(m.storage(field.type), path)
            return self._expect("wrong_constant", found, field.computed.value, path, at)
        found = int(self._value(field.type, path))
        self._stop_if_noted_since(noted)  # a length or count outside its range says nothing about what follows
        if isinstance(field.computed, m.Crc32):
            covered = self._data[extents[field.computed.first].start : extents[field.computed.last].stop]
            self._expect("wrong_checksum", found, zlib.crc32(covered), path, at)
        return found

    def _run(self, run: m.Run, path: Steps) -> Frames:
        parsed = _ParsedRun(Frames(), self._at, {})
        counts = dict.fromkeys(run.tags, 0)
        while self._remaining:
            at, noted, frame_path = self._at, len(self.broken), (*path, "frame", len(parsed.frames))
            frame, extents = self._struct(run.frame, frame_path)
            self._stop_if_noted_since(noted)  # nor can the tag of a damaged frame be trusted
            tag = run.by_number(frame["tag"])
            if not tag:
                if run.unknown == "refuse":
                    self._note("unknown_tag", frame_path, at, f"tag {spelling.number(frame['tag'])} is unknown")
                parsed.frames.append(Entry(None, frame))
                continue
            if problem := self._misuse(tag, counts[tag], len(parsed.frames)):
                self._note(problem[0], (*path, tag.name), at, problem[1])
            end = extents["value"].stop
            here = (*path, tag.name, counts[tag]) if tag.many else (*path, tag.name)
            occurrence = _Occurrence(at, end - len(frame["value"]))
            occurrence.value = None if tag.refused else self.fills(tag.type, occurrence.value_at, end, here)
            parsed.firsts.setdefault(tag, occurrence)
            parsed.frames.append(Entry(tag, occurrence.value))
            counts[tag] += 1
        for tag in run.tags:
            if tag.required and not counts[tag]:
                self._note("missing_tag", (*path, tag.name), parsed.start, "a required tag is missing")
        self._last_run = parsed
        return parsed.frames

    def _misuse(self, tag: m.Tag, earlier_occurrences: int, earlier_frames: int) -> tuple[str, str] | None:
        if tag.refused:
            return "refused_tag", "the tag is not allowed here"
        if earlier_occurrences and not tag.many:
            return "duplicate_tag", "the tag occurs a second time"
        if tag.first and earlier_frames:
            return "misplaced_tag", "the tag must come first"
        if tag.last and self._remaining:
            return "misplaced_tag", "the tag must come last"
        return None

    def _demand(self, when: m.When, run: _ParsedRun, path: Steps) -> None:
        for demand in when.demands:
            here, found = (*path, demand.tag.name), run.firsts.get(demand.tag)
            if demand.required and not found:
                self._note("missing_tag", here, run.start, "a required tag is missing")
            if demand.nonempty and found and not found.value:
                self._note("empty", here, found.value_at, "must not be empty")
            if demand.refused and found:
                self._note("refused_tag", here, found.frame_at, "the tag is not allowed here")


def _read(message: m.Struct, data: bytes) -> tuple[StructValue, list[MessageError]]:
    parser = _Parser(data)
    try:
        return parser.fills(message, 0, len(data), ()), parser.broken
    except MessageError as error:
        return {}, [*parser.broken, error]


def parse(message: m.Struct, data: bytes) -> StructValue:
    """Raises MessageError for the first rule that `data` breaks."""
    value, broken = _read(message, data)
    if broken:
        raise broken[0]
    return value


def violations(message: m.Struct, data: bytes) -> list[MessageError]:
    """Every rule that `data` breaks, as far as it can be read."""
    return _read(message, data)[1]
