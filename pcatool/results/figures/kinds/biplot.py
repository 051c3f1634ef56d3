"""The scores, with arrows for the strongest features and points for the levels of categories."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.results.figures.chart import WINE, Chart, Mark, Panel, in_turns
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import (
    arrows,
    backdrop,
    every_point,
    plane_names,
    plane_size,
    score_cloud,
    strongest_caption,
)

_MOST_ARROWS, _MOST_LEVELS = 12, 20


def suits(data: FigureData) -> bool:
    return len(data.columns.features) - len(_levels(data)) <= _MOST_ARROWS


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    points, levels = data.points, _levels(data)
    rows = score_cloud(data, axes)
    marks, captions = [rows], []
    if numbers := len(data.columns.features) - len(levels):
        loadings = [data.loadings[axis].copy() for axis in axes]
        for column in loadings:
            column[levels] = 0
        features = arrows(data, loadings, _MOST_ARROWS)
        # One factor for both axes keeps the arrows' directions and lengths true.
        reach = np.percentile(np.hypot(*rows.at), 99)
        longest = np.hypot(*features.at).max(initial=0)
        factor = float(f"{0.85 * reach / longest:.2g}") if reach and longest else 1
        marks.append(features._replace(at=[factor * tips for tips in features.at]))
        captions += [f"Arrows are loadings × {factor:g}.", strongest_caption(numbers, _MOST_ARROWS)]
    if levels:
        marks[0] = rows._replace(size=0.8 * rows.size)
        marks.append(_level_points(data, axes))
        captions.append("A level stands at the mean of its rows.")
        captions.append(strongest_caption(len(levels), _MOST_LEVELS, "levels"))
    marks[:0] = backdrop(data, axes)
    size = plane_size(data, every_point(marks))
    marks.append(plane_names(data, axes))
    panel = Panel(list(map(data.axis, axes)), marks, has_equal_scales=True)
    return Chart("Biplot", [panel], [*captions, points.caption], size)


def _levels(data: FigureData) -> list[int]:
    return [feature for category in data.categories for feature in category.features]


def _level_points(data: FigureData, axes: Sequence[int]) -> Mark:
    points, features, means = data.points, [], []
    scores = np.column_stack([points.scores[axis] for axis in axes])
    strength = np.hypot(*(data.loadings[axis] for axis in axes))
    levels = np.array(_levels(data))
    shown = set(levels[in_turns([strength[levels]], _MOST_LEVELS)].tolist())
    # Rows count as they did in the fit. The oddest were not drawn by lot, so they do not count.
    counts = points.facts["weight"] * (points.facts["is_drawn"] & ~points.is_supplementary)
    for category, codes in zip(data.categories, points.levels, strict=True):
        for code, feature in enumerate(category.features):
            if feature in shown and (weights := counts * (codes == code)).any():
                features.append(feature)
                means.append(weights @ scores / weights.sum())
    at, texts = list(np.reshape(means, (-1, 2)).T), data.feature_names(features, 28)
    return Mark(
        "points", at, WINE, texts=texts, shape="diamond", size=7.5, features=np.array(features)
    )
