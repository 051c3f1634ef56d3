"""Correspondence analysis's symmetric map: rows and columns, both in principal coordinates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import WINE, Chart, Mark, Panel, dot_size, in_turns
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import (
    backdrop,
    cloud_names,
    every_point,
    plane_size,
    score_cloud,
)

_MOST_NAMES, _MOST_DOTS = 40, 20_000


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    points, count = data.points, len(data.columns.features)
    rows, at = score_cloud(data, axes)._replace(name="rows"), [data.loadings[a] for a in axes]
    # A rare column lies far out, but does little to shape the axes.
    contributions = data.by_axis(data.model.loadings("contribution"))
    named = np.array(in_turns([abs(contributions[axis]) for axis in axes], _MOST_NAMES))
    columns = Mark("points", at, WINE, "columns", shape="diamond", size=7.5, features=named)
    texts = data.feature_names(named.tolist(), 28)
    marks = [*backdrop(data, axes), rows, columns._replace(at=[a[named] for a in at], texts=texts)]
    captions = ["Rows and columns are both in principal coordinates."]
    if len(named) < count:
        captions.append(f"The {len(named)} of {count:,} columns that contribute most are named.")
    if len(named) < count <= _MOST_DOTS:
        size = 0.8 * dot_size(count)
        marks.insert(0, columns._replace(size=size, opacity=0.4, features=data.every_feature))
    size_of_all = plane_size(data, every_point(marks))
    marks.append(cloud_names(points, rows.at))
    panel = Panel(list(map(data.axis, axes)), marks, has_equal_scales=True)
    return Chart("Map of rows and columns", [panel], [*captions, points.caption], size_of_all)
