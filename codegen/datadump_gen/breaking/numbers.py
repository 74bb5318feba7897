"""Changes to what a number in a struct may be, where its bits stay in their places."""

from functools import cache

from .. import model as m
from .. import spelling
from .findings import Comparison, Impact, Subject
from .leaves import Leaf
from .values import compare_enums, covers, retyped


@cache
def accepts_zeros(type_: m.Type, computed: m.Computed | None = None, width: int | None = None) -> bool:
    """For a value of fixed size."""
    if computed and not isinstance(computed, m.CountOf):
        return computed == m.Number(0)
    if isinstance(type_, m.Array):
        return accepts_zeros(type_.item)
    if isinstance(type_, m.Struct):
        return not type_.checks and all(accepts_zeros(f.type, f.computed, m.width_of(f)) for f in type_.unpacked)
    if isinstance(type_, m.Scalar):
        return covers(m.accepted_intervals(type_, width), ((0, 0),))
    return isinstance(type_, m.Upto | m.CString | m.Float | m.Reserved)


def _api_type(type_: m.Scalar) -> tuple[type, bool, int]:
    return type(type_), m.storage(type_).signed, m.storage(type_).size


def compare_values(c: Comparison, was: Leaf, now: Leaf, subject: Subject) -> None:
    """For two integers, bools or enums."""
    old, new = was.type, now.type
    assert isinstance(old, m.Scalar) and isinstance(new, m.Scalar)
    had, has = was.accepted, now.accepted
    was_constant, is_constant = isinstance(was.computed, m.Number), isinstance(now.computed, m.Number)
    if are_enums := isinstance(old, m.Enumerated) and isinstance(new, m.Enumerated):
        assert isinstance(old, m.Enumerated) and isinstance(new, m.Enumerated)
        compare_enums(c, old.enum, new.enum)
        if not (was_constant or is_constant):
            return
    ranges = f"goes from {spelling.intervals(had)} to {spelling.intervals(has)}"
    if not covers(has, had):
        if was_constant or is_constant:
            before, after = (spelling.computed(each.member) or spelling.intervals(each.accepted) for each in (was, now))
            c.add(Impact.WIRE, "constant-changed", subject, f"was {before} and is {after}")
        elif m.storage(old).signed != m.storage(new).signed:
            retyped(c, Impact.WIRE, old, new, subject)
        else:
            c.add(Impact.WIRE, "range-narrowed", subject, ranges)
        return
    if has != had and was_constant:
        c.rule_toggled(
            Impact.WIRE, "constant", subject, f"fixed at {spelling.computed(was.member)}", had=True, has=False
        )
    elif has != had and len(was.bits) == len(now.bits):
        c.add(Impact.CAUTION, "range-widened", subject, f"{ranges}; old readers refuse the new values")
    if is_constant and not was.computed:
        c.add(Impact.SOURCE, "members-changed", subject, "is now filled in by the encoder")
    elif not (was.computed or are_enums) and _api_type(old) != _api_type(new):
        retyped(c, Impact.SOURCE, old, new, subject)
