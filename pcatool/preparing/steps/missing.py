"""Missing cells: refuse them, drop their rows or columns, or fill them in.

`mean` fills in the column's mean, and `low` a fifth of its least positive value, as MetaboAnalyst
does for what was below detection. `iterative`, `project` and `pairwise` leave the gaps for later.

Tests: tests/methods/pca/test_gaps.py, tests/preparing/test_incomplete_rows.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.data import bits
from pcatool.data.block import Block
from pcatool.data.store import Change, StreamStore
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array, is_sparse, stored_cells, with_cells
from pcatool.errors import PcaError, counted, listed
from pcatool.options import Option, OptionValues, either, require
from pcatool.preparing.cautions import warn_of_sentinels
from pcatool.preparing.correlations.estimate import measure_known
from pcatool.preparing.correlations.requirements import pairwise_obstacle
from pcatool.preparing.incomplete_rows import GapCounts, Gaps, with_row_numbers
from pcatool.preparing.moments import measure
from pcatool.preparing.premises import codes_are_amounts
from pcatool.preparing.robustness import ROBUST, robust_means
from pcatool.preparing.scaling_rules import SCALE, check_weight
from pcatool.preparing.step import Preparation, Step
from pcatool.reading.columns.matching import find_names

MISSING = Option(
    "--missing",
    "HOW",
    "What to do with missing cells: {choices}. Default: error, or as the saved model does.",
    choices=(
        *("error", "drop-rows", "drop-columns", "pairwise"),
        *("mean", "zero", "low", "iterative", "project"),
    ),
)
COMPLETED = Option("--completed", "FILE", "The table with its gaps filled.", is_destination=True)
FILLING = ("mean", "zero", "low", "iterative")
# These estimate a row from its known cells, and so leave out one that has none.
ESTIMATING = (*FILLING, "project", "pairwise")
_LOW_SHARE = 0.2
_DESCRIPTIONS = {
    "error": "no missing cells",
    "drop-rows": "rows with missing cells left out",
    "drop-columns": "columns with missing cells left out",
    "mean": "missing cells filled with their column's mean",
    "zero": "missing cells filled with 0",
    "low": "missing cells filled with a fifth of their column's least positive value",
    "iterative": "missing cells estimated by regularised iterative PCA",
    "pairwise": "correlations from the rows that have both cells",
    "project": "missing cells left to the projection",
}


class Missing(Step):
    name = "missing"
    options = (MISSING,)
    premises = (codes_are_amounts,)

    policy: str
    fill: Array | None = None  # a number for each column
    categories: Sequence[str] = ()  # the labels that are analysed, so that their gaps count too

    @classmethod
    def is_asked(cls, given: OptionValues) -> bool:
        return True

    @classmethod
    def check(cls, given: OptionValues) -> None:
        require(
            COMPLETED not in given or given[MISSING] in FILLING,
            f"--completed needs a way to fill the gaps: --missing {either(FILLING)}",
        )

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        policy, moments = state.given[MISSING] or "error", state.moments
        if policy == "project":  # which is for the supplementary rows alone
            policy = state.table.layout["defaults"].get(MISSING.name, "error")
        warn_of_sentinels(state.table, moments)
        counts = _counts(state, may_have_empty_rows=policy in ESTIMATING)
        state = replace(state, missing_cells=int(moments.missing.sum() + counts.by_category.sum()))
        if policy == "drop-rows":
            return _without_gapped_rows(state, counts)
        if policy in ESTIMATING and counts.empty_rows:
            state = _without_empty_rows(state, counts)
        if (state.moments.missing.any() and policy != "zero") or policy == "drop-columns":
            state = _without_gapped_columns(state, policy, counts)
        if policy not in ("drop-columns", "iterative"):
            levels = counts.by_category.sum() - state.dropped_rows * len(state.categories)
            state = replace(state, missing_levels=int(levels))
        if policy == "pairwise":
            measuring = partial(measure_known, given=state.given)
            state = replace(state, means=state.moments.mean, measuring=measuring)
            known = None if state.moments.missing.any() else state.moments
            return state.then(_step(state, policy), known, state.table)
        is_robust = policy == "mean" and state.given[ROBUST]
        means = robust_means(state) if is_robust else state.moments.mean
        state = _filled(replace(state, means=means), policy)
        return replace(state, tables={COMPLETED.name: state.table})

    @property
    def description(self) -> str:
        return _DESCRIPTIONS[self.policy]

    def missing_policy(self) -> str:
        return self.policy

    def under_policy(self, policy: str) -> None:
        return None

    def fits(self, columns: Columns) -> bool:
        return self.policy in _DESCRIPTIONS and super().fits(columns)

    def over(self, table: Table) -> Table:
        """New rows under the policy. Without one that allows for gaps, a gap is an error."""
        found = find_names(self.categories, table.columns.labels)
        gaps = Gaps([at for at in found if at is not None], table.columns.na)
        if self.policy == "drop-rows":
            return _keeping(gaps.whole_rows, table, gaps)
        if self.policy not in ESTIMATING:
            remedy = "Give --missing project, which uses the known cells, or mean, or drop-rows."
            return refusing_gaps(table, remedy)
        if isinstance(table.store, StreamStore):
            table = _dropping_as_they_come(table, gaps)
        elif not table.columns.features or (table.first_gap() and measure(table.store).empty_rows):
            table = _dropping_empty_rows(table, gaps, gaps.counted_in(table))
        return self.filled(table)

    def filled(self, table: Table) -> Table:
        """The table with `fill` in its gaps."""
        if self.policy == "zero" and self.fill is None:
            return replace(self, fill=np.zeros(len(table.columns.features))).filled(table)
        if self.fill is None:
            return table  # for a later step to fill
        filled, runs = super().over(table), table.store.by_columns
        filled.store.by_columns = runs and runs.filled(self.fill)
        return filled

    def apply(self, block: Block, columns: Columns) -> Block:
        values, cells = block.values, stored_cells(block.values)
        if self.fill is None or cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
            return block
        at, filled = bits.where(gaps), cells.astype(np.float64, order="C")
        filled.put(at, self.fill[values.indices[at] if is_sparse(values) else at % len(self.fill)])
        return block.with_values(with_cells(values, filled))


STEP = Missing


def refusing_gaps(table: Table, remedy: str) -> Table:
    """The table, if it has no gap. A stream is refused when its first gap comes."""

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


def _gaps(state: Preparation) -> Gaps:
    return Gaps(list(state.categories), state.table.columns.na)


def _step(state: Preparation, policy: str, fill: Array | None = None) -> Missing:
    return Missing(policy, fill, [state.table.columns.labels[at] for at in state.categories])


def _counts(state: Preparation, may_have_empty_rows: bool) -> GapCounts:
    """Takes a pass only where the moments cannot tell: for categories' gaps, and empty rows."""
    moments, has_gaps = state.moments, ["" in levels for levels in state.categories.values()]
    if any(has_gaps) or (may_have_empty_rows and not has_gaps and moments.empty_rows):
        return _gaps(state).counted_in(state.table)
    return GapCounts(moments.rows_with_gaps, 0, np.inf, np.zeros(len(has_gaps), np.intp))


