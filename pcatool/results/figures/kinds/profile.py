"""Loadings as lines, in the columns' order."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np

from pcatool.data.values import Array
from pcatool.results.figures.chart import PALETTE, Axis, Chart, Mark, Panel
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.kinds.loadings import MOST_BARS

# A number with leading zeros is a code, such as a gene's.
_NUMBERED = re.compile(r"(\D*)((?!0\d)\d{1,15}(?:\.\d+)?)(\D*)")
_MOST_TICKS = 16


def suits(data: FigureData) -> bool:
    """Where bars cannot show every feature, and neighbours are alike, as in a spectrum."""
    if len(data.columns.features) <= MOST_BARS:
        return False
    first = data.loadings[0] / (abs(data.loadings[0]).max() or 1)
    return bool(np.square(np.diff(first)).mean() < 0.3 * first.var())


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    along, across = _feature_axis(data)
    is_few = len(along) <= MOST_BARS
    lines = [
        Mark(
            "curve" if is_few else "line",
            [along, data.loadings[axis]],
            color,
            size=1.2,
            features=data.every_feature,
        )
        for axis, color in zip(axes, PALETTE, strict=False)
    ]
    bands = [
        _interval(data, along, axis, line.color) for axis, line in zip(axes, lines, strict=True)
    ]
    captions = ["Thin lines bound the 95% intervals." if data.loading_intervals else ""]
    if is_few or suits(data):
        lines = [m._replace(name=data.titles[a]) for m, a in zip(lines, axes, strict=True)]
        panel = Panel([across, Axis("loading", has_zero_line=True)], [*chain(*bands), *lines])
        return Chart("Loadings along the features", [panel], captions, (7, 4.2))
    # Ragged lines would hide each other.
    panels = [
        Panel(
            [across, data.axis(axis)],
            [*bands[row], line._replace(size=0.9 if len(along) < 200 else 0.5)],
            row=row,
        )
        for row, (axis, line) in enumerate(zip(axes, lines, strict=True))
    ]
    return Chart("Loadings along the features", panels, captions, (7, 2 + 1.2 * len(axes)))


def _interval(data: FigureData, along: Array, axis: int, color: str) -> list[Mark]:
    ends = data.loading_intervals[axis] if data.loading_intervals else []
    return [Mark("line", [along, end], color, size=0.35) for end in ends]


def _feature_axis(data: FigureData) -> tuple[Array, Axis]:
    """Names that differ only by a number that runs in order, such as 900 nm, stand at it."""
    names = data.columns.features
    parts = [match.groups() for match in map(_NUMBERED.fullmatch, names) if match]
    if len(names) == len(parts) > _MOST_TICKS and len({(a, c) for a, _, c in parts}) == 1:
        numbers = np.array([float(number) for _, number, _ in parts])
        if abs(np.sign(np.diff(numbers)).sum()) == len(names) - 1:
            unit = " ".join(filter(None, (word.strip(" _.") for word in parts[0][::2])))
            title = f"feature ({unit[:30]})" if len(unit) > 1 and unit.isprintable() else "feature"
            return numbers, Axis(title, range=(numbers[0], numbers[-1]))
    ticked = range(0, len(names), 1 if len(names) <= MOST_BARS else -(-len(names) // _MOST_TICKS))
    ticks = list(zip(map(float, ticked), data.feature_names(ticked, 20), strict=True))
    return np.arange(len(names)), Axis(range=(-0.5, len(names) - 0.5), ticks=ticks)
