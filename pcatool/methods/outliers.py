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
from pcatool.data.values import Array, Values, row_pieces, to_dense
from pcatool.methods.distributions import beta_tail, chi_square_tail, upper_quantile
from pcatool.methods.options import Fitting
from pcatool.methods.tables import NamedTable, result_heading
from pcatool.model.linear import LinearModel
from pcatool.model.monitor import Monitor
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling import ROUNDING

DEFAULT_ALPHA = 0.01
_DEFAULT_SHARE = 0.9
_MOST_DOF = 1e5  # beyond which a chi-square is a normal
# Below this share of the variance, Q as a difference of two lengths would be mostly rounding.
_SAFE_DIFFERENCE = 1e-6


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


def _q_floor(model: LinearModel) -> float:
    """What rounding alone leaves of a row that lies in the components."""
    return float(np.square(4 * model.recipe.scaling.noise).sum() + 1e-24 * model.total_variance)


def _precisions(model: LinearModel) -> Array:
    return np.asarray(1 / np.where(model.variances > 0, model.variances, np.inf))


def _split(model: LinearModel, values: Values) -> tuple[Array, Array, Array]:
    """Prepared rows, their scores, and what the scores leave of them."""
    prepared = model.recipe.scaling.dense(values)
    scores = prepared @ model.basis
    residual = scores @ model.basis.T
    return prepared, scores, np.subtract(prepared, residual, out=residual)


def _squares(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def measurer(model: LinearModel) -> Callable[[Values], tuple[Array, Array]]:
    """T² and Q alone, of rows that have had their steps. Sparse rows stay sparse if they can."""
    preparation, total = model.recipe.scaling, model.total_variance
    is_safe = total - model.variances.sum() > _SAFE_DIFFERENCE * total
    project = preparation.projector(model.basis)
    floor, precisions = _q_floor(model), _precisions(model)

    def measure(values: Values) -> tuple[Array, Array]:
        squares = np.square(project(values))
        if is_safe:
            q = preparation.squared_lengths(values) - squares @ np.ones(len(precisions))
        else:
            pieces = [_squares(_split(model, piece)[2]) for piece in row_pieces(values)]
            q = np.concatenate([np.empty(0), *pieces])
        return squares @ precisions, np.where(q > floor, q, 0)

    return measure


def monitor_of(model: LinearModel, stepped: Store) -> Monitor:
    """From the moments of Q over the rows that `model` was fitted to."""
    if np.count_nonzero(model.variances) == model.recipe.scaling.varies.sum():
        return Monitor(model.basis, model.variances, [0, 0, 0])
    measure, total = measurer(model), model.total_variance

    def power_sums(block: Block) -> Array:
        q = measure(block.values)[1] / total
        return np.array([q.sum(), q @ q, (q * q) @ q])

    stepped.job.progress("measuring residuals")
    mean, second, third = stepped.fold(power_sums, operator.add) / model.rows
    variance = max(second - mean**2, 0)
    skewness = (third - 3 * mean * variance - mean**3) / variance**1.5 if variance > 1e-200 else 0
    residuals = [float(mean * total), float(variance**0.5 * total), float(skewness)]
    return Monitor(model.basis, model.variances, residuals)


def limits_of(model: LinearModel, monitor: Monitor, alpha: float, is_new: bool) -> Limits:
    """Each test runs at alpha / 2. T² is Beta for fitted rows and F for new ones."""
    rows, centred = model.rows, int(model.recipe.is_centred)
    count, divisor = int(np.count_nonzero(model.variances)), rows - model.recipe.ddof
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
    return Limits(alpha, float(t2), max(float(q), _q_floor(model)))


class Judge:
    def __init__(self, model: LinearModel, monitor: Monitor, limits: Limits) -> None:
        self.model, self.limits = model, limits
        self.floor = _q_floor(model)
        self.precisions = _precisions(model)
        self.constant = np.flatnonzero(~model.recipe.scaling.varies)

    def __call__(self, values: Values) -> Verdicts:
        pieces = [self._judge(to_dense(piece)) for piece in row_pieces(values, least_rows=32)]
        if not pieces:
            return Verdicts(np.empty(0), np.empty(0), np.empty(0, bool), np.empty(0, np.intp))
        return Verdicts(*map(np.concatenate, zip(*pieces, strict=True)))

    def _judge(self, values: Array) -> Verdicts:
        prepared, scores, residual = _split(self.model, values)
        weighted = scores * self.precisions
        t2, q = np.einsum("ij,ij->i", scores, weighted), _squares(residual)
        q[q <= self.floor] = 0
        # The blame goes by whichever statistic is further towards, or past, its limit.
        blame = np.square(residual, out=residual)
        by_t2 = np.flatnonzero(t2 / self.limits.t2 >= q / self.limits.q)
        blame[by_t2] = prepared[by_t2] * (weighted[by_t2] @ self.model.basis.T)
        is_outlier, worst = (t2 > self.limits.t2) | (q > self.limits.q), blame.argmax(axis=1)
        if len(self.constant):
            center = self.model.recipe.scaling.center[self.constant]
            moves = abs(values[:, self.constant] - center)
            moves[moves <= 64 * ROUNDING * abs(center)] = 0
            has_moved = moves.any(axis=1)
            q += _squares(moves)
            is_outlier |= has_moved
            worst[has_moved] = self.constant[moves[has_moved].argmax(axis=1)]
        return Verdicts(t2, q, is_outlier, worst)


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
