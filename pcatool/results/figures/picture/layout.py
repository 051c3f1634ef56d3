"""A chart's panels, axes, title and caption on a Matplotlib figure."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import dates, ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from pcatool.data.values import Array
from pcatool.errors import counted, printable
from pcatool.results.figures.chart import SLATE, Axis, Chart, Panel
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.picture.fitting import fit_texts
from pcatool.results.figures.picture.legend import add_keys
from pcatool.results.figures.picture.names import has_names, would_bury_rows, write_names
from pcatool.results.figures.picture.strokes import draw_mark

_LETTERS_TO_THE_INCH = 12
_WIDTH_OF_FULL_DOTS = 7
_NARROW = 1  # inches, of a panel
_TITLE_ROOM = 30  # in printer's points
_FITTINGS = 3  # each moves the frames a little, and less than the one before


def figure_of(chart: Chart, data: FigureData) -> Figure:
    drawing = data.drawing
    width, _ = size = drawing.size or chart.size
    figure = Figure(size, dpi=drawing.dpi)
    FigureCanvasAgg(figure)
    rows, columns = (1 + max(getattr(p, side) for p in chart.panels) for side in ("row", "column"))
    heights = {panel.row: panel.height for panel in chart.panels}
    grid = figure.add_gridspec(rows, columns, height_ratios=[heights[r] for r in range(rows)])
    plots = []
    for panel in chart.panels:
        projection = "3d" if len(panel.axes) == 3 else None
        plot: Any = figure.add_subplot(grid[panel.row, panel.column], projection=projection)
        _fill(plot, panel, data, width / columns)
        plot.margins(0.09 if has_names(chart, drawing.names) else 0.04)
        if not projection:
            plot.label_outer()
        plots.append(plot)
    title = printable(chart.title if drawing.title is None else drawing.title)
    plots[0].set_title(textwrap.fill(title, int(0.7 * _LETTERS_TO_THE_INCH * width)), loc="left")
    if chart.caption:
        caption = textwrap.fill(chart.caption, int(1.5 * _LETTERS_TO_THE_INCH * width))
        figure.supxlabel(caption, fontsize=7, color=SLATE, x=0.99, ha="right")
    add_keys(figure, plots, chart, data)
    figure.align_ylabels([plot for plot in plots if plot.name != "3d"])
    flat = [pair for pair in zip(plots, chart.panels, strict=True) if len(pair[1].axes) == 2]
    _lay_out(figure, flat)
    names = drawing.names
    if names is None and any(would_bury_rows(*pair) for pair in flat):
        names = False
        data.fit.job.say("the rows' names would hide the points; give --names or a larger --size")
    unplaced = sum(write_names(plot, panel, names) for plot, panel in flat)
    if unplaced:
        data.fit.job.warn(
            f"the picture has no room for {counted(unplaced, 'name')}; give a larger --size"
        )
    return figure


def _fill(plot: Any, panel: Panel, data: FigureData, width: float) -> None:
    shrinking = min(1, math.sqrt(plot.figure.get_figwidth() / _WIDTH_OF_FULL_DOTS))
    for mark in panel.marks:
        draw_mark(plot, mark._replace(size=mark.size * shrinking), data)
    for letter, axis in zip("xyz", panel.axes, strict=False):
        _set_axis(plot, letter, axis)
        if axis.has_zero_line and len(panel.axes) == 2:
            zero_line = plot.axvline if letter == "x" else plot.axhline
            zero_line(0, color=SLATE, linewidth=0.6, linestyle=(0, (4, 3)), zorder=1.5)
    if width < _NARROW and panel.axes[0].ticks is None and panel.axes[0].scale == "linear":
        plot.xaxis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))  # 0, not 0.00
    ticks = [text for _, text in panel.axes[0].ticks or ()]
    if ticks and max(map(len, ticks)) * len(ticks) > 0.8 * _LETTERS_TO_THE_INCH * width:
        for label in plot.get_xticklabels():
            label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")
    if len(panel.axes) == 3:
        plot.set_box_aspect([np.ptp(axis.range or (0, 1)) for axis in panel.axes], zoom=0.88)
        # The layout does not count the third axis's title, so a blank holds its place.
        plot.annotate(" ", (1, 0.5), (_TITLE_ROOM, 0), "axes fraction", "offset points")
        for side in (plot.xaxis, plot.yaxis, plot.zaxis):
            side.set_pane_color("#FCFCFC")


def _set_axis(plot: Any, letter: str, axis: Axis) -> None:
    side = getattr(plot, f"{letter}axis")
    side.set_label_text(axis.title)
    if axis.scale == "log":
        plot.set(**{f"{letter}scale": "log"})
        side.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
        side.set_minor_formatter(ticker.NullFormatter())
    elif axis.scale == "date":
        locator: Any = dates.AutoDateLocator(maxticks=9)  # type: ignore[no-untyped-call]
        side.set_major_locator(locator)
        side.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    elif axis.ticks is not None:
        side.set_ticks([at for at, _ in axis.ticks], [text for _, text in axis.ticks])
    else:
        bins: Any = 5 if plot.name == "3d" else "auto"
        side.set_major_locator(ticker.MaxNLocator(bins, steps=[1, 2, 5, 10]))
    if axis.range:
        plot.set(**{f"{letter}lim": axis.range})


def _lay_out(figure: Figure, flat: Sequence[tuple[Any, Panel]]) -> None:
    """Once and for all, so that the frames stay as they were when the names were placed."""
    engine = ConstrainedLayoutEngine(w_pad=0.06, h_pad=0.06)
    engine.execute(figure)
    for _ in range(_FITTINGS):
        if not (flat and fit_texts([plot for plot, _ in flat])):
            break
        engine.execute(figure)
    for plot, panel in flat:
        if panel.has_equal_scales:
            needed = np.array([plot.get_xlim(), plot.get_ylim()])
            _equal_scales(plot, needed)
            engine.execute(figure)  # a longer axis may have wider numbers
            _equal_scales(plot, needed)
        plot.set(xlim=plot.get_xlim(), ylim=plot.get_ylim())


def _equal_scales(plot: Any, needed: Array) -> None:
    """The axis with room to spare is lengthened."""
    halves = (np.ptp(needed, axis=1) / plot.bbox.size).max() * plot.bbox.size / 2
    across, up = needed.mean(axis=1, keepdims=True) + np.outer(halves, [-1, 1])
    plot.set(xlim=across, ylim=up)
