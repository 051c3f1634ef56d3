"""Each column's count, mean and sum of squares, exact whatever its offset or magnitude.

A block is measured from one of its own rows, and blocks are merged by the pairwise formula of Chan,
Golub and LeVeque (1983).

Tests: tests/methods/pca/test_mathematics.py.
"""

from __future__ import annotations

import operator
from functools import reduce
from itertools import chain
from typing import NamedTuple

import numpy as np

from pcatool.data import bits, two_bits
from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.store.column_runs import ColumnRun, ColumnRuns
from pcatool.data.values import (
    DENSE_PIECE_CELLS,
    Array,
    Sparse,
    Values,
    by_column,
    is_sparse,
    stored_cells,
    with_cells,
)

# Squares of numbers within this factor of 1 can be summed without overflow or underflow.
MODERATE = 1e100
_LONG_ROW = 1024  # cells, from which NumPy reduces rows at full speed
_NEARLY_CONSTANT = 0.99  # of a column's sum of squares is due to its mean
_PER_COLUMN = slice(3, 10)  # the fields of `Moments` that are arrays
_WITH_UNITS = ("origin", "offset", "root_sum_squares", "low", "high")


class GramMatrix(NamedTuple):
    product: Array  # XᵀX of the rows less the origin of their moments
    is_rough: bool = False  # it was formed in float32


class Moments(NamedTuple):
    """Of a table's columns; the arrays have the shape (p,).

    The mean is `origin + offset`, as one float is too coarse for a column near 1e13.
    """

    rows: int
    rows_with_gaps: int
    weight: float  # of all the rows; their number, where they have no weights
    present: Array  # cells that are not missing
    mass: Array  # their weight
    origin: Array
    offset: Array
    root_sum_squares: Array  # √(Σ w (x - mean)²), which overflows later than its square
    low: Array  # the extremes of a dense table; a sparse one has zeros here
    high: Array
    gram: GramMatrix | None = None  # if the same pass took it
    empty_rows: int = 0  # in which every cell is missing

    @classmethod
    def of_whole_rows(
        cls, rows: int, origin: Array, offset: Array, roots: Array, low: Array, high: Array
    ) -> Moments:
        """Of rows that have no gaps and no weights. `roots` is the `root_sum_squares`."""
        present = np.full(len(origin), rows)
        return cls(rows, 0, rows, present, present * 1.0, origin, offset, roots, low, high)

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

    @property
    def size(self) -> Array:
        """Each column's root mean square."""
        return np.asarray(np.hypot(self.mean, self.root_sum_squares / np.sqrt(self.weight)))

    def divisor(self, ddof: int, observations: int | None = None) -> float:
        """What turns a sum of squares into a variance: n - ddof, for weights of mean 1.

        n is `observations` where a row stands for several, and else the number of rows.
        """
        count = observations or self.rows
        return (count - ddof) * (self.weight / count)

    def of_columns(self, kept: Array | slice) -> Moments:
        picked = {name: getattr(self, name)[kept] for name in self._fields[_PER_COLUMN]}
        return self._replace(**picked, gram=None)

    def filled_with_means(self) -> Moments:
        """Once each gap has its column's mean, which changes no mean and no sum of squares."""
        whole = np.ones(len(self.root_sum_squares), np.intp)
        present, mass = whole * self.rows, whole * self.weight
        return self._replace(rows_with_gaps=0, empty_rows=0, present=present, mass=mass)


def measure(store: Store) -> Moments:
    if runs := store.by_columns:
        return _measure_columns(runs)
    return store.unlabelled().fold(measure_block, merge_moments)


def power_of_two_units(sizes: Array) -> Array:
    """For each size that is not moderate a power of two near it, which divides exactly; else 1."""
    return np.where(_are_extreme(sizes), np.ldexp(0.5, np.frexp(sizes)[1]), 1.0)


def _are_extreme(sizes: Array) -> Array:
    return (sizes > MODERATE) | ((sizes < 1 / MODERATE) & (sizes > 0))