def _filled(state: Preparation, policy: str) -> Preparation:
    """With the step that fills the gaps, and with the moments after it if they are known."""
    moments = state.moments
    if policy == "iterative":
        state = state.then(_step(state, policy), moments, state.table)
        if fills_with_categories(state) or not state.table.columns.features:
            return state
        return state.then(state.fit_imputer(state))
    if policy == "zero" and not moments.missing.any():
        return state.then(_step(state, policy), moments, state.table)
    if policy in ("low", "zero"):
        fill = _LOW_SHARE * _least_positive(state) if policy == "low" else None
        step = _step(state, policy, fill)
        return state.then(step, table=step.filled(state.table))
    step = _step(state, policy, state.means if policy == "mean" else None)
    table = step.filled(state.table) if moments.missing.any() else state.table
    are_means = np.array_equal(state.means, moments.mean, equal_nan=True)
    return state.then(step, moments.filled_with_means() if are_means else None, table)


def fills_with_categories(state: Preparation) -> bool:
    """Whether numbers and categories are filled together, as no step between them needs numbers."""
    following = state.asked[state.asked.index(Missing) + 1 :]
    return bool(state.categories) and following[0].reads_categories


def _least_positive(state: Preparation) -> Array:
    def least(block: Block) -> Array:
        found, is_positive = np.full(block.values.shape[1], np.inf), stored_cells(block.values) > 0
        if is_sparse(block.values):
            np.minimum.at(found, block.values.indices[is_positive], block.values.data[is_positive])
            return found
        return np.asarray(np.where(is_positive, block.dense, found).min(axis=0, initial=np.inf))

    found = state.table.store.unlabelled().fold(least, lambda a, b: np.minimum(a, b))
    if (is_lacking := np.isinf(found) & (state.moments.missing > 0)).any():
        names = [state.table.columns.features[i] for i in np.flatnonzero(is_lacking).tolist()]
        raise PcaError(
            f"--missing low needs a positive value in each column with gaps, and {listed(names)} "
            "has none.\nDrop it with -x, or give --missing mean."
        )
    return np.where(np.isinf(found), 0, found)


