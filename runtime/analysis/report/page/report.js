"use strict";
// Names come from files, so they only ever reach the page as text nodes.

const PAGE_SIZE = 100;
const report = JSON.parse(document.getElementById("data").textContent);
const rows = report.tensors;
const byId = (id) => document.getElementById(id);
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// JSON has no NaN or Infinity, so those arrive as strings.
function short(value, digits = 4) {
  if (typeof value !== "number") return value ?? "";
  if (Number.isInteger(value) && Math.abs(value) < 1e15) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(value) < 1e-3 || Math.abs(value) >= 1e6 ? rounded.toExponential() : String(rounded);
}

const shapeOf = (shape) => `[${shape.join(",")}]`;
const titleOf = (row) => `${row.op_name} ${row.slot}${row.place && `, ${row.place}`}`;

const varies = (key) => rows.some((row) => row[key] !== rows[0][key]);
const placeKeys = ["device", "model", "step", "occurrence"].filter(varies);
rows.forEach((row, index) => {
  row.index = index;
  row.place = placeKeys.filter((key) => row[key] !== null).map((key) => `${key} ${row[key]}`).join(", ");
  row.types = [...new Set([row.actual?.dtype, row.golden?.dtype])].filter(Boolean).join(" / ");
  row.words = [row.op_name, row.op_type, row.slot, row.place, row.types].join(" ").toLowerCase();
});

function worstElements(row) {
  if (!row.worst?.length) return "";
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const lines = row.worst.map((each) => line("td", [shapeOf(each.at), short(each.actual, 7), short(each.golden, 7)]));
  return element("table", {}, line("th", ["worst at", "run", "golden"]), ...lines);
}

function showVerdict() {
  const { mismatch, unpaired, error } = report.counts;
  byId("verdict").style.setProperty("--tone", `var(--${mismatch ? "mismatch" : error ? "error" : unpaired ? "unpaired" : "fine"})`);
  byId("paths").textContent = `${report.actual} against ${report.golden}`;
  byId("headline").textContent = document.title = report.headline;
  const counts = Object.entries(report.counts).filter(([, count]) => count);
  byId("counts").append(...counts.map(([kind, count]) => element("span", { className: kind }, `${count} ${kind}`)));
  byId("kind").append(...counts.map(([kind]) => element("option", { value: kind }, kind)));
  byId("notes").append(...[...report.errors.slice(0, 10), ...report.notes].map((note) => element("li", {}, note)));

  const blamed = rows[report.culprit_row ?? report.first_mismatch_row];
  if (!blamed) return;
  byId("finding").append(element("p", {}, report.explanation));
  byId("finding").append(element("p", {}, `${blamed.slot} ${shapeOf(blamed.shape)}: ${blamed.reason}`), worstElements(blamed));
  const first = rows[report.first_mismatch_row];
  if (first !== blamed) byId("finding").append(element("p", {}, `The first difference of all is in ${titleOf(first)}.`));
}

// A context in CSS pixels, sharp on any screen.
function surface(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  return { pen, width, height };
}

// The scale is logarithmic, with a line of its own below it for identical tensors and one above for NaN and Inf.
function plottedValue(row) {
  const distance = Number(row.judged_distance ?? NaN);
  if (row.verdict === "match") return Number.isNaN(distance) ? null : Math.log10(distance);
  if (row.verdict !== "mismatch") return null;
  return row.metrics?.misplaced_count || Number.isNaN(distance) ? Infinity : Math.log10(distance);
}

let points = [];

