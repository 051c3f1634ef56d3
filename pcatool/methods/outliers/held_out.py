"""The shapes of T² and Q: of a fit's own rows, and of the same rows as if it had not seen them.

A fit bends towards its rows, so only held-out statistics give limits for new ones. Each row is
left out by a formula, with no refit. Rows that drift are held out in runs (Burman, Chow and Nolan
1994), since their neighbours would stand in for them.

Tests: tests/methods/outliers/test_rules.py, test_rates.py.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.data.block import Block, drawn_rows
from pcatool.data.products import row_squares
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.outliers.limits import Shape, are_within
from pcatool.methods.outliers.outlyingness import LEAST_GROUP, Projections, farthest
from pcatool.methods.outliers.statistics import Statistics
from pcatool.methods.resampling import are_among, axes_of, split_rows
from pcatool.model.linear import Monitor
from pcatool.preparing.moments import Moments
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.robustness import ROBUST
from pcatool.preparing.scaling_rules import FREQUENCIES, SCALE_BY
from pcatool.solvers.auto import eigensolve_cost

_CELLS, _LEAST_ROWS, _MOST_ROWS = 1e7, 500, 20_000  # of the sample; more would hardly move a limit
_CHEAP, _BUDGET = 1e8, 6e9  # multiply-adds: for all the components, and for all the refits
# The rest of the spectrum can be taken as flat while the components are at most this share of the
# rank, or while all that they can overfit is this share of Q's deviation.
_FEW_COMPONENTS, _LITTLE_OVERFIT = 0.05, 0.35
_RUNS, _DRIFT = 10, 4  # a correlation of neighbours of so many standard errors is a drift
_STEP, _REACH = 0.7, 15  # of the integrals over ln y, which are then right to five digits
_RARE, _RARE_SHARE = 3.5, 0.01  # cells of a rare column; and such columns for each row
_LEADING = 24  # components, in which groups and drift are sought


def measured(monitor: Monitor, prepared: PreparedTable) -> Monitor:
    """`monitor`, which was fitted to `prepared`, with the shapes of T² and Q."""
    prepared.job.progress("measuring residuals")
    count, scaling = int(np.count_nonzero(monitor.variances)), prepared.scaling
    # A plain fit of every component is seldom meant for testing rows, so it is spared the pass.
    if not prepared.has_rows or not (count < scaling.varies.sum() or prepared.given[ROBUST]):
        return monitor
    rows, width = prepared.moments.rows, len(scaling.scale)
    side = min(rows, width)
    cost = rows * width * side + eigensolve_cost(side)
    overfit = count * np.sqrt(width / rows / (2 * max(width - count, 1)))
    known = replace(monitor, axes=monitor.axes[:, :count], variances=monitor.variances[:count])
    if cost <= _CHEAP or (count > _FEW_COMPONENTS * side and overfit > _LITTLE_OVERFIT):
        with suppress(PcaError):  # all the components may not fit in memory
            known = axes_of(prepared, prepared.rank_limit)
    cells = width if (scaling.scale != 1).any() else prepared.fitted.cells / rows  # made dense
    share = min(np.clip(_CELLS / cells, _LEAST_ROWS, _MOST_ROWS) / rows, 1)
    parts = prepared.fitted.map(partial(_LeaveOneOut(prepared, known, count).of_sample, share))
    if not (pieces := [piece for part in parts for piece in part]):
        return monitor  # none of the rows that were drawn has any weight
    positions, weights = (sample := np.concatenate(pieces))[:, :2].T
    own, held, white = sample[:, 2:4], sample[:, 4:6], sample[:, 6:]
    if share == 1 and _RUNS * cost <= _BUDGET and _drifts(white):
        runs = np.array_split(positions, min(_RUNS, len(positions)))
        held = np.maximum(held, np.concatenate([_of_run(prepared, run, count) for run in runs]))
    keep = np.ones(len(held), bool) if prepared.given[ROBUST] else _are_inliers(held, white)

    def shape(values: Array, is_new: bool) -> list[float]:
        size = keep.sum() * prepared.observations / rows
        return list(Shape.of(values[keep], weights[keep], size, is_new))

    return replace(
        monitor,
        fitted_t2=shape(own[:, 0], False),
        residuals=shape(own[:, 1], False),
        unseen_t2=shape(held[:, 0], True),
        unseen_q=shape(held[:, 1], True),
        expects_moves=_expects_moves(prepared.moments),
        shares_alpha=True,
    )


class _LeaveOneOut:
    """T² and Q of `count` components, by the fit to all the other rows.

    A row with scores t leaves the covariance S = Λ - c t tᵀ. By interlacing, λₖ₊₁ parts the k
    leading eigenvalues of S from the rest, so the projection on them is an integral of (S - z)⁻¹
    along z = λₖ₊₁ + iy (Kato 1966). By Sherman and Morrison's formula,

        (S - z)⁻¹ t = (Λ - z)⁻¹ t / (1 - c f),  f = Σ tⱼ² / (λⱼ - z).

    What lies beyond the `known` components counts as one more, with its typical variance.
    """

    def __init__(self, prepared: PreparedTable, known: Monitor, count: int) -> None:
        scaling, variances = prepared.scaling, known.variances
        self.statistics, self.count = Statistics(scaling, known), min(count, len(variances))
        self.total, self.divisor = scaling.total_variance, prepared.divisor
        self.weight = prepared.moments.weight if prepared.recipe.is_centred else None
        self.are_frequencies = FREQUENCIES in prepared.given
        self.power = (scaling.scale != 1).any() / (2 if prepared.given[SCALE_BY] == "pareto" else 1)
        rest = max(self.total - variances.sum(), 0)
        typical = rest / max(scaling.varies.sum() - len(variances), 1)
        typical += rest / prepared.moments.rows
        last = np.clip(min(typical, known.following), 1e-6 * variances[-1], 0.999 * variances[-1])
        self.variances = np.append(variances, last) / self.total
        edge = self.variances[self.count]
        y = np.exp(np.arange(np.log(edge) - _REACH, np.log(self.variances[0]) + _REACH, _STEP))
        self.z, self.dy = edge + 1j * y, y * _STEP / np.pi
        self.resolvent = 1 / (self.variances[:, None] - self.z)

    def of_sample(self, share: float, block: Block) -> list[Array]:
        is_drawn = drawn_rows(block, share, 0) & (block.weights_or_ones > 0)
        return [self(piece) for piece in block.where(is_drawn).pieces(32)]

    def __call__(self, rows: Block) -> Array:
        """Columns: position, weight, own T² and Q, held-out T² and Q, whitened leading scores."""
        statistics, count, values = self.statistics, self.count, rows.values
        split = statistics.split(values) if self.power else None
        scores, _, rest, _ = split.measures if split else statistics.quickly(values)
        parts = np.column_stack([np.square(scores), rest]) / self.total
        # The row's share of the fit, and how much farther it lies from the others' centre.
        weights = (np.ones(rows.rows) if self.are_frequencies else rows.weights_or_ones)[:, None]
        away = self.weight / np.maximum(self.weight - weights, 1e-9 * weights) if self.weight else 1
        pull, shrink = weights * away / self.divisor, np.maximum(1 - weights / self.divisor, 1e-9)
        f = (parts @ self.resolvent.view(float)).view(complex)
        terms = self.dy / (1 - pull * f)
        t2 = (terms * f / self.z).real.sum(axis=1) * shrink[:, 0]
        unexplained = 0.5 - terms.view(float) @ self.resolvent.conj().view(float).T
        own_t2 = parts[:, :count] @ (1 / self.variances[:count])
        own_q = parts[:, count:].sum(axis=1) * self.total
        q = (parts * np.square(unexplained)).sum(axis=1) * self.total
        if split:
            residuals = (scores * unexplained[:, :-1]) @ statistics.axes.T
            residuals += split.residuals * unexplained[:, -1:]
            rescaling = self._rescaling(split.prepared, pull, shrink)
            q = row_squares(residuals * rescaling)
            # A cell that set its column's scale would lie far out along the axes as well.
            rescaled = (split.prepared * rescaling) @ statistics.axes[:, :count]
            t2 += np.maximum(np.square(rescaled) @ statistics.precisions[:count] - own_t2, 0)
        # The integral's own error must not pass for a residual.
        q = np.where(q > 1e-9 * parts.sum(axis=1) * self.total, q, own_q)
        white = scores[:, :_LEADING] * np.sqrt(statistics.precisions[:_LEADING])
        held = np.column_stack([t2, q]) * np.square(away)
        return np.column_stack([rows.positions, rows.weights_or_ones, own_t2, own_q, held, white])

    def _rescaling(self, prepared: Array, pull: Array, shrink: Array) -> Array:
        """Each column's scale over the other rows' scale, which is 1 if they are constant."""
        scaling = self.statistics.scaling
        left = 1 - pull * np.square(prepared / np.where(scaling.varies, scaling.prepared_spread, 1))
        ratios = (shrink / np.maximum(left, 1e-9)) ** (self.power / 2)
        return np.asarray(np.where(left > 1e-9, ratios, scaling.scale))


def _drifts(white: Array) -> bool:
    """Whether the scores, (n, r), have a lag-1 autocorrelation. Its error is 1 / √(n r)."""
    white = white - white.mean(axis=0)
    return bool((white[1:] * white[:-1]).sum() * white.size**0.5 > _DRIFT * np.square(white).sum())


def _of_run(prepared: PreparedTable, run: Array, count: int) -> Array:
    """T² and Q, shape (m, 2), of the rows at the positions `run`, by a refit to all the others."""
    rows, others = split_rows(prepared.fitted, lambda block: are_among(block.positions, run))
    with suppress(PcaError):  # the others may have no variance
        again = prepared.fitted_to(others)
        measure = Statistics(again.scaling, axes_of(again, count)).quickly
        return np.concatenate(list(rows.map(lambda b: np.column_stack(measure(b.values)[1:3]))))
    return np.zeros((len(run), 2))


def _are_inliers(held: Array, white: Array) -> Array:
    """Outliers in a plain fit must not raise their own limit. Groups are no outliers."""
    if (is_inlier := are_within(held, np.zeros(2), 1)[0]).mean() > 1 - LEAST_GROUP:
        return is_inlier
    groups = Projections(white, np.zeros((white.shape[1],) * 2), 0).groups(~is_inlier)
    return are_within(held, farthest(groups, held, np.zeros(2)), 1)[0]


def _expects_moves(moments: Moments) -> bool:
    """New rows enter empty columns about as often as fitted ones enter rare ones (Good 1953)."""
    # (Σx)² / Σx² is at most the number of cells that are not zero.
    is_rare = abs(moments.mean) * moments.rows**0.5 < _RARE**0.5 * moments.size
    return bool(np.count_nonzero(is_rare & (moments.low == 0)) > _RARE_SHARE * moments.rows)
