"""Protobuf messages to and from bytes, with the errors of the generated C++.

A message is a dict of the fields that are present. A float is the integer with its bits, so that no NaN is altered.
"""

from __future__ import annotations

from enum import IntEnum

from .. import model as m
from .errors import MessageError, Steps
from .values import Sighting, StructValue, Value

MAX_GROUP_DEPTH = 64
MAX_VARINT_SIZE = 10
_MASK = (1 << 64) - 1


class WireType(IntEnum):
    VARINT = 0
    FIXED64 = 1
    DELIMITED = 2
    GROUP_START = 3
    GROUP_END = 4
    FIXED32 = 5


_FIXED_SIZES = {WireType.FIXED32: 4, WireType.FIXED64: 8}


def wire_type(field: m.ProtoField) -> WireType:
    """That of one value; a packed list is delimited."""
    if not (numeric := field.numeric):
        return WireType.DELIMITED
    if numeric.coding != "fixed":
        return WireType.VARINT
    return WireType.FIXED32 if numeric.storage.size == 4 else WireType.FIXED64


def plain_type(type_: m.ProtoType) -> m.Type | m.ProtoMessage:
    """The wire type whose text form a protobuf type shares."""
    if isinstance(type_, m.Enum):
        return m.Enumerated(type_, type_.storage)
    return type_.values if isinstance(type_, m.ProtoNumber) else type_


def varint(value: int) -> bytes:
    value &= _MASK
    groups = [value >> shift & 0x7F for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])


def key(number: int, type_: int) -> bytes:
    return varint(number << 3 | type_)


def delimited(content: bytes) -> bytes:
    return varint(len(content)) + content


def write_value(field: m.ProtoField, value: Value) -> bytes:
    if not (numeric := field.numeric):
        return delimited(write(field.type, value) if isinstance(field.type, m.ProtoMessage) else value)
    if numeric.coding == "fixed":
        return int.to_bytes(value, numeric.storage.size, "little", signed=numeric.storage.signed)
    return varint(value << 1 ^ value >> 63 if numeric.coding == "zigzag" else value)


def write_field(field: m.ProtoField, value: Value, *, packed: bool = True) -> bytes:
    if field.repeated and field.numeric and packed:
        return key(field.number, WireType.DELIMITED) + delimited(b"".join(write_value(field, each) for each in value))
    values = value if field.repeated else [value]
    return b"".join(key(field.number, wire_type(field)) + write_value(field, each) for each in values)


def written_fields(message: m.ProtoMessage, value: StructValue) -> list[m.ProtoField]:
    """Those that protobuf writes, in its order."""
    return [each for each in message.in_wire_order if each.name in value and (value[each.name] or each.has_presence)]


def write(message: m.ProtoMessage, value: StructValue) -> bytes:
    return b"".join(write_field(field, value[field.name]) for field in written_fields(message, value))


