"""Changes to structs and runs. Types are compared by what they put on the wire, whatever they are called."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .. import expression, layout, spelling
from .. import model as m
from .findings import Comparison, Impact, Subject
from .values import compare_scalars, retyped


@dataclass(frozen=True)
class _Extent:
    """Bits, counted from the end of the last field whose size varies."""

    variable_fields_before: int
    start: int
    stop: int
    word: m.Int | None = None  # of a bit field; its bits count from the word's lowest

    def holds(self, other: "_Extent") -> bool:
        same_count = self.variable_fields_before == other.variable_fields_before
        same_word = self.word in (None, other.word)
        return same_count and same_word and self.start <= other.start < other.stop <= self.stop

    @property
    def position(self) -> tuple[int, int, bool]:
        return self.variable_fields_before, self.start, bool(self.word and self.word.big_endian)


@dataclass
class _Map:
    members: dict[m.Field | m.BitField, _Extent]
    spare: list[_Extent]
    gaps: list[tuple[int, int, int]]  # each alignment, and where it stands
    end: tuple[int, int]


def _map(struct: m.Struct) -> _Map:
    found = _Map({}, [], [], (0, 0))
    for field in struct.fields:
        variable, start = found.end
        size = None if struct.length_of(field) else layout.fixed_size(field.type)
        extent = _Extent(variable, start, start + 8 * (size or 0))
        found.end = (variable + 1, 0) if size is None else (variable, extent.stop)
        if isinstance(field.type, m.Bits):
            for bits in field.type.members:
                part = _Extent(variable, start + bits.shift, start + bits.shift + bits.width, field.type.word)
                if bits.reserved:
                    found.spare.append(part)
                else:
                    found.members[bits] = part
        elif isinstance(field.type, m.Reserved):
            found.spare.append(extent)
        elif isinstance(field.type, m.Align):
            found.gaps.append((field.type.boundary, variable, start))
        else:
            found.members[field] = extent
    return found


def _accepts_zeros(member: m.Field | m.BitField) -> bool:
    inner = m.innermost(member.type)
    if isinstance(member.type, m.Upto | m.CString):
        return True
    if isinstance(member, m.Field) and member.computed and not isinstance(member.computed, m.CountOf):
        return member.computed == m.Number(0)
    if isinstance(inner, m.Struct):
        return not inner.checks and all(map(_accepts_zeros, _map(inner).members))
    return isinstance(inner, m.Scalar) and any(low <= 0 <= high for low, high in m.accepted_intervals(inner))


def compare_structs(c: Comparison, old: m.Struct, new: m.Struct) -> None:
    if not c.begin(old, new):
        return
    before, after = _map(old), _map(new)
    extents = before.members | after.members
    pairs = list(c.pair(f"{new.name}.", [*before.members], [*after.members], lambda each: extents[each].position))
    new_names = {was.name: now.name for was, now, _ in pairs if was and now}
    shifted = False  # then later fields move too, which is no news
    for was, now, subject in pairs:
        if was and now:
            _compare_members(c, was, now, subject, new_names)
            shifted |= len({extent.stop - extent.start for extent in (extents[was], extents[now])}) > 1
        elif was:
            c.add(Impact.WIRE, "field-removed", subject, "was removed")
            shifted = True
        elif now and _accepts_zeros(now) and any(spare.holds(extents[now]) for spare in before.spare):
            c.add(Impact.SAFE, "reserved-used", subject, "takes reserved space, which old writers fill with zeros")
        else:
            c.add(Impact.WIRE, "field-added", subject, "is new, and old messages lack it; an optional tag is safe")
            shifted = True
    moved = [subject for was, now, subject in pairs if was and now and extents[was].position != extents[now].position]
    whole = Subject(new.name, new.span)
    if not shifted and (before.gaps, before.end) != (after.gaps, after.end):
        c.add(Impact.WIRE, "padding-changed", whole, "has other padding or another size")
    elif not shifted:
        for subject in moved:
            c.add(Impact.WIRE, "field-moved", subject, "is at another place")
    had = {_meaning(c, check.condition, old.members): check for check in old.checks}
    has = {_meaning(c, check.condition, new.members): check for check in new.checks}
    for meaning, check in (had | has).items():
        what = f"held to '{spelling.condition(check.condition)}'"
        c.rule_toggled(
            Impact.WIRE, "check", replace(whole, span=check.span), what, had=meaning in had, has=meaning in has
        )


def _meaning(c: Comparison, condition: m.Expression, members: Sequence[m.Member]) -> str:
    """The condition in the new schema's names."""

    def leaf(operand: m.Number | m.Reference) -> str:
        if isinstance(operand, m.Number):
            return str(operand.value)
        return ".".join(c.successors.get(each, each).name for each in m.follow(members, operand.path))

    return expression.render(condition, leaf)


def _compare_members(
    c: Comparison, old: m.Field | m.BitField, new: m.Field | m.BitField, subject: Subject, new_names: dict[str, str]
) -> None:
    widths = [each.width if isinstance(each, m.BitField) else None for each in (old, new)]
    if widths[0] != widths[1]:
        before, after = (f"{width} bits" if width else "whole bytes" for width in widths)
        c.add(Impact.WIRE, "width-changed", subject, f"took {before} and takes {after}")
    elif isinstance(old, m.BitField) and isinstance(new, m.BitField):
        compare_scalars(c, Impact.WIRE, old.type, new.type, subject, old.width)
    elif isinstance(old, m.Field) and isinstance(new, m.Field):
        compare_types(c, old.type, new.type, subject)
        if isinstance(old.computed, m.Number) and not new.computed:
            c.rule_toggled(Impact.WIRE, "constant", subject, f"fixed at {spelling.computed(old)}", had=True, has=False)
        elif _renamed(old.computed, new_names) != _renamed(new.computed, {}):
            before, after = (spelling.computed(each) or "free" for each in (old, new))
            c.add(Impact.WIRE, "constant-changed", subject, f"was {before} and is {after}")


