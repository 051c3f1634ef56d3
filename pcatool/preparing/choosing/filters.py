"""--where, --min-features, --fit-where and --min-rows, which are taken in that order.

They are not steps: a model has the chosen features as its input, and chooses no rows.

Tests: tests/preparing/test_choosing.py.
"""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.store import Store
from pcatool.data.store.column_runs import ColumnRuns
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Table
from pcatool.data.values import (
    DENSE_PIECE_CELLS,
    Array,
    Values,
    is_sparse,
    stored_cells,
    with_cells,
)
from pcatool.errors import PcaError, counted
from pcatool.options import Option, OptionValues
from pcatool.preparing.choosing.conditions import passing, readings
from pcatool.preparing.choosing.subsets import with_features, with_rows, without_excluded_labels
from pcatool.preparing.incomplete_rows import with_row_numbers


def _count_or_share(text: str) -> int | str:
    text = text.strip()
    try:
        if text.endswith("%") and 0 <= float(text[:-1]) <= 100:
            return text
        if int(text) >= 0:
            return int(text)
    except ValueError:
        pass
    raise ValueError("a count such as 3, or a percentage such as 10%")


WHERE = Option(
    "--where",
    "TEST",
    "Keep the rows that pass: COLUMN=A,B, or with !=, <, <=, > or >=; repeatable.",
    (),
    repeats=True,
)
MIN_FEATURES = Option(
    "--min-features",
    "N|P%",
    "Keep the rows with so many cells that are neither zero nor missing.",
    parse=_count_or_share,
)
FIT_WHERE = Option(
    "--fit-where",
    "TEST",
    "Fit only the rows that pass, and score the others as new rows; repeatable.",
    (),
    repeats=True,
)
MIN_ROWS = Option(
    "--min-rows",
    "N|P%",
    "Keep the features that are neither zero nor missing in so many fitted rows.",
    parse=_count_or_share,
)
ROW_FILTERS = (WHERE, MIN_FEATURES)
CHOOSING_OPTIONS = (*ROW_FILTERS, FIT_WHERE, MIN_ROWS)


class ChosenRows(NamedTuple):
    table: Table
    # For each row of the input, whether it is one to fit. None if all of the table's are.
    is_fitted: Array | None = None

    def fitted(self) -> Table:
        return self.table if self.is_fitted is None else with_rows(self.table, self.is_fitted)


def tested_columns(given: OptionValues) -> list[str]:
    """The names that the tests may mean. A test that has no sign is refused."""
    tests = ((text, o.flag) for o in (WHERE, FIT_WHERE) for text in given[o])
    return [condition.column for test in tests for condition in readings(*test)]


def choose_rows(table: Table, given: OptionValues, least: int = 2) -> ChosenRows:
    """The rows that pass, of a table that has just been read. Fewer than `least` is an error."""
    if not any(declared in given for declared in (*ROW_FILTERS, FIT_WHERE)):
        return ChosenRows(table)
    job, is_kept, is_fitted = table.store.job, np.ones(table.store.rows, bool), None

    def narrowed(before: Array, passes: Array, flag: str, remedy: str) -> Array:
        after = before & passes
        if (count := int(after.sum())) < least:
            raise PcaError(
                f"{flag} leaves {counted(count, 'row') if count else 'no rows'} of "
                f"{before.sum():,}{', and a fit needs two' if count else ''}.\n{remedy}."
            )
        if count < before.sum() and flag != FIT_WHERE.flag:
            job.note(f"{flag} keeps {count:,} of {counted(int(before.sum()), 'row')}")
        return np.asarray(after)

    remedy = "Repeated tests must all pass; COLUMN=A,B takes either value"
    if WHERE in given:
        is_kept = narrowed(is_kept, passing(table, given[WHERE], WHERE.flag), WHERE.flag, remedy)
    if MIN_FEATURES in given:
        counts, width = _counts_by_row(table.store), len(table.columns.features)
        needed = _least(given[MIN_FEATURES], width)
        is_kept = narrowed(
            is_kept,
            counts >= needed,
            f"{MIN_FEATURES.flag} {given[MIN_FEATURES]}",
            f"The fullest row has {counted(int(counts[is_kept].max()), 'cell')} other than zero or "
            "missing; ask for fewer"
            + ("" if width >= needed else ", or give -T if the columns are the samples"),
        )
    if FIT_WHERE in given:
        passes = passing(table, given[FIT_WHERE], FIT_WHERE.flag)
        is_fitted = narrowed(is_kept, passes, FIT_WHERE.flag, remedy)
    table = without_excluded_labels(table)
    if not table.columns.labels and any(declared in given for declared in ROW_FILTERS):
        table = with_row_numbers(table)
    return ChosenRows(with_rows(table, is_kept), is_fitted)


