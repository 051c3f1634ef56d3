"""The rows on one, two or three components."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import Axis, Chart, Panel
from pcatool.results.figures.colouring import Grouping
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import (
    backdrop,
    cloud,
    cloud_names,
    every_point,
    plane_names,
    plane_size,
    score_cloud,
)


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    return (_strips, _plane, _space)[len(axes) - 1](data, axes)


def _strips(data: FigureData, axes: Sequence[int]) -> Chart:
    """A strip for each group, in which the points are scattered so as not to hide each other."""
    points, colouring = data.points, data.colouring
    heights = np.random.default_rng(0).uniform(-0.3, 0.3, len(points.numbers))
    lanes = []
    if isinstance(colouring, Grouping):
        heights += colouring.codes
        lanes = [(float(code), group.name) for code, group in enumerate(colouring.groups)]
    at, count = [points.scores[axes[0]], heights], max(len(lanes), 1)
    marks = [cloud(points, at), cloud_names(points, at)]
    for fitted in backdrop(data, axes):  # in a strip of their own
        own = np.random.default_rng(0).uniform(count - 0.3, count + 0.3, len(fitted.at[0]))
        marks.append(fitted._replace(at=[*fitted.at, own]))
        count += 1
    across = Axis(range=(count - 0.4, -0.6), ticks=lanes)
    panel = Panel([data.axis(axes[0]), across], marks)
    captions = ["Points are spread up and down at random.", points.caption]
    return Chart("Scores", [panel], captions, (7, min(2.6 + 0.5 * count, 8)))


def _plane(data: FigureData, axes: Sequence[int]) -> Chart:
    points = data.points
    rows = score_cloud(data, axes)
    marks = [*backdrop(data, axes), rows]
    size = plane_size(data, every_point(marks))
    marks.append(plane_names(data, axes))
    panel = Panel(list(map(data.axis, axes)), marks, has_equal_scales=True)
    return Chart("Scores", [panel], [points.caption], size)


def _space(data: FigureData, axes: Sequence[int]) -> Chart:
    marks = [*backdrop(data, axes), score_cloud(data, axes)._replace(components=())]
    at = every_point(marks)
    # Scales are equal, and no side of the box is so short that its numbers would collide.
    least = max(float(np.ptp(scores)) for scores in at) / 2 or 1
    sides = []
    for axis, scores in zip(axes, at, strict=True):
        middle, half = float(scores.max() + scores.min()) / 2, 0.53 * max(np.ptp(scores), least)
        sides.append(data.axis(axis)._replace(range=(middle - half, middle + half)))
    panel = Panel(sides, marks, has_equal_scales=True)
    return Chart("Scores in three dimensions", [panel], [data.points.caption], (7, 5.5))
