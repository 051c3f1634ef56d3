// Each kind of mark in Plotly's terms.

const SOLID_SHAPES = ["circle", "diamond", "square", "cross", "x", "circle-open", "diamond-open", "square-open"];
// Plotly's shapes of one size differ in their ink.
const EVENED = { triangle: 1.3, star: 1.2, square: 0.9 };
const hovers = new Map();

function hoverOf(row) {
  if (!hovers.has(row)) {
    const point = POINT_OF_ROW.get(row), others = ROWS.labels.filter((_, at) => at !== ROWS.naming);
    const lines = others.slice(0, 12).map(({ title, texts }) => `${title}: ${texts[point]}`);
    const all = point === undefined ? [`row ${row}`] : [nameOf(point), ...lines];
    hovers.set(row, all.map((line) => plain(cut(line, 80))).join("<br>"));
  }
  return hovers.get(row);
}

/** An opacity of its own would make each point a layer in a PDF. */
const faded = (color, opacity) => color + Math.round(255 * opacity).toString(16).padStart(2, "0");

/** Plotly would take a date that is a number to be in the reader's own time zone. */
const dateOf = (day) => new Date(Math.round(day * 864e5)).toISOString().slice(0, -1);
const onAxis = (axis, values) => (axis.scale === "date" ? Array.from(values, dateOf) : values);

function coordinates(panel, at) {
  return Object.fromEntries(at.map((values, index) => ["xyz"[index], onAxis(panel.axes[index], values)]));
}

function tracesOf(mark, panel, medium) {
  if (mark.kind === "cloud") return [...ellipses(mark), ...cloud(mark, panel, medium)];
  if (mark.kind === "points") return [dots(mark, panel, medium)];
  const named = { name: plain(mark.name), legendgroup: mark.name, showlegend: Boolean(mark.name) };
  const trace = { ...coordinates(panel, mark.at), ...named };
  if (mark.kind === "bars" || mark.kind === "rows") {
    const stands = mark.kind === "bars";
    const text = mark.texts.length ? { text: mark.texts, textposition: "outside", cliponaxis: false } : {};
    const bars = { type: "bar", orientation: stands ? "v" : "h", width: 0.75, hoverinfo: stands ? "y" : "x" };
    return [{ ...trace, ...bars, ...text, marker: { color: mark.color } }];
  }
  if (mark.kind === "names") return [];
  // Arrows are annotations. Their tips are here to be hovered, and to keep them in the frame.
  if (mark.kind === "arrows") {
    return [{ ...trace, mode: "markers", opacity: 0, hoverinfo: "text", hovertext: mark.texts.map(plain) }];
  }
  const line = { color: mark.color, width: mark.size * PIXELS, dash: mark.kind === "limit" ? "dash" : "solid" };
  const hoverinfo = mark.name && mark.kind !== "limit" ? "x+y" : "skip";
  return [{ ...trace, mode: mark.kind === "curve" ? "lines+markers" : "lines", line, hoverinfo }];
}

/** `part` lists the mark's points to draw; all of them if there is none. */
function dots(mark, panel, medium, part) {
  const some = (values) => (part ? part.map((point) => values[point]) : values);
  const isSolid = mark.at.length === 3, isMany = mark.at[0].length > STYLE.many;
  const rows = mark.rows && !medium.isPaper && Array.from(some(mark.rows));
  const size = mark.size * PIXELS * (isSolid ? 0.55 : medium.isNarrow ? 0.85 : 1) * (EVENED[mark.shape.split("-")[0]] ?? 1);
  return {
    ...coordinates(panel, mark.at.map(some)),
    type: isSolid ? "scatter3d" : isMany && !medium.isPaper && hasWebGl() ? "scattergl" : "scatter",
    mode: "markers",
    name: plain(mark.name),
    legendgroup: mark.name,
    showlegend: Boolean(mark.name),
    marker: { color: faded(mark.color, mark.opacity), symbol: mark.shape, size, line: { width: 0 } },
    ...(rows ? { customdata: rows, hovertext: rows.map(hoverOf), hoverinfo: "x+y+z+text" } : { hoverinfo: "skip" }),
  };
}

