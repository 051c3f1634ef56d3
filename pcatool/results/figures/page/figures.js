// Drawing the figures: on the screen, on paper and into files.

const CONFIG = { displayModeBar: false, scrollZoom: false, showTips: false, doubleClick: "reset" };
const NARROW = 600, PAPER_WIDTH = 680, PAPER_HEIGHT = 400; // two figures to a sheet
const IS_TOUCHED = matchMedia("(pointer: coarse)").matches;
const IS_CROWDED = ROWS?.numbers.length > STYLE.many;

class Figure {
  constructor(record, index) {
    this.record = record;
    this.plot = document.getElementById(`figure${index}`);
    this.node = this.plot.parentElement;
    this.isStale = true;
    this.hasStaleNotes = false; // which are quicker to draw again than the points
    this.eye = USUAL_EYE;
    const [{ axes, marks }] = chartOf(record).panels;
    this.isSolid = axes.length === 3;
    this.has = (kind) => marks.some((mark) => mark.kind === kind);
    this.hasRows = marks.some((mark) => mark.rows);
    this.title = element("b", {});
    this.caption = element("span", { className: "note" });
    const button = (text, onclick) => element("button", { onclick }, text);
    // A swipe scrolls the page, until the reader asks for the figure to take it.
    this.drag = button(this.isSolid ? "Turn" : "Zoom", () => {
      this.drag.ariaPressed = String(this.drag.ariaPressed !== "true");
      refresh((figure) => figure === this);
    });
    this.drag.ariaPressed = "false";
    const saving = ["svg", "png"].map((format) => button(format.toUpperCase(), () => this.save(format)));
    saving.forEach((save) => (save.title = `Save as ${save.textContent}`));
    const tools = element("span", { className: "tools" }, this.drag, ...saving);
    this.node.querySelector("figcaption").append(this.title, this.caption, tools);
  }

  async draw(isPaper = false) {
    const width = isPaper ? PAPER_WIDTH : this.node.clientWidth, mustAsk = IS_TOUCHED || width < NARROW;
    const canDrag = !isPaper && (!mustAsk || this.drag.ariaPressed === "true");
    const chart = chartOf(this.record);
    this.isStale = isPaper;
    this.hasStaleNotes = false;
    this.drag.hidden = !mustAsk;
    this.title.textContent = chart.title;
    const hint = this.isSolid && canDrag && hasWebGl() ? ["Drag to turn."] : [];
    this.caption.textContent = [...chart.captions, ...hint].join(" ");
    const drawn = this.paint(this.plot, { width, isPaper, canDrag, tallest: isPaper ? PAPER_HEIGHT : null });
    if (!this.isListening) this.listen();
    await drawn;
  }

  /** Names need the frame, so they follow in a second step. */
  async paint(plot, medium) {
    const chart = chartOf(this.record), isFlat = this.isSolid && !(medium.canDrag && hasWebGl());
    const { data, layout, panels } = plotOf(isFlat ? flattened(chart, this.eye) : chart, {
      ...medium, isNarrow: medium.width < NARROW, eye: this.eye,
    });
    if (plot === this.plot) this.panels = panels;
    await Plotly.react(plot, data, layout, CONFIG);
    await this.annotate(plot, panels);
  }

  async annotate(plot = this.plot, panels = this.panels) {
    if (plot === this.plot) this.hasStaleNotes = false;
    const annotations = annotationsOf(plot, panels);
    if (annotations.length || plot.layout.annotations?.length) await Plotly.relayout(plot, fixed(plot, annotations));
  }

  listen() {
    this.isListening = true;
    this.plot.on("plotly_relayout", (change) => {
      this.eye = change["scene.camera"]?.eye ?? this.eye;
      if (!change.annotations && Object.keys(change).some((key) => key.includes("range"))) this.annotate();
    });
    // Plotly reports a turned camera when a mouse lets go, but not when a finger does.
    this.plot.addEventListener("touchend", ({ target }) => this.isSolid && target.dispatchEvent(new Event("mouseup")));
    this.plot.on("plotly_click", ({ points: [{ customdata }] }) => {
      if (POINT_OF_ROW.has(customdata) && !this.isSolid) choose(POINT_OF_ROW.get(customdata), this);
    });
  }

  /** From a copy, so that a phone saves what a desktop does, and an SVG holds no pixels. */
  async save(format) {
    const [width, height] = (PAGE.drawing.size ?? [8]).map((inches) => 96 * inches);
    const copy = element("div", { style: "position: fixed; left: -200vw; top: 0; visibility: hidden" });
    document.body.append(copy);
    await this.paint(copy, { width, height, isPaper: true });
    const scale = format === "png" ? PAGE.drawing.dpi / 96 : 1;
    await Plotly.downloadImage(copy, { format, scale, width, height: copy.layout.height, filename: this.record.kind });
    Plotly.purge(copy);
    copy.remove();
  }

  get isInView() {
    const { top, bottom } = this.node.getBoundingClientRect();
    return bottom > -100 && top < innerHeight + 100;
  }
}

/** Annotations would otherwise stretch the ranges that they were placed for. */
function fixed(plot, annotations) {
  const axes = Object.keys(plot.layout).filter((key) => /^[xy]axis/.test(key) && plot.layout[key].autorange);
  return { annotations, ...Object.fromEntries(axes.map((key) => [`${key}.range`, [...plot.layout[key].range]])) };
}

const FIGURES = PAGE.figures.map((record, index) => new Figure(record, index));
let work = Promise.resolve();

/** One at a time, with those in view first. With many points the others wait until they are. */
function refresh(isAffected = () => false) {
  FIGURES.filter(isAffected).forEach((figure) => (figure.isStale = true));
  document.body.ariaBusy = "true";
  const mine = (work = work.then(async () => {
    for (;;) {
      const stale = FIGURES.filter((figure) => figure.isStale || figure.hasStaleNotes);
      const next = stale.find((figure) => figure.isInView) ?? stale.find((figure) => !IS_CROWDED || !figure.panels);
      if (!next) break;
      await (next.isStale ? next.draw() : next.annotate()).catch(reportError);
      await new Promise((resume) => setTimeout(resume));
    }
    if (work === mine) document.body.ariaBusy = "false";
  }));
  return mine;
}

const watcher = new IntersectionObserver(() => refresh());
FIGURES.forEach((figure) => watcher.observe(figure.node));
let lastWidth = innerWidth;
addEventListener("resize", () => {
  if (innerWidth !== lastWidth && !matchMedia("print").matches) refresh(() => true);
  lastWidth = innerWidth;
});
addEventListener("beforeprint", () => FIGURES.forEach((figure) => figure.draw(true)));
addEventListener("afterprint", () => refresh(() => true));
