"""Counts how often `check_run` names the right kernel of an inference engine, given only Hugging Face's model.

Lists each case that went wrong, and then the figures. The status is 1 if a target is missed.
"""

import argparse
import itertools
import random
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

import datadump.torch
from accuracy.commands import Answer, Targets
from accuracy.language import models
from accuracy.language.works import LLAMA
from accuracy.ports.engine import BUGS, NEED_A_BATCH, STYLES, Engine
from accuracy.scoring import Outcome, Result
from accuracy.scratch import scratch_directory
from accuracy.table import figures_of, print_table

TOKENS, STEPS = 24, 3
TYPES = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
TARGETS = Targets(0.97, 0.95, 0.97)


def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("tools/dev accuracy --ports", description=__doc__)
    parser.add_argument("--layers", nargs="+", type=int, default=[4], help="of SmolLM2's 30; 4 by default")
    parser.add_argument("--inputs", nargs="+", type=int, choices=range(4), default=range(4))
    parser.add_argument("--precisions", nargs="+", choices=TYPES, default=[*TYPES])
    parser.add_argument("--bugs", nargs="+", choices=["sound", *BUGS], default=["sound", *BUGS], metavar="BUG")
    options = parser.parse_args(arguments)

    rows = {}
    with scratch_directory(jobs=2) as scratch, torch.no_grad():
        for layers in options.layers:
            subject, results = models.published(LLAMA, layers, TOKENS), []
            for precision, number in itertools.product(options.precisions, options.inputs):
                for result in _score(subject, number, precision, options.bugs, Path(scratch, "run")):
                    results.append(result)
                    if result.went_wrong:
                        print(result, flush=True)
            rows[str(layers)] = figures_of(results, TARGETS)
    print()
    return print_table("Layers", rows)


def _cases(number: int, layers: int) -> Iterator[tuple[str, str, int | None]]:
    """A style, a bug and its layer. Half of the bugs are in one layer, and half in all, as a kernel's would be."""
    draw = random.Random(number)
    yield from ((style, "sound", None) for style in STYLES)
    for bug in BUGS:
        style = draw.choice(STYLES[:2])
        yield STYLES[1] if bug in NEED_A_BATCH else style, bug, draw.choice([None, draw.randrange(layers)])


def _score(subject: models.Subject, number: int, precision: str, bugs: list[str], run: Path) -> Iterator[Result]:
    prompt, layers = subject.prompts[number][0], len(subject.model.model.layers)
    truth, fed = Engine(subject.model, STYLES[0]).generate(prompt, STEPS)
    engines = {style: Engine(subject.model, style).to(TYPES[precision]) for style in STYLES}
    for style, bug, layer in _cases(number, layers):
        if bug not in bugs or (bug, precision) == ("narrow_accumulator", "fp32"):
            continue
        engine, is_material = engines[style], False
        engine.plant("", None)
        right: tuple[str, ...] = ()
        if bug != "sound":
            sound, _ = engine.generate(prompt, STEPS, fed)
            right = engine.plant(bug, layer)
            spoiled, _ = engine.generate(prompt, STEPS, fed)
            if torch.equal(sound, spoiled):
                continue
            is_material = not (spoiled - truth).norm() < 2 * (sound - truth).norm()
        shutil.rmtree(run, ignore_errors=True)
        with datadump.torch.capture(engine, run, "tensor", store="pack"):
            _, chosen = engine.generate(prompt, STEPS)
        answer = datadump.torch.check_run(run, subject.model, chosen[None], use_cache=False)
        named = answer.culprit.op_name if answer.culprit else None
        yield Result(
            command="check_run",
            outcome=_outcome(right, named, answer),
            precision=precision,
            view=style,
            material=is_material,
            planted=right[0] if right else None,
            answer=Answer(not answer.ok, named, answer.cause, answer.suspects[0].score if named else None),
            flags=f"--ports --layers {layers} --inputs {number} --precisions {precision} --bugs {bug}",
        )


def _outcome(right: tuple[str, ...], named: str | None, answer: Any) -> Outcome:
    if right:
        return "missed" if named is None else "right" if named.startswith(right) else "wrong"
    return "quiet" if answer.ok else "alarm"
