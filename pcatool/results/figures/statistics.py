"""T² and Q, as the figures of outliers show them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import counted
from pcatool.results.figures.chart import DARK, Axis, Mark
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.points import Points

# A row this many times past a limit would squeeze all usual rows into a corner of a plain scale.
_FAR = 8


class Statistic(NamedTuple):
    values: Array  # none is below the axis
    limit: float
    axis: Axis
    extent: Array


def statistics_of(data: FigureData, points: Points) -> list[Statistic]:
    """T², and Q unless the components leave nothing over."""
    fit, limits = data.fit, data.detector.limits
    kept = f"{counted(len(fit.names), 'component')} ({fit.cumulative[-1]:.1%})"
    found = [_statistic(points.facts["t2"], limits.t2, f"T², within {kept}")]
    if points.facts["q"].any():
        found.append(_statistic(points.facts["q"], limits.q, "Q, beyond the components"))
    return found


def _statistic(values: Array, limit: float, title: str) -> Statistic:
    top = float(max(values.max(), limit))
    if top <= _FAR * limit:
        # With very many features, every row's Q is much the same.
        least = float(min(values.min(), limit))
        start = least - 0.08 * (top - least) if top / 2 < least < 0.999 * top else 0.0
        extent = (start, top + 0.08 * (top - start))
        return Statistic(values, limit, Axis(title, range=extent), np.array(extent))
    bottom = float(np.clip(values.min(), limit / 1000, limit / 2))
    margin = (top / bottom) ** 0.05
    extent = (bottom / margin, top * margin)
    axis = Axis(title, "log", range=extent)
    return Statistic(np.maximum(values, bottom), limit, axis, np.array(extent))


def limit_line(data: FigureData, across: Array, up: Array) -> Mark:
    """T² and Q each take half of --alpha."""
    return Mark("limit", [across, up], DARK, f"limit at α = {data.detector.limits.alpha / 2:g}")


def flagged_caption(data: FigureData, points: Points) -> str:
    verb = "is" if points.flagged == 1 else "are"
    return f"{points.flagged:,} of {data.fit.prepared.rows:,} rows {verb} flagged."
