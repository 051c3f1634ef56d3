"""Fitting a recipe to a table: each step that was asked for, then the scaling."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from pcatool.data.store import Store
from pcatool.data.table import Table
from pcatool.errors import PcaError, quoted
from pcatool.options import Given
from pcatool.preparing.cautions import warn_of_columns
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
    SCALING_OPTIONS,
    check_scaling,
    fit_scaling,
    observation_count,
)
from pcatool.preparing.step import Draft, Step
from pcatool.preparing.steps import STEPS
from pcatool.reading.columns.selection import LabelWishes

Measuring = Callable[[Store], Moments]
_STEP_OPTIONS = tuple({o.name: o for step in STEPS for o in step.options}.values())
PREPARING_OPTIONS = (MATRIX, OBSERVATIONS, *_STEP_OPTIONS, *SCALING_OPTIONS)
_SMALLEST_SPREAD, _LARGEST_SPREAD = np.sqrt([np.finfo(float).tiny, np.finfo(float).max])


def check_steps(given: Given) -> None:
    check_matrix_options(given, (*_STEP_OPTIONS, CENTER))
    check_scaling(given)
    for step in STEPS:
        step.check(given)


def label_wishes(given: Given) -> LabelWishes:
    wishes = [step.label_wishes(given) for step in STEPS if step.is_asked(given)]
    lists = [text for wish in wishes for text in wish.lists]
    return LabelWishes(lists, any(wish.are_features for wish in wishes))


def fit_recipe(
    table: Table,
    given: Given,
    learn_gaps: Callable[[Draft], Step],
    measuring: Measuring,
    private: Collection[type[Step]] = (),
) -> PreparedTable:
    """Fit and take each step that was asked for, in the order of `STEPS`, and then the scaling.

    `private` are steps that the method brings. `measuring` takes the moments of a table that no
    step changes, and may form its Gram matrix in the same pass.
    """
    if is_covariance(given):
        return prepare_covariance(table, given)
    if MATRIX not in given:
        refuse_symmetric(table)
    table.store.job.progress("measuring columns")
    steps = [step for step in STEPS if step.is_asked(given) or step in private]
    draft = Draft(table, given, table.heading, learn_gaps, asked=steps)
    for step in steps:
        draft = step.announce(draft)
    if len(steps) == 1:  # the treatment of missing cells is always there
        draft.known_moments = measuring(table.store)
    for step in steps:
        draft = draft.after(step)
    prepared = with_scaling(draft)
    # Only a robust fit needs these rows, which would otherwise take up memory.
    if given[ROBUST] and draft.before and draft.steps[-1].follows_scaling:
        prepared = replace(prepared, before_last_step=draft.before.table)
    _check_spreads(prepared)
    warn_of_columns(prepared)
    return prepared


def with_scaling(draft: Draft) -> PreparedTable:
    """The draft with its scaling fitted."""
    draft = draft.stored()
    store, given, moments, scaling = draft.table.store, draft.given, draft.moments, draft.scaling()
    scale_of = draft.scale_rule or (lambda moments: fit_scaling(moments, given).scale)
    return PreparedTable(
        draft.table._replace(store=store),
        moments.rows,
        Recipe(draft.heading_in, draft.steps, scaling, draft.means, given[CENTER], given[DDOF]),
        store.unlabelled(),
        moments,
        given,
        scaling.scale if draft.scale is None and draft.scale_rule else draft.scale,
        draft.missing_cells,
        draft.dropped_rows,
        draft.tables,
        scale_of=scale_of,
        missing_levels=draft.missing_levels,
        counted_rows=observation_count(moments, given),
    )


def narrowed(prepared: PreparedTable, choose: Callable[[Store], Store]) -> PreparedTable:
    """Fitted to the chosen rows, which also give --clip its bounds."""
    table, given = prepared.before_last_step, prepared.given
    if table is None or not prepared.scale_of:
        return prepared.fitted_to(choose(prepared.fitted))
    moments = measure(choose(table.store.unlabelled()))
    scale = prepared.scale_of(moments)
    last = prepared.recipe.steps[-1].around(fit_scaling(moments, given, scale))
    recipe = replace(prepared.recipe, steps=(*prepared.recipe.steps[:-1], last))
    prepared = replace(prepared, table=last.over(table), recipe=recipe)
    return prepared.fitted_to(choose(prepared.table.store.unlabelled()), scale)


def _check_spreads(prepared: PreparedTable) -> None:
    spread, names = prepared.scaling.prepared_spread, prepared.table.heading.features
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
