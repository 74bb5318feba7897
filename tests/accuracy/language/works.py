"""The kinds of work that are measured. Each captures a golden run, and then one case after another."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch

import datadump
import datadump.torch
from accuracy.language import models
from accuracy.language.bugs import BUGS, SOUND_TRAINING, TRAINING_BUGS
from accuracy.language.parts import PARTS

LLAMA = "HuggingFaceTB/SmolLM2-135M-Instruct"
ARCHITECTURES = "cohere", "starcoder2", "granite", "stablelm", "glm", "phi3", "gemma3_text", "nemotron"
SOUND_TYPES, FAULTY_TYPES = ("float16", "bfloat16"), ("bfloat16", "float32")


@dataclass(frozen=True)
class Case:
    """One that has just been captured."""

    label: str
    is_culprit: Callable[[Any], bool] | None = None  # a sound run has none
    must_agree: bool = False  # otherwise a sound run may end in `precision` or `accumulated`


class Captures:
    def __init__(self, directory: Path) -> None:
        self.golden, self.run = directory / "golden", directory / "run"

    def of_golden(self, model: Any, work: Callable[[Any], Any]) -> Any:
        return _capture(self.golden, model, work)

    def of_run(self, model: Any, work: Callable[[Any], Any]) -> Any:
        return _capture(self.run, model, work)


def _capture(directory: Path, model: Any, work: Callable[[Any], Any]) -> Any:
    shutil.rmtree(directory, ignore_errors=True)
    with datadump.torch.capture(model, directory, "tensor", store="pack"):
        return work(model)


_published = cache(models.published)


def _is_in(module: str) -> Callable[[Any], bool]:
    return lambda culprit: bool(culprit.op_name.startswith(f"{module}."))


def _is_first_update(culprit: Any) -> bool:
    return bool(culprit.step == 0 and ".update." in culprit.op_name)


def _sound_generations(captures: Captures, subject: models.Subject, prompt: int, label: str) -> Iterator[Case]:
    work = partial(models.generate, prompt=subject.prompts[prompt])
    tokens = captures.of_golden(subject.model, work)
    for dtype in SOUND_TYPES:
        has_same_tokens = captures.of_run(subject.copy(getattr(torch, dtype)), work) == tokens
        yield Case(f"{label} {dtype}", must_agree=has_same_tokens)


def same_code(captures: Captures, prompt: int) -> Iterator[Case]:
    subject = _published(LLAMA, 6)
    yield from _sound_generations(captures, subject, prompt, "sound")
    for dtype in FAULTY_TYPES:
        model = subject.copy(getattr(torch, dtype))
        for bug, (spoil, module) in BUGS.items():
            with spoil(model):
                captures.of_run(model, partial(models.generate, prompt=subject.prompts[prompt]))
            yield Case(f"{bug} {dtype}", _is_in(module))


def replaced_parts(captures: Captures, prompt: int) -> Iterator[Case]:
    subject = _published(LLAMA, 6)
    work = partial(models.generate, prompt=subject.prompts[prompt])
    captures.of_golden(subject.model, work)
    for name, part in PARTS.items():
        for dtype in FAULTY_TYPES:
            for bug in None, *part.bugs:
                part.install(model := subject.copy(getattr(torch, dtype)), bug)
                captures.of_run(model, work)
                yield Case(f"{name} {bug or 'sound'} {dtype}", _is_in(part.faulty_module) if bug else None)


def _trainings(
    captures: Captures, subject: models.Subject, prompt: int, bugs: dict[str, dict[str, Any]], label: str = "AdamW"
) -> Iterator[Case]:
    work = partial(models.train, prompt=subject.prompts[prompt])
    captures.of_golden(subject.copy(), work)
    for name, settings in (SOUND_TRAINING | bugs).items():
        captures.of_run(subject.copy(), partial(work, **settings))
        yield Case(f"{label} {name}", _is_first_update if name in bugs else None)


def training(captures: Captures, prompt: int) -> Iterator[Case]:
    return _trainings(captures, _published(LLAMA, 3), prompt, TRAINING_BUGS)


def whole_model(captures: Captures, prompt: int) -> Iterator[Case]:
    return _sound_generations(captures, _published(LLAMA), prompt, "sound")


def other_architectures(captures: Captures, prompt: int) -> Iterator[Case]:
    for architecture in ARCHITECTURES:
        subject = models.untrained(architecture)
        yield from _sound_generations(captures, subject, prompt, architecture)
        fused = subject.copy(torch.bfloat16)
        fused.set_attn_implementation("sdpa")
        captures.of_run(fused, partial(models.generate, prompt=subject.prompts[prompt]))
        yield Case(f"{architecture} fused_attention")
        yield from _trainings(captures, subject, prompt, {}, architecture)


@dataclass(frozen=True)
class Work:
    title: str
    cases: Callable[[Captures, int], Iterator[Case]]
    prompts: Sequence[int]


WORKS = {
    "same_code": Work("`generate()`, with the same code", same_code, range(4)),
    "replaced_parts": Work("`generate()`, with a part replaced", replaced_parts, range(4)),
    "training": Work("AdamW", training, range(2)),
    "whole_model": Work("`generate()`, with all 30 layers", whole_model, range(8)),
    "other_architectures": Work("Both, in other architectures", other_architectures, range(2)),
}
