// Each kind of mark in Plotly's terms.

const SOLID_SHAPES = ["circle", "diamond", "square", "cross", "x", "circle-open", "diamond-open", "square-open"];
// Plotly's shapes of one size differ in their ink.
const EVENED = { triangle: 1.3, star: 1.2, square: 0.9 };
// Groups go last in the legend, or other entries would seem to come under their heading.
const HEADED = 2000;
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
  if (mark.kind === "cloud") return [...cloud(mark, panel, medium), ...outlines(mark)];
  if (mark.kind === "points") return layers(mark, Array.from(mark.at[0].keys())).map(([look, part]) => dots(look, panel, medium, part));
  if (mark.kind === "names") return [];
  const trace = { ...coordinates(panel, mark.at), ...legendOf(mark) };
  if (mark.kind === "bars" || mark.kind === "rows") {
    const stands = mark.kind === "bars";
    const text = mark.texts.length ? { text: mark.texts, textposition: "outside", cliponaxis: false, constraintext: "none" } : {};
    const words = (at) => mark.hovers[at] ?? rounded(mark.at[Number(stands)][at]);
    const bars = { type: "bar", orientation: stands ? "v" : "h", width: 0.75, textfont: { size: medium.isNarrow ? 9 : 11 } };
    return [{ ...trace, ...bars, ...text, ...featureHovers(mark, words), marker: { color: mark.color } }];
  }
  // Arrows are annotations. Their tips are here to be hovered, and to keep them in the frame.
  if (mark.kind === "arrows") return [{ ...trace, mode: "markers", opacity: 0, ...featureHovers(mark) }];
  const line = { color: mark.color, width: mark.size * PIXELS, dash: mark.kind === "limit" ? "dash" : "solid" };
  const hover = mark.features
    ? featureHovers(mark, (at) => `${mark.name || "loading"}: ${rounded(mark.at[1][at])}`)
    : { hoverinfo: mark.kind === "curve" ? "y" : "skip" };
  return [{ ...trace, mode: mark.kind === "curve" ? "lines+markers" : "lines", line, ...hover }];
}

const legendOf = (mark) => ({ name: plain(mark.name), legendgroup: mark.name, showlegend: Boolean(mark.name) });

/** The name of each point's feature, if it has one, and the `words` for it. */
function featureHovers(mark, words = () => "") {
  const lines = (at) => [mark.features ? cut(featureName(mark.features[at]), 80) : "", words(at)];
  const hovertext = Array.from(mark.at[0], (_, at) => lines(at).filter(Boolean).map(plain).join("<br>"));
  return { hovertext, hoverinfo: "text", meta: { features: mark.features && Array.from(mark.features) } };
}

/** The mark's `part` as pairs of a look and its points. Those outside a selection are faint, and below. */
function layers(mark, part) {
  if (!choice.selected || !mark.rows) return [[mark, part]];
  const selected = (choice.selected.rows ??= new Set(choice.selected.points.map((point) => ROWS.numbers[point])));
  const sides = [[], []];
  part.forEach((at) => sides[Number(selected.has(mark.rows[at]))].push(at));
  return [[{ ...mark, opacity: mark.opacity / 5, isFaint: true }, sides[0]], [{ ...mark, opacity: 0.9 }, sides[1]]];
}

/** `part` lists the mark's points to draw. */
function dots(mark, panel, medium, part) {
  const some = (values) => part.map((point) => values[point]);
  const isSolid = mark.at.length === 3, isMany = mark.at[0].length > STYLE.many;
  const rows = mark.rows && !medium.isPaper && some(mark.rows);
  const size = mark.size * PIXELS * (isSolid ? 0.55 : medium.isNarrow ? 0.85 : 1) * (EVENED[mark.shape.split("-")[0]] ?? 1);
  const symbol = !mark.isHollow ? mark.shape : isSolid ? "circle-open" : `${mark.shape}-open`;
  return {
    ...coordinates(panel, mark.at.map(some)),
    ...legendOf(mark),
    type: isSolid ? "scatter3d" : isMany && !medium.isPaper && hasWebGl() ? "scattergl" : "scatter",
    mode: "markers",
    marker: { color: faded(mark.color, mark.opacity), symbol, size, line: { width: mark.isHollow ? 1.2 : 0 } },
    hoverinfo: "skip",
    cliponaxis: false, // a T² or Q near 0 lies on the frame
    ...(rows && { customdata: rows, hovertext: rows.map(hoverOf), hoverinfo: "x+y+z+text" }),
    ...(mark.features && featureHovers(mark)),
  };
}

