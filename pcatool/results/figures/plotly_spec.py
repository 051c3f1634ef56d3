"""A chart as the data and layout that plotly.js takes."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from pcatool.results.figures.charts import MANY_POINTS, Chart, Mark

_SYMBOLS = (
    "circle",
    "diamond",
    "square",
    "cross",
    "x",
    "circle-open",
    "diamond-open",
    "square-open",
)


def plain(text: str) -> str:
    """Plotly reads tags and entities in every text."""
    return html.escape(text, quote=False)


def plotly_spec(chart: Chart, hovers: Sequence[str]) -> dict[str, Any]:
    """`hovers` has the text, already escaped, for each gathered point."""
    is_solid = len(chart.axes) == 3
    axes = {
        f"{n}axis": {"title": {"text": plain(t)}, "automargin": True}
        for n, t in zip("xyz", chart.axes, strict=False)
    }
    if chart.categories is not None:
        ticks = list(map(plain, chart.categories))
        axes["yaxis"] |= {"tickvals": list(range(len(ticks))), "ticktext": ticks, "zeroline": False}
    if chart.is_square:
        axes["yaxis"]["scaleanchor"] = "x"
    layout = {
        "hovermode": "closest",
        "barmode": "overlay",
        "margin": {"t": 20, "r": 20, "b": 20 if is_solid else 60, "l": 20 if is_solid else 60},
        "legend": {"title": {"text": plain(chart.color_title)}, "itemsizing": "constant"},
        "annotations": [note for mark in chart.marks for note in _annotations(mark)],
        **({"scene": axes} if is_solid else axes),
    }
    traces = [_trace(m, chart, hovers) for m in chart.marks if m.kind not in ("arrows", "names")]
    return {"data": traces, "layout": layout}


def _trace(mark: Mark, chart: Chart, hovers: Sequence[str]) -> dict[str, Any]:
    trace: dict[str, Any] = {
        **{
            name: np.ascontiguousarray(axis, float)
            for name, axis in zip("xyz", mark.at, strict=False)
        },
        "name": plain(mark.name),
        "showlegend": bool(mark.name),
    }
    if mark.kind in ("bars", "rows"):
        direction, value = ("v", "x+y") if mark.kind == "bars" else ("h", "x+name")
        bars = {
            "type": "bar",
            "orientation": direction,
            "width": mark.thickness,
            "hoverinfo": value,
        }
        return trace | bars | {"marker": {"color": mark.color}}
    if mark.kind != "points":
        is_curve = mark.kind == "curve"
        line = {
            "color": mark.color,
            "width": 1 + is_curve,
            "dash": "dash" if mark.kind == "limit" else "solid",
        }
        mode, hover = ("lines+markers", "x+y") if is_curve else ("lines", "skip")
        return trace | {"type": "scatter", "mode": mode, "line": line, "hoverinfo": hover}
    is_solid, is_many = len(mark.at) == 3, chart.crowd > MANY_POINTS
    marker: dict[str, Any] = {
        "color": mark.color,
        "symbol": _SYMBOLS[mark.shape % len(_SYMBOLS)],
        "size": (4 if is_many else 8) / (1 + is_solid),
        "opacity": 0.5 if is_many else 0.85,
    }
    if not isinstance(mark.color, str):
        bar = {"title": {"text": plain(chart.color_title)}}
        marker |= {
            "color": np.ascontiguousarray(mark.color),
            "colorscale": "Viridis",
            "colorbar": bar,
        }
    return trace | {
        "type": "scatter3d" if is_solid else "scattergl" if is_many else "scatter",
        "mode": "markers",
        "marker": marker,
        "hovertext": None if mark.rows is None else [hovers[row] for row in mark.rows.tolist()],
        "hoverinfo": "x+y+z+text",
    }


def _annotations(mark: Mark) -> list[dict[str, Any]]:
    notes: list[dict[str, Any]] = []
    for text, x, y in zip(mark.texts, *(axis.tolist() for axis in mark.at[:2]), strict=False):
        side = "right" if mark.kind == "arrows" and x < 0 else "left"
        beside = {"showarrow": False, "xanchor": side, "xshift": 4 if side == "left" else -4}
        notes.append({"x": x, "y": y, "text": plain(text), **beside})
        if mark.kind == "arrows":
            tail = {"ax": 0, "ay": 0, "axref": "x", "ayref": "y"}
            notes.append({"x": x, "y": y, "text": "", "arrowhead": 2, "arrowwidth": 1.2, **tail})
    return notes