function drawPlot() {
  const { pen, width, height } = surface(byId("plot"));
  const [left, right, top, bottom] = [78, width - 10, 10, height - 10];
  const values = rows.map(plottedValue);
  const finite = values.filter(Number.isFinite);
  const high = Math.ceil(finite.reduce((a, b) => Math.max(a, b), -2));
  const low = Math.floor(finite.reduce((a, b) => Math.min(a, b), high - 2));
  const x = (index) => left + ((index + 0.5) / rows.length) * (right - left);
  const y = (value) => (value === Infinity ? top : value === -Infinity ? bottom : top + 24 + ((high - value) / (high - low)) * (bottom - top - 48));

  const ticks = [[Infinity, "NaN, shape"], [-Infinity, "identical"]];
  for (let power = high; power >= low; power -= Math.ceil((high - low) / 7)) ticks.push([power, `1e${power}`]);
  Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
  for (const [value, label] of ticks) {
    pen.fillStyle = colour("line");
    pen.fillRect(left, y(value), right - left, 1);
    pen.fillStyle = colour("quiet");
    pen.fillText(label, left - 8, y(value));
  }
  if (report.culprit_row !== null) {
    pen.fillStyle = colour("mismatch");
    pen.fillRect(x(report.culprit_row), top, 1, bottom - top);
  }

  points = rows.filter((row) => values[row.index] !== null).map((row) => ({ row, x: x(row.index), y: y(values[row.index]) }));
  const radius = rows.length > 2000 ? 1.3 : rows.length > 300 ? 2 : 3;
  // Mismatches come last, so that nothing covers them, and are square, so that colour is not all that tells.
  for (const verdict of ["match", "mismatch"]) {
    pen.fillStyle = colour(verdict);
    for (const point of points.filter((each) => each.row.verdict === verdict)) {
      pen.beginPath();
      if (verdict === "match") pen.arc(point.x, point.y, radius, 0, 2 * Math.PI);
      else pen.rect(point.x - radius, point.y - radius, 2 * radius, 2 * radius);
      pen.fill();
    }
  }
}

function rowAt(event) {
  const distance = (point) => Math.hypot(point.x - event.offsetX, point.y - event.offsetY);
  const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best), points[0]);
  return nearest && distance(nearest) < 20 ? nearest.row : null;
}

// Heights are logarithmic, so that a few stray elements still show.
function drawHistogram(canvas, series, labels) {
  const { pen, width, height } = surface(canvas);
  const floor = height - 14;
  const most = Math.max(1, ...series.flatMap(([histogram]) => histogram.counts));
  pen.globalAlpha = series.length > 1 ? 0.55 : 0.9;
  for (const [{ counts }, tone] of series) {
    pen.fillStyle = colour(tone);
    const step = width / counts.length;
    counts.forEach((count, bin) => pen.fillRect(bin * step, floor, step - 0.5, (-floor * Math.log1p(count)) / Math.log1p(most)));
  }
  Object.assign(pen, { globalAlpha: 1, fillStyle: colour("quiet") });
  pen.fillText(labels[0], 0, height - 2);
  pen.textAlign = "right";
  pen.fillText(labels[1], width, height - 2);
}

function drawHistograms() {
  byId("worst").hidden = !report.histograms.length;
  byId("histograms").replaceChildren();
  for (const { row: index, actual, golden, errors } of report.histograms) {
    const row = rows[index];
    const [ofValues, ofErrors] = [element("canvas", {}), element("canvas", {})];
    const key = element("span", {}, element("span", { className: "mismatch" }, "■ run "), element("span", { className: "match" }, "■ golden"));
    const charts = element("div", {}, key, element("span", { className: "quiet" }, "absolute error"), ofValues, ofErrors);
    byId("histograms").append(element("figure", {}, element("h3", { title: titleOf(row) }, titleOf(row)), charts));
    drawHistogram(ofValues, [[golden, "match"], [actual, "mismatch"]], [short(actual.low, 3), short(actual.high, 3)]);
    drawHistogram(ofErrors, [[errors, "quiet"]], [`≤1e${errors.low}`, `1e${errors.high}`]);
  }
}

const metric = (key) => (row) => row.metrics?.[key];
const COLUMNS = [
  { title: "#", value: (row) => row.index, isNumber: true },
  { title: "Verdict", value: (row) => row.verdict, isVerdict: true },
  { title: "Operator", value: (row) => row.op_name },
  { title: "Type", value: (row) => row.op_type },
  { title: "Slot", value: (row) => row.slot },
  ...(placeKeys.length ? [{ title: "Place", value: (row) => row.place }] : []),
  { title: "Data type", value: (row) => row.types },
  { title: "Shape", value: (row) => shapeOf(row.shape) },
  { title: "Distance", value: metric("relative_euclidean_distance"), isNumber: true },
  { title: "Cosine", value: metric("cosine_similarity"), isNumber: true, digits: 7 },
  { title: "Max error", value: metric("max_absolute_error"), isNumber: true },
  { title: "Outside", value: (row) => row.mismatch_count, isNumber: true },
];