function cloud(mark, panel, medium) {
  const { scaled, grouped, shaped } = looks(), numbers = scaled?.scale.numbers;
  const groups = grouped?.grouping.groups ?? [{ ...mark }], shapes = shaped?.grouping.groups ?? [null];
  const parts = new Map();
  for (const point of POINTS.filter(shownTest())) {
    const code = scaled && !Number.isFinite(numbers[point]) ? -1 : (grouped?.grouping.codes[point] ?? 0);
    const shape = shaped?.grouping.codes[point] ?? 0, isHollow = Boolean(ROWS.is_supplementary?.[point]);
    const name = 2 * (code * shapes.length + shape) + isHollow;
    if (!parts.has(name)) parts.set(name, { code, shape, isHollow, part: [] });
    parts.get(name).part.push(point);
  }
  const least = Math.min(...groups.map((group) => group.size));
  // Small groups go on top.
  const drawn = [...parts.values()].sort((a, b) => b.part.length - a.part.length).flatMap(({ code, shape, isHollow, part }) => {
    const group = groups[code] ?? { ...mark, color: STYLE.slate };
    const look = { ...mark, color: group.color, opacity: group.opacity, size: (mark.size * group.size) / least, isHollow };
    look.shape = shapeOf(shapes[shape] ?? group, shaped ? shape : grouped ? code : 0, mark);
    if (scaled) Object.assign(look, { color: STYLE.slate, isScaled: code >= 0 });
    if (scaled || grouped || shaped) look.name = "";
    return layers(look, part);
  });
  const traces = drawn.sort(([a], [b]) => Boolean(b.isFaint) - Boolean(a.isFaint)).map(([look, part]) => {
    const trace = dots(look, panel, medium, part);
    if (look.isScaled && !look.isFaint) Object.assign(trace.marker, { color: part.map((at) => numbers[at]), coloraxis: "coloraxis" });
    return trace;
  });
  return [...traces, ...keys(mark, grouped, shaped)];
}

/** Plotly has fewer shapes in three dimensions. */
const shapeOf = (group, code, mark) => (mark.at.length === 3 ? SOLID_SHAPES[code % SOLID_SHAPES.length] : group.shape);

/** A trace without points, for the legend. */
const key = (name, style) => ({ x: [null], y: [null], name, legendgroup: name, showlegend: true, meta: { isKey: true }, ...style });

function keys(mark, grouped, shaped) {
  const solid = mark.at.length === 3 ? { type: "scatter3d", z: [null] } : {};
  const dot = (name, marker) => key(name, { ...solid, mode: "markers", marker: { ...marker, size: 9 } });
  const list = (column, markerOf) => {
    const at = ROWS.columns.indexOf(column);
    return [
      { ...dot(`<b>${plain(column.title)}</b>`, { color: "rgba(0,0,0,0)" }), legendgroup: `column ${at}`, legendrank: HEADED },
      ...column.grouping.groups.map((group, code) => ({
        ...dot(plain(group.name), markerOf(group, code)),
        legendrank: HEADED,
        legendgroup: `column ${at} ${code}`,
        meta: { isKey: true, column: at, code },
        visible: choice.hidden[at]?.includes(code) ? "legendonly" : true,
      })),
    ];
  };
  const hasOwnShapes = !shaped || shaped === grouped;
  const coloured = (g, code) => ({ color: g.color, symbol: hasOwnShapes ? shapeOf(g, code, mark) : "circle" });
  const dark = (g, code) => ({ color: STYLE.dark, symbol: shapeOf(g, code, mark) });
  return [
    ...(grouped ? list(grouped, coloured) : []),
    ...(hasOwnShapes ? [] : list(shaped, dark)),
    ...(ROWS.is_supplementary ? [dot("supplementary", { color: STYLE.dark, symbol: "circle-open" })] : []),
  ];
}
