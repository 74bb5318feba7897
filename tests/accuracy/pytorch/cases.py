"""For each kind of bug, a place in a job where it changes a value."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from accuracy.cases import SOUND
from accuracy.precisions import FP32
from accuracy.pytorch.bugs import BUGS
from accuracy.pytorch.device import Device, Place, relative_error
from accuracy.pytorch.models import Job

MOST_PLACES_TRIED = 12  # for a bug, before it is taken to have no place in a model
FLOAT32_ROUNDING = 2.0**-18  # relative; two sound libraries may differ by this


@dataclass(frozen=True)
class Case:
    bug: str
    place: Place | None = None
    seed: int = 0
    material: bool = False  # it at least doubles the error of the output, or of all gradients together

    def device(self) -> Device:
        return Device(self.bug, self.place, self.seed)


def cases_of(
    job: Job, number: int, golden: list[Any], bugs: Sequence[str], model: str, precision: str
) -> Iterator[Case]:
    with Device() as sound:
        sound_outputs = job.run(number)
    sound_error = relative_error(sound_outputs, golden)
    if SOUND in bugs:
        yield Case(SOUND)
    for bug in (each for each in bugs if each != SOUND):
        seed = zlib.crc32(f"{model}.{number} {precision} {bug}".encode())
        places = [each for each in sound.places if each.type in BUGS[bug][0]]
        for index in np.random.default_rng(seed).permutation(len(places))[:MOST_PLACES_TRIED]:
            with Device(bug, places[index], seed) as device:
                outputs = job.run(number)
            if device.moved_by is None:
                continue
            if precision != FP32.name or is_a_float32_bug(device.moved_by, outputs, sound_outputs):
                yield Case(bug, places[index], seed, material=relative_error(outputs, golden) > 2 * sound_error)
            break


def is_a_float32_bug(moved_by: float, outputs: list[Any], sound_outputs: list[Any]) -> bool:
    """It is none if rounding could move its operator's result as far, or if no result of the model changes."""
    return moved_by >= FLOAT32_ROUNDING and not all(map(torch.equal, outputs, sound_outputs))