def choose_among_distances(
    table: Table, distances: Array, given: OptionValues
) -> tuple[Table, Array]:
    """Of a square table of distances, in which a row that goes takes its column with it."""
    if WHERE not in given:
        return table, distances
    table = choose_rows(table, given).table
    block = stack_blocks(list(table.store.map(lambda block: block)))
    kept = block.positions
    distances = distances[np.ix_(kept, kept)]
    store = LocalStore(table.store.job, [Block(distances, block.labels)], sys.maxsize)
    return table._replace(store=store, columns=table.columns.with_features(kept)), distances.copy()


def choose_features(table: Table, given: OptionValues, counted_rows: Store) -> Table:
    """The features that pass --min-rows. `counted_rows` have any frequencies as weights."""
    counts, rows = _counts_by_feature(counted_rows)
    least, flag = _least(given[MIN_ROWS], rows), f"{MIN_ROWS.flag} {given[MIN_ROWS]}"
    kept = np.flatnonzero(counts >= least)
    if len(counts) and not len(kept):
        raise PcaError(
            f"{flag} leaves no features: none is other than zero or missing in more than "
            f"{counts.max():,.0f} of the {counted(rows, 'row')}.\nAsk for fewer."
        )
    if len(kept) < len(counts):
        table.store.job.note(f"{flag} keeps {len(kept):,} of {counted(len(counts), 'feature')}")
    return with_features(table, kept)


def _least(amount: int | str, whole: int) -> int:
    """A percentage rounds up, exactly: in floats, 7% of 100 would be just over 7."""
    if isinstance(amount, int):
        return amount
    from fractions import Fraction

    return math.ceil(Fraction(str(float(amount[:-1]))) * whole / 100)


def _are_present(cells: Array) -> Array:
    """Neither zero nor missing."""
    return np.asarray(abs(cells) > 0 if cells.dtype.kind == "f" else cells != 0)


def _presence(values: Values) -> Values:
    return with_cells(values, _are_present(stored_cells(values)))


def _by_slab(runs: ColumnRuns, axis: int) -> Iterator[Array]:
    """The present cells of each slab of columns, (m, n), summed along `axis`."""
    width = max(1, DENSE_PIECE_CELLS // runs.rows)
    for counts in runs.job.map(
        lambda run: [_are_present(s).sum(axis) for _, s in runs.slabs(run, width, np.float32)],
        runs.runs,
    ):
        yield from counts


def _counts_by_row(store: Store) -> Array:
    if runs := store.by_columns:
        return np.asarray(reduce(operator.add, _by_slab(runs, 0)))

    def count(block: Block) -> Array:
        flags = _presence(block.values)
        if not is_sparse(flags):
            return np.asarray(flags.sum(axis=1, dtype=np.int32))
        absent = np.searchsorted(np.flatnonzero(~flags.data), flags.indptr)
        return np.diff(flags.indptr - absent).astype(np.int32)

    return np.concatenate(list(store.unlabelled().map(count)))


def _counts_by_feature(store: Store) -> tuple[Array, int]:
    """In how many rows each feature is present, shape (p,); and the number of rows."""
    if runs := store.by_columns:
        return np.concatenate(list(_by_slab(runs, 1))), runs.rows

    def count(block: Block) -> Array:
        weights = block.weights_or_ones
        return np.append(_presence(block.values).T @ weights, weights.sum())

    counts = store.unlabelled().fold(count, operator.add)
    return counts[:-1], round(counts[-1])
