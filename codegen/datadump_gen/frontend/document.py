"""YAML as located nodes.

Nodes keep their line and column, and show the duplicate keys that a loader would drop. Scalars stay
text until the schema says what they are, so `on` is no boolean and `010` is not eight.
"""

from __future__ import annotations

import glob
import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from .. import model as m
from ..diagnostics import MAX_DIAGNOSTICS, Diagnostic, Note, SchemaError, Source, Span, mistake, suggest
from .grammar import BOOLEANS, Keys

MAX_SCHEMA_BYTES = 1 << 20
MAX_ALIASED_ITEMS = 1 << 16
_MERGE_KEY = "tag:yaml.org,2002:merge"
_LINE_BREAK = re.compile("\r\n|[\r\n\x85\u2028\u2029]")  # as YAML counts lines


class GivingUpError(Exception):
    """Ends a run whose Report is full. No `recovering` block catches it."""


class Report:
    """The mistakes found so far in one run."""

    def __init__(self, aliased_items: int = MAX_ALIASED_ITEMS) -> None:
        self.diagnostics: list[Diagnostic] = []
        # The keys and list items that may still be read. Each file adds its length, so only aliases can use them up.
        self.items_left = aliased_items

    def add(self, span: Span, message: str, hint: str, note: Note | None = None) -> None:
        self.extend([Diagnostic(span, message, hint, note)])

    def extend(self, diagnostics: list[Diagnostic]) -> None:
        self.diagnostics += diagnostics
        if len(self.diagnostics) >= MAX_DIAGNOSTICS:
            raise GivingUpError

    def count_items(self, span: Span, count: int) -> None:
        self.items_left -= count
        if self.items_left < 0:
            self.add(span, "aliases repeat this too often", "declare what they share once, and use it by name")
            raise GivingUpError

    @contextmanager
    def recovering(self, owner: m.Declaration | None = None) -> Iterator[None]:
        """Records a mistake raised in the block and goes on after it. `owner` then lacks a part."""
        try:
            yield
        except SchemaError as error:
            self.extend(error.diagnostics)
            if owner:
                owner.complete = False


