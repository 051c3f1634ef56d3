"""The optimiser behind the rotations: the axes on which loadings, shape (p, k), are simplest.

Axes are the unit columns of a (k, k) matrix. A step tilts each towards the others, by L-BFGS
(Nocedal 1980) that starts from each tilt's own curvature, as components differ in size.

Tests: tests/methods/interpret/test_rotation.py.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array

MOST_STEPS, _MOST_HALVINGS, _MEMORY, STARTS = 5000, 25, 16, 40
# In multiplications, so that a run is repeatable. The first is about a second's worth, after which
# no further start is tried. At the second a descent gives up.
_EFFORT, _MOST_EFFORT = 3e9, 1e11
_ROUGH, _FINE = 1e-4, 1e-10  # radians
_LONGEST_TILT, _SOFTEST = 0.5, 0.02  # they bound a step, and the curvature that is trusted
_ROUNDING, _MOST_FLAT_STEPS = 1e-14, 10  # so many steps that gain only rounding end a descent
_CACHED_CELLS = 1 << 15


class Point(NamedTuple):
    """A criterion's value and derivatives at some axes. The arrays are (k, k)."""

    axes: Array
    complexity: float  # the criterion, signed so that less is simpler
    slopes: Array  # of the complexity, for a tilt of the column's axis towards the row's
    curvatures: Array
    couplings: Array  # the mixed derivative with the opposite tilt


# From the loadings, some axes and a tilt of them.
Criterion = Callable[[Array, Array, Array], Point]


def varimax(loadings: Array, axes: Array, tilt: Array) -> Point:
    """Orthogonal axes that maximise Σⱼ (Σᵢ lᵢⱼ⁴ - (Σᵢ lᵢⱼ²)² / p). The tilt is Cayley's."""
    identity = np.eye(len(axes))
    axes = axes @ np.linalg.solve(identity - tilt / 2, identity + tilt / 2)
    gram, thirds, fourths = np.zeros((3, *axes.shape))
    for turned, squares in _pieces(loadings, axes):
        gram += turned.T @ turned
        thirds += turned.T @ (squares * turned)
        fourths += squares.T @ squares
    sums, count = gram.diagonal(), len(loadings)
    gaps = sums - sums[:, None]
    # Turning a pair by t adds (cosine (1 - cos 4t) - sine sin 4t) / 4 to the complexity.
    sine = 4 * (thirds - thirds.T - gaps * gram / count)
    own = fourths.diagonal()
    cosine = own + own[:, None] - 6 * fourths - (gaps**2 - 4 * gram**2) / count
    complexity = float(sums @ sums / count - own.sum())
    # Each pair's angle stands in the tilt twice.
    return Point(axes, complexity, -sine / 2, 2 * np.hypot(sine, cosine), 0 * sine)


def quartimin(loadings: Array, axes: Array, tilt: Array) -> Point:
    """Oblique axes that minimise Σᵢ Σⱼ≠ₘ lᵢⱼ² lᵢₘ² / 4, over the pattern l."""
    axes = axes + axes @ tilt
    axes /= np.linalg.norm(axes, axis=0)
    others, (pulls, fourths) = 1 - np.eye(len(axes)), np.zeros((2, *axes.shape))
    for pattern, squares in _pieces(loadings, np.linalg.inv(axes).T):
        pulls += (pattern * (squares @ others)).T @ pattern
        fourths += squares.T @ squares
    overlaps = (fourths * others).sum(axis=0)
    slopes = (overlaps * (axes.T @ axes) - pulls) * others
    # The second derivatives are those for uncorrelated axes, which is near enough to steer by.
    couplings = (overlaps + overlaps[:, None] + 2 * fourths) * others
    return Point(axes, float(overlaps.sum()) / 4, slopes, others @ fourths + overlaps, couplings)


def _pieces(loadings: Array, transform: Array) -> Iterator[tuple[Array, Array]]:
    """Transformed loadings and their squares, in runs that stay in the cache."""
    rows = _CACHED_CELLS // len(transform)
    for start in range(0, len(loadings), rows):
        piece = loadings[start : start + rows] @ transform
        yield piece, piece * piece


def simplest_axes(loadings: Array, criterion: Criterion, seed: int) -> Array | None:
    """The best from several starts, as there are local optima. None if it does not converge."""
    count, random = loadings.shape[1], np.random.default_rng(seed)
    step_effort = loadings.size * (count + 20) + 3e5
    descend = partial(_descend, loadings, criterion, min(MOST_STEPS, _MOST_EFFORT // step_effort))
    best, steps = descend(np.eye(count), _ROUGH)
    for _ in range(STARTS - 1):
        if steps * step_effort > _EFFORT:
            break
        other, more = descend(np.linalg.qr(random.normal(size=(count, count)))[0], _ROUGH)
        steps += more
        if other and (not best or other.complexity < best.complexity - 1e-7 * abs(best.complexity)):
            best = other
    best = best and descend(best.axes, _FINE)[0]
    return best.axes if best else None


def _descend(
    loadings: Array, criterion: Criterion, most_steps: float, axes: Array, tolerance: float
) -> tuple[Point | None, int]:
    """The local optimum from `axes`, or None if it is not reached; and the steps taken."""
    point, flat_steps = criterion(loadings, axes, 0 * axes), 0
    memory: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
    for step in range(1, int(most_steps)):
        tilt = _quasi_newton(point, memory)
        if abs(tilt).max() < tolerance or flat_steps == _MOST_FLAT_STEPS:
            return point, step
        tilt *= min(1, _LONGEST_TILT / np.linalg.norm(tilt, axis=0).max())
        rounding = _ROUNDING * abs(point.complexity)
        for _ in range(_MOST_HALVINGS):
            trial = criterion(loadings, point.axes, tilt)
            if trial.complexity <= point.complexity + rounding:
                break
            tilt /= 2
        flat_steps = flat_steps + 1 if trial.complexity >= point.complexity - rounding else 0
        if np.vdot(tilt, change := trial.slopes - point.slopes) > 0:
            memory.append((tilt, change))
        else:
            memory.clear()
        point = trial
    return None, int(most_steps)


def _quasi_newton(point: Point, memory: deque[tuple[Array, Array]]) -> Array:
    """The next tilt, by L-BFGS's two loops over the last tilts and their changes of slope."""
    tilt, shares = -point.slopes, []
    for moved, change in reversed(memory):
        shares.append(np.vdot(moved, tilt) / np.vdot(moved, change))
        tilt -= shares[-1] * change
    tilt = _by_curvature(point, tilt)
    if memory:  # the last step shows how far off the curvatures are
        moved, change = memory[-1]
        tilt *= np.vdot(moved, change) / np.vdot(change, _by_curvature(point, change))
    for (moved, change), share in zip(memory, reversed(shares), strict=True):
        tilt += (share - np.vdot(change, tilt) / np.vdot(moved, change)) * moved
    return tilt


def _by_curvature(point: Point, pull: Array) -> Array:
    """Newton's step for each pair of axes: closing their angle is stiff, turning both is not."""
    roots = np.sqrt(np.maximum(point.curvatures, 1e-200))
    pull, coupling = pull / roots, point.couplings / (roots * roots.T)
    closing = (pull + pull.T) / (1 + coupling)
    turning = (pull - pull.T) / np.maximum(abs(1 - coupling), _SOFTEST)
    return np.asarray((closing + turning) / 2 / roots)
