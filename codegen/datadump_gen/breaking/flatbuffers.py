"""Changes to FlatBuffers. A field is its place: a table may grow at its end, and a struct not at all."""

from typing import TypeAlias

from .. import model as m
from .. import spelling
from .findings import Comparison, Impact, Subject
from .values import compare_enums

Composite: TypeAlias = m.FlatStruct | m.FlatTable


def compare_roots(c: Comparison, old: m.FlatTable, new: m.FlatTable | None) -> None:
    if not new:
        c.add(
            Impact.WIRE, "message-removed", Subject(old.name, old.span), "is no longer the root, and no other table is"
        )
        return
    compare_composites(c, old, new)
    before, after = old.schema.flat_identifier, new.schema.flat_identifier
    if before != after:
        c.add(Impact.WIRE, "identifier-changed", Subject(new.name, new.span), f"was marked '{before}' and is '{after}'")


def compare_composites(c: Comparison, old: Composite, new: Composite) -> None:
    if not c.begin(old, new):
        return
    places = {field: place for each in (old, new) for place, field in enumerate(each.fields)}
    for was, now, subject in c.pair(f"{new.name}.", old.fields, new.fields, places.__getitem__):
        if was and now:
            if places[was] != places[now]:
                c.add(Impact.WIRE, "field-moved", subject, f"was field {places[was]} and is field {places[now]}")
            _compare_fields(c, was, now, subject)
        elif not now:
            advice = "; keep it as 'deprecated'" * isinstance(old, m.FlatTable)
            c.add(Impact.WIRE, "field-removed", subject, f"was removed{advice}")
        elif isinstance(new, m.FlatStruct):
            c.add(Impact.WIRE, "field-added", subject, "is new, and a struct cannot change")
        elif places[now] < len(old.fields):
            c.add(Impact.WIRE, "field-added", subject, "is new, in the place of another; put it last")
        elif now.flags & {"required", "key"}:
            c.add(Impact.WIRE, "required-added", subject, "is new, and old tables cannot do without it")
        else:
            c.add(Impact.SAFE, "field-appended", subject, "is new")


def _compare_fields(c: Comparison, old: m.FlatField, new: m.FlatField, subject: Subject) -> None:
    before, after = old.type, new.type
    if (old.label, old.count, type(before)) != (new.label, new.count, type(after)) or (
        not isinstance(before, m.Declaration) and before != after
    ):
        c.add(
            Impact.WIRE,
            "type-changed",
            subject,
            f"was '{spelling.flat_phrase(old)}' and is '{spelling.flat_phrase(new)}'",
        )
    elif isinstance(before, m.Enum) and isinstance(after, m.Enum):
        compare_enums(c, before, after)
    elif isinstance(before, Composite) and isinstance(after, Composite):
        compare_composites(c, before, after)
    if (old.default or 0) != (new.default or 0):
        change = f"read as {spelling.flat_default(old)} when absent, and reads as {spelling.flat_default(new)}"
        c.add(Impact.WIRE, "default-changed", subject, change)
    for flag, what in (("required", "required"), ("key", "the key")):
        c.rule_toggled(Impact.WIRE, flag, subject, what, had=flag in old.flags, has=flag in new.flags)
    if "deprecated" in new.flags - old.flags:
        c.add(Impact.SOURCE, "field-retired", subject, "is now deprecated")
