// Drawing the figures: on the screen, on paper and into files.

const CONFIG = { displayModeBar: false, scrollZoom: false, showTips: false, doubleClick: false };
const NARROW = 600, PAPER_WIDTH = 680, PAPER_HEIGHT = 400; // two figures to a sheet
const IS_TOUCHED = matchMedia("(pointer: coarse)").matches;
const IS_CROWDED = POINTS.length > STYLE.many;

class Figure {
  constructor(record, index) {
    this.record = record;
    this.plot = byId(`figure${index}`);
    this.node = this.plot.parentElement;
    this.isStale = true;
    this.hasStaleNotes = false; // which are quicker to draw again than the points
    this.eye = USUAL_EYE;
    this.turnedOff = new Set(); // the names of marks, by a click on the legend
    this.tool = null; // "zoom" or "lasso", while its button is pressed
    const { title, panels: [{ axes, marks }] } = chartOf(record);
    this.isSolid = axes.length === 3;
    this.followsAxes = !record.views[""];
    this.has = (kind) => marks.some((mark) => mark.kind === kind);
    this.hasRows = marks.some((mark) => mark.rows);
    this.hasFeatures = marks.some((mark) => mark.features);
    this.showsEveryRow = !this.isSolid && (this.has("cloud") || record.kind === "outliers");
    this.caption = element("span", { className: "note" });
    this.shortfall = element("p", { className: "note shortfall" });
    this.plot.after(this.shortfall);
    const named = (text, onclick, ariaLabel = `${text}: ${title}`) => button(text, onclick, { ariaLabel });
    const toggle = (text, tool) => named(text, () => {
      this.tool = this.tool === tool ? null : tool;
      refresh((figure) => figure === this);
    });
    this.tools = { lasso: toggle("Select", "lasso"), zoom: toggle(this.isSolid ? "Turn" : "Zoom", "zoom") };
    this.tools.lasso.hidden = !this.showsEveryRow;
    this.reset = named("Show all", () => this.unzoom(), `Undo the zoom: ${title}`);
    const saving = ["SVG", "PNG"].map((form) => named(form, () => saveFigure(this, form.toLowerCase()), `Save as ${form}: ${title}`));
    const tools = element("span", { className: "tools" }, this.reset, ...Object.values(this.tools), ...saving);
    this.node.querySelector("figcaption").append(element("b", {}, title), tools, this.caption);
  }

  shows(feature) {
    return chartOf(this.record).panels.some(({ marks }) => marks.some((mark) => mark.features?.includes(feature)));
  }

  /** What qualifies the figure as it now is. */
  get captions() {
    const isZoomed = ["xaxis", "yaxis"].some((name) => this.zoomOf(name)) || (!this.followsAxes && this.zoom);
    return [
      ...chartOf(this.record).captions,
      this.has("cloud") && hiddenCaption(),
      this.hasRows && choice.selected && `All but ${counted(choice.selected.points.length, "selected row")} are faint.`,
      isZoomed && "Zoomed in.",
    ].filter(Boolean);
  }

  describe(hint = this.hint) {
    this.hint = hint;
    this.caption.replaceChildren(this.captions.join(" "), element("span", { className: "screen" }, ` ${hint}`));
    this.reset.hidden = !this.zoom;
  }

  async draw(isPaper = false) {
    // A swipe scrolls the page, until the reader asks for the figure to take it.
    const width = isPaper ? PAPER_WIDTH : this.node.clientWidth, mustAsk = IS_TOUCHED || innerWidth < NARROW;
    const drag = !isPaper && (this.tool ?? (!mustAsk && "zoom"));
    this.isStale = isPaper;
    this.hasStaleNotes = false;
    this.tools.zoom.hidden = !mustAsk;
    Object.entries(this.tools).forEach(([tool, toggle]) => (toggle.ariaPressed = String(tool === this.tool)));
    const canTurn = this.isSolid && drag && hasWebGl();
    this.describe(canTurn ? "Drag to turn." : drag === "lasso" ? `Draw round the rows${IS_TOUCHED ? "" : "; hold Shift to add"}.` : "");
    const drawn = this.paint(this.plot, { width, isPaper, drag, tallest: isPaper ? PAPER_HEIGHT : Math.max(320, innerHeight - 150) });
    if (!this.isListening) this.listen();
    await drawn;
  }

  /** Names need the frame, so they follow in a second step. */
  async paint(plot, medium) {
    // A zoomed figure keeps its height on other axes, or equal scales would widen its range.
    const usual = chartOf(this.record), chart = { ...usual, size: this.zoom?.size ?? usual.size };
    const isFlat = this.isSolid && !(medium.drag && hasWebGl());
    const { data, layout, panels } = plotOf(isFlat ? flattened(chart, this.eye) : chart, {
      ...medium,
      isNarrow: medium.width < NARROW && !medium.isFile,
      eye: this.eye,
      caption: this.captions.join(" "),
      turnedOff: this.turnedOff,
      zoomOf: (name) => this.zoomOf(name),
    });
    if (plot === this.plot) this.panels = panels;
    await Plotly.react(plot, data, layout, CONFIG);
    await this.annotate(plot, panels);
  }

  async annotate(plot = this.plot, panels = this.panels) {
    const wanted = annotationsOf(plot, panels, this.turnedOff), annotations = wanted.filter(Boolean);
    if (plot === this.plot) {
      const unplaced = wanted.length - annotations.length;
      this.hasStaleNotes = false;
      this.shortfall.textContent = unplaced ? `There is no room for ${counted(unplaced, "name")}.` : "";
    }
    if (annotations.length || plot.layout.annotations?.length) await Plotly.relayout(plot, fixed(plot, annotations));
  }

