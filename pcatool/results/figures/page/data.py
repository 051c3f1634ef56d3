"""What the page's script works from: the charts for each choice of axes, and the rows."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import orjson

from pcatool.data.values import Array
from pcatool.errors import printable
from pcatool.results.figures.chart import DARK, GREY, MANY_POINTS, SHAPES, SLATE, Chart
from pcatool.results.figures.colouring import Column, Grouping, Scale, ellipses_of
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.page.contributions import Contributing
from pcatool.results.figures.selection import chart_of, offered

_SHADES = 32
_SHORT = 200  # numbers; longer arrays are packed, and sent once however many charts use them


class Figure(NamedTuple):
    kind: str
    topic: str
    views: dict[str, Chart]  # by a rising pair of axes, such as "0,2"; "" is for any


def figures_of(data: FigureData) -> list[Figure]:
    asked = [data.drawing.kind] if data.drawing.kind else []
    # The table's order puts the plainest figure of each topic first.
    kinds = sorted({*asked, *offered(data)}, key=list(KINDS).index)
    axes, figures = range(len(data.components)), []
    pairs = {f"{a},{b}": [a, b] for a, b in combinations(axes, 2)}
    for name in kinds:
        kind = KINDS[name]
        if kind.usual_axes == 2 and kind.most_axes <= 3 and pairs:
            views = {key: chart_of(name, data, pair) for key, pair in pairs.items()}
        else:
            views = {"": chart_of(name, data)}
        figures.append(Figure(name, kind.topic, views))
        if kind.most_axes == 3 <= len(axes):
            views = {
                key: chart_of(name, data, [*pair, min({*axes} - {*pair})])
                for key, pair in pairs.items()
            }
            figures.append(Figure(f"{name}-3d", kind.topic, views))
    return figures


def page_data(
    data: FigureData, figures: Sequence[Figure], contributing: Sequence[Contributing]
) -> str:
    drawing, packer = data.drawing, _Packer()
    record = {
        "figures": figures,
        "components": data.titles,
        "rows": None if "rows" in data.lacks else _rows(data, contributing),
        "drawing": {name: getattr(drawing, name) for name in ("names", "size", "dpi")},
        "style": {"dark": DARK, "grey": GREY, "slate": SLATE, "many": MANY_POINTS},
    }
    body = orjson.dumps(record, default=packer)
    whole = orjson.dumps({"page": orjson.Fragment(body), "arrays": packer.packed})
    # Inside a script, "<" could close it.
    return whole.replace(b"<", b"\\u003c").decode()


def _rows(data: FigureData, contributing: Sequence[Contributing]) -> dict[str, Any]:
    points, colouring, shaping = data.points, data.colouring, data.shaping
    columns = [*points.labels, *points.features.values()]

    def position(column: Column | None) -> int | None:
        return columns.index(column) if column else None

    return {
        "numbers": points.numbers,
        "scores": points.scores,
        "statistics": {
            n: points.facts[k] for n, k in (("T²", "t2"), ("Q", "q")) if k in points.facts
        },
        "caption": points.caption,
        "labels": [
            {"title": c.title, "texts": list(map(printable, c.texts))} for c in points.labels
        ],
        "naming": position(points.naming),
        "columns": [_looks(data, column) for column in columns],
        "color": position(colouring.column if colouring else None),
        "shape": position(shaping.column if shaping else None),
        "has_ellipses": bool(data.ringed),
        "blamed": contributing,
    }


def _looks(data: FigureData, column: Column) -> dict[str, Any]:
    """What a reader may do with a column. One that only names the rows would tell nothing."""
    chosen = [look.column for look in (data.colouring, data.shaping) if look]
    colouring, looks = column.colouring, dict[str, Any](title=column.title)
    if isinstance(colouring, Scale):
        is_label = column in data.points.labels
        numbers = colouring.numbers if is_label else _coarse(colouring.numbers)
        looks["scale"] = {"numbers": numbers, "ticks": colouring.ticks}
    is_grouped = isinstance(colouring, Grouping) and (
        not column.tells_rows_apart or len(column.counts) <= len(SHAPES)
    )
    if is_grouped or (column in chosen and (data.shaping or not looks.get("scale"))):
        grouping, points = column.grouping, data.points
        looks["grouping"] = {
            "groups": grouping.groups,
            "codes": grouping.codes,
            "ellipses": ellipses_of(grouping, points.scores, points.facts["is_drawn"]),
            "can_shape": len(grouping.groups) <= len(SHAPES),
        }
    return looks


def _coarse(values: Array) -> Array:
    """Fine enough for a colour, so that passing on the page does not pass on the table."""
    least, step = values.min(), (np.ptp(values) or 1) / _SHADES
    return np.asarray(least + step * np.round((values - least) / step))


class _Packer:
    """Spells for JSON what orjson does not."""

    def __init__(self) -> None:
        self.packed: list[tuple[str, str]] = []
        self._known: dict[int, tuple[int, Array]] = {}  # holding an array keeps its id its own

    def __call__(self, item: Any) -> Any:
        if isinstance(item, tuple) and hasattr(item, "_asdict"):
            return item._asdict()
        if not isinstance(item, np.ndarray) or item.size <= _SHORT:
            return item.tolist()
        if id(item) not in self._known:
            self._known[id(item)] = len(self.packed), item
            self.packed.append(_packed(item))
        return {"array": self._known[id(item)][0]}


def _packed(values: Array) -> tuple[str, str]:
    """In single precision, where that would move no point and change no whole number."""
    with np.errstate(all="ignore"):
        narrow, span = values.astype("<f4"), np.nanmax(values) - np.nanmin(values)
        if not (abs(narrow - values) > min(1e-6 * span, 0.25)).any():
            return "f4", b64encode(narrow.tobytes()).decode()
    return "f8", b64encode(values.astype("<f8").tobytes()).decode()
