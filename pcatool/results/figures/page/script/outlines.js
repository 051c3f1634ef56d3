// What is drawn round each group: its ellipse, its mean's ellipse, its hull and its centre.

const TURN = Array.from({ length: 91 }, (_, step) => (step * Math.PI) / 45);
const DASHES = { solid: "solid", dashed: "dash", dotted: "dot" };
const hasCentres = () => choice.outlines.some((name) => name !== "hulls");

function outlineStyle(name, color) {
  const [, dashes, opacity] = PAGE.outlines[name];
  return { mode: "lines", fill: "toself", fillcolor: faded(color, opacity), line: { color, width: 1.2, dash: DASHES[dashes] } };
}

/** No row is drawn as a thin cross. */
const centreStyle = (color, size, width) =>
  ({ mode: "markers", marker: { symbol: "cross-thin", size, line: { color, width } } });

function outlines(mark) {
  const { grouped, ringed } = looks();
  if (!choice.outlines.length || !ringed || !mark.components.length) return [];
  const [a, b] = mark.components, { groups, codes, ellipses } = ringed.grouping;
  const traces = groups.flatMap((group, code) => {
    if (!group.is_real || choice.hidden[ROWS.columns.indexOf(ringed)]?.includes(code)) return [];
    const { centre, deviations, correlations, radii } = ellipses[code];
    const color = grouped ? group.color : STYLE.slate, lag = Math.acos(correlations[a][b]);
    const wave = (axis, radius, shift) => TURN.map((angle) => centre[axis] + radius * deviations[axis] * Math.cos(angle + shift));
    const rims = choice.outlines.map((name) => ({
      ...(name === "hulls"
        ? hull(mark.at, POINTS.filter((point) => codes[point] === code))
        : { x: wave(a, radii[name], 0), y: wave(b, radii[name], lag) }),
      ...outlineStyle(name, color),
      meta: name,
    }));
    const middle = (style) => ({ x: [centre[a]], y: [centre[b]], zorder: 1, ...style });
    const crosses = hasCentres() ? [centreStyle("white", 15, 4), centreStyle(color, 14, 1.5)] : [];
    return [...rims, ...crosses.map(middle)].map((trace) => ({ ...trace, showlegend: false, hoverinfo: "skip" }));
  });
  const named = choice.outlines.map((name) => key(PAGE.outlines[name][0], { ...outlineStyle(name, STYLE.slate), fill: "none" }));
  return [...traces, ...named, ...(hasCentres() ? [key(PAGE.centre, centreStyle(STYLE.slate, 9, 1.5))] : [])];
}

/** Andrew's monotone chain. */
function hull([x, y], points) {
  const turnsLeft = (p, q, r) => (x[q] - x[p]) * (y[r] - y[p]) > (y[q] - y[p]) * (x[r] - x[p]);
  const chain = (sorted) => sorted.reduce((corners, point) => {
    while (corners.length > 1 && !turnsLeft(corners.at(-2), corners.at(-1), point)) corners.pop();
    corners.push(point);
    return corners;
  }, []);
  points.sort((p, q) => x[p] - x[q] || y[p] - y[q]);
  const corners = [...chain(points), ...chain(points.reverse()).slice(1)];
  return { x: corners.map((point) => x[point]), y: corners.map((point) => y[point]) };
}
