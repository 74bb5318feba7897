"""Times a capture of SmolLM2-135M in bfloat16, as it generates 8 tokens. With --msprobe it times that too."""

import argparse
import contextlib
import multiprocessing
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode

from bench.torch_bench import Observing, Timer, msprobe
from datadump.torch import capture
from datadump.torch._attach import Attachment, Request


class Idle(TorchDispatchMode):  # type: ignore[misc]
    def __torch_dispatch__(self, function: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return function(*args, **(kwargs or {}))


def generation() -> tuple[Any, Callable[[], None]]:
    model = transformers.AutoModelForCausalLM.from_pretrained("HuggingFaceTB/SmolLM2-135M").bfloat16()
    prompt = torch.arange(100, 112)[None]
    options = {"max_new_tokens": 8, "min_new_tokens": 8, "do_sample": False, "pad_token_id": 0}
    return model, lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), **options)


def waiting(_model: Any, directory: Path) -> Observing:
    """What `datadump capture --while` does in the program."""
    return contextlib.closing(Attachment(Request(directory, directory, switch=directory / "on")))


OBSERVERS: dict[str, Callable[[Any, Path], Observing]] = {
    "A dispatch mode in Python that does nothing": lambda *_: Idle(),
    "The launcher, while it waits": waiting,
    "A step that is not selected": partial(capture, steps=1000),
    "Statistics": capture,
    "Tensors": partial(capture, data="tensor"),
    "Tensors, without weights": partial(capture, data="tensor", weights=False),
}


def their_cell(task: str, directory: Path) -> str:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    timer = Timer(generation, directory)
    return f"{timer.cell(timer.seconds(partial(msprobe, task), with_bare_runs=False))} | {timer.size / 2**20:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser("tools/dev bench-decode", description=__doc__)
    parser.add_argument("--msprobe", action="store_true")
    options = parser.parse_args()
    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads\n")
    print("| With | Times the bare model | MiB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        timer = Timer(generation, Path(directory))
        rows = {name: (timer.seconds(observer), timer.size) for name, observer in OBSERVERS.items()}
        for name, (seconds, size) in rows.items():
            print(f"| {name} | {timer.cell(seconds)} | {size / 2**20:.1f} |", flush=True)
        for task in ("statistics", "tensor") if options.msprobe else ():
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                print(f"| msprobe, {task} | {pool.submit(their_cell, task, Path(directory)).result()} |")
    print(f"\nThe bare model takes {timer.bare * 1000:.0f} ms.")


if __name__ == "__main__":
    main()
