"""The frozen preparation of a block (fill, normalise, log, centre, scale), and its inverse."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcatool.data.products import times
from pcatool.data.values import (
    EPSILON,
    Array,
    Values,
    by_column,
    by_row,
    is_sparse,
    rows_with,
    sparse_rows,
    stored_cells,
    to_dense,
    with_cells,
)
from pcatool.errors import PcaError
from pcatool.preparing.moments import power_of_two_units
from pcatool.preparing.options import Preparing

# Rounding of the input can produce a standard deviation of about this share of a column's size.
ROUNDING = 16 * EPSILON
# An offset of so many standard deviations costs as many roundings in a product of the rows with
# a vector, and the square of that in their product with themselves.
PRODUCT_REACH, SQUARE_REACH = 1000, 3


class RowSteps(NamedTuple):
    """The steps that keep zeros zero, so that sparse data stays sparse."""

    fill: Array | None = None
    row_total: float | None = None
    log1p: bool = False

    @staticmethod
    def of(options: Preparing, means: Array) -> RowSteps:
        fill = means if options.missing == "mean" else None
        return RowSteps(fill, options.normalize_rows, options.log1p)

    def apply(self, values: Values) -> Values:
        values = self._filled(values)
        if self.row_total is None and not self.log1p:
            return values
        cells = stored_cells(values)
        if self.row_total is not None:
            cells = cells * by_row(values, self._row_factors(values))
        if self.log1p:
            if cells.size and cells.min() <= -1:
                raise PcaError(
                    f"--log1p needs values above -1, but the table has {cells.min():g}.\n"
                    "Drop the columns that are negative with -x, or leave --log1p out."
                )
            cells = np.log1p(cells, dtype=np.float64)
        return with_cells(values, cells)

    def row_sums(self, values: Values) -> Array:
        return _row_sums(self._filled(values))

    def undo(self, rows: Array, row_sums: Array | None) -> Array:
        """Scores do not hold a row's own total; without `row_sums` the rows stay normalised."""
        if self.log1p:
            with np.errstate(over="ignore"):
                rows = np.expm1(rows)
        if self.row_total is not None and row_sums is not None:
            rows *= (row_sums / self.row_total)[:, None]
        return rows

    def _filled(self, values: Values) -> Values:
        cells = stored_cells(values)
        if self.fill is None or cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
            return values
        at, filled = np.flatnonzero(gaps), cells.astype(np.float64, order="C")
        filled.put(at, self.fill[values.indices[at] if is_sparse(values) else at % len(self.fill)])
        return with_cells(values, filled)

    def _row_factors(self, values: Values) -> Array:
        sums = _row_sums(values)
        if (sums <= 0).any() and (rows_with(values, stored_cells(values) != 0) & (sums <= 0)).any():
            raise PcaError(
                "--normalize-rows needs rows with a positive sum, but a row sums to "
                f"{sums.min():g}.\nIt is meant for counts; --scale suits other data."
            )
        return np.asarray(self.row_total / np.where(sums > 0, sums, np.inf))


def _row_sums(values: Values) -> Array:
    return np.asarray(values @ np.ones(values.shape[1]))


class Affine(NamedTuple):
    """Centring and scaling in two parts: prepared = (shifted(rows) - offset) * weight.

    `shifted` does only what accuracy demands. The rest is applied to small results, which spares
    a copy of each block and keeps sparse blocks sparse.
    """

    shift: Array | None
    unit: Array | None
    offset: Array
    weight: Array

    def shifted(self, values: Values) -> Values:
        if self.shift is None:
            values = with_cells(values, stored_cells(values).astype(np.float64, copy=False))
        elif is_sparse(values):
            values = values - sparse_rows(np.ones((values.shape[0], 1))) @ sparse_rows(
                self.shift[None]
            )
        else:
            values = values - self.shift
        if self.unit is None:
            return values
        return with_cells(values, stored_cells(values) / by_column(values, self.unit))

    def dense(self, values: Values) -> Array:
        shifted = to_dense(self.shifted(to_dense(values)))
        prepared: Array = np.subtract(
            shifted, self.offset, out=None if shifted is values else shifted
        )
        if (self.weight != 1).any():
            prepared *= self.weight
        return prepared