def _keeping(rows: Change, table: Table, gaps: Gaps) -> Table:
    """Rows that have no labels get their numbers, so that they can still be told apart."""
    if len(table.columns.labels) == len(gaps.categories):
        table = with_row_numbers(table)
    return table._replace(store=table.store.view(rows, reads_labels=bool(gaps.categories)))


def _dropping_empty_rows(table: Table, gaps: Gaps, counts: GapCounts) -> Table:
    """Without the rows in which nothing is known, as their scores would be pure invention."""
    if not counts.empty_rows:
        return table
    table.store.job.warn(
        f"{counted(counts.empty_rows, 'row')} left out, as no feature is known there; "
        f"the first is at {table.place_of(int(counts.first_empty))}"
    )
    return _keeping(gaps.known_rows, table, gaps)


def _dropping_as_they_come(table: Table, gaps: Gaps) -> Table:
    """The same of a stream, whose output has begun by then, so it cannot gain the label `row`."""
    message = "rows in which no feature is known are left out"
    if len(table.columns.labels) == len(gaps.categories):
        message += "; nothing labels the rows, so the results no longer line up with the input"

    def known_rows(block: Block) -> Block:
        if block.values.shape[1] and not table.first_gap():
            return block
        if (known := gaps.known_rows(block)).rows < block.rows:
            table.store.job.warn_once(message)
        return known

    return table._replace(store=table.store.view(known_rows, reads_labels=bool(gaps.categories)))


def _without_empty_rows(state: Preparation, counts: GapCounts) -> Preparation:
    if state.moments.rows - counts.empty_rows < 2:
        raise _missing_error(state, state.given[MISSING], counts)
    table = _dropping_empty_rows(state.table, _gaps(state), counts)
    return replace(
        state,
        table=table,
        columns_in=table.columns,
        known_moments=None,
        dropped_rows=counts.empty_rows,
    )


def _without_gapped_rows(state: Preparation, counts: GapCounts) -> Preparation:
    raw, dropped, gaps = state.moments, counts.rows_with_gaps, _gaps(state)
    if dropped and raw.rows - dropped < 2:
        raise _missing_error(state, "drop-rows", counts)
    if 2 * dropped > raw.rows:
        state.job.warn(
            f"--missing drop-rows drops {dropped:,} of {raw.rows:,} rows; "
            "--missing mean or drop-columns keeps them, and so may -x on the emptiest columns"
        )
    table = _keeping(gaps.whole_rows, state.table, gaps)
    state = state.then(_step(state, "drop-rows"), None if dropped else raw, table)
    moments = state.moments
    check_weight(moments)
    return replace(
        state,
        columns_in=table.columns,
        known_moments=moments,
        means=moments.mean,
        dropped_rows=dropped,
    )


