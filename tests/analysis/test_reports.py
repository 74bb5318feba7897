"""The CSV file, and reports that cannot be written."""

import csv

import numpy as np

HOSTILE = ["</script><img src=x onerror=\"document.title='run'\">", "=1+1", '@a,"b"', "<!--<script>", " -2"]


def test_csv_cells_stay_text_and_numbers_stay_numbers(cli, tree, golden, tmp_path):
    for name in HOSTILE:
        tree.add(name, outputs=[np.float64([-1 / 3])], type="+T")
        golden.add(name, outputs=[np.float64([2e-8])])
    cli("compare", tree, golden, "--csv", tmp_path / "a.csv", "--metrics", "cosinesimilarity,1", status=1)
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    assert [row["TensorIndex"] for row in rows[1:3]] == ["'=1+1:output:0", '\'@a,"b":output:0']
    assert {(row["OpType"], row["CosineSimilarity"]) for row in rows} == {("'+T", "-1")}
    assert float(rows[0]["MaxAbsoluteError"]) == 1 / 3 + 2e-8
    assert "MeanAbsoluteError" not in rows[0]


def test_a_report_that_cannot_be_written_is_status_2(cli, tree):
    file = tree.add("op", outputs=[np.ones(2, np.float32)])
    for flag in "--csv", "--html":
        assert f"cannot write {file}/report" in cli("compare", file, file, flag, file / "report", status=2).stderr
    assert f"cannot write {file}/report" in cli("scan", file, "--html", file / "report", status=2).stderr
