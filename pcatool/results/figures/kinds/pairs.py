"""The scores on every pair of several components."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from pcatool.results.figures.chart import Chart, Panel
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import backdrop, score_cloud


def suits(data: FigureData) -> bool:
    """Where more axes are asked for than one picture of the scores has."""
    return len(data.drawing.axes) > 3


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    panels = []
    for (column, across), (row, up) in combinations(enumerate(axes), 2):
        rows = score_cloud(data, [across, up])
        rows = rows._replace(size=rows.size * (0.7 if len(axes) > 2 else 1))
        marks = [*backdrop(data, [across, up]), rows]
        panels.append(Panel([data.axis(across), data.axis(up)], marks, False, row - 1, column))
    side = max(6, 1.4 * len(axes))
    return Chart("Scores in pairs", panels, [data.points.caption], (side + 1, side))
