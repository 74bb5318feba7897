"""The text form of numbers, strings and bytes."""

import math
import re
import struct
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from .. import model as m
from ..diagnostics import suggest
from .errors import DescriptionError, Steps
from .values import Value

Description: TypeAlias = Any
Describer: TypeAlias = Callable[[Value], Description]
Interpreter: TypeAlias = Callable[[Description, Steps], Value]

_INTEGER = re.compile(r"[-+]?(0x[0-9a-f]{1,32}|0o[0-7]{1,43}|0b[01]{1,128}|(?P<decimal>[0-9]{1,39}))")
_BOOLEANS = {"true": 1, "yes": 1, "on": 1, "1": 1, "false": 0, "no": 0, "off": 0, "0": 0}
_FLOAT_FORMATS = {4: "<f", 8: "<d"}


def shown(item: Description) -> str:
    if isinstance(item, Mapping | list | tuple):
        return "keys with values" if isinstance(item, Mapping) else "a list"
    text = str(item).lower() if isinstance(item, bool) else str(item)
    return f"'{text}'" if len(text) <= 60 else f"'{text[:60]}...'"


def expected(what: str, item: Description, path: Steps, hint: str) -> DescriptionError:
    return DescriptionError(path, f"expected {what}, found {shown(item)}", hint)


# Integers


def describe_fourcc(value: int) -> str:
    code = value.to_bytes(4, "big").decode("latin-1")
    return code if code.isascii() and code.isprintable() else f"0x{value:08X}"


def _integer(item: Description) -> int | None:
    if isinstance(item, int):
        return None if isinstance(item, bool) else item
    match = _INTEGER.fullmatch(item.strip().lower().replace("_", "")) if isinstance(item, str) else None
    return int(match[0], 10 if match["decimal"] else 0) if match else None


def _any_number(type_: m.Scalar, item: Description, path: Steps) -> int:
    if isinstance(type_, m.Bool):
        if (truth := _BOOLEANS.get(str(item).lower())) is None:
            raise expected("true or false", item, path, "write true or false")
        return truth
    if isinstance(type_, m.Enumerated) and (known := type_.enum.by_name(item)):
        return known.value
    is_code = m.storage(type_).fourcc
    if is_code and isinstance(item, str) and len(item) == 4 and item.isascii():
        return int.from_bytes(item.encode(), "big")
    if (number := _integer(item)) is not None:
        return number
    if isinstance(type_, m.Enumerated):
        hint = suggest(str(item), (value.name for value in type_.enum.values))
        raise DescriptionError(path, f"{type_.enum.name} has no value {shown(item)}", hint)
    if is_code:
        raise expected("four ASCII characters", item, path, "write them, or a number like 0x00010203")
    raise expected("an integer", item, path, "write it like 42, -1 or 0x2A")


def scalar_interpreter(type_: m.Scalar, width: int | None = None) -> Interpreter:
    """`width` is that of a bit field."""
    storable = m.storable(type_, width)
    low, high, room = storable[0], storable[-1], f"{width} bits" if width else m.storage(type_).name
    is_plain = isinstance(type_, m.Int) and not type_.fourcc

    def interpret(item: Description, path: Steps) -> int:
        if item is None:
            return 0
        is_decimal = is_plain and type(item) is str and item.isdecimal() and item.isascii() and len(item) < 40
        number = int(item) if is_decimal else _any_number(type_, item, path)
        if not low <= number <= high:
            raise DescriptionError(path, f"{number} does not fit in {room}", f"use {low}..{high}")
        return number

    return interpret


# Floats. A value is the integer with their bits, so that no NaN is altered.


def float_bits(type_: m.Float, number: float) -> int:
    return int.from_bytes(struct.pack(_FLOAT_FORMATS[type_.size], number), "little")


def _float_or_none(type_: m.Float, item: Description) -> int | None:
    try:
        return None if isinstance(item, bool) else float_bits(type_, float(item))
    except (TypeError, ValueError, OverflowError):
        return None


def describe_float(type_: m.Float, bits: int) -> float | str:
    """With the fewest digits that give the same bits again. Every NaN is "nan"."""
    number: float = struct.unpack(_FLOAT_FORMATS[type_.size], bits.to_bytes(type_.size, "little"))[0]
    if not math.isfinite(number):
        return str(number)
    shortened = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next((each for each in shortened if _float_or_none(type_, each) == bits), number)


def describe_float_exactly(type_: m.Float, bits: int) -> Description:
    text = describe_float(type_, bits)
    return {"bits": f"0x{bits:X}"} if text == "nan" and bits != float_bits(type_, math.nan) else text


def interpret_float(type_: m.Float, item: Description, path: Steps) -> int:
    if isinstance(item, Mapping) and list(item) == ["bits"]:
        return int(scalar_interpreter(type_.bits)(item["bits"], (*path, "bits")))
    if isinstance(item, str):
        item = re.sub(r"\.(?=inf$|nan$)", "", item.lower())  # YAML writes .inf and .nan
    bits = 0 if item is None else _float_or_none(type_, item)
    has_overflowed = isinstance(item, str) and bits is not None and math.isinf(float(item)) and "inf" not in item
    if bits is None or has_overflowed:
        reason = f"expected a number that fits in {type_.size * 8} bits"
        raise DescriptionError(path, reason, "write it like 1.5e3, inf or nan")
    return bits


# Strings and bytes


def describe_text(value: bytes) -> Description:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return {"hex": value.hex()}


def interpret_bytes(item: Description, path: Steps, *, is_text: bool) -> bytes:
    try:
        if isinstance(item, str):
            return item.encode() if is_text else bytes.fromhex(item.removeprefix("0x"))
    except ValueError:  # bad digits, or half a surrogate pair
        pass
    if item is None or isinstance(item, bytes | bytearray):
        return bytes(item or b"")
    if isinstance(item, Mapping) and list(item) == ["hex"]:
        return interpret_bytes(item["hex"], (*path, "hex"), is_text=False)
    if is_text:
        raise expected("text", item, path, "put it in quotes; give bytes that are not UTF-8 as {hex: ff00}")
    raise expected("pairs of hexadecimal digits", item, path, "write bytes like 00ff10")


def interpret_cstring(type_: m.CString, item: Description, path: Steps) -> bytes:
    if 0 in (text := interpret_bytes(item, path, is_text=True)):
        raise DescriptionError(path, "a NUL would end the text early", "remove it")
    if type_.size and len(text) > type_.size:
        raise DescriptionError(path, f"{len(text)} bytes do not fit", f"give at most {type_.size}")
    return text