class _Parser:
    """`end` is always that of the innermost container."""

    def __init__(self, data: bytes, memory_limit: int, start: int, seen: list[Sighting] | None) -> None:
        self._data = data
        self._at = self._shown = start
        self._seen = seen
        self._memory_limit = memory_limit
        self._memory_used = 0

    def message(self, message: m.ProtoMessage, value: StructValue, end: int, path: Steps) -> StructValue:
        fields = {field.number: field for field in message.fields}
        while self._at < end:
            start = self._at
            number, type_ = self._key(end, path)
            field = fields.get(number)
            if field and field.repeated and type_ in (wire_type(field), WireType.DELIMITED):
                items, here = value.setdefault(field.name, []), (*path, field.name)
                if type_ == wire_type(field):
                    self._append(field, items, end, here)
                else:
                    packed_end = self._length(end, here)
                    self._show(here)
                    while self._at < packed_end:
                        self._append(field, items, packed_end, here)
            elif field and type_ == wire_type(field):
                value[field.name] = self._value(field, value.get(field.name), end, (*path, field.name))
            else:
                self._at = start
                self._skip_field(end, path)
                self._show((*path, f"(unknown field {number})"))
        return value

    def _show(self, path: Steps, type_: m.Type | m.ProtoMessage | None = None, value: Value = None) -> Value:
        """Gives `path` to all that was read since the last call, so a value's key and length stand with it."""
        if self._seen is not None:
            shown = m.Bytes() if type_ is None or isinstance(type_, m.ProtoMessage) else type_
            self._seen.append(Sighting(self._shown, self._at, path, shown, value))
            self._shown = self._at
        return value

    def _append(self, field: m.ProtoField, items: list[Value], end: int, path: Steps) -> None:
        self._spend(field.item_footprint, (*path, len(items)))
        items.append(self._value(field, None, end, (*path, len(items))))

    def _value(self, field: m.ProtoField, earlier: Value, end: int, path: Steps) -> Value:
        if field.numeric:
            return self._show(path, plain_type(field.type), self._number(field.numeric, end, path))
        end = self._length(end, path)
        if isinstance(field.type, m.ProtoMessage):
            self._show(path)
            return self.message(field.type, earlier or {}, end, path)
        if isinstance(field.type, m.String):
            self._spend(end - self._at, path)
            try:
                self._data[self._at : end].decode()
            except UnicodeDecodeError as error:
                raise MessageError("not_utf8", path, self._at + error.start, "the text is not UTF-8") from None
        return self._show(path, plain_type(field.type), self._take(end - self._at, end, path))

    def _number(self, numeric: m.ProtoNumber, end: int, path: Steps) -> int:
        size, signed = numeric.storage.size, numeric.storage.signed
        if numeric.coding == "fixed":
            return int.from_bytes(self._take(size, end, path), "little", signed=signed)
        bits = self._varint(end, path)
        if isinstance(numeric.values, m.Bool):
            return int(bits != 0)
        bits &= (1 << size * 8) - 1
        if numeric.coding == "zigzag":
            return bits >> 1 ^ -(bits & 1)
        return int.from_bytes(bits.to_bytes(size, "little"), "little", signed=signed)

    def _skip_field(self, end: int, path: Steps, group: int = 0, depth: int = 0) -> bool:
        """False at the end of `group`."""
        start = self._at
        number, type_ = self._key(end, path)
        match type_:
            case WireType.VARINT:
                self._varint(end, path)
            case WireType.DELIMITED:
                self._at = self._length(end, path)
            case WireType.GROUP_START if depth == MAX_GROUP_DEPTH:
                raise MessageError("too_deep", path, start, f"groups are nested more than {MAX_GROUP_DEPTH} deep")
            case WireType.GROUP_START:
                while self._skip_field(end, path, number, depth + 1):
                    pass
            case WireType.GROUP_END if number != group:
                raise _invalid_key(number, type_, path, start)
            case WireType.FIXED32 | WireType.FIXED64:
                self._take(_FIXED_SIZES[type_], end, path)
        return type_ != WireType.GROUP_END

    def _key(self, end: int, path: Steps) -> tuple[int, WireType]:
        start = self._at
        number, type_ = divmod(self._varint(end, path), 8)
        if not 0 < number < 1 << 29 or type_ > WireType.FIXED32:
            raise _invalid_key(number, type_, path, start)
        return number, WireType(type_)

    def _length(self, end: int, path: Steps) -> int:
        """Returns where the content ends."""
        start = self._at
        length = self._varint(end, path)
        if length > (left := end - self._at):
            raise MessageError("overrun", path, start, f"length {length} exceeds the {left} bytes that remain")
        return self._at + length

    def _varint(self, end: int, path: Steps) -> int:
        value = 0
        for index, byte in enumerate(self._data[self._at : min(end, self._at + MAX_VARINT_SIZE)]):
            value |= (byte & 0x7F) << 7 * index
            if byte < 0x80:
                self._at += index + 1
                return value & _MASK
        if end - self._at < MAX_VARINT_SIZE:
            raise self._truncated(end - self._at + 1, end, path)
        raise MessageError("long_varint", path, self._at, f"a varint is longer than {MAX_VARINT_SIZE} bytes")

    def _take(self, size: int, end: int, path: Steps) -> bytes:
        if size > end - self._at:
            raise self._truncated(size, end, path)
        self._at += size
        return self._data[self._at - size : self._at]

    def _truncated(self, size: int, end: int, path: Steps) -> MessageError:
        return MessageError("truncated", path, self._at, f"needs {size} bytes but has {end - self._at}")

    def _spend(self, size: int, path: Steps) -> None:
        self._memory_used += size
        if self._memory_used > self._memory_limit:
            reason = f"the message needs more than its limit of {self._memory_limit} bytes of memory"
            raise MessageError("memory_limit", path, self._at, reason)


def _invalid_key(number: int, type_: int, path: Steps, offset: int) -> MessageError:
    return MessageError("invalid_key", path, offset, f"field {number} with wire type {type_:d} is not valid here")


def parse(message: m.ProtoMessage, data: bytes, start: int = 0, seen: list[Sighting] | None = None) -> StructValue:
    """Raises MessageError. `seen` gathers each value that is read."""
    return _Parser(data, message.memory_limit, start, seen).message(message, {}, len(data), ())
