"""The keys of the schema language, and what each holds. The readers and the JSON Schema both follow this."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from .. import model as m

BOOLEANS = ("True", "TRUE", "true", "False", "FALSE", "false")  # those of YAML 1.2


@dataclass(frozen=True)
class Text:
    """A single value."""

    pattern: str = ""
    choices: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class Items:
    item: Shape


@dataclass(frozen=True)
class Names:
    """A mapping whose keys the author chooses."""

    value: Shape
    pattern: str = m.MEMBER_NAME


@dataclass(frozen=True)
class Keys:
    """A mapping whose keys the language fixes, each with its shape and its meaning."""

    keys: dict[str, tuple[Shape, str]]
    required: tuple[str, ...] = ()
    short: str = ""  # the key whose value may stand for the whole mapping
    others: Shape | None = None  # of keys that the schema itself declares


Shape: TypeAlias = Text | Items | Names | Keys | tuple["Shape", ...]  # a tuple gives a choice

_NUMBERS = (*m.INTS, *m.FLOATS, "bool")
_INTEGER = Text(examples=tuple(m.INTS))
_FLAG = Text(choices=BOOLEANS)
_WRAPPED = ("array(4) u8", "upto(4) u8", "counted(u32) u8", "sized(u32) string", "repeated u8")
_PHRASE = Text(examples=(*_NUMBERS, "fourcc", "string", "bytes", "cstring", "reserved(4)", "align(8)", *_WRAPPED))
_C_PHRASE = Text(examples=(*_NUMBERS, "ptr void", "ptr const char", "array(4) u8", "u32 = size(self)"))
_DOC: dict[str, tuple[Shape, str]] = {"doc": (Text(), "Text for comments and reference pages.")}


def _typed(phrase: Text, meaning: str, **more: tuple[Shape, str]) -> Keys:
    return Keys({"type": (phrase, meaning), **_DOC, **more}, () if more else ("type",), short="type")


CONSTANT = _typed(
    Text(examples=("u32 = 0",)), "An integer type and its value.", text=(Text(), "The value of a string.")
)
ATTRIBUTE = _typed(Text(examples=("string", "optional u8")), "An integer, bool, string or enum; it may be optional.")
ENUM_VALUE = Keys({"value": (Text(), "Its number."), **_DOC}, ("value",), short="value", others=Text())
ENUM = Keys(
    {
        **_DOC,
        "type": (_INTEGER, "The integer that holds it."),
        "open": (_FLAG, "Whether numbers without a name are valid."),
        "attributes": (Names(ATTRIBUTE), "What each value states beside its number."),
        "values": (
            (Items(Text(m.MEMBER_NAME)), Names(ENUM_VALUE)),
            "Names with numbers, or a list that counts from 0.",
        ),
    },
    required=("type", "values"),
)
MAPPING = Keys(
    {
        **_DOC,
        "from": (Text(), "An enum."),
        "to": (_INTEGER, "An integer or an enum."),
        "include": (Text(examples=("cerrno",)), "The header that defines the upper-case results."),
        "cases": (Names(Text()), "The result for each named value."),
        "unlisted": (Text(), "The result for a number without a name."),
    },
    required=("from", "to", "cases"),
)

BIT_FIELD = Keys(
    {
        "width": (Text(), "In bits. Without a type, rules follow it, as in '9 = size(value)'."),
        **_DOC,
        "type": (Text(examples=("bool", "reserved", *m.INTS)), "An integer, bool, an enum or 'reserved', and rules."),
    },
    required=("width",),
    short="width",
)
ALTERNATIVE = _typed(_PHRASE, "A phrase, then the selector's values, as in '@1|4..8', or 'otherwise'.")
FIELD = _typed(
    _PHRASE,
    "Any wrappers, a type, and any rules.",
    bits=(_INTEGER, "The unsigned word that holds bit fields."),
    lsb_first=(Names(BIT_FIELD), "The bit fields, from the lowest bit on."),
    msb_first=(Names(BIT_FIELD), "The bit fields, from the highest bit on."),
    by=(Text(), "The earlier number that selects an alternative."),
    one_of=(Names(ALTERNATIVE), "The alternatives of a union."),
)
CHECK = Keys({"rule": (Text(), "A condition, such as 'low <= high'."), **_DOC}, ("rule",), short="rule")
STRUCT = Keys(
    {
        **_DOC,
        "size": (Text(), "Asserts the bytes of its fixed part."),
        "fields": (Names(FIELD), "In wire order, without implicit padding."),
        "checks": (Names(CHECK), "Conditions that every value meets."),
    },
    required=("fields",),
)
TAG = _typed(
    _PHRASE,
    "A phrase, its number as in '@7', and any of: required, many, first, last, refused.",
    flags=(Names(Text()), "What the encoder writes into the frame's other numbers."),
)
UNKNOWN_TAGS = Text(choices=("skip", "keep", "refuse"))
TLV = Keys(
    {
        **_DOC,
        "frame": (Text(), "A struct with a 'tag' and a 'value'."),
        "unknown": (UNKNOWN_TAGS, "What happens to a tag that is not listed."),
        "forwarding": (_FLAG, "Adds the member 'forwarded': whole frames that the encoder copies in."),
        "tags": (Names(TAG), "By default, each occurs at most once."),
        "reserved": (Items(Text()), "The numbers of retired tags."),
        "when": (Names(Names(Text(examples=("required", "nonempty", "refused"))), ""), "Demands, by their condition."),
    },
    required=("frame", "tags"),
)

_SIGNATURE: dict[str, tuple[Shape, str]] = {
    "args": (Names(_C_PHRASE), "The arguments of a function."),
    "returns": (_C_PHRASE, "The result of a function; by default void."),
}
OVERLAY_MEMBER = _typed(_C_PHRASE, "A C type.", **_SIGNATURE)
ABI_FIELD = _typed(
    _C_PHRASE,
    "A C type, and any rules.",
    **_SIGNATURE,
    one_of=(Names(OVERLAY_MEMBER), "The members of a union."),
    since=(Text(), "The revision that appended it."),
)
ABI_SIZES = Keys({"lp64": (Text(), "With 64-bit pointers."), "ilp32": (Text(), "With 32-bit pointers.")}, short="lp64")
ABI_STRUCT = Keys(
    {**_DOC, "size": (ABI_SIZES, "Asserts its bytes."), "fields": (Names(ABI_FIELD), "With natural alignment.")},
    required=("fields",),
)
FUNCTION = Keys({**_DOC, "symbol": (Text(), "Its name in C; by default this one."), **_SIGNATURE})

PROTO_FIELD = _typed(
    Text(examples=(*m.PROTO_NUMBERS, "string", "bytes")), "Perhaps 'optional' or 'repeated', a type, and '@number'."
)
PROTO_MESSAGE = Keys(
    {
        **_DOC,
        "fields": (Names(PROTO_FIELD), "As in proto3."),
        "reserved": (Items(Text()), "Numbers that no field may have."),
        "memory_limit": (Text(), "The bytes that the lists and strings of one parse may take."),
    },
    required=("fields",),
)
FLAT_FIELD = _typed(Text(examples=(*_NUMBERS, "string")), "Perhaps 'optional' or 'repeated', a type, and any rules.")
FLAT_COMPOSITE = Keys({**_DOC, "fields": (Names(FLAT_FIELD), "Known by their position.")}, required=("fields",))
FLATBUFFERS = Keys(
    {
        "root": (Text(), "The table that a buffer starts with."),
        "identifier": (Text(), "Four letters or digits that mark a buffer."),
        "structs": (Names(FLAT_COMPOSITE, m.TYPE_NAME), "These cannot change."),
        "tables": (Names(FLAT_COMPOSITE, m.TYPE_NAME), "These may gain fields at their end."),
    }
)

NAMESPACE = Text(r"[a-z][a-z0-9_]*(::[a-z][a-z0-9_]*)*", examples=("a::b",))
C_PREFIX = Text(m.TYPE_NAME, examples=("MyLibrary",))
ENDIAN = Text(choices=("little", "big"))
FILE = Keys(
    {
        **_DOC,
        "namespace": (NAMESPACE, "For C++; by default the file's name."),
        "endian": (ENDIAN, "The byte order of this file's numbers; by default little."),
        "c_prefix": (C_PREFIX, "Starts each C name; by default the namespace."),
        "imports": ((Items(Text()), Text()), "Other schemas, found beside this one and then in -I directories."),
        "root": (Text(), "The message that commands use without --type."),
        "constants": (Names(CONSTANT), "Integers and strings."),
        "enums": (Names(ENUM, m.TYPE_NAME), "Named numbers."),
        "structs": (Names(STRUCT, m.TYPE_NAME), "Layouts on the wire."),
        "tlvs": (Names(TLV, m.TYPE_NAME), "Sequences of frames, each with a tag, a length and a value."),
        "mappings": (Names(MAPPING), "Functions from an enum to an integer or another enum."),
        "abi": (Names(ABI_STRUCT, m.TYPE_NAME), "The structs of a C interface."),
        "functions": (Names(FUNCTION), "The functions of a C interface."),
        "protobuf": (Names(PROTO_MESSAGE, m.TYPE_NAME), "Protobuf messages."),
        "flatbuffers": (FLATBUFFERS, "FlatBuffers tables and structs."),
    }
)
