"""Marks and axes that several kinds of figure have."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.data.values import Array
from pcatool.results.figures.abridging import abridged
from pcatool.results.figures.chart import (
    DARK,
    GREY,
    WINE,
    Axis,
    Mark,
    broken_line,
    dot_opacity,
    dot_size,
    in_turns,
    largest,
)
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.points import Points

_USUAL_NAMES, _MOST_NAMES = 60, 100


def cloud(points: Points, at: Sequence[Array], components: Sequence[int] = ()) -> Mark:
    crowd = len(points.numbers)
    size, opacity = dot_size(crowd), dot_opacity(crowd)
    return Mark("cloud", at, size=size, opacity=opacity, rows=points.numbers, components=components)


def score_cloud(data: FigureData, axes: Sequence[int]) -> Mark:
    rows = cloud(data.points, [data.points.scores[axis] for axis in axes], list(axes))
    return rows._replace(name="new rows" if data.kept_scores else "")


def backdrop(data: FigureData, axes: Sequence[int]) -> list[Mark]:
    """The fit's own rows, to go under new ones."""
    if not data.kept_scores:
        return []
    at = [data.kept_scores[axis] for axis in axes]
    return [
        Mark("points", at, GREY, "rows of the fit", size=0.8 * dot_size(len(at[0])), opacity=0.6)
    ]


def every_point(marks: Sequence[Mark]) -> list[Array]:
    return list(map(np.concatenate, zip(*(mark.at for mark in marks), strict=True)))


def whiskers(starts: Sequence[Array], ends: Sequence[Array]) -> Mark:
    return Mark("line", broken_line(starts, ends), DARK, "95% interval", size=1.1)


def feature_lanes(data: FigureData, shown: Sequence[int]) -> tuple[Array, Axis]:
    """A lane for each feature's bar, from the top down."""
    lanes = np.arange(len(shown), dtype=float)
    ticks = list(zip(lanes.tolist(), data.feature_names(shown, 30), strict=True))
    return lanes, Axis(range=(max(len(shown), 1) - 0.4, -0.6), ticks=ticks)


def names_of(points: Points, at: Sequence[Array], named: Array, is_shown: bool = True) -> Mark:
    texts = abridged(points.names(named), 22)
    return Mark(
        "names",
        [axis[named] for axis in at],
        DARK,
        texts=texts,
        rows=points.numbers[named],
        is_shown=is_shown,
    )


def cloud_names(points: Points, at: Sequence[Array]) -> Mark:
    """Of every point, or of the outermost ones in a crowd."""
    crowd = len(points.numbers)
    named = np.arange(crowd)
    if crowd > _MOST_NAMES:
        named = largest(np.hypot(*(axis - axis.mean() for axis in at)), _MOST_NAMES // 2)
    # Names that only count the rows are not worth their clutter.
    naming = points.naming
    is_worth_it = naming and crowd <= _USUAL_NAMES and naming.texts != [*map(str, points.numbers)]
    return names_of(points, at, named, bool(is_worth_it))


def plane_names(data: FigureData, axes: Sequence[int]) -> Mark:
    """Found once for a pair of axes, as a page has several figures on each of 45 pairs."""
    if (pair := tuple(axes)) not in data.names_by_axes:
        at = [data.points.scores[axis] for axis in axes]
        data.names_by_axes[pair] = cloud_names(data.points, at)
    return data.names_by_axes[pair]


def arrows(data: FigureData, tips: Sequence[Array], most: int) -> Mark:
    """For the features that are longest, and those that are strongest on each axis."""
    length = np.hypot(*tips)
    shown = in_turns([length, *map(abs, tips)], most)
    shown = [feature for feature in shown if length[feature]]
    texts = data.feature_names(shown, 24)
    return Mark(
        "arrows", [axis[shown] for axis in tips], WINE, texts=texts, features=np.array(shown)
    )


def strongest_caption(total: int, most: int, noun: str = "features") -> str:
    return f"The {most} strongest of {total:,} {noun}." if most < total else ""


def components_caption(total: int, shown: int) -> str:
    return f"{shown} of {total:,} components." if shown < total else ""


def row_axis(points: Points) -> tuple[Array, Axis]:
    """Where each row stands along the table: at its date or time, if a label runs in order."""
    for label in points.labels:
        values = label.numbers if label.days is None else label.days
        if values is None or not label.tells_rows_apart:
            continue
        steps = np.diff(values)
        if (steps >= 0).all() or (steps <= 0).all():
            if label.days is not None:
                return values, Axis(label.title, "date")
            if not np.array_equal(values, points.numbers):
                axis = Axis(label.title) if label.is_measured else whole_axis(label.title, values)
                return values, axis
    return points.numbers, whole_axis("row", points.numbers)


def whole_axis(title: str, values: Array) -> Axis:
    """Over a short span, ticks would otherwise fall between the whole numbers."""
    first, last = int(values.min()), int(values.max())
    is_short = last - first <= 10
    return Axis(title, ticks=[(at, str(at)) for at in range(first, last + 1)] if is_short else None)


def plane_size(data: FigureData, at: Sequence[Array]) -> tuple[float, float]:
    """With equal scales, a flat cloud would leave most of a tall picture empty."""
    across, up = (float(np.ptp(axis)) for axis in at)
    height = round(float(np.clip(1.4 + 5.6 * up / (across or up or 1), 4, 6.2)), 1)
    has_many_names = data.drawing.names and len(data.points.numbers) > _USUAL_NAMES
    return (9, height + 1.5) if has_many_names else (7, height)
