"""Changes to structs and runs. Types are compared by what they put on the wire, whatever they are called."""

from collections.abc import Sequence
from dataclasses import replace

from .. import expression, spelling
from .. import model as m
from ..domains import selector_domain
from .findings import Comparison, Impact, Subject
from .leaves import COUNT, LENGTH, Leaf, Member, layout_beside, pair_leaves
from .numbers import accepts_zeros, compare_values
from .values import compare_scalars, covers, retyped
from .versions import as_old_messages_read


def compare_structs(c: Comparison, old: m.Struct, new: m.Struct) -> None:
    if c.begin(old, new):
        for reading in as_old_messages_read(c, old, new):
            _StructComparison(c, old, reading).run()


def _subject(leaf: Leaf) -> Subject:
    return Subject(f"{leaf.owner.name}.{leaf.member.name}", leaf.member.span)


class _StructComparison:
    def __init__(self, c: Comparison, old: m.Struct, new: m.Struct) -> None:
        self._c, self._old, self._new = c, old, new
        self._whole = Subject(new.name, new.span)
        self._before, self._after = layout_beside(old, new), layout_beside(new, old)
        self._pairs = pair_leaves(self._before.leaves, self._after.leaves)
        self._shifted = False  # then later fields move too, which is no news
        self._moved: list[Leaf] = []

    def run(self) -> None:
        c, before, after = self._c, self._before, self._after
        for was, now in self._pairs.items():
            self._compare_names(was, now)
        for was in before.leaves:
            if was in self._pairs:
                self._compare_leaves(was, self._pairs[was])
            else:
                c.add(Impact.WIRE, "field-removed", _subject(was), "was removed")
                self._shifted = True
        kept = set(self._pairs.values())
        for now in (each for each in after.leaves if each not in kept):
            self._report_new(now)
        if not self._shifted and (before.gaps, before.end) != (after.gaps, after.end):
            c.add(Impact.WIRE, "padding-changed", self._whole, "has other padding or another size")
        elif not self._shifted:
            for now in self._moved:
                c.add(Impact.WIRE, "field-moved", _subject(now), "is at another place")
            if not self._moved:
                c.compare_order(self._whole, self._old.inputs, self._new.inputs)
        self._compare_checks()

    def _compare_names(self, was: Leaf, now: Leaf) -> None:
        if not (was.suffix or now.suffix):
            self._c.successors[was.member] = now.member
            self._c.moves[was.path] = now.path
        if was.name == now.name or was.suffix in (LENGTH, COUNT):
            return
        if was.path[:-1] or now.path[:-1] or was.suffix != now.suffix:
            self._c.add(Impact.SOURCE, "regrouped", _subject(now), f"was '{was.name}' and is '{now.name}'")
        else:
            self._c.add(Impact.SOURCE, "renamed", _subject(now), f"was called '{was.member.name}'")

    def _report_new(self, now: Leaf) -> None:
        is_harmless = now.size is not None and accepts_zeros(now.type, now.computed, m.width_of(now.member))
        if is_harmless and self._before.is_spare(now.footprint):
            self._c.add(
                Impact.SAFE, "reserved-used", _subject(now), "takes reserved space, which old writers fill with zeros"
            )
        else:
            self._c.add(
                Impact.WIRE, "field-added", _subject(now), "is new, and old messages lack it; an optional tag is safe"
            )
            self._shifted = True

    def _compare_leaves(self, was: Leaf, now: Leaf) -> None:
        subject = _subject(now)
        if was.bits and now.bits:
            self._compare_numbers(was, now, subject)
        elif self._has_grown(was, now):
            self._c.add(
                Impact.CAUTION, "field-widened", subject, "grows into reserved space; old readers miss the rest"
            )
            if isinstance(was.type, m.Upto) and isinstance(now.type, m.Upto):
                compare_types(self._c, was.type.item, now.type.item, subject)
        else:
            if (was.length and self._pairs.get(was.length, was.length)) is not now.length:
                self._c.add(Impact.WIRE, "type-changed", subject, "has its length in another place")
            if isinstance(was.type, m.Union) and isinstance(now.type, m.Union):
                self._compare_unions(was, now)
            else:
                compare_types(self._c, was.type, now.type, subject)
            self._shifted |= was.size != now.size
            self._moved += [now] * (was.start != now.start)
        if not isinstance(was.computed, m.Number | None) or not isinstance(now.computed, m.Number | None):
            self._compare_derived(was, now, subject)

    def _has_grown(self, was: Leaf, now: Leaf) -> bool:
        """Whether a list or a text has more room at its end, where there were zeros."""
        has_room = type(was.type) is type(now.type) and isinstance(was.type, m.Upto | m.CString)
        if not (has_room and was.size and now.size and was.start == now.start and was.size < now.size):
            return False
        return self._before.end == self._after.end and self._before.is_spare(now.footprint - was.footprint)

    def _compare_numbers(self, was: Leaf, now: Leaf, subject: Subject) -> None:
        c, old, new = self._c, was.type, now.type
        is_whole = not (m.width_of(was.member) or m.width_of(now.member))
        added = now.bits[len(was.bits) :]
        has_grown = bool(added) and now.bits[: len(was.bits)] == was.bits and self._before.is_spare(set(added))
        if not (isinstance(old, m.Scalar) and isinstance(new, m.Scalar)):
            compare_types(c, old, new, subject)
        elif len(was.bits) != len(now.bits) and not (has_grown and was.accepted[0][0] >= 0):
            if not is_whole:
                c.add(Impact.WIRE, "width-changed", subject, f"took {len(was.bits)} bits and takes {len(now.bits)}")
            else:
                compare_scalars(c, Impact.WIRE, old, new, subject)
        else:
            compare_values(c, was, now, subject)
            if has_grown:
                c.add(
                    Impact.CAUTION, "field-widened", subject, "grows into reserved bits; old readers miss its high bits"
                )
                return
        self._shifted |= len(was.bits) != len(now.bits)
        if len(was.bits) == len(now.bits) and was.bits != now.bits:
            if set(was.bits) == set(now.bits) and isinstance(new, m.Scalar) and is_whole:
                c.add(Impact.WIRE, "byte-order-changed", subject, f"is now {m.storage(new).byte_order}-endian")
            elif set(was.bits) != set(now.bits) or isinstance(new, m.Scalar):
                self._moved.append(now)

    def _compare_derived(self, was: Leaf, now: Leaf, subject: Subject) -> None:
        if self._before.derivation(was, self._pairs) != self._after.derivation(now, {}):
            before, after = (
                spelling.computed(each.member) or ("a length" if each.computed else "free") for each in (was, now)
            )
            self._c.add(Impact.WIRE, "constant-changed", subject, f"was {before} and is {after}")

    def _compare_unions(self, was: Leaf, now: Leaf) -> None:
        c, old, new = self._c, was.type, now.type
        assert isinstance(old, m.Union) and isinstance(new, m.Union)
        selectors = [
            (*leaf.path[:-1], *m.follow(leaf.owner.members, union.selector.path))
            for leaf, union in ((was, old), (now, new))
        ]
        if c.current_name(selectors[0]) != c.current_name(selectors[1]):
            c.add(Impact.WIRE, "selector-changed", _subject(now), f"was chosen by {'.'.join(old.selector.path)}")
        pairs = list(c.pair(f"{now.owner.name}.", old.alternatives, new.alternatives, lambda each: each.selected_by))
        for before, after, subject in pairs:
            had = selector_domain(was.owner, old, before).allowed if before else ()
            has = selector_domain(now.owner, new, after).allowed if after else ()
            if before and after:
                compare_types(c, before.type, after.type, subject)
            if not after:
                c.add(Impact.WIRE, "alternative-removed", subject, "was removed")
            elif not covers(has, had):
                c.add(
                    Impact.WIRE,
                    "alternative-narrowed",
                    subject,
                    "is no longer selected by all the values that selected it",
                )
            elif not before:
                c.add(Impact.CAUTION, "alternative-added", subject, "is new; old readers do not know it")
            elif had != has:
                c.add(Impact.CAUTION, "range-widened", subject, "is selected by more values; old readers refuse those")
        c.compare_order(_subject(now), old.alternatives, new.alternatives)

    def _compare_checks(self) -> None:
        had, has = (
            {
                _meaning(self._c, check.condition, owner.members, prefix): (owner, check)
                for prefix, owner, check in side.checks
            }
            for side in (self._before, self._after)
        )
        for meaning, (owner, check) in (had | has).items():
            what = f"held to '{spelling.condition(check.condition)}'"
            subject = Subject(self._new.name if owner is self._old else owner.name, check.span)
            self._c.rule_toggled(Impact.WIRE, "check", subject, what, had=meaning in had, has=meaning in has)


