"""Where an estimate of the correlations joins a fit, and what the user is told of it.

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

from dataclasses import replace

from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.steps.fill_by_regression import FillByRegression


def with_correlations(prepared: PreparedTable) -> PreparedTable:
    """With the estimate that the options ask for, if any, and a way to score rows with gaps."""
    kind, is_pairwise = prepared.given[CORRELATION], prepared.recipe.missing_policy == "pairwise"
    if kind == "pearson" and not is_pairwise:
        return prepared
    prepared.job.progress("correlating")
    estimate = prepared.with_estimate().estimate
    if estimate and is_pairwise:
        step = FillByRegression.of(prepared.scaling, estimate)
        recipe = replace(prepared.recipe, steps=(*prepared.recipe.steps, step))
        table = step.over(prepared.table) if prepared.missing_cells else prepared.table
        prepared = replace(prepared, recipe=recipe, table=table)
    if estimate and estimate.is_smoothed:
        prepared.job.warn(
            f"the {'pairwise' if kind == 'pearson' else kind} correlations are not positive "
            f"definite (an eigenvalue is {estimate.least_eigenvalue:.2g}), so they were smoothed; "
            "look for features with rare answers or many gaps, and drop them with -x"
        )
    # Without gaps, Pearson's correlations are the rows' own.
    is_own = kind == "pearson" and not prepared.missing_cells
    return prepared if is_own else replace(prepared, estimate=estimate)
