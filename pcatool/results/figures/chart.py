"""A figure as plain marks in panels, which either renderer can draw."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from pcatool.data.values import Array

# Okabe and Ito's colours, which colour-blind readers tell apart. Each one after those seven is
# the farthest, in CIELAB, from all before it and from the greys.
PALETTE = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#000000", "#550088"),
    *("#77DD55", "#770022", "#9977FF", "#778800", "#FF4466", "#004400", "#BB0088", "#664400"),
    *("#22DDCC", "#FFAA88", "#443355", "#AACC88", "#FF66DD", "#BB6655", "#CCCC22", "#AA0000"),
    *("#009922", "#BBAAFF", "#0055CC", "#998855", "#006655", "#994466"),
)
BLUE, VERMILION, WINE = PALETTE[0], PALETTE[5], "#8B1A1A"
GREY, SLATE, DARK = "#B4B4B4", "#707070", "#333333"
# By Plotly's names, each with Matplotlib's.
SHAPES = {
    "circle": "o",
    "triangle-up": "^",
    "square": "s",
    "diamond": "D",
    "triangle-down": "v",
    "cross": "P",
    "x": "X",
    "star": "*",
    "triangle-left": "<",
    "triangle-right": ">",
    "pentagon": "p",
    "diamond-tall": "d",
}
MANY_POINTS = 3000  # beyond which they are drawn as pixels


class Mark(NamedTuple):
    """One thing to draw.

    cloud   the gathered rows, in the colours and shapes of their groups
    points  in one colour; any `texts` are written beside them
    line    which breaks at NaN; a `curve` has dots too, and a `limit` has dashes
    bars    which stand, under any `texts`; `rows` lie
    arrows  from the origin, with `texts` at their tips
    names   of rows, which options and the page's reader can turn on and off
    """

    kind: Literal["cloud", "points", "line", "curve", "limit", "bars", "rows", "arrows", "names"]
    at: Sequence[Array]
    color: str = BLUE
    name: str = ""  # in the legend
    texts: Sequence[str] = ()
    shape: str = "circle"
    size: float = 1  # a point's diameter or a line's width, in printer's points
    opacity: float = 1
    rows: Array | None = None  # the input's numbers of the rows that the points stand for
    components: Sequence[int] = ()  # those of a cloud that can have ellipses
    features: Array | None = None  # the positions of the features that the points stand for
    hovers: Sequence[str] = ()  # what the page says of each bar, in place of its length
    is_shown: bool = True  # names, where nobody has said otherwise

    def is_drawn(self, names: bool | None) -> bool:
        """`names` is what --names or --no-names said."""
        return self.is_shown if names is None or self.kind != "names" else names


class Axis(NamedTuple):
    title: str = ""
    scale: Literal["linear", "log", "date"] = "linear"  # dates are days since 1970
    has_zero_line: bool = False
    range: tuple[float, float] | None = None  # which may run backwards
    ticks: Sequence[tuple[float, str]] | None = None


class Panel(NamedTuple):
    """Those in one column have the same first axis, and those in one row the same second."""

    axes: Sequence[Axis]
    marks: Sequence[Mark]
    has_equal_scales: bool = False
    row: int = 0
    column: int = 0
    height: float = 1  # of its row, against the other rows


class Chart(NamedTuple):
    title: str
    panels: Sequence[Panel]
    captions: Sequence[str] = ()
    size: tuple[float, float] = (7, 5)  # in inches, where none is asked for

    @property
    def marks(self) -> list[Mark]:
        return [mark for panel in self.panels for mark in panel.marks]

    @property
    def caption(self) -> str:
        return " ".join(filter(None, self.captions))


def dot_size(crowd: int) -> float:
    """The more points there are, the smaller."""
    return float(np.clip(20 / max(crowd, 1) ** 0.25, 2, 6.5))


def dot_opacity(crowd: int) -> float:
    return 0.4 if crowd > MANY_POINTS else 0.85


def broken_line(starts: Sequence[Array], ends: Sequence[Array]) -> list[Array]:
    """A line's coordinates, for a stroke from each start to its end."""
    return [np.column_stack([a, b, a * np.nan]).ravel() for a, b in zip(starts, ends, strict=True)]


def largest(values: Array, count: int) -> Array:
    """Their positions, the largest first."""
    found = np.arange(len(values))
    if len(values) > count:
        found = np.sort(np.argpartition(values, -count)[-count:])
    return np.asarray(found[np.argsort(-values[found], kind="stable")])


def in_turns(strengths: Sequence[Array], count: int) -> list[int]:
    """The strongest by each measure in turn, so that no measure crowds out another."""
    turns = np.column_stack([largest(strength, count) for strength in strengths])
    return sorted(list(dict.fromkeys(turns.ravel().tolist()))[:count])
