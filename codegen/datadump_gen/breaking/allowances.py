"""Breaks that a maintainer has accepted, each written RULE:PLACE."""

import re
from dataclasses import dataclass

from ..diagnostics import UsageError, shortened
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
    def parse(text: str, where: str) -> "Allowance":
        if not (found := _ENTRY.fullmatch(text.strip().strip("'\""))):
            example = "tag-removed:Tags.title"
            raise UsageError(f"{where}: '{shortened(text.strip(), 80)}' is not RULE:PLACE, such as {example}")
        return Allowance(found["rule"].lower().replace("_", "-"), found["place"].strip())

    def __str__(self) -> str:
        return f"{self.rule}:{self.place}"
