"""A field that becomes a union, as when a struct gains a second version behind a version field.

Old messages hold only some values of the selector, so they are read by the alternatives that those select.
"""

from collections.abc import Iterator
from dataclasses import replace

from .. import model as m
from ..domains import selector_domain
from .findings import Comparison, Impact, Subject
from .leaves import flatten, layout_beside, pair_leaves


def _old_selectors(old: m.Struct, new: m.Struct, union: m.Union) -> tuple[tuple[int, int], ...]:
    """The numbers that old messages may have in the bits of a selector. None, if those were no number."""
    before, after = (flatten(each, lambda type_: isinstance(type_, m.Struct)) for each in (old, new))
    path = tuple(m.follow(new.members, union.selector.path))
    bits = next((each.bits for each in after.leaves if each.path == path), ())
    if bits and before.is_spare(set(bits)):
        return ((0, 0),)
    alike = (each for each in before.leaves if each.bits and each.bits == bits[: len(each.bits)])
    return next((each.accepted for each in alike if isinstance(each.type, m.Scalar)), ())


def _new_unions(old: m.Struct, new: m.Struct) -> Iterator[tuple[m.Field, m.Union]]:
    unions = {each: each.type for each in new.fields if isinstance(each.type, m.Union)}
    pairs = pair_leaves(layout_beside(old, new).leaves, layout_beside(new, old).leaves) if unions else {}
    kept = {now.member for was, now in pairs.items() if isinstance(was.type, m.Union)}
    return ((field, union) for field, union in unions.items() if field not in kept)


def as_old_messages_read(c: Comparison, old: m.Struct, new: m.Struct) -> list[m.Struct]:
    """`new`, with each union that `old` lacks replaced by an alternative: once for each that old messages select."""
    selected: dict[m.Field, list[m.Alternative]] = {}
    for field, union in _new_unions(old, new):
        had, subject = _old_selectors(old, new, union), Subject(f"{new.name}.{field.name}", field.span)
        if not (reached := [each for each in union.alternatives if selector_domain(new, union, each).meets(had)]):
            continue
        selected[field] = reached
        c.add(Impact.SOURCE, "members-changed", subject, "is now a union")
        if selector_domain(new, union, None).meets(had):
            c.add(Impact.WIRE, "alternative-narrowed", subject, "has no alternative for some old messages")
        for each in (each for each in union.alternatives if each not in reached):
            added = Subject(f"{new.name}.{each.name}", each.span)
            c.add(Impact.CAUTION, "alternative-added", added, "is new; old readers do not know it")

    def reading(turn: int) -> m.Struct:
        chosen = {field: replace(field, type=each[turn % len(each)].type) for field, each in selected.items()}
        return replace(new, fields=[chosen.get(each, each) for each in new.fields])

    return [*map(reading, range(max(map(len, selected.values()), default=0)))] or [new]
