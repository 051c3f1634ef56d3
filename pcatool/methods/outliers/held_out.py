"""How far rows lie from a fit, and how far they would if the fit had not seen them.

A fit bends towards its own rows, so their Q is too small to give a limit for new ones.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block, drawn_rows
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.outliers.limits import Shape, far_limit, gaussian_t2, power_sums
from pcatool.methods.outliers.statistics import Measures, Statistics, rounding_floor, squares
from pcatool.methods.resampling import axes_of, noise_variance, refits
from pcatool.model.linear import Monitor
from pcatool.preparing.moments import Moments
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.robustness import ROBUST
from pcatool.solvers.auto import eigensolve_cost
from pcatool.solvers.decompose import matrix_of

SAMPLE_ROWS = 30_000  # more would hardly move a limit
_RUNS = 10
_LEAST_HELD_ROWS = 150
# In multiply-adds: what all the refits together may cost, which takes about a tenth of a second.
BUDGET = 3e9
_PASS_COST = 150
# A row's own pull is known from a formula while the components are at most this share of the
# table's shorter side, or while all that they can overfit is this share of Q's deviation.
_FEW_COMPONENTS, _LITTLE_OVERFIT = 0.05, 0.35
_NULL = 1e-12
_USUAL_TAIL = 0.005
# Beta gives way if this share of the rows passes its limit, and their quartiles are so much wider.
_TOLERATED, _WIDER = 2 * _USUAL_TAIL, 1.3
_ENOUGH_FOR_A_TAIL, _FEW_LONE_CELLS = 100, 3


class HeldOutStatistics(NamedTuple):
    t2: Array
    q: Array
    weights: Array


def scale_stretch(prepared: PreparedTable) -> float:
    """How much larger a row's squares would be if the columns' scales had not seen it."""
    scaling = prepared.scaling
    is_scaled = (scaling.scale != 1).any() and np.allclose(
        scaling.prepared_spread[scaling.varies], 1
    )
    return 1 + 2 / max(prepared.moments.rows - 4, 1) if is_scaled else 1.0


def held_out(prepared: PreparedTable, variances: Array) -> Iterator[HeldOutStatistics]:
    """Nothing where refits would be dear and a formula will do. `variances` are the whole fit's."""
    matrix = matrix_of(prepared)
    rows, side = matrix.rows, min(matrix.rows, matrix.size)
    cost = rows * matrix.size * (side / 2 + _PASS_COST) + 2 * eigensolve_cost(side)
    if _RUNS * cost <= BUDGET:
        return _by_refits(prepared, variances, cost)
    count = len(variances)
    overfit = count * np.sqrt(matrix.size / rows / (2 * (matrix.size - count)))
    if count <= _FEW_COMPONENTS * side or overfit <= _LITTLE_OVERFIT:
        return iter(())
    if matrix.is_wide and 8 * 6 * rows**2 <= matrix.job.workspace:
        gram = matrix.row_gram() * matrix.divisor**2
        return _by_gram(prepared, gram, variances, 2 * eigensolve_cost(rows))
    return _by_refits(prepared, variances, cost)


