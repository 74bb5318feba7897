"""Enums and mappings."""

from collections.abc import Iterator

from .. import model as m
from ..diagnostics import Diagnostic, Note, suggest
from .common import clashes


def check_enums(schema: m.Schema) -> Iterator[Diagnostic]:
    for enum in schema.enums:
        for first, second in clashes(enum.values, lambda each: each.value):
            message = f"'{second.name}' repeats the value {second.value}"
            yield Diagnostic(second.span, message, "give it an unused number", Note(first.span, "first used here"))


def check_mappings(schema: m.Schema) -> Iterator[Diagnostic]:
    """A mapping has no default, so a new enum value stops generation until someone has mapped it."""
    for mapping in schema.mappings:
        source = mapping.source
        if not (mapping.complete and source.complete):
            continue
        mapped = {case.name for case in mapping.cases}
        for case in mapping.cases:
            if not source.by_name(case.name):
                hint = suggest(case.name, (value.name for value in source.values))
                yield Diagnostic(case.span, f"{source.name} has no value '{case.name}'", hint)
        for value in source.values:
            if value.name not in mapped:
                yield Diagnostic(
                    mapping.span,
                    f"mapping '{mapping.name}' has no case for {source.name}.{value.name}",
                    f"add '{value.name}: <code>' under 'cases'",
                    Note(value.span, f"'{value.name}' is declared here"),
                )
        if source.open and not mapping.unlisted:
            message = f"{source.name} is open, so '{mapping.name}' can meet a number that has no name"
            yield Diagnostic(mapping.span, message, "add 'unlisted: <code>'; it never stands in for a named value")
        if mapping.unlisted and not source.open:
            message = f"{source.name} is closed, so no value is unlisted"
            yield Diagnostic(mapping.unlisted.span, message, "remove 'unlisted'")
