"""Sizes, offsets and order. Needs a schema without cycles."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from graphlib import TopologicalSorter
from typing import TypeAlias

from . import model as m

Composite: TypeAlias = m.Struct | m.Run | m.AbiStruct


@cache
def fixed_size(type_: m.Type) -> int | None:
    """The size that every value of the type has on the wire, if there is one."""
    match type_:
        case m.Int() | m.Bool() | m.Enumerated():
            return m.storage(type_).size
        case m.Reserved(size) | m.CString(size) | m.Float(size):
            return size
        case m.NonEmpty(item):
            return fixed_size(item)
        case m.Bits(word):
            return word.size
        case m.Array(item, count) | m.Upto(item, count):
            return None if fixed_size(item) is None else count * min_size(item)
        case m.Struct():
            sizes = [None if type_.length_of(each) else fixed_size(each.type) for each in type_.fields]
            return None if None in sizes else sum(size or 0 for size in sizes)
        case m.Union():
            distinct = {fixed_size(each.type) for each in type_.alternatives}
            return distinct.pop() if len(distinct) == 1 else None
    return None


@cache
def min_size(type_: m.Type) -> int:
    """The bytes that a value takes even if all its lists, strings and runs are empty."""
    match type_:
        case m.Array(item, count) | m.Upto(item, count):
            return count * min_size(item)
        case m.CString(None):
            return 1
        case m.Counted(_, prefix) | m.Sized(_, prefix):
            return prefix.size
        case m.NonEmpty(item):
            return min_size(item)
        case m.Struct():
            return sum(min_size(each.type) for each in type_.fields if not type_.length_of(each))
        case m.Union():
            return min((min_size(each.type) for each in type_.alternatives), default=0)
    return fixed_size(type_) or 0


@cache
def is_greedy(type_: m.Type) -> bool:
    """Whether a value can take all that is left of its container."""
    match type_:
        case m.Union():
            return any(is_greedy(each.type) for each in type_.alternatives)
        case m.NonEmpty(item):
            return is_greedy(item)
        case m.Struct(fields=[*_, last]):
            return is_greedy(last.type) and not type_.length_of(last)
    return isinstance(type_, m.String | m.Bytes | m.Repeated | m.Run)


@cache
def least_values(type_: m.Type) -> int:
    """How many values the smallest message of the type holds. Structs without bytes can make that astronomical."""
    match type_:
        case m.Array(item, count):
            return 1 + count * least_values(item)
        case m.Sized(item):
            return least_values(item)
        case m.Struct():
            return 1 + sum(least_values(each.type) for each in type_.fields)
        case m.Union():
            return max(least_values(each.type) for each in type_.alternatives)
        case m.Run():
            return 1 + sum(least_values(tag.type) for tag in type_.tags if tag.required)
    return 1


@dataclass(frozen=True)
class Slot:
    """A member of a struct at a known offset."""

    name: str
    field: m.Field
    type: m.Type
    offset: int
    size: int


@cache
def prefix(struct: m.Struct) -> tuple[Slot, ...]:
    """The leading fields of fixed size, and the count or length that opens the next field."""
    slots: list[Slot] = []
    offset = 0
    for each in struct.fields:
        if struct.length_of(each):
            break
        size = fixed_size(each.type)
        if size is None:
            head = each.type.item if isinstance(each.type, m.NonEmpty) else each.type
            if isinstance(head, m.Sized | m.Counted):
                name = f"{each.name}_{'size' if isinstance(head, m.Sized) else 'count'}"
                slots.append(Slot(name, each, head.prefix, offset, head.prefix.size))
            break
        slots.append(Slot(each.name, each, each.type, offset, size))
        offset += size
    return tuple(slots)


@cache
def prefix_size(struct: m.Struct) -> int:
    return sum(slot.size for slot in prefix(struct))


def bit_places(word: m.Int, shift: int, width: int) -> list[int]:
    """Where each bit of a number lies, from its lowest on: counted from the lowest bit of the word's first byte."""
    last = word.size - 1
    return [8 * (last - bit // 8) + bit % 8 if word.big_endian else bit for bit in range(shift, shift + width)]


@dataclass(frozen=True)
class AbiLayout:
    slots: tuple[Slot, ...]
    size: int
    alignment: int


def _round_up(size: int, boundary: int) -> int:
    return -(-size // boundary) * boundary


def c_size(type_: m.Type, pointer_size: int) -> tuple[int, int]:
    """The size and the alignment of a type in C."""
    match type_:
        case m.Array(item, count):
            size, alignment = c_size(item, pointer_size)
            return size * count, alignment
        case m.AbiStruct():
            inner = abi_layout(type_, pointer_size)
            return inner.size, inner.alignment
        case m.Overlay(members):
            sizes, alignments = zip(*(c_size(each.type, pointer_size) for each in members), strict=True)
            return _round_up(max(sizes), max(alignments)), max(alignments)
    size = fixed_size(type_) or pointer_size
    return size, size


@cache
def abi_layout(struct: m.AbiStruct, pointer_size: int = 8, revision: int | None = None) -> AbiLayout:
    """The struct as a C compiler lays it out, with the fields that `revision` has (by default all)."""
    slots: list[Slot] = []
    end, widest = 0, 1
    for each in struct.fields:
        if revision is None or each.since <= revision:
            size, alignment = c_size(each.type, pointer_size)
            slots.append(Slot(each.name, each, each.type, _round_up(end, alignment), size))
            end, widest = slots[-1].offset + size, max(widest, alignment)
    return AbiLayout(tuple(slots), _round_up(end, widest), widest)


def _contained(type_: m.Type) -> Iterator[Composite]:
    if any(isinstance(layer, m.Pointer) for layer in m.layers(type_)):
        return
    inner = m.innermost(type_)
    if isinstance(inner, m.Overlay):
        for member in inner.members:
            yield from _contained(member.type)
    elif isinstance(inner, m.Union):
        for alternative in inner.alternatives:
            yield from _contained(alternative.type)
    elif isinstance(inner, Composite):
        yield inner


def parts(composite: Composite) -> list[Composite]:
    """The declarations that `composite` holds by value."""
    if isinstance(composite, m.Run):
        return [composite.frame, *(part for tag in composite.tags for part in _contained(tag.type))]
    return [part for each in composite.fields for part in _contained(each.type)]


def reachable(composite: Composite) -> list[Composite]:
    """`composite` and all that it holds at any depth, outermost first."""
    found, seen = [composite], {composite}
    for each in found:
        found += [part for part in dict.fromkeys(parts(each)) if part not in seen]
        seen.update(parts(each))
    return found


def definition_order(schema: m.Schema) -> list[Composite]:
    """The schema's structs and runs, each after its parts. Raises graphlib.CycleError."""
    own: list[Composite] = [*schema.structs, *schema.runs, *schema.abi]
    order = TopologicalSorter({each: parts(each) for each in own}).static_order()
    return [each for each in order if each.schema is schema]


def messages(schema: m.Schema) -> list[m.Struct]:
    """The root, and every struct that no other declaration of the schema holds."""
    held = {part for each in definition_order(schema) for part in parts(each)}
    return [struct for struct in schema.structs if struct is schema.root or struct not in held]


def proto_order(schema: m.Schema) -> list[m.ProtoMessage]:
    """The schema's protobuf messages, each after its parts. Raises graphlib.CycleError."""
    order = TopologicalSorter({each: each.parts for each in schema.protobuf}).static_order()
    return [each for each in order if each.schema is schema]


def proto_messages(schema: m.Schema) -> list[m.ProtoMessage]:
    """The root, and every protobuf message that no other of the schema holds."""
    held = {part for each in schema.protobuf for part in each.parts}
    return [each for each in schema.protobuf if each is schema.root or each not in held]


def all_messages(schema: m.Schema) -> list[m.Message]:
    return [*messages(schema), *proto_messages(schema)]


def proto_reachable(message: m.ProtoMessage) -> list[m.ProtoMessage]:
    """`message` and all that it holds at any depth, outermost first."""
    found = [message]
    for each in found:
        found += [part for part in dict.fromkeys(each.parts) if part not in found]
    return found


def flat_order(schema: m.Schema) -> list[m.FlatStruct]:
    """The schema's FlatBuffers structs, each after its parts. Raises graphlib.CycleError."""
    order = TopologicalSorter({each: each.parts for each in schema.flat_structs}).static_order()
    return [each for each in order if each.schema is schema]
