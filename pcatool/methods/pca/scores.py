"""Other forms of a row's scores: squared cosines, contributions, and a composite with its rank.

The first two are FactoMineR's (Lê, Josse and Husson 2008).

Tests: tests/methods/pca/test_score_forms.py.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import WholeLabels
from pcatool.data.store import Store
from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, listed
from pcatool.methods.base import LinearFit, deviations_or_ones
from pcatool.methods.pca.quantiles import QUANTILES, quantile_cuts
from pcatool.methods.tables import NamedTable, result_columns, row_table, scores_table
from pcatool.model.linear import LinearModel
from pcatool.options import Option, OptionValues, require
from pcatool.preparing import gram

SCORE_FORM = Option(
    "--as",
    "FORM",
    "What to write for each row: {choices}. Default: scores.",
    "scores",
    choices=("scores", "cos2", "contribution"),
)
COMPOSITE = Option("--composite", "", "Add each row's composite score and its rank.", False)
_NAMED_FEATURES = 3
_TIE = 1e-11  # equal rows may differ by this much, where they fall in different blocks


def scorer(model: LinearModel, form: str, mean_weight: float = 1) -> Callable[[Block], Array]:
    """Gives a block's scores t, shape (n, k), in the `form` that --as names.

    A contribution is 100 w t² / ((n - ddof) λ), with w the row's weight over the mean weight: a
    share of the fitted rows' sum of squares, also for a new row.
    """
    SCORE_FORM.check(form)
    if form == "scores":
        return model.block_scores
    _require_principal(model, f"--as {form}")
    if form == "cos2":
        require(not model.unshrinks, "--as cos2 is of a row's own angles, so leave out --unshrink")
        return _squared_cosines(model)
    project = _standardiser(model)
    unit = 100 / (model.rows - model.recipe.ddof)

    def contributions(block: Block) -> Array:
        shares = unit * np.square(project(block))
        return shares if block.weights is None else shares * (block.weights / mean_weight)[:, None]

    return contributions


def composite_scorer(model: LinearModel) -> Callable[[Block], Array]:
    """Gives Σ (λⱼ / Σ λ) tⱼ / √λⱼ: the standardised scores, weighted by their variances."""
    _require_principal(model, COMPOSITE.flag)
    project, shares = _standardiser(model), model.variances / model.variances.sum()
    return lambda block: project(block) @ shares


def asked_scores(
    table: Table, model: LinearModel, given: OptionValues, rows: int | None, mean_weight: float = 1
) -> NamedTable:
    """The scores in the form asked for. Ranks take a pass first, so they need a stored table."""
    if SCORE_FORM not in given and not given[COMPOSITE]:
        return scores_table(table, model, rows)
    numbers = scorer(model, given[SCORE_FORM], mean_weight)
    if not given[COMPOSITE]:
        return row_table("scores", table, model.names, numbers, rows)
    composite, store = composite_scorer(model), table.store
    store.job.require_memory(
        16 * store.rows, f"ranking {store.rows:,} rows", "Leave out --composite"
    )
    store.job.note(_meaning_of_rank(model))
    rising = np.concatenate([np.empty(0), *store.unlabelled().map(composite)])
    rising.sort()
    cuts = model.composite_cuts if QUANTILES in given else None

    def ranked(block: Block) -> Block:
        own = composite(block)
        ranks = WholeLabels(1 + len(rising) - np.searchsorted(rising, own + _TIE, "right"))
        groups = [] if cuts is None else [WholeLabels(1 + np.searchsorted(cuts, own - _TIE))]
        values = np.column_stack([numbers(block), own])
        return block._replace(values=values, labels=(*block.labels, ranks, *groups))

    names, columns = [*model.names, "composite"], table.columns
    after = ["rank"] if cuts is None else ["rank", "group"]
    columns = result_columns(names, columns.labels, after, columns.named)
    return NamedTable("scores", columns, store.view(ranked), len(rising))


def fitted_scores(fit: LinearFit, in_float32: bool = False) -> NamedTable:
    """Scores that are to be written `in_float32` may be found in it too, where that saves time."""
    prepared, model, given = fit.prepared, fit.model, fit.prepared.given
    is_plain = SCORE_FORM not in given and not given[COMPOSITE]
    is_large = prepared.fitted.cells >= gram.FLOAT32_CELLS and not prepared.fitted.by_columns
    if is_plain and is_large and in_float32 and not prepared.estimate:
        project = model.recipe.scaling.float32_projector(model.unmixing / model.score_scale)

        def narrow(block: Block) -> Array:
            return model.unshrunk(block, project(block.values))

        return row_table("scores", prepared.table, model.names, narrow, prepared.rows)
    mean_weight = prepared.moments.weight / prepared.observations
    return asked_scores(prepared.table, model, given, prepared.rows, mean_weight)


def with_cuts(model: LinearModel, rows: Store, groups: int | None) -> LinearModel:
    """With the composites that cut `rows` into so many groups, by which any row is then placed."""
    if not groups:
        return model
    job, composite = rows.job, composite_scorer(model)
    job.require_memory(40 * rows.rows, f"grouping {rows.rows:,} rows", "Leave out --quantiles")
    parts = rows.map(lambda block: np.array([composite(block), block.weights_or_ones]))
    values, weights = np.concatenate([np.empty((2, 0)), *parts], axis=1)
    if not len(values):
        return replace(model, composite_cuts=np.zeros(groups - 1))
    cuts = quantile_cuts(values, weights, groups)
    filled = len(np.unique(np.searchsorted(cuts, values - _TIE)))
    if filled < groups:
        job.warn(
            f"only {filled:,} of the {groups:,} groups have rows, as equal composites stay together"
        )
    return replace(model, composite_cuts=cuts)


def _meaning_of_rank(model: LinearModel) -> str:
    """Says which features raise the composite, since a component's sign is arbitrary."""
    deviations = deviations_or_ones(model.variances)
    per_component = model.variances / (deviations if model.has_unit_basis else 1)
    weights = model.unmixing @ per_component * model.recipe.scaling.prepared_spread
    features, sides = model.recipe.columns_out.shown_features, []
    for word, signed in (("high", weights), ("low", -weights)):
        strongest = np.argsort(-signed, kind="stable")[:_NAMED_FEATURES]
        if names := [features[at] for at in strongest.tolist() if signed[at] > 0]:
            sides.append(f"{word} in {listed(names)}")
    return f"rank 1 has the highest composite: it is {' and '.join(sides)}"


def _require_principal(model: LinearModel, asked: str) -> None:
    if not model.is_principal:
        raise PcaError(
            f"{asked} is for principal components, and this is a model of {model.method}.\n"
            "Leave it out, or use a model from reduce."
        )


def _standardiser(model: LinearModel) -> Callable[[Block], Array]:
    """Gives scores of variance 1, which those of rotated components have already."""
    deviations = deviations_or_ones(model.variances)
    project = model.recipe.scaling.projector(
        model.unmixing, deviations if model.has_unit_basis else None
    )
    return lambda block: model.unshrunk(block, project(block.values))


def _squared_cosines(model: LinearModel) -> Callable[[Block], Array]:
    """Gives tⱼ² / |x|², for the angle between the prepared row x and each component."""
    scaling = model.recipe.scaling
    project, floor = scaling.projector(model.directions()), np.square(scaling.noise).sum()

    def cosines(block: Block) -> Array:
        squares = scaling.squared_lengths(block.values)
        squares[squares <= floor] = np.inf
        return np.asarray(np.minimum(np.square(project(block.values)) / squares[:, None], 1))

    return cosines
