"""Each result that is a table: its columns, and the store that yields its rows."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels, WholeLabels
from pcatool.data.store import Store
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Heading, Table
from pcatool.data.values import Array
from pcatool.methods.fit import Fit
from pcatool.methods.outliers import Judge, Limits
from pcatool.model.linear import Model
from pcatool.system.job import Job
from pcatool.writing.sheet import Sheet


class Result(NamedTuple):
    name: str  # of its file in --out-dir
    sheet: Sheet
    store: Store
    default_format: str


def default_format(table: Table) -> str:
    return "csv" if table.layout.get("delimiter") in (",", ";") else "tsv"


def scores(
    table: Table, names: Sequence[str], score: Callable[[Block], Array], rows: int | None = None
) -> Result:
    sheet = Sheet(names, table.heading.labels, named=table.heading.named, rows=rows)
    store = table.store.view(lambda block: block._replace(values=score(block)))
    return Result("scores", sheet, store, default_format(table))


def fitted_scores(fit: Fit) -> Result:
    return scores(fit.prepared.table, fit.names, fit.score, fit.prepared.rows)


def fitted_reconstruction(fit: Fit, model: Model) -> Result:
    def with_row_sums(block: Block) -> Array:
        return np.column_stack([model.transform(block.values), steps.row_sums(block.values)])

    steps, table = model.preparation.steps, fit.prepared.table
    sheet = _like_input(model.heading, model.heading.labels, model.heading.label_positions)
    if steps.row_total is None:
        store, sheet = (
            fitted_scores(fit).store,
            sheet._replace(expand=lambda b: b.with_values(model.reconstruct(b.dense))),
        )
    else:
        store = scores(table, (), with_row_sums).store
        sheet = sheet._replace(
            expand=lambda b: b.with_values(model.reconstruct(b.dense[:, :-1], b.dense[:, -1]))
        )
    return Result("reconstruction", sheet._replace(rows=model.rows), store, default_format(table))


def reconstruction(table: Table, model: Model) -> Result:
    """From a table of scores. Its labels go back to where the model's input had them."""
    fitted, labels = model.heading, table.heading.labels
    if not table.heading.named and len(labels) == len(fitted.labels):
        labels = fitted.labels
    known = dict(zip(fitted.labels, fitted.label_positions, strict=True))
    sheet = _like_input(fitted, labels, [known.get(name, -1) for name in labels])
    sheet = sheet._replace(expand=lambda b: b.with_values(model.reconstruct(b.dense)))
    return Result("reconstruction", sheet, table.store, default_format(table))


def _like_input(heading: Heading, labels: Sequence[str], positions: Sequence[int]) -> Sheet:
    slots = np.searchsorted(heading.feature_positions, positions).tolist()
    return Sheet(heading.features, labels, slots, heading.named)


def outliers(table: Table, model: Model, limits: Limits, rows: int | None = None) -> Result:
    judge, labels = Judge(model, limits), table.heading.labels
    features = np.array([name.encode() for name in model.heading.features], object)

    def judged(block: Block) -> Block:
        verdicts = judge(block.values)
        flags = WholeLabels(verdicts.is_outlier)
        worst = TextLabels.of_cells(features[verdicts.worst].tolist())
        return Block(np.column_stack([verdicts.t2, verdicts.q]), (*block.labels, flags, worst))

    slots = [0] * len(labels) + [2, 2]
    sheet = Sheet(["T2", "Q"], [*labels, "outlier", "worst"], slots, rows=rows)
    return Result("outliers", sheet, table.store.view(judged), default_format(table))


def by_feature(name: str, fit: Fit, values: Array) -> Result:
    table = fit.prepared.table
    job, features = table.store.job, table.heading.features
    return _small(name, "feature", features, fit.names, values, default_format(table), job)


def variance_table(fit: Fit) -> Result:
    values = np.column_stack([fit.variances, fit.ratios, fit.cumulative])
    names, job = ["variance", "ratio", "cumulative"], fit.prepared.stepped.job
    return _small("variance", "component", fit.names, names, values, "tsv", job)


def _small(
    name: str,
    corner: str,
    rows: Sequence[str],
    columns: Sequence[str],
    values: Array,
    form: str,
    job: Job,
) -> Result:
    store = LocalStore(job, [Block(values, (TextLabels.of_texts(rows),))], budget=sys.maxsize)
    return Result(
        name,
        Sheet(columns, [corner], rows=len(rows), is_by_feature=name != "variance"),
        store,
        form,
    )
