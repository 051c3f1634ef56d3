"""Each column's count, mean and spread, exact whatever its offset or magnitude."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import (
    Array,
    Sparse,
    Values,
    by_column,
    is_sparse,
    rows_with,
    stored_cells,
    with_cells,
)

# Squares of numbers within this factor of 1 can be summed without overflow or underflow.
MODERATE = 1e100


class Moments(NamedTuple):
    """The mean is `origin + offset`: one float is too coarse for a column near 1e13."""

    rows: int
    rows_with_gaps: int
    present: Array  # cells that are not missing
    origin: Array
    offset: Array
    root: Array  # of the sum of squared deviations

    @property
    def mean(self) -> Array:
        return np.asarray(self.origin + self.offset)

    @property
    def mean_rest(self) -> Array:
        """What rounding takes off `mean`."""
        return np.asarray((self.origin - self.mean) + self.offset)

    @property
    def missing(self) -> Array:
        return np.asarray(self.rows - self.present)

    def of_columns(self, kept: Array) -> Moments:
        return Moments(self.rows, self.rows_with_gaps, *(field[kept] for field in self[2:]))


def measure(store: Store) -> Moments:
    return store.unlabelled().fold(_measure_block, _merge)


def power_of_two_units(sizes: Array) -> Array:
    """For each size that is not moderate a power of two near it, which divides exactly; else 1."""
    return np.where(_are_extreme(sizes), np.ldexp(0.5, np.frexp(sizes)[1]), 1.0)


def _are_extreme(sizes: Array) -> Array:
    return (sizes > MODERATE) | ((sizes < 1 / MODERATE) & (sizes > 0))


def _measure_block(block: Block) -> Moments:
    values = block.values
    if not block.rows:
        return Moments(0, 0, *np.zeros((4, values.shape[1])))
    with np.errstate(all="ignore"):
        found = _measure(values)
        units = _units(values, found)
        if units is None:
            return found
        found = _measure(with_cells(values, stored_cells(values) / by_column(values, units)))
        return Moments(*found[:3], *(field * units for field in found[3:]))


def _measure(values: Values) -> Moments:
    return _measure_sparse(values) if is_sparse(values) else _measure_dense(values)


def _units(values: Values, found: Moments) -> Array | None:
    """Units for the columns whose squares may have left the range of a float."""
    if values.dtype != np.float64:
        return None
    largest = np.zeros(values.shape[1])
    if is_sparse(values):
        sizes = abs(values.data)
        if _are_extreme(sizes).any():
            np.fmax.at(largest, values.indices, sizes)
    elif (doubtful := ~((found.root > 1 / MODERATE) & (found.root < MODERATE))).any():
        largest[doubtful] = np.fmax.reduce(abs(values[:, doubtful]))
    units = power_of_two_units(largest)
    return units if (units != 1).any() else None


def _measure_dense(values: Array) -> Moments:
    rows = len(values)
    origin = values[0].astype(np.float64)
    if (unknown := np.isnan(origin)).any():
        origin[unknown] = np.nan_to_num(np.fmax.reduce(values[:, unknown]))
    deviations = values - origin
    sums, count, gapped = np.ones(rows) @ deviations, np.full(len(origin), rows), 0
    if np.isnan(sums).any():
        gaps = np.flatnonzero(np.isnan(values))
        deviations.put(gaps, 0)
        count -= np.bincount(gaps % len(origin), minlength=len(origin))
        gapped = int(np.count_nonzero(np.diff(gaps // len(origin), prepend=-1)))
        sums = np.ones(rows) @ deviations
    return _moments(rows, gapped, count, origin, sums, np.einsum("ij,ij->j", *[deviations] * 2))


def _measure_sparse(values: Sparse) -> Moments:
    rows, width = values.shape
    cells, columns = values.data, values.indices.astype(np.intp)
    count, gapped = np.full(width, rows), 0
    if (gaps := np.isnan(cells)).any():
        count -= np.bincount(columns[gaps], minlength=width)
        gapped = int(rows_with(values, gaps).sum())
        cells, columns = cells[~gaps], columns[~gaps]
    zeros = count - np.bincount(columns, minlength=width)
    # A column with a zero among its cells loses little by being measured from zero.
    origin = np.zeros(width)
    if ((zeros == 0) & (count > 0)).any():
        origin[columns] = cells
        origin[zeros > 0] = 0
        cells = cells - origin[columns]
    sums = np.bincount(columns, cells, width)
    squares = np.bincount(columns, np.square(cells, dtype=np.float64), width)
    return _moments(rows, gapped, count, origin, sums, squares)


def _moments(
    rows: int, gapped: int, count: Array, origin: Array, sums: Array, squares: Array
) -> Moments:
    offset = sums / np.maximum(count, 1)
    return Moments(
        rows, gapped, count, origin, offset, np.sqrt(np.maximum(squares - sums * offset, 0))
    )


def _merge(first: Moments, second: Moments) -> Moments:
    count = first.present + second.present
    share = second.present / np.maximum(count, 1)
    origin = np.where(first.present > 0, first.origin, second.origin)
    with np.errstate(all="ignore"):
        step = (second.origin - origin) + (second.offset - first.offset)
        root = np.hypot(np.hypot(first.root, second.root), step * np.sqrt(first.present * share))
        offset = first.offset + step * share
    gapped = first.rows_with_gaps + second.rows_with_gaps
    return Moments(first.rows + second.rows, gapped, count, origin, offset, root)