def _meaning(c: Comparison, condition: m.Expression, members: Sequence[m.Member], prefix: Sequence[Member] = ()) -> str:
    """The condition in the new schema's names."""

    def leaf(operand: m.Number | m.Reference) -> str:
        if isinstance(operand, m.Number):
            return str(operand.value)
        return c.current_name([*prefix, *m.follow(members, operand.path)])

    return expression.render(condition, leaf)


def _is_bytes(type_: m.Type) -> bool:
    """Whether any bytes at all are a value of the type."""
    return type_ in (m.String(), m.Bytes(), m.Repeated(m.Int(1)))


def _as_struct(type_: m.Type, subject: Subject, like: m.Struct) -> m.Struct:
    """So that a lone value can be compared with a struct."""
    owner, _, name = subject.label.rpartition(".")
    return m.Struct(owner, subject.span, "", like.schema, [m.Field(name, subject.span, "", type_)])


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
        retyped(c, Impact.SOURCE if _is_respelled(c, old, new, subject) else Impact.WIRE, old, new, subject)


def _is_respelled(c: Comparison, old: m.Type, new: m.Type, subject: Subject) -> bool:
    """Whether types of two kinds put the same values on the wire."""
    if _is_bytes(old) and _is_bytes(new):
        return True
    like = next((each for each in (old, new) if isinstance(each, m.Struct)), None)
    if not like or any(isinstance(each, m.Union | m.Upto) for each in (old, new)):
        return False
    trial = Comparison()
    trial.compared = set(c.compared)
    compare_structs(
        trial, *(each if isinstance(each, m.Struct) else _as_struct(each, subject, like) for each in (old, new))
    )
    return all(each.impact is not Impact.WIRE for each in trial.changes)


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
        elif was and was.number in new.reserved and not was.refused and not strict[1]:
            c.add(Impact.SOURCE, "tag-retired", subject, "was removed, and its number reserved; readers now skip it")
            c.rule_toggled(Impact.WIRE, "required", subject, "required", had=was.required, has=False)
        elif was and was.refused:
            c.add(Impact.SAFE if strict[1] else Impact.CAUTION, "refused-removed", subject, "is no longer declared")
        elif was:
            c.add(Impact.WIRE, "tag-removed", subject, "was removed, so what old writers put in it is lost")
        elif now:
            _report_new_tag(c, old, now, subject)
    c.compare_order(whole, *(run.tags if new.unknown == "keep" else run.accepted for run in (old, new)))
    for number in set(old.reserved) - {*new.reserved, *(tag.number for tag in new.tags)}:
        c.add(
            Impact.CAUTION, "reservation-removed", whole, f"no longer reserves {spelling.scalar(new.tag_type, number)}"
        )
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
    elif tag.number in old.reserved:
        c.add(Impact.WIRE, "tag-reused", subject, "takes the number of a retired tag")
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
    if any(old.frame_flags.get(name, value) != value for name, value in new.frame_flags.items()):
        c.add(Impact.CAUTION, "flags-changed", subject, "is written with other flags")
    if not (old.refused or new.refused):
        compare_types(c, old.type, new.type, subject)
    for flag in ("required", "first", "last", "refused"):
        c.rule_toggled(Impact.WIRE, flag, subject, flag, had=getattr(old, flag), has=getattr(new, flag))
    c.rule_toggled(Impact.WIRE, "single", subject, "limited to one occurrence", had=not old.many, has=not new.many)
    if (new.many and not old.many) or (old.required and not new.required and not new.many):
        c.add(Impact.SOURCE, "members-changed", subject, "has another C++ type")
