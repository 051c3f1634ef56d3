"""Each feature's correlations with two components, in the circle that bounds them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import GREY, SLATE, Chart, Mark, Panel, dot_size
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import arrows, strongest_caption

_ALL_ARROWS, _STRONGEST_ARROWS, _MOST_DOTS = 30, 15, 20_000
_TURN = np.linspace(0, 2 * np.pi, 181)


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    at, count = [data.correlations[axis] for axis in axes], len(data.columns.features)
    most = count if count <= _ALL_ARROWS else _STRONGEST_ARROWS
    features = arrows(data, at, most)
    # Components of correlation ρ bound the tips by x² − 2ρxy + y² = 1 − ρ².
    rho = _correlation(data, axes)
    rim = Mark("line", [np.cos(_TURN), np.cos(_TURN - np.arccos(rho))], SLATE, size=0.8)
    marks, captions = [rim, features], [strongest_caption(count, most)]
    if _ALL_ARROWS < count <= _MOST_DOTS:
        dots = Mark("points", at, GREY, size=0.7 * dot_size(count), opacity=0.6)
        marks.insert(0, dots._replace(features=data.every_feature))
        captions.append("Dots are the others.")
    if round(rho, 2):
        captions.append(f"The axes correlate by {rho:.2f}, so the bound is an ellipse.")
    reach = 1.2 * max(1, *(float(abs(tips).max(initial=0)) for tips in features.at))
    sides = [data.axis(axis)._replace(range=(-reach, reach)) for axis in axes]
    panel = Panel(sides, marks, has_equal_scales=True)
    return Chart("Correlations with the components", [panel], captions, (6, 6))


def _correlation(data: FigureData, axes: Sequence[int]) -> float:
    if data.model.correlations is None:
        return 0
    first, second = (data.components[axis] for axis in axes)
    return float(data.model.correlations[first, second] * data.signs[list(axes)].prod())