def _runs(positions: Array, cost: float) -> list[Array]:
    """As many of the ten as can be afforded at this `cost` each, evenly spread."""
    rows = len(positions)
    if rows < 2:
        return []
    runs = min(_RUNS, rows)
    wanted = min(runs, max(int(BUDGET / cost), -(-_LEAST_HELD_ROWS * runs // rows)))
    chosen = [(2 * index + 1) * runs // (2 * wanted) for index in range(wanted)]
    return [positions[index * rows // runs : (index + 1) * rows // runs] for index in chosen]


def _by_refits(
    prepared: PreparedTable, variances: Array, cost: float
) -> Iterator[HeldOutStatistics]:
    store = prepared.fitted
    weighed = store.map(lambda block: block.positions[block.weights_or_ones > 0])
    runs = _runs(np.concatenate(list(weighed)), cost)
    share = SAMPLE_ROWS / max(sum(map(len, runs)), 1)
    for rest, held in refits(prepared, (partial(_is_outside, run[0], run[-1]) for run in runs)):
        with suppress(PcaError):  # the other rows may differ by rounding alone
            distances = Statistics(rest.scaling, axes_of(rest, len(variances)))
            yield from held.map(partial(_measure_held_out, distances, variances, share))


def _t2(scores: Array, variances: Array) -> Array:
    """By the whole fit's variances, as new rows will be. Fewer rows may give fewer components."""
    found = scores.shape[1]
    return np.asarray(
        np.square(scores) @ (1 / variances[:found]) * (len(variances) / max(found, 1))
    )


def _is_outside(first: int, last: int, block: Block) -> Array:
    return (block.positions < first) | (block.positions > last)


def _measure_held_out(
    distances: Statistics, variances: Array, share: float, block: Block
) -> HeldOutStatistics:
    block = block.where(drawn_rows(block, share, 0))
    found = distances(block.values)
    return HeldOutStatistics(_t2(found.scores, variances), found.q, block.weights_or_ones)


def _by_gram(
    prepared: PreparedTable, gram: Array, variances: Array, cost: float
) -> Iterator[HeldOutStatistics]:
    """From the rows' weighted products with each other, so that no fit passes over the columns."""
    weights = np.concatenate(list(prepared.fitted.map(lambda block: block.weights_or_ones)))
    roots, stretch = np.sqrt(weights), scale_stretch(prepared)
    gram /= np.outer(*[np.where(roots > 0, roots, 1)] * 2)
    for run in _runs(np.flatnonzero(weights), cost):
        rest = weights.copy()
        rest[run] = 0
        is_rest = rest > 0
        if is_rest.sum() < 2:
            continue
        means = gram @ rest / rest.sum() * prepared.recipe.is_centred
        centred = gram - means - means[:, None] + means @ rest / rest.sum()
        across = centred[:, is_rest] * roots[is_rest]
        values, vectors = np.linalg.eigh(across[is_rest] * roots[is_rest, None])
        kept = np.flatnonzero(values > _NULL * values[-1])[::-1][: len(variances)]
        scores = across[run] @ (vectors[:, kept] / np.sqrt(values[kept]))
        t2 = _t2(scores, variances)
        q = np.maximum(centred.diagonal()[run] - squares(scores), 0)
        yield HeldOutStatistics(t2 * stretch, q * stretch, weights[run])


def measured(monitor: Monitor, prepared: PreparedTable) -> Monitor:
    """`monitor` with the shapes of T² and Q. It was fitted to `prepared`."""
    prepared.job.progress("measuring residuals")
    count, total = int(np.count_nonzero(monitor.variances)), prepared.scaling.total_variance
    has_q = count < prepared.scaling.varies.sum()
    # A plain fit of every component is seldom meant for judging rows, so it is spared the pass.
    if not prepared.has_rows or not (has_q or prepared.given[ROBUST]):
        return monitor
    share, store = SAMPLE_ROWS / prepared.moments.rows, prepared.fitted
    if not has_q:
        store = store.view(lambda block: block.where(drawn_rows(block, share, 0)))
    work = partial(
        _measure, Statistics(prepared.scaling, monitor), _LeaveOneOut.of(monitor, prepared), share
    )
    sums, own_t2, parts = zip(*store.map(work), strict=True)
    monitor = replace(
        monitor,
        residuals=list(Shape.of_powers(np.sum(sums, axis=0), total)),
        fitted_t2=_unless_beta(np.concatenate(own_t2), prepared, count),
        expects_moves=_expects_moves(prepared.moments),
    )
    if not (has_q or monitor.fitted_t2):
        return monitor
    refitted = list(held_out(prepared, monitor.variances[:count])) if has_q else []
    return _with_unseen(monitor, prepared, _stacked(refitted or list(parts)))


def _unless_beta(t2: Array, prepared: PreparedTable, count: int) -> Sequence[float]:
    """The shape of the fitted rows' T², if neither its tail nor its middle is a Gaussian's.

    A long tail alone may be of outliers, which must not raise their own limit.
    """
    if len(t2) < _ENOUGH_FOR_A_TAIL:
        return ()
    beta = partial(gaussian_t2, prepared.recipe, prepared.observations, count, is_new=False)
    usual, tolerated = beta(_USUAL_TAIL), _TOLERATED * len(t2)
    if np.count_nonzero(t2 > usual) <= tolerated + 3 * tolerated**0.5:
        return ()
    low, high = np.sort(t2)[[len(t2) // 4, 3 * len(t2) // 4]]
    if high <= low * (beta(0.25) / beta(0.75)) ** _WIDER:
        return ()
    shape = Shape.of(t2[t2 <= far_limit(t2, len(t2))]).as_squares()
    return list(shape) if shape.limit(_USUAL_TAIL) > usual else ()


def _expects_moves(moments: Moments) -> bool:
    """New rows enter empty columns as often as fitted rows are alone in one (Good and Turing)."""
    # A column's sum is its length if it has one cell that is not zero.
    is_lone = abs(abs(moments.mean) * moments.rows**0.5 - moments.size) < 1e-9 * moments.size
    return bool(is_lone.sum() > max(_USUAL_TAIL * moments.rows, _FEW_LONE_CELLS))


def _with_unseen(monitor: Monitor, prepared: PreparedTable, unseen: HeldOutStatistics) -> Monitor:
    t2, q, weights = unseen
    if not len(t2):  # the sample has no row with any weight
        return monitor
    # Outliers among the fitted rows say nothing of how far normal ones lie.
    rows, count = prepared.moments.rows, int(np.count_nonzero(monitor.variances))
    is_near = t2 <= far_limit(t2, len(t2))
    noise = noise_variance(monitor, prepared.scaling.total_variance, rows)
    is_near &= q <= far_limit(q, len(q), noise, rounding_floor(prepared.scaling))
    of_t2, of_q = (_foretold(values[is_near], weights[is_near]) for values in (t2, q))
    # F is exact where it holds, so it gives way only to a difference beyond chance.
    by_f = gaussian_t2(prepared.recipe, prepared.observations, count, _USUAL_TAIL, is_new=True)
    doubt = 5 * (1 + of_t2.skewness) * of_t2.deviation / _independent(t2[is_near]) ** 0.5
    is_f = abs(of_t2.limit(_USUAL_TAIL) - by_f) <= doubt or not of_t2.deviation
    is_f &= not monitor.fitted_t2
    return replace(monitor, unseen_t2=() if is_f else list(of_t2), unseen_q=list(of_q))


def _foretold(values: Array, weights: Array) -> Shape:
    """The shape of further values. It is a little wider, as that of a few is itself in doubt."""
    shape = Shape.of(values, weights).as_squares()
    return shape._replace(deviation=shape.deviation * (1 + 4 / len(values)))


def _independent(values: Array) -> float:
    """How many independent values these are worth, where each resembles the one before."""
    deviations = values - values.mean()
    likeness = max(deviations[1:] @ deviations[:-1], 0) / (deviations @ deviations or 1)
    return float(len(values) * (1 - likeness) / (1 + likeness))


def _stacked(parts: list[HeldOutStatistics]) -> HeldOutStatistics:
    t2, q, weights = map(np.concatenate, zip(*parts, strict=True))
    return HeldOutStatistics(t2[weights > 0], q[weights > 0], weights[weights > 0])


class _LeaveOneOut(NamedTuple):
    """Takes a row's own pull on the axes out of its T² and Q, as leaving it out would.

    Its score on an axis would be 1 + g times smaller, where g is its Q / rows over the axis's
    lead on the rest of the spectrum. That rest is taken to be noise (Marchenko and Pastur's law).
    """

    per_q: Array  # g for a Q of 1
    precisions: Array
    rows: int
    stretch: float  # of squared lengths, by a centre and a scale that did not see the row

    @classmethod
    def of(cls, monitor: Monitor, prepared: PreparedTable) -> _LeaveOneOut:
        scaling, rows = prepared.scaling, prepared.observations
        total = scaling.total_variance
        variances = np.where(monitor.variances > 0, monitor.variances / total, np.inf)
        per_row = max(1 - monitor.variances.sum() / total, 1e-30) / rows
        noise = noise_variance(monitor, total, rows) / total
        lead = np.maximum(variances - noise - per_row, per_row / rows)
        leads = (lead + np.sqrt(np.maximum(lead**2 - 4 * noise * per_row, 0))) / 2
        stretch = (rows / (rows - 1)) ** 2 if prepared.recipe.is_centred else 1.0
        stretch *= scale_stretch(prepared)
        return cls(1 / (leads * total * rows), 1 / (variances * total), rows, stretch)

    def __call__(self, found: Measures, weights: Array) -> HeldOutStatistics:
        own = np.square(found.scores)
        unseen = own / np.square(1 + np.outer(found.q * weights, self.per_q))
        # The variances would lose the row too.
        leverage = np.minimum(unseen @ self.precisions * weights / self.rows, 1 - 1 / self.rows)
        t2 = unseen @ self.precisions / (1 - leverage)
        q = np.where(found.q > 0, found.q + (own - unseen).sum(axis=1), 0)
        return HeldOutStatistics(t2 * self.stretch, q * self.stretch, weights)


def _measure(
    distances: Statistics, pull: _LeaveOneOut, share: float, block: Block
) -> tuple[Array, Array, HeldOutStatistics]:
    """The power sums of Q; and of a sample, T² as it is and both as if unseen."""
    found, weights = distances.quickly(block.values), block.weights_or_ones
    is_drawn = drawn_rows(block, share, 0) & (weights > 0)
    drawn = Measures(*(field[is_drawn] for field in found))
    sums = power_sums(found.q / distances.scaling.total_variance, block.weights)
    return sums, drawn.t2, pull(drawn, weights[is_drawn])
