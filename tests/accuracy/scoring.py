"""Dumps each case in each view, asks datadump about it, and judges the answer."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

from accuracy.ablation import outcomes_without
from accuracy.bugs import BUGS
from accuracy.cases import SOUND, Case, Trial, cases_of
from accuracy.commands import COMPARE, Answer, Command, CommandError
from accuracy.device import VIEWS, Device
from accuracy.precisions import PRECISIONS, Precision

# The first three are for a run with a bug, the other two for a sound one.
Outcome: TypeAlias = Literal["right", "wrong", "missed", "quiet", "alarm"]


@dataclass(frozen=True)
class Plan:
    """Which program is asked, and about which cases of a trial."""

    program: str | Path
    precisions: Sequence[str] = tuple(PRECISIONS)
    bugs: Sequence[str] = (SOUND, *BUGS)
    views: Sequence[str] = tuple(VIEWS)
    commands: Sequence[Command] = (COMPARE,)
    ablates: bool = False


@dataclass(frozen=True, kw_only=True)
class Result:
    """Of one case in one view."""

    command: str = COMPARE.name
    outcome: Outcome
    precision: str
    view: str
    material: bool
    planted: str | None  # the operator with the bug
    answer: Answer
    flags: str  # that run this case alone
    without: dict[str, str] = field(default_factory=dict)  # the outcome if a rule is off

    @property
    def went_wrong(self) -> bool:
        """A bug that is not material may be missed: most are smaller than the type's rounding."""
        return self.outcome in ("alarm", "wrong") or (self.outcome == "missed" and self.material)

    def __str__(self) -> str:
        named = self.answer.culprit or "nothing"
        return f"{self.outcome}: named {named}, planted in {self.planted or 'nothing'}; {self.flags}"


def write_answers(results: Sequence[Result], file: Path) -> None:
    """A line for each case, in a fixed order, so that `diff` shows what a change has moved."""
    file.write_text("".join(f"{each.flags}: {each.outcome}, {each.answer}\n" for each in results))


def judge(answer: Answer, planted: str | None, case: Case, precision: Precision) -> Outcome:
    if planted is not None:
        return "right" if answer.culprit == planted else "wrong" if answer.culprit else "missed"
    # A sound run that ends near the tolerance may be reported, as long as no operator is blamed.
    well_within_tolerance = case.sound_error < precision.tolerance / 2
    return "alarm" if answer.culprit or (answer.found and well_within_tolerance) else "quiet"


def _outcome(ask: Callable[[], Answer], planted: str | None, case: Case, precision: Precision) -> Outcome:
    return judge(ask(), planted, case, precision)


def score(trial: Trial, plan: Plan, dump: Path) -> Iterator[Result]:
    """Each run in turn replaces the directory `dump`, and the last one stays there."""
    for precision in plan.precisions:
        device = Device(trial.graph, PRECISIONS[precision])
        for case in cases_of(trial, device, plan.bugs):
            for view in (VIEWS[name] for name in plan.views):
                flags = f"--models {trial.model} --inputs {trial.input_number} --precisions {precision}"
                flags += f" --bugs {case.bug} --views {view.name}"
                shutil.rmtree(dump, ignore_errors=True)
                device.dump(case.run, view, dump)
                operators = view.operators(trial.graph)
                planted = next((each.name for each in operators if case.run.faulty in each.nodes), None)
                for command in plan.commands:
                    ask = partial(command.ask, plan.program, dump, trial, view)
                    try:
                        answer = ask()
                    except CommandError as error:
                        raise CommandError(f"{error}; {flags}") from None
                    yield Result(
                        command=command.name,
                        outcome=judge(answer, planted, case, device.precision),
                        precision=precision,
                        view=view.name,
                        material=case.material,
                        planted=planted,
                        answer=answer,
                        flags=f"--commands {command.name} {flags}",
                        without=outcomes_without(
                            answer.rules if plan.ablates else (),
                            partial(_outcome, ask, planted, case, device.precision),
                        ),
                    )
