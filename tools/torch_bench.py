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

ROUNDS = 3
Observer = Callable[[Any, Path], contextlib.AbstractContextManager[Any]]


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
    "DistilGPT2, 2 x 128, with backward": partial(gpt2, trains=True),
    "ResNet-18, 8 images": resnet,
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


OURS: dict[str, Observer] = {
    "Statistics": partial(datadump.torch.capture, data="stats"),
    "Tensors": partial(datadump.torch.capture, data="tensor"),
    "Tensors in a pack": partial(datadump.torch.capture, data="tensor", store="pack"),
    "`check`": lambda model, _: datadump.torch.checking(model),
}
THEIRS: dict[str, Observer] = {f"msprobe's {task}": partial(msprobe, task) for task in ("statistics", "tensor")}


def seconds_of(run: Callable[[], None], observing: contextlib.AbstractContextManager[Any]) -> float:
    start = time.perf_counter()
    with observing:
        run()
    return time.perf_counter() - start


def ratios(job: str, dtype: str, observers: list[str]) -> tuple[float, list[float]]:
    """The bare model's time, and each observer's over that. Bare runs come in between, but not for msprobe."""
    torch.manual_seed(0)
    model, run = JOBS[job](getattr(torch, dtype))
    bare = [seconds_of(run, contextlib.nullcontext()) for _ in range(ROUNDS + 1)][1:]
    times: dict[str, list[float]] = {name: [] for name in observers}
    with tempfile.TemporaryDirectory() as kept:
        for name in observers:
            for _ in range(ROUNDS + 1):
                with tempfile.TemporaryDirectory() as fresh:
                    directory = Path(fresh if name in OURS else kept)  # msprobe keeps its first
                    times[name].append(seconds_of(run, (OURS | THEIRS)[name](model, directory)))
                for step in Path(kept).glob("step*"):
                    shutil.rmtree(step)
                if name in OURS:
                    bare.append(seconds_of(run, contextlib.nullcontext()))
    baseline = statistics.median(bare)
    return baseline, [statistics.median(each[1:]) / baseline for each in times.values()]


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev bench-torch", description=__doc__)
    parser.add_argument("--msprobe", action="store_true")
    parser.add_argument("--dtypes", nargs="+", default=["float32", "bfloat16"])
    options = parser.parse_args()
    theirs = [*THEIRS] if options.msprobe else []
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads; dumps go to {tempfile.gettempdir()}\n")
    print(
        "| "
        + " | ".join(["Model", "Type", "Bare", *OURS, *theirs])
        + " |\n"
        + "|---" * (3 + len(OURS) + len(theirs))
        + "|"
    )
    for job in JOBS:
        for dtype in options.dtypes:
            baseline, row = ratios(job, dtype, [*OURS])
            for name in theirs:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _silence) as pool:
                    row += pool.submit(ratios, job, dtype, [name]).result()[1]
            cells = [job, dtype, f"{baseline * 1000:.0f} ms", *(f"{each:.2f}" for each in row)]
            print("| " + " | ".join(cells) + " |", flush=True)


def _silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


if __name__ == "__main__":
    main()