def _measure_columns(runs: ColumnRuns) -> Moments:
    def of_run(run: ColumnRun) -> list[tuple[Moments, Array]]:
        """With the rows that miss any of these columns, and those that miss all."""
        if runs.is_two_bit and runs.fill is None:
            return [_measure_genotypes(run.stored(), runs.rows)]
        slabs = runs.slabs(run, max(1, DENSE_PIECE_CELLS // runs.rows))
        found = ((measure_block(Block(slab.T)), slab) for _, slab in slabs)
        gaps = ((m, np.isnan(slab[m.missing > 0])) for m, slab in found)
        return [(m, np.array([at.any(axis=0), at.all(axis=0) & m.missing.all()])) for m, at in gaps]

    parts, gaps = zip(*chain.from_iterable(runs.job.map(of_run, runs.runs)), strict=True)
    per_column = map(np.concatenate, zip(*(part[_PER_COLUMN] for part in parts), strict=True))
    gapped = int(reduce(operator.or_, (rows[0] for rows in gaps)).sum())
    empty = int(reduce(operator.and_, (rows[1] for rows in gaps)).sum())
    return Moments._make([runs.rows, gapped, runs.rows, *per_column, None, empty])


def _measure_genotypes(packed: Array, rows: int) -> tuple[Moments, Array]:
    """From the counts of ones and twos: Σ x = n₁ + 2 n₂, and Σ x² = n₁ + 4 n₂."""
    ones, twos, missing, has_gaps = two_bits.counts(packed, rows)
    present, sums = rows - missing, ones + 2.0 * twos
    mean = sums / np.maximum(present, 1)
    root_sum_squares = np.sqrt(np.maximum(ones + 4 * twos - sums * mean, 0))
    low = np.select([ones + twos < present, ones > 0], [0.0, 1], 2)
    high = np.select([twos > 0, ones > 0], [2.0, 1], 0)
    moments = Moments.of_whole_rows(rows, mean * 0, mean, root_sum_squares, low, high)
    return moments._replace(present=present, mass=present * 1.0), has_gaps


def measure_block(block: Block) -> Moments:
    values, weights = block.values, block.weights
    if not block.rows:
        none = np.zeros(values.shape[1])
        return Moments(0, 0, 0, none, none, none, none, none, *extremes(block.dense))
    with np.errstate(all="ignore"):
        found = _measure(values, weights)
        units = _units(values, found)
        if units is None:
            return found
        in_units = with_cells(values, stored_cells(values) / by_column(values, units))
        found = _measure(in_units, weights)
        return found._replace(**{name: getattr(found, name) * units for name in _WITH_UNITS})


def _measure(values: Values, weights: Array | None) -> Moments:
    if is_sparse(values):
        return _measure_sparse(values, weights)
    return _measure_dense(values, weights)


def _units(values: Values, found: Moments) -> Array | None:
    """Units for the columns whose squares may have left the range of a float."""
    if values.dtype != np.float64:
        return None
    largest = np.zeros(values.shape[1])
    if is_sparse(values):
        sizes = abs(values.data)
        if _are_extreme(sizes).any():
            np.fmax.at(largest, values.indices, sizes)
    else:
        roots = found.root_sum_squares
        if (doubtful := ~((roots > 1 / MODERATE) & (roots < MODERATE))).any():
            largest[doubtful] = np.fmax.reduce(abs(values[:, doubtful]))
    units = power_of_two_units(largest)
    return units if (units != 1).any() else None


def _measure_dense(values: Array, weights: Array | None) -> Moments:
    rows, width = values.shape
    each = np.ones(rows) if weights is None else weights
    origin = values[each.argmax()].astype(np.float64)
    if (unknown := np.isnan(origin)).any():
        origin[unknown] = np.nan_to_num(np.fmax.reduce(values[:, unknown]))
    deviations = values - origin
    sums, gaps = each @ deviations, np.empty(0, np.intp)
    if np.isnan(sums).any():
        gaps = bits.where(np.isnan(values))
        deviations.put(gaps, 0)
        sums = each @ deviations
    weighted = deviations if weights is None else deviations * weights[:, None]
    squares = np.einsum("ij,ij->j", weighted, deviations)
    low, high = extremes(values)
    found = _moments(each, *np.divmod(gaps, max(width, 1)), origin, sums, squares)
    return found._replace(low=low, high=high)


def extremes(values: Array) -> tuple[Array, Array]:
    """Each column's least and greatest value; NaN where it has no number."""
    return _extreme(np.fmin, values), _extreme(np.fmax, values)


def _extreme(pick: np.ufunc, values: Array) -> Array:
    """Several short rows are reduced as one long one, which is many times quicker."""
    rows, width = values.shape
    if not rows:
        return np.full(width, np.nan)
    run = _LONG_ROW // max(width, 1)
    if values.flags.c_contiguous and 1 < run < rows and width:
        even = rows // run * run
        joined = pick.reduce(values[:even].reshape(-1, run * width)).reshape(run, width)
        values = np.concatenate([joined, values[even:]])
    return np.asarray(pick.reduce(values), np.float64)


def _measure_sparse(values: Sparse, weights: Array | None) -> Moments:
    rows, width = values.shape
    each, columns = np.ones(rows) if weights is None else weights, values.indices
    gaps = np.flatnonzero(np.isnan(values.data)) if values.dtype.kind == "f" else columns[:0]

    def sums_about(origin: Array | None) -> tuple[Array, Array]:
        cells = values.data.astype(np.float64) if origin is None else values.data - origin[columns]
        cells[gaps] = 0
        turned = with_cells(values, cells).T
        sums = turned @ each
        np.square(cells, out=cells)
        return sums, turned @ each

    # A column with a zero among its cells loses little by being measured from zero.
    origin, (sums, squares) = np.zeros(width), sums_about(None)
    if len(gaps) or not (sums**2 <= _NEARLY_CONSTANT * squares * each.sum()).all():
        origin[np.delete(columns, gaps)] = np.delete(values.data, gaps)
        origin[np.bincount(columns, minlength=width) < rows] = 0
        sums, squares = sums_about(origin)
    gap_rows = np.searchsorted(values.indptr, gaps, "right") - 1
    return _moments(each, gap_rows, columns[gaps], origin, sums, squares)


def _moments(
    weights: Array, gap_rows: Array, gap_columns: Array, origin: Array, sums: Array, squares: Array
) -> Moments:
    """From Σ w d and Σ w d², with d = x - origin: S = Σ w d² - (Σ w d)² / Σ w."""
    rows, weight, width = len(weights), float(weights.sum()), len(origin)
    present = rows - np.bincount(gap_columns, minlength=width)
    mass = (weight - np.bincount(gap_columns, weights[gap_rows], width)) * (present > 0)
    offset = sums / np.where(mass > 0, mass, 1)
    roots = np.sqrt(np.maximum(squares - sums * offset, 0))
    per_row, (low, high) = np.bincount(gap_rows), np.zeros((2, width))
    gapped, empty = int(np.count_nonzero(per_row)), int(np.count_nonzero(per_row == width))
    return Moments(
        rows, gapped, weight, present, mass, origin, offset, roots, low, high, empty_rows=empty
    )


def merge_moments(first: Moments, second: Moments) -> Moments:
    """Of two runs of rows: S = S₁ + S₂ + δ² w₁ w₂ / (w₁ + w₂), for means that differ by δ."""
    origin = np.where(first.mass > 0, first.origin, second.origin)
    with np.errstate(all="ignore"):
        mass = first.mass + second.mass
        share = second.mass / np.where(mass > 0, mass, 1)
        step = (second.origin - origin) + (second.offset - first.offset)
        root_sum_squares = np.hypot(
            np.hypot(first.root_sum_squares, second.root_sum_squares),
            step * np.sqrt(first.mass * share),
        )
        offset = first.offset + step * share
    return Moments(
        first.rows + second.rows,
        first.rows_with_gaps + second.rows_with_gaps,
        first.weight + second.weight,
        first.present + second.present,
        mass,
        origin,
        offset,
        root_sum_squares,
        np.fmin(first.low, second.low),
        np.fmax(first.high, second.high),
        empty_rows=first.empty_rows + second.empty_rows,
    )
