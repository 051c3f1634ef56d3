"""Drawing a chart to PNG, SVG or PDF. No display is needed, as pyplot is not used."""

from __future__ import annotations

import io
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pcatool.methods.fit import Fit
from pcatool.results.figures.charts import MANY_POINTS, Chart, Charts, Mark
from pcatool.results.figures.fonts import families_for
from pcatool.results.figures.options import Drawing
from pcatool.results.views import display_width

_MARKERS = "o^sDvP<X>*ph"
_SETTINGS = {
    "text.parse_math": False,  # a $ in a label is a dollar
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "pcatool",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#EBEBEB",
    "legend.frameon": False,
}
# Without dates, the same call gives the same bytes.
_METADATA: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}


def draw(
    fit: Fit, drawing: Drawing, form: str, kind: str | None = None, axes: Sequence[int] = ()
) -> bytes:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    chart: Chart = getattr(Charts(fit, axes, drawing.color), kind or "most_useful")()
    texts = [chart.title, chart.color_title, *chart.axes, *(chart.categories or ())]
    texts += [text for mark in chart.marks for text in (mark.name, *mark.texts)]
    families = families_for("".join(texts), fit.job)
    settings: Any = {**_SETTINGS, "font.family": families}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of missing glyphs, which were reported
        picture = io.BytesIO()
        _figure(chart).savefig(picture, format=form, dpi=130, metadata=_METADATA.get(form))
    return picture.getvalue()


def _figure(chart: Chart) -> Figure:
    is_strip = chart.categories is not None and chart.marks[0].kind == "points"
    height = min(2 + 0.6 * len(chart.marks), 6) if is_strip else 6
    figure = Figure((8.5, height), layout="constrained")
    is_solid = len(chart.axes) == 3
    plot: Any = figure.add_subplot(projection="3d" if is_solid else None)
    drawn = [(_draw_mark(plot, mark, chart.crowd), mark) for mark in chart.marks]
    plot.set(**dict(zip(("xlabel", "ylabel", "zlabel"), chart.axes, strict=False)))
    plot.set_title(chart.title, fontweight="bold")
    if chart.caption:
        figure.supxlabel(chart.caption, fontsize="small", color="#666666", x=0.99, ha="right")
    if chart.categories is not None:
        plot.set_yticks(range(len(chart.categories)), chart.categories)
    if chart.is_square:
        plot.set_aspect("equal", adjustable="datalim")
    if is_solid:
        plot.set_box_aspect(None, zoom=0.88)
    shaded = [artist for artist, mark in drawn if not isinstance(mark.color, str)]
    if shaded:
        figure.colorbar(shaded[0], label=chart.color_title, shrink=0.7).solids.set_alpha(1)  # type: ignore[union-attr]
    named = [(artist, mark.name) for artist, mark in drawn if mark.name]
    if named and not is_strip:
        title = None if shaded else chart.color_title
        legend = figure.legend(*zip(*named, strict=True), title=title, loc="outside right upper")
        for handle in legend.legend_handles:
            if handle is not None and hasattr(handle, "set_sizes"):
                handle.set(sizes=[36], alpha=1)
    _place_texts(plot, chart.marks)
    return figure


def _draw_mark(plot: Any, mark: Mark, crowd: int) -> Any:
    if mark.kind == "points":
        # A rare group among many points would vanish at their size.
        crowd = min(crowd, 10 * len(mark.at[0]) + 1)
        is_many = crowd > MANY_POINTS
        shades = {"color": mark.color} if isinstance(mark.color, str) else {"c": mark.color}
        return plot.scatter(
            *mark.at, **shades, marker=_MARKERS[mark.shape % len(_MARKERS)], linewidths=0,
            s=float(np.clip(600 / np.sqrt(crowd), 5, 45)), alpha=0.45 if is_many else 0.8,
            rasterized=is_many, zorder=2,
        )  # fmt: skip
    if mark.kind == "bars":
        plot.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
        return plot.bar(*mark.at, mark.thickness, color=mark.color)
    if mark.kind == "rows":
        plot.axvline(0, color="black", linewidth=0.6)
        return plot.barh(*mark.at[::-1], mark.thickness, color=mark.color)
    if mark.kind == "arrows":
        plot.update_datalim(1.15 * np.column_stack(mark.at))
        origins = np.zeros((2, len(mark.texts)))
        return plot.quiver(
            *origins, *mark.at, angles="xy", scale_units="xy", scale=1, width=0.003,
            color=mark.color, zorder=3,
        )  # fmt: skip
    if mark.kind == "names":
        return None
    styles = {
        "curve": {"marker": "o", "markersize": 4},
        "limit": {"linestyle": "--", "linewidth": 1},
    }
    style = styles.get(mark.kind, {"linewidth": 0.6, "zorder": 1})
    return plot.plot(*mark.at, color=mark.color, **style)[0]


def _place_texts(plot: Any, marks: Sequence[Mark]) -> None:
    """Names beside their points and arrows, moved up or down where they would collide."""
    plot.autoscale_view()
    to_box = plot.transLimits.transform
    taken: list[tuple[float, float, float]] = []
    for mark in sorted(marks, key=lambda mark: mark.kind != "arrows"):
        is_arrow = mark.kind == "arrows"
        for text, *point in zip(mark.texts, *mark.at, strict=False):
            x, y = to_box(point)
            width = 0.011 * display_width(text) + 0.01
            goes_left = x + width > 1 or (is_arrow and point[0] < 0 and x > width)
            left = x - width if goes_left else x
            clashes = [y0 for x0, x1, y0 in taken if x0 < left + width and left < x1]
            steps = (0, 1, -1, 2, -2, 3, -3)
            step = next(
                (s for s in steps if all(abs(y + s * 0.03 - y0) > 0.027 for y0 in clashes)), 0
            )
            taken.append((left, left + width, y + step * 0.03))
            plot.annotate(
                text, point, (-4 if goes_left else 4, 11 * step), textcoords="offset points",
                ha="right" if goes_left else "left", va="center", color=mark.color, zorder=4,
                fontsize=9 if is_arrow else 8, fontweight="bold" if is_arrow else "normal",
                bbox={"color": "white", "alpha": 0.6, "pad": 0.5} if is_arrow else None,
                in_layout=False,
            )  # fmt: skip
