// A chart as Plotly's data and layout, for a medium: a screen of some width, paper or a file.

const LETTER = 6.6, LINE = 20; // about, in pixels
const LEAST_PANEL = 110;
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const TALLEST_ON_PAPER = 840; // a sheet of A4 or Letter, less a caption and a note

/** On two lines, and then smaller, where it is longer than its panel's side of `room` pixels. */
function titleOf(text, room) {
  const lines = LETTER * text.length > room ? text.split(/ (?=\(\S*$)/) : [text];
  const even = lines.length > 1 || LETTER * text.length <= room ? lines : wrapped(text, 0.6 * text.length);
  const size = Math.min(13, room / (0.6 * Math.max(...even.map((line) => line.length))));
  return { text: even.map(plain).join("<br>"), standoff: 8, font: { size } };
}

const wrapped = (text, letters) => text.match(new RegExp(`\\S.{0,${Math.floor(letters)}}(?=\\s|$)|\\S+`, "g")) ?? [];

/** Left to itself, Plotly may mark nothing but 0, which gives no scale. */
function fewTicks({ range, scale }, room) {
  if (!range || scale !== "linear" || range[0] * range[1] > 0) return { nticks: 4 };
  const far = range[1] >= -range[0] ? range[1] : range[0], mark = Number((0.68 * far).toPrecision(1));
  return { tickvals: room < 70 ? [0, mark] : [-mark, 0, mark] };
}

function axisLayout(axis, showsLabels, room = Infinity) {
  const range = axis.range && (axis.scale === "log" ? axis.range.map(Math.log10) : [...axis.range]);
  return {
    title: titleOf(showsLabels ? axis.title : "", room),
    type: axis.scale,
    visible: !axis.is_hidden,
    showticklabels: showsLabels,
    automargin: true,
    showline: true,
    linecolor: STYLE.slate,
    gridcolor: "#eeeeee",
    zeroline: Boolean(axis.has_zero_line),
    zerolinecolor: STYLE.grey,
    exponentformat: "e",
    minexponent: 6,
    ...(axis.scale === "date" ? {} : { hoverformat: ".6~g" }),
    ...(range && { range }),
    // Plotly would mark 20 and 0.2 alike, by a small 2.
    ...(axis.scale === "log" && { minorloglabels: "complete", nticks: range[1] - range[0] < 6 ? 4 : 8 }),
    ...(room < LEAST_PANEL && { ...fewTicks(axis, room), tickangle: 0, tickfont: { size: 9 } }),
    ...(axis.ticks && { tickvals: axis.ticks.map(([at]) => at), ticktext: axis.ticks.map(([, text]) => plain(text)) }),
  };
}

function plotOf(chart, medium) {
  const isSolid = chart.panels[0].axes.length === 3;
  const count = (side) => 1 + Math.max(...chart.panels.map((panel) => panel[side]));
  const tickWidth = LETTER * Math.max(4, ...(chart.panels[0].axes[1].ticks ?? []).map(([, text]) => text.length));
  // Panels that have no room side by side go on in further rows, but a sheet has no room for those.
  const room = Math.max(1, Math.floor((medium.width - tickWidth - 40) / LEAST_PANEL));
  const isStacked = !medium.isPaper && room < count("column");
  const columns = !isStacked ? count("column") : count("row") > 1 ? 1 : room;
  const rows = isStacked ? Math.ceil(chart.panels.length / columns) : count("row");
  const panels = chart.panels.map((panel, at) =>
    isStacked ? { ...panel, row: Math.floor(at / columns), column: at % columns } : panel);

  const natural = chart.size[1] * 96 * (chart.panels[0].has_equal_scales ? 1.05 : 0.9);
  const isTall = chart.panels[0].axes[1].ticks || rows > 1;
  const height = isStacked
    ? rows * Math.max(220, natural / count("row"))
    : isTall ? natural : Math.min(natural, medium.tallest ?? Infinity, Math.max(320, 1.05 * medium.width));
  const layout = {
    width: medium.width,
    height: medium.height ?? (medium.isPaper && !medium.isFile ? Math.min(height, TALLEST_ON_PAPER) : height),
    font: { family: "system-ui, sans-serif", size: 12, color: "#222222" },
    margin: isSolid ? { t: 0, r: 0, b: 0, l: 0 } : { t: 12, r: 12, b: 44, l: 44 },
    hovermode: "closest",
    barmode: "overlay",
    dragmode: isSolid ? "turntable" : medium.drag,
    annotations: [],
  };
  const data = [], listed = new Set();
  const gap = room < columns ? 8 : 24, gaps = [gap / medium.width, (isStacked ? 72 : 16) / layout.height];
  const heights = Array.from({ length: rows }, (_, row) => panels.find((panel) => panel.row === row).height ?? 1);
  const hasLegend = panels.some((panel) => panel.marks.some((mark) => mark.name || mark.kind === "cloud"));
  const free = [medium.width - tickWidth - 40 - (hasLegend && !medium.isNarrow ? 120 : 0), layout.height - (medium.isFile ? 120 : 60)];
  const share = (at, parts, gap) => {
    const edge = (index) => ((1 + gap) * sum(parts.slice(0, index))) / sum(parts);
    return [edge(at), Math.min(1, edge(at + 1) - gap)];
  };
  panels.forEach((panel, index) => {
    const suffix = index ? index + 1 : "", [x, y] = [`x${suffix}`, `y${suffix}`];
    for (const trace of panel.marks.flatMap((mark) => tracesOf(mark, panel, medium))) {
      const showlegend = trace.showlegend && !listed.has(trace.legendgroup);
      if (showlegend) listed.add(trace.legendgroup);
      const visible = medium.turnedOff.has(trace.legendgroup) ? "legendonly" : true;
      data.push({ visible, ...trace, showlegend, ...(isSolid ? {} : { xaxis: x, yaxis: y }) });
    }
    if (isSolid) return Object.assign(layout, { scene: sceneOf(panel, medium) });
    const top = panels.findIndex((other) => other.column === panel.column);
    const left = panels.findIndex((other) => other.row === panel.row);
    const domains = [share(panel.column, Array(columns).fill(1), gaps[0]), share(rows - 1 - panel.row, heights.toReversed(), gaps[1])];
    const rooms = domains.map(([start, stop], side) => (stop - start + gaps[side] / 2) * free[side]);
    layout[`xaxis${suffix}`] = {
      ...axisLayout(panel.axes[0], isStacked || panel.row === rows - 1, rooms[0]),
      domain: domains[0],
      anchor: y,
      ...(!isStacked && top !== index && { matches: `x${top ? top + 1 : ""}` }),
    };
    layout[`yaxis${suffix}`] = {
      ...axisLayout(panel.axes[1], !panel.column, rooms[1]),
      domain: domains[1],
      anchor: x,
      ...(left !== index && { matches: `y${left ? left + 1 : ""}` }),
      ...(panel.has_equal_scales && { scaleanchor: x }),
    };
    panel.axes.forEach((axis, side) => {
      const name = `${"xy"[side]}axis${suffix}`, range = medium.zoomOf(name);
      if (range) layout[name].range = [...range];
    });
  });
  addKeys(layout, data, medium, medium.width - tickWidth - 40);
  if (medium.isFile) addHeading(layout, chart.title, medium);
  return { data, layout, panels };
}

/** A file goes without the page, so it takes its title and its caption along. */
function addHeading(layout, title, { caption, width, height }) {
  const lines = wrapped(caption, width / 6.4), room = 24 + 14 * lines.length;
  const subtitle = { text: lines.map(plain).join("<br>"), font: { size: 11, color: STYLE.slate } };
  const place = { x: 0.02, xanchor: "left", y: 1 - 18 / (height ?? layout.height + room), yanchor: "bottom" };
  layout.title = { text: plain(title), font: { size: 14, weight: "bold" }, ...place, subtitle };
  layout.margin.t += room;
  if (!height) layout.height += room;
}

function sceneOf({ axes }, medium) {
  const sides = axes.map(({ range }) => range[1] - range[0]), longest = Math.max(...sides) / 1.25;
  return {
    ...Object.fromEntries(axes.map((axis, at) => [`${"xyz"[at]}axis`, { ...axisLayout(axis, true), nticks: 6 }])),
    aspectratio: Object.fromEntries(sides.map((side, at) => ["xyz"[at], side / longest])),
    camera: { eye: medium.eye, center: { x: 0, y: 0, z: -0.15 } },
  };
}

/** Where the page is narrow, the legend and the colour bar go below, and the figure grows. They are as wide as the `frame`. */
function addKeys(layout, data, medium, frame) {
  const names = data.filter((trace) => trace.showlegend).map((trace) => trace.name.replace(/<.*?>/g, ""));
  const scaled = data.some((trace) => trace.marker?.coloraxis) && looks().scaled;
  const isBelow = medium.isNarrow || names.length * LINE > layout.height * (scaled ? 0.4 : 1);
  const across = Math.max(1, Math.floor(frame / (50 + LETTER * Math.max(...names.map((n) => n.length)))));
  const legendRoom = isBelow && names.length ? 12 + LINE * Math.ceil(names.length / across) : 0;
  const barRoom = scaled && medium.isNarrow ? 76 : 0;
  if (!medium.height) layout.height += legendRoom + barRoom;
  layout.margin.b += legendRoom + barRoom;
  layout.showlegend = names.length > 0;
  const hasLines = data.some((trace) => trace.showlegend && trace.line);
  layout.legend = { itemsizing: hasLines ? "trace" : "constant", tracegroupgap: 0, traceorder: "normal", itemdoubleclick: false };
  if (isBelow) {
    const y = legendRoom / layout.height;
    Object.assign(layout.legend, { orientation: "h", yref: "container", y, yanchor: "top", x: 0, maxheight: legendRoom + LINE });
  }
  if (!scaled) return;
  const ticks = scaled.scale.ticks?.filter((_, at) => !medium.isNarrow || at % 2 === 0);
  const colorbar = {
    title: { text: plain(scaled.title), side: medium.isNarrow ? "top" : "right" },
    thickness: 12,
    outlinewidth: 0,
    ...(ticks && { tickvals: ticks.map(([at]) => at), ticktext: ticks.map(([, text]) => text) }),
    ...(medium.isNarrow
      ? { orientation: "h", yref: "container", y: (legendRoom + 10) / layout.height, yanchor: "bottom", ypad: 0 }
      : { len: names.length && !isBelow ? 0.55 : 0.9, y: 0, yanchor: "bottom" }),
  };
  layout.coloraxis = { colorscale: "Viridis", colorbar };
}
