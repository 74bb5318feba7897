"""What holding a schema against a header yields."""

from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from .. import spelling
from ..diagnostics import Span, printable


@dataclass(frozen=True)
class Side:
    name: str  # such as "Header.version"
    where: str


def ours(name: str, span: Span) -> Side:
    return Side(name, str(span))


def _bits_text(bits: frozenset[int]) -> str:
    runs = [[bit for _, bit in run] for _, run in groupby(enumerate(sorted(bits)), lambda pair: pair[1] - pair[0])]
    return f"bit{'s' * (len(bits) != 1)} {spelling.intervals(tuple((run[0], run[-1]) for run in runs))}"


@dataclass(frozen=True)
class Claim:
    """What the schema says of something in the header, and what the compiler does."""

    aspect: Literal["size", "offset", "bits", "value"]
    ours: Side
    theirs: Side
    expected: int | frozenset[int]
    found: int | frozenset[int]
    expression: str  # that gives `found` in C; for bits, the type that holds them
    path: str = ""  # for bits: the member of that type

    @property
    def holds(self) -> bool:
        return self.expected == self.found

    def text(self, fact: int | frozenset[int]) -> str:
        if isinstance(fact, frozenset):
            return f"has {_bits_text(fact)}"
        forms = {"size": f"takes {fact} byte{'s' * (fact != 1)}", "offset": f"is at byte {fact}"}
        return forms.get(self.aspect, f"is {spelling.number(fact)}")

    @property
    def statement(self) -> str:
        return f"{self.ours.name} {self.text(self.expected)}"

    @property
    def message(self) -> str:
        return f"{self.statement}, but {self.theirs.name} ({self.theirs.where}) {self.text(self.found)}"

    def __str__(self) -> str:
        return printable(f"{self.ours.where}: differs: {self.message} [{self.aspect}]")

    def as_json(self) -> dict[str, object]:
        expected, found = (
            sorted(each) if isinstance(each, frozenset) else each for each in (self.expected, self.found)
        )
        sides = {"schema": vars(self.ours), "header": vars(self.theirs)}
        return {"aspect": self.aspect, **sides, "expected": expected, "found": found, "message": self.message}


@dataclass(frozen=True)
class Unpaired:
    side: Literal["schema", "header"]
    item: Side
    remark: str = ""
    is_member: bool = True  # of a type that has a partner

    def __str__(self) -> str:
        return printable(f"{self.item.where}: no partner: {self.item.name}{'; ' * bool(self.remark)}{self.remark}")

    def as_json(self) -> dict[str, object]:
        return {"side": self.side, **vars(self.item), "remark": self.remark}


@dataclass
class Conformance:
    claims: list[Claim] = field(default_factory=list)
    unpaired: list[Unpaired] = field(default_factory=list)

    @property
    def differences(self) -> list[Claim]:
        return [each for each in self.claims if not each.holds]
