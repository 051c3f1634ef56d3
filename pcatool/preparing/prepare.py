"""Fitting the preparation to a table, and settling its missing cells."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import WholeLabels
from pcatool.data.store import LabelStep, Store
from pcatool.data.table import Table
from pcatool.data.values import Array, rows_with, stored_cells
from pcatool.errors import PcaError, counted, listed, quoted
from pcatool.preparing.moments import Moments, measure
from pcatool.preparing.options import Preparing
from pcatool.preparing.scaling import ROUNDING, Preparation, RowSteps
from pcatool.system.job import Job

_DOMINANT_SHARE = 0.95
_SMALLEST_SPREAD, _LARGEST_SPREAD = np.sqrt([np.finfo(float).tiny, np.finfo(float).max])


class Prepared(NamedTuple):
    table: Table  # without the rows and columns that were dropped
    stepped: Store  # the same rows after the preparation's `steps`
    preparation: Preparation
    options: Preparing
    means: Array  # before any step, to fill new rows with
    moments: Moments  # after the steps
    missing_cells: int
    dropped_rows: int

    @property
    def rows(self) -> int:
        return self.moments.rows

    @property
    def rank_limit(self) -> int:
        """The most components that can be other than null."""
        return min(self.rows - self.options.center, int(self.preparation.varies.sum()))


def prepare(table: Table, options: Preparing, job: Job) -> Prepared:
    job.progress("measuring columns")
    raw = measure(table.store)
    _warn_of_counters(table, raw, job)
    table, moments = _settle_missing(table, raw, options.missing or "error", job)
    means = moments.mean
    steps = RowSteps.of(options, means)
    stepped = table.store.unlabelled()
    changes_cells = options.log1p or options.normalize_rows is not None
    if changes_cells or moments.missing.any():
        stepped = stepped.with_values(steps.apply)
    if stepped.sparse and (changes_cells or raw.missing.any()):
        stepped = stepped.kept()
    if changes_cells:
        moments = measure(stepped)
    preparation = _fit_preparation(steps, moments, options)
    _check_spreads(preparation, table, job)
    missing_cells, dropped_rows = int(raw.missing.sum()), raw.rows - moments.rows
    return Prepared(
        table, stepped, preparation, options, means, moments, missing_cells, dropped_rows
    )


def _fit_preparation(steps: RowSteps, moments: Moments, options: Preparing) -> Preparation:
    rows = moments.rows
    if rows < 2 and (options.center or options.ddof):
        raise PcaError(
            "the table has only one row, so it has no variance.\n"
            "If its columns are the observations, give --transpose."
        )
    with np.errstate(all="ignore"):
        mean = moments.mean
        size = np.hypot(mean, moments.root / np.sqrt(rows))
        if options.center:
            center, rest = mean, moments.mean_rest
            spread = moments.root / np.sqrt(rows - options.ddof)
            spread[spread <= ROUNDING * size] = 0
        else:
            center = rest = np.zeros(len(mean))
            spread = size * np.sqrt(rows / (rows - options.ddof))
    if not np.isfinite(size).all():
        raise PcaError(
            "the table's values are too near the largest float to be summed, even with --scale.\n"
            "Divide them by a power of ten, or mark a placeholder as missing with --na."
        )
    return Preparation(steps, center, rest, spread, size, options.scale)


def _check_spreads(preparation: Preparation, table: Table, job: Job) -> None:
    spread, names = preparation.spread, table.heading.features
    varying = np.flatnonzero(preparation.varies)
    if not len(varying):
        raise PcaError(
            "the table has no variance: every feature is constant.\n"
            "Check the features with `pcatool inspect`, or pick others with -c."
        )
    if preparation.scaled:
        return
    largest, smallest = int(spread.argmax()), int(varying[spread[varying].argmin()])
    relative_total = float(np.square(spread / spread[largest]).sum())
    is_too_large = spread[largest] >= _LARGEST_SPREAD / np.sqrt(relative_total)
    if is_too_large or spread[smallest] < _SMALLEST_SPREAD:
        raise PcaError(
            f"the variance of {quoted(names[largest if is_too_large else smallest])} is too "
            f"{'large' if is_too_large else 'small'} for a float to hold.\n"
            "--scale works at any magnitude."
        )
    if len(varying) > 1 and 1 / relative_total > _DOMINANT_SHARE:
        job.warn(
            f"{quoted(names[largest])} alone holds {1 / relative_total:.1%} of the variance; "
            "if the columns have different units, give --scale"
        )


def _warn_of_counters(table: Table, moments: Moments, job: Job) -> None:
    """n consecutive whole numbers have exactly the sum of squares n (n² - 1) / 12."""
    rows = moments.rows
    is_like = abs(moments.root / np.sqrt(max(rows**3 - rows, 1) / 12) - 1) < 1e-9
    is_like &= moments.missing == 0
    if rows < 5 or not is_like.any():
        return
    lowest = moments.mean - (rows - 1) / 2
    for column in np.flatnonzero(is_like & (abs(lowest - lowest.round()) < 1e-6))[:3].tolist():
        name = table.heading.features[column]
        job.warn(
            f"{quoted(name)} looks like a row counter; carry it as a label with -l, "
            "or drop it with -x"
        )


def _settle_missing(table: Table, moments: Moments, policy: str, job: Job) -> tuple[Table, Moments]:
    if policy == "drop-rows":
        table = without_gapped_rows(table)
    if not moments.missing.any():
        return table, moments
    has_whole_rows = moments.rows - moments.rows_with_gaps > 1
    kept = np.flatnonzero(moments.present > 0 if policy == "mean" else moments.missing == 0)
    if policy == "error" or not (has_whole_rows if policy == "drop-rows" else len(kept)):
        raise _missing_error(table, moments, policy)
    if policy == "drop-rows":
        if 2 * moments.rows_with_gaps > moments.rows:
            job.warn(
                f"--missing drop-rows drops {moments.rows_with_gaps:,} of {moments.rows:,} rows; "
                "--missing mean or drop-columns keeps them, and so may -x on the emptiest columns"
            )
        return table, measure(table.store)
    names = table.heading.features
    if len(kept) == len(names):
        return table, moments
    gone = listed([names[i] for i in np.delete(np.arange(len(names)), kept).tolist()])
    if policy == "mean":
        job.warn(f"{gone}: no values to take a mean of, so left out; -x says so")
    elif 2 * len(kept) < len(names):
        job.warn(
            f"--missing drop-columns drops {len(names) - len(kept):,} of {len(names):,} columns; "
            "--missing mean or drop-rows keeps them"
        )
    else:
        job.note(f"dropped for missing cells: {gone}")
    return table.with_features(kept), moments.of_columns(kept)


def _missing_error(table: Table, moments: Moments, policy: str) -> PcaError:
    missing = moments.missing
    whole_rows, whole_columns = moments.rows - moments.rows_with_gaps, int((missing == 0).sum())
    empty = [table.heading.features[i] for i in np.flatnonzero(moments.present == 0).tolist()]
    choices = {
        f"-x for {listed(empty, 3)} (no values at all)": 0 < len(empty) < len(missing),
        f"--missing drop-rows (keeps {whole_rows:,} of {moments.rows:,} rows)": whole_rows > 1,
        f"--missing drop-columns (keeps {whole_columns:,} of {len(missing):,})": whole_columns,
        "--missing mean (fills them in)": moments.present.any(),
    }
    helpful = " or ".join(choice for choice, helps in choices.items() if helps)
    outcome = "" if policy == "error" else f"--missing {policy} would leave too little: "
    return PcaError(
        f"{outcome}{counted(int(missing.sum()), 'missing cell')}, the first at "
        f"{table.first_gap()}.\nGive {helpful or 'other features with -c'}."
    )


def without_gapped_rows(table: Table) -> Table:
    """Rows that have no labels get their numbers, so that they can still be told apart."""
    if not table.heading.labels:
        heading = table.heading.with_labels(["row"], -1)
        table = table._replace(store=table.store.view(LabelStep(_number_rows)), heading=heading)
    return table._replace(store=table.store.view(_drop_gapped_rows))


def _number_rows(block: Block) -> Block:
    return block._replace(labels=(WholeLabels(block.positions + 1),))


def _drop_gapped_rows(block: Block) -> Block:
    gapped = rows_with(block.values, np.isnan(stored_cells(block.values)))
    return block.where(~gapped) if gapped.any() else block
