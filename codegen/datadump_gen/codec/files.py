"""Descriptions in YAML and JSON files, and mistakes in them placed on their line."""

import base64
import json
from collections import Counter
from pathlib import Path

import yaml

from .. import model as m
from ..diagnostics import SchemaError, Span, mistake
from ..frontend import document
from ..frontend.document import GivingUpError, Node, Report
from . import encode
from .errors import DescriptionError, MessageError, Steps
from .text import Description

MAX_EXPANSION = 1 << 24  # the items and characters that aliases may add to a description
_MAX_LOCATED_BYTES = 1 << 18  # finding a line in JSON takes the slow YAML reader
_NULL, _BINARY = "tag:yaml.org,2002:null", "tag:yaml.org,2002:binary"
_ITEM_WEIGHT = 16


class _Plain:
    """Turns nodes into dicts, lists and text. An alias shares what its anchor gave."""

    def __init__(self) -> None:
        self._done: dict[int, tuple[Description, int]] = {}
        self._weight = 0
        self._aliased = 0

    def convert(self, node: Node) -> Description:
        if id(node.raw) in self._done:
            item, weight = self._done[id(node.raw)]
            self._weight += weight
            self._aliased += weight
            if self._aliased > MAX_EXPANSION:
                raise mistake(node.span, "aliases repeat this too often", "build a message this large with Python")
            return item
        before = self._weight
        self._weight += _ITEM_WEIGHT
        item = self._fresh(node)
        self._done[id(node.raw)] = item, self._weight - before
        return item

    def _fresh(self, node: Node) -> Description:
        if node.is_mapping:
            entries = [(key.text(), value) for key, value in node.entries()]
            return {key: self.convert(value) for key, value in entries if not key.startswith("x-")}
        if node.is_list:
            return [self.convert(item) for item in node.items()]
        self._weight += len(node.text())
        if node.raw.tag == _BINARY:
            try:
                return base64.b64decode("".join(node.text().split()), validate=True)
            except ValueError:
                raise mistake(node.span, "this is not base64", "remove '!!binary' and write hexadecimal") from None
        return None if node.raw.tag == _NULL else node.text()


def _read_yaml(path: Path, data: bytes) -> Description:
    report = Report(MAX_EXPANSION // _ITEM_WEIGHT)
    top = document.compose(path, data, report)
    try:
        description = _Plain().convert(top)
    except RecursionError:
        raise mistake(top.span, "an alias stands inside its own anchor", "remove it") from None
    except GivingUpError:
        description = None
    if report.diagnostics:
        raise SchemaError(*report.diagnostics)
    return description


def _without_duplicates(pairs: list[tuple[str, Description]]) -> dict[str, Description]:
    if len(found := dict(pairs)) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise DescriptionError((), f"duplicate key '{key}'", "remove or rename one of the two")
    return found


def _read(path: Path, data: bytes) -> Description:
    """YAML readers are slow, and misread some JSON, so JSON gets a reader of its own. Numbers stay text in both."""
    try:
        return json.loads(data, object_pairs_hook=_without_duplicates, parse_int=str, parse_float=str)
    except json.JSONDecodeError as error:
        if path.suffix.lower() == ".json":
            span = Span(document.source_of(path, error.doc), error.lineno, error.colno)
            hint = "JSON has no comments, trailing commas or bare words; a file named .yaml may have them"
            raise mistake(span, f"not valid JSON: {error.msg}", hint) from None
    except DescriptionError:
        if len(data) > _MAX_LOCATED_BYTES:
            raise
        _read_yaml(path, data.replace(b"\t", b" "))  # names both lines
        raise
    except (UnicodeDecodeError, RecursionError):
        pass  # the YAML reader says where
    return _read_yaml(path, data)


def _locate(path: Path, data: bytes, steps: Steps) -> Span | None:
    """Where the item at `steps` is written, or else the nearest item that should hold it."""
    try:
        node = document.compose(path, data, Report()) if len(data) <= _MAX_LOCATED_BYTES else None
    except SchemaError:
        return None
    span = node.span if node else None
    for step in steps:
        if node and node.is_mapping:
            key, node = next((entry for entry in node.entries() if entry[0].text() == step), (None, None))
            span = key.span if key else span
        elif node and isinstance(node.raw, yaml.SequenceNode) and step in range(len(node.raw.value)):
            node = node.items()[int(step)]
            span = node.span
    return span


def encode_file(schema: m.Schema, path: Path, data: bytes, type: str | None = None) -> bytes:
    """Encodes the description that the file `path` holds. Raises SchemaError if the line of a mistake is known."""
    try:
        return encode(schema, _read(path, data), type)
    except (DescriptionError, MessageError) as error:
        if not (span := _locate(path, data, error.steps)):
            raise
        if isinstance(error, DescriptionError):
            raise mistake(span, error.summary, error.hint) from None
        hint = "a parser would refuse this; what a description leaves out is 0, empty or absent"
        raise mistake(span, str(error), hint) from None
