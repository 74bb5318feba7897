"""Counts how often `compare` names the right module of a language model that generates or trains.

Lists each case that went wrong, and then the figures. The status is 1 if a target is missed.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import datadump
from accuracy.language.models import PROMPTS
from accuracy.language.works import WORKS, Captures, Case
from accuracy.scoring import Outcome
from accuracy.scratch import scratch_directory

LEAST_NAMED, MOST_WRONG = 0.95, 0.02  # shares of the bugs


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("tools/dev accuracy --language", description=__doc__)
    parser.add_argument("--works", nargs="+", choices=WORKS, default=[*WORKS], metavar="X", help=", ".join(WORKS))
    parser.add_argument("--inputs", nargs="+", type=int, choices=range(len(PROMPTS)), metavar="N", help="the prompts")
    options = parser.parse_args(arguments)

    counts = {name: Counter[Outcome]() for name in options.works}
    put_down_to_rounding = Counter[str]()
    with scratch_directory(jobs=4) as scratch:
        captures = Captures(Path(scratch))
        for name in options.works:
            for prompt in options.inputs or WORKS[name].prompts:
                for case in WORKS[name].cases(captures, prompt):
                    result = datadump.compare(captures.run, captures.golden)
                    counts[name][outcome := outcome_of(case, result)] += 1
                    put_down_to_rounding[name] += outcome == "quiet" and not result.ok
                    if outcome not in ("right", "quiet"):
                        print(
                            f"{outcome}: --works {name} --inputs {prompt}: {case.label}: {result.headline}", flush=True
                        )

    print("\n| Work | Bugs named | Wrong names | False alarms | Status 1, for rounding |\n|---|---|---|---|---|")
    for name, each in counts.items():
        named = f"{each['right']} of {_bugs(each)} | {each['wrong']}" if _bugs(each) else "|"
        alarms = f"{each['alarm']} of {each['alarm'] + each['quiet']}"
        print(f"| {WORKS[name].title} | {named} | {alarms} | {put_down_to_rounding[name]} |")
    total = sum(counts.values(), Counter[Outcome]())
    bugs = _bugs(total)
    return int(total["right"] < LEAST_NAMED * bugs or total["wrong"] > MOST_WRONG * bugs or total["alarm"] > 0)


def outcome_of(case: Case, result: datadump.Comparison) -> Outcome:
    if case.is_culprit:
        return "missed" if not result.culprit else "right" if case.is_culprit(result.culprit) else "wrong"
    is_rounding = result.cause in ("precision", "accumulated") and not case.must_agree and not result.errors
    return "quiet" if result.ok or is_rounding else "alarm"


def _bugs(counts: Counter[Outcome]) -> int:
    return counts["right"] + counts["wrong"] + counts["missed"]
