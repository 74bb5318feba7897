"""The names that one schema file can see."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

from .. import model as m
from ..diagnostics import Note, SchemaError, Span, mistake, suggest

D = TypeVar("D", bound=m.Declaration)


class Scope:
    """A file's own declarations, then those of the files that it imports directly."""

    def __init__(self, schema: m.Schema) -> None:
        self.schema = schema
        # Names whose declaration was dropped after a mistake: using one is no second mistake.
        self.dropped: set[str] = set()
        self.lacks_an_import = False
        # What can be read only once every struct and run has been: a union's selector may lie in a later struct.
        self.unfinished: list[tuple[m.Struct, Callable[[], None]]] = []
        self._own: dict[str, m.Declaration] = {}

    def declare(self, declaration: D, into: list[D]) -> None:
        """Makes a name visible. `into` is the schema's list for its kind."""
        into.append(declaration)
        self._own.setdefault(declaration.name, declaration)

    @cached_property
    def _imported(self) -> dict[str, list[m.Declaration]]:
        found: dict[str, list[m.Declaration]] = {}
        for each in (each for schema in self.schema.imports for each in schema.declarations):
            found.setdefault(each.name, []).append(each)
        return found

    def names(self, *kinds: type[m.Declaration]) -> list[str]:
        schemas = [self.schema, *self.schema.imports]
        return [each.name for schema in schemas for each in schema.declarations if isinstance(each, kinds)]

    def find(self, name: str, span: Span) -> m.Declaration | None:
        if name in self._own:
            return self._own[name]
        found = self._imported.get(name, [])
        if len({each.schema for each in found}) > 1:
            note = Note(found[0].span, "one of them is here")
            raise mistake(span, f"two imports declare '{name}'", "rename one of them", note)
        return found[0] if found else None

    def require(self, name: str, span: Span, kind: type[D], what: str) -> D:
        found = self.find(name, span)
        if not isinstance(found, kind):
            raise self.unknown(name, span, what, lambda: self.names(kind))
        return found

    def unknown(self, name: str, span: Span, what: str, choices: Callable[[], list[str]]) -> SchemaError:
        if name in self.dropped or self.lacks_an_import:
            return SchemaError()
        return mistake(span, f"unknown {what} '{name}'", suggest(name, choices()))
