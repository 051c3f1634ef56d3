"""What the page says of the flagged rows: their count, a tally by feature, and the oddest."""

from __future__ import annotations

from typing import Any

import numpy as np

from pcatool.methods.base import Section
from pcatool.methods.options import Fitting
from pcatool.results.figures.abridging import abridged
from pcatool.results.figures.causes import Causes
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.page import markup
from pcatool.results.figures.points import oddest
from pcatool.results.figures.statistics import flagged_caption

_TALLIED_FEATURES = 200
_MANY_ROWS, _FEW_FEATURES = 5000, 3  # to keep a page of 20,000 flagged rows under 10 MB
_REASONS = (
    "It lies far out (T²). The expected value is the feature's mean.",
    "It breaks the pattern (Q). The expected value is what the components rebuild.",
)


def causes_record(data: FigureData) -> dict[str, Any] | None:
    """For the card of each flagged row that is drawn. Tables are flat, a row after a row."""
    if not data.has_outlier_scores or not (causes := data.causes[0]):
        return None
    if len(causes.rows) > _MANY_ROWS:
        causes = Causes(*causes[:2], *(table[:, :_FEW_FEATURES] for table in causes[2:]))
    used, places = np.unique(causes.features, return_inverse=True)
    is_listed = causes.features >= 0
    ending = " Values are as the preparing steps left them." if data.is_changed else ""
    return {
        "rows": causes.rows,
        "is_by_q": causes.is_by_q.astype(np.uint8),
        "reasons": [reason + ending for reason in _REASONS],
        "names": data.feature_names(used.tolist(), 40),
        "features": np.where(is_listed, places, -1).ravel(),
        "values": np.where(is_listed, causes.values, 0).ravel(),
        "expected": np.where(is_listed, causes.expected, 0).ravel(),
        "shares": (100 * causes.shares).round().astype(np.uint8).ravel(),
    }


def outlier_opening(data: FigureData) -> str:
    limits, facts = data.detector.limits, data.points.facts
    is_new = (facts["t2_limit"] != limits.t2) | (facts["q_limit"] != limits.q)
    opening = markup.paragraph(
        f"{flagged_caption(data, data.points)} A row is flagged if its T² is above {limits.t2:.4g} "
        f"or its Q above {limits.q:.4g}. Chance alone would flag about {100 * limits.alpha:.3g}% "
        "of the rows, half by each limit."
    )
    if is_new.any():
        t2, q = (facts[limit][is_new][0] for limit in ("t2_limit", "q_limit"))
        opening += markup.paragraph(
            f"A row that took no part in the fit has the limits of new rows: {t2:.4g} and {q:.4g}."
        )
    if not data.fit.is_saved_model and not data.fit.prepared.given.gather(Fitting).robust:
        opening += markup.paragraph(
            "The fit left no row out for being odd, so far rows can hide each other. "
            "pcatool outliers, or --robust, first leaves them out.",
            "note",
        )
    return opening


def outlier_tables(data: FigureData) -> list[str]:
    causes = data.causes[0]
    return [_tally(data), _oddest_rows(data, causes)] if causes else []


def _tally(data: FigureData) -> str:
    tally = data.causes[1]
    shown = [f for f in tally.leading(_TALLIED_FEATURES).tolist() if tally.high[f] + tally.low[f]]
    high, low, shares = (values[shown] for values in tally)
    rows = list(zip(data.feature_names(shown, 40), high + low, high, low, shares, strict=True))
    header = ["worst feature", "rows", "too high", "too low", "mean contribution"]
    rest = data.points.flagged - int((high + low).sum())
    remarks = [f"Other features are the worst in {rest:,} more rows."] if rest else []
    styles = (",.0f", ",.0f", ",.0f", ".1%")
    return markup.section(
        Section("All the flagged rows, by feature", header, rows, styles, remarks)
    )


def _oddest_rows(data: FigureData, causes: Causes) -> str:
    points = data.points
    listed = oddest(points.facts)
    listed = listed[points.facts["is_outlier"][listed]]
    places = np.searchsorted(causes.rows, points.numbers[listed])
    features = data.feature_names(causes.features[places, 0].tolist(), 40)
    cells = zip(listed, features, causes.values[places, 0], causes.expected[places, 0], strict=True)
    rows = [
        [
            *(f"{points.facts[statistic][point]:.4g}" for statistic in ("t2", "q")),
            *(feature, f"{value:.6g}", f"{usual:.6g}", "high" if value > usual else "low"),
        ]
        for point, feature, value, usual in cells
    ]
    names = abridged(points.names(listed), 40)
    buttons = list(map(markup.row_button, names, listed.tolist()))
    header = ["row", "T²", "Q", "worst feature", "value", "expected", "direction"]
    table = markup.grid(header, rows, buttons)
    if len(listed) < points.flagged:
        scope = f"These are {len(listed)} of the {points.flagged:,}, the oddest first"
        table += markup.paragraph(f"{scope}; pcatool outliers lists every row.", "note")
    hint = "Choose a row to see its point and the features behind it."
    table += markup.paragraph(hint, "note screen")
    return f'<section id="oddest"><h3>The oddest rows</h3>{table}</section>'
