"""FlatBuffers tables and structs: only what flatc accepts."""

from collections.abc import Iterator

from .. import model as m
from ..diagnostics import Diagnostic, Note
from .common import clashes

_MAX_STRUCT_SIZE = 0xFFFF


def _size(type_: m.FlatType, known: dict[m.FlatStruct, tuple[int, int]]) -> tuple[int, int]:
    """The size and the alignment of a member of a struct."""
    if not isinstance(type_, m.FlatStruct):
        stored = type_.storage if isinstance(type_, m.Enum) else type_
        return (stored.size, stored.size) if isinstance(stored, m.Int | m.Float) else (1, 1)
    if type_ not in known:
        end, widest = 0, 1
        for field in type_.fields:
            size, alignment = _size(field.type, known)
            end, widest = end + -end % alignment + size * (field.count or 1), max(widest, alignment)
        known[type_] = end + -end % widest, widest
    return known[type_]


def _check_type(owner: m.Declaration, field: m.FlatField) -> Iterator[Diagnostic]:
    type_ = field.type
    if isinstance(type_, m.FlatStruct | m.FlatTable) and type_.schema is not owner.schema:
        yield Diagnostic(
            field.span, f"'{type_.name}' is declared in another file", "each .fbs stands alone: move it here"
        )
    if isinstance(type_, m.Enum) and (null := type_.by_name("null")) and not field.label:
        yield Diagnostic(null.span, "FlatBuffers keeps the word 'null' for itself", "choose another name")
    reads_zero = field.default is None and not field.label
    if isinstance(type_, m.Enum) and type_.complete and reads_zero and not type_.by_value(0):
        hint = "give the enum a value 0; in a table, 'optional' or a default such as '= name' will also do"
        yield Diagnostic(field.span, f"{type_.name} has no value 0", hint, Note(type_.span, "declared here"))


def _check_table_field(field: m.FlatField) -> Iterator[Diagnostic]:
    if field.count:
        yield Diagnostic(field.span, "a table cannot hold an array", "write 'repeated', or put it into a struct")
    elif field.label == "optional" and not field.is_scalar:
        yield Diagnostic(field.span, f"'{field.name}' can be absent anyway", "remove 'optional'")
    elif "required" in field.flags and field.is_scalar:
        yield Diagnostic(field.span, "a number cannot be required", "an absent one reads as its default")
    elif "key" in field.flags and (field.label or not isinstance(field.type, m.Int | m.String)):
        yield Diagnostic(field.span, f"'{field.name}' cannot be a key", "use a plain integer or string")
    elif "deprecated" in field.flags and len(field.flags) > 1:
        yield Diagnostic(field.span, "a deprecated field has no other rule", "remove the others")


def check_flatbuffers(schema: m.Schema) -> Iterator[Diagnostic]:
    sizes: dict[m.FlatStruct, tuple[int, int]] = {}
    for struct in schema.flat_structs:
        for field in struct.fields:
            yield from _check_type(struct, field)
            if field.label or isinstance(field.type, m.String | m.FlatTable):
                hint = "a struct holds numbers, enums, structs and arrays of them; anything else needs a table"
                yield Diagnostic(field.span, f"'{field.name}' has no fixed size", hint)
        if struct.complete and not 0 < _size(struct, sizes)[0] <= _MAX_STRUCT_SIZE:
            yield Diagnostic(struct.span, f"a struct takes 1 to {_MAX_STRUCT_SIZE} bytes", "make it a table")
    for table in schema.flat_tables:
        for field in table.fields:
            yield from _check_type(table, field)
            yield from _check_table_field(field)
        for first, second in clashes((each for each in table.fields if "key" in each.flags), lambda _: None):
            yield Diagnostic(second.span, "a table has one key", "remove one", Note(first.span, "the other is here"))


def check_flat_namespaces(schemas: list[m.Schema]) -> Iterator[Diagnostic]:
    """Each .fbs declares the enums that it uses, so two in one namespace could declare one twice."""
    for first, second in clashes((each for each in schemas if each.flatbuffers), lambda each: each.namespace):
        message = f"two files have FlatBuffers in the namespace {second.namespace}"
        yield Diagnostic(second.span, message, "give each its own", Note(first.span, "the other is here"))
