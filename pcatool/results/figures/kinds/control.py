"""T² and Q along the rows, with their limits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import BLUE, VERMILION, Chart, Mark, Panel, dot_size, largest
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import names_of, row_axis
from pcatool.results.figures.statistics import flagged_caption, limit_lines, statistics_of

_DOTTED_ROWS, _MOST_NAMES = 200, 5


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    points = data.points_along(())
    along, across = row_axis(points)
    size, panels = 0.55 * dot_size(len(along)), []
    extent = along[[0, -1]] if len(along) > 1 else along + np.array([-1, 1])
    statistics = statistics_of(data, points)
    for row, statistic in enumerate(statistics):
        at, is_over = [along, statistic.values], statistic.is_over
        marks = [Mark("line", at, BLUE, size=0.6)]
        if len(along) <= _DOTTED_ROWS:
            marks.append(Mark("points", at, BLUE, size=size, rows=points.numbers))
        over = Mark("points", [axis[is_over] for axis in at], VERMILION, "over the limit")
        worst = largest(statistic.values, _MOST_NAMES)
        over_size = 0.8 * dot_size(int(is_over.sum()))
        marks += [
            over._replace(shape="triangle-up", size=over_size, rows=points.numbers[is_over]),
            *limit_lines(data, statistic, extent),
            names_of(points, at, worst[is_over[worst]], bool(is_over.sum() <= _MOST_NAMES)),
        ]
        up = statistic.axis._replace(title=statistic.axis.title.split(",")[0])
        panels.append(Panel([across, up], marks, row=row))
    captions = [flagged_caption(data, points), *(s.caption for s in statistics), points.caption]
    return Chart("Control chart", panels, captions)
