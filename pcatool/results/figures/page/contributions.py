"""The flagged rows that the page lists, and the features behind each."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.methods.options import Fitting
from pcatool.methods.outliers.detector import Detector
from pcatool.results.figures.abridging import abridged
from pcatool.results.figures.chart import largest
from pcatool.results.figures.figure_data import FigureData
from pcatool.results.figures.page import markup
from pcatool.results.figures.statistics import flagged_caption

_MOST_ROWS, _MOST_FEATURES = 50, 5
_LEAST_SHARE = 0.02


class Cause(NamedTuple):
    feature: str
    value: str
    expected: str
    direction: str
    share: str


class Contributing(NamedTuple):
    point: int
    reason: str
    causes: list[Cause]


class _Finding(NamedTuple):
    is_by_q: bool
    features: Array
    values: Array
    expected: Array
    shares: Array


def contributing_rows(data: FigureData) -> list[Contributing]:
    """The oddest first."""
    if not data.has_outlier_scores or not data.points.flagged:
        return []
    points, facts = data.points, data.points.facts
    listed = largest(np.where(facts["is_outlier"], facts["oddness"], -1), _MOST_ROWS)
    listed = listed[facts["is_outlier"][listed]]
    positions = points.numbers[listed] - 1
    store = data.fit.prepared.table.store.unlabelled()
    found: dict[int, _Finding] = {}
    for findings in store.map(partial(_findings, data.detector, positions)):
        found |= findings
    rows = zip(listed.tolist(), positions.tolist(), strict=True)
    return [_in_words(data, point, found[position]) for point, position in rows]


def _findings(detector: Detector, positions: Array, block: Block) -> dict[int, _Finding]:
    scaling, limits, found = detector.model.recipe.scaling, detector.limits, {}
    for index in np.flatnonzero(np.isin(block.positions, positions)).tolist():
        row = Block(block.values[index : index + 1]).dense
        verdict, contributions = detector(row), detector.contributions(row)[0]
        has_moved = not scaling.varies[verdict.worst[0]]
        is_by_q = has_moved or verdict.q[0] / limits.q > verdict.t2[0] / limits.t2
        # A negative share of T² holds the row back. One of Q only has its residual's sign.
        shares = np.maximum(abs(contributions) if is_by_q else contributions, 0)
        expected = (
            row[0] - detector.residuals(row)[0] * scaling.scale if is_by_q else scaling.center
        )
        shares /= shares.sum() or 1
        worst = np.unique([*largest(shares, _MOST_FEATURES), verdict.worst[0]])
        worst = worst[(shares[worst] >= _LEAST_SHARE * shares.max()) | (worst == verdict.worst[0])]
        worst = worst[np.lexsort((-shares[worst], worst != verdict.worst[0]))]
        finding = _Finding(is_by_q, worst, row[0, worst], expected[worst], shares[worst])
        found[int(block.positions[index])] = finding
    return found


def _in_words(data: FigureData, point: int, finding: _Finding) -> Contributing:
    names = data.feature_names(finding.features.tolist(), 40)
    causes = [
        Cause(
            name, f"{value:.6g}", f"{usual:.6g}", "high" if value > usual else "low", f"{share:.0%}"
        )
        for name, value, usual, share in zip(names, *finding[2:], strict=True)
    ]
    reason = "It lies far out (T²). The expected value is the feature's mean."
    if finding.is_by_q:
        reason = "It breaks the pattern (Q). The expected value is what the components rebuild."
    if any(step.name != "missing" for step in data.fit.prepared.recipe.steps):
        reason += " Values are as the preparing steps left them."
    return Contributing(point, reason, causes)


def outlier_list(data: FigureData, contributing: Sequence[Contributing]) -> str:
    points, limits = data.points, data.detector.limits
    opening = markup.paragraph(
        f"{flagged_caption(data, points)} A row is flagged if its T² is above {limits.t2:.4g} "
        f"or its Q above {limits.q:.4g}. Chance alone would flag about {100 * limits.alpha:.3g}% "
        "of normally distributed rows."
    )
    if data.fit.backend != "model" and not data.fit.prepared.given.gather(Fitting).robust:
        opening += markup.paragraph(
            "Every row took part in this fit, so outliers can hide each other. "
            "pcatool outliers, or --robust, first leaves them out.",
            "note",
        )
    if not contributing:
        return opening
    names = abridged(points.names(np.array([row.point for row in contributing])), 40)
    buttons, rows = [], []
    for name, (point, _, causes) in zip(names, contributing, strict=True):
        buttons.append(f'<button class="row" data-point="{point}">{markup.text(name)}</button>')
        t2, q = (f"{points.facts[statistic][point]:.4g}" for statistic in ("t2", "q"))
        rows.append([t2, q, *causes[0][:4]])
    header = ["row", "T²", "Q", "most to blame", "value", "expected", "direction"]
    note = "Choose a row to see its point and the features behind it."
    if len(contributing) < points.flagged:
        note += (
            f" These are {len(contributing)} of the {points.flagged:,}, the oddest first; "
            "pcatool outliers lists every row."
        )
    return opening + markup.grid(header, rows, buttons) + markup.paragraph(note, "note")
