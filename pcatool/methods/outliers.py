"""Which rows pass the limits of T² and Q, and which features are to blame."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array, Sparse, Values, is_sparse, row_pieces
from pcatool.methods.distances import Distances, Measures, Split
from pcatool.methods.limits import Limits, limits_of
from pcatool.methods.options import Fitting
from pcatool.methods.sparse_blame import sparse_worst
from pcatool.methods.unseen import measured
from pcatool.model.linear import LinearModel
from pcatool.model.monitor import Monitor
from pcatool.preparing.recipe import PreparedTable

DEFAULT_ALPHA = 0.01
DEFAULT_SHARE = 0.9
_SPARSE_ROWS = 4096  # at once


class Verdicts(NamedTuple):
    t2: Array
    q: Array
    is_outlier: Array
    worst: Array  # the position of the feature most to blame


def _joined(pieces: list[Verdicts]) -> Verdicts:
    if not pieces:
        return Verdicts(np.empty(0), np.empty(0), np.empty(0, bool), np.empty(0, np.intp))
    return Verdicts(*map(np.concatenate, zip(*pieces, strict=True)))


def with_default_share(fitting: Fitting) -> Fitting:
    """With every component kept there would be no Q."""
    return replace(fitting, variance=DEFAULT_SHARE) if fitting.keeps_all else fitting


def _axes_of(model: LinearModel) -> Monitor:
    return model.monitor or Monitor(model.basis, model.variances)


class Judge:
    """Of rows that have had their steps."""

    def __init__(self, model: LinearModel, monitor: Monitor, limits: Limits) -> None:
        self.model, self.limits = model, limits
        self.distances = Distances(model.recipe.scaling, monitor)
        self._minds_moves = not monitor.expects_moves

    def __call__(self, values: Values) -> Verdicts:
        if is_sparse(values) and self.distances.is_difference_safe and values.shape[0]:
            starts = range(0, values.shape[0], _SPARSE_ROWS)
            return _joined([self._judge_sparse(values[at : at + _SPARSE_ROWS]) for at in starts])
        return self._judge_dense(values)

    def residuals(self, values: Values) -> Array:
        """Rows x features, in prepared units. A row's squares sum to its Q."""
        return self.distances.split(values).residuals

    def blame(self, values: Values) -> Array:
        """Rows x features: signed shares of the statistic that is higher against its limit.

        Shares of T² sum to it. Shares of Q have their residuals' signs, and their sizes sum to it.
        """
        split = self.distances.split(values)
        return self._shares(split, split.residuals * abs(split.residuals))

    def _judge_sparse(self, values: Sparse) -> Verdicts:
        found = self.distances(values)
        worst = sparse_worst(self.distances, values, found, self._goes_by_t2(found))
        if len(unsure := np.flatnonzero(worst < 0)):
            worst[unsure] = self._judge_dense(values[unsure]).worst
        return self._verdicts(found, worst)

    def _goes_by_t2(self, found: Measures) -> Array:
        is_higher = found.t2 / self.limits.t2 >= found.q / self.limits.q
        return np.asarray(is_higher & ~self._has_moved(found))

    def _has_moved(self, found: Measures) -> Array:
        return np.asarray(found.has_moved & self._minds_moves)

    def _verdicts(self, found: Measures, worst: Array) -> Verdicts:
        is_outlier = (found.t2 > self.limits.t2) | (found.q > self.limits.q)
        return Verdicts(found.t2, found.q, is_outlier | self._has_moved(found), worst)

    def _judge_dense(self, values: Values) -> Verdicts:
        return _joined([self._judge(piece) for piece in row_pieces(values, least_rows=32)])

    def _shares(self, split: Split, of_q: Array) -> Array:
        """Overwrites `of_q` where the blame goes by T²."""
        distances, scores = self.distances, split.measures.scores
        by_t2 = np.flatnonzero(self._goes_by_t2(split.measures))
        pulls = (scores[by_t2] * distances.precisions) @ distances.axes.T
        of_q[by_t2] = split.prepared[by_t2] * pulls
        return of_q

    def _judge(self, values: Values) -> Verdicts:
        split, constant = self.distances.split(values), self.distances.constant
        has_moved = self._has_moved(split.measures)
        shares = self._shares(split, np.square(split.residuals, out=split.residuals))
        worst = shares.argmax(axis=1)
        if has_moved.any():
            worst[has_moved] = constant[shares[np.ix_(has_moved, constant)].argmax(axis=1)]
        return self._verdicts(split.measures, worst)


def fitted_judge(model: LinearModel, prepared: PreparedTable, alpha: float) -> Judge:
    """For the rows of the fit. Its model has the monitor for new ones."""
    monitor = measured(_axes_of(model), prepared)
    model = replace(model, monitor=monitor)
    return Judge(model, monitor, limits_of(model, monitor, alpha, is_new=False))


def judge_of_new(model: LinearModel, alpha: float) -> Judge:
    monitor = _axes_of(model)
    return Judge(model, monitor, limits_of(model, monitor, alpha, is_new=True))
