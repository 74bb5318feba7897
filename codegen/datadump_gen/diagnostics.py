"""Mistakes in a user's file, as values that know where they are and how to print themselves."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path


def printable(text: str) -> str:
    """Escapes whatever a terminal or a compiler would act on instead of showing."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


@dataclass(frozen=True)
class Source:
    path: Path
    lines: tuple[str, ...] = field(default=(), repr=False, compare=False)


@dataclass(frozen=True)
class Span:
    """A run of characters on one line. Lines and columns count from 1."""

    source: Source
    line: int = 1
    column: int = 1
    length: int = 1

    def __str__(self) -> str:
        return f"{printable(str(self.source.path))}:{self.line}:{self.column}"

    def excerpt(self) -> list[str]:
        if self.line > len(self.source.lines):
            return []
        text = self.source.lines[self.line - 1].replace("\t", " ")
        indent = len(printable(text[: self.column - 1]))
        return [f"{self.line:5} | {printable(text)}", f"{'':5} | {'':{indent}}{'^':~<{self.length}}"]


@dataclass(frozen=True)
class Note:
    span: Span
    message: str


@dataclass(frozen=True)
class Diagnostic:
    span: Span
    message: str
    hint: str
    note: Note | None = None

    def __str__(self) -> str:
        lines = [f"{self.span}: error: {printable(self.message)}", *self.span.excerpt()]
        if self.note:
            lines.append(f"{self.note.span}: note: {printable(self.note.message)}")
        return "\n".join([*lines, f"help: {printable(self.hint)}"])


class SchemaError(Exception):
    """One or more mistakes, in the order of their files and lines."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        self.diagnostics = sorted(
            dict.fromkeys(diagnostics), key=lambda d: (d.span.source.path, d.span.line, d.span.column)
        )
        super().__init__("\n\n".join(map(str, self.diagnostics)))


class UsageError(ValueError):
    """A request that cannot be met, though no file is at fault."""


def mistake(span: Span, message: str, hint: str, note: Note | None = None) -> SchemaError:
    """An exception that abandons the item being read; the reader goes on with the next one."""
    return SchemaError(Diagnostic(span, message, hint, note))


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the choice nearest to `word`, or lists the choices if none is near."""
    by_folded = {choice.lower(): choice for choice in choices}
    if near := difflib.get_close_matches(word.lower(), by_folded, n=1):
        return f"did you mean '{by_folded[near[0]]}'?"
    names = list(by_folded.values())
    if not names:
        return "nothing of that kind is declared here"
    return "expected one of: " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
