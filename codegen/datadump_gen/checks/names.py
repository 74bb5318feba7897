"""Names: each must be usable in C and C++, and none may collide once it has been spelled for them."""

import errno
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from .. import layout
from .. import model as m
from ..diagnostics import Diagnostic, Note
from ..spelling import pascal, snake
from . import libc_names
from .common import clashes

_KEYWORDS = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class compl
    concept const consteval constexpr constinit const_cast continue co_await co_return co_yield decltype default delete
    do double dynamic_cast else enum explicit export extern false float for friend goto if inline int long mutable
    namespace new noexcept not not_eq nullptr operator or or_eq private protected public register reinterpret_cast
    requires restrict return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile wchar_t while
    xor xor_eq""".split()
)
_MACROS = frozenset(
    """alloca assert errno i386 linux offsetof stderr stdin stdout unix va_arg va_copy va_end va_start
    assert_perror be16toh be32toh be64toh htobe16 htobe32 htobe64 htole16 htole32 htole64 le16toh le32toh le64toh
    sched_priority strdupa strndupa BUFSIZ CSIGNAL EDEADLK EHWPOISON EOF EOPNOTSUPP EWOULDBLOCK NDEBUG NFDBITS NULL
    WCONTINUED WEOF WEXITED WNOHANG WNOWAIT WSTOPPED WUNTRACED""".split()
) | frozenset(errno.errorcode.values())
_C_TYPEDEFS = re.compile(r"u?int(8|16|32|64)_t|size_t")

# What generated code itself declares in each scope.
_TAKEN_TYPES = ("View", "Codec", "Entry", "Frame", "Value", "Body", "TagNumber")
_TAKEN_MEMBERS = ("parse", "load", "raw", "to_value")
_TAKEN_FUNCTIONS = (
    "name",
    "describe",
    "is_known",
    "rows_of",
    "type_name",
    "encode",
    "encode_into",
    "violation",
    "for_each_field",
)
_TAKEN_NAMESPACES = ("std", "ddgen", "wire")


def _check_spelling(item: m.Named, taken: Iterable[str] = (), *, is_type: bool = False) -> Iterator[Diagnostic]:
    name = item.name
    if name in _KEYWORDS:
        yield Diagnostic(item.span, f"'{name}' is a C++ keyword", f"choose another name, such as '{name}_value'")
    elif name in _MACROS or _C_TYPEDEFS.fullmatch(name):
        yield Diagnostic(item.span, f"the C library defines '{name}'", "choose another name")
    elif name in taken:
        yield Diagnostic(item.span, f"generated code already uses '{name}' here", "choose another name")
    elif is_type and not re.fullmatch(m.TYPE_NAME, name):
        yield Diagnostic(item.span, f"'{name}' is not a valid name for a type", "write it like 'FileHeader'")
    elif not is_type and not re.fullmatch(m.MEMBER_NAME, name):
        yield Diagnostic(item.span, f"'{name}' is not a valid name", "write it like 'block_count'")


def check_unique(identifiers: Iterable[tuple[str, m.Named]]) -> Iterator[Diagnostic]:
    """`identifiers` pairs each name of one C++ scope with the item that causes it."""
    reported = set()
    for (name, first), (_, second) in clashes(identifiers, lambda pair: pair[0]):
        if first is not second and second not in reported:
            reported.add(second)
            both = (
                "is declared twice" if first.name == second.name else f"and '{first.name}' both give the name '{name}'"
            )
            yield Diagnostic(
                second.span, f"'{second.name}' {both}", "rename one", Note(first.span, "the other is here")
            )


def _check_scope(items: Iterable[m.Named], taken: Iterable[str] = ()) -> Iterator[Diagnostic]:
    items = list(items)
    for item in items:
        yield from _check_spelling(item, taken)
    yield from check_unique((item.name, item) for item in items)


def _view_identifiers(struct: m.Struct) -> Iterator[tuple[str, m.Named]]:
    for field in struct.fields:
        yield field.name, field
        if run := m.run_of(field.type):
            yield from ((name, field) for name in ["forwarded"] * run.forwarding + ["unknown"])
    for member in struct.members:
        prefixes = ("", "has_", "raw_") if isinstance(member, m.Tag) else ("",)
        yield from ((prefix + member.name, member) for prefix in prefixes)


def _check_struct(struct: m.Struct, *, measurable: bool) -> Iterator[Diagnostic]:
    for member in dict.fromkeys([*struct.fields, *struct.members]):
        yield from _check_spelling(member, _TAKEN_MEMBERS)
    yield from check_unique(_view_identifiers(struct))
    runs = [(run, field) for field in struct.fields if (run := m.run_of(field.type))]
    for _, field in runs[1:]:
        yield Diagnostic(field.span, f"'{struct.name}' already holds a TLV", "move this one into a struct of its own")
    if measurable:
        yield from check_unique((slot.name, slot.field) for slot in layout.prefix(struct))


def _check_run(run: m.Run, visible: dict[str, m.Declaration]) -> Iterator[Diagnostic]:
    for tag in run.tags:
        yield from _check_spelling(tag, _TAKEN_MEMBERS)
    aliases: list[tuple[str, m.Named]] = [(f"{pascal(tag.name)}Tag", tag) for tag in run.tags]
    yield from check_unique([*((name, visible[name]) for name, _ in aliases if name in visible), *aliases])


def _check_abi_fields(fields: Iterable[m.Field], taken: Iterable[str] = ()) -> Iterator[Diagnostic]:
    yield from _check_scope(fields, taken)
    for field in fields:
        if isinstance(field.type, m.Signature):
            yield from _check_abi_fields(field.type.args)
        elif isinstance(field.type, m.Overlay):
            yield from _check_abi_fields(field.type.members)


def default_namespace(path: Path) -> str:
    """The file's name, made usable: a schema is not at fault for being called new.yaml."""
    word = re.sub(r"[^a-z0-9]+", "_", path.stem.lower()).strip("_")
    is_usable = (
        word[:1].isalpha() and word not in {*_KEYWORDS, *_MACROS, *_TAKEN_NAMESPACES} and word not in libc_names.ALWAYS
    )
    return word if is_usable and not _C_TYPEDEFS.fullmatch(word) else f"schema_{word}".rstrip("_")


