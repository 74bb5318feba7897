"""Mistakes in a user's file, as values that know where they are and how to print themselves."""

import bisect
import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

MAX_DIAGNOSTICS = 50  # a run stops looking after so many
_MAX_EXCERPT = 140  # characters of a line; minified JSON is one line
_MAX_MESSAGE = 400  # characters; a message may quote the user's text
_MAX_CANDIDATES = 200  # for a suggestion


def shortened(text: str, most: int = _MAX_MESSAGE) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}...{text[-most // 2 :]}"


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
        line, at = self.source.lines[self.line - 1], self.column - 1
        start = max(0, min(at - _MAX_EXCERPT // 2, len(line) - _MAX_EXCERPT))
        stop = start + _MAX_EXCERPT
        before = printable("..." * (start > 0) + line[start:at].replace("\t", " "))
        after = printable(line[at:stop].replace("\t", " ") + "..." * (stop < len(line)))
        marker = "^".ljust(min(self.length, stop - at), "~")
        return [f"{self.line:5} | {before}{after}", f"{'':5} | {'':{len(before)}}{marker}"]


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
        lines = [f"{self.span}: error: {printable(shortened(self.message))}", *self.span.excerpt()]
        if self.note:
            lines.append(f"{self.note.span}: note: {printable(shortened(self.note.message))}")
        return "\n".join([*lines, f"help: {printable(shortened(self.hint))}"])


class SchemaError(Exception):
    """One or more mistakes, in the order of their files and lines."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        self.diagnostics = sorted(
            dict.fromkeys(diagnostics), key=lambda d: (d.span.source.path, d.span.line, d.span.column)
        )
        texts = [*map(str, self.diagnostics[:MAX_DIAGNOSTICS])]
        texts += [f"Stopped after {MAX_DIAGNOSTICS} mistakes."] * (len(self.diagnostics) >= MAX_DIAGNOSTICS)
        super().__init__("\n\n".join(texts))


class UsageError(ValueError):
    """A request that cannot be met, though no file is at fault."""


def mistake(span: Span, message: str, hint: str, note: Note | None = None) -> SchemaError:
    """An exception that abandons the item being read; the reader goes on with the next one."""
    return SchemaError(Diagnostic(span, message, hint, note))


def suggest(word: str, choices: Iterable[str]) -> str:
    """A hint that names the choice nearest to `word`, or lists the choices if none is near.

    A choice with other digits is not near: `u32` is no spelling of `u24`, nor is `lane_2` one of `lane_3`.
    """
    by_folded = {choice.lower(): choice for choice in choices}
    word = word[:_MAX_EXCERPT].lower()
    digits = re.findall(r"\d+", word)
    ordered = sorted(by_folded)
    first = max(0, bisect.bisect(ordered, word) - _MAX_CANDIDATES // 2) if len(ordered) > _MAX_CANDIDATES else 0
    candidates = [each for each in ordered[first : first + _MAX_CANDIDATES] if digits in ([], re.findall(r"\d+", each))]
    if near := difflib.get_close_matches(word, candidates, n=1):
        return f"did you mean '{by_folded[near[0]]}'?"
    names = list(by_folded.values())
    if not names:
        return "nothing of that kind is declared here"
    return "expected one of: " + ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
