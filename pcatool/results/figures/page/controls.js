// The reader's controls. Those that would do nothing on this page are hidden.

const control = (id) => document.getElementById(id);
const hasCloud = (figure) => figure.has("cloud");

function offer(id, options, onChange) {
  const select = control(id);
  select.append(...options.map(([value, text]) => element("option", { value: value ?? "" }, text)));
  select.value = choice[id] ?? "";
  select.parentElement.hidden = options.length < 2;
  select.onchange = () => {
    const former = choice[id];
    choice[id] = select.value === "" ? null : Number(select.value);
    onChange(former);
  };
}

const followsAxes = (figure) => !figure.record.views[""];
for (const [id, other] of [["across", "up"], ["up", "across"]]) {
  offer(id, FIGURES.some(followsAxes) ? [...PAGE.components.entries()] : [], (former) => {
    if (choice[other] === choice[id]) control(other).value = choice[other] = former;
    refresh(followsAxes);
  });
}

function recolour() {
  control("ellipses").disabled = !looks().ringed;
  refresh(hasCloud);
}
const columns = [...(ROWS?.columns ?? []).entries()];
const titles = (isApt) => [[null, "none"], ...columns.filter(([, c]) => isApt(c)).map(([at, c]) => [at, c.title])];
offer("color", titles((column) => column.scale || column.grouping), recolour);
offer("shape", titles((column) => column.grouping?.can_shape), recolour);

const firstNames = FIGURES.find(hasCloud) && chartOf(FIGURES.find(hasCloud).record).panels[0].marks.find((m) => m.kind === "names");
control("names").checked = choice.names ?? Boolean(firstNames?.is_shown);
control("ellipses").checked = choice.ellipses;
control("names").onchange = () => {
  choice.names = control("names").checked;
  FIGURES.forEach((figure) => (figure.hasStaleNotes ||= figure.has("names")));
  refresh();
};
control("ellipses").onchange = () => {
  choice.ellipses = control("ellipses").checked;
  refresh(hasCloud);
};
control("names").parentElement.hidden = control("search").parentElement.hidden = !ROWS;
control("ellipses").parentElement.hidden = PAGE.components.length < 2 || !columns.some(([, c]) => c.grouping);
control("controls").hidden = !document.querySelector("#controls label:not([hidden])");

let typing;
control("search").oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(() => search(control("search").value), 150);
};
control("search").onkeydown = ({ key }) => {
  if (key !== "Enter") return;
  clearTimeout(typing);
  const [first] = search(control("search").value);
  if (first !== undefined) choose(first);
};
for (const button of document.querySelectorAll("button[data-point]")) {
  button.onclick = () => choose(Number(button.dataset.point), null, "outliers");
}
recolour();
