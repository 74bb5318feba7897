"""What a comparison of two schemas reports, and the state that its parts share."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import TypeVar

from .. import model as m
from ..diagnostics import Span, printable

T = TypeVar("T", bound=m.Named)


class Impact(Enum):
    WIRE = "wire"  # bytes that were valid are refused, or mean something else
    ABI = "abi"  # binaries built before and after no longer work together
    SOURCE = "source"  # code that uses the generated API may no longer compile
    CAUTION = "caution"  # all that worked still works, but old readers refuse what is newly allowed
    SAFE = "safe"

    @property
    def is_break(self) -> bool:
        return self not in (Impact.CAUTION, Impact.SAFE)


@dataclass(frozen=True)
class Change:
    impact: Impact
    rule: str
    span: Span  # in the new schema, or in the old one for what was removed
    message: str
    place: str = ""  # such as "Header.version"; unlike the span, it stays the same when lines move

    def __str__(self) -> str:
        label = f"{self.impact.value} break" if self.impact.is_break else self.impact.value
        return f"{self.span}: {label}: {printable(self.message)} [{self.rule}]"

    def as_json(self) -> dict[str, object]:
        span = {"file": str(self.span.source.path), "line": self.span.line, "column": self.span.column}
        verdict = {"impact": self.impact.value, "breaking": self.impact.is_break, "rule": self.rule}
        return verdict | span | {"place": self.place, "message": self.message}


@dataclass(frozen=True)
class Subject:
    """An item of the new schema, and what to call it."""

    label: str
    span: Span


class Comparison:
    def __init__(self) -> None:
        self.changes: list[Change] = []
        # What each member of the old schema became, so that rules which name it survive a renaming.
        self.successors: dict[m.Named, m.Named] = {}
        # The same for a path of members, where structs were grouped anew.
        self.moves: dict[tuple[m.Named, ...], tuple[m.Named, ...]] = {}
        self.compared: set[tuple[m.Declaration, m.Declaration]] = set()
        self.abi_only_enums: set[m.Enum] = set()

    def add(self, impact: Impact, rule: str, subject: Subject, predicate: str) -> None:
        self.changes.append(Change(impact, rule, subject.span, f"{subject.label} {predicate}", subject.label))

    def begin(self, old: m.Declaration, new: m.Declaration) -> bool:
        """Whether this pair is yet to be compared. Uses lead to a pair as well as names do."""
        is_new = (old, new) not in self.compared
        self.compared.add((old, new))
        return is_new

    def pair(
        self, owner: str, olds: Sequence[T], news: Sequence[T], identity: Callable[[T], Hashable]
    ) -> Iterator[tuple[T | None, T | None, Subject]]:
        """Matches by name, then what is left by `identity`, which reports a renaming. None stands for no match."""
        by_name = {each.name: each for each in news}
        old_names = {each.name for each in olds}
        strangers = {identity(each): each for each in news if each.name not in old_names}
        matched = set()
        for old in olds:
            new = by_name.get(old.name) or strangers.pop(identity(old), None)
            subject = Subject(f"{owner}{(new or old).name}", (new or old).span)
            if new:
                matched.add(new)
                self.successors[old] = new
                if new.name != old.name:
                    self.add(Impact.SOURCE, "renamed", subject, f"was called '{old.name}'")
            yield old, new, subject
        yield from ((None, new, Subject(f"{owner}{new.name}", new.span)) for new in news if new not in matched)

    def current_name(self, path: Sequence[m.Named]) -> str:
        """A path of members of either schema, in the names of the new one."""
        if not path:
            return ""
        stop = next((stop for stop in range(len(path), 0, -1) if tuple(path[:stop]) in self.moves), 0)
        head = self.moves[tuple(path[:stop])] if stop else (self.successors.get(path[0], path[0]),)
        return ".".join(filter(None, [*(each.name for each in head), self.current_name(path[stop or 1 :])]))

    def compare_order(self, owner: Subject, olds: Sequence[m.Named], news: Sequence[m.Named]) -> None:
        """For the members of an owning struct or a variant, once they have been paired."""
        ranks = {each: rank for rank, each in enumerate(news)}
        kept = [ranks[now] for each in olds if (now := self.successors.get(each)) in ranks]
        if kept != sorted(kept):
            self.add(
                Impact.SOURCE, "members-reordered", owner, "has its members in another order, which initialisers follow"
            )

    def rule_toggled(self, impact: Impact, rule: str, subject: Subject, what: str, *, had: bool, has: bool) -> None:
        """A new rule refuses what was valid; a dropped one allows what old readers refuse."""
        if has and not had:
            self.add(impact, f"{rule}-added", subject, f"is now {what}")
        elif had and not has:
            self.add(Impact.CAUTION, f"{rule}-removed", subject, f"is no longer {what}; old readers still insist")
