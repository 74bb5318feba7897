"""Plants bugs in PyTorch's kernels under real models, and counts how often datadump.torch names the operator.

Lists each case that went wrong, with the flags that run it alone, and then the figures. The status is 1 if a target is
missed.
"""

import argparse
import itertools
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import datadump
import datadump.torch
from accuracy import ablation
from accuracy.cache import INPUT_NUMBERS
from accuracy.cases import SOUND
from accuracy.commands import COMMANDS, Answer
from accuracy.pytorch.bugs import BUGS
from accuracy.pytorch.cases import Case, cases_of
from accuracy.pytorch.device import Place
from accuracy.pytorch.models import JOBS, PRECISIONS, Job
from accuracy.scoring import Outcome, Result, write_answers
from accuracy.scratch import scratch_directory
from accuracy.table import figures_of, print_table

TITLES = {"compare": "`capture`, then `compare`", "check": "`check`"}


def main(arguments: Sequence[str]) -> int:
    options = _parse(arguments)
    results = []
    with scratch_directory(jobs=2) as scratch:
        for model in options.models:
            job = JOBS[model]()
            for number in options.inputs:
                with tempfile.TemporaryDirectory(dir=scratch) as directory:
                    for result in _score(model, job, number, options, options.keep or Path(directory)):
                        results.append(result)
                        if result.went_wrong:
                            print(result, flush=True)
    if options.answers:
        write_answers(results, options.answers)

    if options.ablate:
        ablation.print_ablation([(each.outcome, each.without) for each in results])
    rows = {
        TITLES[name]: figures_of([each for each in results if each.command == name], COMMANDS[name].unfused_targets)
        for name in options.commands
    }
    print(f"\nPlanted bugs for which `datadump.torch` names the right operator, on the device {options.device}")
    print(f"(models {', '.join(options.models)}; inputs {', '.join(map(str, options.inputs))}):\n")
    return print_table("Method", rows)


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("tools/dev accuracy --torch", description=__doc__)
    filters: dict[str, Sequence[Any]] = {
        "--models": [*JOBS],
        "--commands": [*COMMANDS],
        "--inputs": INPUT_NUMBERS,
        "--precisions": [*PRECISIONS],
        "--bugs": [SOUND, *BUGS],
    }
    for flag, choices in filters.items():
        text = f"any of {', '.join(map(str, choices))}; all by default"
        parser.add_argument(
            flag, nargs="+", type=type(choices[0]), choices=choices, default=choices, metavar="X", help=text
        )
    parser.add_argument("--device", default="cpu", help="such as cuda or npu; the golden run is on the CPU")
    parser.add_argument("--answers", type=Path, metavar="FILE", help="write each case's culprit, cause and score")
    parser.add_argument("--ablate", action="store_true", help=ablation.HELP)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the golden run and the last case in a new DIR")
    options = parser.parse_args(arguments)
    if options.keep and (options.keep.exists() or len(options.models) * len(options.inputs) > 1):
        parser.error("--keep needs a new directory, one model and one input")
    return options


def _score(model: str, job: Job, number: int, options: argparse.Namespace, directory: Path) -> Iterator[Result]:
    with datadump.torch.capture(job.model, directory / "golden", "tensor"):
        golden = job.run(number)
    for precision in options.precisions:
        if job.trains and precision == "fp16":  # it needs a loss scale, and takes minutes on most processors
            continue
        narrow = job.in_precision(precision, options.device)
        cases = cases_of(narrow, number, golden, options.bugs, model, precision)
        for case, command in itertools.product(cases, options.commands):
            ask = _prepare(command, narrow, number, case, directory)
            answer, is_alarmed = ask()
            named = answer.culprit.op_name if answer.culprit else None
            planted = _name_of(case.place, answer) if case.place else None
            rules = {each.rule for row in answer.tensors for each in row.trace} if options.ablate else set()
            flags = f"--models {model} --inputs {number} --precisions {precision} --bugs {case.bug}"
            yield Result(
                command=command,
                outcome=_outcome(planted, answer, is_alarmed),
                precision=precision,
                view="all",
                material=case.material,
                planted=planted,
                answer=Answer(not answer.ok, named, answer.cause, answer.suspects[0].score if named else None),
                flags=f"--torch --commands {command} {flags}",
                without=ablation.outcomes_without(rules, partial(_outcome_again, planted, ask)),
            )


# Gives the answer, and whether a sound run would have been reported in any other way than by a culprit.
Ask = Callable[[], tuple[datadump.Comparison, bool]]


def _prepare(command: str, job: Job, number: int, case: Case, directory: Path) -> Ask:
    def check() -> tuple[datadump.Comparison, bool]:
        with case.device(), datadump.torch.checking(job.model) as checking:
            job.run(number)
        return checking.result, not checking.result.ok

    def compare() -> tuple[datadump.Comparison, bool]:
        result = datadump.compare(directory / "run", directory / "golden")
        is_rounding = result.ok or (result.cause in ("precision", "accumulated") and not result.counts["unpaired"])
        return result, case.bug == SOUND and not (is_rounding and datadump.scan(directory / "run").ok)

    if command == "check":
        return check
    shutil.rmtree(directory / "run", ignore_errors=True)
    with case.device(), datadump.torch.capture(job.model, directory / "run", "tensor"):
        job.run(number)
    return compare


def _outcome(planted: str | None, answer: datadump.Comparison, is_alarmed: bool) -> Outcome:
    named = answer.culprit.op_name if answer.culprit else None
    if planted:
        return "right" if named == planted else "wrong" if named else "missed"
    return "alarm" if named or is_alarmed else "quiet"


def _outcome_again(planted: str | None, ask: Ask) -> Outcome:
    return _outcome(planted, *ask())


def _name_of(place: Place, answer: datadump.Comparison) -> str:
    names = {each.position: each.op_name for each in answer.tensors if each.op_type == place.type and each.actual}
    return names[sorted(names)[place.number]]
