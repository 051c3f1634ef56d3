"""Each component's scores along the rows."""

from __future__ import annotations

from collections.abc import Sequence

from pcatool.results.figures.chart import BLUE, GREY, Chart, Mark, Panel
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import cloud, components_caption, row_axis

_DOTTED_ROWS = 200


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    points, drawing = data.points_along(axes), data.drawing
    along, across = row_axis(points)
    is_thinned, is_asked = bool(points.caption), bool(drawing.color or drawing.shape)
    has_dots = not is_thinned and (is_asked or len(along) <= _DOTTED_ROWS)
    panels = []
    for row, axis in enumerate(axes):
        at = [along, points.scores[axis]]
        marks = [Mark("line", at, GREY if has_dots else BLUE, size=0.7)]
        if has_dots:
            dots = cloud(points, at)
            marks.append(dots._replace(size=0.7 * dots.size))
        panels.append(Panel([across, data.axis(axis)], marks, row=row))
    rest = components_caption(len(data.fit.names), len(axes))
    size = (7, max(3, 1 + 1.25 * len(axes)))
    return Chart("Scores along the rows", panels, [rest, points.caption], size)
