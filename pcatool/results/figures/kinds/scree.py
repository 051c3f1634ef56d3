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
from pcatool.results.figures.marks import every_point, whiskers

_USUAL_BARS, _MOST_BARS, _WRITTEN_BARS = 50, 200, 12
_INCHES_TO_A_TEXT = 0.55
_OVER_ALL = 100.5  # per cent; only distances that are not Euclidean get there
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
    # Rotated components and factors have other shares than the eigenvalues do.
    are_own = np.allclose(shares[:kept], 100 * fit.ratios[: len(shares)])
    # With communalities on the diagonal, the eigenvalues are no parts of a whole.
    are_reduced, is_few = scree.noun == "factor eigenvalue", len(values) <= _WRITTEN_BARS
    texts = [f"{value:.2f}" for value in values] if are_reduced else [f"{s:.1f}%" for s in shares]
    hovers = [f"{value:.4g} ({text})" for value, text in zip(values, texts, strict=True)]
    intervals = fit.ratio_intervals if are_own else None
    has_room = (data.drawing.size or (7,))[0] >= _INCHES_TO_A_TEXT * len(values)
    written = texts if is_few and has_room and not intervals else []
    parts = ((slice(kept), BLUE, "kept"), (slice(kept, None), GREY, "not kept"))
    marks = [
        Mark("bars", [numbers[part], values[part]], color, name, written[part], hovers=hovers[part])
        for part, color, name in parts[: 1 + (len(values) > kept)]
    ]
    if intervals:
        marks.append(
            whiskers(*([numbers[:kept], scree.total * e[: len(values)]] for e in intervals))
        )
    # The variances of sources, and those of a saved model, are not what a rule was applied to.
    rule = Fitting() if scree.noun == "variance" else fitting
    marks += _rule_lines(data, scree, rule.choose, numbers)
    step = 1 if is_few else 5 if len(values) <= 60 else 20
    ticks = [(float(n), str(n)) for n in numbers if n == 1 or n % step == 0]
    noun = "factor" if are_reduced else "component"
    across = Axis(noun, range=(0.4, len(values) + 0.6), ticks=ticks)
    panels = [Panel([across, _upright(scree.noun, marks)], marks, height=1.7)]
    is_cut = len(scree.values) > len(values) or (not are_reduced and shares.sum() < 99.9)
    captions = [f"The first {len(values)}." if is_cut else ""]
    if are_reduced:
        captions.append("Of the correlations, with one factor's communalities on the diagonal.")
        return Chart("Eigenvalues of the factors", panels, captions, (7, 4.2))
    totals = [Mark("curve", [numbers, np.cumsum(shares)], VERMILION, "cumulative", size=1.3)]
    if rule.variance:
        share = 100 * rule.variance
        totals.append(_level(share, len(values), f"{share:g}% of the {fit.method.spread}"))
    panels.append(Panel([across, _upright("total (%)", totals)], totals, row=1))
    if shares.sum() > _OVER_ALL:
        captions.append("The total passes 100%, as negative eigenvalues are not drawn.")
    captions.append("" if are_own else "Of the principal components, before any rotation.")
    return Chart(f"{fit.method.spread.capitalize()} by component", panels, captions, (7, 5.2))


def _upright(title: str, marks: Sequence[Mark]) -> Axis:
    heights = every_point(marks)[1]
    low, high = min(float(np.nanmin(heights)), 0), float(np.nanmax(heights))
    margin = 0.12 * (high - low)
    return Axis(title, range=(low and low - margin, high + margin))


def _level(height: float, bars: int, name: str) -> Mark:
    return Mark("limit", [np.array([0.4, bars + 0.6]), np.full(2, height)], DARK, name)


def _rule_lines(data: FigureData, scree: Scree, rule: str | None, numbers: Array) -> list[Mark]:
    dimensions = data.fit.prepared.dimensions

    def curve(heights: Array, name: str) -> list[Mark]:
        heights = heights[: len(numbers)]
        return [Mark("limit", [numbers[: len(heights)], heights], DARK, name, size=1.2)]

    if rule == "kaiser":
        mean = scree.total / dimensions
        return [_level(mean, len(numbers), f"Kaiser's rule: {mean:.3g}")]
    if rule == "broken-stick":
        return curve(scree.total * stick_pieces(dimensions), "broken stick")
    if rule == "parallel" and scree.chance is not None:
        return curve(scree.chance, "parallel analysis")
    if rule == "cv":
        at = [np.full(2, len(data.fit.names) + 0.5), np.array([0, scree.values[0]])]
        return [Mark("limit", at, DARK, "cross-validation")]
    return []
