"""What a schema names. Declarations compare by identity and remember where they were written."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from ..diagnostics import Span
from .types import (
    Align,
    Array,
    Bits,
    Bytes,
    Computed,
    Counted,
    CountOf,
    CString,
    Enumerated,
    Expression,
    Int,
    NonEmpty,
    Opaque,
    Overlay,
    Pointer,
    Repeated,
    Reserved,
    Scalar,
    Signature,
    Sized,
    SizeOf,
    String,
    Upto,
)

if TYPE_CHECKING:
    from .flatbuffers import FlatStruct, FlatTable
    from .protobuf import ProtoMessage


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
        return next((value for value in self.values if value.name == name), None)

    def by_value(self, number: int) -> EnumValue | None:
        return next((value for value in self.values if value.value == number), None)


@dataclass(eq=False)
class BitField(Named):
    type: Scalar
    width: int
    shift: int = 0
    reserved: bool = False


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
        return next((each for each in self.fields if each.name == name), None)

    def length_of(self, target: Field) -> Field | None:
        """The field that holds the byte length of `target`, if there is one."""
        lengths = (f for f in self.fields if isinstance(f.computed, SizeOf) and f.computed.target == target.name)
        return next(lengths, None)

    def count_of(self, target: Field) -> Field | None:
        """The field that says how many items of `target` are used, if there is one."""
        counts = (f for f in self.fields if isinstance(f.computed, CountOf) and target.name in f.computed.targets)
        return next(counts, None)

    def capacity(self, count: CountOf) -> int:
        """The most items that every list of `count` has room for."""
        lists = (each.type for each in self.fields if each.name in count.targets)
        return min((each.capacity for each in lists if isinstance(each, Upto)), default=0)

    @property
    def given(self) -> list[Field]:
        """The fields whose value the author of a message gives: neither computed nor padding."""
        return [each for each in self.fields if not each.computed and not is_padding(each.type)]

    @property
    def can_be_frame(self) -> bool:
        match {each.name: each.type for each in self.given}:
            case {"tag": Int(), "value": Bytes() | Sized(Bytes()), **others}:
                return not others
        return False

    @property
    def members(self) -> list[Member]:
        """Everything that has a name in this struct's view: fields, bit fields and tags."""
        members: list[Member] = []
        for each in self.fields:
            members += each.type.named if isinstance(each.type, Bits) else [each]
            if run := run_of(each.type):
                members += run.accepted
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


Member: TypeAlias = Field | BitField | Tag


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

    @property
    def tag_type(self) -> Int:
        tag = self.frame.by_name("tag")
        assert tag and isinstance(tag.type, Int)
        return tag.type

    @property
    def accepted(self) -> list[Tag]:
        """The tags that may occur, in the order in which an encoder writes them."""
        return sorted((tag for tag in self.tags if not tag.refused), key=lambda tag: tag.last - tag.first)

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


Wrapper: TypeAlias = Array | Upto | Counted | Repeated | Sized | NonEmpty | Pointer
Leaf: TypeAlias = Scalar | String | CString | Bytes | Reserved | Align | Bits | Opaque | Signature | Overlay
Type: TypeAlias = Leaf | Wrapper | Struct | Run | AbiStruct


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
    else:
        yield inner


def payload(type_: Type) -> Type:
    """A type without the wrappers that leave its value as it is."""
    return payload(type_.item) if isinstance(type_, Sized | NonEmpty) else type_


def run_of(type_: Type) -> Run | None:
    inner = payload(type_)
    return inner if isinstance(inner, Run) else None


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
