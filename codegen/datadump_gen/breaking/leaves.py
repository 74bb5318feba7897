"""A struct as the values that it puts on the wire, each with its place, however they are grouped and spelled."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import TypeAlias

from .. import layout
from .. import model as m

Member: TypeAlias = m.Field | m.BitField
# A byte or a bit: how many values of varying size stand before it, and how far behind the last of them it is.
Position: TypeAlias = tuple[int, int]

MAX_LEAVES = 1 << 14  # past this, structs are compared as they are
LENGTH = " (its length)"
COUNT = " (its count)"


@dataclass(eq=False)
class Leaf:
    path: tuple[Member, ...]  # from the struct that is compared
    owner: m.Struct
    type: m.Type
    start: Position  # in bytes; of a bit field, that of its word
    size: int | None
    bits: tuple[Position, ...] = ()  # of a number: where each bit is, from the lowest
    suffix: str = ""  # LENGTH or COUNT for what `sized` or `counted` brings along, or the index of an array's item
    length: "Leaf | None" = None  # what holds the size of this value

    @property
    def member(self) -> Member:
        return self.path[-1]

    @property
    def name(self) -> str:
        return ".".join(each.name for each in self.path) + self.suffix

    @property
    def computed(self) -> m.Computed | None:
        name = self.member.name
        brought: dict[str, m.Computed] = {LENGTH: m.SizeOf(name), COUNT: m.CountOf((name,))}
        return brought.get(self.suffix, self.member.computed)

    @property
    def accepted(self) -> tuple[tuple[int, int], ...]:
        """The values that an integer, bool or enum may have."""
        assert isinstance(self.type, m.Scalar)
        if isinstance(self.computed, m.Number):
            return ((self.computed.value, self.computed.value),)
        return m.accepted_intervals(self.type, m.width_of(self.member))

    @property
    def position(self) -> tuple[Position, Position | None]:
        """Equal for two leaves that start at the same place. A number starts at its lowest bit."""
        return (self.bits[0], None) if self.bits else ((self.start[0], self.start[1] * 8), self.start)

    @property
    def footprint(self) -> set[Position]:
        """The bits of a value of fixed size."""
        return set(self.bits) or {(self.start[0], self.start[1] * 8 + bit) for bit in range(8 * (self.size or 0))}


@dataclass
class Layout:
    leaves: list[Leaf] = field(default_factory=list)
    spare: list[tuple[int, range]] = field(default_factory=list)  # bits that writers fill with zeros
    gaps: list[tuple[int, Position]] = field(default_factory=list)  # each alignment, and where it stands
    checks: list[tuple[tuple[Member, ...], m.Struct, m.Check]] = field(default_factory=list)
    extents: dict[tuple[tuple[Member, ...], str], tuple[Position, Position]] = field(default_factory=dict)  # of fields
    end: Position = (0, 0)

    def is_spare(self, positions: set[Position]) -> bool:
        return all(any(part == own and bit in span for own, span in self.spare) for part, bit in positions)

    def derivation(self, leaf: Leaf, successors: dict[Leaf, Leaf]) -> Hashable:
        """What a field is computed from. With the `successors` of an old struct, it compares with that of the new."""

        def sibling(name: str) -> Leaf | None:
            path = (*leaf.path[:-1], leaf.owner.by_name(name))
            found = next((each for each in self.leaves if each.path == path and each.suffix != COUNT), None)
            return successors.get(found, found) if found else None

        match leaf.computed:
            case m.SizeOf(_, bias, unit):
                measured = tuple(successors.get(each, each) for each in self.leaves if each.length is leaf)
                return m.SizeOf, bias, unit, measured
            case m.CountOf(targets):
                return m.CountOf, frozenset(map(sibling, targets))
            case m.CopyOf(source):
                return m.CopyOf, sibling(source)
            case m.Crc32(first, last):
                return m.Crc32, self.extents[leaf.path[:-1], first][0], self.extents[leaf.path[:-1], last][1]
        return leaf.computed

    def advance(self, size: int | None) -> None:
        self.end = (self.end[0] + 1, 0) if size is None else (self.end[0], self.end[1] + size)


def _bits(start: Position, word: m.Int, shift: int = 0, width: int | None = None) -> tuple[Position, ...]:
    return tuple((start[0], start[1] * 8 + bit) for bit in layout.bit_places(word, shift, width or word.size * 8))


def _without_nonempty(type_: m.Type) -> m.Type:
    return type_.item if isinstance(type_, m.NonEmpty) else type_


def flatten(struct: m.Struct, opens: Callable[[m.Type], bool]) -> Layout:
    """`opens` says whether a struct or an array is taken apart, or stays one leaf."""
    found = Layout()

    def add(path: tuple[Member, ...], owner: m.Struct, type_: m.Type, length: Leaf | None, suffix: str = "") -> Leaf:
        size = None if length else layout.fixed_size(type_)
        leaf = Leaf(path, owner, type_, found.end, size, suffix=suffix, length=length)
        if isinstance(type_, m.Scalar | m.Float) and not length:
            leaf.bits = _bits(found.end, type_.bits if isinstance(type_, m.Float) else m.storage(type_))
        found.leaves.append(leaf)
        found.advance(size)
        return leaf

    def visit(owner: m.Struct, prefix: tuple[Member, ...]) -> None:
        found.checks += [(prefix, owner, check) for check in owner.checks]
        own: dict[Member | None, Leaf] = {}
        for each in owner.fields:
            path, type_, start = (*prefix, each), each.type, found.end
            length = own.get(owner.length_of(each))
            may_open = not length and len(found.leaves) < MAX_LEAVES
            if isinstance(type_, m.Bits):
                for member in type_.members:
                    bits = _bits(start, type_.word, member.shift, member.width)
                    if member.reserved:
                        found.spare += [(part, range(bit, bit + 1)) for part, bit in bits]
                    else:
                        own[member] = Leaf((*prefix, member), owner, member.type, start, type_.word.size, bits)
                        found.leaves.append(own[member])
                found.advance(type_.word.size)
            elif isinstance(type_, m.Reserved):
                found.advance(type_.size)
                found.spare.append((start[0], range(start[1] * 8, found.end[1] * 8)))
            elif isinstance(type_, m.Align):
                found.gaps.append((type_.boundary, start))
                found.advance(None)
            elif isinstance(type_, m.Struct) and may_open and opens(type_):
                visit(type_, path)
            elif isinstance(type_, m.Array) and may_open and type_.count < MAX_LEAVES and opens(type_):
                for index in range(type_.count):
                    add(path, owner, type_.item, None, f"[{index}]")
            elif isinstance(type_, m.Sized) and not length:
                add(path, owner, type_.item, add(path, owner, type_.prefix, None, LENGTH))
            elif isinstance(listed := _without_nonempty(type_), m.Counted) and not length:
                add(path, owner, listed.prefix, None, COUNT)
                items = m.CountedApart(listed.item)
                add(path, owner, items if listed is type_ else m.NonEmpty(items), None)
            else:
                own[each] = add(path, owner, type_, length)
            found.extents[prefix, each.name] = start, found.end

    visit(struct, ())
    return found


def _is_alike(one: m.Type, other: m.Type) -> bool:
    """Whether two structs or arrays are best compared as wholes."""
    if isinstance(one, m.Struct) and isinstance(other, m.Struct):
        return one.name == other.name or [each.name for each in one.fields] == [each.name for each in other.fields]
    return isinstance(one, m.Array) and isinstance(other, m.Array) and one.count == other.count


def layout_beside(struct: m.Struct, other: m.Struct) -> Layout:
    """With each struct or array taken apart unless `other` has its like."""
    holders = [other, *(each.type for each in other.fields if isinstance(each.type, m.Struct))]
    theirs = [each.type for holder in holders for each in holder.fields if isinstance(each.type, m.Struct | m.Array)]
    return flatten(struct, lambda type_: not any(_is_alike(type_, each) for each in dict.fromkeys(theirs)))


def pair_leaves(olds: list[Leaf], news: list[Leaf]) -> dict[Leaf, Leaf]:
    """By full name, then by a last name that is unique on both sides, then by position."""
    pairs: dict[Leaf, Leaf] = {}
    keys: list[Callable[[Leaf], Hashable]] = [
        lambda leaf: leaf.name,
        lambda leaf: leaf.member.name + leaf.suffix,
        lambda leaf: leaf.position,
    ]
    for key in keys:
        taken = set(pairs.values())
        left, right = [each for each in olds if each not in pairs], [each for each in news if each not in taken]
        counts, by_key = Counter(map(key, [*left, *right])), {key(each): each for each in right}
        pairs |= {each: by_key[key(each)] for each in left if counts[key(each)] == 2 and key(each) in by_key}
    return pairs