def _without_gapped_columns(state: Preparation, policy: str, counts: GapCounts) -> Preparation:
    """Drops the columns that the policy cannot keep, so new rows need not have them."""
    moments, names, job = state.moments, state.table.columns.features, state.job
    is_kept = moments.missing == 0 if policy == "drop-columns" else moments.present > 0
    kept, gone = np.flatnonzero(is_kept), [names[i] for i in np.flatnonzero(~is_kept).tolist()]
    categories = dict(state.categories)
    if policy == "drop-columns":
        categories = {at: levels for at, levels in categories.items() if "" not in levels}
        gone += [state.table.columns.labels[at] for at in state.categories if at not in categories]
    if policy == "error" or (gone and not (len(kept) or categories)):
        raise _missing_error(state, policy, counts)
    if not gone:
        return state
    if policy in ("low", "iterative"):
        raise PcaError(
            f"{listed(gone)}: every cell is missing, so none can be filled.\nDrop it with -x."
        )
    if policy in ("mean", "pairwise"):
        job.warn(f"{listed(gone)}: no values to take a mean of, so left out; -x does so quietly")
    elif len(gone) > (left := len(kept) + len(categories)):
        job.warn(
            f"--missing drop-columns drops {len(gone):,} of {len(gone) + left:,} columns; "
            "--missing mean or drop-rows keeps them"
        )
    else:
        job.note(f"dropped for missing cells: {listed(gone)}")
    table = state.table.with_features(kept)
    return replace(
        state,
        table=table,
        columns_in=table.columns,
        known_moments=moments.of_columns(kept),
        categories=categories,
    )


def _missing_error(state: Preparation, policy: str, counts: GapCounts) -> PcaError:
    """The refusal, with those remedies that would work on this table."""
    table, moments, missing = state.table, state.moments, state.moments.missing
    whole_rows, by_column = moments.rows - counts.rows_with_gaps, [*missing, *counts.by_category]
    whole_columns, first = by_column.count(0), table.first_gap()
    empty = [table.columns.features[i] for i in np.flatnonzero(moments.present == 0).tolist()]
    can_pair = policy == "error" and not pairwise_obstacle(state.given, state.asked)
    are_counts = any(step.required_labels(state.given).are_counts for step in state.asked)
    has_absent_pairs = table.layout.get("absent_pairs")
    can_fill = state.categories or (moments.present.any() and SCALE.name in state.given.accepted)
    choices = {
        f"-x for {listed(empty, 3)} (no values at all)": 0 < len(empty) < len(missing),
        "--missing zero (if an absent pair is a 0)": has_absent_pairs,
        "--missing zero (if an empty cell is a count of 0)": are_counts and not has_absent_pairs,
        "--missing pairwise (uses every known cell)": can_pair and moments.present.any(),
        f"--missing drop-rows (keeps {whole_rows:,} of {moments.rows:,} rows)": whole_rows > 1,
        f"--missing drop-columns (keeps {whole_columns:,} of {len(by_column):,})": whole_columns,
        "--missing mean or iterative (fill them in)": can_fill,
    }
    helpful = " or ".join(choice for choice, helps in choices.items() if helps)
    count = int(sum(missing if policy == "error" else by_column))
    outcome = "" if policy == "error" else f"--missing {policy} would leave too little: "
    return PcaError(
        f"{outcome}{counted(count, 'missing cell')}"
        f"{f', the first at {first}' if first else ''}.\n"
        f"Give {helpful or 'other features with -c'}."
    )
