"""The text form of a protobuf message: the fields that are on the wire, each as text.py has its type."""

import math
import struct

from .. import model as m
from . import text
from .errors import DescriptionError, Steps
from .protobuf import written_fields
from .text import Description
from .values import StructValue, Value

_FLOAT_FORMATS = {4: "<f", 8: "<d"}


def float_bits(type_: m.Float, number: float) -> int:
    return int.from_bytes(struct.pack(_FLOAT_FORMATS[type_.size], number), "little")


def _describe_float(type_: m.Float, bits: int) -> float | str:
    """With the fewest digits that give the same bits again."""
    number: float = struct.unpack(_FLOAT_FORMATS[type_.size], bits.to_bytes(type_.size, "little"))[0]
    if not math.isfinite(number):
        return str(number)
    shortened = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next((each for each in shortened if _float_or_none(type_, each) == bits), number)


def _float_or_none(type_: m.Float, item: Description) -> int | None:
    try:
        return None if isinstance(item, bool) else float_bits(type_, float(item))
    except (TypeError, ValueError, OverflowError):
        return None


def _plain(type_: m.ProtoType) -> m.Type | m.Float | m.ProtoMessage:
    if isinstance(type_, m.Enum):
        return m.Enumerated(type_, type_.storage)
    return type_.values if isinstance(type_, m.ProtoNumber) else type_


def _describe_one(field: m.ProtoField, value: Value) -> Description:
    if isinstance(type_ := _plain(field.type), m.ProtoMessage):
        return describe(type_, value)
    return _describe_float(type_, value) if isinstance(type_, m.Float) else text.describe(type_, value)


def describe(message: m.ProtoMessage, value: StructValue) -> Description:
    described = {}
    for field in written_fields(message, value):
        held = value[field.name]
        described[field.name] = (
            [_describe_one(field, each) for each in held] if field.repeated else _describe_one(field, held)
        )
    return described


def _interpret_one(field: m.ProtoField, item: Description, path: Steps) -> Value:
    if isinstance(type_ := _plain(field.type), m.ProtoMessage):
        return interpret(type_, item, path)
    if not isinstance(type_, m.Float):
        return text.interpret(type_, item, path)
    if (bits := _float_or_none(type_, item)) is None:
        raise DescriptionError(
            path, f"expected a number that fits in {type_.size * 8} bits", "write it like 1.5e3, inf or nan"
        )
    return bits


def interpret(message: m.ProtoMessage, item: Description, path: Steps = ()) -> StructValue:
    given = text.as_mapping(item, [field.name for field in message.fields], path, {})
    value: StructValue = {}
    for field in (field for field in message.fields if given.get(field.name) is not None):
        here = (*path, field.name)
        if field.repeated:
            items = enumerate(text.as_list(given[field.name], here))
            value[field.name] = [_interpret_one(field, each, (*here, index)) for index, each in items]
        else:
            value[field.name] = _interpret_one(field, given[field.name], here)
    return value
