"""Centring and scaling, z = (x - center) / scale, which end every recipe.

They are applied to products, Z V = X (V / scale) - (center / scale) V, so that no block is copied.

Tests: tests/methods/pca/test_mathematics.py.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from pcatool.data.products import row_squares, times
from pcatool.data.values import (
    EPSILON,
    Array,
    Values,
    by_column,
    is_sparse,
    repeated_row,
    row_sums,
    stored_cells,
    to_dense,
    with_cells,
)
from pcatool.preparing.moments import power_of_two_units

# Rounding of the input can produce a standard deviation of about this share of a column's size.
ROUNDING = 16 * EPSILON
# An offset of so many standard deviations costs as many roundings in a product of the rows with
# a vector, and the square of that in their Gram matrix.
PRODUCT_REACH, SQUARE_REACH = 1000, 3


class Affine(NamedTuple):
    """Centring and scaling in two parts: prepared = (shifted(rows) - offset) * weight.

    `shifted` does only what accuracy demands. The rest is applied to small results, which spares
    a copy of each block and keeps sparse blocks sparse.
    """

    shift: Array | None
    unit: Array | None
    offset: Array
    weight: Array

    def of_columns(self, at: Array | slice) -> Affine:
        shift, unit = (None if part is None else part[at] for part in (self.shift, self.unit))
        return Affine(shift, unit, self.offset[at], self.weight[at])

    def shifted(self, values: Values) -> Values:
        if self.shift is None:
            values = with_cells(values, stored_cells(values).astype(np.float64, copy=False))
        elif is_sparse(values):
            values = values - repeated_row(self.shift, values.shape[0])
        else:
            values = values - self.shift
        if self.unit is None:
            return values
        return with_cells(values, stored_cells(values) / by_column(values, self.unit))

    def dense(self, values: Values) -> Array:
        """The centred and scaled rows, as a new dense array."""
        shifted = to_dense(self.shifted(to_dense(values)))
        prepared: Array = np.subtract(
            shifted, self.offset, out=None if shifted is values else shifted
        )
        if (self.weight != 1).any():
            prepared *= self.weight
        return prepared


@dataclass(frozen=True, eq=False)
class Projector:
    """Gives Z V, shape (n, k), from rows that are not yet centred or scaled."""

    weights: Array
    affines: tuple[Affine, Affine]  # for dense rows, and for sparse ones
    offsets: Sequence[Array]

    def __call__(self, values: Values) -> Array:
        product = times(self.affines[is_sparse(values)].shifted(values), self.weights)
        product -= self.offsets[is_sparse(values)]
        return product


@dataclass(frozen=True, eq=False)
class Scaling:
    """The fitted centring and scaling. The arrays have the shape (p,)."""

    center: Array
    center_rest: Array  # what rounding took off `center`
    spread: Array  # each column's standard deviation about the centre; 0 for a constant one
    size: Array  # root mean square before centring
    scale: Array  # what each column is divided by

    @cached_property
    def varies(self) -> Array:
        return np.asarray(self.spread > 0)

    @cached_property
    def prepared_spread(self) -> Array:
        return np.asarray(self.spread / self.scale)

    @property
    def total_variance(self) -> float:
        return float(np.square(self.prepared_spread).sum())

    @cached_property
    def noise(self) -> Array:
        """What rounding of the input leaves in each column, in prepared units."""
        return np.where(self.varies, ROUNDING * (self.size / self.scale), 0)

    def affine(self, sparse: bool, reach: float = PRODUCT_REACH) -> Affine:
        """Shifts the columns whose centre is over `reach` standard deviations from zero."""
        is_far = self.varies & (abs(self.center) / reach > self.spread)
        # A dense block is copied to shift any of its columns, so it may as well shift them all.
        return self.shifted_by(self.center * (is_far if sparse else is_far.any()))

    def whole_affine(self) -> Affine:
        """Shifts by whole numbers where it can, which leaves whole numbers whole."""
        whole = self.center.round()
        return self.shifted_by(
            np.where(abs(self.center - whole) <= self.spread, whole, self.center)
        )

    def shifted_by(self, shift: Array) -> Affine:
        """Takes `shift` off the rows themselves; the rest of the centre is the offset."""
        unit = power_of_two_units(np.where(self.varies, self.spread, abs(self.center)))
        offset = ((self.center - shift) + self.center_rest) / unit
        weight = np.where(self.varies, unit / self.scale, 0)
        return Affine(
            shift if shift.any() else None, unit if (unit != 1).any() else None, offset, weight
        )

    @cached_property
    def _dense_affine(self) -> Affine:
        return self.affine(sparse=False)

    def projector(self, weights: Array, divisors: Array | None = None) -> Projector:
        """Multiplies prepared rows by `weights` / `divisors`."""
        affine = self._dense_affine
        if (affine.weight != 1).any():
            weights = weights * affine.weight[:, None]
        if divisors is not None and (divisors != 1).any():
            weights = weights / divisors
        weights = np.ascontiguousarray(weights)
        affines = (affine, self.affine(True))
        return Projector(weights, affines, [affine.offset @ weights for affine in affines])

    def float32_projector(self, weights: Array) -> Callable[[Values], Array]:
        """As `projector`, but dense float32 rows are multiplied as they are, in half the time.

        A score is then off by a few roundings of its row's length, and no more: nothing is squared.
        """
        exact = self.projector(weights)
        # A centre that is far from zero would cancel, so as much is taken off as float32 holds.
        is_far = (abs(self.center) > self.spread).any()
        with np.errstate(over="ignore", under="ignore"):
            affine = self.shifted_by((self.center * is_far).astype(np.float32).astype(np.float64))
            narrow = np.ascontiguousarray(weights * affine.weight[:, None], np.float32)
        if affine.unit is not None or not 1e-20 < abs(narrow).max() < 1e20:
            return exact
        offset = (affine.offset @ narrow).astype(np.float32)
        return partial(_in_float32, exact, affine.shift, narrow, offset)

    def dense(self, values: Values) -> Array:
        """The centred and scaled rows."""
        return self._dense_affine.dense(values)

    def squared_lengths(self, values: Values) -> Array:
        """Each row's |z|², shape (n,). Sparse rows stay sparse."""
        if not is_sparse(values):
            prepared = self.dense(values)
            return row_squares(prepared)
        affine = self.affine(True, SQUARE_REACH)
        shifted, offset = affine.shifted(values), affine.offset * affine.weight
        cells = stored_cells(shifted) * by_column(shifted, affine.weight)
        cells *= cells - 2 * by_column(shifted, offset)
        return np.asarray(row_sums(with_cells(shifted, cells)) + offset @ offset)

    def undo(self, prepared: Array) -> Array:
        """From z back to x. Overwrites `prepared`."""
        if (self.scale != 1).any():
            prepared *= self.scale
        prepared += self.center
        return prepared


def _in_float32(
    exact: Projector, shift: Array | None, weights: Array, offset: Array, values: Values
) -> Array:
    if is_sparse(values) or values.dtype != np.float32:
        return exact(values)
    product: Array = (values if shift is None else values - shift.astype(np.float32)) @ weights
    product -= offset
    return product
