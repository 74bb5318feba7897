"""Turns schema files into the model, following imports and going on after mistakes."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from .. import model as m
from ..checks.names import default_namespace
from ..diagnostics import SchemaError, Span, mistake
from ..spelling import pascal
from . import abi, document, flatbuffers, grammar, protobuf, values, wire
from .binding import bind_condition
from .document import Node, Record, Report
from .scope import Scope

MAX_IMPORT_DEPTH = 32

D = TypeVar("D", bound=m.Declaration)


class _FileLoader:
    def __init__(self, record: Record, scope: Scope) -> None:
        self._record = record
        self._scope = scope
        self._report = record.node.report

    def load(self) -> None:
        schema = self._scope.schema
        self._read("constants", values.read_constant, schema.constants)
        self._read("enums", values.read_enum, schema.enums)
        # Structs and runs may be used before they are declared, so all get their names first.
        structs = self._declare("structs", m.Struct, schema.structs)
        runs = self._declare("tlvs", m.Run, schema.runs)
        abi_structs = self._declare("abi", m.AbiStruct, schema.abi)
        self._fill(structs, wire.fill_struct)
        self._fill(runs, wire.fill_run)
        for struct, finish in self._scope.unfinished:
            with self._report.recovering(struct):
                finish()
        self._fill(abi_structs, abi.fill_abi_struct)
        self._fill(self._declare("protobuf", m.ProtoMessage, schema.protobuf), protobuf.fill_message)
        if section := self._record.get("flatbuffers"):
            with self._report.recovering():
                _FileLoader(section.record(grammar.FLATBUFFERS), self._scope)._load_flatbuffers()
        self._read("mappings", values.read_mapping, schema.mappings)
        self._read("functions", abi.read_function, schema.functions)
        for struct in schema.structs:
            self._bind(struct, struct.checks, struct.members)
        for run in schema.runs:
            self._bind(run, run.whens, list(run.accepted))
        if root := self._record.get("root"):
            with self._report.recovering():
                schema.root = self._root(root)

    def _load_flatbuffers(self) -> None:
        structs = self._declare("structs", m.FlatStruct, self._scope.schema.flat_structs)
        tables = self._declare("tables", m.FlatTable, self._scope.schema.flat_tables)
        self._fill(structs, flatbuffers.fill_composite)
        self._fill(tables, flatbuffers.fill_composite)
        flatbuffers.read_settings(self._record, self._scope)

    def _root(self, node: Node) -> m.Struct | m.ProtoMessage:
        found = self._scope.find(node.text(), node.span)
        if not isinstance(found, m.Struct | m.ProtoMessage):
            raise self._scope.unknown(
                node.text(), node.span, "struct", lambda: self._scope.names(m.Struct, m.ProtoMessage)
            )
        return found

    def _entries(self, section: str) -> list[tuple[Node, Node]]:
        with self._report.recovering():
            return self._record.entries(section)
        return []

    def _read(self, section: str, read: Callable[[Node, Node, Scope], D], into: list[D]) -> None:
        for key, node in self._entries(section):
            try:
                self._scope.declare(read(key, node, self._scope), into)
            except SchemaError as error:
                self._report.extend(error.diagnostics)
                self._scope.dropped.add(key.text())

    def _declare(self, section: str, kind: type[D], into: list[D]) -> dict[D, Node]:
        bodies = {kind(key.text(), key.span, "", self._scope.schema): node for key, node in self._entries(section)}
        for declaration in bodies:
            self._scope.declare(declaration, into)
        return bodies

    def _fill(self, bodies: dict[D, Node], fill: Callable[[D, Node, Scope], None]) -> None:
        for declaration, node in bodies.items():
            with self._report.recovering(declaration):
                fill(declaration, node, self._scope)

    def _bind(self, owner: m.Declaration, rules: list[m.Check] | list[m.When], members: list[m.Member]) -> None:
        by_name = {each.name: each for each in reversed(members)}
        for rule in rules if owner.complete else []:
            with self._report.recovering():
                rule.condition = bind_condition(rule.condition, rule.span, by_name, self._scope)


def _setting(record: Record, key: str, shape: grammar.Text, default: str) -> str:
    if not (node := record.get(key)):
        return default
    if not re.fullmatch(shape.pattern, node.text()):
        raise mistake(node.span, f"'{node.text()}' is not a valid {key}", f"write it like {shape.examples[0]}")
    return node.text()


class Loader:
    """Loads each file once, however often it is imported. Mistakes gather in `report`."""

    def __init__(self, include: list[Path]) -> None:
        self.report = Report()
        self._include = include
        self._schemas: dict[str, m.Schema] = {}
        self._loading: list[str] = []

    def load(self, path: Path, wanted_at: Span | None = None) -> m.Schema:
        """Raises SchemaError only if nothing could be made of the file."""
        identity = os.path.realpath(path) if "\0" not in str(path) else ""
        if wanted_at and identity in self._loading:
            raise mistake(wanted_at, f"{path.name} imports itself", "move what both files need into a third")
        if wanted_at and len(self._loading) > MAX_IMPORT_DEPTH:
            raise mistake(wanted_at, f"imports are nested more than {MAX_IMPORT_DEPTH} deep", "join some of the files")
        if identity not in self._schemas:
            top = document.read(path, self.report, wanted_at)
            self._loading.append(identity)
            try:
                self._schemas[identity] = self._build(path, top.record(grammar.FILE))
            finally:
                self._loading.pop()
        return self._schemas[identity]

    def _find(self, name: str, importer: Path) -> Path:
        candidates = [directory / name for directory in (importer.parent, *self._include)]
        return next(filter(os.path.exists, candidates), candidates[0])

    def _build(self, path: Path, record: Record) -> m.Schema:
        schema = m.Schema(path, (record.get("namespace") or record.node).span)
        scope = Scope(schema)
        schema.states_namespace = record.get("namespace") is not None
        schema.namespace = default = default_namespace(path)
        with self.report.recovering():
            schema.namespace = _setting(record, "namespace", grammar.NAMESPACE, default)
            default = pascal(schema.namespace.replace("::", "_"))
            schema.c_prefix = _setting(record, "c_prefix", grammar.C_PREFIX, default)
        with self.report.recovering():
            schema.doc = record.text("doc")
            if endian := record.get("endian"):
                schema.big_endian = endian.choice(*grammar.ENDIAN.choices) == "big"
        if imports := record.get("imports"):
            names = imports.items() if imports.is_list else [imports] if imports.raw.value else []
            loaded = []
            for name in names:
                with self.report.recovering():
                    loaded.append(self.load(self._find(name.text(), path), name.span))
            schema.imports = list(dict.fromkeys(loaded))
            scope.lacks_an_import = len(loaded) < len(names)
        _FileLoader(record, scope).load()
        return schema
