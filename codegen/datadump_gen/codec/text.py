"""The text form of a message: what JSON can hold, to and from values."""

import re
from collections.abc import Collection, Mapping
from typing import Any, TypeAlias

from .. import model as m
from ..diagnostics import suggest
from .errors import DescriptionError, Steps
from .values import Entry, Frames, StructValue, Value

Description: TypeAlias = Any

UNKNOWN = "unknown"
_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]{1,32}|0o[0-7]{1,43}|0b[01]{1,128}|(?P<decimal>[0-9]{1,39}))")
_BOOLEANS = {"true": 1, "yes": 1, "on": 1, "1": 1, "false": 0, "no": 0, "off": 0, "0": 0}


def describe(type_: m.Type, value: Value) -> Description:
    match inner := m.payload(type_):
        case m.Bool():
            return bool(value)
        case m.Enumerated(enum):
            return known.name if (known := enum.by_value(value)) else value
        case m.Int(fourcc=True):
            code = value.to_bytes(4, "big").decode("latin-1")
            return code if code.isascii() and code.isprintable() else f"0x{value:08X}"
        case m.Bytes():
            return value.hex()
        case m.String() | m.CString():
            try:
                return value.decode()
            except UnicodeDecodeError:
                return {"hex": value.hex()}
        case m.Array(item) | m.Upto(item) | m.Counted(item) | m.Repeated(item):
            return [describe(item, each) for each in value]
        case m.Struct():
            return _describe_struct(inner, value)
        case m.Run():
            return [{(tag.name if (tag := each.tag) else UNKNOWN): _describe_entry(inner, each)} for each in value]
    return value


def _describe_entry(run: m.Run, entry: Entry) -> Description:
    return describe(entry.tag.type if entry.tag else run.frame, entry.value)


def _describe_struct(struct: m.Struct, value: StructValue) -> Description:
    described: dict[str, Description] = {}
    for field in struct.given:
        run = m.run_of(field.type)
        if isinstance(field.type, m.Bits):
            described |= {member.name: describe(member.type, value[member.name]) for member in field.type.named}
        elif run and run.unknown != "keep":
            for tag in [*run.accepted, None]:
                if found := [_describe_entry(run, entry) for entry in value[field.name] if entry.tag is tag]:
                    described[tag.name if tag else UNKNOWN] = found[0] if tag and not tag.many else found
        else:
            described[field.name] = describe(field.type, value[field.name])
    return described


def _shown(item: Description) -> str:
    if isinstance(item, Mapping | list | tuple):
        return "keys with values" if isinstance(item, Mapping) else "a list"
    text = str(item).lower() if isinstance(item, bool) else str(item)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:60]}...'"


def _expected(what: str, item: Description, path: Steps, hint: str) -> DescriptionError:
    return DescriptionError(path, f"expected {what}, found {_shown(item)}", hint)


def interpret(type_: m.Type, item: Description, path: Steps = ()) -> Value:
    """The value that `item` describes, or the default for None. A scalar may come as text: its type reads it."""
    match inner := m.payload(type_):
        case m.Int() | m.Bool() | m.Enumerated():
            return _scalar(inner, item, path)
        case m.Struct():
            return _struct(inner, item, path)
        case m.Run():
            return Frames(_listed_entry(inner, each, (*path, i)) for i, each in enumerate(as_list(item, path)))
        case m.Array(item_type, count):
            if len(items := as_list(item, path)) > count:
                raise DescriptionError(path, f"{len(items)} items do not fit", f"give at most {count}")
            items += [None] * (count - len(items))
            return [interpret(item_type, each, (*path, index)) for index, each in enumerate(items)]
        case m.Upto(item_type) | m.Counted(item_type) | m.Repeated(item_type):
            return [interpret(item_type, each, (*path, index)) for index, each in enumerate(as_list(item, path))]
        case m.CString(size):
            if 0 in (text := _bytes(item, path, is_text=True)):
                raise DescriptionError(path, "a NUL would end the text early", "remove it")
            if size and len(text) > size:
                raise DescriptionError(path, f"{len(text)} bytes do not fit", f"give at most {size}")
            return text
    return _bytes(item, path, is_text=isinstance(inner, m.String))


def _integer(item: Description) -> int | None:
    if isinstance(item, int):
        return None if isinstance(item, bool) else item
    match = _INTEGER.fullmatch(item.strip().lower().replace("_", "")) if isinstance(item, str) else None
    return int(match[0], 10 if match["decimal"] else 0) if match else None


def _scalar(type_: m.Scalar, item: Description, path: Steps, width: int | None = None) -> int:
    storage = m.storage(type_)
    if item is None:
        return 0
    if isinstance(type_, m.Bool):
        if (truth := _BOOLEANS.get(str(item).lower())) is None:
            raise _expected("true or false", item, path, "write true or false")
        return truth
    if storage.fourcc and isinstance(item, str) and len(item) == 4 and item.isascii():
        enum_value = type_.enum.by_name(item) if isinstance(type_, m.Enumerated) else None
        return enum_value.value if enum_value else int.from_bytes(item.encode(), "big")
    number = _integer(item)
    if number is None and isinstance(type_, m.Enumerated):
        if known := type_.enum.by_name(item):
            return known.value
        hint = suggest(str(item), (value.name for value in type_.enum.values))
        raise DescriptionError(path, f"{type_.enum.name} has no value {_shown(item)}", hint)
    if number is None:
        if storage.fourcc:
            raise _expected("four ASCII characters", item, path, "write them, or a number like 0x00010203")
        raise _expected("an integer", item, path, "write it like 42, -1 or 0x2A")
    low, high, room = (0, (1 << width) - 1, f"{width} bits") if width else (storage.min, storage.max, storage.name)
    if not low <= number <= high:
        raise DescriptionError(path, f"{number} does not fit in {room}", f"use {low}..{high}")
    return number


