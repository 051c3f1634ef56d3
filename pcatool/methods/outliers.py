"""Which rows pass the limits of T² and Q, and which features are to blame."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array, Values, row_pieces
from pcatool.methods.distances import Distances, Split
from pcatool.methods.limits import Limits, limits_of
from pcatool.methods.options import Fitting
from pcatool.methods.unseen import measured
from pcatool.model.linear import LinearModel
from pcatool.model.monitor import Monitor
from pcatool.preparing.recipe import PreparedTable

DEFAULT_ALPHA = 0.01
DEFAULT_SHARE = 0.9


class Verdicts(NamedTuple):
    t2: Array
    q: Array
    is_outlier: Array
    worst: Array  # the position of the feature most to blame


def with_default_share(fitting: Fitting) -> Fitting:
    """With every component kept there would be no Q."""
    return replace(fitting, variance=DEFAULT_SHARE) if fitting.keeps_all else fitting


def _axes_of(model: LinearModel) -> Monitor:
    return model.monitor or Monitor(model.basis, model.variances)


def measurer(model: LinearModel) -> Callable[[Values], tuple[Array, Array]]:
    """T² and Q alone, of rows that have had their steps."""
    distances = Distances(model.recipe.scaling, _axes_of(model))
    return lambda values: distances(values)[1:3]


class Judge:
    """Of rows that have had their steps."""

    def __init__(self, model: LinearModel, monitor: Monitor, limits: Limits) -> None:
        self.model, self.limits = model, limits
        self.distances = Distances(model.recipe.scaling, monitor)

    def __call__(self, values: Values) -> Verdicts:
        pieces = [self._judge(piece) for piece in row_pieces(values, least_rows=32)]
        if not pieces:
            return Verdicts(np.empty(0), np.empty(0), np.empty(0, bool), np.empty(0, np.intp))
        return Verdicts(*map(np.concatenate, zip(*pieces, strict=True)))

    def residuals(self, values: Values) -> Array:
        """Rows x features, in prepared units. A row's squares sum to its Q."""
        return self.distances.split(values).residuals

    def blame(self, values: Values) -> Array:
        """Rows x features: signed shares of the statistic that is higher against its limit.

        Shares of T² sum to it. Shares of Q have their residuals' signs, and their sizes sum to it.
        """
        split = self.distances.split(values)
        return self._shares(split, split.residuals * abs(split.residuals))

    def _shares(self, split: Split, of_q: Array) -> Array:
        """Overwrites `of_q` where the blame goes by T²."""
        distances, (scores, t2, q, has_moved) = self.distances, split.measures
        by_t2 = np.flatnonzero((t2 / self.limits.t2 >= q / self.limits.q) & ~has_moved)
        pulls = (scores[by_t2] * distances.precisions) @ distances.axes.T
        of_q[by_t2] = split.prepared[by_t2] * pulls
        return of_q

    def _judge(self, values: Values) -> Verdicts:
        split, constant = self.distances.split(values), self.distances.constant
        _, t2, q, has_moved = split.measures
        shares = self._shares(split, np.square(split.residuals, out=split.residuals))
        worst = shares.argmax(axis=1)
        if has_moved.any():
            worst[has_moved] = constant[shares[np.ix_(has_moved, constant)].argmax(axis=1)]
        return Verdicts(t2, q, (t2 > self.limits.t2) | (q > self.limits.q) | has_moved, worst)


def fitted_judge(model: LinearModel, prepared: PreparedTable, alpha: float) -> Judge:
    """For the rows of the fit. Its model has the monitor for new ones."""
    monitor = measured(_axes_of(model), prepared)
    model = replace(model, monitor=monitor)
    return Judge(model, monitor, limits_of(model, monitor, alpha, is_new=False))


def judge_of_new(model: LinearModel, alpha: float) -> Judge:
    monitor = _axes_of(model)
    return Judge(model, monitor, limits_of(model, monitor, alpha, is_new=True))
