"""A data-parallel job: each rank computes, then all sum their results."""

import contextlib

import numpy as np

import datadump


def record_job(directory, ranks=4, faults=None, value=np.nan):
    """`faults` maps a rank to the step and operator at which `value` gets into its output. Returns the directories."""
    paths = [directory / f"rank{rank}" for rank in range(ranks)]
    recorders = [datadump.Recorder(path, device=rank) for rank, path in enumerate(paths)]
    for step in range(3):
        with contextlib.ExitStack() as steps:
            for recorder in recorders:
                steps.enter_context(recorder.step())
            partial = []
            for rank, recorder in enumerate(recorders):
                x = np.full(4, step + 1, np.float32)
                for name in "embed", "dense", "norm":
                    y = x * 2
                    if (faults or {}).get(rank) == (step, name):
                        y[1] = value
                    recorder.record(name, name.title(), x, y)
                    x = y
                partial.append(x)
            for recorder, x in zip(recorders, partial, strict=True):
                recorder.record("sum", "HcomAllReduce", x, sum(partial))
    for recorder in recorders:
        recorder.close()
    return paths
