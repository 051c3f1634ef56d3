"""Spearman's (1904) correlations: Pearson's, of ranks. Tied values share their mean rank.

A value's rank is the weight below it plus half its own, among the rows that have both cells, as in
R's cor(method = "spearman", use = "pairwise").

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

from itertools import combinations

import numpy as np

from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.preparing.correlations.crosstabs import crosstabs, distinct_values

# Up to so many values a feature, as on a scale from 0 to 10, cross-tables spare holding the rows.
_FEW_VALUES = 11
_BYTES_PER_CELL = 24


def spearman(rows: Store, features: Array) -> Array:
    """The correlation of each pair of `features`, in the order of np.triu_indices(p, 1)."""
    values = distinct_values(rows, features, _FEW_VALUES)
    if max(map(len, values)) <= _FEW_VALUES:
        return rank_correlations(crosstabs(rows, features, values).tables)
    rows.job.require_memory(
        _BYTES_PER_CELL * rows.rows * len(features),
        f"ranking {rows.rows:,} rows",
        "Leave out --correlation spearman",
    )
    parts = rows.map(lambda block: (block.dense.T[features], block.weights_or_ones))
    return _of_columns(*(np.concatenate(part, axis=-1) for part in zip(*parts, strict=True)))


def rank_correlations(tables: Array) -> Array:
    """Σ nᵢⱼ rᵢ sⱼ, (m,), for contingency tables n, (m, c, c), with standardised ranks r and s."""
    first, second = _standard_ranks(tables.sum(axis=2)), _standard_ranks(tables.sum(axis=1))
    return np.asarray(np.einsum("ma,mab,mb->m", first, tables, second))


def _standard_ranks(mass: Array) -> Array:
    """The ranks r of rising values with the weights w, (..., c), so that Σ w r = 0, Σ w r² = 1."""
    ranks = mass.cumsum(axis=-1) - (mass + mass.sum(axis=-1, keepdims=True)) / 2
    return np.asarray(ranks / np.sqrt((mass * ranks**2).sum(axis=-1, keepdims=True)))


def _of_columns(columns: Array, weights: Array) -> Array:
    """From the features as rows, (p, n). Only pairs whose gaps differ are ranked again."""
    known = ~np.isnan(columns)
    codes = [np.unique(column, return_inverse=True)[1].astype(np.int32) for column in columns]

    def ranks(feature: int, weights: Array) -> Array:
        return np.asarray(_standard_ranks(np.bincount(codes[feature], weights))[codes[feature]])

    ranked = np.empty(columns.shape)
    for feature, is_known in enumerate(known):
        ranked[feature] = ranks(feature, weights * is_known) * np.sqrt(weights * is_known)
    found, patterns = ranked @ ranked.T, [np.packbits(flags).tobytes() for flags in known]
    for first, second in combinations(range(len(columns)), 2) if not known.all() else ():
        if patterns[first] != patterns[second]:
            shared = weights * (known[first] & known[second])
            found[first, second] = (ranks(first, shared) * shared) @ ranks(second, shared)
    return np.asarray(found[np.triu_indices(len(columns), 1)])