  get zoom() {
    return choice.zooms[this.record.kind];
  }

  /** A component keeps its range, whichever side it is drawn on. */
  zoomKey(name) {
    return this.followsAxes && !this.isSolid ? PAGE.components[name === "xaxis" ? choice.across : choice.up] : name;
  }

  zoomOf(name) {
    return this.zoom?.[this.zoomKey(name)];
  }

  /** A new component takes over the span of the `former` one, round the points that are in the other axis's range. */
  carryZoom(former, side) {
    const [own, other] = side ? ["yaxis", "xaxis"] : ["xaxis", "yaxis"], kept = this.zoomOf(other);
    if (!this.zoom?.[former] || this.zoomOf(own)) return;
    const { at } = chartOf(this.record).panels[0].marks.findLast((mark) => ["cloud", "arrows", "rows"].includes(mark.kind));
    const within = at[side].filter((_, point) => !kept || (at[1 - side][point] - kept[0]) * (at[1 - side][point] - kept[1]) <= 0);
    const middle = within.toSorted((a, b) => a - b)[within.length >> 1] ?? 0, [start, stop] = this.zoom[former];
    this.zoom[this.zoomKey(own)] = [middle - (stop - start) / 2, middle + (stop - start) / 2];
  }

  unzoom() {
    delete choice.zooms[this.record.kind];
    refresh((figure) => figure === this);
  }

  listen() {
    const { plot } = this;
    this.isListening = true;
    plot.on("plotly_relayout", (change) => {
      this.eye = change["scene.camera"]?.eye ?? this.eye;
      if (change.annotations || !Object.keys(change).some((name) => /^[xy]axis\d*\.range/.test(name))) return;
      for (const name of Object.keys(plot.layout).filter((key) => /^[xy]axis/.test(key))) {
        (choice.zooms[this.record.kind] ??= { size: chartOf(this.record).size })[this.zoomKey(name)] = [...plot.layout[name].range];
      }
      this.describe();
      this.hasStaleNotes = true;
      refresh();
    });
    plot.on("plotly_doubleclick", () => this.unzoom());
    // Plotly reports a turned camera when a mouse lets go, but not when a finger does.
    plot.addEventListener("touchend", ({ target }) => this.isSolid && target.dispatchEvent(new Event("mouseup")));
    // The wheel is for the page, and a three-dimensional scene would swallow it.
    plot.addEventListener("wheel", (event) => event.target.closest(".legend") || event.stopPropagation(), { capture: true, passive: true });
    plot.addEventListener("pointerdown", ({ shiftKey }) => (this.isAdding = shiftKey), true);
    plot.on("plotly_click", ({ points: [{ customdata, data, pointNumber }] }) => {
      const feature = data.meta?.features?.[pointNumber];
      if (POINT_OF_ROW.has(customdata) && !this.isSolid) choose(POINT_OF_ROW.get(customdata));
      else if (PLACE_OF_FEATURE.has(feature)) chooseFeature(feature);
    });
    plot.on("plotly_selected", (event) => {
      if (!event?.lassoPoints) return;
      const inside = event.points.map(({ customdata }) => POINT_OF_ROW.get(customdata));
      const points = new Set([...inside, ...((this.isAdding && choice.selected?.points) || [])]);
      select(POINTS.filter((point) => points.has(point)));
    });
    plot.on("plotly_legendclick", ({ curveNumber }) => {
      const { meta, legendgroup } = plot.data[curveNumber];
      if (meta?.code !== undefined) {
        const codes = choice.hidden[meta.column] ?? [];
        choice.hidden[meta.column] = codes.includes(meta.code) ? codes.filter((code) => code !== meta.code) : [...codes, meta.code];
        restyle();
      } else if (!meta?.isKey) {
        if (!this.turnedOff.delete(legendgroup)) this.turnedOff.add(legendgroup);
        refresh((figure) => figure === this);
      }
      return false;
    });
  }

  get isInView() {
    const { top, bottom } = this.node.getBoundingClientRect();
    return bottom > -100 && top < innerHeight + 100;
  }

  /** And not under the controls or a card, which lie over the page on a narrow screen. */
  get isWhollyInView() {
    const { top, bottom, right } = this.plot.getBoundingClientRect(), cards = byId("cards").getBoundingClientRect();
    const controls = byId("controls").getBoundingClientRect();
    return top >= Math.max(0, controls.left < right ? controls.bottom : 0) && bottom <= (cards.height && cards.left < right ? cards.top : innerHeight);
  }
}

/** Annotations would otherwise stretch the ranges that they were placed for. */
function fixed(plot, annotations) {
  const axes = Object.keys(plot.layout).filter((key) => /^[xy]axis/.test(key) && plot.layout[key].autorange);
  return { annotations, ...Object.fromEntries(axes.map((key) => [`${key}.range`, [...plot.layout[key].range]])) };
}

const FIGURES = PAGE.figures.map((record, index) => new Figure(record, index));
let work = Promise.resolve();

/** One at a time, with those in view first. Those that are slow to draw again wait until they are. */
function refresh(isAffected = () => false) {
  FIGURES.filter(isAffected).forEach((figure) => (figure.isStale = true));
  rememberChoices();
  document.body.ariaBusy = "true";
  const mine = (work = work.then(async () => {
    for (;;) {
      const stale = FIGURES.filter((figure) => figure.isStale || figure.hasStaleNotes);
      const next = stale.find((figure) => figure.isInView) ?? stale.find((figure) => !(IS_CROWDED || figure.isSolid) || !figure.panels);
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
