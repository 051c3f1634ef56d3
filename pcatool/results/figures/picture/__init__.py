"""Drawing a chart to PNG, SVG or PDF. No display is needed, as pyplot is not used."""

from __future__ import annotations

import io
import logging
import warnings
from typing import Any

import matplotlib

from pcatool.methods.base import Fit
from pcatool.results.figures.chart import Chart
from pcatool.results.figures.colouring import Grouping
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.options import Drawing
from pcatool.results.figures.picture.fonts import families_for
from pcatool.results.figures.picture.layout import figure_of
from pcatool.results.figures.picture.names import SMALL_WIDTH
from pcatool.results.figures.selection import chart_of, most_useful

_SETTINGS = {
    "text.parse_math": False,  # a $ in a label is a dollar
    "text.usetex": False,
    "text.hinting": "no_hinting",  # so that a name is as wide in every format as it was measured
    "svg.fonttype": "none",
    "svg.hashsalt": "pcatool",
    "pdf.fonttype": 42,
    "savefig.bbox": "standard",
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.titlelocation": "left",
    "axes.titlesize": 10.5,
    "axes.titleweight": "bold",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-4, 7),
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "grid.color": "#EEEEEE",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": "small",
}
_SAVING: dict[str, dict[str, Any]] = {
    # Without dates, the same call gives the same bytes.
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
    # A third quicker than the usual level, for a file that is up to a fifth larger.
    "png": {"pil_kwargs": {"compress_level": 3}},
}


def draw(fit: Fit, drawing: Drawing, form: str) -> bytes:
    logging.getLogger("matplotlib").setLevel(logging.ERROR)
    data = FigureData(fit, drawing)
    kind = drawing.kind or most_useful(data)
    if "limits" in KINDS[kind].needs and "rows" not in data.lacks:
        data = FigureData(fit.with_limits(), drawing, tests_rows=True)
    chart = chart_of(kind, data)
    if idle := _idle_options(chart, drawing):
        fit.job.warn(f"this picture ({kind}) has no use for {', '.join(idle)}")
    families = families_for("".join(_texts(chart, data)), fit.job)
    settings: Any = {**_SETTINGS, "font.family": [*families, "sans-serif"]}
    settings["font.size"] = 8 if drawing.size and drawing.size[0] < SMALL_WIDTH else 9.5
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # of missing glyphs, which were reported
        picture = io.BytesIO()
        figure = figure_of(chart, data)
        figure.savefig(picture, format=form, dpi=drawing.dpi, **_SAVING[form])
    return picture.getvalue()


def _idle_options(chart: Chart, drawing: Drawing) -> list[str]:
    kinds = {mark.kind for mark in chart.marks}
    are_idle = {
        "--color": drawing.color and "cloud" not in kinds,
        "--shape": drawing.shape and "cloud" not in kinds,
        **dict.fromkeys(drawing.outlines.values(), not any(m.components for m in chart.marks)),
        "--names": drawing.names and "names" not in kinds,
    }
    return [flag for flag, is_idle in are_idle.items() if is_idle]


def _texts(chart: Chart, data: FigureData) -> list[str]:
    axes = [axis for panel in chart.panels for axis in panel.axes]
    texts = [chart.title, data.drawing.title or "", *(axis.title for axis in axes)]
    texts += [text for axis in axes for _, text in axis.ticks or ()]
    for mark in chart.marks:
        texts += [mark.name, *(mark.texts if mark.is_drawn(data.drawing.names) else ())]
    if any(mark.kind == "cloud" for mark in chart.marks):
        for look in filter(None, (data.colouring, data.shaping)):
            groups = look.groups if isinstance(look, Grouping) else []
            texts += [look.title, *(group.name for group in groups)]
    return texts
