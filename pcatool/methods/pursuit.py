"""How far out each row lies in the direction that shows it best (Stahel and Donoho)."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array

_STARTS = 48
_STEPS = 6
# The directions are sought among so many leading components, as well as among them all.
_FEWER = (3, 10)
_TINY = 1e-9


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
