"""Missing cells: refuse them, drop their rows or columns, or fill them in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pcatool.data import bits
from pcatool.data.block import Block
from pcatool.data.labels import WholeLabels
from pcatool.data.store import LabelChange, StreamStore
from pcatool.data.table import Heading, Table
from pcatool.data.values import Array, is_sparse, rows_with, stored_cells, with_cells
from pcatool.errors import PcaError, counted, listed
from pcatool.options import Given, Option, demand, either
from pcatool.preparing.cautions import warn_of_sentinels
from pcatool.preparing.robustness import ROBUST, sound_means
from pcatool.preparing.scaling_rules import check_weight
from pcatool.preparing.step import Draft, Step

MISSING = Option(
    "--missing",
    "HOW",
    "{choices}. Default: as a saved model was fitted, else error.",
    choices=("error", "drop-rows", "drop-columns", "mean", "low", "iterative", "project"),
)
COMPLETED = Option("--completed", "FILE", "The table with its gaps filled.")
_FILLING = ("mean", "low", "iterative")
_LOW_SHARE = 0.2
_DESCRIPTIONS = {
    "error": "no missing cells",
    "drop-rows": "rows with missing cells left out",
    "drop-columns": "columns with missing cells left out",
    "mean": "missing cells filled with their column's mean",
    "low": "missing cells filled with a fifth of their column's least positive value",
    "iterative": "missing cells estimated by regularised iterative PCA",
    "project": "missing cells left to the projection",
}


class Missing(Step):
    name = "missing"
    options = (MISSING,)

    policy: str
    fill: Array | None = None  # a number for each column

    @classmethod
    def is_asked(cls, given: Given) -> bool:
        return True

    @classmethod
    def check(cls, given: Given) -> None:
        demand(
            COMPLETED not in given or given[MISSING] in _FILLING,
            f"--completed needs a way to fill the gaps: --missing {either(_FILLING)}",
        )

    @classmethod
    def fit(cls, draft: Draft) -> Draft:
        policy = draft.given[MISSING] or "error"
        draft = replace(draft, missing_cells=int(draft.moments.missing.sum()))
        warn_of_sentinels(draft.table, draft.moments)
        if policy == "drop-rows":
            return _without_gapped_rows(draft)
        if draft.missing_cells:
            draft = _without_gapped_columns(draft, policy)
        is_robust = policy == "mean" and draft.given[ROBUST]
        means = sound_means(draft) if is_robust else draft.moments.mean
        draft = _filled(replace(draft, means=means), policy)
        return replace(draft, tables={COMPLETED.name: draft.table})

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.policy]

    def fits(self, heading: Heading) -> bool:
        return self.policy in _DESCRIPTIONS and super().fits(heading)

    def over(self, table: Table) -> Table:
        if self.fill is not None:
            filled, runs = super().over(table), table.store.by_columns
            filled.store.by_columns = runs and runs.filled(self.fill)
            return filled
        if self.policy in ("iterative", "project"):
            return table  # for a later step to fill
        if self.policy != "drop-rows":
            remedy = "Give --missing project, which uses the known cells, or mean, or drop-rows."
            return refusing_gaps(table, remedy)
        # Rows that have no labels get their numbers, so that they can still be told apart.
        if not table.heading.labels:
            heading = table.heading.with_labels(["row"], -1)
            table = table._replace(
                store=table.store.view(LabelChange(_number_rows)), heading=heading
            )
        return table._replace(store=table.store.view(_drop_gapped_rows))

    def apply(self, block: Block, features: Sequence[str]) -> Block:
        values, cells = block.values, stored_cells(block.values)
        if self.fill is None or cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
            return block
        at, filled = bits.where(gaps), cells.astype(np.float64, order="C")
        filled.put(at, self.fill[values.indices[at] if is_sparse(values) else at % len(self.fill)])
        return block.with_values(with_cells(values, filled))


STEP = Missing


def refusing_gaps(table: Table, remedy: str) -> Table:
    def refusal() -> PcaError:
        return PcaError(f"{table.first_gap()}: the cell is missing.\n{remedy}")

    if not isinstance(table.store, StreamStore):
        if table.first_gap():
            raise refusal()
        return table

    def check(block: Block) -> Block:
        if table.first_gap() and np.isnan(stored_cells(block.values)).any():
            raise refusal()
        return block

    return table._replace(store=table.store.view(check))


def _filled(draft: Draft, policy: str) -> Draft:
    moments = draft.moments
    if policy == "iterative" and draft.table.heading.features:  # categories alone have no gaps
        return draft.then(Missing(policy), moments).then(draft.learn_gaps(draft))
    if policy == "low":
        return draft.then(Missing(policy, _LOW_SHARE * _least_positive(draft)))
    step = Missing(policy, draft.means if policy == "mean" else None)
    table = step.over(draft.table) if moments.missing.any() else draft.table
    are_means = np.array_equal(draft.means, moments.mean, equal_nan=True)
    return draft.then(step, moments.filled_with_means() if are_means else None, table)


def _least_positive(draft: Draft) -> Array:
    def least(block: Block) -> Array:
        found, is_positive = np.full(block.values.shape[1], np.inf), stored_cells(block.values) > 0
        if is_sparse(block.values):
            np.minimum.at(found, block.values.indices[is_positive], block.values.data[is_positive])
            return found
        return np.asarray(np.where(is_positive, block.dense, found).min(axis=0, initial=np.inf))

    found = draft.table.store.unlabelled().fold(least, lambda a, b: np.minimum(a, b))
    if (is_lacking := np.isinf(found) & (draft.moments.missing > 0)).any():
        names = [draft.table.heading.features[i] for i in np.flatnonzero(is_lacking).tolist()]
        raise PcaError(
            f"--missing low needs a positive value in each column with gaps, and {listed(names)} "
            "has none.\nDrop it with -x, or give --missing mean."
        )
    return np.where(np.isinf(found), 0, found)


def _number_rows(block: Block) -> Block:
    return block._replace(labels=(WholeLabels(block.positions + 1),))


def _drop_gapped_rows(block: Block) -> Block:
    return block.where(~rows_with(block.values, np.isnan(stored_cells(block.values))))


def _without_gapped_rows(draft: Draft) -> Draft:
    raw = draft.moments
    if raw.rows_with_gaps and raw.rows - raw.rows_with_gaps < 2:
        raise _missing_error(draft, "drop-rows")
    if 2 * raw.rows_with_gaps > raw.rows:
        draft.job.warn(
            f"--missing drop-rows drops {raw.rows_with_gaps:,} of {raw.rows:,} rows; "
            "--missing mean or drop-columns keeps them, and so may -x on the emptiest columns"
        )
    draft = draft.then(Missing("drop-rows"), None if raw.rows_with_gaps else raw)
    heading, moments = draft.table.heading, draft.moments
    check_weight(moments)
    return replace(
        draft,
        heading_in=heading,
        known_moments=moments,
        means=moments.mean,
        dropped_rows=raw.rows_with_gaps,
    )


def _without_gapped_columns(draft: Draft, policy: str) -> Draft:
    """They leave the heading in too, so new rows need not have them."""
    moments, names, job = draft.moments, draft.table.heading.features, draft.job
    is_kept = moments.missing == 0 if policy == "drop-columns" else moments.present > 0
    if policy == "error" or not is_kept.any():
        raise _missing_error(draft, policy)
    if is_kept.all():
        return draft
    kept, gone = np.flatnonzero(is_kept), [names[i] for i in np.flatnonzero(~is_kept).tolist()]
    if policy in ("low", "iterative"):
        raise PcaError(
            f"{listed(gone)}: every cell is missing, so none can be filled.\nDrop it with -x."
        )
    if policy == "mean":
        job.warn(f"{listed(gone)}: no values to take a mean of, so left out; -x says so")
    elif len(gone) > len(kept):
        job.warn(
            f"--missing drop-columns drops {len(gone):,} of {len(names):,} columns; "
            "--missing mean or drop-rows keeps them"
        )
    else:
        job.note(f"dropped for missing cells: {listed(gone)}")
    table = draft.table.with_features(kept)
    return replace(
        draft, table=table, heading_in=table.heading, known_moments=moments.of_columns(kept)
    )


def _missing_error(draft: Draft, policy: str) -> PcaError:
    table, moments, missing = draft.table, draft.moments, draft.moments.missing
    whole_rows, whole_columns = moments.rows - moments.rows_with_gaps, int((missing == 0).sum())
    empty = [table.heading.features[i] for i in np.flatnonzero(moments.present == 0).tolist()]
    choices = {
        f"-x for {listed(empty, 3)} (no values at all)": 0 < len(empty) < len(missing),
        f"--missing drop-rows (keeps {whole_rows:,} of {moments.rows:,} rows)": whole_rows > 1,
        f"--missing drop-columns (keeps {whole_columns:,} of {len(missing):,})": whole_columns,
        "--missing mean or iterative (fill them in)": moments.present.any(),
    }
    helpful = " or ".join(choice for choice, helps in choices.items() if helps)
    outcome = "" if policy == "error" else f"--missing {policy} would leave too little: "
    return PcaError(
        f"{outcome}{counted(int(missing.sum()), 'missing cell')}, the first at "
        f"{table.first_gap()}.\nGive {helpful or 'other features with -c'}."
    )
