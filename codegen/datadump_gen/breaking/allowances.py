"""Breaks that a maintainer has accepted, each written RULE:PLACE."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..diagnostics import UsageError, shortened
from ..frontend.document import decode_text
from .findings import Change

_ENTRY = re.compile(r"\[?(?P<rule>[A-Za-z][A-Za-z_-]*)\]?\s*:\s*(?P<place>[A-Za-z][^\t;,]*)")


@dataclass(frozen=True)
class Allowance:
    rule: str
    place: str

    @staticmethod
    def of(change: Change) -> "Allowance":
        return Allowance(change.rule, change.place)

    @staticmethod
    def parse(text: str, where: str = "--allow") -> "Allowance":
        if not (found := _ENTRY.fullmatch(text.strip().strip("'\""))):
            example = "tag-removed:Tags.title"
            raise UsageError(f"{where}: '{shortened(text.strip(), 80)}' is not RULE:PLACE, such as {example}")
        return Allowance(found["rule"].lower().replace("_", "-"), found["place"].strip())

    def __str__(self) -> str:
        return f"{self.rule}:{self.place}"


def read_allowances(path: Path) -> list[Allowance]:
    """One a line. A # starts a comment, which is the place for the reason."""
    try:
        lines = decode_text(path.read_bytes()).splitlines()
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    entries = ((number, line.partition("#")[0]) for number, line in enumerate(lines, 1))
    return [Allowance.parse(text, f"{path}:{number}") for number, text in entries if text.strip()]
