"""The names that one schema file can see."""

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

    def names(self, *kinds: type[m.Declaration]) -> list[str]:
        schemas = [self.schema, *self.schema.imports]
        return [each.name for schema in schemas for each in schema.declarations if isinstance(each, kinds)]

    def find(self, name: str, span: Span) -> m.Declaration | None:
        for schemas in ([self.schema], self.schema.imports):
            found = [each for schema in schemas for each in schema.declarations if each.name == name]
            if len({each.schema for each in found}) > 1:
                note = Note(found[0].span, "one of them is here")
                raise mistake(span, f"two imports declare '{name}'", "rename one of them", note)
            if found:
                return found[0]
        return None

    def require(self, name: str, span: Span, kind: type[D], what: str) -> D:
        found = self.find(name, span)
        if not isinstance(found, kind):
            raise self.unknown(name, span, what, self.names(kind))
        return found

    def unknown(self, name: str, span: Span, what: str, choices: list[str]) -> SchemaError:
        if name in self.dropped or self.lacks_an_import:
            return SchemaError()
        return mistake(span, f"unknown {what} '{name}'", suggest(name, choices))
