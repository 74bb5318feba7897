"""Times `compare` on two generations of a language model in packs, against `cat` of those packs."""

import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import torch

import datadump
from accuracy.language import models, works
from bench.process_timing import measure

ROUNDS = 9


def main() -> None:
    subject = models.published(works.LLAMA)
    work = partial(models.generate, prompt=subject.prompts[0])
    with tempfile.TemporaryDirectory() as directory:
        captures = works.Captures(Path(directory))
        captures.of_golden(subject.model, work)
        captures.of_run(subject.copy(torch.float16), work)
        packs = [each for each in Path(directory).rglob("*") if each.is_file()]

        def from_python() -> float:
            start = time.perf_counter()
            result = datadump.compare(captures.run, captures.golden)
            seconds = time.perf_counter() - start
            assert result.ok, result
            return seconds

        timers = {
            "cat": lambda: measure("cat", *packs)[0],
            "datadump compare": lambda: measure("datadump", "compare", captures.run, captures.golden)[0],
            "datadump.compare()": from_python,
        }
        rounds = [[timer() for timer in timers.values()] for _ in range(ROUNDS)]
        tensors = sum(datadump.compare(captures.run, captures.golden).counts.values())
        print(f"{tensors} tensors in {sum(each.stat().st_size for each in packs) >> 20} MiB")
    medians = [statistics.median(each) for each in zip(*rounds, strict=True)]
    for name, seconds in zip(timers, medians, strict=True):
        print(f"{name}: {seconds:.3f} s, {seconds / medians[0]:.1f} times")


if __name__ == "__main__":
    main()
