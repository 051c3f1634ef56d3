"""The tables that open a write-up: each feature's mean and deviation, and their correlations.

Tests: tests/results/test_workbook_report.py.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pcatool.methods.base import Section
from pcatool.methods.interpret.adequacy import correlations_of
from pcatool.methods.interpret.loadings import ExplainedFit
from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.recipe import PreparedTable

_MOST_CORRELATED = 300  # nobody reads a larger matrix, and its cells would slow the run
_KINDS = {"pearson": "Pearson's", "spearman": "Spearman's", "polychoric": "Polychoric"}


def descriptive_sections(fit: ExplainedFit) -> Iterator[Section]:
    if fit.method.name not in ("pca", "factor"):  # correspondence analysis fits no measurements
        return
    prepared, columns = fit.prepared, fit.prepared.table.columns
    if prepared.has_rows:
        yield _means(prepared)
    correlations = fit.correlations or correlations_of(prepared)
    if not correlations or correlations.size > _MOST_CORRELATED:
        return
    # Names head the columns, as labels are too long for that; the rows have both.
    active, rows, remarks = correlations.active.tolist(), [], []
    names = [columns.written_features[at] for at in active]
    for name, at, row in zip(names, active, correlations.matrix.tolist(), strict=True):
        rows.append([name if fit.features[at] == name else f"{name}: {fit.features[at]}", *row])
    if prepared.estimate:
        is_pairwise = prepared.recipe.missing_policy == "pairwise"
        how = ", from the rows that have both cells" * is_pairwise
        how += ", smoothed" * correlations.is_smoothed
        remarks = [f"{_KINDS[prepared.given[CORRELATION]]} correlations{how}."]
    yield Section("Correlations", ["feature", *names], rows, remarks=remarks)


def _means(prepared: PreparedTable) -> Section:
    """Of the rows that were fitted, after the steps but before centring and scaling."""
    moments, features = prepared.moments, prepared.table.columns.shown_features
    counts = np.full(len(features), prepared.observations)
    if prepared.estimate:
        counts[prepared.scaling.varies] = prepared.estimate.pearson.counts.diagonal().round()
    deviations = moments.root_sum_squares / np.sqrt(prepared.divisor)
    numbers = (moments.mean.tolist(), deviations.tolist(), counts.tolist())
    steps = [step.description for step in prepared.recipe.steps if not step.missing_policy()]
    rows = list(zip(features, *numbers, strict=True))
    remarks = [f"After these steps: {'; '.join(steps)}."] * bool(steps)
    return Section("Means", ["feature", "mean", "standard deviation", "n"], rows, (".6g",), remarks)
