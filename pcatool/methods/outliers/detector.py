"""The rows beyond a limit, and the features to blame (tests/methods/outliers/test_rules.py)."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array, Sparse, Values, is_sparse, pick_columns, to_dense
from pcatool.methods.options import Fitting
from pcatool.methods.outliers.held_out import measured
from pcatool.methods.outliers.limits import limits_of
from pcatool.methods.outliers.statistics import Measures, Split, Statistics, in_pieces
from pcatool.model.linear import LinearModel, Monitor
from pcatool.preparing.recipe import PreparedTable

DEFAULT_ALPHA, DEFAULT_SHARE = 0.01, 0.9
_SPARSE_ROWS, _WEIGHTY_COLUMNS, _CELLS_AT_ONCE = 4096, 128, 1 << 18


class OutlierScores(NamedTuple):
    t2: Array
    q: Array
    is_outlier: Array
    worst: Array  # the position of the feature most to blame


def with_default_share(fitting: Fitting) -> Fitting:
    """With every component kept there would be no Q."""
    return replace(fitting, variance=DEFAULT_SHARE) if fitting.keeps_all else fitting


class Detector:
    """Tests rows that have been through the model's steps, as new rows or as those of its fit."""

    def __init__(self, model: LinearModel, alpha: float, is_new: bool) -> None:
        monitor = model.monitor or Monitor(model.basis, model.variances)
        self.model, self.distances = model, Statistics(model.recipe.scaling, monitor)
        limits = limits_of(model, monitor, alpha, is_new)
        self.limits = limits._replace(q=max(limits.q, self.distances.floor))

    def __call__(self, values: Values) -> OutlierScores:
        if is_sparse(values) and self.distances.is_difference_safe and values.shape[0]:
            return in_pieces(self._test_sparse, values, _SPARSE_ROWS)
        return in_pieces(self._test_dense, values)

    def residuals(self, values: Values) -> Array:
        """Rows x features, in prepared units. A row's squares sum to its Q."""
        return self.distances.split(values).residuals

    def contributions(self, values: Values) -> Array:
        """Rows x features: signed shares of the statistic that is higher against its limit.

        Shares of T² sum to it. Shares of Q have their residuals' signs, and their sizes sum to it.
        """
        split = self.distances.split(values)
        return self._shares(split, split.residuals * abs(split.residuals))

    def _goes_by_t2(self, found: Measures) -> Array:
        return np.asarray((found.t2 / self.limits.t2 >= found.q / self.limits.q) & ~found.has_moved)

    def _tested(self, found: Measures, worst: Array) -> OutlierScores:
        is_outlier = (found.t2 > self.limits.t2) | (found.q > self.limits.q) | found.has_moved
        return OutlierScores(found.t2, found.q, is_outlier, worst)

    def _shares(self, split: Split, of_q: Array) -> Array:
        """Overwrites `of_q` with z ∘ V Λ⁻¹ t in the rows where the blame goes by T²."""
        distances, by_t2 = self.distances, np.flatnonzero(self._goes_by_t2(split.measures))
        pulls = (split.measures.scores[by_t2] * distances.precisions) @ distances.axes.T
        of_q[by_t2] = split.prepared[by_t2] * pulls
        return of_q

    def _test_dense(self, values: Values) -> OutlierScores:
        split = self.distances.split(values)
        shares = self._shares(split, np.square(split.residuals, out=split.residuals))
        shares[np.ix_(split.measures.has_moved, self.distances.scaling.varies)] = 0
        return self._tested(split.measures, shares.argmax(axis=1))

    def _test_sparse(self, values: Sparse) -> OutlierScores:
        """Seeks the worst feature among the stored cells and the weightiest columns.

        A row is made dense only if the Cauchy-Schwarz bound lets another column have more.
        """
        scaling, axes = self.distances.scaling, self.distances.axes
        by_t2 = self._goes_by_t2(found := self.distances.quickly(values))
        along = np.where(by_t2[:, None], found.scores * self.distances.precisions, found.scores)
        weight = np.where(scaling.varies, 1 / scaling.scale, 1)

        def shares(cells: Array, at: Array, fitted: Array, is_t2: Array) -> Array:
            prepared = (cells - scaling.center[at] - scaling.center_rest[at]) * weight[at]
            return np.asarray(np.where(is_t2, prepared * fitted, np.square(prepared - fitted)))

        offsets, lengths = abs(scaling.center) * weight, np.linalg.norm(axes, axis=1)
        order = np.argsort(-(offsets + lengths * np.median(np.linalg.norm(found.scores, axis=1))))
        weighty, others = np.sort(order[:_WEIGHTY_COLUMNS]), order[_WEIGHTY_COLUMNS:]
        cells = to_dense(pick_columns(values, weighty))
        among = shares(cells, weighty, along @ axes[weighty].T, by_t2[:, None])
        best, worst = among.max(axis=1), weighty[among.argmax(axis=1)]

        rows = np.repeat(np.arange(len(best)), np.diff(values.indptr))
        for start in range(0, len(rows), step := max(_CELLS_AT_ONCE // axes.shape[1], 1)):
            row, column, cells = (x[start:][:step] for x in (rows, values.indices, values.data))
            fitted = np.einsum("ij,ij->i", along[row], axes[column])
            np.maximum.at(best, row, stored := shares(cells, column, fitted, by_t2[row]))
            is_best = stored == best[row]
            worst[row[is_best]] = column[is_best]

        offset = offsets[others].max(initial=0)
        reach = np.linalg.norm(along, axis=1) * lengths[others].max(initial=0)
        bound = np.where(by_t2, offset * reach, np.square(offset + reach))
        if (is_unsure := (best <= bound) | found.has_moved).any():
            worst[is_unsure] = in_pieces(self._test_dense, values[is_unsure]).worst
        return self._tested(found, worst)


def detector_for_fitted_rows(model: LinearModel, prepared: PreparedTable, alpha: float) -> Detector:
    """Its model gains the shapes of T² and Q, which give the limits for new rows too."""
    monitor = model.monitor and measured(model.monitor, prepared)
    return Detector(replace(model, monitor=monitor), alpha, is_new=False)


def detector_for_new_rows(model: LinearModel, alpha: float) -> Detector:
    return Detector(model, alpha, is_new=True)
