"""Changes to C interfaces. A struct may grow only at its end, in a new revision, and only if it states its size."""

from .. import layout, spelling
from .. import model as m
from .findings import Comparison, Impact, Subject
from .values import compare_scalars, retyped

_POINTER_SIZES = (8, 4)


def _offsets(struct: m.AbiStruct) -> dict[m.Field, tuple[int, ...]]:
    layouts = [layout.abi_layout(struct, pointer_size).slots for pointer_size in _POINTER_SIZES]
    return {slots[0].field: tuple(slot.offset for slot in slots) for slots in zip(*layouts, strict=True)}


def _with_pointers(sizes: list[int]) -> str:
    """Says where something holds, unless that is everywhere."""
    return "" if len(sizes) == len(_POINTER_SIZES) else f", with {sizes[0] * 8}-bit pointers only"


def _move(before: tuple[int, ...], after: tuple[int, ...]) -> str:
    moves = {size: (was, now) for size, was, now in zip(_POINTER_SIZES, before, after, strict=True) if was != now}
    was, now = next(iter(moves.values()))
    return f"was at byte {was} and is at {now}{_with_pointers([*moves])}"


def compare_abi_structs(c: Comparison, old: m.AbiStruct, new: m.AbiStruct) -> None:
    if not c.begin(old, new):
        return
    offsets = _offsets(old) | _offsets(new)
    for was, now, subject in list(c.pair(f"{new.name}.", old.fields, new.fields, offsets.__getitem__)):
        if was and now:
            if offsets[was] != offsets[now]:
                c.add(Impact.ABI, "field-moved", subject, _move(offsets[was], offsets[now]))
            _compare_fields(c, was, now, subject)
        elif was:
            c.add(Impact.ABI, "field-removed", subject, "was removed")
        elif not old.size_field:
            c.add(Impact.ABI, "field-added", subject, "is new, in a struct that does not state its size")
        elif now and now.since in old.revisions:
            advice = f"put it last, with 'since: {old.revisions.stop}'"
            c.add(
                Impact.ABI, "field-added", subject, f"is new in revision {now.since}, which exists without it; {advice}"
            )
        else:
            c.add(Impact.SAFE, "field-appended", subject, "is new, in a new revision")


def _compare_fields(c: Comparison, old: m.Field, new: m.Field, subject: Subject) -> None:
    compare_c_types(c, old.type, new.type, subject)
    c.rule_toggled(Impact.ABI, "nonzero", subject, "forbidden to be 0 or null", had=old.nonzero, has=new.nonzero)
    if old.computed != new.computed:
        before, after = (spelling.computed(each) or "free" for each in (old, new))
        c.add(Impact.ABI, "constant-changed", subject, f"was {before} and is {after}")
    if old.since != new.since:
        c.add(Impact.ABI, "revision-changed", subject, f"came with revision {old.since}, not {new.since}")


def compare_c_types(c: Comparison, old: m.Type, new: m.Type, subject: Subject) -> None:
    match old, new:
        case (m.Int() | m.Bool() | m.Enumerated()) as before, (m.Int() | m.Bool() | m.Enumerated()) as after:
            compare_scalars(c, Impact.ABI, before, after, subject)
        case m.AbiStruct() as before_struct, m.AbiStruct() as after_struct:
            compare_abi_structs(c, before_struct, after_struct)
        case m.Pointer(had, had_const), m.Pointer(has, has_const):
            is_typing = m.Opaque("void") in (had, has) and had != has
            if is_typing or had_const != has_const:
                retyped(c, Impact.SOURCE, old, new, subject)
            if not is_typing:
                compare_c_types(c, had, has, subject)
        case m.Array(had, had_count), m.Array(has, has_count) if had_count == has_count:
            _compare_by_value(c, had, has, subject)
        case m.Signature(had_args, had), m.Signature(has_args, has) if len(had_args) == len(has_args):
            _compare_by_value(c, had, has, subject)
            for was, now in zip(had_args, has_args, strict=True):
                argument = Subject(f"{subject.label}({now.name})", now.span)
                if was.name != now.name and now.name in (each.name for each in had_args):
                    c.add(Impact.ABI, "argument-moved", argument, "is at another place")
                else:
                    _compare_by_value(c, was.type, now.type, argument)
        case m.Overlay(had_members), m.Overlay(has_members):
            _compare_overlays(c, had_members, has_members, subject)
            _compare_sizes(c, old, new, subject)
        case _ if old != new:
            retyped(c, Impact.ABI, old, new, subject)


def _compare_by_value(c: Comparison, old: m.Type, new: m.Type, subject: Subject) -> None:
    """Where a struct's own size field cannot make up for its growth."""
    compare_c_types(c, old, new, subject)
    if isinstance(old, m.AbiStruct) and isinstance(new, m.AbiStruct):
        _compare_sizes(c, old, new, subject)


def _compare_sizes(c: Comparison, old: m.Type, new: m.Type, subject: Subject) -> None:
    if sizes := [size for size in _POINTER_SIZES if layout.c_size(old, size) != layout.c_size(new, size)]:
        c.add(Impact.ABI, "size-changed", subject, f"takes another size or alignment{_with_pointers(sizes)}")


def _compare_overlays(c: Comparison, old: tuple[m.Field, ...], new: tuple[m.Field, ...], owner: Subject) -> None:
    indexes = {member: index for members in (old, new) for index, member in enumerate(members)}
    for was, now, subject in c.pair(f"{owner.label}.", old, new, indexes.__getitem__):
        if was and now:
            compare_c_types(c, was.type, now.type, subject)
        elif was:
            c.add(Impact.ABI, "field-removed", subject, "was removed")
        else:
            c.add(Impact.SAFE, "alternative-added", subject, "is new")


def compare_functions(c: Comparison, old: m.Function, new: m.Function) -> None:
    subject = Subject(new.name, new.span)
    if old.symbol != new.symbol:
        c.add(Impact.ABI, "symbol-changed", subject, f"was exported as {old.symbol} and is as {new.symbol}")
    compare_c_types(c, old.signature, new.signature, subject)
