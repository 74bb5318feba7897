"""Counts the results, holds them to the targets, and prints them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from accuracy.commands import Command, Targets
from accuracy.device import VIEWS
from accuracy.precisions import FP32
from accuracy.scoring import Outcome, Plan, Result


@dataclass(frozen=True)
class Figure:
    """One cell of the table."""

    title: str
    count: int
    total: int
    target: float  # a share of the total
    counts_mistakes: bool  # so that the target is the most, not the least

    @property
    def met(self) -> bool:
        if self.counts_mistakes:
            return self.count <= max(1, self.target * self.total)
        return self.count >= self.target * self.total

    def __str__(self) -> str:
        if not self.total:
            return "no cases"
        fraction = f"{self.count} of {self.total}"
        return fraction if self.counts_mistakes else f"{self.count / self.total:.1%} ({fraction})"


def figures_of(results: Sequence[Result], targets: Targets) -> list[Figure]:
    """One row of the table, from the results of one view."""

    def figure(title: str, outcome: Outcome, among: list[Result], target: float) -> Figure:
        count = sum(result.outcome == outcome for result in among)
        return Figure(title, count, len(among), target, counts_mistakes=outcome != "right")

    sound = [result for result in results if result.planted is None]
    faulty = [result for result in results if result.planted is not None]
    float32 = [result for result in faulty if result.precision == FP32.name]
    all_16_bit = [result for result in faulty if result.precision != FP32.name]
    return [
        figure("Material 16-bit bugs", "right", [each for each in all_16_bit if each.material], targets.material),
        figure("All 16-bit bugs", "right", all_16_bit, targets.all_16_bit),
        figure("Float32 bugs", "right", float32, targets.float32),
        figure("Wrong names", "wrong", faulty, targets.mistakes),
        figure("False alarms", "alarm", sound, targets.mistakes),
    ]


def report(results: Sequence[Result], plan: Plan, scope: str) -> int:
    """Prints each command's table in Markdown, and its missed targets. Returns the exit status: 1 if there is one.

    `scope` tells the caption which models and inputs were run.
    """
    status = 0
    for number, command in enumerate(plan.commands):
        print(end="\n" if number else "")
        status |= _report(command, [each for each in results if each.command == command.name], plan, scope)
    return status


def _report(command: Command, results: Sequence[Result], plan: Plan, scope: str) -> int:
    rows = {
        view.title: figures_of([each for each in results if each.view == view.name], command.targets(view))
        for view in (VIEWS[name] for name in plan.views)
    }
    print(f"Planted bugs for which `datadump {command.name}` names the right operator, on a simulated device")
    print(f"({scope}):\n")
    return print_table("View", rows)


def print_table(heading: str, rows: dict[str, list[Figure]]) -> int:
    """In Markdown, and then the missed targets. Returns 1 if there is one."""
    titles = [figure.title for figure in next(iter(rows.values()))]
    print(_line([heading, *titles]))
    print("|---" * (1 + len(titles)) + "|")
    for view, figures in rows.items():
        print(_line([view, *figures]))

    missed = [(view, figure) for view, figures in rows.items() for figure in figures if not figure.met]
    if missed:
        print("\nMissed targets:\n")
    for view, figure in missed:
        bound = "at most" if figure.counts_mistakes else "at least"
        print(f"- {view}, {figure.title.lower()}: {figure}; the target is {bound} {figure.target:.0%}")
    return 1 if missed else 0


def _line(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"
