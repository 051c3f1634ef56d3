// A chart in three dimensions as a flat one, seen from the reader's camera. Paper and SVG need
// that, and so does a finger that means to scroll.

const USUAL_EYE = { x: 1.2, y: -1.65, z: 0.85 };

function flattened(chart, eye) {
  const [{ axes, marks: clouds }] = chart.panels;
  const turn = Math.atan2(eye.y, eye.x), tilt = Math.atan2(eye.z, Math.hypot(eye.x, eye.y));
  const right = [-Math.sin(turn), Math.cos(turn), 0];
  const up = [-Math.sin(tilt) * Math.cos(turn), -Math.sin(tilt) * Math.sin(turn), Math.cos(tilt)];
  const seen = (at) => [right, up].map((way) =>
    Array.from(at[0], (x, point) => x * way[0] + at[1][point] * way[1] + at[2][point] * way[2]));
  const columns = (corners) => [0, 1, 2].map((axis) => corners.map((corner) => corner[axis]));

  // The three walls that lie behind the points.
  const far = axes.map(({ range }, axis) => range[eye["xyz"[axis]] > 0 ? 0 : 1]);
  const near = axes.map(({ range }, axis) => range[0] + range[1] - far[axis]);
  const corner = (...nearAxes) => far.map((value, axis) => (nearAxes.includes(axis) ? near[axis] : value));
  const walls = [[0, 1], [1, 2], [2, 0]].flatMap(([a, b]) =>
    [corner(), corner(a), corner(a, b), corner(b), [NaN, NaN, NaN]]);
  const middles = [[0, 1], [1, 0], [2, 0]].map(([along, out]) =>
    corner(out).map((value, axis) => (axis === along ? (far[axis] + near[axis]) / 2 : value)));

  const bare = { name: "", texts: [], shape: "circle", rows: null, components: [], is_shown: true };
  const marks = [
    { ...bare, kind: "line", at: seen(columns(walls)), color: STYLE.grey, size: 0.8 },
    ...clouds.map((cloud) => ({ ...cloud, at: seen(cloud.at) })),
    { ...bare, kind: "points", at: seen(columns(middles)), color: STYLE.dark, size: 0, opacity: 0,
      texts: axes.map((axis) => axis.title) },
  ];
  const hidden = { title: "", scale: "linear", is_hidden: true };
  return { ...chart, panels: [{ axes: [hidden, hidden], marks, has_equal_scales: true, row: 0, column: 0 }] };
}
