"""Times `check_run` on a sound engine, against one forward pass of the bare reference, and shows its memory."""

import multiprocessing
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import torch

import datadump.torch
from accuracy.language import models, works
from accuracy.ports.engine import Engine

ROUNDS = 3
SIZES = (30, 26), (3, 26), (3, 260)  # layers and tokens


def seconds(work: Callable[[], Any]) -> float:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def mebibytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) >> 10


@torch.no_grad()  # type: ignore[misc]
def capture(layers: int, tokens: int, directory: str) -> list[int]:
    torch.manual_seed(0)
    engine = Engine(models.published(works.LLAMA, layers).model, "exact", tokens).bfloat16()
    with datadump.torch.capture(engine, directory, "tensor", store="pack"):
        return list(engine.generate(torch.randint(models.VOCABULARY, (tokens - 2,)), 3)[1].tolist())


@torch.no_grad()  # type: ignore[misc]
def row(layers: int, tokens: list[int], directory: str) -> str:
    model, fed = models.published(works.LLAMA, layers).model, torch.tensor([tokens])
    bare = seconds(lambda: model(fed, use_cache=False))
    Path("/proc/self/clear_refs").write_text("5")  # the peak starts anew
    before = mebibytes("VmRSS")

    def check() -> None:
        result = datadump.torch.check_run(directory, model, fed, use_cache=False)
        assert result.ok, result

    checked = seconds(check)
    cells = (
        layers,
        len(tokens),
        f"{bare:.3f} s",
        f"{checked:.2f} s",
        f"{checked / bare:.0f}",
        mebibytes("VmHWM") - before,
    )
    return f"| {' | '.join(map(str, cells))} |"


def in_a_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def main() -> None:
    print("| Layers | Tokens | Forward pass | `check_run` | Times as long | MiB more |\n|---|---|---|---|---|---|")
    for layers, tokens in SIZES:
        with tempfile.TemporaryDirectory() as directory:
            print(in_a_new_process(row, layers, in_a_new_process(capture, layers, tokens, directory), directory))


if __name__ == "__main__":
    main()
