"""The names and types in the header of a C codec. C has one namespace, so each name spells out where it belongs."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from .. import model as m
from ..checks import libc_names
from ..spelling import pascal, snake
from .c import C


def file_stem(schema: m.Schema) -> str:
    """A file called time.h would hide the C library's."""
    stem = schema.path.stem
    return f"schema_{stem}" if stem in libc_names.HEADERS else stem


def int_type(type_: m.Int) -> str:
    return f"{'' if type_.signed else 'u'}int{type_.size * 8}_t"


def type_name(declaration: m.Declaration, suffix: str = "") -> str:
    return declaration.schema.c_prefix + declaration.name + suffix


def function(declaration: m.Declaration, *words: str) -> str:
    return "_".join([snake(declaration.schema.c_prefix), snake(declaration.name), *words])


def macro(declaration: m.Declaration, *words: str) -> str:
    return C(declaration.schema).macro(declaration.name, *words)


def number_type(type_: m.Type) -> str:
    match type_:
        case m.Int():
            return int_type(type_)
        case m.Enumerated(enum):
            return type_name(enum)
        case m.Float(size):
            return "float" if size == 4 else "double"
    return "bool"


@dataclass(frozen=True)
class Held:
    """A member of a struct, or an item of one at some depth. A list takes its name in C from this."""

    struct: m.Struct
    member: m.Member
    type: m.Type
    depth: int = 0
    is_item: bool = False  # else it is a member of the encoder's input, where a list needs no name

    @staticmethod
    def of(struct: m.Struct, member: m.Member) -> "Held":
        is_many = isinstance(member, m.Tag) and member.many
        return Held(struct, member, m.Repeated(member.type) if is_many else member.type)

    @staticmethod
    def once(struct: m.Struct, tag: m.Tag) -> "Held":
        """The value of one frame."""
        return Held(struct, tag, tag.type, depth=int(tag.many))

    @property
    def payload(self) -> m.Type:
        return m.payload(self.type)

    @property
    def item(self) -> "Held | None":
        inner = self.payload
        item = inner.frame if isinstance(inner, m.Run) else inner.item if isinstance(inner, m.List) else None
        return Held(self.struct, self.member, item, self.depth + 1, is_item=True) if item else None

    @property
    def lists(self) -> Iterator["Held"]:
        """This and each list in it, if it is one; innermost first."""
        if item := self.item:
            yield from item.lists
            yield self

    @property
    def list_type(self) -> str:
        return type_name(self.struct, f"{pascal(self.member.name)}{'Item' * self.depth}List")

    @property
    def next_function(self) -> str:
        return function(self.struct, "next", self.member.name, *["item"] * self.depth)

    @property
    def view_type(self) -> str:
        if self.item:
            return self.list_type
        return type_name(self.payload, "View") if isinstance(self.payload, m.Struct) else self.value_type

    @property
    def value_type(self) -> str:
        """Of the encoder's input. A list that is itself an item has a name; see `declared` for one that is a member."""
        match inner := self.payload:
            case m.Struct():
                return type_name(inner)
            case m.String() | m.CString():
                return "ddgen_string"
            case m.Bytes():
                return "ddgen_bytes"
        if self.item:
            return type_name(self.struct, f"{pascal(self.member.name)}{'Item' * self.depth}")
        return number_type(inner)

    def declared(self, name: str) -> str:
        """As a member of the encoder's input, without the semicolon."""
        if not (item := self.item):
            return f"{self.value_type} {name}"
        if isinstance(self.payload, m.Array):
            return f"{item.value_type} {name}[{self.payload.count or 1}]"  # C has no array of none
        entry = type_name(self.struct, "Entry") if isinstance(self.payload, m.Run) else item.value_type
        return f"struct {{ const {entry}* items; size_t count; }} {name}"


def viewed(struct: m.Struct) -> list[m.Member]:
    """The members that have an accessor. A union has one for each alternative instead."""
    return [each for each in struct.members if not (m.is_padding(each.type) or isinstance(each.type, m.Union))]


def lists(struct: m.Struct) -> list[Held]:
    return [each for member in viewed(struct) for each in Held.of(struct, member).lists]


@dataclass
class Names:
    """Every name that the headers of one run declare, each with the part of a schema that causes it."""

    declared: list[tuple[str, m.Named]] = field(default_factory=list)

    def declare(self, name: str, cause: m.Named) -> str:
        self.declared.append((name, cause))
        return name
