// The page of a scan.

const { rows, first } = report;
const TONES = { clean: "match", harmless: "harmless", finding: "mismatch", first: "mismatch" };
const causeOf = (row) => (row.harmless ? "harmless" : row.cause);
const reveal = (name) => () => table.reveal(rows.find((row) => row.op_name === name));

function showVerdict() {
  const finding = paragraphs(
    first?.explanation,
    first?.source && `Called at ${first.source}`,
    ...(first?.tensors ?? []),
    first?.file,
    !first && rows.some((row) => !row.harmless) && "But float16 reaches its limit of 65504, as on a chip that saturates.",
    report.overflows && `The device recorded overflows: ${report.overflows}. datadump scan lists them.`,
    report.unchecked_tensors && `Tensors that could not be checked: ${report.unchecked_tensors}.`,
  );
  showHeader(report.path, report.ok ? "fine" : "mismatch", ...finding);
}

function plotMagnitudes() {
  const points = report.points.map(([, value, state, name]) => ({
    value: state === "finding" || state === "first" ? Number(value) || Infinity : Number(value),
    state,
    tone: TONES[state],
    text: `${name}: up to ${short(value)}; ${state}`,
    onclick: reveal(name),
  }));
  const at = points.findIndex((point) => point.state === "first");
  const mark = first && { point: points[at], from: Number(first.sources[0]?.magnitude ?? points[at]?.value), label: first.op_name.slice(-60) };
  plotRun(points, { zero: "0", infinity: "Inf", mark, limit: { value: 65504, label: "float16 ends at 65504" } });
  return points;
}

function showFirst() {
  const card = (node) => ({
    name: node.op_name,
    lines: [`${node.op_type}, ${node.state}`, "magnitude" in node && `up to ${short(node.magnitude)}`],
    tone: node === first ? "mismatch" : "line",
    onclick: reveal(node.op_name),
  });
  showNeighbours(first.sources.map(card), card(first), first.readers.map(card));
  showTrace(first.op_name, first.trace);
}

rows.forEach((row, number) => (row.number = number));
const COLUMNS = [
  { title: "#", value: (row) => row.number, isNumber: true },
  { title: "Cause", value: causeOf, tone: (row) => (row.harmless ? "harmless" : "mismatch") },
  { title: "Operator", value: (row) => row.op_name },
  { title: "Type", value: (row) => row.op_type },
  { title: "Slot", value: (row) => row.slot },
  ...(rows.some((row) => row.place !== rows[0].place) ? [{ title: "Place", value: (row) => row.place }] : []),
  { title: "Data type", value: (row) => row.dtype },
  { title: "Shape", value: (row) => shapeOf(row.shape) },
  { title: "Values", value: (row) => row.values },
];

const table = new RowTable(rows, COLUMNS, causeOf, (row) => [...paragraphs(row.op_name, row.place, row.values), traceTable(row.trace)]);
byId("findings").hidden = !rows.length;
sayWhatIsLeftOut("the first that are not harmless", "--json");
showVerdict();
if (first) showFirst();
const points = plotMagnitudes();
