"""Finding the rows that lie far enough out to bend a fit or its limits.

Outliers hide each other in a fit that has seen them. So the search starts from the least outlying
rows of a sample, and takes back each row that a fit without it finds near enough.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block, drawn_rows
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.outliers.limits import SOUND_SHARE, far_chance, far_limit, gaussian_t2
from pcatool.methods.outliers.statistics import Measures, Statistics, rounding_floor, squares
from pcatool.methods.outliers.subsample import Subsample, draw_subsample
from pcatool.methods.resampling import are_among, axes_of, noise_variance, without_rows
from pcatool.methods.selection.rules import leading
from pcatool.model.linear import Monitor
from pcatool.preparing.fitting import narrowed
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import Rule

# From how many components some rows can have to how many of them to keep.
Counting = Callable[[int], int | Rule]
LEFT_OUT = "left out"  # a block's flags for such rows
_LEAST_ROWS = 8
_ROUNDS = 4
_SEED_COMPONENTS, _ROWS_PER_SEED_COMPONENT = 40, 10
_ROWS_PER_COMPONENT = 4
_SMALL_TRIAL = 200
_CALIBRATING_ROWS = 30_000
_SHOWN = 0.999  # a row shows if it lies beyond this share of the sound ones
# Rows in groups have a T² with under this share of a Gaussian's variance, or a gap of so many
# deviations among their scores, beyond what few rows leave by chance.
_FLAT, _GAP, _CHANCE_GAP = 0.25, 0.15, 50
# A cluster of at least this share of the rows may be one more group, within so many times the
# other groups' squared distance from their centre.
LEAST_GROUP, _GROUP_REACH = 0.08, 12
_STARTS = 48
_STEPS = 6
# The directions are sought among so many leading components, as well as among them all.
_FEWER = (3, 10)
_TINY = 1e-9


class _Fold(NamedTuple):
    """A fit to the sound rows outside one fold."""

    prepared: PreparedTable
    monitor: Monitor
    distances: Statistics
    noise: float  # the largest variance beyond the components
    slack: Array  # each column's, in prepared units
    step: float  # between the values of a usual column

    def far_limits(self, t2: Array, q: Array, rows: int) -> tuple[float, float]:
        fitted, count = self.prepared, len(self.monitor.variances)
        limit = far_limit(t2, rows, is_cautious=False)
        # Few rows tell little of the tail, and a Gaussian's is the lightest that is allowed for.
        for _ in range(2):
            chance = far_chance(float(np.mean(t2 > limit)), rows)
            least = gaussian_t2(fitted.recipe, fitted.moments.rows, count, chance, is_new=True)
            limit = far_limit(t2, rows, least=least, is_cautious=False)
        of_q = far_limit(q, rows, self.noise, rounding_floor(fitted.scaling))
        beyond = self.slack * np.maximum(1 - np.square(self.monitor.axes).sum(axis=1), 0)
        # Laurent and Massart's bound on what that much more Gaussian variance would add.
        odds = -math.log(far_chance(float(np.mean(q > of_q)), rows))
        extra = beyond.sum() + 2 * math.sqrt(odds) * np.linalg.norm(beyond) + odds * beyond.max()
        # Counts make Q rise in steps, and the gaps between those part no cluster from the rest.
        return limit, max(of_q + float(extra), odds / 2 * self.step**2)


def without_outliers(
    prepared: PreparedTable, counting: Counting, seed: int
) -> tuple[PreparedTable, int]:
    """`prepared`, to be fitted to the other rows; and how many components show the far ones."""
    prepared.job.progress("finding far rows")
    subsample = draw_subsample(prepared, seed)
    if subsample.rows < _LEAST_ROWS:
        return prepared, 0
    try:
        far, fold = _far_positions(prepared, subsample, counting, seed)
    except PcaError:  # most of the rows are all alike, so there is nothing to judge the others by
        return prepared, 0
    if not len(far):
        return prepared, 0
    needed = _count_that_shows(
        subsample.measured(fold.distances), are_among(subsample.positions, far), fold
    )
    prepared = narrowed(prepared, lambda store: without_rows(store, far))
    marked = prepared.table.store.view(
        lambda block: block.with_per_row(LEFT_OUT, are_among(block.positions, far))
    )
    return replace(prepared, table=prepared.table._replace(store=marked)), needed


def _far_positions(
    prepared: PreparedTable, subsample: Subsample, counting: Counting, seed: int
) -> tuple[Array, _Fold]:
    whole, rows = subsample.fitted_to(np.ones(subsample.rows, bool)), prepared.moments.rows
    count = min(max(subsample.rows // _ROWS_PER_SEED_COMPONENT, 3), _SEED_COMPONENTS)
    monitor = axes_of(whole, count)
    is_sound = _least_outlying(subsample, whole, monitor, seed)
    counting = _no_fewer_than_for(whole, monitor, counting)
    for _ in range(_ROUNDS):
        t2, q, fold = _cross_validated(subsample, is_sound, counting, seed)
        limits = fold.far_limits(t2, q, subsample.rows)
        was_sound, is_sound = is_sound, _are_near(t2, q, limits)
        if is_sound.all() or np.mean(is_sound != was_sound) < 0.005:
            break
    # Only the rows that may prove far are brought back, with a sample that places the limits.
    low = (float(np.quantile(t2[is_sound], 0.98)), float(np.quantile(q[is_sound], 0.98)))
    scores, _, rest, _ = subsample.measured(fold.distances)
    found = np.column_stack(
        [subsample.positions, t2, q, squares(scores) + rest, np.ones(subsample.rows)]
    )
    if subsample.rows < rows:
        work = partial(
            _suspects,
            fold.distances,
            fold.prepared.moments.rows,
            subsample.positions,
            low,
            _CALIBRATING_ROWS / rows,
        )
        found = np.concatenate([found, *prepared.fitted.map(work)])
    positions, t2, q, lengths, is_drawn = found.T
    limits = fold.far_limits(t2[is_drawn > 0], q[is_drawn > 0], rows)
    is_far = ~_are_near(t2, q, limits, rows)
    if is_far.sum() >= LEAST_GROUP * rows:
        sound = subsample.measured(fold.distances, ~is_far[: subsample.rows])
        is_far &= lengths > reach_of_groups(sound, fold.monitor.variances)
    return np.sort(positions[is_far]).astype(np.int64), fold


def _count_that_shows(found: Measures, is_far: Array, fold: _Fold) -> int:
    """With fewer components, some of the far rows would lie among the others."""
    parts = np.square(found.scores)
    t2 = np.cumsum(parts * fold.distances.precisions, axis=1)
    q = (found.q + parts.sum(axis=1))[:, None] - np.cumsum(parts, axis=1)
    is_out = [(x > np.quantile(x[~is_far], _SHOWN, axis=0))[is_far] for x in (t2, q)]
    shown = (is_out[0] | is_out[1]).sum(axis=0)
    return len(shown) + 1 - leading(shown[::-1] >= shown[-1])


def _are_near(t2: Array, q: Array, limits: tuple[float, float], rows: int | None = None) -> Array:
    """Within both limits, or not among the farthest that may be left out of `rows` rows."""
    farness = np.maximum(t2 / limits[0], q / limits[1])
    most = int((1 - SOUND_SHARE) * (rows or len(q)))
    return np.asarray(farness <= max(1, np.sort(farness)[-most - 1] if most < len(q) else 1))


def _no_fewer_than_for(whole: PreparedTable, monitor: Monitor, counting: Counting) -> Counting:
    """A component that the plain fit keeps and the search lacked would hide far rows in its Q."""
    rule = counting(whole.rank_limit)
    if not callable(rule):
        return counting
    least = min(rule(monitor.variances / whole.scaling.total_variance), len(monitor.variances))

    def at_least(most: int) -> int | Rule:
        own = counting(most)
        return (lambda shares: max(own(shares), min(least, most))) if callable(own) else own

    return at_least


def _least_outlying(
    subsample: Subsample, whole: PreparedTable, monitor: Monitor, seed: int
) -> Array:
    slack = subsample.slack(whole, whole_variance=True)
    found = subsample.measured(Statistics(whole.scaling, monitor))
    whitening = monitor.axes / np.sqrt(monitor.variances)
    white = found.scores / np.sqrt(monitor.variances)
    far = outlyingness(white, whitening.T @ (whitening * slack[:, None]), seed)
    if found.q.any():
        roots = np.sqrt(found.q / whole.scaling.total_variance)
        far = np.maximum(far, standardised(roots) * (roots > np.median(roots)))
    return np.asarray(np.argsort(np.argsort(far)) < math.ceil(SOUND_SHARE * subsample.rows))


def _cross_validated(
    subsample: Subsample, is_sound: Array, counting: Counting, seed: int
) -> tuple[Array, Array, _Fold]:
    """Every row's T² and Q by a fit that did not see it, so that all are judged alike."""
    folds = 8 if subsample.rows < _SMALL_TRIAL else 3
    order = np.lexsort([np.random.default_rng(seed).random(subsample.rows), is_sound])
    owners = np.argsort(order) % folds
    t2, q = np.empty((2, subsample.rows))
    count: int | Rule = 0
    for index in range(folds):
        is_held = owners == index
        prepared = subsample.fitted_to(is_sound & ~is_held)
        fold = _fit_fold(subsample, prepared, count or counting(prepared.rank_limit))
        count = len(fold.monitor.variances)
        found = subsample.measured(fold.distances, is_held)
        t2[is_held], q[is_held] = found.t2, _own_q(found, prepared.moments.rows)
    return t2, q, fold


