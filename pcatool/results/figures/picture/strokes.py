"""Each kind of mark in Matplotlib's terms."""

from __future__ import annotations

from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.results.figures.chart import DARK, MANY_POINTS, SHAPES, SLATE, Mark
from pcatool.results.figures.colouring import Grouping, Scale, ellipses_of
from pcatool.results.figures.figure_data import FigureData

LINE_STYLES: dict[str, dict[str, Any]] = {
    "line": {"zorder": 1.8},
    "curve": {"marker": "o", "markersize": 3.5, "zorder": 3},
    "limit": {"linestyle": "--", "zorder": 3},
}
# Matplotlib's shapes of one size differ in their ink.
_EVENED = {"square": 0.88, "diamond": 0.82, "star": 1.45, "cross": 1.1, "x": 1.1}
BACKING = {"facecolor": "white", "alpha": 0.75, "pad": 0.6, "linewidth": 0}  # behind a text
_TURN = np.linspace(0, 2 * np.pi, 91)


def marker_size(shape: str, size: float) -> float:
    return size * _EVENED.get(shape, 1.08 if "triangle" in shape else 1)


def draw_mark(plot: Any, mark: Mark, data: FigureData) -> None:
    if mark.kind == "cloud":
        _cloud(plot, mark, data)
        if mark.components and data.ringed:
            _ellipses(plot, mark, data, data.ringed)
    elif mark.kind == "points":
        _dots(plot, mark, np.ones(len(mark.at[0]), bool), color=mark.color)
    elif mark.kind == "bars":
        bars = plot.bar(*mark.at, 0.8, color=mark.color)
        if mark.texts:
            plot.bar_label(
                bars, mark.texts, padding=4, fontsize=7, color=DARK, zorder=4, bbox=BACKING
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
        *(axis[part] for axis in mark.at), **colors, marker=SHAPES[mark.shape], linewidths=0,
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
    # Small groups go on top.
    for part, look in sorted(parts, key=lambda pair: -pair[0].sum()):
        if isinstance(colouring, Scale):
            numbers = colouring.numbers
            known, ends = part & ~np.isnan(numbers), (np.nanmin(numbers), np.nanmax(numbers))
            _dots(plot, look, part & ~known, color=SLATE)
            _dots(plot, look, known, c=numbers[known], cmap="viridis", vmin=ends[0], vmax=ends[1])
        elif part.any():
            _dots(plot, look, part, color=look.color)


def _ellipses(plot: Any, mark: Mark, data: FigureData, grouping: Grouping) -> None:
    ellipses = ellipses_of(grouping, mark.at, data.points.facts["is_drawn"])
    for group, (centre, reach, correlations) in zip(grouping.groups, ellipses, strict=True):
        if not group.is_real:
            continue
        color = group.color if grouping is data.colouring else SLATE
        across = centre[0] + reach[0] * np.cos(_TURN)
        up = centre[1] + reach[1] * np.cos(_TURN + np.arccos(correlations[0, 1]))
        plot.fill(across, up, facecolor=(color, 0.08), edgecolor=color, linewidth=0.8, zorder=1.7)
        shape = group.shape if not data.shaping or grouping is data.shaping else "circle"
        plot.plot(
            *centre, marker=SHAPES[shape], markersize=marker_size(shape, mark.size + 3),
            color=color, markeredgecolor="black", markeredgewidth=0.8, zorder=2.5,
        )  # fmt: skip
