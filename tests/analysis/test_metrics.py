"""The numbers and verdicts of `datadump compare`."""

import csv
import json
import math
import re
from pathlib import Path

import numpy as np
import pytest

from helpers.craft import Tensor
from helpers.reference import metrics_of

pytestmark = pytest.mark.sanitized

VECTORS = Path(__file__).parents[1] / "vectors/compare"
CASES = {case["id"]: case for case in json.loads((VECTORS / "manifest.json").read_text())["cases"]}

# Our value where msaccucmp is wrong: it finds no error against a golden tensor of zeros, and any two scalars parallel.
OURS = {
    "golden_zero:output:0": dict.fromkeys(["AccumulatedRelativeError", "MaxRelativeError", "MeanRelativeError"], "NaN")
    | {"RelativeEuclideanDistance": "inf"},
    "scalar:output:0": {"CosineSimilarity": "-1"},
}
# One NaN or Inf makes all of its metrics so. Ours are over the finite pairs, beside these counts.
COUNTED = {"has_nan:output:0": "NanCount", "has_inf:output:0": "InfCount"}


def run_case(cli, case, directory):
    cli(*case["msaccucmp_args"], "-out", directory, cwd=VECTORS, status=1)
    [result] = directory.glob("result_" + "[0-9]" * 14 + ".csv")
    return {row["TensorIndex"]: row for row in csv.DictReader(result.read_text().splitlines())}


def numbers(cell):
    return [float(each) for each in re.split(r"[(),;]+", cell) if each]


@pytest.mark.parametrize("name", ["classic", "nano", "golden"])
def test_vector(cli, name, tmp_path):
    ours = run_case(cli, CASES[name], tmp_path)
    reader = csv.DictReader((VECTORS / CASES[name]["expected"]).read_text().splitlines())
    columns = reader.fieldnames[reader.fieldnames.index("CosineSimilarity") : -1]
    for expected in reader:
        index = expected["TensorIndex"]
        if index == "NaN":  # an operator with one side only, or the graph's Data, whose golden tensor serves an input
            alone = expected["GroundTruth"] if expected["NPUDump"] == "*" else expected["NPUDump"]
            assert alone == "data" or ours[f"{alone}:output:0"]["Verdict"] == "unpaired"
        elif index in COUNTED:
            assert int(ours[index][COUNTED[index]]) > 0
            assert ours[index]["Verdict"] == "mismatch"
            assert all(math.isfinite(each) for column in columns for each in numbers(ours[index][column]))
        else:
            for column in columns:
                wanted = numbers(OURS.get(index, {}).get(column, expected[column]))
                relative, absolute = (1e-6, 1e-3) if column == "StandardDeviation" else (1e-4, 2e-6)
                np.testing.assert_allclose(
                    numbers(ours[index][column]), wanted, relative, absolute, err_msg=index + column
                )


def test_the_planted_fault_of_the_golden_vector_is_the_one_named(cli):
    result = cli.json("compare", "run", "npy", "--graph", "graph.json", cwd=VECTORS / "golden", status=1)
    assert (result["culprit"]["op_name"], result["culprit"]["slot"]) == ("split", "output.1")


def test_vector_with_an_nhwc_original(cli, tmp_path):
    row = run_case(cli, CASES["nhwc_origin"], tmp_path)["act:output:0"]
    for column, value in CASES["nhwc_origin"]["expected_metrics"]["act:output:0"].items():
        assert float(row[column]) == pytest.approx(value, rel=1e-4, abs=2e-6)


@pytest.fixture
def judged(cli, tree, golden):
    """Compares two tensors, and returns the row."""

    def judge(actual, expected, verdict, *flags):
        files = tree.add("op", outputs=[actual]), golden.add("op", outputs=[expected])
        [row] = cli.json("compare", *files, *flags, status=int(verdict != "match"))["tensors"]
        assert row["verdict"] == verdict
        return row

    return judge


@pytest.mark.parametrize("size", [7, 1031, 70_001])
@pytest.mark.parametrize("types", ["float16 float32", "float64 float64", "int8 int64", "int32 float16"])
def test_metrics_are_those_of_numpy_in_double(judged, types, size):
    random = np.random.RandomState(size)
    a, g = (np.clip(random.standard_normal(size) * 20, -100, 100).astype(each) for each in types.split())
    for array in a, g:
        if array.dtype.kind == "f":
            array[random.randint(0, size, 2)] = np.nan, -np.inf
    row = judged(a, g, "mismatch", "--metrics", "all", "--rtol", 0.5, "--atol", 3)
    expected = metrics_of(a, g)
    assert {key: row["metrics"][key] for key in expected} == pytest.approx(expected, rel=1e-9)
    assert row["mismatch_count"] == (~np.isclose(a.astype(float), g.astype(float), 0.5, 3, equal_nan=True)).sum()


