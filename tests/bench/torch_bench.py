"""Times datadump.torch against the bare model. With --msprobe it times that too, in a process of its own each time."""

import argparse
import contextlib
import json
import multiprocessing
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

import datadump.torch

ROUNDS = 5
Observing = contextlib.AbstractContextManager[Any]


def gpt2(dtype: Any, trains: bool) -> tuple[Any, Callable[[], None]]:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2").to(dtype).train(trains)
    tokens = torch.randint(50_000, (2 if trains else 4, 128))

    def run() -> None:
        model.zero_grad()
        with torch.set_grad_enabled(trains):
            output = model(tokens, labels=tokens if trains else None, use_cache=False)
        if trains:
            output.loss.backward()

    return model, run


def resnet(dtype: Any) -> tuple[Any, Callable[[], None]]:
    """Weights make no difference to the time, so these are random."""
    config = transformers.ResNetConfig(depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], layer_type="basic")
    model, images = transformers.ResNetModel(config).to(dtype).eval(), torch.randn(8, 3, 224, 224).to(dtype)
    return model, torch.no_grad()(lambda: model(images))


JOBS: dict[str, Callable[[Any], tuple[Any, Callable[[], None]]]] = {
    "DistilGPT2, 4 x 128 tokens": partial(gpt2, trains=False),
    "ResNet-18, 8 images": resnet,
    "DistilGPT2, 2 x 128, with backward": partial(gpt2, trains=True),
}


@contextlib.contextmanager
def msprobe(task: str, model: Any, directory: Path) -> Iterator[None]:
    from msprobe.pytorch import PrecisionDebugger

    config = directory / "config.json"
    config.write_text(json.dumps({"task": task, "dump_path": str(directory), "level": "L1", task: {}}))
    debugger = PrecisionDebugger(config_path=str(config))
    debugger.start(model=model)
    yield
    debugger.stop()
    debugger.step()


@contextlib.contextmanager
def plain_write(size: int, directory: Path) -> Iterator[None]:
    """The least that storing so many bytes costs."""
    block = bytes(range(256)) * (1 << 14)
    yield
    for number in range(size // len(block)):
        (directory / str(number)).write_bytes(block)


class Timer:
    """Of one model. All dumps go to one directory, which is emptied after each round: msprobe keeps its first."""

    def __init__(self, job: Callable[[], tuple[Any, Callable[[], None]]], directory: Path) -> None:
        torch.manual_seed(0)
        self.model, self._run = job()
        self.directory = directory
        self.size = 0  # of the last dump
        self._bare = [self._seconds(contextlib.nullcontext()) for _ in range(ROUNDS)]

    @property
    def bare(self) -> float:
        return min(self._bare)

    def cell(self, times: list[float]) -> str:
        """The fastest over the fastest bare run, and the same of the medians. Fresh memory makes times scatter."""
        return f"{min(times) / self.bare:.2f} ({statistics.median(times) / statistics.median(self._bare):.2f})"

    def seconds(self, observer: Callable[[Any, Path], Observing], with_bare_runs: bool = True) -> list[float]:
        times = []
        for _ in range(ROUNDS):
            times.append(self._seconds(observer(self.model, self.directory)))
            self.size = sum(each.stat().st_size for each in self.directory.rglob("*"))
            shutil.rmtree(self.directory)
            self.directory.mkdir()
            if with_bare_runs:
                self._bare.append(self._seconds(contextlib.nullcontext()))
        return times

    def _seconds(self, observing: Observing) -> float:
        start = time.perf_counter()
        with observing:
            self._run()
        return time.perf_counter() - start


def our_cells(job: str, dtype: str, directory: Path, all_columns: bool) -> dict[str, str]:
    timer = Timer(partial(JOBS[job], getattr(torch, dtype)), directory)
    seconds = {"Statistics": timer.seconds(partial(datadump.torch.capture, data="stats"))}
    seconds["Tensors"] = timer.seconds(partial(datadump.torch.capture, data="tensor", store="files"))
    size = timer.size
    if all_columns:
        seconds["Plain write"] = timer.seconds(lambda _, directory: plain_write(size, directory))
        seconds["Pack"] = timer.seconds(partial(datadump.torch.capture, data="tensor", store="pack"))
        seconds["`check`"] = timer.seconds(lambda model, _: datadump.torch.checking(model))
    ratios = {name: timer.cell(each) for name, each in seconds.items()}
    return {"Bare": f"{timer.bare * 1000:.0f} ms", "MiB": str(size >> 20)} | ratios


def their_cell(job: str, dtype: str, directory: Path, task: str) -> str:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    timer = Timer(partial(JOBS[job], getattr(torch, dtype)), directory)
    return timer.cell(timer.seconds(partial(msprobe, task), with_bare_runs=False))  # its patches stay on


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev bench-torch", description=__doc__)
    parser.add_argument("--msprobe", action="store_true", help="only forward passes, with statistics and with tensors")
    options = parser.parse_args()
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads; dumps go to {tempfile.gettempdir()}\n")
    jobs = [*JOBS][:2] if options.msprobe else JOBS
    for number, (job, dtype) in enumerate((job, dtype) for job in jobs for dtype in ("float32", "bfloat16")):
        with tempfile.TemporaryDirectory() as directory:
            cells = {"Model": job, "Type": dtype} | our_cells(job, dtype, Path(directory), not options.msprobe)
            for task in ("statistics", "tensor") if options.msprobe else ():
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    cells[f"msprobe, {task}"] = pool.submit(their_cell, job, dtype, Path(directory), task).result()
        if number == 0:
            print(f"| {' | '.join(cells)} |\n{'|---' * len(cells)}|")
        print(f"| {' | '.join(cells.values())} |", flush=True)


if __name__ == "__main__":
    main()