def _bytes(item: Description, path: Steps, *, is_text: bool) -> bytes:
    if item is None or isinstance(item, bytes | bytearray):
        return bytes(item or b"")
    if isinstance(item, Mapping) and list(item) == ["hex"]:
        return _bytes(item["hex"], (*path, "hex"), is_text=False)
    try:
        if isinstance(item, str):
            return item.encode() if is_text else bytes.fromhex(item.removeprefix("0x"))
    except ValueError:  # bad digits, or half a surrogate pair
        pass
    if is_text:
        raise _expected("text", item, path, "put it in quotes; give bytes that are not UTF-8 as {hex: ff00}")
    raise _expected("pairs of hexadecimal digits", item, path, "write bytes like 00ff10")


def as_list(item: Description, path: Steps) -> list[Description]:
    if item is not None and not isinstance(item, list | tuple):
        raise _expected("a list", item, path, "write the items as [a, b], even if there is only one")
    items = list(item or ())
    if None in items:
        raise DescriptionError((*path, items.index(None)), "an item is missing", "give it a value, or remove it")
    return items


def as_mapping(item: Description, known: Collection[str], path: Steps, derived: Mapping[str, str]) -> dict[str, Any]:
    """`derived` says of each name that the schema has, but a description must not give, why not."""
    if item is not None and not isinstance(item, Mapping):
        raise _expected("keys with values", item, path, f"write it like {{{next(iter(known), 'name')}: ...}}")
    for key in item or {}:
        if key not in known and key in derived:
            raise DescriptionError((*path, key), derived[key], "leave it out")
        if key not in known:
            raise DescriptionError((*path, str(key)), f"unknown key {_shown(key)}", suggest(str(key), known))
    return dict(item or {})


def _refused(run: m.Run) -> dict[str, str]:
    return {tag.name: "the tag is not allowed here" for tag in run.tags if tag.refused}


def _struct(struct: m.Struct, item: Description, path: Steps) -> StructValue:
    known: list[str] = []
    derived = {each.name: "the encoder fills this in" for each in struct.fields if each.computed}
    for field in struct.given:
        if (run := m.run_of(field.type)) and run.unknown != "keep":
            known += [tag.name for tag in run.accepted] + [UNKNOWN]
            derived |= _refused(run)
        else:
            known += [member.name for member in field.type.named] if isinstance(field.type, m.Bits) else [field.name]
    given = as_mapping(item, known, path, derived)
    value: StructValue = {}
    for field in struct.given:
        if isinstance(field.type, m.Bits):
            for bits in field.type.named:
                value[bits.name] = _scalar(bits.type, given.get(bits.name), (*path, bits.name), bits.width)
        elif (run := m.run_of(field.type)) and run.unknown != "keep":
            value[field.name] = _flattened_entries(run, given, path)
        else:
            value[field.name] = interpret(field.type, given.get(field.name), (*path, field.name))
    _check_counts(struct, value, path)
    return value


def _check_counts(struct: m.Struct, value: StructValue, path: Steps) -> None:
    for field in struct.fields:
        if isinstance(field.computed, m.CountOf) and isinstance(field.type, m.Int):
            first, *others = field.computed.targets
            count, most = len(value[first]), max(field.type.intervals)[1]
            for name in others:
                if len(value[name]) != count:
                    reason = f"has a length of {len(value[name])}, but {first} of {count}"
                    raise DescriptionError((*path, name), reason, "give both the same number of items")
            if count > most:
                raise DescriptionError((*path, first), f"{count} items do not fit", f"give at most {most}")


def _entry(run: m.Run, tag: m.Tag | None, item: Description, path: Steps) -> Entry:
    value = interpret(tag.type if tag else run.frame, item, path)
    if not tag and (known := run.by_number(value["tag"])):
        raise DescriptionError((*path, "tag"), f"this is the number of '{known.name}'", "give the tag by its name")
    return Entry(tag, value)


def _flattened_entries(run: m.Run, given: Mapping[str, Description], path: Steps) -> Frames:
    frames = Frames()
    for tag in [*run.accepted, None]:
        name = tag.name if tag else UNKNOWN
        item, here = given.get(name), (*path, name)
        if not tag or tag.many:
            frames += [_entry(run, tag, each, (*here, index)) for index, each in enumerate(as_list(item, here))]
        elif item is not None:
            frames.append(_entry(run, tag, item, here))
    frames.put_in_order(run)
    return frames


def _listed_entry(run: m.Run, item: Description, path: Steps) -> Entry:
    tags = {tag.name: tag for tag in run.accepted}
    given = as_mapping(item, [*tags, UNKNOWN], path, _refused(run))
    if len(given) != 1:
        raise DescriptionError(path, f"expected one tag, found {len(given)}", "make each tag an item of the list")
    [(name, body)] = given.items()
    return _entry(run, tags.get(name), body, (*path, name))
