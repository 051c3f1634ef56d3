"""The legend and the colour bar."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from pcatool.results.figures.chart import DARK, SHAPES, SLATE, Chart, Mark
from pcatool.results.figures.colouring import Scale
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.outlines import CENTRE, OUTLINES
from pcatool.results.figures.picture.strokes import (
    CENTRE_STYLE,
    LINE_STYLES,
    marker_size,
    outline_style,
    scale_colors,
)

_LINES_TO_THE_INCH, _LETTERS_TO_THE_INCH = 5, 15
Entry = tuple[Any, str]  # a handle and its text; a heading has no handle


def add_keys(figure: Figure, plots: Sequence[Any], chart: Chart, data: FigureData) -> None:
    has_cloud = any(mark.kind == "cloud" for mark in chart.marks)
    colouring, shaping = (data.colouring, data.shaping) if has_cloud else (None, None)
    # What belongs to no column comes first, or it would seem to be one of a heading's groups.
    entries = _plain_entries(chart, data, has_cloud, bool(colouring))
    if isinstance(colouring, Scale):
        _add_bar(figure, plots, colouring)
        if np.isnan(colouring.numbers).any():
            entries.append((_dot(SLATE, "circle"), "(missing)"))
    elif colouring:
        has_own_shapes = not shaping or shaping is colouring
        entries.append((None, colouring.title))
        for group in colouring.groups:
            entries.append(
                (_dot(group.color, group.shape if has_own_shapes else "circle"), group.name)
            )
    if shaping and shaping is not colouring:
        entries.append((None, shaping.title))
        entries += [(_dot(DARK, group.shape), group.name) for group in shaping.groups]
    if entries:
        _add_legend(figure, plots, entries)


def _plain_entries(
    chart: Chart, data: FigureData, has_cloud: bool, is_coloured: bool
) -> list[Entry]:
    named = {m.name: m for m in chart.marks if m.name and not (m.kind == "cloud" and is_coloured)}
    entries = [(_handle(mark), name) for name, mark in named.items()]
    if has_cloud and data.points.is_supplementary.any():
        entries.append((_dot(DARK, "circle", markerfacecolor="none", mew=0.9), "supplementary"))
    if any(mark.components for mark in chart.marks):
        asked = data.drawing.outlines
        entries += [(Patch(**outline_style(name, SLATE)), OUTLINES[name][0]) for name in asked]
        if asked.keys() - {"hulls"}:
            cross: dict[str, Any] = CENTRE_STYLE | {"markersize": 9}
            entries.append((Line2D([], [], color=SLATE, **cross), CENTRE))
    return entries


def _add_legend(figure: Figure, plots: Sequence[Any], entries: Sequence[Entry]) -> None:
    """On the title's line if it is a short list without headings, else above or beside them."""
    (width, height), plot = figure.get_size_inches(), plots[0]
    is_alone = plot.get_subplotspec().get_gridspec().ncols == 1
    handles = [handle or Patch(visible=False) for handle, _ in entries]
    texts = [text for _, text in entries]
    letters = 1.5 * len(plot.get_title("left")) + sum(len(text) + 6 for text in texts)
    spacing: Any = {"handlelength": 1.4, "handletextpad": 0.4, "columnspacing": 1.2}
    is_plain = all(handle for handle, _ in entries)
    if is_plain and is_alone and letters < _LETTERS_TO_THE_INCH * (width - 0.8):
        corner = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0.2}
        plot.legend(handles, texts, ncols=len(texts), **corner, **spacing).set_in_layout(False)
        return
    if is_plain:  # few and short, so they cost less room above the panels
        across = int(_LETTERS_TO_THE_INCH * width) // (max(map(len, texts)) + 4)
        figure.legend(handles, texts, loc="outside upper right", ncols=max(across, 1), **spacing)
        return
    columns = -(-len(entries) // int(_LINES_TO_THE_INCH * height))
    legend = figure.legend(handles, texts, loc="outside right center", ncols=columns, **spacing)
    for (handle, _), text in zip(entries, legend.get_texts(), strict=True):
        if handle is None:
            text.set_fontweight("bold")


def _add_bar(figure: Figure, plots: Sequence[Any], scale: Scale) -> None:
    bar = figure.colorbar(
        scale_colors(scale),
        ax=plots,
        use_gridspec=False,
        label=scale.title,
        shrink=0.7,
        aspect=25,
        pad=0.02,
    )
    if scale.ticks:
        bar.set_ticks([at for at, _ in scale.ticks], labels=[text for _, text in scale.ticks])


def _dot(color: str, shape: str, **style: Any) -> Line2D:
    style = {"ms": marker_size(shape, 6), "mew": 0, **style}
    return Line2D([], [], color=color, marker=SHAPES[shape], linestyle="none", **style)


def _handle(mark: Mark) -> Any:
    if mark.kind in LINE_STYLES:
        return Line2D([], [], color=mark.color, linewidth=mark.size, **LINE_STYLES[mark.kind])
    is_bar = mark.kind in ("bars", "rows")
    return Patch(color=mark.color) if is_bar else _dot(mark.color, mark.shape)
