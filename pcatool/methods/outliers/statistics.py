"""Hotelling's T² in the components and Q beyond (tests/methods/outliers/test_outliers.py)."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from pcatool.data.products import row_squares, times
from pcatool.data.values import Array, Values, pick_columns, row_lengths, row_pieces, to_dense
from pcatool.model.linear import Monitor
from pcatool.preparing.scaling import ROUNDING, Scaling

# Below this share of the variance, Q as a difference of two lengths would be mostly rounding.
_SAFE_DIFFERENCE = 1e-6
Named = TypeVar("Named", bound=tuple[Array, ...])


class Measures(NamedTuple):
    scores: Array
    t2: Array
    q: Array
    has_moved: Array  # in a column that was constant in the fit, unless such moves are expected


class Split(NamedTuple):
    """Dense rows in prepared units, and what their scores leave of them."""

    prepared: Array
    residuals: Array
    measures: Measures


class Statistics:
    """For a centred and scaled row z with scores t = Vᵀz: T² = Σ tⱼ² / λⱼ, and Q = |z - V t|²."""

    def __init__(self, scaling: Scaling, monitor: Monitor) -> None:
        total, variances = scaling.total_variance, monitor.variances
        self.scaling, self.axes = scaling, np.ascontiguousarray(monitor.axes)
        self.precisions = 1 / np.where(variances > 0, variances, np.inf)
        # The Q that rounding alone leaves of a row that lies in the components.
        self.floor = float(np.square(4 * scaling.noise).sum() + 1e-24 * total)
        self.constant = np.flatnonzero(~scaling.varies)
        self.is_difference_safe = total - variances.sum() > _SAFE_DIFFERENCE * total
        self._project, self._minds_moves = scaling.projector(self.axes), not monitor.expects_moves

    def quickly(self, values: Values) -> Measures:
        """With Q as |z|² - |t|² where that is safe, so that sparse rows stay sparse."""
        if not self.is_difference_safe:
            return in_pieces(lambda piece: self.split(piece).measures, values)
        scores, lengths = self._project(values), self.scaling.squared_lengths(values)
        # Most constant columns of a sparse table are empty, and there may be very many.
        is_empty = self.scaling.center[self.constant] == 0
        moved = np.square(row_lengths(pick_columns(values, self.constant[is_empty])))
        moved += row_squares(self._moves(values, self.constant[~is_empty]))
        return self._measures(scores, lengths - row_squares(scores), moved)

    def split(self, values: Values) -> Split:
        prepared = self.scaling.dense(values)
        scores = times(prepared, self.axes)
        residuals = scores @ self.axes.T
        np.subtract(prepared, residuals, out=residuals)
        q, moves = row_squares(residuals), self._moves(values, self.constant)
        residuals[q <= self.floor] = 0
        residuals[:, self.constant] = moves
        return Split(prepared, residuals, self._measures(scores, q, row_squares(moves)))

    def _moves(self, values: Values, constant: Array) -> Array:
        """How far constant columns are from their one value, in their own units."""
        center = self.scaling.center[constant]
        moves: Array = to_dense(pick_columns(values, constant)) - center
        moves[abs(moves) <= 64 * ROUNDING * abs(center)] = 0
        return moves

    def _measures(self, scores: Array, q: Array, moved: Array) -> Measures:
        t2 = np.einsum("ij,ij->i", scores, scores * self.precisions)
        q = np.where(q > self.floor, q, 0) + moved
        return Measures(scores, t2, q, (moved > 0) & self._minds_moves)


def in_pieces(work: Callable[[Any], Named], values: Values, rows: int = 32) -> Named:
    """The arrays that `work` gives, joined over pieces of at least so many `rows`."""
    parts = [work(piece) for piece in row_pieces(values, least_rows=rows)] or [work(values)]
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
