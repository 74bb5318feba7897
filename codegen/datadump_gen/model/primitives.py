"""Types that refer to no other type and to no declaration. They are immutable values."""

from dataclasses import dataclass
from typing import Literal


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
        for low, high in self.intervals:  # noqa: SIM110  (a generator takes thrice the time, and the parser calls this)
            if low <= value <= high:
                return True
        return False


@dataclass(frozen=True)
class Bool:
    pass


@dataclass(frozen=True)
class Float:
    """An IEEE 754 number."""

    size: int
    big_endian: bool = False

    @property
    def name(self) -> str:
        return f"f{self.size * 8}"

    @property
    def bits(self) -> Int:
        """The integer that has the same bytes."""
        return Int(self.size, big_endian=self.big_endian)


INTS = {each.name: each for signed in (False, True) for each in (Int(size, signed) for size in (1, 2, 4, 8))}
FLOATS = {each.name: each for each in (Float(4), Float(8))}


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
class Opaque:
    """What a pointer may point at without the schema describing it."""

    name: Literal["void", "char"]
