"""Dumps a small transformer block in fp32 and in fp16, and has scan and compare find where fp16 overflows.

usage: demo.py BUILD_DIRECTORY OUTPUT_DIRECTORY

The last step's input has two tokens far larger than the rest, as real models' activations do.
Their attention scores pass 65504, the largest fp16.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

TOKENS, WIDTH, HIDDEN, STEPS = 16, 64, 256, 3
PRECISIONS = {"fp32": "float32", "fp16": "float16"}
WEIGHTS = {f"w_{name}": (WIDTH, WIDTH) for name in "qkvo"} | {"w_up": (WIDTH, HIDDEN), "w_down": (HIDDEN, WIDTH)}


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


def make_plan(library: Path, dtype: str) -> dict[str, object]:
    tensors: dict[str, object] = {name: f"{name}.npy" for name in WEIGHTS}
    tensors["x"] = [f"x{step}.npy" for step in range(STEPS)]
    tensors |= {op.name: {"dtype": dtype, "shape": [TOKENS, op.columns]} for op in BLOCK}
    tasks = [
        {"name": op.name, "type": op.type, "kernel": op.kernel, "inputs": op.inputs, "outputs": [op.name]}
        | {"stream": op.stream, "blocks": 4}
        | ({"tiling": "scale.npy"} if op.kernel == "softmax" else {})
        for op in BLOCK
    ]
    return {"model": "block", "library": str(library), "tensors": tensors, "tasks": tasks}


def datadump(build: Path, directory: Path, *arguments: str) -> None:
    """Shows a command and its output. A finding is what the demo is for, so only status 2 ends it."""
    print(f"\n$ datadump {' '.join(arguments)}", flush=True)
    if subprocess.run([build / "tools/cli/datadump", *arguments], cwd=directory, check=False).returncode not in (0, 1):
        sys.exit(2)


def main(build: Path, output: Path) -> None:
    print(f"{len(BLOCK)} operators, {STEPS} steps, in {output}")
    for precision, dtype in PRECISIONS.items():
        directory = output / precision
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        write_arrays(directory, dtype)
        plan = make_plan(build / "tools/demo/libdemo_kernels.so", dtype)
        (directory / "plan.json").write_text(json.dumps(plan, indent=2))
        datadump(build, output, "run", f"{precision}/plan.json", "-o", f"{precision}/dumps")
    datadump(build, output, "scan", "fp32/dumps")
    datadump(build, output, "scan", "fp16/dumps")
    datadump(build, output, "compare", "fp16/dumps", "fp32/dumps", "--html", "report.html")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
