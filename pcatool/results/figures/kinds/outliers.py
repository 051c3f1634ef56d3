"""T² against Q, with their limits."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import BLUE, VERMILION, Chart, Panel, dot_size, largest
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import cloud, names_of, row_axis
from pcatool.results.figures.statistics import flagged_caption, limit_lines, statistics_of

_MOST_NAMES = 10


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    points = data.points
    *others, up = statistics_of(data, points)
    if others:
        (t2,) = others
        along, across, extent = t2.values, t2.axis, t2.extent
        limits = limit_lines(data, t2, up.extent, side=0)
    else:
        along, across = row_axis(points)
        extent, limits = along[[0, -1]], []
    limits += limit_lines(data, up, extent)
    at, is_flagged = [along, up.values], points.facts["is_outlier"]
    usual, flagged = (
        cloud(points, [axis[part] for axis in at])._replace(
            kind="points", rows=points.numbers[part]
        )
        for part in (~is_flagged, is_flagged)
    )
    named = largest(np.where(is_flagged, points.facts["oddness"], -1), _MOST_NAMES)
    size = dot_size(int(is_flagged.sum()))
    marks = [
        usual._replace(color=BLUE, name="within the limits"),
        flagged._replace(
            color=VERMILION, name="flagged", shape="triangle-up", size=size, opacity=0.85
        ),
        *limits,
        names_of(points, at, named[is_flagged[named]]),
    ]
    captions = [flagged_caption(data, points), *(s.caption for s in (*others, up)), points.caption]
    return Chart("Outliers", [Panel([across, up.axis], marks)], captions)
