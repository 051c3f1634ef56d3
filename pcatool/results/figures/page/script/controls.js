// The reader's controls. Those that would do nothing on this page are hidden.

const hasCloud = (figure) => figure.has("cloud");
const option = (value, text) => element("option", { value: value ?? "" }, text);

function offer(id, options, onChange) {
  const select = byId(id);
  select.append(...options.map(([value, text]) => option(value, text)));
  select.value = choice[id] ?? "";
  select.parentElement.hidden = options.length < 2;
  select.onchange = () => {
    const former = choice[id];
    choice[id] = select.value === "" ? null : Number(select.value);
    onChange(former);
  };
}

const followsAxes = (figure) => figure.followsAxes;
for (const [id, other] of [["across", "up"], ["up", "across"]]) {
  offer(id, FIGURES.some(followsAxes) ? [...PAGE.components.entries()] : [], (former) => {
    if (choice[other] === choice[id]) byId(other).value = choice[other] = former;
    else FIGURES.forEach((figure) => figure.carryZoom(PAGE.components[former], id === "up" ? 1 : 0));
    refresh(followsAxes);
  });
}

/** After a change of colours, shapes or hidden groups. */
function restyle() {
  for (const name of Object.keys(PAGE.outlines)) byId(name).disabled = !looks().ringed;
  byId("hidden").firstChild.textContent = hiddenCaption();
  byId("hidden").hidden = !hiddenCaption();
  describeSelection();
  refresh(hasCloud);
}

function colourBy(column) {
  if (!byId("color").querySelector(`[value="${column}"]`)) byId("color").append(option(column, ROWS.columns[column].title));
  byId("color").value = choice.color = column;
  restyle();
  bringIntoView(FIGURES.filter(hasCloud));
}

const columns = [...(ROWS?.columns ?? []).entries()].filter(([at, column]) => !column.isUnlisted || at === choice.color);
const titles = (isApt) => [[null, "none"], ...columns.filter(([, c]) => isApt(c)).map(([at, c]) => [at, c.title])];
offer("color", titles((column) => column.scale || column.grouping), restyle);
offer("shape", titles((column) => column.grouping?.can_shape), restyle);
byId("hidden").append(button("Show all rows", () => {
  choice.hidden = {};
  restyle();
}));

// Each option has the title of its selection as its value.
const groupTests = new Map();
const groupOption = (text, title, isMember) => groupTests.set(title, isMember) && option(title, text);
byId("group").append(
  option("", "none"),
  ...(CAUSES ? [groupOption("flagged rows", "The flagged rows", (point) => CAUSE_OF_ROW.has(ROWS.numbers[point]))] : []),
  ...columns.filter(([, column]) => column.grouping).map(([, { title, grouping: { groups, codes } }]) =>
    element("optgroup", { label: title }, ...groups.map(({ name }, code) =>
      groupOption(name, `${title}: ${name}`, (point) => codes[point] === code)))));
byId("group").value = groupTests.has(choice.selected?.title) ? choice.selected.title : "";
byId("group").parentElement.hidden = !groupTests.size;
byId("group").onchange = ({ target }) => {
  select(POINTS.filter(groupTests.get(target.value) ?? (() => false)), target.value);
  target.focus({ preventScroll: true }); // for the arrow keys to go on through the groups
};

const firstNames = FIGURES.find(hasCloud) && chartOf(FIGURES.find(hasCloud).record).panels[0].marks.find((m) => m.kind === "names");
byId("names").checked = choice.names ?? Boolean(firstNames?.is_shown);
byId("names").parentElement.hidden = !ROWS;
byId("names").onchange = () => {
  choice.names = byId("names").checked;
  FIGURES.forEach((figure) => (figure.hasStaleNotes ||= figure.has("names")));
  refresh();
};
for (const name of Object.keys(PAGE.outlines)) {
  byId(name).checked = choice.outlines.includes(name);
  byId(name).parentElement.hidden = PAGE.components.length < 2 || !columns.some(([, c]) => c.grouping);
  byId(name).onchange = () => {
    choice.outlines = Object.keys(PAGE.outlines).filter((other) => byId(other).checked);
    refresh(hasCloud);
  };
}

let typing;
byId("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => search(byId("search").value), 150);
};
byId("search").onkeydown = ({ key }) => {
  if (key !== "Enter") return;
  clearTimeout(typing);
  search(byId("search").value)();
};
for (const row of document.querySelectorAll("button[data-point]")) {
  const isApt = (figure) => (row.closest("#oddest") ? figure.record.kind === "outliers" : figure.showsEveryRow);
  row.onclick = () => choose(Number(row.dataset.point), FIGURES.filter(isApt));
}
restyle();