def _fit_fold(subsample: Subsample, prepared: PreparedTable, count: int | Rule) -> _Fold:
    rows, scaling = prepared.moments.rows, prepared.scaling
    most = max(rows // _ROWS_PER_COMPONENT, 1)
    monitor = axes_of(
        prepared, (lambda shares: min(count(shares), most)) if callable(count) else min(count, most)
    )
    slack = subsample.slack(prepared)
    eased = replace(monitor, variances=monitor.variances + slack @ np.square(monitor.axes))
    noise = noise_variance(monitor, scaling.total_variance, rows)
    return _Fold(
        prepared, monitor, Statistics(scaling, eased), noise, slack, subsample.usual_step(prepared)
    )


def _own_q(found: Measures, fitted_rows: int) -> Array:
    """Q without what the error of the axes adds to it, which grows with a row's leverage."""
    return np.asarray(found.q / (1 + found.t2 / fitted_rows))


def _suspects(
    distances: Statistics,
    fitted_rows: int,
    tried: Array,
    low: tuple[float, float],
    share: float,
    block: Block,
) -> Array:
    """Position, T², Q, squared length and whether drawn, of rows that were not in the trial."""
    found = distances.quickly(block.values)
    t2, q = found.t2, _own_q(found, fitted_rows)
    is_drawn = drawn_rows(block, share, 1)
    keep = (is_drawn | (t2 > low[0]) | (q > low[1])) & ~are_among(block.positions, tried)
    if block.weights is not None:
        keep &= block.weights > 0
    lengths = squares(found.scores[keep]) + found.q[keep]
    return np.column_stack([block.positions[keep], t2[keep], q[keep], lengths, is_drawn[keep]])


def reach_of_groups(sound: Measures, variances: Array) -> float:
    """The squared distance within which a cluster is just one more of the table's groups."""
    white = sound.scores / np.sqrt(variances)
    gaussian = 2 * np.arange(1, len(variances) + 1)
    is_flat = np.cumsum(np.square(white), axis=1).var(axis=0) < _FLAT * gaussian
    tenth = len(white) // 10
    gaps = np.diff(np.sort(white, axis=0)[tenth : len(white) - tenth], axis=0).max(axis=0)
    grouped = np.flatnonzero(is_flat | (gaps > _GAP + _CHANCE_GAP / len(white)))
    if not len(grouped):
        return 0.0
    return float(_GROUP_REACH * variances[: grouped[-1] + 1].sum() + np.median(sound.q))


def outlyingness(white: Array, slack: Array, seed: int) -> Array:
    """`white` has rows x components of variance 1. `slack` is added to their robust covariance."""
    random, count = np.random.default_rng(seed), white.shape[1]
    found = np.zeros(len(white))
    for size in {count, *(fewer for fewer in _FEWER if fewer < count)}:
        rows = white[:, :size]
        starts = rows[random.choice(len(rows), min(_STARTS, len(rows)), replace=False)].T
        skewed, lines = _most_skewed(rows, starts)
        directions, lines = np.hstack([np.eye(size), skewed]), np.hstack([rows, lines])
        least = np.einsum("ij,ij->j", directions, slack[:size, :size] @ directions)
        found = np.maximum(found, standardised(lines.T.copy(), least).max(axis=0))
    return found


def standardised(lines: Array, slack: Array | float = 0.0) -> Array:
    """For each line of values, their distances from its median in robust deviations."""
    distances = abs(lines - np.median(lines, axis=-1, keepdims=True))
    variances = np.square(np.median(distances, axis=-1) / 0.6745) + slack
    return np.asarray(distances / (np.sqrt(variances)[..., None] + _TINY))


def _most_skewed(rows: Array, directions: Array) -> tuple[Array, Array]:
    """Directions, and the rows along them. A cluster skews the one that it lies in.

    Each row's own pull on a direction is taken off, or any row could be made to look far.
    """
    lines, own = rows @ directions, np.square(rows).sum(axis=1, keepdims=True)
    for _ in range(_STEPS):
        pulls = np.square(np.maximum(lines, 0))
        directions = rows.T @ pulls
        lengths = np.linalg.norm(directions, axis=0) + _TINY
        lines = (rows @ directions - own * pulls) / lengths
    return directions / lengths, lines
