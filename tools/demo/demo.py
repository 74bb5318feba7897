"""Dumps a small transformer block in fp32 and in fp16, and shows where fp16 overflows.

usage: demo.py BUILD_DIRECTORY OUTPUT_DIRECTORY

The last step's input has two tokens far larger than the rest, as real models' activations do.
Their attention scores pass 65504, the largest fp16.
"""

import csv
import json
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

TOKENS, WIDTH, HIDDEN, STEPS = 16, 64, 256, 3
PRECISIONS = {"fp32": "float32", "fp16": "float16"}
WEIGHTS = {f"w_{name}": (WIDTH, WIDTH) for name in "qkvo"} | {"w_up": (WIDTH, HIDDEN), "w_down": (HIDDEN, WIDTH)}
SPECIAL_COUNTS = ("Nan Count", "Negative Inf Count", "Positive Inf Count")


class Operator(NamedTuple):
    name: str  # also that of its output
    type: str
    kernel: str
    inputs: list[str]
    columns: int = WIDTH
    stream: int = 0


BLOCK = [
    Operator("attention/query", "MatMul", "matmul", ["x", "w_q"]),
    Operator("attention/key", "MatMul", "matmul", ["x", "w_k"], stream=1),
    Operator("attention/value", "MatMul", "matmul", ["x", "w_v"], stream=2),
    Operator("attention/scores", "MatMul", "matmul_transposed", ["attention/query", "attention/key"], TOKENS),
    Operator("attention/softmax", "Softmax", "softmax", ["attention/scores"], TOKENS),
    Operator("attention/context", "MatMul", "matmul", ["attention/softmax", "attention/value"]),
    Operator("attention/output", "MatMul", "matmul", ["attention/context", "w_o"]),
    Operator("attention/residual", "Add", "add", ["x", "attention/output"]),
    Operator("attention/norm", "LayerNorm", "layer_norm", ["attention/residual"]),
    Operator("mlp/up", "MatMul", "matmul", ["attention/norm", "w_up"], HIDDEN),
    Operator("mlp/gelu", "Gelu", "gelu", ["mlp/up"], HIDDEN),
    Operator("mlp/down", "MatMul", "matmul", ["mlp/gelu", "w_down"]),
    Operator("mlp/residual", "Add", "add", ["attention/norm", "mlp/down"]),
    Operator("mlp/norm", "LayerNorm", "layer_norm", ["mlp/residual"]),
]


def write_arrays(directory: Path, dtype: str) -> None:
    random = np.random.RandomState(2)  # unlike the newer generators, it gives the same numbers in every release
    for name, shape in WEIGHTS.items():
        np.save(directory / f"{name}.npy", (random.standard_normal(shape) / np.sqrt(shape[0])).astype(dtype))
    for step in range(STEPS):
        tokens = random.standard_normal((TOKENS, WIDTH))
        if step == STEPS - 1:
            tokens[[3, 11]] *= 200
        np.save(directory / f"x{step}.npy", tokens.astype(dtype))
    np.save(directory / "scale.npy", np.float32(WIDTH**-0.5))


def make_plan(library: Path, dtype: str, data: str) -> dict[str, object]:
    tensors: dict[str, object] = {name: f"{name}.npy" for name in WEIGHTS}
    tensors["x"] = [f"x{step}.npy" for step in range(STEPS)]
    tensors |= {op.name: {"dtype": dtype, "shape": [TOKENS, op.columns]} for op in BLOCK}
    tasks = [
        {"name": op.name, "type": op.type, "kernel": op.kernel, "inputs": op.inputs, "outputs": [op.name]}
        | {"stream": op.stream, "blocks": 4}
        | ({"tiling": "scale.npy"} if op.kernel == "softmax" else {})
        for op in BLOCK
    ]
    return {"model": "block", "data": data, "library": str(library), "tensors": tensors, "tasks": tasks}


def run_plan(build: Path, directory: Path, dtype: str, data: str) -> Path:
    """Returns the directory that holds the steps."""
    plan = directory / f"{data}.json"
    plan.write_text(json.dumps(make_plan(build / "tools/demo/libdemo_kernels.so", dtype, data), indent=2))
    command = [str(build / "tools/cli/datadump"), "run", str(plan), "-o", str(directory / data), "--json"]
    result = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    print(f"  {result['files']} {data:6} files in {result['directory']}")
    return Path(result["directory"])


def statistics_files(steps: Path) -> Iterator[tuple[int, Operator, Path]]:
    for step in range(STEPS):
        for op in BLOCK:
            yield step, op, next((steps / str(step)).glob(f"{op.type}.{op.name.replace('/', '_')}.*.csv"))


def is_finite(path: Path) -> bool:
    return all(row[count] == "0" for row in csv.DictReader(path.read_text().splitlines()) for count in SPECIAL_COUNTS)


def print_table(title: str, path: Path) -> None:
    rows = list(csv.reader(path.read_text().splitlines()))
    kept = [row[:2] + row[3:4] + row[5:9] + row[10:] for row in rows]
    widths = [max(map(len, column)) for column in zip(*kept, strict=True)]
    print(f"\n{title}: {path}")
    for row in kept:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def main(build: Path, output: Path) -> None:
    files = {}
    for precision, dtype in PRECISIONS.items():
        directory = output / precision
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        write_arrays(directory, dtype)
        print(f"{precision}: {len(BLOCK)} operators, {STEPS} steps; plans and arrays are in {directory}")
        run_plan(build, directory, dtype, "tensor")
        files[precision] = list(statistics_files(run_plan(build, directory, dtype, "stats")))

    print()
    first_faults = {}
    for precision, dumps in files.items():
        faults = [index for index, (_, _, path) in enumerate(dumps) if not is_finite(path)]
        if faults:
            first_faults[precision] = faults[0]
            step, op, _ = dumps[faults[0]]
            print(f"{precision} first overflows in {op.name} at step {step}.")
            print(f"{len(faults) - 1} later operators hold NaN or Inf too.")
        else:
            print(f"{precision} stays finite.")
    for index in first_faults.values():
        for precision, dumps in files.items():
            print_table(precision, dumps[index][2])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
