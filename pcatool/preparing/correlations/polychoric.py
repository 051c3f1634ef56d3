"""Polychoric correlations: those of normal variables which, cut at thresholds, give the answers.

This is the two-step estimate (Olsson 1979). The thresholds come from each feature's own shares.
Then each pair's ρ = sin θ maximises Σ n ln P over the cells of its table, by Newton's method on all
the pairs at once. A cell's probability P is known at θ = 0 and ±π/2, and its derivative has a
closed form (Plackett 1954), which is integrated from the nearest of these.

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.preparing.correlations.crosstabs import Crosstabs
from pcatool.preparing.correlations.spearman import rank_correlations

MOST_VALUES = 10
_BEYOND = 30.0  # stands for an infinite threshold
_WIDEST_ANGLE, _WIDEST_START = math.asin(0.9999), 0.95
# Past this angle, integrating from 0 would lose the far cells to cancellation.
_NEAR_ANGLE = math.asin(0.7)
# With so many nodes, P is within 1e-8 of SciPy's for thresholds up to ±3.
_NEAR_NODES, _FAR_NODES = 12, 64
_TOLERANCE, _MOST_STEPS = 1e-7, 60
_TINY = 1e-290
_BATCH_CELLS = 1 << 15


class _Cuts(NamedTuple):
    """Where features are cut, with the two outer ends: both are (m, c + 1)."""

    shares: Array  # of the rows below the cut
    thresholds: Array

    def at(self, chosen: Array) -> _Cuts:
        return _Cuts(self.shares[chosen], self.thresholds[chosen])


def polychoric(counted: Crosstabs, row_weight: float) -> Array:
    """ρ of each pair of `counted`, shape (m,).

    An empty cell of a 2 x 2 table would make ρ ±1, so it counts as half a row of `row_weight`.
    """
    cuts, (first, second) = _cuts(counted.margins), np.triu_indices(len(counted.margins), 1)
    tables, is_binary = counted.tables, np.count_nonzero(counted.margins, axis=1) == 2
    fourfold = tables[:, :2, :2]
    are_both_binary = (is_binary[first] & is_binary[second])[:, None, None]
    fourfold[(fourfold == 0) & are_both_binary] = row_weight / 2
    batches = np.array_split(np.arange(len(tables)), tables.size // _BATCH_CELLS + 1)
    return np.concatenate(
        [_most_likely(tables[at], cuts.at(first[at]), cuts.at(second[at])) for at in batches]
    )


def information(margins: Array) -> Array:
    """What share of a normal variable's information on a small ρ each feature keeps, (p,).

    It is Σ (φ(lower threshold) - φ(upper threshold))² / share, over its values: 2/π for two even
    ones. Unrelated features i and j have an estimate of variance 1 / (n Iᵢ Iⱼ).
    """
    shares, thresholds = _cuts(margins)
    steps = np.diff(np.exp(-(thresholds**2) / 2)) / math.sqrt(2 * math.pi)
    return np.asarray((steps**2 / np.maximum(np.diff(shares), _TINY)).sum(axis=1))


def _cuts(margins: Array) -> _Cuts:
    from statistics import NormalDist

    below = np.pad(margins.cumsum(axis=1), ((0, 0), (1, 0)))
    shares, quantile = below / below[:, -1:], NormalDist().inv_cdf
    thresholds = [quantile(x) if 0 < x < 1 else (2 * x - 1) * _BEYOND for x in shares.flat]
    return _Cuts(shares, np.reshape(thresholds, shares.shape))


def _most_likely(tables: Array, rows: _Cuts, columns: _Cuts) -> Array:
    """ρ of each table, (m,). A step that would leave the bracket of the peak halves it instead."""
    angles = np.arcsin(rank_correlations(tables).clip(-_WIDEST_START, _WIDEST_START))
    low, high = np.full(len(tables), -_WIDEST_ANGLE), np.full(len(tables), _WIDEST_ANGLE)
    at = np.arange(len(tables))
    for _ in range(_MOST_STEPS):
        angle = angles[at]
        slope, curvature = _derivatives(tables[at], rows.at(at), columns.at(at), angle)
        low[at] = np.where(slope > 0, angle, low[at])
        high[at] = np.where(slope < 0, angle, high[at])
        newton = angle - slope / np.minimum(curvature, -_TINY)
        is_inside = (low[at] <= newton) & (newton <= high[at])
        angles[at] = np.where(is_inside, newton, (low[at] + high[at]) / 2)
        if not len(at := at[abs(angles[at] - angle) > _TOLERANCE]):
            break
    return np.asarray(np.sin(angles))


def _derivatives(tables: Array, rows: _Cuts, columns: _Cuts, angles: Array) -> tuple[Array, Array]:
    """The first two derivatives of Σ n ln P in θ, each (m,)."""
    h, k = rows.thresholds[:, :, None], columns.thresholds[:, None, :]
    sine, cosine = np.sin(angles)[:, None, None], np.cos(angles)[:, None, None]
    density = _density(h, k, angles[:, None, None])
    growth = h * k / cosine - (h * h + k * k - 2 * h * k * sine) * sine / cosine**3
    chances = _probabilities(rows, columns, angles)
    is_seen = (tables > 0) & (chances > _TINY)
    chances[~is_seen] = np.inf
    first, second = _by_cell(density) / chances, _by_cell(density * growth) / chances
    slope, curvature = ((tables * x).sum(axis=(1, 2)) for x in (first, second - first**2))
    # An angle at which a row cannot occur is too wide.
    is_too_wide = ((tables > 0) & ~is_seen).any(axis=(1, 2))
    return np.where(is_too_wide, -angles, slope), np.where(is_too_wide, 0, curvature)


def _probabilities(rows: _Cuts, columns: _Cuts, angles: Array) -> Array:
    """Each cell's probability, (m, c, c), at ρ = sin θ."""
    is_near, below = abs(angles) <= _NEAR_ANGLE, rows.shares[:, :, None]
    # At ρ = ±1 one variable is the other or its opposite, so a cell is where two stretches overlap.
    ends = np.where(angles[:, None] > 0, columns.shares, 1 - columns.shares)[:, None, :]
    starts, stops = (pick(ends[..., 1:], ends[..., :-1]) for pick in (np.minimum, np.maximum))
    overlaps = (np.minimum(below[:, 1:], stops) - np.maximum(below[:, :-1], starts)).clip(0)
    independent = np.diff(below, axis=1) * np.diff(columns.shares)[:, None, :]
    found = np.where(is_near[:, None, None], independent, overlaps)
    for chosen, nodes, power in ((is_near, _NEAR_NODES, 1), (~is_near, _FAR_NODES, 3)):
        if not chosen.any():
            continue
        angle = angles[chosen, None, None]
        origin = np.sign(angle) * (math.pi / 2 if power > 1 else 0)
        h, k = rows.thresholds[chosen, 1:-1, None], columns.thresholds[chosen, None, 1:-1]
        # The power crowds the nodes towards ±π/2, where the density falls steeply.
        integral = sum(
            weight * power * t ** (power - 1) * _density(h, k, origin + (angle - origin) * t**power)
            for t, weight in _quadrature(nodes)
        )
        found[chosen] += _by_cell(np.pad(integral * (angle - origin), ((0, 0), (1, 1), (1, 1))))
    return found


def _density(h: Array, k: Array, angle: Array) -> Array:
    """∂Φ₂(h, k; sin θ) / ∂θ = exp(-(h² + k² - 2hk sin θ) / 2cos²θ) / 2π, exact up to ±π/2."""
    side = np.where(angle < 0, -1, 1)
    exponent = (h - side * k) ** 2 / (2 * np.cos(angle) ** 2)
    exponent += h * k * (side / (1 + abs(np.sin(angle))))
    return np.asarray(np.exp(-np.minimum(exponent, 700)) / (2 * math.pi))


def _by_cell(corners: Array) -> Array:
    """From a cumulative function at the cells' corners, (m, c + 1, c + 1), to the cells."""
    return np.diff(np.diff(corners, axis=1), axis=2)


@cache
def _quadrature(count: int) -> list[tuple[float, float]]:
    """Gauss and Legendre's nodes and weights, from 0 to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return list(zip(((nodes + 1) / 2).tolist(), (weights / 2).tolist(), strict=True))
