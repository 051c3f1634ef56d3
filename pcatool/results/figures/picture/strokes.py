"""Each kind of mark in Matplotlib's terms."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.patheffects import withStroke

from pcatool.data.values import Array
from pcatool.results.figures.chart import DARK, MANY_POINTS, SHAPES, SLATE, Mark
from pcatool.results.figures.colouring import Grouping, Scale
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.outlines import OUTLINES, Ellipse, ellipses_of

LINE_STYLES: dict[str, dict[str, Any]] = {
    "line": {"zorder": 1.8},
    "curve": {"marker": "o", "markersize": 3.5, "zorder": 3},
    "limit": {"linestyle": "--", "zorder": 3},
}
# Matplotlib's shapes of one size differ in their ink.
_EVENED = {"square": 0.88, "diamond": 0.82, "star": 1.45, "cross": 1.1, "x": 1.1}
BACKING = {"facecolor": "white", "alpha": 0.75, "pad": 0.6, "linewidth": 0}  # behind a text
# No row is drawn as a thin cross.
CENTRE_STYLE: dict[str, Any] = {"marker": "+", "markersize": 15, "mew": 1.1, "linestyle": "none"}
CENTRE_STYLE["path_effects"] = [withStroke(linewidth=2.6, foreground="white")]
_TURN = np.linspace(0, 2 * np.pi, 91)


def marker_size(shape: str, size: float) -> float:
    return size * _EVENED.get(shape, 1.08 if "triangle" in shape else 1)


def scale_colors(scale: Scale) -> Any:
    ends = Normalize(np.nanmin(scale.numbers), np.nanmax(scale.numbers))
    return ScalarMappable(ends, colormaps["viridis"].with_extremes(bad=SLATE))


def draw_mark(plot: Any, mark: Mark, data: FigureData) -> None:
    if mark.kind == "cloud":
        _cloud(plot, mark, data)
        if mark.components and data.ringed:
            _outlines(plot, mark, data, data.ringed)
    elif mark.kind == "points":
        _dots(plot, mark, np.ones(len(mark.at[0]), bool), color=mark.color)
    elif mark.kind == "bars":
        bars = plot.bar(*mark.at, 0.8, color=mark.color)
        if mark.texts:
            plot.bar_label(
                bars, mark.texts, padding=4, fontsize=7, color=DARK, zorder=2.9, bbox=BACKING
            )
    elif mark.kind == "rows":
        plot.barh(*mark.at[::-1], 0.72, color=mark.color)
    elif mark.kind == "arrows" and mark.texts:
        plot.update_datalim(1.08 * np.column_stack(mark.at))
        plot.quiver(
            *np.zeros((2, len(mark.texts))), *mark.at, angles="xy", scale_units="xy", scale=1,
            units="inches", width=0.013, headwidth=5.5, headlength=7, headaxislength=6,
            color=mark.color, zorder=3,
        )  # fmt: skip
    elif mark.kind in LINE_STYLES:
        plot.plot(*mark.at, color=mark.color, linewidth=mark.size, **LINE_STYLES[mark.kind])


def _dots(plot: Any, mark: Mark, part: Array, **colors: Any) -> None:
    if plot.name == "3d":
        colors["depthshade"] = False
    plot.scatter(
        *(axis[part] for axis in mark.at), **{"linewidths": 0, **colors}, marker=SHAPES[mark.shape],
        s=marker_size(mark.shape, mark.size) ** 2, alpha=mark.opacity, zorder=2,
        rasterized=len(part) > MANY_POINTS, clip_on=False, in_layout=False,
    )  # fmt: skip


def _cloud(plot: Any, mark: Mark, data: FigureData) -> None:
    colouring, shaping = data.colouring, data.shaping
    everything = np.ones(len(mark.at[0]), bool)
    parts = [(everything, mark)]
    if isinstance(colouring, Grouping):
        least, parts = min(group.size for group in colouring.groups), []
        for code, group in enumerate(colouring.groups):
            size = mark.size * group.size / least
            look = mark._replace(color=group.color, shape=group.shape, opacity=group.opacity)
            parts.append((colouring.codes == code, look._replace(size=size)))
    if shaping:
        parts = [
            (part & (shaping.codes == code), look._replace(shape=group.shape))
            for part, look in parts
            for code, group in enumerate(shaping.groups)
        ]
    shades, hollow = None, data.points.is_supplementary
    if isinstance(colouring, Scale):
        shades = scale_colors(colouring).to_rgba(colouring.numbers)
    # Small groups go on top.
    for part, look in sorted(parts, key=lambda pair: -pair[0].sum()):
        for is_hollow in (False, True):
            if (some := part & (hollow == is_hollow)).any():
                color = look.color if shades is None else shades[some]
                colors = {"facecolors": "none", "edgecolors": color, "linewidths": 0.9}
                _dots(plot, look, some, **colors if is_hollow else {"color": color})


def _outlines(plot: Any, mark: Mark, data: FigureData, grouping: Grouping) -> None:
    asked, ellipses = data.drawing.outlines, ellipses_of(grouping, mark.at, data.points)
    for code, (group, ellipse) in enumerate(zip(grouping.groups, ellipses, strict=True)):
        if not group.is_real:
            continue
        color = group.color if grouping is data.colouring else SLATE
        members = np.column_stack(mark.at)[grouping.codes == code]
        for name in asked:
            corners = _hull(members) if name == "hulls" else _rim(ellipse, name)
            plot.fill(*corners.T, **outline_style(name, color), zorder=1.7)
        if asked.keys() - {"hulls"}:
            plot.plot(*ellipse.centre, color=color, **CENTRE_STYLE, zorder=2.5)


def outline_style(name: str, color: str) -> dict[str, Any]:
    _, dashes, opacity = OUTLINES[name]
    return {"facecolor": (color, opacity), "edgecolor": color, "linewidth": 0.9, "ls": dashes}


def _rim(ellipse: Ellipse, name: str) -> Array:
    turns = np.column_stack([_TURN, _TURN + np.arccos(ellipse.correlations[0, 1])])
    return np.asarray(ellipse.centre + ellipse.radii[name] * ellipse.deviations * np.cos(turns))


def _hull(points: Array) -> Array:
    from scipy.spatial import ConvexHull, QhullError

    try:
        return np.asarray(points[ConvexHull(points).vertices])
    except QhullError:  # they lie on a line
        return np.asarray(points[np.lexsort(points.T)[[0, -1]]])
