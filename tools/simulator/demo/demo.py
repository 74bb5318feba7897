"""Dumps a small transformer block with a causal mask, and has scan and compare find two faults in fp16.

usage: demo.py BUILD_DIRECTORY OUTPUT_DIRECTORY

The run `bug` has a LayerNorm kernel that is wrong by 0.8%, far within the tolerance of a network in fp16.
The run `overflow` has sound kernels, but its last step has two tokens far larger than the rest, as real models'
activations do. Their attention scores pass 65504, the largest fp16.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

TOKENS, WIDTH, HIDDEN, STEPS = 16, 64, 256, 3
WEIGHTS = {f"w_{name}": (WIDTH, WIDTH) for name in "qkvo"} | {"w_up": (WIDTH, HIDDEN), "w_down": (HIDDEN, WIDTH)}


class Run(NamedTuple):
    name: str
    dtype: str
    wrong_operator: str = ""
    has_large_tokens: bool = False


RUNS = [
    Run("golden", "float32"),
    Run("sound", "float16"),
    Run("bug", "float16", wrong_operator="attention/norm"),
    Run("overflow", "float16", has_large_tokens=True),
]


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
    Operator("attention/mask", "Add", "add", ["attention/scores", "mask"], TOKENS),
    Operator("attention/softmax", "Softmax", "softmax", ["attention/mask"], TOKENS),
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


def write_arrays(directory: Path, run: Run) -> None:
    dtype = run.dtype
    random = np.random.RandomState(2)  # unlike the newer generators, it gives the same numbers in every release
    for name, shape in WEIGHTS.items():
        np.save(directory / f"{name}.npy", (random.standard_normal(shape) / np.sqrt(shape[0])).astype(dtype))
    for step in range(STEPS):
        tokens = random.standard_normal((TOKENS, WIDTH))
        if run.has_large_tokens and step == STEPS - 1:
            tokens[[3, 11]] *= 200
        np.save(directory / f"x{step}.npy", tokens.astype(dtype))
    np.save(directory / "mask.npy", np.triu(np.full((TOKENS, TOKENS), -np.inf, dtype), 1))
    np.save(directory / "scale.npy", np.float32(WIDTH**-0.5))


def make_plan(library: Path, run: Run) -> dict[str, object]:
    tensors: dict[str, object] = {name: f"{name}.npy" for name in [*WEIGHTS, "mask"]}
    tensors["x"] = [f"x{step}.npy" for step in range(STEPS)]
    tensors |= {op.name: {"dtype": run.dtype, "shape": [TOKENS, op.columns]} for op in BLOCK}
    tasks = [
        {"name": op.name, "type": op.type, "kernel": op.kernel, "inputs": op.inputs, "outputs": [op.name]}
        | {"stream": op.stream, "blocks": 4}
        | ({"kernel": f"wrong_{op.kernel}"} if op.name == run.wrong_operator else {})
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
    for run in RUNS:
        directory = output / "plans" / run.name
        for old in directory, output / run.name:
            shutil.rmtree(old, ignore_errors=True)
        directory.mkdir(parents=True)
        write_arrays(directory, run)
        plan = make_plan(build / "tools/simulator/demo/libdemo_kernels.so", run)
        (directory / "plan.json").write_text(json.dumps(plan, indent=2))
        datadump(build, output, "run", f"plans/{run.name}/plan.json", "-o", run.name)
    datadump(build, output, "scan", "sound")
    datadump(build, output, "scan", "overflow", "--html", "scan.html")
    datadump(build, output, "compare", "sound", "golden")
    datadump(build, output, "compare", "bug", "golden", "--html", "report.html")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]))
