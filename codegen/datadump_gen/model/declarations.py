"""What a schema names, and the types that refer to it.

Declarations compare by identity and remember where they were written. These classes share a module because they refer
to each other: a declaration knows its schema, a schema lists every kind of declaration, and a type may be one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

from ..diagnostics import Span
from .primitives import Align, Bool, Bytes, CString, Float, Int, Opaque, Reserved, String

# Scalars. Like all types and expressions without a name of their own, they are immutable values.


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


def storable(scalar: Scalar, width: int | None = None) -> range:
    """The numbers that its bits can stand for. `width` is that of a bit field, which has a sign only as an integer."""
    if not width:
        return range(storage(scalar).min, storage(scalar).max + 1)
    low = -(1 << (width - 1)) if isinstance(scalar, Int) and scalar.signed else 0
    return range(low, low + (1 << width))


def accepted_intervals(scalar: Scalar, width: int | None = None) -> tuple[tuple[int, int], ...]:
    """The numbers that a parser accepts, as sorted intervals that do not touch. `width` is that of a bit field."""
    if isinstance(scalar, Enumerated) and not scalar.enum.open:
        return merged((each.value, each.value) for each in scalar.enum.values)
    if width and not (isinstance(scalar, Int) and scalar.allowed):
        return ((storable(scalar, width)[0], storable(scalar, width)[-1]),)
    return merged(storage(scalar).intervals)


def merged(intervals: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    """The same numbers, as sorted intervals that do not touch."""
    result: list[tuple[int, int]] = []
    for low, high in sorted(intervals):
        if result and low <= result[-1][1] + 1:
            result[-1] = result[-1][0], max(high, result[-1][1])
        else:
            result.append((low, high))
    return tuple(result)


# Wire types that hold others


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
class CountedApart:
    """As many items as an earlier field says. A schema spells it `repeated`, and names it in that field's count()."""

    item: Type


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

    @property
    def given(self) -> tuple[BitField, ...]:
        return tuple(member for member in self.named if not member.computed)


@dataclass(eq=False)
class Union:
    """One of several values. The earlier number `selector` says which."""

    selector: Reference
    alternatives: list[Alternative]

    def choose(self, number: int) -> Alternative | None:
        return next((each for each in self.alternatives if each.accepts(number)), None)


