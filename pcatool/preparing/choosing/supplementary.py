"""Supplementary rows, as FactoMineR's ind.sup: they take no part in a fit, but are scored by it.

They go through each fitted step by its `over`, as a saved model's new rows do, so a step needs no
code of its own for them.

Tests: tests/preparing/test_supplementary.py.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from itertools import count

import numpy as np

from pcatool.data.block import FITTED_LABEL, SUPPLEMENTARY, WEIGHT, Block
from pcatool.data.labels import WholeLabels
from pcatool.data.store import Change, LabelChange
from pcatool.data.store.column_major import ColumnMajorStore
from pcatool.data.store.column_runs import Estimates
from pcatool.data.table import Table
from pcatool.data.values import Array, stack_values
from pcatool.options import require
from pcatool.preparing.choosing.subsets import with_features
from pcatool.preparing.recipe import PreparedTable, Recipe
from pcatool.preparing.steps.missing import COMPLETED, MISSING, Missing


def with_supplementary(prepared: PreparedTable, table: Table, is_fitted: Array) -> PreparedTable:
    """`prepared`, which was fitted to the rows of `table` that `is_fitted` flags, with all of them.

    The flags are for the rows of the input.
    """
    recipe, given, tables = prepared.recipe, prepared.given, dict(prepared.tables)
    steps = list(recipe.steps)
    if given[MISSING] == "project":  # means stand in until there is a model to project on
        means = Missing("mean", recipe.means, [category.name for category in recipe.categories])
        steps = [means if step.missing_policy() else step for step in steps]
    kept = np.isin(table.columns.feature_positions, recipe.columns_in.feature_positions)
    read = before = table = with_features(table, np.flatnonzero(kept))
    for step in steps:
        before = table
        # A step that looks at a row's neighbours must not look across the two sets of rows.
        table = step.over(table) if step.can_stream else _apart(table, is_fitted, step.over)
        if COMPLETED.name in tables and step.under_policy("mean") is None:  # it treats the gaps
            tables[COMPLETED.name] = table
    if recipe.categories and given[MISSING] == "iterative":
        require(
            COMPLETED not in given,
            "--completed cannot fill the categories of supplementary rows; leave out --fit-where",
        )
        tables.pop(COMPLETED.name, None)
    weights = _weights(prepared, len(is_fitted))
    store = table.store.unlabelled()
    rows = store.by_columns.rows if store.by_columns else sum(store.map(lambda block: block.rows))

    def rescored(so_far: Table, other: Recipe) -> Table:
        if not read.first_gap():
            return so_far
        return _either(read, so_far, other.over(read), is_fitted)

    return replace(
        prepared,
        table=_marked(table, is_fitted, weights),
        tables=tables,
        rescored=rescored,
        rows=rows,
        supplementary_rows=rows - prepared.rows,
        before_last_step=prepared.before_last_step and _marked(before, is_fitted, weights),
    )


def _apart(table: Table, is_fitted: Array, over: Callable[[Table], Table]) -> Table:
    """`over` of the fitted rows and of the others, each by themselves, in the table's order."""

    def only(fitted: bool) -> Table:
        store = table.store.view(lambda block: block.where(is_fitted[block.positions] == fitted))
        return over(table._replace(store=store))

    parts = only(True), only(False)
    replays = [_changes_since(table, part) for part in parts]

    def merged(block: Block) -> Block:
        done = [replay(block) for replay in replays]
        positions = np.concatenate([part.positions for part in done])
        values = stack_values([part.values for part in done])[np.argsort(positions)]
        return block.where(np.isin(block.positions, positions)).with_values(values)

    return parts[0]._replace(store=table.store.view(merged, reads_labels=True))


def _either(read: Table, fitted: Table, other: Table, is_fitted: Array) -> Table:
    """Of two views of `read`: the fitted rows as `fitted` has them, the rest as `other` has."""
    replays = [_changes_since(read, view) for view in (fitted, other)]

    def merged(block: Block) -> Block:
        one, two = (replay(block) for replay in replays)
        values = np.where(is_fitted[one.positions, None], one.dense, two.dense)
        return one._replace(values=values, labels=one.labels[:-1])

    store = read.store.densified(len(read.columns.features)).view(merged, reads_labels=True)
    # Scores that are found by columns keep only the labels that a change of this kind adds.
    store = store.view(LabelChange(_labelled, is_fitted))
    ours, theirs = fitted.store.by_columns, other.store.by_columns
    if not (isinstance(store, ColumnMajorStore) and ours and theirs and theirs.estimates):
        return fitted._replace(store=store)
    # Where the estimates start from the means, a row whose scores are 0 keeps those.
    if ours.fill is not None and theirs.fill is not None and np.allclose(ours.fill, theirs.fill):
        loadings, scores = theirs.estimates
        positions = np.concatenate(list(store.holding(scores).map(lambda block: block.positions)))
        scores = scores * ~is_fitted[positions, None]
        store.by_columns = theirs.filled(ours.fill, Estimates(loadings, scores))
    return fitted._replace(store=store)


def _changes_since(table: Table, view: Table) -> Change:
    """What turns a block of `table` into that of `view`, which was made from it."""
    changes = view.store.changes[len(table.store.changes) :]
    return lambda block: reduce(lambda rows, change: change(rows), changes, block)


def _weights(prepared: PreparedTable, rows: int) -> Array | None:
    """Of the input's rows, if the fit has weights. A supplementary row counts as an average one."""
    moments = prepared.moments
    if prepared.fitted.by_columns or not any(s.used_labels() for s in prepared.recipe.steps):
        return None
    weights = np.full(rows, moments.weight / prepared.observations)
    for positions, own in prepared.fitted.map(lambda block: (block.positions, block.weights)):
        if own is None:
            return None
        weights[positions] = own
    return weights


def _labelled(is_fitted: Array, block: Block) -> Block:
    return block._replace(labels=(*block.labels, WholeLabels(is_fitted[block.positions])))


def _marked(table: Table, is_fitted: Array, weights: Array | None) -> Table:
    """With the label `fitted`, a flag on each supplementary row, and all the rows' weights."""

    def mark(block: Block) -> Block:
        if weights is not None:
            # The fit's weights have in them already what a step gives a row, such as its mass.
            by_steps = np.where(is_fitted[block.positions], 1, block.weights_or_ones)
            block = block.with_per_row(WEIGHT, weights[block.positions] * by_steps)
        return block.with_per_row(SUPPLEMENTARY, ~is_fitted[block.positions])

    store = table.store.view(mark).view(LabelChange(_labelled, is_fitted))
    store.by_columns = table.store.by_columns
    # Results keep their names, so a label of the input gives way.
    labels = table.columns.labels
    free = next(new for n in count(2) if (new := f"{FITTED_LABEL}_{n}") not in labels)
    columns = table.columns._replace(labels=[free if n == FITTED_LABEL else n for n in labels])
    return table._replace(store=store, columns=columns.with_labels([FITTED_LABEL], -1))
