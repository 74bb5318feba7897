"""The runs that datadump is asked about. They come from fixed seeds, so any one of them can be made again alone."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from accuracy.bugs import BUGS
from accuracy.device import Device, Run
from accuracy.graph import Graph
from accuracy.precisions import FP32, Array

SOUND = "sound"  # stands in a list of bugs for the runs that have none
MASKED = -1e4  # and below


@dataclass(frozen=True)
class Trial:
    """One model with one input, and its golden run."""

    model: str
    input_number: int
    graph: Graph
    x: Array
    golden_dump: Path
    golden_output: Array
    model_file: Path | None = None  # for a command that takes the model in place of a golden run


@dataclass(frozen=True)
class Case:
    bug: str
    run: Run
    error: float  # of the model's output
    sound_error: float  # the same, without the bug

    @property
    def material(self) -> bool:
        """Whether it has a bug that at least doubles the error of the model's output."""
        return self.bug != SOUND and self.error >= 2 * self.sound_error


def cases_of(trial: Trial, device: Device, bugs: Sequence[str]) -> Iterator[Case]:
    """The sound runs, then a run for each bug that has a place in this model and precision."""

    def error_of(run: Run) -> float:
        return relative_error(run.values[trial.graph.output], trial.golden_output)

    # In float32, lax kernels round nothing, and so equal the exact ones.
    sound_runs = [device.run(trial.x, lax) for lax in ([False] if device.precision == FP32 else [False, True])]
    if SOUND in bugs:
        for sound in sound_runs:
            yield Case(SOUND, sound, error_of(sound), error_of(sound))
    for bug in bugs:
        if bug == SOUND:
            continue
        seed = f"{trial.model}.{trial.input_number} {device.precision.name} {bug}"
        rng = np.random.default_rng(zlib.crc32(seed.encode()))
        sound = sound_runs[rng.integers(len(sound_runs))]
        if run := device.run_with(BUGS[bug], sound, rng):
            yield Case(bug, run, error_of(run), error_of(sound))


def relative_error(actual: Array, golden: Array) -> float:
    """|actual - golden| / |golden| in the 2-norm, without the masks, NaN and Inf that both have. Inf for any other."""
    both_masked = (actual <= MASKED) & (golden <= MASKED)
    same_nonfinite = ~np.isfinite(golden) & ((actual == golden) | np.isnan(actual) & np.isnan(golden))
    counted = ~(both_masked | same_nonfinite)
    expected = golden[counted].astype(np.float64)
    with np.errstate(all="ignore"):
        difference = actual[counted] - expected
        squares = difference @ difference
    return float((squares / (expected @ expected + 1e-60)) ** 0.5) if np.isfinite(squares) else np.inf
