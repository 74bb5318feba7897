"""The demo, and that its kernels really compute."""

import math
import subprocess
import sys

import numpy as np

from helpers.dumps import read_arrays
from helpers.pages import check_output, transcript


def softmax(x):
    exponentials = np.exp((x - x.max(axis=1, keepdims=True)) / 8)
    return exponentials / exponentials.sum(axis=1, keepdims=True)


EXPECTED = {
    "MatMul": lambda a, b: a @ b,
    "MatMul.attention_scores": lambda a, b: a @ b.T,
    "Add": lambda a, b: a + b,
    "Softmax": softmax,
    "Gelu": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
    "LayerNorm": lambda x: (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5),
}


def test_the_demo_names_both_faults_and_every_sound_dump_agrees_with_numpy(root, build, cli, tmp_path):
    printed = subprocess.check_output(
        [sys.executable, root / "tools/simulator/demo/demo.py", build, tmp_path], text=True
    )
    assert [part.splitlines()[1] for part in printed.split("$ datadump ")[-4:]] == [
        "No harmful NaN or Inf in 123 tensors of 45 operators.",
        "First NaN or Inf: attention_scores (MatMul; model block, step 2)",
        "The runs agree",
        "First operator at fault: attention_norm (LayerNorm; model block, step 0)",
    ]

    (command, shown), (explain, explained) = transcript((root / "docs/diagnosis.md").read_text())
    assert f"$ {command} --html report.html\n{shown}" in printed
    check_output(explained, cli(*explain.split()[1:], status=1, cwd=tmp_path).stdout)

    for run, tolerance in [("golden", 1e-5), ("overflow", 1e-3)]:
        files = list((tmp_path / run).glob("0/block/*/*"))
        assert len(files) == 45
        for path in files:
            kind, name = path.name.split(".")[:2]
            *inputs, output = read_arrays(path)
            with np.errstate(all="ignore"):
                exact = EXPECTED.get(f"{kind}.{name}", EXPECTED[kind])(*(each.astype(float) for each in inputs))
                expected = exact.astype(output.dtype)
            scale = np.abs(expected[np.isfinite(expected)]).max()
            np.testing.assert_allclose(output, expected, rtol=tolerance, atol=tolerance * scale, err_msg=str(path))
