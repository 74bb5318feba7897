"""Changes to protobuf messages. A field is its number; the name matters only to source code."""

from .. import model as m
from .. import spelling
from .findings import Comparison, Impact, Subject
from .values import compare_enums


def compare_messages(c: Comparison, old: m.ProtoMessage, new: m.ProtoMessage) -> None:
    if not c.begin(old, new):
        return
    taken = {*old.reserved, *(field.number for field in old.fields)}
    for was, now, subject in c.pair(f"{new.name}.", old.fields, new.fields, lambda each: each.number):
        if was and now:
            _compare_fields(c, was, now, subject)
        elif was and was.number in new.reserved:
            c.add(Impact.SOURCE, "field-retired", subject, "was removed, and its number reserved")
        elif was:
            c.add(Impact.WIRE, "field-removed", subject, f"was removed; list {was.number} under 'reserved'")
        elif now and now.number in taken:
            c.add(Impact.WIRE, "number-reused", subject, f"is new, but {now.number} has had another meaning")
        else:
            c.add(Impact.SAFE, "field-added", subject, "is new")
    whole = Subject(new.name, new.span)
    c.compare_order(whole, old.fields, new.fields)
    for number in set(old.reserved) - {*new.reserved, *(field.number for field in new.fields)}:
        c.add(Impact.CAUTION, "reservation-removed", whole, f"no longer reserves {number}")
    if old.memory_limit != new.memory_limit:
        impact = Impact.WIRE if new.memory_limit < old.memory_limit else Impact.CAUTION
        c.add(impact, "memory-limit-changed", whole, f"could take {old.memory_limit} bytes and can {new.memory_limit}")


def _reads_alike(old: m.ProtoField, new: m.ProtoField) -> bool:
    """Whether every value of the old type is read as itself by the new one."""
    if not (old.numeric and new.numeric):
        return old.type == new.type or (old.type, new.type) == (m.String(), m.Bytes())
    before, after = old.numeric, new.numeric
    if "fixed" in (before.coding, after.coding):
        return before == after
    (low, high), (least, most) = before.storage.intervals[0], after.storage.intervals[0]
    return before.coding == after.coding and least <= low and high <= most


def _compare_fields(c: Comparison, old: m.ProtoField, new: m.ProtoField, subject: Subject) -> None:
    if old.number != new.number:
        c.add(Impact.WIRE, "field-renumbered", subject, f"was @{old.number} and is @{new.number}")
    change = f"was '{spelling.proto_phrase(old)}' and is '{spelling.proto_phrase(new)}'"
    if old.repeated != new.repeated:
        c.add(Impact.WIRE, "label-changed", subject, change)
    elif old.has_presence != new.has_presence and old.label != new.label:
        c.add(Impact.SOURCE, "label-changed", subject, change)
    if isinstance(old.type, m.ProtoMessage) and isinstance(new.type, m.ProtoMessage):
        compare_messages(c, old.type, new.type)
    elif isinstance(old.type, m.Enum) and isinstance(new.type, m.Enum):
        compare_enums(c, old.type, new.type)
    elif old.type != new.type:
        c.add(Impact.SOURCE if _reads_alike(old, new) else Impact.WIRE, "type-changed", subject, change)
