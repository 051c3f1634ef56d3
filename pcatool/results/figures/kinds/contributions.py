"""The features behind the flagged rows."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.errors import counted
from pcatool.results.figures.chart import BLUE, SLATE, VERMILION, Axis, Chart, Mark, Panel
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.marks import feature_lanes, strongest_caption, whole_axis
from pcatool.results.figures.statistics import flagged_caption

MOST_BARS = 15


def suits(data: FigureData) -> bool:
    return data.has_outlier_scores and bool(data.points.flagged)


def chart(data: FigureData, axes: Sequence[int]) -> Chart:
    tally = data.causes[1]
    shown = tally.leading(MOST_BARS)
    high, low, shares = (values[shown] for values in tally)
    lanes, features = feature_lanes(data, shown.tolist())
    hovers = [
        f"{counted(int(h), 'row')} too high, {n:,.0f} too low"
        for h, n in zip(high, low, strict=True)
    ]
    bars = Mark("rows", [high + low, lanes], BLUE, "too low", features=shown, hovers=hovers)
    counts = [bars, bars._replace(at=[high, lanes], color=VERMILION, name="too high")]
    most = float((high + low).max(initial=1))
    rows = whole_axis("rows in which it is the worst", np.array([0, most]))
    share = Axis("mean contribution (%)", range=(0, 105 * float(shares.max(initial=0.01))))
    panels = [
        Panel([rows._replace(range=(0, 1.05 * most)), features], counts),
        Panel(
            [share, features],
            [Mark("rows", [100 * shares, lanes], SLATE, features=shown)],
            column=1,
        ),
    ]
    captions = [flagged_caption(data, data.points)]
    if len(shown):
        captions.append(strongest_caption(len(data.columns.features), len(shown)))
    size = (7, max(3, 1.5 + 0.19 * len(shown)))
    return Chart("Features behind the flagged rows", panels, captions, size)
