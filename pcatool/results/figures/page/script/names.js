// Arrows, rings and names, for the frame as it now is. A name that has no room is left to hovering.
// They are placed here, not by picture/placing.py, because the frame changes with the screen and the zoom.

const GAPS = [6, 14, 22, 32, 46, 64, 90]; // from a point to its name; the first needs no line
const WAYS = Array.from({ length: 16 }, (_, step) => [Math.cos((step * Math.PI) / 8), Math.sin((step * Math.PI) / 8)]);
const ruler = document.createElement("canvas").getContext("2d");

const FEW_DOTS = 100;

/** The annotations of a drawn plot, with a null for each name without room. Lengths are in pixels from a panel's lower left corner. */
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
      if (mark.kind === "limit" && mark.at[0].length === 2) ink.push(...stroke(spotOf(mark, 0).point, spotOf(mark, 1).point));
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
          ink.push(...stroke(origin, spot.point));
        }
        if (isBold || !isRinged(spot)) names.push({ ...spot, text, color: mark.color, isBold });
      }
    }
    return [...notes, ...placed(names, frame, rivals, ink).map((note) => note && { ...refs, ...note })];
  });
}

/** Points along a line, near enough to each other that no name fits between them. A zoom can make it very long. */
function stroke([x, y], [toX, toY], apart = 7) {
  const steps = Math.min(Math.ceil(Math.hypot(toX - x, toY - y) / apart), 1000);
  return Array.from({ length: steps }, (_, step) => [x + ((toX - x) * step) / steps, y + ((toY - y) * step) / steps]);
}

/** An end of a range, as Plotly spells it: to the day, the minute or beyond. */
const utc = (text) => Date.parse(text.includes(" ") ? `${text.replace(" ", "T")}Z` : text);

function placed(names, frame, dots, ink) {
  const boxes = [], leaders = [], points = names.map((name) => name.point);
  const gapTo = ([x, y], box) =>
    Math.hypot(Math.max(Math.abs(x - box.x) - box.wide, 0), Math.max(Math.abs(y - box.y) - box.high, 0));
  return names.sort((a, b) => b.isBold - a.isBold).flatMap((name) => {
    ruler.font = `${name.isBold ? "bold " : ""}11px system-ui, sans-serif`;
    const wide = ruler.measureText(name.text).width / 2 + 3, high = 8, [x, y] = name.point;
    const isNear = (other) => Math.hypot(other[0] - x, other[1] - y) < 2 * wide + 110;
    const isOther = (other) => Math.hypot(other[0] - x, other[1] - y) > 0.01;
    const named = points.filter(isNear).filter(isOther), ties = leaders.filter(isNear);
    // The names of features have a backing, so they can stand on a crowd.
    const inked = [...(name.isBold && dots.length > FEW_DOTS ? [] : dots), ...ink].filter(isNear);
    const rivals = name.isBold ? named : [...named, ...dots.filter(isNear).filter(isOther)];
    let best = null;
    for (const gap of GAPS.slice(name.isFound ? 1 : 0)) {
      for (const [across, up] of best?.cost <= gap ? [] : WAYS) {
        const side = (way) => Math.max(-1, Math.min(1, 1.5 * way));
        const box = { x: x + gap * across + wide * side(across), y: y + gap * up + high * side(up), wide, high, gap };
        if (box.x < wide || box.x > frame[0] - wide || box.y < high || box.y > frame[1] - high) continue;
        if (boxes.some((b) => Math.abs(b.x - box.x) < b.wide + wide && Math.abs(b.y - box.y) < b.high + high)) continue;
        if (gap === GAPS[0] && rivals.some((other) => gapTo(other, box) < gap + 2)) continue;
        const covered = (list, margin) => list.filter((other) => gapTo(other, box) < margin).length;
        if (covered(named, name.isBold ? 0.1 : 3)) continue;
        // A line through another name would seem to end there.
        box.leader = gap === GAPS[0] ? [] : stroke([x, y], [box.x, box.y], 3).filter((spot) => gapTo(spot, box));
        if (covered(ties, 0.1) || box.leader.some((spot) => boxes.some((other) => !gapTo(spot, other)))) continue;
        box.cost = gap + Math.min(12 * covered(inked, 3), 60) + (name.isBold && covered(named, 12) ? 40 : 0);
        if (!best || box.cost < best.cost) best = box;
      }
    }
    if (!best) return [null];
    boxes.push(best);
    leaders.push(...best.leader);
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
