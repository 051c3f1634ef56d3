// The cards that answer a reader, and what they say of one row or one feature.

const chosen = byId("chosen");
const CAUSES = ROWS?.causes, CAUSE_OF_ROW = placesOf(CAUSES?.rows);
const openers = new Map(); // by card: what had the focus before it opened

/** A card lies beside or over the page, so it is always on the screen. */
function openCard(card, title, onClose, ...parts) {
  if (!card.contains(document.activeElement)) openers.set(card, document.activeElement);
  card.close = () => {
    const hadFocus = card.contains(document.activeElement);
    card.hidden = true;
    if (hadFocus) openers.get(card)?.focus({ preventScroll: true });
    onClose();
  };
  card.replaceChildren(element("h3", {}, title, button("Close", card.close, { className: "screen" })), ...parts);
  card.hidden = false;
}

function focusOn(card) {
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: card.offsetHeight < byId("side").clientHeight ? "nearest" : "start" });
}

addEventListener("keydown", (event) => {
  const card = event.key === "Escape" && document.querySelector(".card:not([hidden])");
  if (!card) return;
  event.preventDefault(); // or a search would lose its text too
  card.close();
});

function ring(points, features = []) {
  Object.assign(choice, { found: points, foundFeatures: features });
  FIGURES.forEach((figure) => (figure.hasStaleNotes ||= figure.hasRows || figure.hasFeatures));
  return refresh();
}

const line = (pairs) => element("p", { className: "pairs" }, ...pairs.flatMap(([name, value]) => [element("span", {}, `${name}: ${value}`), " "]));
const byComponent = (axes, at) => axes.map((values, axis) => [PAGE.components[axis].split(" ")[0], rounded(values[at])]);

/** The first column and any `words` are text, and the others numbers. */
function grid(header, rows, words = []) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell, at) =>
    element(tag, { className: at && !words.includes(header[at]) ? "number" : "" }, cell)));
  return element("div", { className: "table" }, element("table", {}, row("th", header), ...rows.map((cells) => row("td", cells))));
}

/** A figure that is wholly on the screen will do. Otherwise the page goes to the first of `figures`. */
function bringIntoView(figures) {
  const [first] = figures.toSorted((a, b) => a.node.offsetTop - b.node.offsetTop);
  if (!figures.some((figure) => figure.isWhollyInView)) first?.node.scrollIntoView();
}

/** `figures` are those that may show the row; none if the reader clicked on it. */
function choose(point, figures = []) {
  openCard(chosen, nameOf(point), () => ring([]),
    line([["row", ROWS.numbers[point]], ...ROWS.labels.map(({ title, texts }) => [title, texts[point]])]),
    ...verdictOf(point),
    line([...Object.entries(ROWS.statistics).map(([name, values]) => [name, rounded(values[point])]), ...byComponent(ROWS.scores, point)]));
  focusOn(chosen);
  bringIntoView(figures);
  return ring([point]);
}

function verdictOf(point) {
  const at = CAUSE_OF_ROW.get(ROWS.numbers[point]);
  if (at === undefined) return ROWS.statistics.Q ? [element("p", {}, "Not flagged: it is within the limits.")] : [];
  const width = CAUSES.features.length / CAUSES.rows.length, digits = (number) => rounded(number, 6);
  const cells = Array.from({ length: width }, (_, column) => at * width + column).filter((cell) => CAUSES.features[cell] >= 0);
  const rows = cells.map((cell) => {
    const value = CAUSES.values[cell], expected = CAUSES.expected[cell];
    return [CAUSES.names[CAUSES.features[cell]], digits(value), digits(expected), value > expected ? "high" : "low", `${CAUSES.shares[cell]}%`];
  });
  return [
    element("p", {}, element("b", {}, "Flagged."), ` ${CAUSES.reasons[CAUSES.is_by_q[at]]}`),
    grid(["feature", "value", "expected", "is", "share"], rows, ["is"]),
  ];
}

function chooseFeature(feature, figures = []) {
  const at = PLACE_OF_FEATURE.get(feature), column = ROWS?.columns.findIndex((c) => c.feature === feature) ?? -1;
  const colour = button("Colour the rows by it", () => colourBy(column), { className: "screen" });
  openCard(chosen, featureName(feature), () => ring([]),
    element("p", {}, FEATURES.loadings.length ? "A feature, with these loadings." : "A feature."),
    line(byComponent(FEATURES.loadings, at)),
    column >= 0 ? colour : "");
  focusOn(chosen);
  bringIntoView(figures.filter((figure) => figure.shows(feature)));
  return ring([], [feature]);
}
