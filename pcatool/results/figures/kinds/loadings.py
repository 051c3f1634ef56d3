"""Bars for the strongest features, in the columns' order, and a panel for each component."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import BLUE, VERMILION, Chart, Mark, Panel, in_turns
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import (
    components_caption,
    feature_lanes,
    strongest_caption,
    whiskers,
)

MOST_BARS = 30


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    shown = in_turns([abs(data.loadings[axis]) for axis in axes], MOST_BARS)
    loadings = np.array([data.loadings[axis][shown] for axis in axes])
    intervals = [[end[shown] for end in ends] for ends in data.loading_intervals]
    reached = np.concatenate([loadings, *(intervals[axis] for axis in axes if intervals)])
    pad = 0.05 * (abs(reached).max() or 1)
    extent = (min(reached.min(), 0) - pad, max(reached.max(), 0) + pad)
    lanes, features = feature_lanes(data, shown)
    panels = []
    for column, (axis, values) in enumerate(zip(axes, loadings, strict=True)):
        signs = ((values >= 0, BLUE), (values < 0, VERMILION))
        marks = [
            Mark("rows", [values[part], lanes[part]], color, features=np.array(shown)[part])
            for part, color in signs
        ]
        if intervals:
            marks.append(whiskers(*([end, lanes] for end in intervals[axis])))
        across = data.axis(axis)._replace(range=extent)
        panels.append(Panel([across, features], marks, column=column))
    captions = [
        strongest_caption(len(data.columns.features), MOST_BARS),
        components_caption(len(data.fit.names), len(axes)),
    ]
    size = (max(7, 2 + 1.15 * len(axes)), max(3, 1.5 + 0.19 * len(shown)))
    return Chart("Loadings", panels, captions, size)
