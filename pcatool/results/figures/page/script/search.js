// Finding rows by their labels or numbers, and features by their names.

const matches = byId("matches");
const FIRST_MATCHES = 12, MORE_MATCHES = 100;

/** The items that match best: wholly, else at the start of a word, else anywhere. And the others. */
function matching(items, textsOf, sought) {
  const startsWord = new RegExp(`(^|[^\\p{L}\\p{N}])${sought.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}`, "u");
  const ranks = [[], [], []];
  for (const item of items) {
    const texts = textsOf(item).map((text) => text.trim().toLowerCase()).filter((text) => text.includes(sought));
    if (texts.length) ranks[texts.includes(sought) ? 0 : texts.some((text) => startsWord.test(text)) ? 1 : 2].push(item);
  }
  const [best = [], ...others] = ranks.filter((rank) => rank.length);
  return [best, others.flat()];
}

/** Returns what Enter chooses. With `isLoose`, "male" finds "female" too. */
function search(query, isLoose = false) {
  const sought = query.trim().toLowerCase(), number = Number(/^(?:row )?(\d+)$/.exec(sought)?.[1]);
  const labelsOf = (point) => [...ROWS.labels.map(({ texts }) => texts[point]), ROWS.numbers[point] === number ? sought : ""];
  const namesOf = (feature) => [featureName(feature), FEATURES.own_names[PLACE_OF_FEATURE.get(feature)] ?? ""];
  const kinds = [[POINTS, labelsOf], [FEATURES.named, namesOf]].map(([items, textsOf]) => matching(sought ? items : [], textsOf, sought));
  const [points, features] = kinds.map(([best, others]) => (isLoose ? [...best, ...others] : best));
  const looser = isLoose ? 0 : kinds[0][1].length + kinds[1][1].length;
  const tally = (items, noun) => `${counted(items.length, noun)} ${items.length === 1 ? "matches" : "match"}`;
  const chooseRow = (point) => choose(point, FIGURES.filter((figure) => figure.showsEveryRow));
  const chooseColumn = (feature) => chooseFeature(feature, FIGURES);
  const parts = [];
  if (ROWS && (points.length || !features.length)) {
    parts.push(element("p", {}, `${tally(points, "row")}${ROWS.caption && " in the sample that the page holds"}. `,
      points.length > 1 ? button("Select them", () => select(points, `They match “${query.trim()}”`)) : ""));
    parts.push(listOf(points, nameOf, chooseRow));
  }
  if (features.length || !points.length) {
    const among = FEATURES.named.length < FEATURES.count ? ` among the ${commas(FEATURES.named.length)} that the page names` : "";
    parts.push(element("p", {}, `${tally(features, "feature")}${among}.`), listOf(features, featureName, chooseColumn));
  }
  if (looser) parts.push(button(`Add ${commas(looser)} that contain it`, () => search(query, true)));
  matches.replaceChildren(...(sought ? parts : []));
  chosen.hidden = true;
  ring(points.slice(0, FIRST_MATCHES), features.slice(0, FIRST_MATCHES));
  // A feature's whole name goes before a part of a row's.
  const isFeature = features.length && (!points.length || namesOf(features[0]).some((name) => name.toLowerCase() === sought));
  return () => (isFeature ? chooseColumn(features[0]) : points.length && chooseRow(points[0]));
}

function listOf(items, textOf, onChoice) {
  const list = element("div", { className: "found" }), more = button("", () => extend(MORE_MATCHES)[0].focus());
  const extend = (count) => {
    more.remove();
    const buttons = items.slice(list.children.length, list.children.length + count)
      .map((item) => button(cut(textOf(item), 40), () => onChoice(item), { className: "row" }));
    list.append(...buttons);
    const rest = items.length - list.children.length;
    more.textContent = `Show ${Math.min(rest, MORE_MATCHES)} more`;
    if (rest) list.append(more);
    return buttons;
  };
  extend(FIRST_MATCHES);
  return list;
}
