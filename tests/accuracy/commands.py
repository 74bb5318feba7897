"""The commands of datadump that are scored: how each is called, and what it must achieve."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from accuracy.cases import Trial
from accuracy.device import View


class CommandError(Exception):
    """datadump gave no answer."""


@dataclass(frozen=True)
class Answer:
    found: bool  # status 1
    culprit: str | None
    cause: str | None = None
    score: float | None = None  # the culprit's
    rules: frozenset[str] = field(default=frozenset(), compare=False)  # that applied to any tensor

    def __str__(self) -> str:
        culprit = f"{self.culprit} scores {self.score:.4g}" if self.culprit else "no culprit"
        return f"status {int(self.found)}, cause {self.cause or 'none'}, {culprit}"


@dataclass(frozen=True)
class Targets:
    """The least share of bugs that must be named, and the most that may go wrong."""

    material: float
    all_16_bit: float
    float32: float = 0.97
    mistakes: float = 0.02  # wrong names among faulty runs, and false alarms among sound ones; one is always allowed


@dataclass(frozen=True)
class Command:
    """One that is called as `datadump NAME RUN ARGUMENT... --json`, and whose JSON has a `culprit`."""

    name: str
    arguments: Callable[[Trial, View], list[str | Path]]
    unfused_targets: Targets
    fused_targets: Targets

    def targets(self, view: View) -> Targets:
        return self.fused_targets if view.fused else self.unfused_targets

    def ask(self, program: str | Path, run: Path, trial: Trial, view: View) -> Answer:
        words = [program, self.name, run, *self.arguments(trial, view), "--json"]
        done = subprocess.run(words, capture_output=True, text=True, errors="replace")
        if done.returncode not in (0, 1):
            raise CommandError(f"{program} {self.name} ended with status {done.returncode}: {done.stderr.strip()}")
        try:
            result = json.loads(done.stdout)
            culprit = result["culprit"]
        except (ValueError, KeyError):
            raise CommandError(f"{program} {self.name} printed no JSON with a culprit: {done.stderr.strip()}") from None
        rules = frozenset(each["rule"] for row in result.get("tensors", []) for each in row.get("trace", []))
        if not culprit:
            return Answer(done.returncode == 1, None, result["cause"], rules=rules)
        return Answer(
            done.returncode == 1, culprit["op_name"], result["cause"], float(result["suspects"][0]["score"]), rules
        )


def _compare_arguments(trial: Trial, view: View) -> list[str | Path]:
    # The golden run has the values inside a fused operator, which the device never writes.
    return [trial.golden_dump, "--allow-unpaired"] if view.fused else [trial.golden_dump]


def _check_arguments(trial: Trial, _: View) -> list[str | Path]:
    if trial.model_file is None:
        raise CommandError(f"{trial.model} has no ONNX file to check a run against")
    return [trial.model_file]


COMPARE = Command("compare", _compare_arguments, unfused_targets=Targets(0.95, 0.60), fused_targets=Targets(0.85, 0.50))
CHECK = Command("check", _check_arguments, unfused_targets=Targets(0.99, 0.76), fused_targets=Targets(0.97, 0.72))
COMMANDS = {command.name: command for command in (COMPARE, CHECK)}
