"""The parts of a schema's struct that a C struct can have too: those at a fixed offset."""

from collections.abc import Iterator
from dataclasses import dataclass

from .. import layout
from .. import model as m


@dataclass(frozen=True, eq=False)
class Place:
    name: str
    cause: m.Named
    type: m.Type
    offset: int
    size: int | None  # None for the value that follows the fixed part
    bits: frozenset[int] | None = None  # of a bit field, counted from the lowest bit of the struct's first byte
    is_padding: bool = False


def places(struct: m.Struct | m.AbiStruct, pointer_size: int, start: int = 0) -> Iterator[Place]:
    slots = layout.prefix(struct) if isinstance(struct, m.Struct) else layout.abi_layout(struct, pointer_size).slots
    for slot in (each for each in slots if each.size):
        yield Place(slot.name, slot.field, slot.type, start + slot.offset, slot.size, None, m.is_padding(slot.type))
    whole = {slot.field for slot in slots if slot.type is slot.field.type}
    if (rest := next((each for each in struct.fields if each not in whole), None)) and not m.is_padding(rest.type):
        yield Place(rest.name, rest, rest.type, start + sum(slot.size for slot in slots), None)


def parts(place: Place, pointer_size: int) -> Iterator[Place]:
    """The members of a struct, a union or a word of bit fields."""
    match place.type:
        case m.Struct() | m.AbiStruct() as struct:
            yield from places(struct, pointer_size, place.offset)
        case m.Union(alternatives=alternatives):
            sizes = ((each, layout.fixed_size(each.type)) for each in alternatives)
            yield from (Place(each.name, each, each.type, place.offset, size) for each, size in sizes if size != 0)
        case m.Overlay(members):
            for each in members:
                yield Place(each.name, each, each.type, place.offset, layout.c_size(each.type, pointer_size)[0])
        case m.Bits(word, members):
            for bits in members:
                own = frozenset(8 * place.offset + bit for bit in layout.bit_places(word, bits.shift, bits.width))
                yield Place(bits.name, bits, bits.type, place.offset, word.size, own, bits.reserved)


def sizes(struct: m.Struct | m.AbiStruct, pointer_size: int) -> list[int]:
    """Those of a C struct: the fixed part; that less a count or length at its end; or room for any alternative."""
    if isinstance(struct, m.AbiStruct):
        return [layout.abi_layout(struct, pointer_size).size]
    slots, fixed, last = layout.prefix(struct), layout.prefix_size(struct), struct.fields[-1].type
    possible = [fixed, *(slot.offset for slot in slots if slot.type is not slot.field.type)]
    if isinstance(last, m.Union) and len(slots) == len(struct.fields) - 1:
        return [fixed + max(layout.min_size(each.type) for each in last.alternatives), *possible]
    return possible
