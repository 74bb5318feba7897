// The page of a comparison.

const { rows, diagnosis } = report;
const rowsByNumber = new Map(rows.map((row) => [row.number, row]));
const hasPlaces = rows.some((row) => row.place !== rows[0].place || row.occurrence);
const placeOf = (row) => [row.place, row.occurrence && `occurrence ${row.occurrence}`].filter(Boolean).join(", ");
const titleOf = (row) => `${row.op_name} ${row.slot}${hasPlaces && placeOf(row) ? `, ${placeOf(row)}` : ""}`;
const reveal = (number) => () => table.reveal(rowsByNumber.get(number));

function errorText(error) {
  if (error === null) return "not compared";
  if (typeof error !== "number") return "unbounded";
  return error < 1e-4 || error >= 100 ? short(error, 2) : `${short(100 * error, 2)}%`;
}

function worstElements(row) {
  if (!row.worst) return "";
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const lines = row.worst.map((each) => line("td", [shapeOf(each.at), short(each.actual, 7), short(each.golden, 7)]));
  return element("table", {}, line("th", ["worst at", "run", "golden"]), ...lines);
}

function showVerdict() {
  const { unpaired, error } = report.counts;
  const subject = rowsByNumber.get(report.subject_row);
  const finding = paragraphs(report.explanation, diagnosis?.source && `Called at ${diagnosis.source}`, report.pattern_description, subject?.reason && `${subject.slot} ${shapeOf(subject.shape)}: ${subject.reason}`);
  const tone = report.cause ? "mismatch" : error ? "error" : unpaired || (report.followed && !report.ok) ? "unpaired" : "fine";
  showHeader(`${report.actual} against ${report.golden}`, tone, ...finding);
  const counts = Object.entries(report.counts).filter(([, count]) => count);
  byId("counts").append(...counts.map(([kind, count]) => element("span", { className: kind }, `${count} ${kind}`)));
}

function plotErrors() {
  const points = report.points.map(([number, error, band, tone]) => {
    const row = rowsByNumber.get(number);
    const explained = band === null ? "" : `; rounding explains up to ${errorText(band)}`;
    const text = `${row ? titleOf(row) : `tensor ${number}`}: off by ${errorText(error)}${explained}`;
    return { number, value: Number(error), band: Number(band), tone, text, onclick: reveal(number) };
  });
  const mark = diagnosis && {
    point: points.find((point) => point.number === report.subject_row),
    from: Number(diagnosis.input_error),
    label: `${diagnosis.subject.op_name.slice(-60)}: ${errorText(diagnosis.input_error)} → ${errorText(diagnosis.subject.error)}`,
  };
  plotRun(points, { zero: "identical", infinity: "NaN, shape", mark });
  return points;
}

function showSuspects() {
  byId("suspects").hidden = !report.suspects.length;
  report.suspects.forEach((suspect, i) => {
    const cause = suspect.cause ? `${suspect.cause}${suspect.heals ? ", heals" : ""}` : "rounding";
    const numbers = [errorText(suspect.input_error), errorText(suspect.output_error), scoreText(suspect.score)];
    const cells = [
      ...[suspect.op_name, suspect.op_type].map((text) => element("td", { title: text }, text)),
      ...numbers.map((text) => element("td", { className: "number" }, text)),
      element("td", { className: suspect.cause ? "mismatch" : "quiet" }, cause),
    ];
    byId("suspect-rows").append(element("tr", { onclick: reveal(report.suspect_rows[i]) }, ...cells));
  });
}

function showDiagnosis() {
  const card = (tone) => (node) => ({
    name: node.op_name,
    lines: [`${node.op_type}, ${node.slot}`, node.error === null ? "not compared" : `off by ${errorText(node.error)}`],
    tone,
    onclick: reveal(node.number),
  });
  if (!report.followed) showNeighbours(diagnosis.sources.map(card("line")), card("mismatch")(diagnosis.subject), diagnosis.readers.map(card("line")));

  const { map } = diagnosis;
  if (!map) return;
  const most = Math.max(0, ...map.cells.map(Number).filter(Number.isFinite));
  byId("where").hidden = false;
  byId("map-key").textContent =
    `${map.tensor_rows} rows of ${map.tensor_columns}, with the last axis across. Full red is an error of ${errorText(most)} of the ` +
    `tensor's root mean square${map.cells.includes("Infinity") ? "; violet is NaN or Inf" : ""}. Pattern: ${report.pattern}.`;
  keepDrawn(() => drawHeatMap(byId("map"), map, most));
}