function cloud(mark, panel, medium) {
  const { scaled, grouped, shaped } = looks();
  const groups = grouped?.grouping.groups ?? [{ ...mark }], shapes = shaped?.grouping.groups ?? [null];
  const parts = new Map();
  for (let point = 0; point < mark.at[0].length; point++) {
    const isBlank = scaled && !Number.isFinite(scaled.scale.numbers[point]);
    const code = isBlank ? -1 : (grouped?.grouping.codes[point] ?? 0);
    const key = code * shapes.length + (shaped?.grouping.codes[point] ?? 0);
    if (!parts.has(key)) parts.set(key, { code, shape: key - code * shapes.length, part: [] });
    parts.get(key).part.push(point);
  }
  const least = Math.min(...groups.map((group) => group.size));
  // Small groups go on top.
  const traces = [...parts.values()].sort((a, b) => b.part.length - a.part.length).map(({ code, shape, part }) => {
    const group = groups[code] ?? { ...mark, color: STYLE.slate };
    const look = { ...mark, color: group.color, opacity: group.opacity, size: (mark.size * group.size) / least };
    look.shape = shapeOf(shapes[shape] ?? group, shaped ? shape : grouped ? code : 0, mark);
    const trace = dots(look, panel, medium, part);
    if (scaled && code >= 0) {
      Object.assign(trace.marker, { color: part.map((at) => scaled.scale.numbers[at]), coloraxis: "coloraxis" });
    }
    if (!grouped && !shaped) return trace;
    return { ...trace, showlegend: false, legendgroup: grouped ? `colour ${code}` : `shape ${shape}` };
  });
  return [...traces, ...keys(mark, grouped, shaped)];
}

/** Plotly has fewer shapes in three dimensions. */
const shapeOf = (group, code, mark) => (mark.at.length === 3 ? SOLID_SHAPES[code % SOLID_SHAPES.length] : group.shape);

/** Traces without points, for the legend. */
function keys(mark, grouped, shaped) {
  const empty = mark.at.length === 3 ? { type: "scatter3d", z: [null] } : {};
  const key = (name, legendgroup, marker) => ({
    ...empty, x: [null], y: [null], mode: "markers", name, legendgroup, marker: { ...marker, size: 9 }, showlegend: true,
  });
  const list = (column, role, markerOf) => [
    key(`<b>${plain(column.title)}</b>`, role, { color: "rgba(0,0,0,0)" }),
    ...column.grouping.groups.map((group, code) => key(plain(group.name), `${role} ${code}`, markerOf(group, code))),
  ];
  const hasOwnShapes = !shaped || shaped === grouped;
  const coloured = (g, code) => ({ color: g.color, symbol: hasOwnShapes ? shapeOf(g, code, mark) : "circle" });
  const dark = (g, code) => ({ color: STYLE.dark, symbol: shapeOf(g, code, mark) });
  return [...(grouped ? list(grouped, "colour", coloured) : []), ...(hasOwnShapes ? [] : list(shaped, "shape", dark))];
}

function ellipses(mark) {
  const { grouped, shaped, ringed } = looks();
  if (!choice.ellipses || !ringed || !mark.components.length) return [];
  const [a, b] = mark.components, turn = Array.from({ length: 91 }, (_, step) => (step * Math.PI) / 45);
  return ringed.grouping.groups.flatMap((group, code) => {
    const { centre, reach, correlations } = ringed.grouping.ellipses[code];
    const color = grouped ? group.color : STYLE.slate, lag = Math.acos(correlations[a][b]);
    const common = { showlegend: false, hoverinfo: "skip", legendgroup: `${grouped ? "colour" : "shape"} ${code}` };
    const outline = {
      x: turn.map((angle) => centre[a] + reach[a] * Math.cos(angle)),
      y: turn.map((angle) => centre[b] + reach[b] * Math.cos(angle + lag)),
      mode: "lines", fill: "toself", fillcolor: faded(color, 0.08), line: { color, width: 1 },
    };
    const symbol = !shaped || shaped === ringed ? group.shape : "circle";
    const marker = { color, symbol, size: 12, line: { color: "black", width: 1 } };
    const middle = { x: [centre[a]], y: [centre[b]], mode: "markers", marker, zorder: 1 };
    return group.is_real ? [{ ...common, ...outline }, { ...common, ...middle }] : [];
  });
}
