"""T² and Q, as the figures of outliers show them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import counted
from pcatool.results.figures.chart import DARK, PALETTE, Axis, Mark
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.points import Points

# A row this many times past a limit would squeeze all usual rows into a corner of a plain scale.
_FAR = 8
_GREEN, _OUTSIDE = PALETTE[2], "limit for rows outside the fit"


class Statistic(NamedTuple):
    values: Array  # none is below the axis
    is_over: Array  # its own limit
    limits: list[float]  # the fit's, and then that of the rows outside the fit, if it matters
    axis: Axis
    extent: Array
    caption: str


def statistics_of(data: FigureData, points: Points) -> list[Statistic]:
    """T², and Q unless the components leave nothing over."""
    fit, limits, facts = data.fit, data.detector.limits, points.facts
    kept = f"{counted(len(fit.names), 'component')} ({fit.cumulative[-1]:.1%})"
    found = [_statistic(facts["t2"], facts["t2_limit"], limits.t2, f"T², within {kept}")]
    if facts["q"].any():
        found.append(_statistic(facts["q"], facts["q_limit"], limits.q, "Q, beyond the components"))
    return found


def _statistic(values: Array, own_limits: Array, limit: float, title: str) -> Statistic:
    is_over = values > own_limits
    # The second limit is drawn only if the first would put some row on the wrong side.
    limits = [limit, *own_limits[is_over != (values > limit)][:1].tolist()]
    least, top = float(min(values.min(), *limits)), float(max(values.max(), *limits))
    if top <= _FAR * limit:
        # With very many features, every row's Q is much the same.
        start = least - 0.08 * (top - least) if top / 2 < least < 0.999 * top else 0.0
        extent = (start, top + 0.08 * (top - start))
        return Statistic(values, is_over, limits, Axis(title, range=extent), np.array(extent), "")
    floor = float(f"{limit / 1000:.1g}")
    bottom = float(np.clip(least, floor, limit / 2))
    margin = (top / bottom) ** 0.05
    extent = (bottom / margin, top * margin)
    axis = Axis(title, "log", range=extent)
    caption = f"A {title.split(',')[0]} under {floor:g} is drawn there." if least < floor else ""
    return Statistic(np.maximum(values, bottom), is_over, limits, axis, np.array(extent), caption)


def limit_lines(data: FigureData, statistic: Statistic, extent: Array, side: int = 1) -> list[Mark]:
    """Across the other axis's `extent`, for a statistic that is drawn on that `side`."""
    # T² and Q each take half of --alpha.
    looks = [(DARK, f"limit at α = {data.detector.limits.alpha / 2:g}"), (_GREEN, _OUTSIDE)]
    return [
        Mark("limit", [extent, np.full(2, limit)][:: 1 if side else -1], *look)
        for limit, look in zip(statistic.limits, looks, strict=False)
    ]


def flagged_caption(data: FigureData, points: Points) -> str:
    verb = "is" if points.flagged == 1 else "are"
    return f"{points.flagged:,} of {data.fit.prepared.rows:,} rows {verb} flagged."
