"""The tables that a fit or a model offers: their columns, and the store that yields their rows.

Tests: tests/model/test_models.py, tests/results/test_out_dir.py.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store import Change, Store
from pcatool.data.store.column_major import ColumnMajorStore
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.model.linear import LinearModel
from pcatool.solvers.column_matrix import column_scores
from pcatool.system.job import Job


class NamedTable(NamedTuple):
    title: str  # also its file's name in --out-dir
    columns: Columns  # its positions give the order of the columns
    store: Store
    rows: int | None = None
    expand: Change | None = None  # applied a piece at a time, as its result is large
    is_by_feature: bool = False  # a row is a feature or a component, not one of the input's rows
    has_gaps: bool = False  # NaN is an empty cell
    format: str | None = None  # where none is asked for; else the input's


def result_columns(
    names: Sequence[str], before: Sequence[str], after: Sequence[str] = (), named: bool = True
) -> Columns:
    """Columns of numbers, with labels `before` and `after` them.

    Results keep their names, so a label `before` that has one of those gets a number: PC1_2.
    """
    if clashes := set(before).intersection([*names, *after]):
        taken = {*before, *names, *after}
        free = {
            name: next(new for n in count(2) if (new := f"{name}_{n}") not in taken)
            for name in clashes
        }
        before = [free.get(name, name) for name in before]
    columns = Columns(names, range(len(names)), width=len(names), named=named)
    return columns.with_labels(before, -1).with_labels(after, len(names))


def row_table(
    title: str,
    table: Table,
    names: Sequence[str],
    numbers: Callable[[Block], Array],
    rows: int | None,
) -> NamedTable:
    """Each row's labels, then its `numbers`."""
    columns = result_columns(names, table.columns.labels, named=table.columns.named)
    return NamedTable(title, columns, table.store.view(lambda b: b.with_values(numbers(b))), rows)


def scores_table(table: Table, model: LinearModel, rows: int | None) -> NamedTable:
    """Each row's labels and scores. A table that is stored by columns is multiplied by columns."""
    scores, store = row_table("scores", table, model.names, model.block_scores, rows), table.store
    if isinstance(store, ColumnMajorStore) and store.by_columns and not model.unshrinks:
        weights = model.unmixing / model.score_scale
        found = column_scores(store.by_columns, model.recipe.scaling, weights)
        return scores._replace(store=store.holding(found))
    return scores


def small_table(
    title: str, labels: Mapping[str, Sequence[str]], names: Sequence[str], values: Array, job: Job
) -> NamedTable:
    """A table that is at hand, with a row for each feature, component or the like."""
    block = Block(values, tuple(map(TextLabels.of_texts, labels.values())))
    store = LocalStore(job, [block], budget=sys.maxsize)
    columns = result_columns(names, list(labels))
    return NamedTable(title, columns, store, len(values), is_by_feature=True)


def reconstruction(scores: NamedTable, model: LinearModel, has_input: bool) -> NamedTable:
    """The rows that `scores` stand for. Their labels go back to where the fit's input had them."""
    undo = model.recipe.inverse(has_input)
    if undo.obstacle:
        scores.store.job.note(
            f"the reconstruction stops at what it cannot undo: {undo.obstacle.description}"
        )
    fitted, labels = undo.columns, list(scores.columns.labels)
    carried = model.recipe.columns_out.labels
    if not scores.columns.named and len(labels) == len(carried):
        labels = list(carried)
    renamed = dict(zip(result_columns(model.names, carried).labels, carried, strict=True))
    labels = [renamed.get(name, name) for name in labels]
    labels += fitted.labels[len(carried) :]  # those that a step gives back
    places = dict(zip(fitted.labels, fitted.label_positions, strict=True))
    columns = fitted._replace(labels=labels, label_positions=[places.get(n, -1) for n in labels])
    return NamedTable(
        "reconstruction", columns, scores.store, scores.rows, lambda b: undo(model.rebuilt(b))
    )
