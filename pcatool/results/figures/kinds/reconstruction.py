"""The rows in the first two features, and where one component alone puts them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.errors import UsageError
from pcatool.results.figures.chart import (
    GREY,
    VERMILION,
    WINE,
    Axis,
    Chart,
    Mark,
    Panel,
    broken_line,
)
from pcatool.results.figures.colouring import Grouping
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import cloud

_MOST_LINKS = 200


def suits(data: FigureData) -> bool:
    if len(data.columns.features) != 2 or data.drawing.color:
        return False
    return not isinstance(data.colouring, Grouping)


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    if len(data.columns.features) < 2:
        raise UsageError("--kind reconstruction needs two features")
    model, points, (axis,) = data.model, data.points, axes
    scaling, title = model.recipe.scaling, data.titles[axis]
    direction = data.by_axis(model.basis[:2] * model.score_scale)[axis] * scaling.scale[:2]
    rebuilt = list(np.outer(direction, points.scores[axis]) + scaling.center[:2, None])
    original = cloud(points, [np.asarray(points.features[feature].cells) for feature in (0, 1)])
    some = slice(None, None, len(points.numbers) // _MOST_LINKS + 1)
    links = broken_line([at[some] for at in original.at], [at[some] for at in rebuilt])
    color = WINE if data.colouring else VERMILION
    marks = [
        Mark("line", links, GREY, size=0.5),
        original._replace(name="original"),
        original._replace(kind="points", at=rebuilt, color=color, name=f"rebuilt from {title}"),
    ]
    sides = [Axis(name) for name in data.feature_names((0, 1), 50)]
    panel = Panel(sides, marks, has_equal_scales=bool((scaling.scale == 1).all()))
    return Chart(f"Original points and their reconstruction on {title}", [panel], [points.caption])
