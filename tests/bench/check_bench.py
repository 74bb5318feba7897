"""Times `datadump check` against `datadump onnx` on one model, and shows that its memory does not grow with the run."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

from bench.process_timing import measure

ROUNDS = 5
LONG_RUN = 8  # steps


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev bench-check", description=__doc__)
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument("inputs", type=Path, help="an .npz of its inputs")
    options = parser.parse_args()

    print(f"{options.model.name}, {options.model.stat().st_size / 2**20:.0f} MiB; medians of {ROUNDS}")
    for steps in 1, LONG_RUN:
        dumps, checks = [], []
        with tempfile.TemporaryDirectory() as scratch:
            run = Path(scratch) / "run"
            for _ in range(ROUNDS):
                shutil.rmtree(run, ignore_errors=True)
                dumps.append(measure("datadump", "onnx", options.model, *[options.inputs] * steps, "-o", run))
                checks.append(measure("datadump", "check", run, options.model))
        dump, check = (statistics.median(seconds for seconds, _ in each) for each in (dumps, checks))
        peak = max(memory for _, memory in checks)
        print(f"steps {steps}: onnx {dump:.2f} s, check {check:.2f} s, ratio {check / dump:.2f}; {peak:.0f} MiB")


if __name__ == "__main__":
    main()
