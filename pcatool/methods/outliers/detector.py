"""Which rows pass the limits of T² and Q, and which features are to blame."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array, Sparse, Values, is_sparse, pick_columns, row_pieces, to_dense
from pcatool.methods.options import Fitting
from pcatool.methods.outliers.held_out import measured
from pcatool.methods.outliers.limits import Limits, limits_of
from pcatool.methods.outliers.statistics import Measures, Split, Statistics
from pcatool.model.linear import LinearModel, Monitor
from pcatool.preparing.recipe import PreparedTable

DEFAULT_ALPHA = 0.01
DEFAULT_SHARE = 0.9
_SPARSE_ROWS = 4096  # at once
_WEIGHTY_COLUMNS = 128
_CELLS_AT_ONCE = 1 << 18


class OutlierScores(NamedTuple):
    t2: Array
    q: Array
    is_outlier: Array
    worst: Array  # the position of the feature most to blame


def _joined(pieces: list[OutlierScores]) -> OutlierScores:
    if not pieces:
        return OutlierScores(np.empty(0), np.empty(0), np.empty(0, bool), np.empty(0, np.intp))
    return OutlierScores(*map(np.concatenate, zip(*pieces, strict=True)))


def with_default_share(fitting: Fitting) -> Fitting:
    """With every component kept there would be no Q."""
    return replace(fitting, variance=DEFAULT_SHARE) if fitting.keeps_all else fitting


def _axes_of(model: LinearModel) -> Monitor:
    return model.monitor or Monitor(model.basis, model.variances)


class Detector:
    """Of rows that have had their steps."""

    def __init__(self, model: LinearModel, monitor: Monitor, limits: Limits) -> None:
        self.model, self.limits = model, limits
        self.distances = Statistics(model.recipe.scaling, monitor)
        self._minds_moves = not monitor.expects_moves

    def __call__(self, values: Values) -> OutlierScores:
        if is_sparse(values) and self.distances.is_difference_safe and values.shape[0]:
            starts = range(0, values.shape[0], _SPARSE_ROWS)
            return _joined([self._score_sparse(values[at : at + _SPARSE_ROWS]) for at in starts])
        return self._score_dense(values)

    def residuals(self, values: Values) -> Array:
        """Rows x features, in prepared units. A row's squares sum to its Q."""
        return self.distances.split(values).residuals

    def contributions(self, values: Values) -> Array:
        """Rows x features: signed shares of the statistic that is higher against its limit.

        Shares of T² sum to it. Shares of Q have their residuals' signs, and their sizes sum to it.
        """
        split = self.distances.split(values)
        return self._shares(split, split.residuals * abs(split.residuals))

    def _score_sparse(self, values: Sparse) -> OutlierScores:
        found = self.distances(values)
        worst = sparse_worst(self.distances, values, found, self._goes_by_t2(found))
        if len(unsure := np.flatnonzero(worst < 0)):
            worst[unsure] = self._score_dense(values[unsure]).worst
        return self._outlier_scores(found, worst)

    def _goes_by_t2(self, found: Measures) -> Array:
        is_higher = found.t2 / self.limits.t2 >= found.q / self.limits.q
        return np.asarray(is_higher & ~self._has_moved(found))

    def _has_moved(self, found: Measures) -> Array:
        return np.asarray(found.has_moved & self._minds_moves)

    def _outlier_scores(self, found: Measures, worst: Array) -> OutlierScores:
        is_outlier = (found.t2 > self.limits.t2) | (found.q > self.limits.q)
        return OutlierScores(found.t2, found.q, is_outlier | self._has_moved(found), worst)

    def _score_dense(self, values: Values) -> OutlierScores:
        return _joined([self._score_piece(piece) for piece in row_pieces(values, least_rows=32)])

    def _shares(self, split: Split, of_q: Array) -> Array:
        """Overwrites `of_q` where the blame goes by T²."""
        distances, scores = self.distances, split.measures.scores
        by_t2 = np.flatnonzero(self._goes_by_t2(split.measures))
        pulls = (scores[by_t2] * distances.precisions) @ distances.axes.T
        of_q[by_t2] = split.prepared[by_t2] * pulls
        return of_q

    def _score_piece(self, values: Values) -> OutlierScores:
        split, constant = self.distances.split(values), self.distances.constant
        has_moved = self._has_moved(split.measures)
        shares = self._shares(split, np.square(split.residuals, out=split.residuals))
        worst = shares.argmax(axis=1)
        if has_moved.any():
            worst[has_moved] = constant[shares[np.ix_(has_moved, constant)].argmax(axis=1)]
        return self._outlier_scores(split.measures, worst)


def detector_for_fitted_rows(model: LinearModel, prepared: PreparedTable, alpha: float) -> Detector:
    """For the rows of the fit. Its model has the monitor for new ones."""
    monitor = measured(_axes_of(model), prepared)
    model = replace(model, monitor=monitor)
    return Detector(model, monitor, limits_of(model, monitor, alpha, is_new=False))


def detector_for_new_rows(model: LinearModel, alpha: float) -> Detector:
    monitor = _axes_of(model)
    return Detector(model, monitor, limits_of(model, monitor, alpha, is_new=True))


def sparse_worst(distances: Statistics, values: Sparse, found: Measures, by_t2: Array) -> Array:
    """Each row's column, or -1 where only the dense row can tell."""
    scaling, axes, scores = distances.scaling, distances.axes, found.scores
    weight = np.where(scaling.varies, 1 / scaling.scale, 0)
    along = np.where(by_t2[:, None], scores * distances.precisions, scores)

    def shares(cells: Array, columns: Array, fitted: Array, is_t2: Array) -> Array:
        prepared = (cells - scaling.center[columns] - scaling.center_rest[columns]) * weight[
            columns
        ]
        return np.asarray(np.where(is_t2, prepared * fitted, np.square(prepared - fitted)))

    offsets, lengths = abs(scaling.center) * weight, np.linalg.norm(axes, axis=1)
    sizes = np.linalg.norm(along, axis=1)
    order = np.argsort(-(offsets + lengths * np.median(np.linalg.norm(scores, axis=1))))
    weighty, others = np.sort(order[:_WEIGHTY_COLUMNS]), order[_WEIGHTY_COLUMNS:]
    cells = to_dense(pick_columns(values, weighty))
    among = shares(cells, weighty, along @ axes[weighty].T, by_t2[:, None])
    best, worst = among.max(axis=1), weighty[among.argmax(axis=1)]

    rows = np.repeat(np.arange(len(scores)), np.diff(values.indptr))
    step = max(_CELLS_AT_ONCE // axes.shape[1], 1)
    for start in range(0, len(rows), step):
        run = slice(start, start + step)
        row, column = rows[run], values.indices[run]
        fitted = np.einsum("ij,ij->i", along[row], axes[column])
        stored = shares(values.data[run], column, fitted, by_t2[row])
        np.maximum.at(best, row, stored)
        is_best = stored == best[row]
        worst[row[is_best]] = column[is_best]

    offset, reach = offsets[others].max(initial=0), sizes * lengths[others].max(initial=0)
    bound = np.where(by_t2, offset * reach, np.square(offset + reach))
    return np.where((best > bound) & ~found.has_moved, worst, -1)
