"""The CSV file, and the HTML page in a real browser."""

import csv
import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from support.craft import TIME, classic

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


# Acts as a user would, and leaves what it saw in the page.
VISIT = """<script>
const column = (n) => [...document.querySelectorAll("#tensors > tbody > tr")].map((row) => row.cells[n]?.textContent);
const click = (text) => [...document.querySelectorAll("button")].find((each) => each.textContent === text).click();
const enter = (id, value, event) => Object.assign(byId(id), { value }).dispatchEvent(new Event(event));
const inked = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.some(Boolean);
const seen = { title: document.title, names: column(2), images: document.images.length };
seen.nodes = document.querySelectorAll("*").length;
seen.drawn = [...document.querySelectorAll("canvas")].map(inked);
click("Next"); seen.second_page = byId("range").textContent;
click("Max error"); seen.worst = column(2)[0];
enter("search", "OP_49 output.7", "input"); seen.found = byId("range").textContent;
enter("search", "", "input"); enter("kind", "mismatch", "change"); seen.mismatches = column(2);
const point = points.find((each) => each.row.op_name === "op_400" && each.row.reason);
const box = byId("plot").getBoundingClientRect();
byId("plot").dispatchEvent(new MouseEvent("click", { clientX: box.left + point.x, clientY: box.top + point.y }));
seen.details = document.querySelector(".details").textContent;
document.body.replaceChildren(JSON.stringify(seen));
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_page_with_ten_thousand_rows(cli, tree, golden, tmp_path):
    ramp = np.arange(16, dtype=np.float32)
    for number, name in enumerate(HOSTILE + [f"op_{each}" for each in range(5, 500)]):
        outputs = [ramp] * 20
        golden.put(f"Op.{number}.1.1.{TIME + number}", classic(outputs=outputs, name=name))
        outputs[3] = ramp * np.float32({0: 2, 400: 1000}.get(number, 1))
        tree.put(f"Op.{number}.1.1.{TIME + number}", classic(outputs=outputs, name=name))
    page = tmp_path / "report.html"
    cli("compare", tree, golden, "--html", page, status=1)
    text = page.read_text()
    assert not re.search(r"https?:|<link|<img", text)

    page.write_text(text.replace("</body>", VISIT + "</body>"))
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={tmp_path / 'profile'}"]
    browser += ["--disable-background-networking", "--window-size=1200,900", "--dump-dom", page.as_uri()]
    document = subprocess.run(browser, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", document, re.DOTALL)[1]))
    assert seen["title"] == f"First operator at fault: {HOSTILE[0]} (Op)"
    assert (seen["names"][::20], seen["images"]) == (HOSTILE, 0)
    assert seen["nodes"] < 2000
    assert seen["drawn"] == [True] * 5  # the plot, and two histograms for each of two tensors
    assert (seen["second_page"], seen["found"]) == ("101 to 200 of 10000", "1 to 11 of 11")
    assert (seen["worst"], seen["mismatches"]) == ("op_400", ["op_400", HOSTILE[0]])
    assert "15 of 16 values outside the tolerance" in seen["details"]
