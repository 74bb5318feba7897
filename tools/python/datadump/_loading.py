"""From the library's JSON to records, led by their annotations."""

import dataclasses
import functools
import json
import operator
import types
import typing
from collections.abc import Callable, Mapping
from typing import Any, Generic, SupportsBytes, TypeVar

Record = TypeVar("Record")


def load(kind: type[Record], members: Mapping[str, Any], **given: object) -> Record:
    """A member that `kind` lacks is a KeyError: the two sides must not drift apart unnoticed."""
    readers = _readers(typing.cast(type, kind))
    return kind(**{name: None if value is None else readers[name](value) for name, value in members.items()}, **given)


class OnFirstUse(Generic[Record]):
    """A field of records that may be given as JSON, or as what bytes() makes JSON of."""

    def __init__(self, kind: type[Record]) -> None:
        self._kind = kind

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __set__(self, result: object, value: SupportsBytes | tuple[Record, ...]) -> None:
        vars(result)[self._name] = value

    def __get__(self, result: object, _owner: type | None = None) -> tuple[Record, ...]:
        if result is None:
            raise AttributeError(self._name)  # which tells a dataclass that it has no default
        if not isinstance(value := vars(result)[self._name], tuple):
            value = vars(result)[self._name] = tuple(load(self._kind, each) for each in json.loads(bytes(value)))
        return typing.cast(tuple[Record, ...], value)


@functools.cache
def fields_of(kind: type) -> dict[str, Any]:
    """The types of a record's public fields, less their `| None`."""
    hints = typing.get_type_hints(kind)
    names = [field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")]
    return {name: _without_none(hints[name]) for name in names}


def _without_none(hint: Any) -> Any:
    if typing.get_origin(hint) not in (types.UnionType, typing.Union):
        return hint
    return functools.reduce(operator.or_, [each for each in typing.get_args(hint) if each is not types.NoneType])


@functools.cache
def _readers(kind: type) -> dict[str, Callable[[Any], Any]]:
    return {name: _reader(hint) for name, hint in fields_of(kind).items()}


def _reader(hint: Any) -> Callable[[Any], Any]:
    if typing.get_origin(hint) is tuple:
        item = _reader(typing.get_args(hint)[0])
        return lambda items: tuple(map(item, items))
    if isinstance(hint, type) and dataclasses.is_dataclass(hint):
        return functools.partial(load, hint)
    # JSON has NaN and the infinities as strings.
    if hint is float:
        return float
    if hint == int | float:
        return lambda number: float(number) if isinstance(number, str) else number
    return lambda value: value
