"""The robust fit: finding the outliers that would bend a fit or its limits, and leaving them out.

As ROBPCA does (Hubert, Rousseeuw and Vanden Branden 2005), it scales robustly, fits the least
outlying rows, and takes back each row that this fit finds near. Its distances are held-out ones.

Tests: tests/methods/outliers/test_outliers.py, test_rules.py, test_rates.py.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store.local import LocalStore
from pcatool.data.values import Array, Values, pick_columns, to_dense
from pcatool.errors import PcaError
from pcatool.methods.distributions import NORMAL_MAD
from pcatool.methods.outliers.limits import MOST_OUTLIERS, are_within, outlier_cutoff
from pcatool.methods.outliers.outlyingness import LEAST_GROUP, Projections, farthest, robust_scores
from pcatool.methods.outliers.statistics import Statistics
from pcatool.methods.resampling import are_among, axes_of, drawn_observations, refits, without_rows
from pcatool.methods.selection.rules import showing_outliers
from pcatool.preparing.fitting import narrowed
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.robustness import column_quantiles, robust_spreads

LEFT_OUT = "left out"  # a block's flags for the rows that took no part in the fit
_CELLS, _FEWEST_DRAWN, _MOST_DRAWN = 300_000, 400, 3000  # about a tenth of a second's search
_COPIES = 4  # of the subsample, that are in memory at once
_LEAST_ROWS, _ROUNDS, _SKEWED_COLUMNS = 8, 4, 200
_FOLDS, _FOLDS_OF_FEW, _FEW_ROWS, _FEW_CELLS = 3, 8, 200, 200_000
# Enough to part twenty groups, and few enough for the rows to place them.
_COMPONENTS, _ROWS_PER_COMPONENT = 24, 6
_LEADING = 5  # components, whose own T² is not diluted by the noise of the others
_LEAST_EXCESS = 20  # over the median distance: one value at 4.5 standard deviations
_TAIL = 0.02  # of the inliers, enough to measure a gap by


class _Subsample:
    """The rows on which the search makes its fits. They have no weights, which make no outlier.

    A column of counts, or of 0 and 1, can lose all its variance with a few rows. So every column
    is allowed a deviation of half its step, or each of its other values would be an outlier.
    `slack`, shape (p,), has that as a variance, in prepared units.
    """

    def __init__(self, prepared: PreparedTable, seed: int) -> None:
        store, plain = prepared.fitted, prepared.scaling
        per_row = max(store.cells / store.rows, 1)
        wanted = min(max(_CELLS / per_row, _FEWEST_DRAWN), _MOST_DRAWN)
        wanted = min(wanted, prepared.job.workspace / (8 * _COPIES * per_row))
        drawn = drawn_observations(prepared, wanted, seed)
        self.rows, self.positions, self.values = drawn.rows, drawn.positions, drawn.values
        block = Block(drawn.values)
        self._table = replace(prepared, fitted=LocalStore(prepared.job, [block], block.nbytes * 2))
        mads, steps, self.wildest = robust_spreads(drawn.values)
        # A column that is constant here has few other cells, and none is larger than this.
        steps = np.where(np.isfinite(steps), steps, plain.spread * prepared.moments.rows**0.5)
        # The MAD scales it, as a standard deviation that has seen wild cells hides them.
        is_scaled = plain.varies & (plain.scale != 1).any()
        self._scale = np.where(is_scaled, np.maximum(mads / NORMAL_MAD, steps / 2), 1)
        # A value that under one row in 64 has is no step of its column.
        self.slack = np.square(np.minimum(steps / 2, 4 * plain.spread) / self._scale)

    def refit(self, part: Array) -> PreparedTable:
        """Centred on the rows that are true in `part`."""
        for again, _ in refits(self._table, [lambda block: part[block.positions]]):
            # A trace of spread keeps a column from being set aside as constant.
            spread = np.maximum(again.scaling.spread, 1e-8 * self._scale * np.sqrt(self.slack))
            scaling = replace(again.scaling, spread=spread, scale=self._scale)
            return replace(again, recipe=replace(again.recipe, scaling=scaling))
        raise PcaError("these rows have no variance.")

    def skewness(self, part: Array, fitted: PreparedTable) -> float:
        """Of those rows' cells, pooled over the columns that vary most in `fitted`."""
        columns = np.sort(np.argsort(-fitted.scaling.prepared_spread)[:_SKEWED_COLUMNS])
        cells = to_dense(pick_columns(self.values[part], columns)) / self._scale[columns]
        cells -= cells.mean(axis=0)
        squares = np.square(cells := cells / (abs(cells).max() or 1))
        return float((squares * cells).mean(axis=0).sum() / ((squares.mean(0) ** 1.5).sum() or 1))


