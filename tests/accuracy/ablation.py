"""Switches off, one at a time, each rule that applied to a case, and counts the cases that then end otherwise."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from unittest import mock

HELP = "switch off each rule in turn, and count the cases that it decides"
_GOOD = ("right", "quiet")


def outcomes_without(rules: Iterable[str], outcome: Callable[[], str]) -> dict[str, str]:
    outcomes = {}
    for rule in sorted(rules):
        with mock.patch.dict(os.environ, DATADUMP_RULES_OFF=rule):
            outcomes[rule] = outcome()
    return outcomes


def print_ablation(cases: Sequence[tuple[str, Mapping[str, str]]]) -> None:
    """Each case is its outcome, and that without each rule."""
    counts: dict[str, Counter[tuple[bool, bool]]] = {}
    for outcome, without in cases:
        for rule, other in without.items():
            counts.setdefault(rule, Counter())[outcome in _GOOD, other in _GOOD] += 1
    print(f"\nOf {len(cases)} cases:\n\n| Rule | Applies in | Needed for | Spoils |\n|---|---|---|---|")
    for rule, count in sorted(counts.items()):
        print(f"| `{rule}` | {count.total()} | {count[True, False]} | {count[False, True]} |")
