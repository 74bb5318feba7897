"""FlatBuffers tables and structs. The generator only writes their .fbs file; flatc makes the code."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from .declarations import Declaration, Enum, Named
from .types import Bool, Float, Int, String

FLAT_FLAGS = ("required", "key", "deprecated")


@dataclass(eq=False)
class FlatField(Named):
    type: FlatType
    label: str = ""  # "optional", "repeated" or nothing
    count: int = 0  # of an array, which only a struct can hold
    default: int | None = None
    flags: frozenset[str] = frozenset()

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.type, FlatScalar) and self.label != "repeated" and not self.count


@dataclass(eq=False)
class FlatStruct(Declaration):
    fields: list[FlatField] = field(default_factory=list, repr=False)

    @property
    def parts(self) -> list[FlatStruct]:
        return [each.type for each in self.fields if isinstance(each.type, FlatStruct)]


@dataclass(eq=False)
class FlatTable(Declaration):
    fields: list[FlatField] = field(default_factory=list, repr=False)


FlatScalar: TypeAlias = Int | Bool | Float | Enum
FlatType: TypeAlias = FlatScalar | String | FlatStruct | FlatTable
