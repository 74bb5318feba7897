"""The HTML reports, in a real browser."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

from helpers.craft import TIME, classic
from helpers.device import f16, f32, normal

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")

HOSTILE = ["</script><img src=x onerror=\"document.title='run'\">", "=1+1", '@a,"b"', "<!--<script>", " -2"]

# What a script needs to act as a user would.
TOOLS = """
const texts = (selector) => [...document.querySelectorAll(selector)].map((each) => each.textContent);
const column = (n) => texts(`#tensors > tbody > tr > td:nth-child(${n + 1})`);
const click = (text) => [...document.querySelectorAll("button")].find((each) => each.textContent === text).click();
const enter = (id, value, event) => Object.assign(byId(id), { value }).dispatchEvent(new Event(event));
const pixels = (canvas) => canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
const seen = { title: document.title, images: document.images.length, cards: texts(".card h3") };
seen.left_out = byId("left-out").textContent;
"""


def visit(page, script=""):
    """What `script` leaves in `seen`."""
    text = page.read_text()
    assert not re.search(r"https?:|<link|<img", text)
    end = "document.body.replaceChildren(JSON.stringify(seen));"
    page.write_text(text.replace("</body>", f"<script>{TOOLS}{script}{end}</script></body>"))
    browser = ["chromium", "--headless", "--no-sandbox", "--disable-gpu", f"--user-data-dir={page.parent / 'profile'}"]
    browser += ["--disable-background-networking", "--window-size=1200,900", "--dump-dom", page.as_uri()]
    document = subprocess.run(browser, capture_output=True, text=True, timeout=120, check=True).stdout
    return json.loads(html.unescape(re.search(r"<body>(.*)</body>", document, re.DOTALL)[1]))


def write_runs(tree, golden, names, outputs_each, factors):
    ramp = np.arange(16, dtype=np.float32)
    for number, name in enumerate(names):
        outputs = [ramp] * outputs_each
        golden.put(f"Op.{number}.1.1.{TIME + number}", classic(outputs=outputs, name=name))
        outputs[3] = ramp * np.float32(factors.get(number, 1))
        tree.put(f"Op.{number}.1.1.{TIME + number}", classic(outputs=outputs, name=name))


def test_a_table_of_ten_thousand_rows(cli, tree, golden, tmp_path):
    write_runs(tree, golden, HOSTILE + [f"op_{each}" for each in range(5, 500)], 20, {0: 2, 400: 1000})
    cli("compare", tree, golden, "--html", tmp_path / "report.html", status=1)
    script = """
    seen.names = column(2);
    seen.nodes = document.querySelectorAll("*").length;
    seen.drawn = [...document.querySelectorAll("canvas")].map((canvas) => pixels(canvas).some(Boolean));
    click("Next"); seen.second_page = byId("range").textContent;
    click("Max error"); seen.worst = column(2)[0];
    enter("search", "OP_49 output.7", "input"); seen.found = byId("range").textContent;
    enter("search", "", "input"); enter("kind", "mismatch", "change"); seen.mismatches = column(2);
    const point = points.find((each) => each.text.startsWith("op_400 output.3"));
    const box = byId("plot").getBoundingClientRect();
    byId("plot").dispatchEvent(new MouseEvent("click", { clientX: box.left + point.x, clientY: box.top + point.y }));
    seen.details = texts(".details")[0];
    """
    seen = visit(tmp_path / "report.html", script)
    assert seen["title"] == f"First operator at fault: {HOSTILE[0]} (Op)"
    assert (seen["names"][::20], seen["images"], seen["left_out"]) == (HOSTILE, 0, "")
    assert seen["nodes"] < 2000
    assert seen["drawn"] == [True] * 6  # the plot, the map, and two histograms for each of two tensors
    assert (seen["second_page"], seen["found"]) == ("101 to 200 of 10000", "1 to 11 of 11")
    assert (seen["worst"], seen["mismatches"]) == ("op_400", ["op_400", HOSTILE[0]])
    assert "15 of 16 values outside the tolerance" in seen["details"]


def test_a_page_of_100000_tensors_is_small_and_keeps_what_matters(cli, tree, golden, tmp_path):
    write_runs(tree, golden, [f"{'scope/' * 20}{each}" for each in range(1000)], 100, {990: 2})
    cli("compare", tree, golden, "--html", tmp_path / "report.html", status=1)
    assert (tmp_path / "report.html").stat().st_size < 10 << 20
    seen = visit(
        tmp_path / "report.html", 'document.querySelector("#suspect-rows tr").click(); seen.open = texts("tr.open td");'
    )
    assert re.search(r"\d+ of 100000 tensors are left out", seen["left_out"])
    assert seen["open"][:2] == ["99003", "mismatch"]


def test_the_evidence_for_a_verdict(cli, device, tmp_path):
    for name, store in ("golden", f32), ("run", f16):
        d = device(name)
        x = d.ran("x", [], store(normal(16, 32)))
        y = store(np.tanh(x))
        y[:, 24] *= name == "golden"
        d.ran("reader", [d.ran("faulty", [x], y)], -y)
    cli("compare", "run", "golden", "--html", "report.html", status=1, cwd=tmp_path)
    script = """
    seen.suspect = texts("#suspect-rows tr:first-child td");
    seen.above_band = points.map((point) => point.value > point.band);
    const map = byId("map");
    const strip = (x) => map.getContext("2d").getImageData(x, 0, 1, map.height).data;
    const strong = [...Array(map.width).keys()].filter((x) => strip(x).some((value, i) => i % 4 === 3 && value > 128));
    seen.columns = [...new Set(strong.map((x) => Math.floor(((x + 0.5) * 32) / map.width)))];
    """
    seen = visit(tmp_path / "report.html", script)
    assert seen["cards"] == ["x", "faulty", "reader"]
    assert (seen["suspect"][0], seen["suspect"][-1]) == ("faulty", "made")
    assert (seen["above_band"], seen["columns"]) == ([False, True, False], [24])


def test_the_page_of_a_scan(cli, device, tmp_path):
    d = device("run")
    x = d.ran("x", [], f16([1, 300]))
    y = d.ran(HOSTILE[0], [x], x * x)
    d.ran("reader", [y, f16([0, -np.inf])], y - y)
    cli("scan", d, "--html", tmp_path / "scan.html", status=1)
    seen = visit(
        tmp_path / "scan.html", "seen.causes = column(1); seen.values = points.map((each) => String(each.value));"
    )
    assert (seen["title"], seen["images"]) == (f"First NaN or Inf: {HOSTILE[0]} (Op)", 0)
    assert seen["cards"] == ["x", HOSTILE[0], "reader"]
    assert seen["causes"] == ["made", "inherited", "harmless", "inherited"]
    assert seen["values"] == ["300", "Infinity", "Infinity"]


def test_the_rules_that_applied_are_shown(cli, device, tmp_path):
    for name, store, gain in ("golden", f32, 1), ("run", f16, 1.5):
        d, mask = device(name), store([0, -np.inf])
        d.ran("scale", [normal(64)], store(normal(64) * gain))
        d.ran("nan", [mask], mask * 0)
    script = 'seen.title = byId("explained").textContent; seen.cells = texts("#trace td");'
    cli("compare", tmp_path / "run", tmp_path / "golden", "--html", tmp_path / "compare.html", status=1)
    seen = visit(tmp_path / "compare.html", script)
    score = cli.json("compare", tmp_path / "run", tmp_path / "golden", status=1)["suspects"][0]["score"]
    assert seen["title"].endswith("output.0 of scale")
    assert (seen["cells"][-4], float(seen["cells"][-2])) == ("over_the_limit", pytest.approx(score, rel=0.01))
    assert seen["cells"][-1].startswith("A score above 1 is a fault")
    cli("scan", tmp_path / "run", "--html", tmp_path / "scan.html", status=1)
    assert visit(tmp_path / "scan.html", script)["cells"][:3] == ["given_mask", "", ""]
