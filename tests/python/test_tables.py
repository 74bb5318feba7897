"""Results in pandas and Arrow."""

import numpy as np
import pytest

import datadump
from helpers.craft import Tensor
from helpers.jobs import record_job

pandas = pytest.importorskip("pandas", reason="tools/dev test-extras installs it")
pyarrow = pytest.importorskip("pyarrow", reason="tools/dev test-extras installs it")


def test_every_result_loads_into_both(tmp_path):
    ranks, goldens = record_job(tmp_path / "run", 2, {1: (2, "norm")}), record_job(tmp_path / "golden", 2)
    run = datadump.open_run(ranks[1])
    for result, rows in [
        (run, 24),
        (run.statistics(), 24),
        (datadump.scan(run), 3),
        (datadump.scan(ranks), 4),
        (datadump.compare(run, goldens[1]), 24),
        (datadump.compare(ranks, goldens), 48),
    ]:
        frame, table = result.to_pandas(), result.to_arrow()
        assert (len(frame), list(frame.columns)) == (rows, table.column_names)
        assert frame.op_name.tolist() == table["op_name"].to_pylist()
        assert table["shape"].to_pylist() == [[4]] * rows
    frame = datadump.compare(ranks, goldens).to_pandas()
    assert frame[frame.verdict == "mismatch"].groupby("rank").op_name.first().to_dict() == {0: "sum", 1: "norm"}


def test_an_empty_result_has_the_same_schema(tmp_path):
    [clean], [bad] = record_job(tmp_path / "a", 1), record_job(tmp_path / "b", 1, {0: (0, "embed")})
    assert datadump.scan(clean).to_arrow().schema == datadump.scan(bad).to_arrow().schema
    assert datadump.scan(clean).to_pandas().nan_count.sum() == 0


def test_missing_and_huge_numbers_stay_exact(tree):
    tree.add("op", [Tensor(np.uint64([2**64 - 1]), address=2**64 - 8)], [np.float32([np.nan]), np.zeros(0)])
    summary = datadump.open_run(tree).statistics()
    frame, table = summary.to_pandas(), summary.to_arrow()
    assert frame.address.tolist() == table["address"].to_pylist() == [2**64 - 8, 0, 0]
    assert frame.step.isna().all()
    np.testing.assert_equal(table["max"].to_pylist(), [2.0**64, np.nan, None])
