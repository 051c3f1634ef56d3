"""Correspondence analysis's symmetric map: rows and columns, both in principal coordinates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import WINE, Chart, Mark, Panel, dot_size, in_turns
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import (
    backdrop,
    every_point,
    plane_names,
    plane_size,
    score_cloud,
    strongest_caption,
)

_LEAST_NAMES, _MOST_NAMES, _MOST_DOTS = 10, 40, 20_000
_USUAL_AREA = 35  # square inches; a smaller picture names fewer columns


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    points, count = data.points, len(data.columns.features)
    rows, at = score_cloud(data, axes)._replace(name="rows"), [data.loadings[a] for a in axes]
    # A rare column lies far out, but does little to shape the axes.
    contributions = data.by_axis(data.model.loadings("contribution"))
    width, height = data.drawing.size or (_USUAL_AREA, 1)
    most = max(round(_MOST_NAMES * min(width * height / _USUAL_AREA, 1)), _LEAST_NAMES)
    named = np.array(in_turns([abs(contributions[axis]) for axis in axes], most))
    columns = Mark("points", at, WINE, "columns", shape="diamond", size=7.5, features=named)
    texts = data.feature_names(named.tolist(), 28)
    marks = [*backdrop(data, axes), rows, columns._replace(at=[a[named] for a in at], texts=texts)]
    captions = ["Rows and columns are both in principal coordinates."]
    captions.append(strongest_caption(count, len(named), "columns"))
    if len(named) < count <= _MOST_DOTS:
        captions.append("Faint ones are the others.")
        faint = columns._replace(name="", size=0.8 * dot_size(count), opacity=0.4)
        marks.insert(0, faint._replace(features=data.every_feature))
    size_of_all = plane_size(data, every_point(marks))
    marks.append(plane_names(data, axes))
    panel = Panel(list(map(data.axis, axes)), marks, has_equal_scales=True)
    return Chart("Map of rows and columns", [panel], [*captions, points.caption], size_of_all)
