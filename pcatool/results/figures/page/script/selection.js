// A selection of rows: how many they are, their names, and the features that set them apart.

const selection = byId("selection");
const LISTED_DIFFERENCES = 10, LISTED_GROUPS = 6;

/** How many of the table's rows a point stands for. */
const standsFor = (point) => (ROWS.is_drawn[point] ? ROWS.stands_for : 1);

/** `title` names a selection that was not drawn by hand. */
function select(points, title = "") {
  choice.selected = points.length ? { points, title } : null;
  if (!title) byId("group").value = "";
  chosen.hidden = true;
  choice.found = choice.foundFeatures = [];
  describeSelection();
  if (points.length) focusOn(selection);
  // The card is painted before the points, which take longer.
  work = work.then(() => new Promise((resume) => requestAnimationFrame(() => setTimeout(resume))));
  return refresh((figure) => figure.hasRows);
}

function describeSelection() {
  selection.hidden = !choice.selected;
  if (!choice.selected) return;
  const { points, title } = choice.selected, naming = ROWS.labels[ROWS.naming];
  const estimate = Number(points.reduce((sum, point) => sum + standsFor(point), 0).toPrecision(2));
  const scope = ROWS.caption
    ? `Out of the ${counted(POINTS.length, "row")} that are drawn, so about ${commas(estimate)} of all ${commas(ROWS.total)}. Only drawn rows have their names here.`
    : `Out of ${commas(ROWS.total)}.`;
  const table = () => [[naming?.title ?? "name", "row"], ...points.map((point) => [nameOf(point), ROWS.numbers[point]])];
  const tools = element("p", { className: "screen" },
    copyButton("Copy names", () => points.map((point) => [nameOf(point)])), " ",
    button("Save names", () => download("selection.csv", "text/csv", "\ufeff", delimited(table(), ","))));
  openCard(selection, `${counted(points.length, "row")} selected`, () => select([]),
    element("p", {}, element("b", {}, title && `${title}. `), `${scope} ${makeUp(points)}`), tools, ...differencesOf(points));
}

/** By the groups that colour the points, where it has several. */
function makeUp(points) {
  const column = looks().ringed;
  if (!column) return "";
  const { groups, codes } = column.grouping, counts = groups.map(({ name }) => [name, 0]);
  points.forEach((point) => counts[codes[point]][1]++);
  const some = counts.filter(([, count]) => count).sort((a, b) => b[1] - a[1]);
  const listed = some.slice(0, LISTED_GROUPS).map(([name, count]) => `${name} (${commas(count)})`);
  const isSaid = choice.selected.title === `${column.title}: ${some[0][0]}`;
  return isSaid ? "" : `By ${column.title}: ${listed.join(", ")}${some.length > listed.length ? ", …" : "."}`;
}

/** Cohen's d of each held feature: the difference of the means over the pooled standard deviation. */
function differences(points) {
  const isShown = shownTest(), sides = Int8Array.from(POINTS, (point) => (isShown(point) ? 0 : -1));
  points.forEach((point) => (sides[point] = 1));
  const weights = Float64Array.from(POINTS, (point) => standsFor(point) * (ROWS.weights?.[point] ?? 1));
  return FEATURES.held.map((feature, at) => {
    const shades = shadesOf(at), totals = [0, 0], sums = [0, 0];
    let squares = 0;
    for (let point = 0; point < shades.length; point++) {
      if (sides[point] < 0) continue;
      totals[sides[point]] += weights[point];
      sums[sides[point]] += weights[point] * shades[point];
      squares += weights[point] * shades[point] ** 2;
    }
    const [rest, own] = sums.map((sum, side) => sum / totals[side]);
    // Rounding hides any scatter under that of one shade.
    const variance = Math.max((squares - rest * sums[0] - own * sums[1]) / (totals[0] + totals[1]), 1 / 12);
    return { feature, at, own, rest, size: (own - rest) / Math.sqrt(variance) };
  }).filter(({ size }) => size).sort((a, b) => Math.abs(b.size) - Math.abs(a.size));
}

function differencesOf(points) {
  const found = differences(points).slice(0, LISTED_DIFFERENCES), held = FEATURES.held.length;
  if (!found.length) return held ? [element("p", { className: "note" }, "There are no other rows that differ from them.")] : [];
  const rows = found.map(({ feature, at, own, rest, size }) => {
    // A mean has one digit more than the values that it comes from.
    const step = FEATURES.steps[at], decimals = Math.max(0, 2 - Math.ceil(Math.log10(step)));
    const spelt = (value) => (decimals > 6 || step > 1e6 ? rounded(value, 3) : Number(value.toFixed(decimals)).toFixed(decimals)); // not -0.0
    const mean = (shade) => spelt(FEATURES.least[at] + step * shade);
    const name = button(cut(featureName(feature), 40), () => chooseFeature(feature), { className: "row" });
    return [name, mean(own), mean(rest), `${size > 0 ? "+" : "−"}${Math.abs(size).toFixed(2)}`];
  });
  const notes = [
    "d is the difference of the means in standard deviations, from rounded values.",
    hiddenCaption() && "Hidden rows are not among the others.",
    held < FEATURES.count && `The page holds ${commas(held)} of the ${commas(FEATURES.count)} features: the strongest.`,
    FEATURES.is_prepared && "Values are as the preparing steps left them.",
  ];
  return [grid(["set apart by", "mean", "others", "d"], rows), element("p", { className: "note" }, notes.filter(Boolean).join(" "))];
}
