"""Hotelling's T² within the components, and Q beyond them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.products import times
from pcatool.data.values import (
    Array,
    Values,
    is_sparse,
    pick_columns,
    row_pieces,
    row_sums,
    stored_cells,
    to_dense,
    with_cells,
)
from pcatool.model.linear import Monitor
from pcatool.preparing.scaling import ROUNDING, Scaling

# Below this share of the variance, Q as a difference of two lengths would be mostly rounding.
_SAFE_DIFFERENCE = 1e-6


class Measures(NamedTuple):
    scores: Array
    t2: Array
    q: Array
    has_moved: Array  # in a column that was constant in the fit


class Split(NamedTuple):
    """Dense rows in prepared units, and what their scores leave of them."""

    prepared: Array
    residuals: Array
    measures: Measures


class Statistics:
    """Of rows that have had their steps, from a monitor's axes."""

    def __init__(self, scaling: Scaling, monitor: Monitor) -> None:
        total, variances = scaling.total_variance, monitor.variances
        self.scaling, self.axes = scaling, np.ascontiguousarray(monitor.axes)
        self.precisions = 1 / np.where(variances > 0, variances, np.inf)
        self.floor = rounding_floor(scaling)
        self.constant = np.flatnonzero(~scaling.varies)
        self.is_difference_safe = total - variances.sum() > _SAFE_DIFFERENCE * total
        self._project = scaling.projector(self.axes)

    def __call__(self, values: Values) -> Measures:
        return self.quickly(values) if is_sparse(values) else self._by_residuals(values)

    def quickly(self, values: Values) -> Measures:
        """With Q as a difference of lengths where that is safe, so that sparse rows stay sparse."""
        if not self.is_difference_safe:
            return self._by_residuals(values)
        if is_sparse(values):
            scores, lengths = self._project(values), self.scaling.squared_lengths(values)
        else:
            prepared = self.scaling.dense(values)
            scores, lengths = times(prepared, self.axes), squares(prepared)
        return self._measures(scores, lengths - squares(scores), self._moved_squares(values))

    def _by_residuals(self, values: Values) -> Measures:
        if not values.shape[0]:
            return self.split(values).measures
        pieces = [self.split(piece).measures for piece in row_pieces(values, least_rows=32)]
        return Measures(*map(np.concatenate, zip(*pieces, strict=True)))

    def split(self, values: Values) -> Split:
        prepared = self.scaling.dense(values)
        scores = times(prepared, self.axes)
        residuals = scores @ self.axes.T
        np.subtract(prepared, residuals, out=residuals)
        q, moves = squares(residuals), self._moves(values, self.constant)
        residuals[q <= self.floor] = 0
        residuals[:, self.constant] = moves
        return Split(prepared, residuals, self._measures(scores, q, squares(moves)))

    def _moves(self, values: Values, constant: Array) -> Array:
        """How far constant columns are from their one value, in their own units."""
        center = self.scaling.center[constant]
        moves: Array = to_dense(pick_columns(values, constant)) - center
        moves[abs(moves) <= 64 * ROUNDING * abs(center)] = 0
        return moves

    def _moved_squares(self, values: Values) -> Array:
        if not len(self.constant):
            return np.zeros(values.shape[0])
        # Most constant columns of a sparse table are empty, and there may be very many.
        is_empty = self.scaling.center[self.constant] == 0
        empty = pick_columns(values, self.constant[is_empty])
        moved = row_sums(with_cells(empty, np.square(stored_cells(empty), dtype=float)))
        return np.asarray(moved + squares(self._moves(values, self.constant[~is_empty])))

    def _measures(self, scores: Array, q: Array, moved: Array) -> Measures:
        t2 = np.einsum("ij,ij->i", scores, scores * self.precisions)
        return Measures(scores, t2, np.where(q > self.floor, q, 0) + moved, moved > 0)


def rounding_floor(scaling: Scaling) -> float:
    """The Q that rounding alone leaves of a row that lies in the components."""
    return float(np.square(4 * scaling.noise).sum() + 1e-24 * scaling.total_variance)


def squares(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))
