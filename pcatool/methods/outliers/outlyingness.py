"""Projection pursuit among the leading components: the least outlying rows, and groups of rows.

Outlyingness is that of Stahel (1981) and Donoho (1982), with which ROBPCA starts. Its directions
are those of greatest skewness (Loperfido 2018), as a cluster skews the one that it lies in.

Tests: tests/methods/outliers/test_rules.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.distributions import NORMAL_MAD

LEAST_GROUP = 0.035  # of a sample, in which a group of 5% of the table may fall short
_STARTS, _STEPS = 48, 6
_FEWER = (2, 4, 8)  # directions are sought among so many leading components too, with less noise
# A cluster lies so many deviations from the rest, which the tail of one cloud does not, with at
# most this share of its size in the middle third. Groups are alike within a factor, and share few.
_APART, _BETWEEN, _ALIKE, _SHARED = 4.8, 0.45, 2.2, 0.2
_TINY = 1e-9


class Projections:
    """The rows along many directions. `white` (n, r) has scores of variance 1.

    `slack` (r, r) is added to their covariance wherever that is measured on a part of the rows.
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
        self.directions, self.lines = np.hstack(directions), np.hstack(lines)

    def outlyingness(self) -> Array:
        """Each row's greatest distance from the median, in robust deviations, shape (n,)."""
        slack = np.einsum("ij,ij->j", self.directions, self.slack @ self.directions)
        return np.asarray(abs(robust_scores(self.lines, slack)).max(axis=1))

    def groups(self, is_suspect: Array) -> list[Array]:
        """The rows of each cluster that has another beside it, about as clearly apart.

        One far cluster splits a table in one way only. Three groups split it in three.
        """
        starts = self.white[is_suspect][:: is_suspect.sum() // _STARTS + 1]
        lines = np.hstack([self.lines, self.white @ starts.T])
        sides = lines > np.quantile(lines, 1 - LEAST_GROUP / 2, axis=0) / 2
        others = np.maximum(1 - (1 + np.square(self.white).sum(axis=1)) / len(sides), 0.2)
        for _ in range(_STEPS):  # two means, along Fisher's discriminant
            directions, lines = _regressed(self.white, sides - sides.mean(axis=0))
            lines /= others[:, None]  # 1 less the leverage, which makes them leave-one-out values
            means = [_mean(lines, side) for side in (sides, ~sides)]
            sides = (offsets := lines - (means[0] + means[1]) / 2) > 0
        spread = np.maximum(*(_mean(lines**2, s) - _mean(lines, s) ** 2 for s in (sides, ~sides)))
        distance = means[0] - means[1]
        apart = distance / np.sqrt(spread + (directions * (self.slack @ directions)).sum(0) + _TINY)
        sides ^= sides.mean(axis=0) > 0.5
        sizes, between = sides.sum(axis=0), (abs(offsets) < distance / 6).sum(axis=0)
        is_clear = (apart > _APART) & (between <= _BETWEEN * sizes)
        is_clear &= sizes >= max(LEAST_GROUP * len(sides), 2)
        sides, apart = sides.T[is_clear], apart[is_clear]
        is_alike = abs(np.log(apart / apart[:, None])) < np.log(_ALIKE)
        shared = 1.0 * sides @ sides.T / sizes[is_clear]
        return list(sides[(is_alike & (np.maximum(shared, shared.T) < _SHARED)).any(axis=1)])


def robust_scores(lines: Array, slack: Array | float = 0.0) -> Array:
    """(x - median) / √(MAD² + `slack`), for each column of `lines`."""
    offsets = lines - np.median(lines, axis=0)
    variances = np.square(np.median(abs(offsets), axis=0) / NORMAL_MAD) + slack
    return np.asarray(offsets / (np.sqrt(variances) + _TINY))


def _regressed(white: Array, targets: Array) -> tuple[Array, Array]:
    """The unit directions (r, d) that best predict `targets` (n, d), and the rows along them.

    Each row's own pull is taken off, or any row could be made to look far.
    """
    directions = white.T @ targets
    lengths = np.linalg.norm(directions, axis=0) + _TINY
    own = np.square(white).sum(axis=1, keepdims=True)
    return directions / lengths, (white @ directions - own * targets) / lengths


def _mean(lines: Array, chosen: Array) -> Array:
    return np.asarray((lines * chosen).sum(axis=0) / np.maximum(chosen.sum(axis=0), 1))
