"""Which names are partners: those that differ only in case and underscores, and those that the user pairs."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..diagnostics import UsageError, shortened, suggest
from ..spelling import snake

_PAIR = re.compile(r"(--map )?(?P<ours>[\w.]+)\s*=\s*((struct|union|enum|class)\s+)?(::)?(?P<theirs>[\w.:]+\*?|\*)")


@dataclass(frozen=True)
class _Pair:
    ours: str
    theirs: str
    where: str

    def __str__(self) -> str:
        return f"{self.where}: {self.ours}={self.theirs}"


def key(name: str) -> str:
    return name.replace("_", "").lower()


class Map:
    """The user's pairs. Each must be asked for, since one that is not would pass for a check that was made."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Each is a text like "Ours=Theirs", and where it stands."""
        self._pairs: dict[str, _Pair] = {}
        self._asked: dict[str, str] = {}
        for text, where in pairs:
            if not (found := _PAIR.fullmatch(text.strip().strip("'\""))):
                example = "write it like Header=rt_header_t, or Header.task_id=tid"
                raise UsageError(f"{where}: '{shortened(text.strip(), 80)}' is not OURS=THEIRS; {example}")
            pair = _Pair(found["ours"], found["theirs"], where)
            if self._pairs.setdefault(key(pair.ours), pair).theirs != pair.theirs:
                raise UsageError(f"{pair}: {pair.ours} already has a partner")

    def get(self, ours: str) -> str | None:
        self._asked[key(ours)] = ours
        return pair.theirs if (pair := self._pairs.get(key(ours))) else None

    def unknown(self, ours: str, choices: Iterable[str]) -> UsageError:
        pair = self._pairs[key(ours)]
        return UsageError(f"{pair}: the header has no such name there; {suggest(pair.theirs, choices)}")

    def refuse_unused(self) -> None:
        for name, pair in self._pairs.items():
            if name not in self._asked:
                hint = suggest(pair.ours, self._asked.values())
                raise UsageError(f"{pair}: that is no type, constant or member of a paired type; {hint}")


def common_prefix(ours: Iterable[str], theirs: Sequence[str]) -> str:
    """The key of the words that stand before most of our names in theirs, such as RT_MODE_ or k."""
    wanted, votes = {key(each) for each in ours}, Counter[str]()
    for words in (snake(each).split("_") for each in theirs):
        votes.update({"".join(words[:cut]) for cut in range(len(words)) if "".join(words[cut:]) in wanted})
    return max(sorted(votes, key=lambda prefix: (len(prefix), prefix)), key=votes.__getitem__, default="")