def check_names(schema: m.Schema, *, measurable: bool) -> Iterator[Diagnostic]:
    for word in schema.namespace.split("::"):
        yield from _check_spelling(m.Named(word, schema.span, ""), _TAKEN_NAMESPACES)
    if (outermost := schema.namespace.split("::")[0]) in libc_names.ALWAYS:
        yield Diagnostic(schema.span, f"the C library defines '{outermost}'", f"nest it, as in 'app::{outermost}'")
    for each in schema.declarations:
        if isinstance(each, m.Enum | layout.Composite | m.ProtoMessage | m.FlatStruct | m.FlatTable):
            yield from _check_spelling(each, _TAKEN_TYPES, is_type=True)
        else:
            yield from _check_spelling(
                each, () if isinstance(each, m.Constant) else _TAKEN_FUNCTIONS + _TAKEN_NAMESPACES
            )
    for enum in schema.enums:
        yield from _check_scope(enum.values)
        yield from _check_scope(enum.attributes, ("value", "name", "doc"))
    for struct in schema.structs:
        yield from _check_struct(struct, measurable=measurable)
    visible = {each.name: each for file in schema.closure for each in file.declarations}
    for run in schema.runs:
        yield from _check_run(run, visible)
    for message in schema.protobuf:
        yield from _check_scope(message.fields, ("parse",))
    for flat in schema.flatbuffers:
        yield from _check_scope(flat.fields)
    for abi_struct in schema.abi:
        yield from _check_abi_fields(abi_struct.fields, ("size_in_revision",))
    for function in schema.functions:
        yield from _check_abi_fields(function.signature.args)
        if function.symbol in _KEYWORDS | _MACROS:
            yield from _check_spelling(m.Named(function.symbol, function.span, ""))
    yield from check_unique((function.symbol, function) for function in schema.functions)
    if schema.abi or schema.functions:
        yield from check_unique(_c_macros(schema))


def namespace_warning(schema: m.Schema) -> str:
    """Not a mistake, since a program that never includes the other header compiles."""
    outermost = schema.namespace.split("::")[0]
    if not (header := libc_names.ELSEWHERE.get(outermost)):
        return ""
    return (
        f"namespace '{outermost}' cannot be used in a file that includes <{header}>; nest it, as in 'app::{outermost}'"
    )


def _c_macros(schema: m.Schema) -> Iterator[tuple[str, m.Named]]:
    yield from ((constant.name, constant) for constant in schema.constants)
    yield from ((f"{snake(enum.name)}_{value.name}", value) for enum in schema.enums for value in enum.values)


def _namespace_identifiers(schema: m.Schema) -> Iterator[tuple[str, m.Named]]:
    for each in schema.declarations:
        yield each.name, each
        if isinstance(each, m.Constant):
            yield f"k{pascal(each.name)}", each
        elif isinstance(each, m.Enum):
            yield from ((name, each) for name in (f"{each.name}Row", f"k{each.name}Rows"))


def check_namespaces(schemas: list[m.Schema]) -> Iterator[Diagnostic]:
    """Files that share a namespace share its names."""
    for namespace in dict.fromkeys(schema.namespace for schema in schemas):
        sharing = [schema for schema in schemas if schema.namespace == namespace]
        yield from check_unique(pair for schema in sharing for pair in _namespace_identifiers(schema))


def check_file_names(schemas: list[m.Schema]) -> Iterator[Diagnostic]:
    """A schema's file name becomes that of its outputs, and stands in #include lines."""
    for schema in schemas:
        if not re.fullmatch(r"(?!ddgen)\w[\w .()+-]*", schema.path.stem):
            hint = "rename the file: use letters, digits, '_' and '-', and do not start with 'ddgen'"
            yield Diagnostic(schema.span, f"'{schema.path.stem}' cannot name a generated file", hint)
    for first, second in clashes(schemas, lambda schema: schema.path.stem):
        message = f"two schemas would both generate '{second.path.stem}.hpp'"
        yield Diagnostic(second.span, message, "rename one of the files", Note(first.span, "the other is here"))
