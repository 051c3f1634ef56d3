"""Writing the names of points and arrows, once their panel has its final size."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.results.figures.chart import SLATE, Chart, Mark, Panel
from pcatool.results.figures.picture.placing import Name, place
from pcatool.results.figures.picture.strokes import BACKING

SMALL_WIDTH = 5  # inches, under which all type is smaller
_PADDING = np.array([4, 1.5])
# What it costs a name to cover a point, and each printer's point of an arrow or a line.
_POINT, _SHAFT, _STROKE = 25.0, 3.0, 1.5
_FEW_POINTS = 100
_ROOMY, _LEAST_SHRUNK = 0.13, 0.72  # a share of the frame's area, and of a name's usual size
_BURYING = 0.17  # of the frame's area


def _named(marks: Sequence[Mark], names: bool | None) -> list[Mark]:
    return [m for m in marks if m.texts and m.kind != "bars" and m.is_drawn(names)]


def has_names(chart: Chart, names: bool | None) -> bool:
    return bool(_named(chart.marks, names))


def would_bury_rows(plot: Any, panel: Panel) -> bool:
    """Whether the names that a cloud has by default are too many for its frame."""
    marks = _named(panel.marks, None)
    if not {"cloud", "names"} <= {m.kind for m in panel.marks if m.is_shown}:
        return False
    texts = [_text(plot, words, mark) for mark in marks for words in mark.texts]
    area = sum(text.get_window_extent().size.prod() for text in texts)
    for text in texts:
        text.remove()
    return bool(area > _BURYING * plot.bbox.size.prod())


def write_names(plot: Any, panel: Panel, names: bool | None) -> int:
    """Returns how many found no room."""
    marks = _named(panel.marks, names)
    if not marks:
        return 0
    pixels = plot.figure.dpi / 72

    def on_paper(*at: Array) -> Array:
        return np.asarray((plot.transData.transform(np.column_stack(at)) - plot.bbox.p0) / pixels)

    def in_data(*points: Array) -> Array:
        return np.asarray(
            plot.transData.inverted().transform(np.array(points) * pixels + plot.bbox.p0)
        )

    dots = [on_paper(*mark.at) for mark in panel.marks if mark.kind in ("cloud", "points")]
    named = [on_paper(*mark.at) for mark in marks]
    # The names of features have a backing, so they can stand on a crowd.
    crowd = 0 if any(mark.kind == "names" for mark in marks) else sum(map(len, dots))
    inks = [(points, _POINT * _FEW_POINTS / max(crowd, _FEW_POINTS)) for points in dots]
    texts = [_text(plot, words, mark) for mark in marks for words in mark.texts]
    sizes, wanted = iter(_fitted_sizes(texts, plot.bbox) / pixels + _PADDING), []
    for mark, points in zip(marks, named, strict=True):
        leanings = np.zeros_like(points)
        if mark.kind == "arrows":
            origin = on_paper(np.zeros(1), np.zeros(1))[0]
            leanings = (points - origin) / np.hypot(*(points - origin).T)[:, None].clip(1e-9)
            inks += [(_along(origin, tip), _SHAFT) for tip in points]
        rivals = np.concatenate([*named, *(dots if mark.kind == "names" else ())])
        for point, leaning in zip(points, leanings, strict=True):
            wanted.append(Name(point, next(sizes), rivals, leaning))
    inks += [(_along(*on_paper(*m.at)), _STROKE) for m in panel.marks if m.kind == "limit"]
    ink = np.concatenate([points for points, _ in inks])
    weights = np.concatenate([np.full(len(points), weight) for points, weight in inks])
    spots = place(wanted, plot.bbox.size / pixels, ink, weights)
    for text, name, spot in zip(texts, wanted, spots, strict=True):
        if spot is None:
            text.remove()
            continue
        text.set_position(in_data(spot.centre)[0])
        if spot.line_end is not None:
            plot.plot(
                *in_data(name.point, spot.line_end).T, color=SLATE, linewidth=0.55, zorder=2.1
            )
    return sum(spot is None for spot in spots)


def _fitted_sizes(texts: Sequence[Any], frame: Any) -> Array:
    """In pixels. Names that would crowd the frame are first made smaller."""
    sizes = np.array([text.get_window_extent().size for text in texts])
    crowding = sizes.prod(axis=1).sum() / frame.size.prod() / _ROOMY
    if crowding <= 1:
        return sizes
    for text in texts:
        text.set_fontsize(text.get_fontsize() * max(crowding**-0.5, _LEAST_SHRUNK))
    return np.array([text.get_window_extent().size for text in texts])


def _along(start: Array, stop: Array) -> Array:
    return np.linspace(start, stop, int(np.hypot(*(stop - start))) + 2)


def _text(plot: Any, words: str, mark: Mark) -> Any:
    size = 7 if plot.figure.get_figwidth() >= SMALL_WIDTH else 6
    style: dict[str, Any] = {"fontsize": size}
    if mark.kind != "names":
        style = {"fontsize": size + 0.5, "fontweight": "bold", "bbox": BACKING}
    return plot.text(1, 1, words, color=mark.color, ha="center", va="center", zorder=4, **style)
