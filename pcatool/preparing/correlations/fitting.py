"""Where an estimate of the correlations joins a fit, and what the user is told of it.

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

from dataclasses import replace

from pcatool.options import OptionValues, require
from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.correlations.requirements import estimate_obstacle, pairwise_obstacle
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.steps import STEPS
from pcatool.preparing.steps.fill_by_regression import FillByRegression
from pcatool.preparing.steps.missing import MISSING


def check_correlations(given: OptionValues, choose: str | None) -> None:
    """Refuse, before the work, options that do not go with the estimate that is asked for."""
    asked = [step for step in STEPS if step.is_asked(given)]
    for is_given, option, obstacle in (
        (given[MISSING] == "pairwise", MISSING, pairwise_obstacle),
        (CORRELATION in given, CORRELATION, estimate_obstacle),
    ):
        if is_given:
            typed, problem = f"{option.flag} {given[option]}", obstacle(given, asked)
            require(not problem, f"{typed} {problem}")
            require(choose != "cv", f"{typed} does not go with --choose cv: give --choose parallel")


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
        may_have_gaps = prepared.missing_cells or prepared.supplementary_rows
        table = step.over(prepared.table) if may_have_gaps else prepared.table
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