function showFollowed({ in_run, in_reference, layers }) {
  const call = (tone) => ({ op_name, source }, i) =>
    element("li", {}, element("b", { className: i ? "" : tone }, op_name), element("div", { className: "quiet" }, source));
  byId("sides").hidden = !in_run.length;
  byId("in-run").append(...in_run.map(call("mismatch")));
  byId("in-reference").append(...in_reference.map(call("")));

  // In a long text, a cell is the worst of several tokens.
  const tokens = Math.max(0, ...layers.map((layer) => layer.scores.length));
  const each = Math.ceil(tokens / 128);
  const starts = Array.from({ length: Math.ceil(tokens / each) }, (_, i) => i * each);
  const cell = ({ name, scores }, start) => {
    const score = Math.max(-1, ...scores.slice(start, start + each));
    const node = element("td", { title: `${name}, token ${start}: ${score < 0 ? "no partner" : scoreText(score)}` });
    if (score >= 0) node.style.background = `var(--${score > 1 ? "mismatch" : "match"})`;
    node.style.opacity = score > 1 ? Math.min(1, 0.5 + Math.log10(score) / 3) : 0.1 + 0.25 * score;
    return node;
  };
  const header = starts.filter((_, i) => i % 8 === 0).map((start) => element("th", { colSpan: 8 }, String(start)));
  const lines = layers.map((layer) => element("tr", {}, element("th", {}, layer.name || "(the model)"), ...starts.map((start) => cell(layer, start))));
  byId("by-token").hidden = !layers.length;
  byId("layers").append(element("tr", {}, element("th", {}, "token"), ...header), ...lines);
}

function showHistograms() {
  byId("worst").hidden = !report.histograms.length;
  for (const { op_name, slot, actual, golden, errors } of report.histograms) {
    const [ofValues, ofErrors] = [element("canvas", {}), element("canvas", {})];
    const key = element("span", {}, element("span", { className: "mismatch" }, "■ run "), element("span", { className: "match" }, "■ golden"));
    const charts = element("div", {}, key, element("span", { className: "quiet" }, "absolute error"), ofValues, ofErrors);
    byId("histograms").append(element("figure", {}, element("h3", { title: op_name }, `${op_name} ${slot}`), charts));
    keepDrawn(() => {
      drawHistogram(ofValues, [[golden, "match"], [actual, "mismatch"]], [short(actual.low, 3), short(actual.high, 3)]);
      drawHistogram(ofErrors, [[errors, "quiet"]], [`≤1e${errors.low}`, `1e${errors.high}`]);
    });
  }
}

function details(row) {
  const sides = row.sides.map(([file, slot = ""], i) => file && `${i ? "golden" : "run"}: ${file} ${slot}`);
  const numbers = row.numbers?.map((value, i) => `${report.number_names[i]} ${short(value, 7)}`).join(" · ");
  return [...paragraphs(row.reason, ...sides, numbers), worstElements(row), row.trace ? traceTable(row.trace) : ""];
}

const numberColumn = (title, digits) => ({ title, value: (row) => row.numbers?.[report.number_names.indexOf(title.toLowerCase())], isNumber: true, digits });
const COLUMNS = [
  { title: "#", value: (row) => row.number, isNumber: true },
  { title: "Verdict", value: (row) => row.verdict, tone: (row) => row.verdict },
  { title: "Operator", value: (row) => row.op_name },
  { title: "Type", value: (row) => row.op_type },
  { title: "Slot", value: (row) => row.slot },
  ...(hasPlaces ? [{ title: "Place", value: placeOf }] : []),
  { title: "Data type", value: (row) => [...new Set(row.sides.map((side) => side[2]))].filter(Boolean).join(" / ") },
  { title: "Shape", value: (row) => shapeOf(row.shape) },
  numberColumn("Distance"),
  numberColumn("Cosine", 7),
  numberColumn("Max error"),
  numberColumn("Outside"),
];

const table = new RowTable(rows, COLUMNS, (row) => row.verdict, details);
sayWhatIsLeftOut("the suspects and the culprit's surroundings, and then those that differ", "--csv");
showVerdict();
showSuspects();
if (report.explained) showTrace(`${report.explained.slot} of ${report.explained.op_name}`, report.trace);
if (diagnosis) showDiagnosis();
if (report.followed) showFollowed(report.followed);
const points = plotErrors();
showHistograms();
