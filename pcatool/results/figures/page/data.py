"""What the page's script works from: the charts for each choice of axes, and the rows."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from itertools import combinations
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
import orjson

from pcatool.data.values import Array
from pcatool.errors import printable
from pcatool.results.figures.chart import DARK, GREY, MANY_POINTS, SHAPES, SLATE, Chart
from pcatool.results.figures.colouring import Column, Grouping, Scale
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.kinds import KINDS
from pcatool.results.figures.outlines import CENTRE, OUTLINES, ellipses_of
from pcatool.results.figures.page.contributions import causes_record
from pcatool.results.figures.page.features import colouring_features, features_record
from pcatool.results.figures.selection import chart_of, offered

# Arrays of more numbers are sent once however many charts use them, and longer ones are packed.
_FEW, _SHORT = 12, 200


class Figure(NamedTuple):
    kind: str
    topic: str
    views: dict[str, Chart]  # by a rising pair of axes, such as "0,2"; "" is for any


def figures_of(data: FigureData) -> list[Figure]:
    asked = [data.drawing.kind] if data.drawing.kind else []
    # The table's order puts the plainest figure of a topic first, unless another is the result.
    kinds = sorted({*asked, *offered(data)}, key=list(KINDS).index)
    own = {"profile", *{"series", "control"} & {data.fit.method.charts[0]}}
    kinds.sort(key=lambda name: name not in own)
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


def page_data(data: FigureData, figures: Sequence[Figure]) -> bytes:
    drawing, packer = data.drawing, _Packer()
    record = {
        "figures": figures,
        "components": data.titles,
        "rows": None if "rows" in data.lacks else _rows(data),
        "features": features_record(data, any(f.kind == "profile" for f in figures)),
        "outlines": OUTLINES,
        "centre": CENTRE,
        "drawing": {name: getattr(drawing, name) for name in ("names", "size", "dpi")},
        "style": {"dark": DARK, "grey": GREY, "slate": SLATE, "many": MANY_POINTS},
    }
    body = orjson.dumps(record, default=packer)
    parts = {"page": body, "arrays": orjson.dumps(packer.packed)}
    stamp = crc32(parts["arrays"], crc32(body))  # tells this page from an earlier one of its name
    whole = orjson.dumps(
        {name: orjson.Fragment(part) for name, part in parts.items()} | {"stamp": stamp}
    )
    # Inside a script, "<" could close it.
    return whole.replace(b"<", b"\\u003c")


def _rows(data: FigureData) -> dict[str, Any]:
    points, colouring, shaping = data.points, data.colouring, data.shaping
    features = sorted({*colouring_features(data), *data.chosen_features})
    columns = [*points.labels, *(points.features[at] for at in features)]
    feature_of = dict(zip(columns[len(points.labels) :], features, strict=True))
    rows, is_supplementary = data.fit.prepared.rows, points.is_supplementary
    is_drawn, weights = points.facts["is_drawn"], points.facts["weight"]
    # A row of a sample stands for several, and one that is there for its oddness for itself.
    stands_for = (rows - (~is_drawn).sum()) / is_drawn.sum()

    def position(column: Column | None) -> int | None:
        return columns.index(column) if column else None

    return {
        "numbers": points.numbers,
        "scores": points.scores,
        "statistics": {
            n: points.facts[k] for n, k in (("T²", "t2"), ("Q", "q")) if k in points.facts
        },
        "caption": points.caption,
        "total": rows,
        "stands_for": float(stands_for),
        "is_drawn": is_drawn.astype(np.uint8),
        "weights": weights if (weights != 1).any() else None,
        "is_supplementary": is_supplementary.astype(np.uint8) if is_supplementary.any() else None,
        "labels": list(map(_label, points.labels)),
        "naming": position(points.naming),
        "columns": [_looks(data, column, feature_of.get(column)) for column in columns],
        "color": position(colouring.column if colouring else None),
        "shape": position(shaping.column if shaping else None),
        "outlines": list(data.drawing.outlines) if data.ringed else [],
        "causes": causes_record(data),
    }


def _label(column: Column) -> dict[str, Any]:
    """With few distinct texts, each is sent once."""
    code_of = {text: code for code, text in enumerate(dict.fromkeys(column.texts))}
    label: dict[str, Any] = {"title": column.title, "texts": list(map(printable, code_of))}
    if len(code_of) < len(column.texts):
        kind = np.uint8 if len(code_of) <= 256 else np.intp
        label["codes"] = np.fromiter(map(code_of.__getitem__, column.texts), kind)
    return label


def _looks(data: FigureData, column: Column, feature: int | None) -> dict[str, Any]:
    """What a reader may do with a column. One that only names the rows would tell nothing."""
    chosen = [look.column for look in (data.colouring, data.shaping) if look]
    colouring, looks = column.colouring, dict[str, Any](title=column.title, feature=feature)
    if isinstance(colouring, Scale):
        numbers = colouring.numbers if feature is None else None  # a feature's are its shades
        looks["scale"] = {"numbers": numbers, "ticks": colouring.ticks}
    is_grouped = isinstance(colouring, Grouping) and (
        not column.tells_rows_apart or len(column.counts) <= len(SHAPES)
    )
    if is_grouped or (column in chosen and (data.shaping or not looks.get("scale"))):
        grouping, points = column.grouping, data.points
        looks["grouping"] = {
            "groups": grouping.groups,
            "codes": grouping.codes.astype(np.uint8),
            "ellipses": ellipses_of(grouping, points.scores, points),
            "can_shape": len(grouping.groups) <= len(SHAPES),
        }
    return looks


class _Packer:
    """Spells for JSON what orjson does not."""

    def __init__(self) -> None:
        self.packed: list[tuple[str, Any]] = []
        self._known: dict[int, tuple[int, Array]] = {}  # holding an array keeps its id its own

    def __call__(self, item: Any) -> Any:
        if isinstance(item, tuple) and hasattr(item, "_asdict"):
            return item._asdict()
        if not isinstance(item, np.ndarray) or item.size <= _FEW:
            return item.tolist()
        if id(item) not in self._known:
            self._known[id(item)] = len(self.packed), item
            self.packed.append(_packed(item))
        return {"array": self._known[id(item)][0]}


def _packed(values: Array) -> tuple[str, Any]:
    """In single precision, where that would move no point and change no whole number."""
    if values.size <= _SHORT:
        return "list", values.tolist()
    if values.dtype == np.uint8:
        return "u1", b64encode(values.tobytes()).decode()
    with np.errstate(all="ignore"):
        narrow, span = values.astype("<f4"), np.nanmax(values) - np.nanmin(values)
        if not (abs(narrow - values) > min(1e-6 * span, 0.25)).any():
            return "f4", b64encode(narrow.tobytes()).decode()
    return "f8", b64encode(values.astype("<f8").tobytes()).decode()
