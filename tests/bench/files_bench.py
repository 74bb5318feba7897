"""Times datadump on msprobe's trees beside msprobe itself, on a large dump.json, and on each container of arrays."""

import json
import statistics
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from bench.process_timing import measure

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
ROUNDS = 5
ARRAYS = 1000  # of 1 MiB


def dump_model(tree: Path, task: str, dtype: str) -> None:
    """One forward and one backward pass, of two sentences of which one is padded."""
    import torch
    from msprobe.pytorch import PrecisionDebugger
    from transformers import AutoModel

    torch.manual_seed(0)
    model = AutoModel.from_pretrained(MODEL, attn_implementation="eager").to(getattr(torch, dtype)).eval()
    tokens, gradient = torch.randint(1000, 20000, (2, 32)), torch.randn(2, 32, model.config.hidden_size)
    mask = torch.ones_like(tokens)
    mask[1, 20:] = 0
    config = tree.with_suffix(".json")
    config.write_text(json.dumps({"task": task, "dump_path": str(tree), "level": "mix", task: {"data_mode": ["all"]}}))
    debugger = PrecisionDebugger(config_path=str(config))
    debugger.start(model=model)
    model(input_ids=tokens, attention_mask=mask).last_hidden_state.backward(gradient)
    debugger.stop()


def save_arrays(side: Path, count: int) -> None:
    import numpy as np
    import safetensors.torch
    import torch

    torch.manual_seed(0)
    tensors = {f"layer_{i}": torch.randn(512, 1024).half() for i in range(count)}
    (side / "npy").mkdir(parents=True)
    for name, tensor in tensors.items():
        np.save(side / "npy" / name, tensor.numpy())
    np.savez(side / "all.npz", **tensors)
    torch.save(tensors, side / "all.pt")
    safetensors.torch.save_file(tensors, side / "all.safetensors")


def apart(work: Callable[..., None], *arguments: object) -> None:
    """In another process, since msprobe starts once in each, and PyTorch's memory would count as that of a command."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(work, *arguments).result()


def median(*command: str | Path) -> tuple[float, float]:
    seconds, peaks = zip(*(measure(*command) for _ in range(ROUNDS)), strict=True)
    return statistics.median(seconds), max(peaks)


def time_trees(scratch: Path) -> None:
    run, golden = scratch / "run", scratch / "golden"
    apart(dump_model, run, "tensor", "bfloat16")
    apart(dump_model, golden, "tensor", "float32")
    ours, _ = median("datadump", "compare", run, golden, "--csv", scratch / "ours.csv")
    ours_file, golden_file = (next(tree.rglob("dump.json")) for tree in (run, golden))
    theirs, _ = measure("msprobe", "compare", "-tp", ours_file, "-gp", golden_file, "-o", scratch / "theirs")
    print(f"trees: datadump {ours:.2f} s, msprobe {theirs:.1f} s, {theirs / ours:.0f} times as fast")


def time_large_json(scratch: Path) -> None:
    apart(dump_model, scratch / "statistics", "statistics", "float32")
    calls = json.loads(next((scratch / "statistics").rglob("dump.json")).read_text())["data"]
    texts = {key: json.dumps(call, indent=1) for key, call in calls.items()}
    file = scratch / "long/dump.json"
    file.parent.mkdir()
    for megabytes in 50, 500:
        with file.open("w") as out:
            out.write('{"task": "statistics", "data": {')
            for i in range(megabytes * 10**6 // sum(map(len, [*texts, *texts.values()]))):
                out.write(("," if i > 0 else "") + ",".join(f'"Pass{i}.{key}": {text}' for key, text in texts.items()))
            out.write("}}")
        seconds, peak = median("datadump", "scan", file.parent)
        print(f"dump.json of {megabytes} MB: {file.stat().st_size / 1e6 / seconds:.0f} MB/s, {peak:.0f} MiB")


def time_containers(scratch: Path) -> None:
    for count in ARRAYS // 10, ARRAYS:
        sides = [scratch / f"{side}{count}" for side in ("run", "golden")]
        for side in sides:
            apart(save_arrays, side, count)
        baseline, _ = median("datadump", "compare", *(side / "npy" for side in sides))
        for name in "npy", "all.npz", "all.pt", "all.safetensors":
            seconds, peak = median("datadump", "compare", *(side / name for side in sides))
            print(f"{count} arrays, {name}: {seconds:.3f} s, {seconds / baseline:.2f} times npy, {peak:.0f} MiB")


if __name__ == "__main__":
    for benchmark in time_trees, time_large_json, time_containers:
        with tempfile.TemporaryDirectory() as directory:
            benchmark(Path(directory))
