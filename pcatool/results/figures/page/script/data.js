// The page's data, the reader's choices, and the two ways in which text gets onto the page.

function bytesOf(base64) {
  const letters = atob(base64), bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = letters.charCodeAt(at);
  return bytes;
}

const byId = (id) => document.getElementById(id);
const PAGE = (() => {
  const { page, arrays, stamp } = JSON.parse(byId("data").textContent);
  const types = { u1: Uint8Array, f4: Float32Array, f8: Float64Array };
  const unpacked = arrays.map(([type, content]) => (type === "list" ? content : new types[type](bytesOf(content).buffer)));
  const filled = (item) => {
    if (item === null || typeof item !== "object") return item;
    if ("array" in item) return unpacked[item.array];
    for (const key of Object.keys(item)) item[key] = filled(item[key]);
    return item;
  };
  return { ...filled(page), stamp };
})();
const ROWS = PAGE.rows, FEATURES = PAGE.features, STYLE = PAGE.style;
const placesOf = (items = []) => new Map(Array.from(items, (item, at) => [item, at]));
// A row has its number in the input, and a point its place among the drawn rows.
const POINT_OF_ROW = placesOf(ROWS?.numbers), POINTS = [...POINT_OF_ROW.values()];
for (const label of ROWS?.labels ?? []) {
  if (label.codes) label.texts = Array.from(label.codes, (code) => label.texts[code]);
}
const PLACE_OF_FEATURE = placesOf(FEATURES.named);
const PIXELS = 4 / 3; // to a printer's point

let webGl;
const hasWebGl = () => (webGl ??= Boolean(document.createElement("canvas").getContext("webgl")));

const shadesOf = (at) => FEATURES.shades.slice(at * POINTS.length, (at + 1) * POINTS.length);
FEATURES.held.forEach((feature, at) => {
  const listed = ROWS.columns.find((column) => column.feature === feature);
  if (listed && !listed.scale) return;
  let numbers;
  const scale = {
    get numbers() {
      return (numbers ??= Float64Array.from(shadesOf(at), (shade) => FEATURES.least[at] + FEATURES.steps[at] * shade));
    },
  };
  if (listed) listed.scale = scale;
  else ROWS.columns.push({ title: FEATURES.names[PLACE_OF_FEATURE.get(feature)].slice(0, 40), feature, scale, isUnlisted: true });
});

const choice = {
  across: 0,
  up: 1,
  color: ROWS?.color ?? null, // positions among ROWS.columns
  shape: ROWS?.shape ?? null,
  names: PAGE.drawing.names, // null leaves it to each chart
  outlines: ROWS?.outlines ?? [],
  hidden: {}, // by column, the codes of its hidden groups
  selected: null,
  zooms: {}, // by kind of figure and then by axis, a range
  // Back and Reload bring the reader's choices back, unless the file has been written anew.
  ...(history.state?.stamp === PAGE.stamp && history.state.choice),
  found: [], // the points that are ringed
  foundFeatures: [],
};

function rememberChoices() {
  try {
    history.replaceState({ stamp: PAGE.stamp, choice }, "");
  } catch {
    // A browser may refuse this in a preview, or if it comes too often.
  }
}

/** Plotly reads tags and entities in every text. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

/** Strings among the children stay text. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (text, onclick, properties = {}) => element("button", { onclick, ...properties }, text);
const rounded = (number, digits = 4) => String(Number(number.toPrecision(digits)));
const commas = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${commas(count)} ${noun}${count === 1 ? "" : "s"}`;
const featureName = (feature) => FEATURES.names[PLACE_OF_FEATURE.get(feature)] ?? `feature ${feature + 1}`;
const cut = (text, most) => (text.length > most ? `${text.slice(0, most / 2)}…${text.slice(-most / 2)}` : text);
const nameOf = (point) => ROWS.labels[ROWS.naming]?.texts[point].trim() || `row ${ROWS.numbers[point]}`;

/** The chosen colours and shapes, and the groups that get outlines. */
function looks() {
  const colour = ROWS?.columns[choice.color], shape = ROWS?.columns[choice.shape];
  const grouped = colour && !colour.scale ? colour : undefined;
  return { scaled: colour?.scale && colour, grouped, shaped: shape, ringed: grouped ?? shape };
}

const hiddenGroups = () => Object.entries(choice.hidden).map(([at, codes]) => [ROWS.columns[at], codes]).filter(([, codes]) => codes.length);

/** Gives the test of whether a point is in no hidden group. */
function shownTest() {
  const hidden = hiddenGroups();
  return (point) => !hidden.some(([{ grouping }, codes]) => codes.includes(grouping.codes[point]));
}

function hiddenCaption() {
  const lists = hiddenGroups().map(([{ title, grouping }, codes]) =>
    `${title} is ${codes.map((code) => grouping.groups[code].name).join(" or ")}`);
  return lists.length ? `Rows are hidden where ${lists.join(", or ")}.` : "";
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
