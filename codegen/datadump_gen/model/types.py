"""Types and expressions that have no name of their own. They are immutable values."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, TypeAlias

from ..diagnostics import Span

if TYPE_CHECKING:
    from .declarations import BitField, Enum, Field, Type

# Scalars


@dataclass(frozen=True)
class Int:
    size: int
    signed: bool = False
    big_endian: bool = False
    allowed: tuple[tuple[int, int], ...] = ()  # inclusive intervals; none means every value
    fourcc: bool = False  # a big-endian u32 that is spelled as four characters

    @property
    def name(self) -> str:
        return "fourcc" if self.fourcc else f"{'i' if self.signed else 'u'}{self.size * 8}"

    @property
    def byte_order(self) -> Literal["big", "little"]:
        return "big" if self.big_endian else "little"

    @property
    def min(self) -> int:
        return -(1 << (self.size * 8 - 1)) if self.signed else 0

    @property
    def max(self) -> int:
        return (1 << (self.size * 8 - self.signed)) - 1

    @property
    def intervals(self) -> tuple[tuple[int, int], ...]:
        return self.allowed or ((self.min, self.max),)

    def accepts(self, value: int) -> bool:
        return any(low <= value <= high for low, high in self.intervals)


@dataclass(frozen=True)
class Bool:
    pass


@dataclass(frozen=True)
class Float:
    """An IEEE 754 number. Only protobuf and FlatBuffers have them."""

    size: int


@dataclass(frozen=True)
class Enumerated:
    """A use of an enum. The byte order is that of the file which uses it."""

    enum: Enum
    storage: Int


Scalar: TypeAlias = Int | Bool | Enumerated


def storage(scalar: Scalar) -> Int:
    """The integer that holds a scalar on the wire."""
    if isinstance(scalar, Bool):
        return Int(1, allowed=((0, 1),))
    return scalar.storage if isinstance(scalar, Enumerated) else scalar


def accepted_intervals(scalar: Scalar, width: int | None = None) -> tuple[tuple[int, int], ...]:
    """The numbers that a parser accepts, as sorted intervals that do not touch. `width` is that of a bit field."""
    if isinstance(scalar, Enumerated) and not scalar.enum.open:
        intervals = sorted((each.value, each.value) for each in scalar.enum.values)
    else:
        intervals = [(0, (1 << width) - 1)] if width else sorted(storage(scalar).intervals)
    merged = intervals[:1]
    for low, high in intervals[1:]:
        if low <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(high, merged[-1][1])
        else:
            merged.append((low, high))
    return tuple(merged)


# Other wire types


@dataclass(frozen=True)
class String:
    pass


@dataclass(frozen=True)
class CString:
    """Text that a NUL ends. With a `size` it takes that many bytes, and needs no NUL if it fills them."""

    size: int | None = None


@dataclass(frozen=True)
class Bytes:
    pass


@dataclass(frozen=True)
class Reserved:
    size: int


@dataclass(frozen=True)
class Align:
    boundary: int


@dataclass(frozen=True)
class Array:
    item: Type
    count: int


@dataclass(frozen=True)
class Upto:
    """Room for `capacity` items. An earlier field says how many are used."""

    item: Type
    capacity: int


@dataclass(frozen=True)
class Counted:
    item: Type
    prefix: Int


@dataclass(frozen=True)
class Repeated:
    item: Type


@dataclass(frozen=True)
class Sized:
    item: Type
    prefix: Int


@dataclass(frozen=True)
class NonEmpty:
    item: Type


@dataclass(frozen=True)
class Bits:
    word: Int
    members: tuple[BitField, ...]

    @property
    def named(self) -> tuple[BitField, ...]:
        return tuple(member for member in self.members if not member.reserved)


# Types that only an ABI has


@dataclass(frozen=True)
class Opaque:
    """What a pointer may point at without the schema describing it."""

    name: Literal["void", "char"]


@dataclass(frozen=True)
class Pointer:
    item: Type
    const: bool = False


@dataclass(frozen=True)
class Signature:
    args: tuple[Field, ...]
    returns: Type


@dataclass(frozen=True)
class Overlay:
    """Several meanings of one slot: a union."""

    members: tuple[Field, ...]


# Expressions


@dataclass(frozen=True)
class Number:
    value: int
    enum: Enum | None = None


@dataclass(frozen=True)
class Reference:
    """A dotted path to a scalar. `type` is None until the path has been bound."""

    path: tuple[str, ...]
    span: Span = field(compare=False)
    type: Scalar | None = None


@dataclass(frozen=True)
class Binary:
    operator: str
    left: Expression
    right: Expression


Expression: TypeAlias = Number | Reference | Binary


@dataclass(frozen=True)
class SizeOf:
    """The byte length of a later field, plus `bias`. In an ABI, `target` is "self"."""

    target: str
    bias: int = 0


@dataclass(frozen=True)
class CountOf:
    """How many items are used in each of some later `upto` fields."""

    targets: tuple[str, ...]


@dataclass(frozen=True)
class Crc32:
    first: str
    last: str


Computed: TypeAlias = Number | SizeOf | CountOf | Crc32
