"""ABI structs and functions: only what C can say, and growth only at the end."""

from collections.abc import Iterator
from itertools import pairwise

from .. import layout, spelling
from .. import model as m
from ..diagnostics import Diagnostic, Span
from .common import is_whole


def _is_c_type(type_: m.Type, *, in_struct: bool) -> bool:
    match type_:
        case m.Pointer(item):
            return isinstance(item, m.Opaque) or _is_c_type(item, in_struct=False)
        case m.Array(item, count):
            return in_struct and count > 0 and _is_c_type(item, in_struct=True)
    return isinstance(type_, m.Scalar | m.Float | m.AbiStruct)


def _check_type(type_: m.Type, span: Span, *, in_struct: bool) -> Iterator[Diagnostic]:
    if isinstance(type_, m.Overlay):
        for member in type_.members:
            yield from _check_type(member.type, member.span, in_struct=True)
    elif isinstance(type_, m.Signature):
        for arg in type_.args:
            yield from _check_type(arg.type, arg.span, in_struct=False)
        if type_.returns != m.Opaque("void"):
            yield from _check_type(type_.returns, span, in_struct=False)
    elif not _is_c_type(type_, in_struct=in_struct):
        hint = "use numbers, bool, enums, 'ptr', other ABI structs, and inside a struct 'array'"
        yield Diagnostic(span, f"'{spelling.phrase(type_)}' is not a C type here", hint)


def _check_growth(struct: m.AbiStruct) -> Iterator[Diagnostic]:
    """The size is all that tells revisions apart, so none may fit in the padding at the end of the one before."""
    for earlier, later in pairwise(struct.fields):
        for pointer_size in {8, *(pin.pointer_size for pin in struct.pins)} if later.since > earlier.since else ():
            before, after = (layout.abi_layout(struct, pointer_size, each.since).size for each in (earlier, later))
            if before == after:
                message = f"revision {later.since} of '{struct.name}' is {after} bytes, like the one before"
                yield Diagnostic(later.span, message, "make it larger, such as with a spare field")


def _check_struct(struct: m.AbiStruct) -> Iterator[Diagnostic]:
    for field in struct.fields:
        yield from _check_type(field.type, field.span, in_struct=True)
        if field.nonzero and not isinstance(field.type, m.Int | m.Pointer | m.Signature):
            yield Diagnostic(field.span, f"'{field.name}' cannot be zero or null", "remove the rule")
        is_own_size = field.computed == m.SizeOf("self") and field is struct.fields[0]
        if field.computed and not isinstance(field.computed, m.Number) and not is_own_size:
            hint = "in an ABI, only the first field can be '= size(self)'; others can be constants"
            yield Diagnostic(field.span, f"'{field.name}' cannot be computed", hint)
    for earlier, later in pairwise(struct.fields):
        if later.since < earlier.since:
            message = f"'{later.name}' is older than the field before it"
            hint = f"an ABI grows at its end, a revision at a time: add 'since: {earlier.since + 1}' to start one"
            yield Diagnostic(later.span, message, hint)
    if not is_whole(struct):
        return
    if not struct.fields or struct.fields[0].since != 1:
        yield Diagnostic(struct.span, f"'{struct.name}' has no fields in revision 1", "add one without 'since'")
    elif len(struct.revisions) > 1 and not struct.size_field:
        message = f"a reader cannot tell the revisions of '{struct.name}' apart"
        yield Diagnostic(struct.span, message, "start it with 'struct_size: u32 = size(self)'")
    else:
        yield from _check_growth(struct)
    size_type = struct.size_field.type if struct.size_field else None
    if isinstance(size_type, m.Int) and layout.abi_layout(struct).size > size_type.max:
        yield Diagnostic(struct.span, f"the size of '{struct.name}' does not fit in its first field", "make that a u32")
    for pin in struct.pins:
        actual = layout.abi_layout(struct, pin.pointer_size)
        if actual.size != pin.size:
            offsets = ", ".join(f"{slot.name} at {slot.offset}" for slot in actual.slots)
            message = f"'{struct.name}' is {actual.size} bytes, not {pin.size}"
            yield Diagnostic(pin.span, message, f"correct the size or the fields ({offsets})")


def check_abi(schema: m.Schema) -> Iterator[Diagnostic]:
    for struct in schema.abi:
        yield from _check_struct(struct)
    for function in schema.functions:
        yield from _check_type(function.signature, function.span, in_struct=False)
