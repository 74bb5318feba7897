"""Holds one struct against one of the header. Either side may group its members in ways that the other does not."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from .. import model as m
from . import places
from .findings import Claim, Conformance, Side, Unpaired, ours
from .header import Member, Record, Type
from .names import Map, key
from .places import Place

_MAX_MEMBERS = 1 << 14  # past this, nested structs are not taken apart


@dataclass(frozen=True)
class Context:
    result: Conformance
    names: Map
    pointer_size: int
    partners: dict[m.Declaration, Type]  # by name
    # Is told of two types that paired members have, and of how C spells the second.
    imply: Callable[[m.Declaration, Type, str], None]
    merged: set[m.Declaration] = field(default_factory=set)  # structs whose fields the header has in their holder


def _descendants(record: Record) -> list[Member]:
    """Shallowest first."""
    found = [*record.members]
    for each in found:
        if isinstance(each.type, Record) and not each.dimensions and len(found) < _MAX_MEMBERS:
            found += [inner.within(each.offset, f"{each.path}.") for inner in each.type.members]
    return found


def _bits(part: Place | Member) -> frozenset[int]:
    return part.bits or frozenset(range(8 * part.offset, 8 * (part.offset + (part.size or 0))))


def _extent(part: Place | Member) -> tuple[int, int]:
    """Its first bit, and the one behind its last."""
    if part.bits:
        return min(part.bits), max(part.bits) + 1
    return 8 * part.offset, 8 * (part.offset + (part.size or 0))


def _declaration(type_: m.Type) -> m.Declaration | None:
    inner = m.innermost(type_)
    return (
        inner.enum if isinstance(inner, m.Enumerated) else inner if isinstance(inner, m.Struct | m.AbiStruct) else None
    )


class StructPair:
    def __init__(self, context: Context, struct: m.Struct | m.AbiStruct, record: Record, spelling: str) -> None:
        self._context, self._struct, self._record, self._spelling = context, struct, record, spelling
        self._name = record.names[0].rpartition("::")[2] if record.names else f"the type of {struct.name}'s partner"
        self._members = _descendants(record)
        self._free = dict.fromkeys(self._members)
        self._pairs: dict[Place, tuple[str, Member]] = {}  # with the path of the place
        self._padding: list[Place] = []

    def compare(self) -> None:
        lonely = self._pair([*places.places(self._struct, self._context.pointer_size)], "", "")
        for place, (path, member) in sorted(self._pairs.items(), key=lambda pair: _extent(pair[0])):
            self._compare_member(path, place, member)
        strangers = self._strangers()
        for path, place in lonely:
            twin = next((each for each in strangers if _extent(each) == _extent(place)), None)
            if place.size is None and not twin:  # a C struct usually ends before such a value
                continue
            strangers = [each for each in strangers if each is not twin]
            remark = f"in its place is {twin.path}: --map {self._struct.name}.{path}={twin.path}" if twin else ""
            self._context.result.unpaired.append(Unpaired("schema", self._ours(path, place), remark))
        for member in strangers:
            remark = "the schema has padding there" * self._is_spare(member)
            self._context.result.unpaired.append(Unpaired("header", self._theirs(member), remark))
        self._compare_sizes()

    def _ours(self, path: str, place: Place) -> Side:
        return ours(f"{self._struct.name}.{path}", place.cause.span)

    def _theirs(self, member: Member) -> Side:
        return Side(f"{self._name}.{member.path}", member.where)

    def _pair(self, group: list[Place], prefix: str, inside: str) -> list[tuple[str, Place]]:
        """Pairs with the members whose paths start with `inside`. Returns the places that are left."""
        self._padding += [each for each in group if each.is_padding]
        for find, may_nest in (self._mapped, True), (self._named, False), (self._typed, True), (self._named, True):
            for place in (each for each in group if each not in self._pairs):
                within = (each for each in self._free if each.path.startswith(inside))
                candidates = (each for each in within if may_nest or each.path == inside + each.name)
                if member := find(prefix + place.name, place, candidates):
                    self._take(prefix + place.name, place, member)
        return [each for place in group for each in self._pair_parts(prefix, place, inside)]

    def _take(self, path: str, place: Place, member: Member) -> None:
        """With all that is in it, unless parts of the place are yet to find their partners there."""
        self._pairs[place] = path, member
        del self._free[member]
        if isinstance(member.type, Record) and not self._parts(place, member):
            self._free = dict.fromkeys(each for each in self._free if not each.path.startswith(f"{member.path}."))

    def _pair_parts(self, prefix: str, place: Place, inside: str) -> list[tuple[str, Place]]:
        """Bit fields and alternatives are members of their struct, so only a struct adds to the path."""
        member = self._pairs[place][1] if place in self._pairs else None
        is_struct = isinstance(place.type, m.Struct | m.AbiStruct)
        parts = [] if len(self._pairs) + len(self._padding) > _MAX_MEMBERS else self._parts(place, member)
        if not (parts or member or place.is_padding):
            return [(prefix + place.name, place)]
        paired = len(self._pairs)
        inside = f"{member.path}." if member and isinstance(member.type, Record) else inside
        left = self._pair(parts, prefix + f"{place.name}." * is_struct, inside)
        if isinstance(place.type, m.Struct | m.AbiStruct) and not member:
            if len(self._pairs) == paired:
                return [(prefix + place.name, place)]
            self._context.merged.add(place.type)
        return left

    def _parts(self, place: Place, member: Member | None) -> list[Place]:
        """Two structs that are partners are compared on their own."""
        is_struct = isinstance(place.type, m.Struct | m.AbiStruct)
        return [] if member and is_struct else [*places.parts(place, self._context.pointer_size)]

    def _mapped(self, path: str, _: Place, candidates: Iterable[Member]) -> Member | None:
        if not (wanted := self._context.names.get(f"{self._struct.name}.{path}")):
            return None
        exact = [each for each in self._free if each.path == wanted]
        found = exact or [each for each in candidates if key(wanted) in (key(each.path), key(each.name))]
        if not found:
            raise self._context.names.unknown(f"{self._struct.name}.{path}", (each.path for each in self._free))
        return found[0]

    def _named(self, _: str, place: Place, candidates: Iterable[Member]) -> Member | None:
        """The shallowest. Several alternatives of a union may have the name; then the one in the right place."""
        found = [each for each in candidates if key(each.name) == key(place.name)]
        found = [each for each in found if each.path.count(".") == found[0].path.count(".")]
        if place.is_padding or isinstance(place.type, m.Bits):  # such names are often used again, for something else
            found = [each for each in found if _extent(each) == _extent(place)]
        return next((each for each in found if _extent(each) == _extent(place)), found[0] if found else None)

    def _typed(self, _: str, place: Place, candidates: Iterable[Member]) -> Member | None:
        declaration = place.type if isinstance(place.type, m.Struct | m.AbiStruct) else None
        partner = self._context.partners.get(declaration) if declaration else None
        alike = (each for each in candidates if partner and each.type is partner and not each.dimensions)
        return next((each for each in alike if each.offset == place.offset), None)

    def _compare_member(self, path: str, place: Place, member: Member) -> None:
        claims, sides = self._context.result.claims, (self._ours(path, place), self._theirs(member))
        value = f"(({self._spelling}*)0)->{member.path}"
        if member.bits:
            claims.append(Claim("bits", *sides, _bits(place), member.bits, self._spelling, member.path))
        elif place.bits and member.size <= 8:
            claims.append(Claim("bits", *sides, place.bits, _bits(member), self._spelling, member.path))
        else:
            offset = f"offsetof({self._spelling}, {member.path})"
            claims.append(Claim("offset", *sides, place.offset, member.offset, offset))
            if place.size is not None:
                size = f"sizeof({value})" if member.size else "0"
                claims.append(Claim("size", *sides, place.size, member.size, size))
        if member.type and (declaration := _declaration(place.type)):
            self._context.imply(declaration, member.type, f"__typeof__({value}{'[0]' * member.dimensions})")

    def _strangers(self) -> list[Member]:
        """The outermost members of which no part has a partner."""
        taken = [each.path for each in self._members if each not in self._free]
        holders = {path[:cut] for path in taken for cut, letter in enumerate(path) if letter == "."}
        lonely = {each.path: each for each in self._free if each.path not in holders}
        return [each for path, each in lonely.items() if path.rpartition(".")[0] not in lonely]

    def _is_spare(self, member: Member) -> bool:
        start, stop = _extent(member)
        shared = (range(max(start, first), min(stop, behind)) for first, behind in map(_extent, self._padding))
        return 0 < stop - start <= sum(map(len, shared))

    def _compare_sizes(self) -> None:
        if any(place.size is None for place in self._pairs):
            return  # that member's offset has been compared, and its size, 1 in older code, means nothing
        possible, found = places.sizes(self._struct, self._context.pointer_size), self._record.size
        sides = ours(self._struct.name, self._struct.span), Side(self._name, self._record.where)
        expected = found if found in possible else possible[0]
        self._context.result.claims.append(Claim("size", *sides, expected, found, f"sizeof({self._spelling})"))