def _renamed(computed: m.Computed | None, names: dict[str, str]) -> m.Computed | None:
    match computed:
        case m.SizeOf(target, bias):
            return m.SizeOf(names.get(target, target), bias)
        case m.CountOf(targets):
            return m.CountOf(tuple(sorted(names.get(each, each) for each in targets)))
        case m.Crc32(first, last):
            return m.Crc32(names.get(first, first), names.get(last, last))
    return computed


def compare_types(c: Comparison, old: m.Type, new: m.Type, subject: Subject) -> None:
    if isinstance(old, m.NonEmpty) or isinstance(new, m.NonEmpty):
        had, has = isinstance(old, m.NonEmpty), isinstance(new, m.NonEmpty)
        c.rule_toggled(Impact.WIRE, "nonempty", subject, "nonempty", had=had, has=has)
        old, new = (each.item if isinstance(each, m.NonEmpty) else each for each in (old, new))
    if isinstance(old, m.Scalar) and isinstance(new, m.Scalar):
        compare_scalars(c, Impact.WIRE, old, new, subject)
    elif isinstance(old, m.Struct) and isinstance(new, m.Struct):
        compare_structs(c, old, new)
    elif isinstance(old, m.Run) and isinstance(new, m.Run):
        compare_runs(c, old, new)
    elif isinstance(old, m.Wrapper) and isinstance(new, m.Wrapper) and replace(old, item=new.item) == new:
        compare_types(c, old.item, new.item, subject)
    elif old != new:
        retyped(c, Impact.SOURCE if {old, new} == {m.String(), m.Bytes()} else Impact.WIRE, old, new, subject)


def compare_runs(c: Comparison, old: m.Run, new: m.Run) -> None:
    if not c.begin(old, new):
        return
    compare_structs(c, old.frame, new.frame)
    whole = Subject(new.name, new.span)
    strict = [run.unknown == "refuse" for run in (old, new)]
    c.rule_toggled(Impact.WIRE, "strictness", whole, "strict about unknown tags", had=strict[0], has=strict[1])
    if (old.unknown == "keep") != (new.unknown == "keep") or (old.forwarding and not new.forwarding):
        c.add(Impact.SOURCE, "members-changed", whole, "gives the struct that holds it other members")
    for was, now, subject in c.pair(f"{new.name}.", old.tags, new.tags, lambda tag: tag.number):
        if was and now:
            _compare_tags(c, new, was, now, subject)
        elif was and was.refused:
            c.add(Impact.SAFE if strict[1] else Impact.CAUTION, "refused-removed", subject, "is no longer declared")
        elif was:
            c.add(Impact.WIRE, "tag-removed", subject, "was removed, so what old writers put in it is lost")
        elif now:
            _report_new_tag(c, old, now, subject)
    had, has = _demands(c, old), _demands(c, new)
    for key, (when, demand) in (had | has).items():
        what = f"{key[-1]} when {spelling.condition(when.condition)}"
        subject = Subject(f"{new.name}.{demand.tag.name}", demand.span)
        c.rule_toggled(Impact.WIRE, "when", subject, what, had=key in had, has=key in has)


def _demands(c: Comparison, run: m.Run) -> dict[tuple[str, str, str], tuple[m.When, m.Demand]]:
    return {
        (_meaning(c, when.condition, run.tags), c.successors.get(demand.tag, demand.tag).name, flag): (when, demand)
        for when in run.whens
        for demand in when.demands
        for flag in spelling.flags(demand)
    }


def _report_new_tag(c: Comparison, old: m.Run, tag: m.Tag, subject: Subject) -> None:
    if tag.required:
        c.add(Impact.WIRE, "required-tag-added", subject, "is new and required, and old messages lack it")
    elif previous := old.by_number(tag.number):
        c.add(Impact.WIRE, "tag-reused", subject, f"takes the number that '{previous.name}' had")
    elif old.unknown == "refuse" and not tag.refused:
        c.add(Impact.CAUTION, "tag-added", subject, "is new; old readers refuse it, as they do every unknown tag")
    elif tag.refused and old.unknown != "refuse":
        c.add(Impact.WIRE, "refused-added", subject, "is refused, where it was let through as unknown")
    else:
        c.add(Impact.SAFE, "tag-added", subject, "is new and optional")


def _compare_tags(c: Comparison, run: m.Run, old: m.Tag, new: m.Tag, subject: Subject) -> None:
    if old.number != new.number:
        before, after = (spelling.scalar(run.tag_type, each.number) for each in (old, new))
        c.add(Impact.WIRE, "tag-renumbered", subject, f"was @{before} and is @{after}")
    if not (old.refused or new.refused):
        compare_types(c, old.type, new.type, subject)
    for flag in ("required", "first", "last", "refused"):
        c.rule_toggled(Impact.WIRE, flag, subject, flag, had=getattr(old, flag), has=getattr(new, flag))
    c.rule_toggled(Impact.WIRE, "single", subject, "limited to one occurrence", had=not old.many, has=not new.many)
    if (new.many and not old.many) or (old.required and not new.required and not new.many):
        c.add(Impact.SOURCE, "members-changed", subject, "has another C++ type")
