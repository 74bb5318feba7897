"""What a C or C++ header declares, with the layout that its compiler gave it."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from .compiler import Compiler, Entry

_RECORDS = {"structure_type": "struct", "class_type": "class", "union_type": "union"}
_ALIASES = ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type")


@dataclass(eq=False)
class Constant:
    """An enumerator, a macro or a variable. Only the first comes with its value."""

    name: str
    spelling: str  # as an expression
    where: str
    value: int | None = None


@dataclass(eq=False)
class Type:
    where: str  # such as "vendor.h:12"
    names: list[str] = field(default_factory=list)  # its own and those of its typedefs, with their namespaces
    spelling: str = ""  # empty if it has no name

    @property
    def file(self) -> str:
        return self.where.rpartition(":")[0]


@dataclass(eq=False)
class Enumeration(Type):
    values: list[Constant] = field(default_factory=list)


@dataclass(eq=False)
class Record(Type):
    size: int = 0
    members: list[Member] = field(default_factory=list)  # with those of unnamed members and of bases


@dataclass(eq=False)
class Member:
    path: str  # from the record, such as "u.bits.valid"
    where: str
    offset: int
    size: int  # 0 for a flexible array
    bits: frozenset[int] | None = None  # of a bit field, counted from the lowest bit of the record's first byte
    type: Type | None = None  # that of the items, for an array
    dimensions: int = 0

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    def within(self, offset: int, prefix: str = "") -> Member:
        bits = frozenset(bit + 8 * offset for bit in self.bits) if self.bits else None
        return replace(self, path=prefix + self.path, offset=offset + self.offset, bits=bits)


@dataclass
class Header:
    types: list[Type]
    constants: list[Constant]  # of its own files
    own_files: set[str]  # the header, and what it includes that is not the system's
    pointer_size: int


class _Reader:
    def __init__(self, compiler: Compiler) -> None:
        self._is_c = compiler.language == "c"
        self._own_files, macros = compiler.own_text()
        self._constants = [Constant(name, name, where) for name, where in macros.items()]
        self._debug = compiler.debug_information()
        self._types: dict[Entry, Type] = {}

    def read(self) -> Header:
        declared = [each for root in [*self._debug.entries.values()][:1] for each in self._declared(root, "")]
        for entry, scope in declared:
            self._declare(entry, scope)
        for entry, scope in declared:
            if entry.tag == "typedef" and (type_ := self._types.get(self._plain(entry))):
                type_.names.append(scope + entry.name)
                type_.spelling = type_.spelling or scope + entry.name
        for entry, record in self._types.items():
            if isinstance(record, Record):
                record.members = [*self._members(entry)]
        return Header([*self._types.values()], self._constants, self._own_files, self._debug.pointer_size)

    def _declared(self, parent: Entry, scope: str) -> Iterator[tuple[Entry, str]]:
        for entry in parent.children:
            yield entry, scope
            if entry.tag == "namespace" or entry.tag in _RECORDS:
                yield from self._declared(entry, f"{scope}{entry.name}::" if entry.name and not self._is_c else scope)

    def _declare(self, entry: Entry, scope: str) -> None:
        where, constants = self._where(entry), []
        keyword = f"{_RECORDS.get(entry.tag, 'enum')} " * self._is_c
        names, spelling = ([scope + entry.name], keyword + scope + entry.name) if entry.name else ([], "")
        if entry.tag in _RECORDS and (size := entry.number("byte_size")) is not None:
            self._types[entry] = Record(where, names, spelling, size)
        elif entry.tag == "enumeration_type":
            inner = f"{scope}{entry.name}::" if "enum_class" in entry.attributes else scope
            constants = [Constant(e.name, inner + e.name, where, e.number("const_value")) for e in entry.children]
            self._types[entry] = Enumeration(where, names, spelling, constants)
        elif entry.name and (entry.tag == "variable" or "const_value" in entry.attributes):
            constants = [Constant(entry.name, scope + entry.name, where)]
        self._constants += constants if where.rpartition(":")[0] in self._own_files else []

    def _where(self, entry: Entry) -> str:
        return f"{self._debug.files.get(entry.number('decl_file') or 0, '')}:{entry.number('decl_line') or 0}"

    def _type_of(self, entry: Entry) -> Entry:
        return self._debug.entries.get(entry.number("type") or 0) or Entry("void")

    def _plain(self, type_: Entry) -> Entry:
        return self._plain(self._type_of(type_)) if type_.tag in _ALIASES else type_

    def _items(self, type_: Entry) -> tuple[Entry, list[int]]:
        """The innermost item of an array and the count at each level, or any other type itself."""
        if (plain := self._plain(type_)).tag != "array_type":
            return plain, []
        item, counts = self._items(self._type_of(plain))
        bounds = ((each.number("count"), each.number("upper_bound")) for each in plain.children)
        return item, [*(count or (0 if last is None else last + 1) for count, last in bounds), *counts]

    def _members(self, record: Entry) -> Iterator[Member]:
        for entry in record.children:
            if entry.tag not in ("member", "inheritance") or "declaration" in entry.attributes:
                continue
            item, counts = self._items(self._type_of(entry))
            offset = entry.number("data_member_location") or 0
            if not entry.name:
                yield from (each.within(offset) for each in self._members(item))
                continue
            size = item.number("byte_size") or (0 if item.tag in _RECORDS else self._debug.pointer_size)
            member = Member(entry.name, self._where(entry), offset, size * math.prod(counts))
            member.type, member.dimensions, member.bits = self._types.get(item), len(counts), self._bits(entry, size)
            yield member

    def _bits(self, entry: Entry, unit_size: int) -> frozenset[int] | None:
        """DWARF counts bits as the target does; and the older attribute, from the highest bit of a storage unit."""
        if (width := entry.number("bit_size")) is None:
            return None
        if (first := entry.number("data_bit_offset")) is None:
            from_top, unit = entry.number("bit_offset") or 0, 8 * (entry.number("byte_size") or unit_size)
            first = 8 * (entry.number("data_member_location") or 0)
            first += from_top if self._debug.big_endian else unit - from_top - width
        return frozenset(bit ^ 7 * self._debug.big_endian for bit in range(first, first + width))


def read_header(compiler: Compiler) -> Header:
    """Raises CompileError."""
    return _Reader(compiler).read()
