"""The features behind the flagged rows: for each row that is drawn, and in sum over them all."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.methods.outliers.detector import Detector
from pcatool.results.figures.chart import largest
from pcatool.results.figures.points import Points

_MOST_FEATURES = 5
_LEAST_SHARE = 0.02  # of the largest


class Causes(NamedTuple):
    """Of m rows. The last four have the shape (m, up to 5), and begin with the worst feature."""

    rows: Array  # their numbers in the input
    is_by_q: Array
    features: Array  # -1 for one whose share is too small to list
    values: Array
    expected: Array
    shares: Array


class Tally(NamedTuple):
    """By feature, over every flagged row."""

    high: Array  # the rows in which it is the worst feature, and too high
    low: Array
    shares: Array  # its mean share of a row's statistic

    def leading(self, count: int) -> Array:
        found = largest(self.high + self.low + self.shares, count)
        return np.asarray(found[self.shares[found] > 0])


def causes_of(store: Store, detector: Detector, points: Points) -> tuple[Causes | None, Tally]:
    sums, found = np.zeros((3, len(detector.model.basis))), []
    are_drawn = np.isin(points.outliers + 1, points.numbers)
    of_block = partial(_of_block, detector, points.outliers, points.worst, are_drawn)
    for block_sums, causes in store.unlabelled().map(of_block) if points.flagged else ():
        sums += block_sums
        found += causes
    joined = Causes(*map(np.concatenate, zip(*found, strict=True))) if found else None
    return joined, Tally(sums[0], sums[1], sums[2] / max(points.flagged, 1))


def _of_block(
    detector: Detector, outliers: Array, worst: Array, are_drawn: Array, block: Block
) -> tuple[Array, list[Causes]]:
    places = np.searchsorted(outliers, block.positions).clip(max=len(outliers) - 1)
    width, found = block.values.shape[1], []
    sums = np.zeros((3, width))
    for piece in block.where(outliers[places] == block.positions).pieces(32):
        own = np.searchsorted(outliers, piece.positions)
        rows, first, kept = piece.dense, worst[own], are_drawn[own]
        is_by_q, expected, shares = _shares(detector, rows, first)
        is_high = (rows > expected)[np.arange(len(rows)), first]
        sums[:2] += [np.bincount(first[side], minlength=width) for side in (is_high, ~is_high)]
        sums[2] += shares.sum(axis=0)
        features = _strongest(shares[kept], first[kept])
        values, usual, parts = (
            np.take_along_axis(table[kept], features, 1) for table in (rows, expected, shares)
        )
        features[:, 1:][(parts <= _LEAST_SHARE * parts.max(axis=1)[:, None])[:, 1:]] = -1
        numbers = piece.positions[kept] + 1
        found.append(Causes(numbers, is_by_q[kept], features, values, usual, parts))
    return sums, found


def _shares(detector: Detector, rows: Array, worst: Array) -> tuple[Array, Array, Array]:
    """Whether Q is the higher against its limit, the expected cells, and each one's share."""
    scaling, limits, scores = detector.model.recipe.scaling, detector.limits, detector(rows)
    is_by_q = ~scaling.varies[worst] | (scores.q / limits.q > scores.t2 / limits.t2)
    contributions = detector.contributions(rows)
    # A negative share of T² holds the row back. One of Q only has its residual's sign.
    shares = np.where(is_by_q[:, None], abs(contributions), contributions.clip(0))
    totals = shares.sum(axis=1, keepdims=True)
    rebuilt = rows - detector.residuals(rows) * scaling.scale
    expected = np.where(is_by_q[:, None], rebuilt, scaling.center)
    return is_by_q, expected, shares / np.where(totals > 0, totals, 1)


def _strongest(shares: Array, first: Array) -> Array:
    """Each row's `first` feature, then those with the largest shares."""
    keys, count = -shares, min(_MOST_FEATURES, shares.shape[1])
    keys[np.arange(len(keys)), first] = -np.inf
    found = np.argpartition(keys, count - 1, axis=1)[:, :count]
    return np.take_along_axis(found, np.take_along_axis(keys, found, 1).argsort(axis=1), 1)
