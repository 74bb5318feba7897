// Charts on a canvas.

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

// Now, and whenever the size or the colours change.
function keepDrawn(draw) {
  addEventListener("resize", draw);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
  draw();
}

// One value for each point along a run. The scale is logarithmic, with a line of its own for 0 and one for infinity.
// A point is { value, band, tone, text, onclick }; a mark is { point, from, label }; a limit is { value, label }.
function plotRun(points, { zero, infinity, mark, limit }) {
  const canvas = byId("plot");
  const powers = [...points.map((point) => point.value), limit?.value].map(Math.log10).filter(Number.isFinite).sort((a, b) => a - b);
  const high = Math.ceil((powers.at(-1) ?? 0) + 0.3);
  const low = Math.max(high - 14, Math.floor(Math.min(powers[0] ?? 0, high - 2)));

  keepDrawn(() => {
    const { pen, width, height } = surface(canvas);
    const [left, right, top, bottom] = [78, width - 10, 10, height - 10];
    const step = (right - left) / points.length;
    const share = (value) => Math.min(1, Math.max(0, (high - Math.log10(value)) / (high - low)));
    const y = (value) => (value === Infinity ? top : value === 0 ? bottom : top + 24 + share(value) * (bottom - top - 48));
    points.forEach((point, i) => Object.assign(point, { x: left + (i + 0.5) * step, y: y(point.value) }));

    pen.fillStyle = colour("band");
    pen.beginPath();
    for (const { x, band } of points.filter((point) => point.band)) pen.rect(x - step / 2, y(band), step, bottom - y(band));
    pen.fill();

    const ticks = [[Infinity, infinity], [0, zero]];
    for (let power = high; power >= low; power -= Math.ceil((high - low) / 7)) ticks.push([10 ** power, `1e${power}`]);
    Object.assign(pen, { textAlign: "right", textBaseline: "middle" });
    for (const [value, label] of ticks) {
      pen.fillStyle = colour("line");
      pen.fillRect(left, y(value), right - left, 1);
      pen.fillStyle = colour("quiet");
      pen.fillText(label, left - 8, y(value));
    }
    if (limit) {
      pen.fillStyle = colour("unpaired");
      pen.fillRect(left, y(limit.value), right - left, 1);
      pen.fillText(limit.label, right, y(limit.value) - 8);
    }

    // Findings come last, so that nothing covers them, and are square, so that colour is not all that tells.
    const radius = points.length > 2000 ? 1.3 : points.length > 300 ? 2 : 3;
    for (const tone of ["harmless", "match", "mismatch"]) {
      pen.fillStyle = colour(tone);
      for (const point of points.filter((each) => each.tone === tone)) {
        pen.beginPath();
        if (tone === "mismatch") pen.rect(point.x - radius, point.y - radius, 2 * radius, 2 * radius);
        else pen.arc(point.x, point.y, radius, 0, 2 * Math.PI);
        pen.fill();
      }
    }
    if (mark?.point) drawMark(pen, mark, y(mark.from), mark.point.x > (left + right) / 2);
  });

  const pointAt = (event) => {
    const distance = (point) => Math.hypot(point.x - event.offsetX, point.y - event.offsetY);
    const nearest = points.reduce((best, point) => (distance(point) < distance(best) ? point : best), points[0]);
    return nearest && distance(nearest) < 20 ? nearest : null;
  };
  canvas.onclick = (event) => pointAt(event)?.onclick?.();
  canvas.onmousemove = (event) => (byId("pointed").textContent = pointAt(event)?.text ?? "\u00a0");
}

// A ring around the point, and a line from where it jumped.
function drawMark(pen, { point, label }, fromY, labelsLeft) {
  Object.assign(pen, { strokeStyle: colour("mismatch"), lineWidth: 1.5, font: "600 12px system-ui, sans-serif", textAlign: labelsLeft ? "right" : "left" });
  pen.beginPath();
  pen.arc(point.x, point.y, 7, Math.PI / 2, 2.5 * Math.PI);
  pen.lineTo(point.x, Math.max(fromY, point.y + 7));
  pen.stroke();
  const at = [point.x + (labelsLeft ? -12 : 12), 22]; // between the two top lines, where no point can be
  pen.fillStyle = colour("quiet");
  pen.fillRect(point.x - 0.5, 16, 1, Math.max(0, point.y - 23));
  Object.assign(pen, { strokeStyle: colour("page"), lineWidth: 4, fillStyle: colour("mismatch") });
  pen.strokeText(label, ...at);
  pen.fillText(label, ...at);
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

// `most` is the value of the strongest colour. An infinite cell has a colour of its own.
function drawHeatMap(canvas, { rows, columns, cells }, most) {
  const { pen, width, height } = surface(canvas);
  const edge = (index, count, length) => Math.round((index * length) / count);
  cells.map(Number).forEach((value, i) => {
    const [row, column] = [Math.floor(i / columns), i % columns];
    const [x, y] = [edge(column, columns, width), edge(row, rows, height)];
    pen.fillStyle = colour(value === Infinity ? "error" : "mismatch");
    pen.globalAlpha = value === Infinity ? 1 : value / (most || 1);
    pen.fillRect(x, y, edge(column + 1, columns, width) - x, edge(row + 1, rows, height) - y);
  });
}
