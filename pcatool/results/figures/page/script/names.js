// Arrows, rings and names, for the frame as it now is. A name that has no room is left to hovering.
// They are placed here, not by picture/placing.py, because the frame changes with the screen and the zoom.

const GAPS = [6, 14, 22, 32, 46, 64, 90]; // from a point to its name; the first needs no line
const WAYS = Array.from({ length: 16 }, (_, step) => [Math.cos((step * Math.PI) / 8), Math.sin((step * Math.PI) / 8)]);
const ruler = document.createElement("canvas").getContext("2d");

/** The annotations of a drawn plot. Lengths are in pixels from a panel's lower left corner. */
function annotationsOf(plot, panels, turnedOff) {
  const isShown = shownTest();
  return panels.flatMap((panel, index) => {
    const suffix = index ? index + 1 : "", refs = { xref: `x${suffix}`, yref: `y${suffix}` };
    const box = panel.axes.length === 2 && plot.querySelector(`.draglayer .x${suffix}y${suffix} .nsewdrag`);
    if (!box) return [];
    const frame = ["width", "height"].map((side) => Number(box.getAttribute(side)));
    const ranges = [..."xy"].map((letter, side) => plot.layout[`${letter}axis${suffix}`].range.map((end) =>
      panel.axes[side].scale === "date" && typeof end === "string" ? utc(end) : end));
    const unit = (value, side) => ({ log: Math.log10(value), date: value * 864e5 })[panel.axes[side].scale] ?? value;
    const pixel = (value, side) => ((value - ranges[side][0]) / (ranges[side][1] - ranges[side][0])) * frame[side];
    const spotOf = (mark, point) => {
      const at = mark.at.map((values, side) => unit(values[point], side));
      return { x: panel.axes[0].scale === "date" ? dateOf(mark.at[0][point]) : at[0], y: at[1], point: at.map(pixel) };
    };
    const isInside = ({ point }) => point.every((value, side) => value >= 0 && value <= frame[side]);

    const notes = [], names = [], rivals = [], ink = [], wanted = new Set(choice.found.map((at) => ROWS.numbers[at]));
    const isRinged = ({ point: [x, y] }) =>
      names.some(({ isFound, point }) => isFound && Math.hypot(point[0] - x, point[1] - y) < 0.1);
    const addRing = (spot, text) => {
      if (!isInside(spot) || isRinged(spot)) return;
      notes.push({ ...refs, x: spot.x, y: spot.y, name: "found", text: " ", showarrow: false, width: 12, height: 12,
        borderpad: 0, borderwidth: 2, bordercolor: "black" });
      if (text) names.unshift({ ...spot, text: cut(text, 30), color: "black", isBold: true, isFound: true });
    };
    const hasCloud = panel.marks.some((mark) => mark.kind === "cloud");
    for (const mark of panel.marks.filter(({ name }) => !turnedOff.has(name))) {
      const isFew = mark.at[0].length <= STYLE.many;
      (mark.kind === "names" ? null : mark.rows)?.forEach((row, point) => {
        if (isFew) rivals.push(spotOf(mark, point).point);
        if (wanted.has(row)) addRing(spotOf(mark, point), nameOf(POINT_OF_ROW.get(row)));
      });
      for (const feature of mark.features ? choice.foundFeatures : []) {
        const at = mark.features.indexOf(feature);
        const hasName = mark.kind === "rows" || panel.marks.some((m) => m.texts.length && m.features?.includes(feature));
        if (at >= 0) addRing(spotOf(mark, at), hasName ? "" : featureName(feature));
      }
      const isNamed = mark.kind === "names" ? (choice.names ?? mark.is_shown) : mark.kind !== "bars";
      for (const [point, text] of isNamed ? mark.texts.entries() : []) {
        const spot = spotOf(mark, point), isBold = mark.kind !== "names";
        if (!isInside(spot) || (hasCloud && !isBold && !isShown(POINT_OF_ROW.get(mark.rows[point])))) continue;
        if (mark.kind === "arrows") {
          const origin = [0, 1].map((side) => pixel(0, side));
          notes.push({ ...refs, x: spot.x, y: spot.y, text: "", ax: origin[0] - spot.point[0], ay: spot.point[1] - origin[1],
            arrowhead: 2, arrowwidth: 1.3, arrowcolor: mark.color });
          for (let share = 0.1; share < 1; share += 0.05) {
            ink.push(origin.map((start, side) => start + share * (spot.point[side] - start)));
          }
        }
        if (isBold || !isRinged(spot)) names.push({ ...spot, text, color: mark.color, isBold });
      }
    }
    return [...notes, ...placed(names, frame, rivals, ink).map((note) => ({ ...refs, ...note }))];
  });
}

/** An end of a range, as Plotly spells it: to the day, the minute or beyond. */
const utc = (text) => Date.parse(text.includes(" ") ? `${text.replace(" ", "T")}Z` : text);

function placed(names, frame, dots, ink) {
  const boxes = [], points = names.map((name) => name.point);
  const gapTo = ([x, y], box) =>
    Math.hypot(Math.max(Math.abs(x - box.x) - box.wide, 0), Math.max(Math.abs(y - box.y) - box.high, 0));
  return names.sort((a, b) => b.isBold - a.isBold).flatMap((name) => {
    ruler.font = `${name.isBold ? "bold " : ""}11px system-ui, sans-serif`;
    const wide = ruler.measureText(name.text).width / 2 + 3, high = 8, [x, y] = name.point;
    const isNear = (other) => Math.hypot(other[0] - x, other[1] - y) < 2 * wide + 110;
    const isOther = (other) => Math.hypot(other[0] - x, other[1] - y) > 0.01;
    const named = points.filter(isNear).filter(isOther), inked = [...dots, ...ink].filter(isNear);
    const rivals = name.isBold ? named : [...named, ...dots.filter(isNear).filter(isOther)];
    let best = null;
    for (const gap of GAPS.slice(name.isFound ? 1 : 0)) {
      for (const [across, up] of best?.cost <= gap ? [] : WAYS) {
        const side = (way) => Math.max(-1, Math.min(1, 1.5 * way));
        const box = { x: x + gap * across + wide * side(across), y: y + gap * up + high * side(up), wide, high, gap };
        if (box.x < wide || box.x > frame[0] - wide || box.y < high || box.y > frame[1] - high) continue;
        if (boxes.some((b) => Math.abs(b.x - box.x) < b.wide + wide && Math.abs(b.y - box.y) < b.high + high)) continue;
        if (gap === GAPS[0] && rivals.some((other) => gapTo(other, box) < gap + 2)) continue;
        if (!name.isBold && named.some((other) => gapTo(other, box) < 3)) continue;
        const covered = (list) => list.filter((other) => gapTo(other, box) < 3).length;
        box.cost = gap + Math.min(12 * covered(inked), 60) + 100 * covered(named);
        if (!best || box.cost < best.cost) best = box;
      }
    }
    if (!best) return [];
    boxes.push(best);
    const shift = best.gap === GAPS[0]
      ? { showarrow: false, xshift: best.x - x, yshift: best.y - y }
      : { ax: best.x - x, ay: y - best.y, arrowhead: 0, arrowwidth: 0.7, arrowcolor: STYLE.slate, standoff: 2 };
    return [{
      ...shift, x: name.x, y: name.y, text: plain(name.text), borderpad: 0, borderwidth: 0,
      font: { size: 11, color: name.color, weight: name.isBold ? "bold" : "normal" },
      ...(name.isBold && { bgcolor: "rgba(255,255,255,0.75)" }),
    }];
  });
}
