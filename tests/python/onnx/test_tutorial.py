"""docs/tutorial.md to the letter, and then our numbers against NumPy's for every tensor of its model."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import datadump
from helpers.pages import check_output, code_blocks, transcript
from helpers.reference import metrics_of

hub = pytest.importorskip("huggingface_hub", reason="tools/dev test-extras installs it")
onnxruntime = pytest.importorskip("onnxruntime", reason="tools/dev test-extras installs it")

NODE = "/encoder/layer.2/intermediate/dense/MatMul"


@pytest.fixture(scope="module")
def directory(root, build, tmp_path_factory):
    """Where the tutorial has been followed."""
    try:
        for name in "onnx/model.onnx", "onnx/model_quantized.onnx", "tokenizer.json":
            hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name)
    except Exception as error:
        pytest.skip(f"the model cannot be had: {error}")

    directory = tmp_path_factory.mktemp("tutorial")
    environment = os.environ | {
        "PATH": os.pathsep.join([str(build / "tools/cli"), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": str(build / "tools/python"),
    }

    def run(command, statuses):
        options = {"cwd": directory, "env": environment, "shell": isinstance(command, str)}
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode in statuses, result.stderr
        return result.stdout

    printed = ""
    for language, block in code_blocks(root / "docs/tutorial.md"):
        if language == "python":
            printed = run([sys.executable, "-c", block], [0])
        elif language == "text":
            check_output(block, printed)
        else:
            for command, shown in transcript(block):
                check_output(shown, run(command, [1] if shown.startswith(("First", "No operator")) else [0]))
    yield directory
    shutil.rmtree(directory)


def test_the_dumped_output_is_that_of_the_untouched_model(directory):
    session = onnxruntime.InferenceSession(directory / "model.onnx")
    [expected] = session.run(None, dict(np.load(directory / "inputs.npz")))
    np.testing.assert_allclose(datadump.open_run(directory / "golden")[-1], expected, atol=1e-4)


def test_exactly_the_damaged_node_is_named(directory):
    result = datadump.compare(directory / "damaged", directory / "golden")
    assert result.culprit == result.first_mismatch
    assert (result.culprit.op_name, [each.at for each in result.culprit.worst]) == (NODE, [(7, 300)])
    assert result.counts["mismatch"] > 100
    # As from a device that dumps only outputs.
    assert datadump.compare(directory / "damaged", directory / "golden", side="output").culprit.op_name == NODE
    assert datadump.scan(directory / "nan", side="output").first.op_name == NODE


def test_the_damaged_node_is_also_named_among_the_rounding_of_float16(directory):
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16

    from datadump.onnx import dump

    onnx.save(convert_float_to_float16(onnx.load(directory / "damaged.onnx")), directory / "both.onnx")
    dump(directory / "both.onnx", np.load(directory / "inputs.npz"), directory / "both")
    assert datadump.compare(directory / "both", directory / "golden").culprit.op_name == NODE


@pytest.mark.parametrize("name", ["golden", "nan", "fp16", "int8"])
def test_the_statistics_of_every_tensor_are_numpys(directory, name):
    run = datadump.open_run(directory / name)
    assert len(run) > 1400
    for tensor, ours in zip(run, run.statistics().tensors, strict=True):
        x = tensor.numpy()
        counts = x.size, np.isnan(x).sum(), np.isneginf(x).sum(), np.isposinf(x).sum()
        assert (ours.count, ours.nan_count, ours.negative_inf_count, ours.positive_inf_count) == counts, tensor
        extremes = np.fmin.reduce(x, None).item(), np.fmax.reduce(x, None).item()
        assert (ours.min, ours.max) == pytest.approx(extremes, rel=0, abs=0, nan_ok=True), tensor
        noise = 1e-12 * np.abs(x[np.isfinite(x)], dtype=float).max(initial=0)
        assert ours.mean == pytest.approx(x.mean(dtype=float), abs=noise, rel=1e-12, nan_ok=True), tensor


@pytest.mark.parametrize("name", ["nan", "fp16", "int8"])
def test_the_metrics_of_every_pair_are_numpys(directory, name):
    by_file = {
        (Path(each.file), each.slot): each for side in (name, "golden") for each in datadump.open_run(directory / side)
    }
    rows = [
        row for row in datadump.compare(directory / name, directory / "golden", metrics="all").tensors if row.metrics
    ]
    assert len(rows) > 1400
    for row in rows:
        a, g = (by_file[Path(side.file), side.slot].numpy().ravel() for side in (row.actual, row.golden))
        assert row.metrics.finite_count == (np.isfinite(a) & np.isfinite(g)).sum()
        if row.metrics.finite_count == 0:
            continue
        with np.errstate(all="ignore"):
            expected = metrics_of(a, g)
        # NumPy divides 0 by 0 for a constant tensor, for which docs/compare.md defines values.
        defined = {key: value for key, value in expected.items() if np.isfinite(value)}
        assert len(defined) >= len(expected) - 3
        ours = {key: getattr(row.metrics, key) for key in defined}
        assert ours == pytest.approx(defined, rel=1e-7, abs=1e-12), (row.op_name, row.slot)