@dataclass(frozen=True)
class Node:
    raw: yaml.Node
    source: Source
    report: Report

    @property
    def span(self) -> Span:
        start, end = self.raw.start_mark, self.raw.end_mark
        length = end.column - start.column if end.line == start.line else 1
        return Span(self.source, start.line + 1, start.column + 1, max(length, 1))

    def span_within(self, start: int, length: int) -> Span:
        """The span of a part of this scalar, or of all of it if escapes or folding hide the place."""
        whole = self.span
        quote = whole.column - 1  # the text starts here, or behind a quote, an anchor or a tag
        at = self.source.lines[whole.line - 1].find(self.text(), quote, quote + max(whole.length, len(self.text()) + 1))
        return whole if at < 0 else Span(self.source, whole.line, at + start + 1, max(length, 1))

    @property
    def is_mapping(self) -> bool:
        return isinstance(self.raw, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        return isinstance(self.raw, yaml.SequenceNode)

    def text(self) -> str:
        if not isinstance(self.raw, yaml.ScalarNode):
            raise mistake(self.span, "expected a single value", "put the text in quotes if it holds : [ ] { } or ,")
        return str(self.raw.value)

    def choice(self, *choices: str) -> str:
        if self.text() not in choices:
            raise mistake(self.span, f"'{self.text()}' is not allowed here", suggest(self.text(), choices))
        return self.text()

    def items(self) -> list[Node]:
        if not self.is_list:
            raise mistake(self.span, "expected a list", "write the items as [a, b], or one a line after '- '")
        self.report.count_items(self.span, len(self.raw.value))
        return [self._child(item) for item in self.raw.value]

    def entries(self) -> list[tuple[Node, Node]]:
        """Keys and values in the order written, with `<<` merged in. Reports duplicate keys."""
        return list(self._entries({}).values())

    def record(self, shape: Keys, declared: Collection[str] = ()) -> Record:
        """A mapping whose keys the language fixes, or its short form. Reports any other key but those `declared`."""
        if shape.short and not self.is_mapping:
            return Record(self, {shape.short: self})
        known, values = [*shape.keys, *declared], {}
        for key, value in self.entries():
            if key.text() in known:
                values[key.text()] = value
            elif not key.text().startswith("x-"):
                hint = suggest(key.text(), known)
                if not value.raw.value and hint.startswith("expected"):
                    hint = "inside { }, a comma ends a value: put a text that holds one in quotes"
                self.report.add(key.span, f"unknown key '{key.text()}'", hint)
        return Record(self, values)

    def _child(self, raw: yaml.Node) -> Node:
        return Node(raw, self.source, self.report)

    def _entries(self, merged: dict[int, dict[str, tuple[Node, Node]]]) -> dict[str, tuple[Node, Node]]:
        if id(self.raw) in merged:
            return merged[id(self.raw)]
        entries = merged[id(self.raw)] = {}
        if self.raw.value == "":  # a key with nothing under it
            return entries
        if not self.is_mapping:
            raise mistake(self.span, "expected keys with values", "write 'name: value', one a line")
        self.report.count_items(self.span, len(self.raw.value))
        written: dict[str, Node] = {}
        for raw_key, raw_value in self.raw.value:
            key, value = self._child(raw_key), self._child(raw_value)
            if raw_key.tag == _MERGE_KEY:
                for base in value.items() if value.is_list else [value]:
                    inherited = list(base._entries(merged).items())
                    self.report.count_items(self.span, len(inherited))
                    for name, entry in inherited:
                        entries.setdefault(name, entry)
            elif (first := written.setdefault(key.text(), key)) is key:
                entries[key.text()] = key, value
            else:
                note = Note(first.span, "first written here")
                self.report.add(key.span, f"duplicate key '{key.text()}'", "remove or rename one of the two", note)
        return entries


@dataclass(frozen=True)
class Record:
    node: Node
    values: dict[str, Node]

    def get(self, key: str) -> Node | None:
        return self.values.get(key)

    def require(self, key: str) -> Node:
        if key not in self.values:
            raise mistake(self.node.span, f"'{key}' is missing", f"add '{key}: ...' here")
        return self.values[key]

    def text(self, key: str) -> str:
        return self.values[key].text() if key in self.values else ""

    def flag(self, key: str) -> bool:
        return key in self.values and self.values[key].choice(*BOOLEANS).lower() == "true"

    def entries(self, key: str) -> list[tuple[Node, Node]]:
        return self.values[key].entries() if key in self.values else []


def decode_text(data: bytes) -> str:
    """UTF-8, or whichever Unicode encoding a byte order mark announces."""
    return data.decode(json.detect_encoding(data))


def _span_at(source: Source, text_before: str) -> Span:
    lines = _LINE_BREAK.split(text_before)
    return Span(source, len(lines), len(lines[-1]) + 1)


def source_of(path: Path, text: str) -> Source:
    return Source(path, tuple(_LINE_BREAK.split(text)))


def compose(path: Path, data: bytes, report: Report) -> Node:
    try:
        text = decode_text(data)
    except UnicodeDecodeError as error:
        source = source_of(path, data.decode(errors="replace"))
        span = _span_at(source, data[: error.start].decode(errors="replace"))
        raise mistake(span, "this is not UTF-8 text", "save the file as UTF-8") from None
    source = source_of(path, text)
    report.items_left += len(text)
    try:
        loader = yaml.SafeLoader(text)
        raw = loader.get_single_node()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        span = Span(source, mark.line + 1, mark.column + 1) if mark else Span(source)
        problem = ", ".join(part for part in (error.context, error.problem) if part)
        hint = "indent with spaces, and put text in quotes if it starts with @ or holds ': '"
        raise mistake(span, f"not valid YAML: {problem}", hint) from None
    except yaml.reader.ReaderError as error:
        span = _span_at(source, text[: error.position])
        raise mistake(span, "YAML does not allow this control character", "remove it") from None
    except (ValueError, OverflowError):  # PyYAML lets these out for a \U escape that is too large
        span = Span(source, loader.line + 1, loader.column + 1)
        raise mistake(span, "this escape is not a Unicode character", "use single quotes to keep a backslash") from None
    except RecursionError:
        raise mistake(Span(source), "the YAML is nested too deeply", "flatten it") from None
    if raw is None:
        raise mistake(Span(source), "the file is empty", "it needs at least one 'name: value'")
    return Node(raw, source, report)


def _import_hint(path: Path) -> str:
    """The usual cause is a copy of a schema that has left its imports behind."""
    nearby = sorted(glob.glob(f"*/{glob.escape(path.name)}"))  # noqa: PTH207
    directory = Path(nearby[0]).parent if nearby else "DIR"
    return f"put it beside the file that imports it, or name its directory with '-I {directory}'"


def read(path: Path, report: Report, wanted_at: Span | None = None) -> Node:
    """Reads a schema file. If it cannot be read, the mistake is placed at `wanted_at`."""
    span = wanted_at or Span(Source(path))
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SCHEMA_BYTES + 1)
    except (OSError, ValueError) as error:
        reason = error.strerror if isinstance(error, OSError) else error
        hint = _import_hint(path) if wanted_at else "check the path"
        raise mistake(span, f"cannot read {path}: {reason}", hint) from None
    if len(data) > MAX_SCHEMA_BYTES:
        raise mistake(span, f"{path} is larger than 1 MiB", "split it into files that import each other")
    return compose(path, data, report)
