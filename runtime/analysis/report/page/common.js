"use strict";
// What the pages of scan and compare share. Names come from files, so they only ever reach the page as text nodes.

const PAGE_SIZE = 100;
const report = JSON.parse(document.getElementById("data").textContent);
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
const paragraphs = (...lines) => lines.filter(Boolean).map((line) => element("p", {}, line));

function showHeader(paths, tone, ...finding) {
  byId("verdict").style.setProperty("--tone", `var(--${tone})`);
  byId("paths").textContent = paths;
  byId("headline").textContent = document.title = report.headline;
  byId("finding").append(...finding);
  byId("notes").append(...[...report.errors, ...report.notes].map((note) => element("li", {}, note)));
}

const scoreText = (score) => (score === null ? "" : score >= 1e6 ? "certain" : short(score, 3));

// The rules that applied to a tensor, with its score before and after each.
function traceTable(trace = []) {
  if (!trace.length) return element("p", { className: "quiet" }, "No rule applied.");
  const why = (id) => report.rules.find((each) => each.rule === id).summary;
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  const lines = trace.map((each) => line("td", [each.rule, scoreText(each.score_before), scoreText(each.score_after), why(each.rule)]));
  return element("table", { className: "trace" }, line("th", ["Rule", "Score before", "After", "Why"]), ...lines);
}

function showTrace(name, trace) {
  byId("rules").hidden = false;
  byId("explained").textContent = `The rules that applied to ${name}`;
  byId("trace").append(traceTable(trace));
}

// Three columns of cards. A card is { name, lines, tone, onclick }.
function showNeighbours(sources, subject, readers) {
  const card = ({ name, lines, tone, onclick = null }) =>
    element("div", { className: "card", style: `--tone: var(--${tone})`, onclick }, element("h3", { title: name }, name), ...paragraphs(...lines));
  const column = (cards, none) => element("div", {}, ...(cards.length ? cards.map(card) : [element("p", { className: "quiet" }, none)]));
  const arrow = () => element("span", { className: "arrow" }, "→");
  byId("neighbours").hidden = false;
  byId("graph").append(column(sources, "No dumped operator is known to feed it."), arrow(), column([subject]), arrow(), column(readers, "No dumped operator is known to read it."));
}

// The table of all rows, to filter and sort. Only one page of it is in the document, whatever the size of the run.
// A column is { title, value(row), isNumber, digits, tone(row) }.
class RowTable {
  constructor(rows, columns, kindOf, detailsOf) {
    Object.assign(this, { rows, columns, kindOf, detailsOf, sorted: columns[0], descending: false, open: null });
    for (const row of rows) row.words = columns.filter((each) => !each.isNumber).map((each) => each.value(row)).join(" ").toLowerCase();
    for (const column of columns) {
      column.header = element("th", { className: column.isNumber ? "number" : "" }, element("button", { onclick: () => this.sortBy(column) }, column.title));
      byId("tensors").tHead.rows[0].append(column.header);
    }
    byId("kind").append(...[...new Set(rows.map(kindOf))].map((kind) => element("option", { value: kind }, kind)));
    byId("search").oninput = byId("kind").onchange = () => this.arrange();
    byId("previous").onclick = () => this.show(this.page - 1);
    byId("next").onclick = () => this.show(this.page + 1);
    this.arrange();
  }

  sortBy(column) {
    this.descending = this.sorted === column ? !this.descending : Boolean(column.isNumber) && column !== this.columns[0];
    this.sorted = column;
    this.arrange();
  }

  arrange() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    const kind = byId("kind").value;
    const { value, isNumber } = this.sorted;
    const collator = new Intl.Collator("en", { numeric: true });
    // NaN counts as the largest number, and a row without the number comes last either way.
    const size = (row) => (value(row) === "NaN" ? Infinity : Number(value(row)));
    const rising = isNumber ? (a, b) => size(a) - size(b) || 0 : (a, b) => collator.compare(value(a), value(b));
    this.shown = this.rows.filter((row) => (!kind || this.kindOf(row) === kind) && words.every((word) => row.words.includes(word)));
    this.shown.sort((a, b) => (value(a) === undefined) - (value(b) === undefined) || (this.descending ? rising(b, a) : rising(a, b)));
    for (const { header } of this.columns) header.removeAttribute("aria-sort");
    this.sorted.header.setAttribute("aria-sort", this.descending ? "descending" : "ascending");
    this.show(0);
  }

  lines(row) {
    const cells = this.columns.map(({ value, isNumber, tone, digits }) => {
      const text = short(value(row), digits);
      return element("td", { className: isNumber ? "number" : (tone?.(row) ?? ""), title: text }, text);
    });
    const toggle = () => {
      this.open = this.open === row ? null : row;
      this.show(this.page);
    };
    const line = element("tr", { className: row === this.open ? "open" : "", onclick: toggle }, ...cells);
    if (row !== this.open) return [line];
    return [line, element("tr", { className: "open" }, element("td", { className: "details", colSpan: cells.length }, ...this.detailsOf(row)))];
  }

  show(page) {
    this.page = page;
    const first = page * PAGE_SIZE;
    const rows = this.shown.slice(first, first + PAGE_SIZE);
    byId("tensors").tBodies[0].replaceChildren(...rows.flatMap((row) => this.lines(row)));
    byId("range").textContent = rows.length ? `${first + 1} to ${first + rows.length} of ${this.shown.length}` : "no tensor matches";
    byId("previous").disabled = first === 0;
    byId("next").disabled = first + PAGE_SIZE >= this.shown.length;
  }

  reveal(row) {
    if (!row) return;
    byId("search").value = byId("kind").value = "";
    this.arrange();
    this.open = row;
    this.show(Math.floor(this.shown.indexOf(row) / PAGE_SIZE));
    document.querySelector("#tensors tr.open").scrollIntoView({ block: "center" });
  }
}

function sayWhatIsLeftOut(kept, elsewhere) {
  const left = report.row_count - report.rows.length;
  if (left) byId("left-out").textContent = `To keep this page small, ${left} of ${report.row_count} tensors are left out. It keeps ${kept}. ${elsewhere} has them all.`;
}
