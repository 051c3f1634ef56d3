"""Hotelling's T² within the components, Q beyond them, and their limits."""

from __future__ import annotations

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels, WholeLabels
from pcatool.data.store import Store
from pcatool.data.table import Table
from pcatool.data.values import Array, Values, row_pieces
from pcatool.methods.distances import Distances, Split
from pcatool.methods.distributions import beta_tail, chi_square_tail, upper_quantile
from pcatool.methods.options import Fitting
from pcatool.methods.tables import NamedTable, result_heading
from pcatool.model.linear import LinearModel
from pcatool.model.monitor import Monitor
from pcatool.preparing.recipe import PreparedTable

DEFAULT_ALPHA = 0.01
_DEFAULT_SHARE = 0.9
_MOST_DOF = 1e5  # beyond which a chi-square is a normal


class Limits(NamedTuple):
    alpha: float
    t2: float
    q: float

    def record(self) -> dict[str, float]:
        return {"alpha": self.alpha, "T2": self.t2, "Q": self.q}

    def summary(self) -> str:
        return f"limits at alpha = {self.alpha:g}: T2 {self.t2:.6g}, Q {self.q:.6g}"


class Verdicts(NamedTuple):
    t2: Array
    q: Array
    is_outlier: Array
    worst: Array  # the position of the feature most to blame


def with_default_share(fitting: Fitting) -> Fitting:
    """With every component kept there would be no Q."""
    return replace(fitting, variance=_DEFAULT_SHARE) if fitting.keeps_all else fitting


def _axes_of(model: LinearModel) -> Monitor:
    return model.monitor or Monitor(model.basis, model.variances)


def measurer(model: LinearModel) -> Callable[[Values], tuple[Array, Array]]:
    """T² and Q alone, of rows that have had their steps."""
    distances = Distances(model.recipe.scaling, _axes_of(model))
    return lambda values: distances(values)[1:3]


def monitor_of(model: LinearModel, stepped: Store) -> Monitor:
    """From the moments of Q over the rows that `model` was fitted to."""
    monitor = _axes_of(model)
    if np.count_nonzero(monitor.variances) == model.recipe.scaling.varies.sum():
        return monitor
    measure, total = measurer(model), model.total_variance

    def power_sums(block: Block) -> Array:
        q = measure(block.values)[1] / total
        return np.array([q.sum(), q @ q, (q * q) @ q])

    stepped.job.progress("measuring residuals")
    mean, second, third = stepped.fold(power_sums, operator.add) / model.rows
    variance = max(second - mean**2, 0)
    skewness = (third - 3 * mean * variance - mean**3) / variance**1.5 if variance > 1e-200 else 0
    residuals = [float(mean * total), float(variance**0.5 * total), float(skewness)]
    return replace(monitor, residuals=residuals)


def limits_of(model: LinearModel, monitor: Monitor, alpha: float, is_new: bool) -> Limits:
    """Each test runs at alpha / 2. T² is Beta for fitted rows and F for new ones."""
    rows, centred = model.rows, int(model.recipe.is_centred)
    count, divisor = int(np.count_nonzero(monitor.variances)), rows - model.recipe.ddof
    free = rows - centred - count + is_new
    share = upper_quantile(lambda x: beta_tail(x, count / 2, free / 2), alpha / 2) if free else 1.0
    if is_new:
        t2 = divisor * (1 + centred / rows) * share / max(1 - share, 1e-16)
    else:
        # With no freedom left every row lies exactly on the limit, and none is odd.
        t2 = divisor * (1 - centred / rows) * (share if free else 1 + 1e-6)
    mean, deviation, skewness = monitor.residuals
    dof = min(8 / skewness**2, _MOST_DOF) if skewness > 1e-6 else _MOST_DOF
    quantile = upper_quantile(lambda x: chi_square_tail(x, dof), alpha / 2)
    q = mean * (1 + 1e-9) + deviation * (quantile - dof) / (2 * dof) ** 0.5
    return Limits(alpha, float(t2), max(float(q), Distances(model.recipe.scaling, monitor).floor))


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
    monitor = monitor_of(model, prepared.fitted)
    model = replace(model, monitor=monitor)
    return Judge(model, monitor, limits_of(model, monitor, alpha, is_new=False))


def outlier_table(table: Table, judge: Judge, rows: int | None = None) -> NamedTable:
    features = np.array([name.encode() for name in table.heading.features], object)

    def judged(block: Block) -> Block:
        verdicts = judge(block.values)
        worst = TextLabels.of_cells(features[verdicts.worst].tolist())
        labels = (*block.labels, WholeLabels(verdicts.is_outlier), worst)
        return Block(np.column_stack([verdicts.t2, verdicts.q]), labels)

    heading = result_heading(["T2", "Q"], table.heading.labels, ["outlier", "worst"])
    return NamedTable("outliers", heading, table.store.view(judged), rows)
