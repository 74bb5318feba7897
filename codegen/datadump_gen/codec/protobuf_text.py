"""The text form of a protobuf message: the fields that are on the wire, each as text.py has its type."""

from .. import model as m
from . import text
from .errors import Steps
from .protobuf import plain_type, written_fields
from .scalar_text import describe_float, float_bits
from .text import Description
from .values import StructValue, Value

__all__ = ["describe", "float_bits", "interpret"]


def _describe_one(field: m.ProtoField, value: Value) -> Description:
    if isinstance(type_ := plain_type(field.type), m.ProtoMessage):
        return describe(type_, value)
    return describe_float(type_, value) if isinstance(type_, m.Float) else text.describe(type_, value)


def describe(message: m.ProtoMessage, value: StructValue) -> Description:
    described = {}
    for field in written_fields(message, value):
        held = value[field.name]
        described[field.name] = (
            [_describe_one(field, each) for each in held] if field.repeated else _describe_one(field, held)
        )
    return described


def _interpret_one(field: m.ProtoField, item: Description, path: Steps) -> Value:
    if isinstance(type_ := plain_type(field.type), m.ProtoMessage):
        return interpret(type_, item, path)
    return text.interpret(type_, item, path)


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
