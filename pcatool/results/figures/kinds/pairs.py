"""The scores on every pair of several components."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations

from pcatool.results.figures.chart import Chart, Panel
from pcatool.results.figures.figure_data import Subject
from pcatool.results.figures.marks import score_cloud


def suits(subject: Subject) -> bool:
    """Where more axes are asked for than one picture of the scores has."""
    return len(subject.drawing.axes) > 3


def chart(subject: Subject, axes: Sequence[int]) -> Chart:
    panels = []
    for (column, across), (row, up) in combinations(enumerate(axes), 2):
        rows = score_cloud(subject.points, [across, up])
        rows = rows._replace(size=rows.size * (0.7 if len(axes) > 2 else 1))
        panels.append(
            Panel([subject.axis(across), subject.axis(up)], [rows], False, row - 1, column)
        )
    side = max(6, 1.4 * len(axes))
    return Chart("Scores in pairs", panels, [subject.points.caption], (side + 1, side))
