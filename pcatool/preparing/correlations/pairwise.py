"""Pearson's correlations from the rows that have both cells, in one pass.

With Z the standardised rows (gaps as 0), K the flags of the known cells and W the weights, the sums
over each pair's rows are the products KᵀWK, ZᵀWK, (Z²)ᵀWK and ZᵀWZ. The result is that of R's
cor(use = "pairwise").

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.preparing.scaling import Scaling

_NO_VARIANCE = 1e-12  # of a sum of squares is what rounding can leave of it


class Pairs(NamedTuple):
    """Of each pair of features, over the rows that have both. The arrays are (p, p)."""

    counts: Array
    correlations: Array  # NaN where one of the two is constant in those rows
    covariances: Array  # of the scaled features


def pairwise(rows: Store, scaling: Scaling, are_frequencies: bool, ddof: int) -> Pairs:
    """r = Sxy / √(Sxx Syy), with Sxy = Σ w x y - Σ w x Σ w y / Σ w over the pair's own rows."""
    counts, mass, sums, squares, products = rows.fold(partial(_sums, scaling), operator.iadd)
    counts = mass if are_frequencies else counts
    with np.errstate(all="ignore"):
        own, shared = squares - sums**2 / mass, products - sums * sums.T / mass
        own[~(own > _NO_VARIANCE * squares)] = np.nan
        correlations = np.clip(shared / np.sqrt(own * own.T), -1, 1)
        return Pairs(counts, correlations, shared / mass * counts / (counts - ddof))


def _sums(scaling: Scaling, block: Block) -> Array:
    """KᵀK, KᵀWK, ZᵀWK, (Z²)ᵀWK and ZᵀWZ, shape (5, p, p)."""
    size = int(scaling.varies.sum())
    found = np.zeros((5, size, size))
    for piece in block.pieces():
        values, weights = scaling.dense(piece.values)[:, scaling.varies], piece.weights_or_ones
        gaps = np.isnan(values)
        values[gaps] = 0
        known = (~gaps & (weights > 0)[:, None]).astype(np.float64)
        weighted = values if piece.weights is None else values * weights[:, None]
        counts = known.T @ known
        found[0] += counts
        found[1] += counts if piece.weights is None else (known.T * weights) @ known
        found[2] += weighted.T @ known
        found[3] += (weighted * values).T @ known
        found[4] += weighted.T @ values
    return found
