"""How C reads a number and tests it: rules, selectors and conditions.

A test that the type alone decides is left out, since compilers warn of those.
"""

from collections.abc import Callable

from .. import expression
from .. import model as m
from ..domains import Domain
from . import c_names, shape
from .cpp import int_literal
from .text import string_literal

_WIDE = {"+": "ddgen_add", "-": "ddgen_subtract", "*": "ddgen_multiply"}
_MAX_INLINE_INTERVALS = 3  # an enum with more is looked up


def storage(type_: m.Type) -> m.Int:
    assert isinstance(type_, m.Scalar | m.Float | m.Bits)
    return type_.bits if isinstance(type_, m.Float) else type_.word if isinstance(type_, m.Bits) else m.storage(type_)


def format_of(type_: m.Type) -> str:
    word = storage(type_)
    return f"DDGEN_U{word.size * 8}" + ("" if word.size == 1 else "BE" if word.big_endian else "LE")


def load(type_: m.Type, at: str, bits: m.BitField | None = None) -> str:
    """The stored integer at the pointer `at`, or one bit field of it."""
    word = storage(type_)
    text = f"{format_of(type_).lower()}({at})"
    if not bits:
        return f"({c_names.int_type(word)}){text}" if word.signed else text
    text += f" >> {bits.shift}" * (bits.shift > 0)
    if bits.signed:
        return f"({c_names.int_type(m.storage(bits.type))})ddgen_with_sign({text}, {bits.width})"
    text += f" & 0x{bits.mask:X}" * (bits.shift + bits.width < word.size * 8)
    return f"({c_names.int_type(m.storage(bits.type))})({text})"


def view(type_: m.Type, stored: str) -> str:
    """A number in its own type, from its stored integer."""
    if isinstance(type_, m.Float):
        return f"(ddgen_{type_.name}){{.bits = {stored}}}.number"
    return f"{stored} != 0" if isinstance(type_, m.Bool) else stored


def stored(type_: m.Type, value: str) -> str:
    """The reverse of view(), as a uint64_t takes it."""
    if isinstance(type_, m.Float):
        return f"(ddgen_{type_.name}){{.number = {value}}}.bits"
    return f"(uint64_t){value}" if storage(type_).signed else value


def literal(type_: m.Type, value: int) -> str:
    known = type_.enum.by_value(value) if isinstance(type_, m.Enumerated) else None
    return c_names.macro(type_.enum, known.name) if known and isinstance(type_, m.Enumerated) else int_literal(value)


def flags(run: m.Run, tag: m.Tag) -> list[str]:
    return [literal(each.type, tag.frame_flags[each.name]) for each in run.frame.frame_flags]


def row(enum: m.Enum, value: m.EnumValue) -> str:
    """The initialisers of an enum value's attributes."""
    cells = []
    for attribute in enum.attributes:
        given = value.attributes.get(attribute.name)
        cells += ["false" if given is None else "true"] * attribute.optional
        cells.append(
            "0"
            if given is None
            else string_literal(given)
            if isinstance(given, str)
            else literal(attribute.type, given)
        )
    return ", ".join(cells)


def _comparisons(name: str, type_: m.Type, low: int, high: int, storable: range, *, inside: bool) -> list[str]:
    """Those that hold together inside the interval, or of which one holds outside it."""
    equal, above, below = ("==", ">=", "<=") if inside else ("!=", "<", ">")
    if low == high:
        return [f"{name} {equal} {literal(type_, low)}"]
    ends = [(above, low)] * (low > storable[0]) + [(below, high)] * (high < storable[-1])
    return [f"{name} {operator} {literal(type_, end)}" for operator, end in ends]


def among(name: str, type_: m.Scalar, intervals: tuple[tuple[int, int], ...], storable: range) -> str:
    tests = [_comparisons(name, type_, low, high, storable, inside=True) or ["true"] for low, high in intervals]
    return " || ".join(
        f"({' && '.join(each)})" if len(each) > 1 and len(tests) > 1 else " && ".join(each) for each in tests
    )


def breaks_rule(name: str, type_: m.Type, computed: m.Computed | None = None, bits: m.BitField | None = None) -> str:
    """The test that the stored integer `name` is not allowed. Empty if all are."""
    if not isinstance(type_, m.Scalar):
        return ""
    domain = Domain.of(type_, bits)
    allowed = ((computed.value, computed.value),) if isinstance(computed, m.Number) else domain.allowed
    if len(allowed) == 1:
        return " || ".join(_comparisons(name, type_, *allowed[0], domain.storable, inside=False))
    if isinstance(type_, m.Enumerated) and len(allowed) > _MAX_INLINE_INTERVALS:
        return f"!{c_names.function(type_.enum, 'name')}({name})"
    return f"!({among(name, type_, allowed, domain.storable)})"


def refusals(name: str, member: m.Field | m.BitField) -> list[tuple[str, str]]:
    """Each test that a caller's value cannot be written into `member`, with its kind of error."""
    if not isinstance(type_ := member.type, m.Int | m.Enumerated):
        return []
    bits, room = member if isinstance(member, m.BitField) else None, m.storable(type_, m.width_of(member))
    outside = _comparisons(name, m.storage(type_), room[0], room[-1], m.storable(type_), inside=False)
    tests = [(" || ".join(outside), "does_not_fit"), (breaks_rule(name, type_, bits=bits), shape.rule_of(type_))]
    return [each for each in tests if each[0]]


def selects(name: str, union: m.Union, alternative: m.Alternative) -> str:
    assert union.selector.type
    return among(name, union.selector.type, alternative.selected_by, Domain.of(union.selector.type).storable)


def condition(node: m.Expression, read: Callable[[m.Reference], str]) -> str:
    """Exact, in the cheapest arithmetic that cannot overflow."""
    assert isinstance(node, m.Binary)
    if node.operator in expression.LOGICAL:
        sides = [(condition(side, read), side) for side in (node.left, node.right)]
        texts = (
            f"({text})" if isinstance(side, m.Binary) and side.operator in expression.LOGICAL else text
            for text, side in sides
        )
        return (" && " if node.operator == "and" else " || ").join(texts)
    if (result := expression.foregone(node)) is not None:
        return str(result).lower()
    if {type(node.left), type(node.right)} == {m.Number, m.Reference}:
        return expression.render(node, lambda leaf: read(leaf) if isinstance(leaf, m.Reference) else _number(leaf))
    ranges = [expression.bounds(each) for each in expression.nodes(node)]
    for word in (m.Int(8, signed=True), m.Int(8)):
        if all(word.min <= low and high <= word.max for low, high in ranges):
            return _in_type(node, c_names.int_type(word), read)
    return f"ddgen_compare({_wide(node.left, read)}, {_wide(node.right, read)}) {node.operator} 0"


def _number(leaf: m.Number) -> str:
    return literal(m.Enumerated(leaf.enum, leaf.enum.storage) if leaf.enum else m.Int(8), leaf.value)


def _in_type(node: m.Expression, type_name: str, read: Callable[[m.Reference], str]) -> str:
    return expression.render(
        node, lambda leaf: f"({type_name}){read(leaf) if isinstance(leaf, m.Reference) else _number(leaf)}"
    )


def _wide(node: m.Expression, read: Callable[[m.Reference], str]) -> str:
    if isinstance(node, m.Binary):
        return f"{_WIDE[node.operator]}({_wide(node.left, read)}, {_wide(node.right, read)})"
    text = read(node) if isinstance(node, m.Reference) else _number(node)
    return f"ddgen_signed({text})" if expression.bounds(node)[0] < 0 else f"ddgen_unsigned((uint64_t){text})"
