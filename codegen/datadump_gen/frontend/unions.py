"""Reads a field that is a union: `{by: selector, one_of: {name: Type @values, ...}}`."""

from dataclasses import replace
from itertools import takewhile

from .. import model as m
from ..diagnostics import SchemaError, mistake
from . import grammar
from .binding import scalar_at
from .document import Node, Record
from .phrase import Parser
from .scope import Scope

UNION_KEYS = ("by", "one_of")
MAX_ALTERNATIVES = 256


def read_union(struct: m.Struct, key: Node, record: Record, scope: Scope) -> m.Union:
    """The selector and the values behind each `@` are filled in later, when the selector's type can be known."""
    parser = Parser(record.require("by"), scope)
    union = m.Union(parser.reference(), [])
    parser.end()
    entries = record.require("one_of").entries()
    if not 1 <= len(entries) <= MAX_ALTERNATIVES:
        raise mistake(key.span, f"a union has 1 to {MAX_ALTERNATIVES} alternatives", "list them under 'one_of'")
    parsers = []
    for name, node in entries:
        details = node.record(grammar.ALTERNATIVE)
        parsers.append(parser := Parser(details.require("type"), scope))
        phrase = parser.rules(parser.type(), "in", "nonempty", until=("@", "otherwise"))
        union.alternatives.append(m.Alternative(name.text(), name.span, details.text("doc"), phrase.type))

    def finish() -> None:
        selector = _bind_selector(struct, union)
        for alternative, rest in zip(union.alternatives, parsers, strict=True):
            _read_selection(alternative, rest, selector)

    scope.unfinished.append((struct, finish))
    return union


def _bind_selector(struct: m.Struct, union: m.Union) -> m.Field | m.BitField:
    if not struct.complete:
        raise SchemaError
    reference = union.selector
    earlier = [each for field in takewhile(lambda f: f.type is not union, struct.fields) for each in m.unpacked(field)]
    by_name: dict[str, m.Member] = {each.name: each for each in earlier}
    if reference.path[0] not in by_name and any(each.name == reference.path[0] for each in struct.members):
        raise mistake(reference.span, f"'{reference.path[0]}' is not an earlier field", "move it before the union")
    union.selector = replace(reference, type=scalar_at(reference, by_name))
    *_, last = chain = m.follow(earlier, reference.path)
    if isinstance(last, m.Field | m.BitField) and not last.computed and not any(isinstance(e, m.Tag) for e in chain):
        return last
    hint = "name a field or bit field whose value the author of a message gives"
    raise mistake(reference.span, "a tag or a computed field cannot select an alternative", hint)


def _read_selection(alternative: m.Alternative, parser: Parser, selector: m.Field | m.BitField) -> None:
    assert isinstance(selector.type, m.Scalar)
    if parser.accept("@"):
        alternative.selected_by = m.merged(parser.intervals(selector.type))
    elif not parser.accept("otherwise"):
        hint = "add the selector's values after the type, such as '@7' or '@1|4..8', or 'otherwise'"
        raise mistake(alternative.span, f"nothing selects '{alternative.name}'", hint)
    parser.end()
    possible = m.accepted_intervals(selector.type, m.width_of(selector))
    for end in (end for interval in alternative.selected_by for end in interval):
        if not any(low <= end <= high for low, high in possible):
            raise mistake(alternative.span, f"'{selector.name}' cannot be {end}", "remove the value, or allow it there")
