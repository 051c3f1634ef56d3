"""The contingency table of every pair of features that have a few values each.

They are the blocks of the Burt matrix GᵀWG, where G has an indicator for each value of each
feature. A gap has no indicator, so each table is of the rows that have both cells.

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import DENSE_PIECE_CELLS, Array, to_dense

_BYTES_PER_CELL = 24  # of the Burt matrix: the total, a block's share, and the pairs' tables


class Crosstabs(NamedTuple):
    """With c the most values that a feature has. Those that have fewer end in zeros."""

    margins: Array  # the weight of each feature's values, (p, c)
    tables: Array  # of the pairs in the order of np.triu_indices(p, 1), (p (p - 1) / 2, c, c)


def distinct_values(rows: Store, features: Array, most: int) -> list[Array]:
    """Each feature's values, rising, in the rows that have weight; no more than `most` + 1."""

    def of_block(block: Block) -> list[Array]:
        found = [np.empty(0)] * len(features)
        for piece in block.pieces():
            values = to_dense(piece.values)[piece.weights_or_ones > 0][:, features]
            rising = np.sort(values.T.astype(np.float64, order="C"))
            is_new = ~np.isnan(rising)
            is_new[:, 1:] &= rising[:, 1:] > rising[:, :-1]
            found = merged(found, list(map(np.extract, is_new, rising)))
        return found

    def merged(first: list[Array], second: list[Array]) -> list[Array]:
        return [
            np.array(sorted({*a.tolist(), *b[: most + 1].tolist()})[: most + 1])
            for a, b in zip(first, second, strict=True)
        ]

    return rows.fold(of_block, merged)


def crosstabs(rows: Store, features: Array, values: list[Array]) -> Crosstabs:
    size, most = len(values), max(map(len, values))
    rows.job.require_memory(
        _BYTES_PER_CELL * (size * most) ** 2,
        f"the cross-tables of {size:,} features",
        "Pick fewer with -c",
    )
    padded = np.full((size, most), np.nan)
    for row, known in zip(padded, values, strict=True):
        row[: len(known)] = known
    burt = rows.fold(partial(_burt_matrix, features, padded), operator.iadd)
    first, second = np.triu_indices(size, 1)
    tables = burt.reshape(size, most, size, most)[first, :, second]
    return Crosstabs(burt.diagonal().reshape(size, most).copy(), tables)


def _burt_matrix(features: Array, values: Array, block: Block) -> Array:
    """GᵀWG of one block, (p c, p c), for the features' `values`, (p, c)."""
    found = np.zeros((values.size, values.size))
    for piece in block.cut(max(DENSE_PIECE_CELLS // values.size, 256)):
        flags = piece.dense.T[features][:, None, :] == values[:, :, None]
        # Whole counts are exact in float32.
        indicators = flags.reshape(values.size, piece.rows).astype(np.float32)
        if piece.weights is not None:
            indicators = indicators * np.sqrt(piece.weights)
        found += indicators @ indicators.T
    return found