@dataclass(frozen=True, eq=False)
class Preparation:
    steps: RowSteps
    center: Array
    center_rest: Array  # what rounding took off `center`
    spread: Array  # each column's standard deviation about the centre; 0 for a constant one
    size: Array  # root mean square before centring
    scaled: bool

    @cached_property
    def varies(self) -> Array:
        return np.asarray(self.spread > 0)

    @cached_property
    def scale(self) -> Array:
        return np.where(self.varies & self.scaled, self.spread, 1.0)

    @cached_property
    def prepared_spread(self) -> Array:
        return np.asarray(self.spread / self.scale)

    @cached_property
    def noise(self) -> Array:
        """What rounding of the input leaves in each column, in prepared units."""
        return np.where(self.varies, ROUNDING * (self.size / self.scale), 0)

    def affine(self, sparse: bool, reach: float = PRODUCT_REACH) -> Affine:
        """Shifts the columns whose centre is over `reach` standard deviations from zero."""
        is_far = self.varies & (abs(self.center) / reach > self.spread)
        # A dense block is copied to shift any of its columns, so it may as well shift them all.
        return self._affine(self.center * (is_far if sparse else is_far.any()))

    def whole_affine(self) -> Affine:
        """Shifts by whole numbers where it can, which leaves whole numbers whole."""
        whole = self.center.round()
        return self._affine(np.where(abs(self.center - whole) <= self.spread, whole, self.center))

    def _affine(self, shift: Array) -> Affine:
        unit = power_of_two_units(np.where(self.varies, self.spread, abs(self.center)))
        offset = ((self.center - shift) + self.center_rest) / unit
        weight = np.where(self.varies, unit / self.scale, 0)
        return Affine(
            shift if shift.any() else None, unit if (unit != 1).any() else None, offset, weight
        )

    @cached_property
    def _dense_affine(self) -> Affine:
        return self.affine(sparse=False)

    def projector(self, weights: Array, divisors: Array | None = None) -> Callable[[Values], Array]:
        """Prepared rows x `weights` / `divisors`, from rows that have had their `steps`."""
        affine = self._dense_affine
        if (affine.weight != 1).any():
            weights = weights * affine.weight[:, None]
        if divisors is not None and (divisors != 1).any():
            weights = weights / divisors
        weights = np.ascontiguousarray(weights)
        affines = (affine, self.affine(True))
        offsets = [affine.offset @ weights for affine in affines]

        def project(values: Values) -> Array:
            product = times(affines[is_sparse(values)].shifted(values), weights)
            product -= offsets[is_sparse(values)]
            return product

        return project

    def dense(self, values: Values) -> Array:
        """Prepared rows, from rows that have had their `steps`."""
        return self._dense_affine.dense(values)

    def squared_lengths(self, values: Values) -> Array:
        """Of prepared rows, from rows that have had their `steps`. Sparse rows stay sparse."""
        if not is_sparse(values):
            prepared = self.dense(values)
            return np.asarray(np.einsum("ij,ij->i", prepared, prepared))
        affine = self.affine(True, SQUARE_REACH)
        shifted, offset = affine.shifted(values), affine.offset * affine.weight
        cells = stored_cells(shifted) * by_column(shifted, affine.weight)
        cells *= cells - 2 * by_column(shifted, offset)
        return np.asarray(_row_sums(with_cells(shifted, cells)) + offset @ offset)

    def undo(self, prepared: Array, row_sums: Array | None = None) -> Array:
        """Rows in the input's units. Overwrites `prepared`."""
        if self.scaled:
            prepared *= self.scale
        prepared += self.center
        return self.steps.undo(prepared, row_sums)
