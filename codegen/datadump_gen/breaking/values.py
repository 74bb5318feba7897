"""Changes to scalars, enums, constants and mappings."""

from .. import model as m
from .. import spelling
from .findings import Comparison, Impact, Subject


def covers(outer: tuple[tuple[int, int], ...], inner: tuple[tuple[int, int], ...]) -> bool:
    return all(any(low <= first and last <= high for low, high in outer) for first, last in inner)


def retyped(c: Comparison, impact: Impact, old: m.Type, new: m.Type, subject: Subject) -> None:
    c.add(impact, "type-changed", subject, f"was '{spelling.phrase(old)}' and is '{spelling.phrase(new)}'")


def compare_scalars(
    c: Comparison, impact: Impact, old: m.Scalar, new: m.Scalar, subject: Subject, width: int | None = None
) -> None:
    """`width` is that of a bit field, whose word is compared by its owner."""
    before, after = m.storage(old), m.storage(new)
    had, has = m.accepted_intervals(old, width), m.accepted_intervals(new, width)
    if not width and before.big_endian != after.big_endian and before.size == after.size and impact is Impact.WIRE:
        c.add(impact, "byte-order-changed", subject, f"is now {after.byte_order}-endian")
    if isinstance(old, m.Enumerated) and isinstance(new, m.Enumerated):
        compare_enums(c, old.enum, new.enum)
    elif not width and (before.size != after.size or (before.signed != after.signed and not covers(has, had))):
        retyped(c, impact, old, new, subject)
    else:
        ranges = f"from {spelling.intervals(had)} to {spelling.intervals(has)}"
        if not covers(has, had):
            c.add(impact, "range-narrowed", subject, f"goes {ranges}")
        elif has != had:
            c.add(Impact.CAUTION, "range-widened", subject, f"goes {ranges}; old readers refuse the new values")
        if type(old) is not type(new) or before.signed != after.signed:
            retyped(c, Impact.SOURCE, old, new, subject)


def compare_enums(c: Comparison, old: m.Enum, new: m.Enum) -> None:
    if not c.begin(old, new):
        return
    impact = Impact.ABI if old in c.abi_only_enums else Impact.WIRE
    whole = Subject(new.name, new.span)
    if old.storage.name != new.storage.name:
        retyped(c, impact, old.storage, new.storage, whole)
    c.rule_toggled(impact, "enum-closure", whole, "closed", had=not old.open, has=not new.open)
    for before, after, subject in c.pair(f"{new.name}.", old.attributes, new.attributes, id):
        if not before:
            c.add(Impact.SAFE, "attribute-added", subject, "is new")
        elif not after:
            c.add(Impact.SOURCE, "attribute-removed", subject, "was removed")
        elif (spelling.phrase(before.type), before.optional) != (spelling.phrase(after.type), after.optional):
            c.add(Impact.SOURCE, "type-changed", subject, "has another type")
    kept = {attribute.name for attribute in new.attributes}
    for was, now, subject in c.pair(f"{new.name}.", old.values, new.values, lambda each: each.value):
        if was and now:
            if was.value != now.value:
                c.add(impact, "enum-value-renumbered", subject, f"was {was.value} and is {now.value}")
            for name, value in was.attributes.items():
                if name in kept and (later := now.attributes.get(name, "absent")) != value:
                    c.add(impact, "attribute-changed", subject, f"had {name} {value}, which is now {later}")
        elif was:
            c.add(impact, "enum-value-removed", subject, "was removed")
        elif old.open:
            c.add(Impact.SAFE, "enum-value-added", subject, "is new")
        else:
            c.add(Impact.CAUTION, "enum-value-added", subject, "is new; old readers refuse it, as the enum is closed")


def compare_constants(c: Comparison, old: m.Constant, new: m.Constant) -> None:
    subject = Subject(new.name, new.span)
    if old.value != new.value:
        before, after = (
            spelling.number(each) if isinstance(each, int) else f"'{each}'" for each in (old.value, new.value)
        )
        impact = Impact.ABI if old.schema.abi or old.schema.functions else Impact.WIRE
        c.add(impact, "constant-changed", subject, f"was {before} and is {after}")
    elif spelling.phrase(old.type) != spelling.phrase(new.type):
        retyped(c, Impact.SOURCE, old.type, new.type, subject)


def _current_name(c: Comparison, enum: m.Enum, name: str) -> str:
    value = enum.by_name(name)
    return c.successors.get(value, value).name if value else name


def _results(c: Comparison, mapping: m.Mapping) -> dict[str, tuple[m.Case, str]]:
    """In the new schema's names: a value that was renamed or renumbered is reported with its enum, not here."""
    cases = {_current_name(c, mapping.source, case.name): case for case in mapping.cases}
    cases |= {"any unlisted number": mapping.unlisted} if mapping.unlisted else {}
    results = {name: (case, spelling.result(mapping, case)) for name, case in cases.items()}
    if not isinstance(target := mapping.target, m.Enumerated):
        return results
    return {name: (case, _current_name(c, target.enum, result)) for name, (case, result) in results.items()}


def compare_mappings(c: Comparison, old: m.Mapping, new: m.Mapping) -> None:
    whole = Subject(new.name, new.span)
    compare_enums(c, old.source, new.source)
    compare_scalars(c, Impact.ABI, old.target, new.target, whole)
    had = _results(c, old)
    for name, (case, result) in _results(c, new).items():
        subject = Subject(f"{new.name}({name})", case.span)
        if name not in had:
            c.add(Impact.SAFE, "mapping-case-added", subject, "is new")
        elif had[name][1] != result:
            c.add(Impact.ABI, "mapping-changed", subject, f"gave {had[name][1]} and gives {result}")
