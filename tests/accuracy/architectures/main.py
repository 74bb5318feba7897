"""Plants bugs in PyTorch's CPU kernels under many models, and counts how often `check_run` names the call.

Lists each case that went wrong, with the flags that run it alone, and then the figures. The status is 1 if a target is
missed.
"""

import argparse
import itertools
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import datadump
import datadump.torch
from accuracy.architectures.jobs import JOBS, switch_attention, untrained
from accuracy.cases import SOUND
from accuracy.commands import COMPARE, Answer
from accuracy.pytorch.bugs import BUGS, OVERWRITTEN
from accuracy.pytorch.cases import cases_of
from accuracy.pytorch.device import Place
from accuracy.pytorch.models import Job
from accuracy.scoring import Outcome, Result
from accuracy.scratch import scratch_directory
from accuracy.table import figures_of, print_table

PRECISIONS = ["fp32", "fp16", "bf16"]
# Following does not look for overwritten inputs, and truncation lies within its noise.
KINDS = [SOUND, *(each for each in BUGS if each not in (OVERWRITTEN, "truncation"))]


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("tools/dev accuracy --architectures", description=__doc__)
    text = f"any of {', '.join(JOBS)}, which is the default; or the type of another decoder in transformers"
    parser.add_argument("--models", nargs="+", default=[*JOBS], metavar="MODEL", help=text)
    parser.add_argument("--inputs", nargs="+", type=int, choices=range(4), default=[0])
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    parser.add_argument("--bugs", nargs="+", choices=KINDS, default=KINDS, metavar="BUG")
    options = parser.parse_args(arguments)

    results = []
    with scratch_directory(jobs=2) as scratch:
        for model in options.models:
            job = JOBS[model]() if model in JOBS else untrained(model)
            for number, precision in itertools.product(options.inputs, options.precisions):
                if job.trains and precision == "fp16":  # it needs a loss scale
                    continue
                for result in score(model, job, number, precision, options.bugs, Path(scratch, "run")):
                    results.append(result)
                    if result.went_wrong:
                        print(result, flush=True)
    print()
    return print_table("Method", {"`check_run`": figures_of(results, COMPARE.unfused_targets)})


def score(model: str, job: Job, number: int, precision: str, bugs: list[str], run: Path) -> Iterator[Result]:
    port = job.in_precision(precision)
    switch_attention(port.model)
    for case in cases_of(port, number, job.run(number), bugs, model, precision):
        shutil.rmtree(run, ignore_errors=True)
        with case.device(), datadump.torch.capture(port.model, run, "tensor", store="pack"):
            port.run(number)
        with datadump.torch.following(run, job.model) as running:
            job.run(number)
        answer = running.result
        named = f"{answer.culprit.op_name} in step {answer.culprit.step}" if answer.culprit else None
        planted = _name_of(case.place, run) if case.place else None
        outcome: Outcome = "right" if named == planted else "wrong" if named else "missed"
        yield Result(
            command="check_run",
            outcome=outcome if planted else "quiet" if answer.ok else "alarm",
            precision=precision,
            view="all",
            material=case.material,
            planted=planted,
            answer=Answer(not answer.ok, named, answer.cause, answer.suspects[0].score if named else None),
            flags=f"--architectures --models {model} --inputs {number} --precisions {precision} --bugs {case.bug}",
        )


def _name_of(place: Place, run: Path) -> str:
    outputs = (each for each in datadump.open_run(run) if (each.side, each.index) == ("output", 0))
    call = [each for each in outputs if each.op_type == place.type][place.number]
    return f"{call.op_name} in step {call.step}"
