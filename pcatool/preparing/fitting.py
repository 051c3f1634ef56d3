"""Fitting a recipe to a table: each step that was asked for, then the scaling.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pcatool.data.store import Store
from pcatool.data.table import Table
from pcatool.errors import PcaError, quoted
from pcatool.options import OptionValues
from pcatool.preparing.cautions import warn_of_columns
from pcatool.preparing.choosing.filters import (
    CHOOSING_OPTIONS,
    MIN_ROWS,
    choose_features,
    choose_rows,
    tested_columns,
)
from pcatool.preparing.choosing.supplementary import with_supplementary
from pcatool.preparing.covariance import (
    MATRIX,
    OBSERVATIONS,
    check_matrix_options,
    is_covariance,
    prepare_covariance,
    refuse_symmetric,
)
from pcatool.preparing.moments import Moments, measure
from pcatool.preparing.recipe import PreparedTable, Recipe
from pcatool.preparing.robustness import ROBUST
from pcatool.preparing.scaling_rules import (
    CENTER,
    DDOF,
    FREQUENCIES,
    SCALING_OPTIONS,
    check_scaling,
    fit_scaling,
    observation_count,
)
from pcatool.preparing.step import Preparation, Step
from pcatool.preparing.steps import STEPS
from pcatool.preparing.steps.weights import Weights
from pcatool.reading.columns.selection import RequiredLabels

Measuring = Callable[[Store], Moments]
_STEP_OPTIONS = tuple({o.name: o for step in STEPS for o in step.options}.values())
PREPARING_OPTIONS = (MATRIX, OBSERVATIONS, *CHOOSING_OPTIONS, *_STEP_OPTIONS, *SCALING_OPTIONS)
_SMALLEST_SPREAD, _LARGEST_SPREAD = np.sqrt([np.finfo(float).tiny, np.finfo(float).max])


def check_steps(given: OptionValues) -> None:
    """Refuse, before the work, options of the preparation that make no sense together."""
    check_matrix_options(given, (*CHOOSING_OPTIONS, *_STEP_OPTIONS, CENTER))
    tested_columns(given)  # refuses a test that is malformed
    check_scaling(given)
    for step in STEPS:
        step.check(given)


def required_labels(given: OptionValues) -> RequiredLabels:
    """What the steps and the tests of --where need the reader to keep as labels."""
    required = [step.required_labels(given) for step in STEPS if step.is_asked(given)]
    lists = [text for needed in required for text in needed.lists]
    return RequiredLabels(
        lists,
        any(needed.are_features for needed in required),
        [name for needed in required for name in needed.annotations],
        any(needed.are_counts for needed in required),
        tested_columns(given),
    )


def fit_recipe(
    table: Table,
    given: OptionValues,
    fit_imputer: Callable[[Preparation], Step],
    measuring: Measuring,
) -> PreparedTable:
    """Fit and take each step that was asked for, in the order of `STEPS`, and then the scaling.

    `measuring` takes the moments of a table that no step changes, and may form its Gram matrix in
    the same pass.
    """
    if is_covariance(given):
        return prepare_covariance(table, given)
    if MATRIX not in given:
        refuse_symmetric(table)
    table.store.job.progress("measuring columns")
    chosen = choose_rows(table, given)
    table = unfiltered = chosen.fitted()
    if MIN_ROWS in given:
        counted = Preparation(table, given, table.columns, fit_imputer)
        counted = counted.after(Weights) if FREQUENCIES in given else counted
        table = choose_features(table, given, counted.table.store)
    steps = [step for step in STEPS if step.is_asked(given)]
    state = Preparation(
        table, given, table.columns, fit_imputer, asked=steps, unfiltered=unfiltered
    )
    for step in steps:
        state = step.announce(state)
    if len(steps) == 1:  # the treatment of missing cells is always there
        state.known_moments = measuring(table.store)
    for step in steps:
        state = state.after(step)
    prepared = with_scaling(state)
    # Only a robust fit needs these rows, which would otherwise take up memory.
    if given[ROBUST] and state.before and state.steps[-1].follows_scaling:
        prepared = replace(prepared, before_last_step=state.before.table)
    _check_spreads(prepared)
    warn_of_columns(prepared)
    if chosen.is_fitted is None:
        return prepared
    return with_supplementary(prepared, chosen.table, chosen.is_fitted)


def with_scaling(state: Preparation) -> PreparedTable:
    """The prepared table: the steps so far, then centring and scaling."""
    state = state.stored()
    given, moments, scaling = state.given, state.moments, state.scaling()
    recipe = Recipe(state.columns_in, state.steps, scaling, state.means, given[CENTER], given[DDOF])
    scale_of = state.scale_rule or (lambda moments: fit_scaling(moments, given).scale)
    return PreparedTable(
        table=state.table,
        rows=moments.rows,
        recipe=recipe,
        fitted=state.table.store.unlabelled(),
        moments=moments,
        given=given,
        fixed_scale=scaling.scale if state.scale is None and state.scale_rule else state.scale,
        missing_cells=state.missing_cells,
        dropped_rows=state.dropped_rows,
        tables=state.tables,
        scale_of=scale_of,
        missing_levels=state.missing_levels,
        counted_rows=observation_count(moments, given),
    )


def narrowed(prepared: PreparedTable, choose: Callable[[Store], Store]) -> PreparedTable:
    """Fitted again to the chosen rows, which also give --clip its bounds."""
    table, given = prepared.before_last_step, prepared.given
    if table is None or not prepared.scale_of:
        return prepared.fitted_to(choose(prepared.fitted))
    moments = measure(choose(prepared.without_supplementary(table).store.unlabelled()))
    scale = prepared.scale_of(moments)
    last = prepared.recipe.steps[-1].around(fit_scaling(moments, given, scale))
    recipe = replace(prepared.recipe, steps=(*prepared.recipe.steps[:-1], last))
    prepared = replace(prepared, table=last.over(table), recipe=recipe)
    return prepared.fitted_to(choose(prepared.own_table.store.unlabelled()), scale)


def _check_spreads(prepared: PreparedTable) -> None:
    """Refuse a table without variance, or with one that would overflow or underflow."""
    spread, names = prepared.scaling.prepared_spread, prepared.table.columns.features
    varying = np.flatnonzero(spread)
    if not len(varying):
        raise PcaError(
            "the table has no variance: every feature is constant.\n"
            "Check the features with `pcatool inspect`, or pick others with -c."
        )
    largest, smallest = int(spread.argmax()), int(varying[spread[varying].argmin()])
    is_too_large = spread[largest] >= _LARGEST_SPREAD / np.linalg.norm(spread / spread[largest])
    if is_too_large or spread[smallest] < _SMALLEST_SPREAD:
        raise PcaError(
            f"the variance of {quoted(names[largest if is_too_large else smallest])} is too "
            f"{'large' if is_too_large else 'small'} for a float to hold.\n"
            "--scale works at any magnitude."
        )
