// The page's data, the reader's choices, and the two ways in which text gets onto the page.

const PAGE = (() => {
  const { page, arrays } = JSON.parse(document.getElementById("data").textContent);
  const unpacked = arrays.map(([type, text]) => {
    const letters = atob(text), bytes = new Uint8Array(letters.length);
    for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
    return new (type === "f4" ? Float32Array : Float64Array)(bytes.buffer);
  });
  const filled = (item) => {
    if (item === null || typeof item !== "object") return item;
    if ("array" in item) return unpacked[item.array];
    for (const key of Object.keys(item)) item[key] = filled(item[key]);
    return item;
  };
  return filled(page);
})();
const ROWS = PAGE.rows, STYLE = PAGE.style;
const POINT_OF_ROW = new Map(Array.from(ROWS?.numbers ?? [], (number, point) => [number, point]));
const PIXELS = 4 / 3; // to a printer's point

let webGl;
const hasWebGl = () => (webGl ??= Boolean(document.createElement("canvas").getContext("webgl")));

const choice = {
  across: 0,
  up: 1,
  color: ROWS?.color ?? null, // positions among ROWS.columns
  shape: ROWS?.shape ?? null,
  names: PAGE.drawing.names, // null leaves it to each chart
  ellipses: Boolean(ROWS?.has_ellipses),
  found: [], // the points that are ringed
};

/** Plotly reads tags and entities in every text. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Strings among the children stay text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const rounded = (number) => String(Number(number.toPrecision(4)));
const cut = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(-most / 2)}` : text);
const nameOf = (point) => ROWS.labels[ROWS.naming]?.texts[point].trim() || `row ${ROWS.numbers[point]}`;

/** The chosen colours and shapes, and the groups that get ellipses. */
function looks() {
  const colour = ROWS?.columns[choice.color], shape = ROWS?.columns[choice.shape];
  const grouped = colour && !colour.scale ? colour : undefined;
  return { scaled: colour?.scale && colour, grouped, shaped: shape, ringed: grouped ?? shape };
}

/** A figure's chart on the chosen axes. Of two pairs that mirror each other, one is sent. */
function chartOf(figure) {
  const { across, up } = choice;
  const chart = figure.views[""] ?? figure.views[[Math.min(across, up), Math.max(across, up)]];
  if (figure.views[""] || across < up) return chart;
  const swapped = (items) => (items.length ? [items[1], items[0], ...items.slice(2)] : items);
  const panels = chart.panels.map((panel) => ({
    ...panel,
    axes: swapped(panel.axes),
    marks: panel.marks.map((m) => ({ ...m, at: swapped(m.at), components: swapped(m.components) })),
  }));
  return { ...chart, panels };
}
