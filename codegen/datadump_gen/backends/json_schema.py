"""A JSON Schema of the schema language, with which an editor completes and checks keys. Phrases are only text to it."""

from typing import Any, TypeAlias

from ..frontend import grammar
from ..frontend.grammar import Items, Keys, Names, Shape, Text

Json: TypeAlias = dict[str, Any]

# An editor gives a type to what we read as text, and reads a key with nothing under it as null.
_SCALAR = ["string", "number", "boolean", "null"]
_MERGE_KEY = "<<"


def _of_text(text: Text) -> Json:
    if text.choices == grammar.BOOLEANS:
        return {"anyOf": [{"type": "boolean"}, {"enum": [*text.choices]}]}
    if text.choices:
        return {"enum": [*text.choices]}
    pattern = {"pattern": f"^(?:{text.pattern})$"} if text.pattern else {}
    return {"type": _SCALAR} | pattern | ({"examples": [*text.examples]} if text.examples else {})


def _of_keys(shape: Keys) -> Json:
    mapping: Json = {
        "type": "object" if shape.required or shape.short else ["object", "null"],
        "properties": {key: {"description": meaning} | _of(value) for key, (value, meaning) in shape.keys.items()},
        "patternProperties": {f"^(x-|{_MERGE_KEY}$)": {}},
        "additionalProperties": _of(shape.others) if shape.others else False,
    }
    if shape.required:
        mapping |= {"if": {"not": {"required": [_MERGE_KEY]}}, "then": {"required": [*shape.required]}}
    return {"anyOf": [_of(shape.keys[shape.short][0]), mapping]} if shape.short else mapping


def _of(shape: Shape) -> Json:
    match shape:
        case Text():
            return _of_text(shape)
        case Keys():
            return _of_keys(shape)
        case Items(item):
            return {"type": "array", "items": _of(item)}
        case Names(value, pattern):
            names = {"propertyNames": {"pattern": f"^(?:{_MERGE_KEY}|{pattern})$"}} if pattern else {}
            members = {"properties": {_MERGE_KEY: {}}, "additionalProperties": _of(value)}
            return {"type": ["object", "null"]} | names | members
    return {"anyOf": [*map(_of, shape)]}


def json_schema() -> Json:
    heading = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "A schema for datadump-gen"}
    return heading | _of(grammar.FILE)
