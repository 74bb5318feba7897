"""Plants kernel bugs in real models on a simulated device, and counts how often datadump names the right operator.

Lists each case that went wrong, with the flags that run it alone, and then the figures. The status is 1 if a target is
missed, and 2 if the benchmark could not be run. With --torch as the first flag, it measures datadump.torch instead.
"""

import argparse
import itertools
import multiprocessing
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import partial
from pathlib import Path

import datadump
from accuracy import ablation, cache
from accuracy.bugs import BUGS
from accuracy.cases import SOUND
from accuracy.commands import COMMANDS, CommandError
from accuracy.device import VIEWS
from accuracy.precisions import PRECISIONS
from accuracy.scoring import Plan, Result, score, write_answers
from accuracy.scratch import scratch_directory
from accuracy.table import report

NOT_EXPORTED = 3  # the status on which tools/dev installs PyTorch and calls again with --export


def main(arguments: Sequence[str]) -> int:
    options = _parse(arguments)
    missing = [model for model in options.models if not cache.model_file(model).exists()]
    if missing and not options.export:
        print(f"Not yet exported to {cache.directory()}: {' '.join(missing)}", file=sys.stderr)
        return NOT_EXPORTED

    plan = Plan(
        options.datadump,
        options.precisions,
        options.bugs,
        options.views,
        [COMMANDS[name] for name in options.commands],
        options.ablate,
    )
    results = []
    try:
        if options.export:
            _export(missing)
            return 0
        for result in _score_all(list(itertools.product(options.models, options.inputs)), plan, options):
            results.append(result)
            if result.went_wrong:
                print(result, flush=True)
        if options.answers:
            write_answers(results, options.answers)
    except (CommandError, datadump.Error, OSError, BrokenExecutor) as error:
        print(f"accuracy: error: {error}", file=sys.stderr)
        return 2
    if options.ablate:
        ablation.print_ablation([(each.outcome, each.without) for each in results])
    if any(result.went_wrong for result in results):
        print()
    return report(results, plan, f"models {', '.join(options.models)}; inputs {', '.join(map(str, options.inputs))}")


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "tools/dev accuracy", description=__doc__, epilog=f"Models are kept in ${cache.VARIABLE}: {cache.directory()}"
    )

    def add_filter(flag: str, choices: Sequence[object], kind: type = str) -> None:
        text = f"any of {', '.join(map(str, choices))}; all by default"
        parser.add_argument(flag, nargs="+", type=kind, choices=choices, default=choices, metavar="X", help=text)

    text = f"any of {', '.join(cache.MODELS)}, or another model in the cache; all that are listed by default"
    parser.add_argument("--models", nargs="+", default=cache.MODELS, metavar="X", help=text)
    add_filter("--commands", list(COMMANDS))
    add_filter("--inputs", cache.INPUT_NUMBERS, int)
    add_filter("--precisions", list(PRECISIONS))
    add_filter("--bugs", [SOUND, *BUGS])
    add_filter("--views", list(VIEWS))
    parser.add_argument("--answers", type=Path, metavar="FILE", help="write each case's culprit, cause and score")
    parser.add_argument("--ablate", action="store_true", help=ablation.HELP)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the golden run and the last case in a new DIR")
    parser.add_argument("--jobs", type=int, default=_cores(), metavar="N", help="processes; one a core by default")
    parser.add_argument("--datadump", default="datadump", metavar="PROGRAM", help="score this one, such as a release")
    parser.add_argument("--export", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)

    for model in options.models:
        if model not in cache.MODELS and not cache.model_file(model).exists():
            parser.error(f"--models: {model} is none of {', '.join(cache.MODELS)}, nor in {cache.directory()}")
    if options.jobs < 1:
        parser.error("--jobs must be at least 1")
    if options.keep and len(options.models) * len(options.inputs) > 1:
        parser.error("--keep needs one model and one input")
    if options.keep and options.keep.exists() and (not options.keep.is_dir() or any(options.keep.iterdir())):
        parser.error(f"--keep: {options.keep} is not an empty directory")
    if not shutil.which(options.datadump):
        parser.error(f"--datadump: there is no program {options.datadump}")
    return options


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def _export(models: Sequence[str]) -> None:
    for model in models:
        from accuracy.export import export  # needs PyTorch

        print(f"Exporting {model}", file=sys.stderr)
        export(model)


def _score_all(trials: list[tuple[str, int]], plan: Plan, options: argparse.Namespace) -> Iterator[Result]:
    """In the order of `trials`, however many processes there are."""
    if options.keep:
        yield from _score_in(options.keep, plan, trials[0])
        return
    jobs = min(options.jobs, len(trials))
    with scratch_directory(jobs) as scratch:
        work = partial(_score_and_remove, Path(scratch), plan)
        if jobs == 1:
            yield from itertools.chain.from_iterable(map(work, trials))
            return
        with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
            yield from itertools.chain.from_iterable(pool.map(work, trials))


def _score_and_remove(scratch: Path, plan: Plan, model_and_input: tuple[str, int]) -> list[Result]:
    with tempfile.TemporaryDirectory(dir=scratch) as directory:
        return _score_in(Path(directory), plan, model_and_input)


def _score_in(directory: Path, plan: Plan, model_and_input: tuple[str, int]) -> list[Result]:
    from accuracy.models import load_trial  # needs ONNX

    return list(score(load_trial(*model_and_input, directory / "golden"), plan, directory / "run"))