class _Distances:
    """Squared distances, shape (n, 3), from a fit to inliers, by probabilistic PCA's covariance Σ.

    They are T² in the leading components; the Mahalanobis distance, T² + Q / σ² (Tipping and Bishop
    1999); and the part of that along Fisher's discriminant Σ⁻¹ m, towards the suspects' mean m.
    """

    def __init__(self, fitted: PreparedTable, slack: Array, count: int, suspect: Array) -> None:
        monitor, scaling = axes_of(fitted, count), fitted.scaling
        shares, variances = np.square(monitor.axes), monitor.variances
        eased = variances + slack @ shares
        self.statistics = Statistics(scaling, replace(monitor, variances=eased))
        noise = (scaling.total_variance - variances.sum()) / max(scaling.varies.sum() - count, 1)
        noise += (slack * (1 - shares.sum(axis=1))).max()
        self._noise, self._rows = max(noise, 1e-12 * scaling.total_variance), fitted.moments.rows
        mean, residual, found = self.statistics.split(suspect[None])
        towards = monitor.axes @ (found.scores[0] / eased) + residual[0] / self._noise
        length = np.sqrt(max(mean[0] @ towards, 1e-300))
        self._along = scaling.projector(towards[:, None] / length)

    def __call__(self, values: Values) -> Array:
        scores, t2, q, _ = self.statistics.quickly(values)
        first = np.square(scores[:, :_LEADING]) @ self.statistics.precisions[:_LEADING]
        # The error of the axes adds to a row's Q in proportion to its leverage.
        whole = t2 + q / self._noise / (1 + t2 / self._rows)
        return np.column_stack([first, whole, np.square(self._along(values))])


