"""Projection pursuit among the leading components: the least outlying rows, and groups of rows.

Outlyingness is that of Stahel (1981) and Donoho (1982), with which ROBPCA starts. Its directions
are those of greatest skewness (Loperfido 2018), as a cluster skews the one that it lies in.

Tests: tests/methods/outliers/test_rules.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.distributions import NORMAL_MAD
from pcatool.preparing.robustness import column_quantiles

LEAST_GROUP = 0.035  # of a sample, in which a group of 5% of the table may fall short
_STARTS, _STEPS = 48, 6
_FEWER = (2, 4, 8)  # directions are sought among so many leading components too, with less noise
# Tuned on benchmarks/outlier_rates.py. A cluster lies so many deviations from the rest, which the
# tail of one cloud does not. Groups are alike within a factor. One may be half of another.
_APART, _ALIKE, _SHARED = 4.8, 2.2, 0.6
_PRIOR_ROWS, _OPPOSITE, _EXPLAINED = 3, -0.8, 0.7
_TINY = 1e-9


class Projections:
    """The rows along many directions. `white` (n, r) has scores of variance 1.

    `slack` (r, r) is added to their covariance wherever that is measured on a part of the rows.
    `outlyingness` (n,) is each row's greatest distance from the median, in robust deviations.
    """

    def __init__(self, white: Array, slack: Array, seed: int) -> None:
        self.white, self.slack = white, slack
        random, (rows, count) = np.random.default_rng(seed), white.shape
        directions, lines = [np.eye(count)], [white]
        for size in sorted({count, *(fewer for fewer in _FEWER if fewer < count)}):
            some = white * (np.arange(count) < size)
            line = some @ some[random.permutation(rows)[:_STARTS]].T
            for _ in range(_STEPS):
                direction, line = _regressed(some, np.square(np.maximum(line, 0)))
            directions, lines = [*directions, direction], [*lines, line]
        self.lines = np.hstack(lines)
        slacks = self._slack_along(np.hstack(directions))
        self.outlyingness = abs(robust_scores(self.lines, slacks)).max(axis=1)

    def _slack_along(self, directions: Array) -> Array:
        return np.asarray((directions * (self.slack @ directions)).sum(axis=0))

    def groups(self, is_suspect: Array) -> list[Array]:
        """The rows of each cluster that has another beside it, about as clearly apart.

        One far cluster splits a table in one way. Three groups split it in three, not all on one
        line as wild cells of both signs do; and, unlike chance clumps, hold most near suspects.
        """
        starts = self.white[is_suspect][:: is_suspect.sum() // _STARTS + 1]
        lines = np.hstack([self.lines, self.white @ starts.T])
        sides = lines > column_quantiles(lines, 1 - LEAST_GROUP / 2) / 2
        others = np.maximum(1 - (1 + np.square(self.white).sum(axis=1)) / len(sides), 0.2)
        for _ in range(_STEPS):  # two means, along Fisher's discriminant
            directions, lines = _regressed(self.white, sides - sides.mean(axis=0))
            lines /= others[:, None]  # 1 less the leverage, which makes them leave-one-out values
            means = [_mean(lines, side) for side in (sides, ~sides)]
            sides = lines > (means[0] + means[1]) / 2
        sides ^= sides.mean(axis=0) > 0.5
        sizes = sides.sum(axis=0)
        own, rest = (_mean(lines**2, side) - _mean(lines, side) ** 2 for side in (sides, ~sides))
        # A handful of rows tells its own variance badly, so that is shrunk towards the others'.
        spread = rest + np.maximum(own - rest, 0) * sizes / (sizes + _PRIOR_ROWS)
        apart = (means[0] - means[1]) / np.sqrt(spread + self._slack_along(directions) + _TINY)
        at = np.flatnonzero((apart > _APART) & (sizes >= max(LEAST_GROUP * len(sides), 2)))
        sides, apart, directions = sides.T[at], apart[at], directions[:, at]
        shared = 1.0 * sides @ sides.T / sizes[at]
        is_pair = (np.minimum(shared, shared.T) < _SHARED) & (directions.T @ directions > _OPPOSITE)
        is_pair &= abs(np.log(apart / apart[:, None])) < np.log(_ALIKE)
        groups = list(sides[is_pair.any(axis=1)])
        is_near = is_suspect & (self.outlyingness < _ALIKE * farthest(groups, self.outlyingness, 0))
        return groups if (is_near & np.any(groups, 0)).sum() >= _EXPLAINED * is_near.sum() else []


def farthest(groups: list[Array], distances: Array, least: Array | float) -> Array:
    """The greatest of `least` and the groups' median `distances`."""
    medians = np.array([column_quantiles(distances[group]) for group in groups])
    return np.asarray(np.maximum(least, medians.max(axis=0, initial=0)))


def robust_scores(lines: Array, slack: Array | float = 0.0) -> Array:
    """(x - median) / √(MAD² + `slack`), for each column of `lines`."""
    offsets = lines - column_quantiles(lines)
    variances = np.square(column_quantiles(abs(offsets)) / NORMAL_MAD) + slack
    return np.asarray(offsets / (np.sqrt(variances) + _TINY))


def _regressed(white: Array, targets: Array) -> tuple[Array, Array]:
    """The unit directions (r, d) that best predict `targets` (n, d), and the rows along them.

    Each row's own pull is taken off, or any row could be made to look far.
    """
    directions = white.T @ targets
    lengths, lines = np.linalg.norm(directions, axis=0) + _TINY, white @ directions
    lines -= np.square(white).sum(axis=1, keepdims=True) * targets
    return directions / lengths, np.divide(lines, lengths, out=lines)


def _mean(lines: Array, chosen: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", lines, chosen) / np.maximum(chosen.sum(axis=0), 1))
