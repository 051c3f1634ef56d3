// Finding rows, and what the page knows of the chosen one.

const MOST_MATCHES = 12;
const matches = document.getElementById("matches"), chosen = document.getElementById("chosen");

function ring(points) {
  choice.found = points;
  FIGURES.forEach((figure) => (figure.hasStaleNotes = figure.hasRows));
  return refresh();
}

/** A row matches by any of its labels or by its number. Whole matches come first. */
function search(query) {
  const sought = query.trim().toLowerCase(), whole = [], partial = [];
  for (let point = 0; sought && point < ROWS.numbers.length; point++) {
    const texts = ROWS.labels.map((label) => label.texts[point].toLowerCase());
    const number = String(ROWS.numbers[point]);
    if (texts.includes(sought) || sought === number || sought === `row ${number}`) whole.push(point);
    else if (texts.some((text) => text.includes(sought))) partial.push(point);
  }
  const found = [...whole, ...partial], listed = found.slice(0, MOST_MATCHES);
  const count = found.length === 1 ? "1 row matches" : `${found.length.toLocaleString("en")} rows match`;
  const among = ROWS.caption ? " in the sample that the page holds" : "";
  const first = found.length > listed.length ? `; the first ${listed.length} are marked` : "";
  const buttons = listed.map((point) =>
    element("button", { className: "row", onclick: () => choose(point) }, cut(nameOf(point), 40)));
  matches.replaceChildren(...(sought ? [element("span", {}, `${count}${among}${first}.`), ...buttons] : []));
  chosen.hidden = true;
  ring(listed);
  return listed;
}

/** Describes the row under a figure. Without one, the page goes to the first that shows it. */
async function choose(point, figure = null, kind = "scores") {
  const shown = figure ?? FIGURES.find((f) => f.record.kind === kind) ?? FIGURES.find((f) => f.hasRows);
  const close = element("button", { className: "screen", onclick: () => { chosen.hidden = true; ring([]); } }, "Close");
  const line = (pairs) => element("p", {}, pairs.map(([name, value]) => `${name}: ${value}`).join(" · "));
  chosen.replaceChildren(
    element("h3", {}, nameOf(point), close),
    line([["row", ROWS.numbers[point]], ...ROWS.labels.map(({ title, texts }) => [title, texts[point]])]),
    line([
      ...ROWS.scores.map((scores, axis) => [PAGE.components[axis].split(" ")[0], rounded(scores[point])]),
      ...Object.entries(ROWS.statistics).map(([name, values]) => [name, rounded(values[point])]),
    ]),
    ...causesOf(ROWS.blamed.find((row) => row.point === point)),
  );
  chosen.hidden = false;
  shown.plot.after(chosen);
  if (!figure) shown.node.scrollIntoView();
  await ring([point]);
}

function causesOf(blamed) {
  if (!blamed) return [];
  const names = Object.keys(blamed.causes[0]), isNumber = (name) => !["feature", "direction"].includes(name);
  const row = (tag, cellOf) => element("tr", {}, ...names.map((name) =>
    element(tag, { className: isNumber(name) ? "number" : "" }, cellOf(name))));
  const rows = blamed.causes.map((cause) => row("td", (name) => cause[name]));
  return [
    element("p", {}, `Flagged. ${blamed.reason}`),
    element("div", { className: "table" }, element("table", {}, row("th", (name) => name), ...rows)),
  ];
}