def test_a_tensor_of_several_stripes(judged):
    g = np.resize(np.arange(-120, 121, dtype=np.int8), 9_000_000)
    a = g.copy()
    a[[5, -1]] += np.int8([1, 2])
    row = judged(a.reshape(3, -1), g.reshape(3, -1), "mismatch")
    assert [each["at"] for each in row["worst"]] == [[2, 2_999_999], [0, 5]]
    assert row["metrics"]["mean_absolute_error"] == pytest.approx(3 / 9e6)


@pytest.mark.parametrize("scale", [np.float32(3e20), np.float32(1e-20), np.float64(1e300), np.float64(1e-300)])
def test_extreme_magnitudes(judged, scale):
    g = np.arange(1, 21, dtype=scale.dtype) * scale
    assert judged(g, g, "match")["metrics"]["cosine_similarity"] == 1
    metrics = judged(-g, g, "mismatch", "--metrics", "all")["metrics"]
    assert (metrics["cosine_similarity"], metrics["relative_euclidean_distance"]) == pytest.approx((-1, 2))
    assert metrics["golden_std"] / float(scale) == pytest.approx(np.arange(20).std())


def test_large_integers_and_imaginary_parts_count(judged):
    row = judged(np.int64([2**62 + 1]), np.int64([2**62]), "mismatch")
    assert (row["metrics"]["max_absolute_error"], row["worst"][0]["actual"]) == (1, 2**62 + 1)
    row = judged(np.complex64([1, 1 + 5j]), np.complex128([1, 1 - 9j]), "mismatch")
    assert row["worst"] == [{"at": [1], "actual": 5, "golden": -9}]
    assert (
        "complex64 cannot be compared with float32" in judged(np.complex64([1]), np.float32([1]), "mismatch")["reason"]
    )


def test_nan_and_inf_must_sit_at_the_same_places(judged):
    g = np.float32([1, np.nan, np.inf, -np.inf])
    assert judged(g, g, "match")["metrics"]["golden_inf_count"] == 2
    assert judged(g[[0, 1, 3, 2]], g, "mismatch", "--atol", 1e9)["metrics"]["misplaced_count"] == 2
    assert judged(g[[1, 0, 2, 3]], g, "mismatch")["metrics"]["cosine_similarity"] == "NaN"


def test_default_tolerances_follow_the_coarser_type(judged):
    g = np.random.RandomState(0).standard_normal(5000).astype(np.float32)
    judged(g.astype(np.float16), g, "match")
    judged(g.astype(np.float16).astype(np.float32), g, "mismatch")
    judged(Tensor((g.view(np.uint32) >> 16).astype(np.uint16), dtype="bfloat16"), g, "match")
    judged(np.zeros(5000, np.float16), g * np.float32(1e-9), "match")  # float16 has nothing between
    for dtype in np.float16, np.float32, np.int32:
        judged((g * 10).astype(dtype) * dtype(1000), (g * 10).astype(dtype), "mismatch")
    judged((g * 1.03).astype(np.float16), g, "mismatch")  # no element is far off, but all of them are a little
    one_wrong = g.astype(np.float16)
    one_wrong[77] += 0.5
    assert [each["at"] for each in judged(one_wrong, g, "mismatch")["worst"]] == [[77]]


def test_tolerances_from_flags(judged, cli):
    g = np.float32([100, 0])
    judged(g + np.float32(1), g, "match", "--atol", 1)
    judged(g + np.float32(1), g, "mismatch", "--atol", 0.9, "--rtol", 0.1)
    judged(g + np.float32(1), g, "match", "--rtol", 0.1)  # a tenth of the root mean square is allowed at 0
    for bad in "-1", "nan", "1,5":
        assert "is not a number of 0 or more" in cli("compare", "a", "b", f"--rtol={bad}", status=2).stderr


def test_tensors_without_established_values_are_compared_by_their_bytes(judged):
    def packed(last):
        return Tensor(np.uint8([1, 2, last]), dtype="float6_e3m2", shape=(4,))

    assert "its bytes are compared" in judged(packed(3), packed(3), "match")["reason"]
    judged(packed(3), packed(4), "mismatch")
    judged(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.float16), "match", "--metrics", "all")
