"""Protobuf messages, as proto3 defines them."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, TypeAlias

from .declarations import Declaration, Enum, Named, Struct
from .types import Bool, Bytes, Float, Int, String, storage

DEFAULT_MEMORY_LIMIT = 64 << 20


@dataclass(frozen=True)
class ProtoNumber:
    """One of protobuf's numeric types: the values that it has, and how they are written."""

    name: str
    values: Int | Bool | Float
    coding: Literal["varint", "zigzag", "fixed"]

    @property
    def storage(self) -> Int:
        """The integer that holds a value, or its bits."""
        return Int(self.values.size) if isinstance(self.values, Float) else storage(self.values)


PROTO_NUMBERS = {
    each.name: each
    for size in (4, 8)
    for each in (
        ProtoNumber(f"int{size * 8}", Int(size, signed=True), "varint"),
        ProtoNumber(f"uint{size * 8}", Int(size), "varint"),
        ProtoNumber(f"sint{size * 8}", Int(size, signed=True), "zigzag"),
        ProtoNumber(f"fixed{size * 8}", Int(size), "fixed"),
        ProtoNumber(f"sfixed{size * 8}", Int(size, signed=True), "fixed"),
        ProtoNumber("float" if size == 4 else "double", Float(size), "fixed"),
        ProtoNumber("bool", Bool(), "varint"),
    )
}


@dataclass(eq=False)
class ProtoField(Named):
    type: ProtoType
    number: int
    label: str = ""  # "optional", "repeated" or nothing

    @property
    def repeated(self) -> bool:
        return self.label == "repeated"

    @property
    def has_presence(self) -> bool:
        """Whether a zero or empty value differs from an absent one."""
        return self.label == "optional" or (isinstance(self.type, ProtoMessage) and not self.repeated)

    @property
    def numeric(self) -> ProtoNumber | None:
        """How a number or an enum is written."""
        if isinstance(self.type, Enum):
            return PROTO_NUMBERS["int32"]
        return self.type if isinstance(self.type, ProtoNumber) else None

    @property
    def item_footprint(self) -> int:
        """What one value counts against a memory limit: no less than its size in C++, on any platform."""
        if isinstance(self.type, ProtoMessage):
            return self.type.footprint
        return 8 if self.numeric else 32 if isinstance(self.type, String) else 16


@dataclass(eq=False)
class ProtoMessage(Declaration):
    fields: list[ProtoField] = field(default_factory=list, repr=False)
    reserved: list[int] = field(default_factory=list, repr=False)
    memory_limit: int = DEFAULT_MEMORY_LIMIT

    @property
    def in_wire_order(self) -> list[ProtoField]:
        return sorted(self.fields, key=lambda each: each.number)

    @property
    def parts(self) -> list[ProtoMessage]:
        return [each.type for each in self.fields if isinstance(each.type, ProtoMessage)]

    @cached_property
    def footprint(self) -> int:
        """For a message that has been loaded and checked."""
        return sum(24 if each.repeated else each.item_footprint + 8 * each.has_presence for each in self.fields) or 8


ProtoType: TypeAlias = ProtoNumber | String | Bytes | Enum | ProtoMessage
Message: TypeAlias = Struct | ProtoMessage
