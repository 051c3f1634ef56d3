"""The eigenvalues over their running share of the total, with the rule that chose k."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.base import Scree
from pcatool.methods.options import Fitting
from pcatool.methods.selection.rules import stick_pieces
from pcatool.results.figures.chart import BLUE, DARK, GREY, VERMILION, Axis, Chart, Mark, Panel
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import whiskers

_USUAL_BARS, _MOST_BARS, _WRITTEN_BARS = 50, 200, 12
_BEYOND = 5  # bars after the kept ones, to show whether the curve has flattened


def suits(data: FigureData) -> bool:
    """It says least about the data, so it is drawn unasked only where a command puts it first."""
    return data.fit.method.charts[0] == "scree"


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    fit, kept, fitting = data.fit, len(data.fit.names), data.fit.prepared.given.gather(Fitting)
    has_many = kept >= (_USUAL_BARS if fitting.keeps_all else _MOST_BARS)
    count = _USUAL_BARS if has_many else kept + _BEYOND
    scree = fit.scree(count)
    values = scree.values[: max(count, _USUAL_BARS)]
    numbers, shares = np.arange(1, len(values) + 1), 100 * (values / scree.total)
    is_few, ends = len(values) <= _WRITTEN_BARS, np.array([0.4, len(values) + 0.6])
    # Those of rotated components and of factors are not the eigenvalues'.
    are_own = np.allclose(shares[:kept], 100 * fit.ratios[: len(shares)])
    intervals = [
        scree.total * end[: len(values)] for end in (are_own and fit.ratio_intervals) or ()
    ]
    texts = [f"{share:.1f}%" for share in shares] if is_few and not intervals else []
    hovers = [f"{v:.4g} ({share:.1f}%)" for v, share in zip(values, shares, strict=True)]
    parts = ((slice(kept), BLUE, "kept"), (slice(kept, None), GREY, "not kept"))
    marks = [
        Mark("bars", [numbers[part], values[part]], color, name, texts[part], hovers=hovers[part])
        for part, color, name in parts[: 1 + (len(values) > kept)]
    ]
    if intervals:
        marks.append(whiskers(*([numbers[:kept], end] for end in intervals)))
    if scree.noun == "eigenvalue":
        marks += _rule_lines(data, scree, fitting.choose, numbers)
    top = max(float(np.nanmax(mark.at[1])) for mark in marks)
    totals = [Mark("curve", [numbers, np.cumsum(shares)], VERMILION, "cumulative", size=1.3)]
    if (share := fitting.variance) and scree.noun == "eigenvalue":
        name = f"{100 * share:g}% of the {fit.method.spread}"
        totals.append(Mark("limit", [ends, np.full(2, 100 * share)], DARK, name))
    step = 1 if is_few else 5 if len(values) <= 60 else 20
    ticks = [(float(n), str(n)) for n in numbers if n == 1 or n % step == 0]
    across = Axis("component", range=(ends[0], ends[1]), ticks=ticks)
    most = 1.1 * max(float(mark.at[1].max()) for mark in totals)
    panels = [
        Panel([across, Axis(scree.noun, range=(0, 1.14 * top))], marks, height=1.7),
        Panel([across, Axis("total (%)", range=(0, most))], totals, row=1),
    ]
    is_cut = len(scree.values) > len(values) or scree.values.sum() < 0.999 * scree.total
    captions = [
        f"The first {len(values)}." if is_cut else "",
        "" if are_own else "Before any rotation or extraction.",
    ]
    return Chart(f"{fit.method.spread.capitalize()} by component", panels, captions, (7, 5.2))


def _rule_lines(data: FigureData, scree: Scree, rule: str | None, numbers: Array) -> list[Mark]:
    dimensions = data.fit.prepared.dimensions

    def curve(heights: Array, name: str) -> list[Mark]:
        heights = heights[: len(numbers)]
        return [Mark("limit", [numbers[: len(heights)], heights], DARK, name, size=1.2)]

    if rule == "kaiser":
        mean = scree.total / dimensions
        at = [np.array([0.4, len(numbers) + 0.6]), np.full(2, mean)]
        return [Mark("limit", at, DARK, f"Kaiser's rule: {mean:.3g}")]
    if rule == "broken-stick":
        return curve(scree.total * stick_pieces(dimensions), "broken stick")
    if rule == "parallel" and scree.chance is not None:
        return curve(scree.chance, "parallel analysis")
    if rule == "cv":
        at = [np.full(2, len(data.fit.names) + 0.5), np.array([0, scree.values[0]])]
        return [Mark("limit", at, DARK, "cross-validation")]
    return []