// Only one page of rows is in the document, so its size does not grow with the run's.
const view = { column: COLUMNS[0], descending: false, shown: rows, page: 0, open: null };

function details(row) {
  const lines = [row.reason, row.actual && `run: ${row.actual.file}`, row.golden && `golden: ${row.golden.file} ${row.golden.slot ?? ""}`];
  const numbers = Object.entries(row.metrics ? { ...row.metrics, rtol: row.rtol, atol: row.atol } : {});
  lines.push(numbers.map(([key, value]) => `${key.replaceAll("_", " ")} ${short(value, 7)}`).join(" · "));
  const content = [...lines.filter(Boolean).map((line) => element("p", {}, line)), worstElements(row)];
  return element("tr", { className: "open" }, element("td", { className: "details", colSpan: COLUMNS.length }, ...content));
}

function drawTable() {
  const first = view.page * PAGE_SIZE;
  const page = view.shown.slice(first, first + PAGE_SIZE);
  const lines = page.flatMap((row) => {
    const cells = COLUMNS.map(({ value, isNumber, isVerdict, digits }) => {
      const text = short(value(row), digits);
      return element("td", { className: isNumber ? "number" : isVerdict ? row.verdict : "", title: isVerdict ? row.reason : text }, text);
    });
    const toggle = () => {
      view.open = view.open === row ? null : row;
      drawTable();
    };
    const line = element("tr", { className: row === view.open ? "open" : "", onclick: toggle }, ...cells);
    return row === view.open ? [line, details(row)] : [line];
  });
  byId("tensors").tBodies[0].replaceChildren(...lines);
  byId("range").textContent = page.length ? `${first + 1} to ${first + page.length} of ${view.shown.length}` : "no tensor matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE_SIZE >= view.shown.length;
}

const collator = new Intl.Collator("en", { numeric: true });

function arrange() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const verdict = byId("kind").value;
  const { value, isNumber } = view.column;
  // NaN counts as the largest number, and a row without the number comes last either way.
  const size = (row) => (value(row) === "NaN" ? Infinity : Number(value(row)));
  const rising = isNumber ? (a, b) => size(a) - size(b) || 0 : (a, b) => collator.compare(value(a), value(b));
  view.shown = rows.filter((row) => (!verdict || row.verdict === verdict) && words.every((word) => row.words.includes(word)));
  view.shown.sort((a, b) => (value(a) === undefined) - (value(b) === undefined) || (view.descending ? rising(b, a) : rising(a, b)));
  view.page = 0;
  for (const { header } of COLUMNS) header.removeAttribute("aria-sort");
  view.column.header.setAttribute("aria-sort", view.descending ? "descending" : "ascending");
  drawTable();
}

function reveal(row) {
  byId("search").value = byId("kind").value = "";
  arrange();
  Object.assign(view, { open: row, page: Math.floor(view.shown.indexOf(row) / PAGE_SIZE) });
  drawTable();
  document.querySelector("#tensors tr.open").scrollIntoView({ block: "center" });
}

function turnPage(by) {
  view.page += by;
  drawTable();
}

for (const column of COLUMNS) {
  const sort = () => {
    view.descending = view.column === column ? !view.descending : Boolean(column.isNumber) && column !== COLUMNS[0];
    view.column = column;
    arrange();
  };
  column.header = element("th", { className: column.isNumber ? "number" : "" }, element("button", { onclick: sort }, column.title));
  byId("tensors").tHead.rows[0].append(column.header);
}
byId("search").oninput = byId("kind").onchange = arrange;
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);
byId("plot").onclick = (event) => rowAt(event) && reveal(rowAt(event));
byId("plot").onmousemove = (event) => {
  const row = rowAt(event);
  byId("pointed").textContent = row ? `${titleOf(row)}: ${row.reason || row.verdict}` : "\u00a0";
};

function drawCharts() {
  drawPlot();
  drawHistograms();
}
addEventListener("resize", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);

showVerdict();
arrange();
drawCharts();