# Types that only an ABI has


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
    """The byte length of a later field plus `bias`, in units of so many bytes. In an ABI, `target` is "self"."""

    target: str
    bias: int = 0
    unit: int = 1

    def size_for(self, stored: int) -> int:
        return stored * self.unit - self.bias

    def least_for(self, size: int) -> int:
        """The lowest number that stands for at least `size` bytes."""
        return -(-(size + self.bias) // self.unit)

    def can_state(self, size: int) -> bool:
        return (size + self.bias) % self.unit == 0


@dataclass(frozen=True)
class CountOf:
    """How many items each of some later lists has."""

    targets: tuple[str, ...]


@dataclass(frozen=True)
class Crc32:
    first: str
    last: str


@dataclass(frozen=True)
class CopyOf:
    """The value of an earlier field, once more."""

    source: str


Computed: TypeAlias = Number | SizeOf | CountOf | Crc32 | CopyOf


# Declarations

TYPE_NAME = r"[A-Z][A-Za-z0-9]*"
MEMBER_NAME = r"[a-z][a-z0-9]*(_[a-z0-9]+)*"  # and that of anything else that is no type


@dataclass(eq=False)
class Named:
    name: str
    span: Span = field(repr=False)
    doc: str = field(repr=False)


@dataclass(eq=False)
class Declaration(Named):
    schema: Schema = field(repr=False)
    # False if a part was dropped after a mistake. Checks then hold back what would be an echo of it.
    complete: bool = field(default=True, kw_only=True)


@dataclass(eq=False)
class Constant(Declaration):
    type: Int | String
    value: int | str


@dataclass(eq=False)
class Attribute(Named):
    type: Scalar | String
    optional: bool


@dataclass(eq=False)
class EnumValue(Named):
    value: int
    attributes: dict[str, int | str] = field(default_factory=dict)


@dataclass(eq=False)
class Enum(Declaration):
    storage: Int
    open: bool = False
    attributes: list[Attribute] = field(default_factory=list)
    values: list[EnumValue] = field(default_factory=list)

    def by_name(self, name: str) -> EnumValue | None:
        return self._index.get(name) if isinstance(name, str) else None

    def by_value(self, number: int) -> EnumValue | None:
        return self._index.get(number)

    @cached_property
    def _index(self) -> dict[str | int, EnumValue]:
        """For an enum that has been read."""
        return {key: value for value in reversed(self.values) for key in (value.name, value.value)}


@dataclass(eq=False)
class BitField(Named):
    type: Scalar
    width: int
    shift: int = 0
    reserved: bool = False
    computed: Computed | None = None

    @property
    def mask(self) -> int:
        return (1 << self.width) - 1

    @property
    def storable(self) -> range:
        return storable(self.type, self.width)

    @property
    def signed(self) -> bool:
        return self.storable.start < 0

    def placed(self, number: int) -> int:
        """The bits of the word that stand for a number."""
        return (number & self.mask) << self.shift


@dataclass(eq=False)
class Alternative(Named):
    type: Type
    selected_by: tuple[tuple[int, int], ...] = ()  # inclusive intervals; none means what no other alternative takes

    def accepts(self, number: int) -> bool:
        return not self.selected_by or any(low <= number <= high for low, high in self.selected_by)


@dataclass(eq=False)
class Field(Named):
    type: Type
    computed: Computed | None = None
    nonzero: bool = False  # ABI only; a pointer spells it `nonnull`
    since: int = 1  # ABI only: the revision that appended the field


@dataclass(eq=False)
class Check(Named):
    condition: Expression


@dataclass(eq=False)
class Pin:
    """A size that the author states so that the generator can disagree."""

    size: int
    span: Span
    pointer_size: int = 8


@dataclass(eq=False)
class Struct(Declaration):
    fields: list[Field] = field(default_factory=list, repr=False)
    checks: list[Check] = field(default_factory=list, repr=False)
    pins: list[Pin] = field(default_factory=list, repr=False)

    def by_name(self, name: str) -> Field | None:
        return self._by_name.get(name)

    def length_of(self, target: Field) -> Field | BitField | None:
        """The field or bit field that holds the byte length of `target`, if there is one."""
        return self._measures.get((SizeOf, target.name))

    def count_of(self, target: Field) -> Field | BitField | None:
        """The field or bit field that says how many items `target` has, if there is one."""
        return self._measures.get((CountOf, target.name))

    def holder(self, member: Field | BitField) -> Field:
        """The word of a bit field, or the field itself."""
        if isinstance(member, Field):
            return member
        return next(each for each in self.fields if isinstance(each.type, Bits) and member in each.type.members)

    # These two are for a struct that has been read. Without them, each pass over the fields would be quadratic.

    @cached_property
    def _by_name(self) -> dict[str, Field]:
        return {each.name: each for each in reversed(self.fields)}

    @cached_property
    def _measures(self) -> dict[tuple[type, str], Field | BitField]:
        found: dict[tuple[type, str], Field | BitField] = {}
        for each in reversed(self.unpacked):
            if isinstance(each.computed, SizeOf):
                found[SizeOf, each.computed.target] = each
            elif isinstance(each.computed, CountOf):
                found |= {(CountOf, target): each for target in each.computed.targets}
        return found

    def capacity(self, count: CountOf) -> int:
        """The most items that every list of `count` has room for."""
        lists = (each.type for each in self.fields if each.name in count.targets)
        return min((each.capacity for each in lists if isinstance(each, Upto)), default=Int(8).max)

    @property
    def given(self) -> list[Field]:
        """The fields whose value the author of a message gives: neither computed nor padding."""
        return [each for each in self.fields if not each.computed and not is_padding(each.type)]

    @property
    def unpacked(self) -> list[Field | BitField]:
        """The fields, with each word of bit fields replaced by its named members."""
        return [member for each in self.fields for member in unpacked(each)]

    @property
    def inputs(self) -> list[Field | BitField]:
        """What `given` holds, with each word of bit fields replaced by its given members."""
        return [member for each in self.given for member in unpacked(each) if not member.computed]

    @property
    def frame_flags(self) -> list[Field | BitField]:
        """Of a frame: the numbers that it carries beside its tag."""
        return [each for each in self.inputs if each.name not in ("tag", "value")]

    @property
    def can_be_frame(self) -> bool:
        match {each.name: each.type for each in self.inputs}:
            case {"tag": Int(), "value": Bytes() | Sized(Bytes()), **flags}:
                return all(isinstance(each, Scalar) for each in flags.values())
        return False

    @property
    def members(self) -> list[Member]:
        """Everything that has a name in this struct's view: fields, bit fields, tags and alternatives."""
        members: list[Member] = []
        for each in self.fields:
            members += unpacked(each)
            if run := run_of(each.type):
                members += run.accepted
            elif isinstance(each.type, Union):
                members += each.type.alternatives
        return members


@dataclass(eq=False)
class Tag(Named):
    type: Type
    number: int
    required: bool = False
    many: bool = False
    first: bool = False
    last: bool = False
    refused: bool = False
    frame_flags: dict[str, int] = field(default_factory=dict)  # what an encoder writes; a value for each flag


Member: TypeAlias = Field | BitField | Tag | Alternative


@dataclass(eq=False)
class Demand:
    tag: Tag
    span: Span
    required: bool = False
    nonempty: bool = False
    refused: bool = False


@dataclass(eq=False)
class When:
    condition: Expression
    span: Span
    demands: list[Demand]


@dataclass(eq=False)
class Run(Declaration):
    """Frames back to back, each with a tag that says what its value is."""

    frame: Struct = field(init=False, repr=False)
    unknown: str = "skip"
    forwarding: bool = False
    tags: list[Tag] = field(default_factory=list, repr=False)
    whens: list[When] = field(default_factory=list, repr=False)
    reserved: list[int] = field(default_factory=list, repr=False)  # the numbers of retired tags

    @property
    def tag_type(self) -> Int:
        return number_type(next(each for each in self.frame.inputs if each.name == "tag"))

    @property
    def length(self) -> Field | BitField | None:
        """What holds the size of a frame's value, unless that is `sized`."""
        value = self.frame.by_name("value")
        return self.frame.length_of(value) if value else None

    @property
    def accepted(self) -> list[Tag]:
        """The tags that may occur, in the order in which an encoder writes them."""
        return sorted((tag for tag in self.tags if not tag.refused), key=lambda tag: tag.last - tag.first)

    @property
    def write_order(self) -> list[Tag | None]:
        """The accepted tags, and None where an encoder puts unknown or forwarded frames: as late as they can be."""
        order: list[Tag | None] = [*self.accepted]
        order.insert(len(order) - any(tag.last for tag in self.accepted), None)
        return order

    def by_number(self, number: int) -> Tag | None:
        return next((tag for tag in self.tags if tag.number == number), None)


@dataclass(eq=False)
class Case(Named):
    result: int | str  # a string is a symbol from the mapping's `include`


@dataclass(eq=False)
class Mapping(Declaration):
    source: Enum
    target: Int | Enumerated
    cases: list[Case] = field(default_factory=list)
    unlisted: Case | None = None
    include: str = ""


@dataclass(eq=False)
class AbiStruct(Declaration):
    fields: list[Field] = field(default_factory=list, repr=False)
    pins: list[Pin] = field(default_factory=list, repr=False)

    @property
    def size_field(self) -> Field | None:
        return next((each for each in self.fields if isinstance(each.computed, SizeOf)), None)

    @property
    def revisions(self) -> range:
        return range(1, max((each.since for each in self.fields), default=1) + 1)


@dataclass(eq=False)
class Function(Declaration):
    signature: Signature
    symbol: str


List: TypeAlias = Array | Upto | Counted | CountedApart | Repeated
Wrapper: TypeAlias = List | Sized | NonEmpty | Pointer
Leaf: TypeAlias = Scalar | Float | String | CString | Bytes | Reserved | Align | Bits | Opaque | Signature | Overlay
Type: TypeAlias = Leaf | Wrapper | Union | Struct | Run | AbiStruct


# Protobuf messages, as proto3 defines them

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
        return self.values.bits if isinstance(self.values, Float) else storage(self.values)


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


# FlatBuffers tables and structs. The generator only writes their .fbs file; flatc makes the code.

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


# A whole schema


@dataclass(eq=False)
class Schema:
    path: Path
    span: Span = field(repr=False)
    doc: str = field(default="", repr=False)
    namespace: str = ""
    states_namespace: bool = False
    c_prefix: str = ""
    big_endian: bool = False
    root: Struct | ProtoMessage | None = field(default=None, repr=False)
    imports: list[Schema] = field(default_factory=list, repr=False)
    constants: list[Constant] = field(default_factory=list, repr=False)
    enums: list[Enum] = field(default_factory=list, repr=False)
    structs: list[Struct] = field(default_factory=list, repr=False)
    runs: list[Run] = field(default_factory=list, repr=False)
    mappings: list[Mapping] = field(default_factory=list, repr=False)
    abi: list[AbiStruct] = field(default_factory=list, repr=False)
    functions: list[Function] = field(default_factory=list, repr=False)
    protobuf: list[ProtoMessage] = field(default_factory=list, repr=False)
    flat_structs: list[FlatStruct] = field(default_factory=list, repr=False)
    flat_tables: list[FlatTable] = field(default_factory=list, repr=False)
    flat_root: FlatTable | None = field(default=None, repr=False)
    flat_identifier: str = field(default="", repr=False)

    @property
    def flatbuffers(self) -> list[FlatStruct | FlatTable]:
        return [*self.flat_tables, *self.flat_structs]

    @property
    def declarations(self) -> list[Declaration]:
        own = [*self.constants, *self.enums, *self.structs, *self.runs, *self.mappings, *self.abi, *self.functions]
        return [*own, *self.protobuf, *self.flatbuffers]

    @property
    def c_types(self) -> list[Type]:
        """The type of each ABI field and each function."""
        return [*(each.type for struct in self.abi for each in struct.fields), *(f.signature for f in self.functions)]

    @cached_property
    def closure(self) -> list[Schema]:
        """This schema and all that it imports, each after its own imports. For a schema that has been loaded."""
        return list(dict.fromkeys([*(each for imported in self.imports for each in imported.closure), self]))


# Questions about types


def layers(type_: Type) -> Iterator[Type]:
    """A type and whatever it wraps, outermost first."""
    yield type_
    if isinstance(type_, Wrapper):
        yield from layers(type_.item)


def innermost(type_: Type) -> Type:
    return list(layers(type_))[-1]


def leaves(type_: Type) -> Iterator[Type]:
    """The innermost type, or those of each argument, result and alternative."""
    inner = innermost(type_)
    if isinstance(inner, Signature):
        yield from (leaf for each in (inner.returns, *(arg.type for arg in inner.args)) for leaf in leaves(each))
    elif isinstance(inner, Overlay):
        yield from (leaf for member in inner.members for leaf in leaves(member.type))
    elif isinstance(inner, Union):
        yield from (leaf for each in inner.alternatives for leaf in leaves(each.type))
    else:
        yield inner


def payload(type_: Type) -> Type:
    """A type without the wrappers that leave its value as it is."""
    return payload(type_.item) if isinstance(type_, Sized | NonEmpty) else type_


def run_of(type_: Type) -> Run | None:
    inner = payload(type_)
    return inner if isinstance(inner, Run) else None


def flattened_run(type_: Type) -> Run | None:
    """The run, if its tags stand as members in the struct that holds it. One that keeps unknown tags is a list."""
    run = run_of(type_)
    return run if run and run.unknown != "keep" else None


def unpacked(each: Field) -> Sequence[Field | BitField]:
    """The named members of a word of bit fields, or any other field itself."""
    return each.type.named if isinstance(each.type, Bits) else (each,)


def width_of(member: Member) -> int | None:
    return member.width if isinstance(member, BitField) else None


def number_type(member: Field | BitField) -> Int:
    """The integer of a tag, length or count, with the range that its place has room for."""
    assert isinstance(member.type, Int)
    if isinstance(member, BitField) and not member.type.allowed and member.width < member.type.size * 8:
        return replace(member.type, allowed=accepted_intervals(member.type, member.width))
    return member.type


def size_of(length: Field | BitField) -> SizeOf:
    """For a member that Struct.length_of() gave."""
    assert isinstance(length.computed, SizeOf)
    return length.computed


def follow(members: Sequence[Member], path: Sequence[str]) -> list[Member]:
    """The member that each name of a bound reference stands for."""
    member = next(each for each in members if each.name == path[0])
    inner = payload(member.type)
    return [member, *(follow(inner.members, path[1:]) if isinstance(inner, Struct) else [])]


def is_sequence(type_: Type) -> bool:
    """Whether a value of this type can be empty."""
    return isinstance(payload(type_), String | CString | Bytes | Counted | Repeated)


def is_padding(type_: Type) -> bool:
    return isinstance(type_, Reserved | Align)