class _Search:
    """Of the subsample. `found` (n, 3) has its rows' distances, and outliers pass `cutoffs`."""

    def __init__(self, subsample: _Subsample, seed: int) -> None:
        self.subsample, self.seed = subsample, seed
        whole = subsample.refit(np.ones(subsample.rows, bool))
        self.count = min(max(subsample.rows // _ROWS_PER_COMPONENT, 2), _COMPONENTS)
        monitor = axes_of(whole, self.count)
        scores, _, q, _ = Statistics(whole.scaling, monitor).quickly(subsample.values)
        whitening = monitor.axes / np.sqrt(monitor.variances)
        slack = whitening.T @ (whitening * subsample.slack[:, None])
        projections = Projections(scores / np.sqrt(monitor.variances), slack, seed)
        roots = np.cbrt(q / whole.scaling.total_variance)  # about normal (Wilson and Hilferty 1931)
        beyond = np.maximum(robust_scores(roots), robust_scores(subsample.wildest, 2))
        self.suspicion = np.maximum(projections.outlyingness, beyond) ** 2
        # Few rows place the directions badly, so where it is cheap a fit ranks them again.
        if subsample.rows < _FEW_ROWS and subsample.rows * len(monitor.axes) < _FEW_CELLS:
            self._hold_out(self._least_suspect())
            self.suspicion = self.found[:, 1:].sum(axis=1)
        is_inlier, groups = self._least_suspect(), list[Array]()
        self.skewness = subsample.skewness(is_inlier, whole)
        for turn in range(_ROUNDS):
            self._hold_out(is_inlier)
            was_inlier, is_inlier = is_inlier, self._cut(groups)
            are_suspects_new = turn == 0 or (is_inlier != was_inlier).any()
            if not groups and are_suspects_new and is_inlier.mean() <= 1 - LEAST_GROUP:
                is_inlier = self._cut(groups := projections.groups(~is_inlier))
            if (is_inlier == was_inlier).all() or (is_inlier.all() and not groups):
                break
        self.is_outlier = ~is_inlier

    def _least_suspect(self) -> Array:
        return np.asarray(self.suspicion <= column_quantiles(self.suspicion, 1 - MOST_OUTLIERS))

    def _hold_out(self, is_inlier: Array) -> None:
        """Measures each row by a fit to the inliers of the other folds, so all are tested alike."""
        subsample, random = self.subsample, np.random.default_rng(self.seed)
        size = _FOLDS_OF_FEW if subsample.rows < _FEW_ROWS else _FOLDS
        folds = np.argsort(np.lexsort([random.random(subsample.rows), is_inlier])) % size
        self.found = np.empty((subsample.rows, 3))
        for is_held in folds == np.arange(size)[:, None]:
            fitted = subsample.refit(is_inlier & ~is_held)
            weights = (self.suspicion * ~is_inlier + 1e-9) * ~is_held  # none may point at itself
            suspect = subsample.values.T @ (weights / weights.sum())
            self.distances = _Distances(fitted, subsample.slack, self.count, suspect)
            self.found[is_held] = self.distances(subsample.values[is_held])

    def _cut(self, groups: list[Array]) -> Array:
        """Sets the cutoffs, beyond the middle of every group. Gives the inliers."""
        self.least = farthest(groups, self.found, column_quantiles(self.found) + _LEAST_EXCESS)
        is_inlier, self.cutoffs = are_within(self.found, self.least, self.skewness)
        return is_inlier

    def other_outliers(self, prepared: PreparedTable) -> Array:
        """The positions of those that the subsample lacked, by one pass over the table."""
        tail = column_quantiles(self.found[~self.is_outlier], 1 - _TAIL)
        distances, seen = self.distances, self.subsample.positions

        def suspects(block: Block) -> tuple[Array, Array]:
            found, is_new = distances(block.values), ~are_among(block.positions, seen)
            keep = (found > tail).any(axis=1) & (block.weights_or_ones > 0) & is_new
            return block.positions[keep], found[keep]

        positions, found = map(np.concatenate, zip(*prepared.fitted.map(suspects), strict=True))
        cutoffs = [
            outlier_cutoff(x[x > low], least, self.skewness, sample, prepared.moments.rows)
            for x, low, least, sample in zip(found.T, tail, self.least, self.found.T, strict=True)
        ]
        return np.asarray(positions[(found > np.minimum(cutoffs, self.cutoffs)).any(axis=1)])


def without_outliers(prepared: PreparedTable, seed: int) -> tuple[PreparedTable, int]:
    """`prepared`, to be fitted to its inliers; and how many components show its outliers."""
    prepared.job.progress("finding outliers")
    if (subsample := _Subsample(prepared, seed)).rows < _LEAST_ROWS:
        return prepared, 0
    try:
        search = _Search(subsample, seed)
    except PcaError:  # most of the rows are all alike, so there is nothing to test the others by
        return prepared, 0
    outliers = np.unique(subsample.positions[search.is_outlier])
    if subsample.rows < prepared.observations:
        outliers = np.union1d(outliers, search.other_outliers(prepared))
    if not len(outliers):
        return prepared, 0
    prepared = narrowed(prepared, lambda store: without_rows(store, outliers))
    table = prepared.table._replace(store=prepared.table.store.view(partial(_marked, outliers)))
    statistics = search.distances.statistics
    scores, _, rest, _ = statistics.quickly(subsample.values)
    needed = showing_outliers(scores, statistics.precisions, rest, search.is_outlier)
    return replace(prepared, table=table), needed


def _marked(outliers: Array, block: Block) -> Block:
    is_left_out = are_among(block.positions, outliers) | block.per_row.get(LEFT_OUT, False)
    return block.with_per_row(LEFT_OUT, is_left_out)
