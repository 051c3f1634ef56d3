"""The moments and the Gram matrix XᵀX of a tall table, in one pass where they would take two.

X is taken about an origin near its mean, as subtracting the means afterwards would cancel.

Tests: tests/preparing/test_gram.py.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block, drawn_rows
from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.preparing.moments import (
    MODERATE,
    GramMatrix,
    Moments,
    extremes,
    measure,
    measure_block,
)
from pcatool.preparing.scaling import SQUARE_REACH

# Up to this width the solvers square a table for any k. A smaller table has no pass to spare.
_WIDEST, _LEAST_CELLS = 700, 1 << 20
# From this size on, the products are most of the work, and float32 halves them.
_FLOAT32_WIDTH, _FLOAT32_CELLS = 128, 1 << 24
CHECKED_SHARE, _LEAST_CHECKED_SHARE = 1 / 16, 1 / 128
_COMPONENT_ERROR, _LATER_ERROR, _COLUMN_ERROR = 2e-7, 1e-6, 5e-7
_WILD = 4  # times the usual mean square


class _Sums(NamedTuple):
    rows: int
    totals: Array
    gram: Array
    low: Array
    high: Array
    checked_rows: int = 0  # were squared in float64 as well as in float32
    error: Array | float = 0.0  # of those rows' share of `gram`


def measure_with_gram(store: Store, rough_count: int | None = None) -> Moments:
    """Where the table does not lend itself, the moments come without a cross-product.

    `rough_count`: only so many leading variances are wanted, in the columns' own units, and a
    large float32 table may be squared in float32 if that leaves them right to seven digits.
    """
    store = store.unlabelled()
    is_plain = not (store.sparse or store.has_bytes or store.by_columns or store.remote_parts)
    if not is_plain or not _LEAST_CELLS <= store.cells <= _WIDEST * store.rows:
        return measure(store)
    first = next(store.serial().map(lambda block: block))
    opening = measure_block(first)
    if opening.rows_with_gaps or first.weights is not None or not first.rows:
        return measure(store)
    is_near_zero = (abs(opening.mean) <= opening.root_sum_squares / np.sqrt(first.rows)).all()
    origin = np.zeros(len(opening.mean)) if is_near_zero else opening.mean
    is_large = len(origin) >= _FLOAT32_WIDTH and store.cells >= _FLOAT32_CELLS
    with np.errstate(all="ignore"):
        if rough_count and is_large and first.values.dtype == np.float32:
            narrow = origin.astype(np.float32)
            usual = opening.root_sum_squares**2 / first.rows + (opening.mean - origin) ** 2
            # A column that happens to be quiet in the first block is measured by the others.
            most = _WILD * (usual + np.sort(usual)[len(usual) // 2])
            sums = store.fold(partial(_checked_sums, narrow, most), _added)
            found = _moments(sums, narrow.astype(np.float64))
            if found and (resolved := _resolved(sums, rough_count)):
                return found._replace(gram=GramMatrix(sums.gram, resolved))
        found = _moments(store.fold(partial(_sums, origin), _added), origin)
    return found or measure(store)


def _sums(origin: Array, block: Block) -> _Sums:
    """In the type of `origin`, unless the block's own is wider."""
    values = block.dense
    low, high = extremes(values)
    with np.errstate(all="ignore"):
        kind = np.result_type(values, origin)
        rows = values - origin if origin.any() else values.astype(kind, copy=False)
        totals, gram = np.ones(len(rows), kind) @ rows, rows.T @ rows
    return _Sums(len(rows), totals.astype(np.float64), gram, low, high)


def _checked_sums(origin: Array, most: Array, block: Block) -> _Sums:
    """In float64 if a mean square is over `most`: no sample tells how wild rows round."""
    sums = _sums(origin, block)
    if block.start and not drawn_rows(block, CHECKED_SHARE, 0)[:1].any():
        is_usual = (sums.gram.diagonal() <= most * block.rows).all()
        return sums if is_usual else _sums(origin.astype(np.float64), block)
    exact = _sums(origin.astype(np.float64), block)
    with np.errstate(all="ignore"):
        return exact._replace(checked_rows=exact.rows, error=sums.gram - exact.gram)


def _added(first: _Sums, second: _Sums) -> _Sums:
    """Into `first`, which is in float64: the first block is always checked."""
    return _Sums(
        first.rows + second.rows,
        first.totals + second.totals,
        np.add(first.gram, second.gram, out=first.gram),
        np.fmin(first.low, second.low),
        np.fmax(first.high, second.high),
        first.checked_rows + second.checked_rows,
        first.error + second.error if second.checked_rows else first.error,
    )


def _moments(sums: _Sums, origin: Array) -> Moments | None:
    """None where gaps, magnitudes or an origin far from the mean have cost digits."""
    rows, totals, gram, low, high = sums[:5]
    offset = totals / rows
    root_sum_squares = np.sqrt(gram.diagonal() - totals * offset)
    spread, largest = root_sum_squares / np.sqrt(rows), np.maximum(high, -low)
    is_near = abs(offset) <= SQUARE_REACH * spread
    # The solvers take other spreads in units of their own, which this product is not in.
    is_moderate = ((spread > 1 / MODERATE) | (low == high)) & (largest < MODERATE / 2)
    if not (is_near & is_moderate & np.isfinite(root_sum_squares)).all():
        return None
    present = np.full(len(origin), rows)
    return Moments(
        rows,
        0,
        rows,
        present,
        present * 1.0,
        origin,
        offset,
        root_sum_squares,
        low,
        high,
        GramMatrix(gram),
    )


def _resolved(sums: _Sums, count: int) -> int:
    """How many leading variances are accurate; 0 unless `count` and the next one are, amply.

    The checked rows' error is taken for that of all rows, as if none of it cancelled.
    """
    centred = sums.gram - np.outer(sums.totals, sums.totals / sums.rows)
    error = np.asarray(sums.error) * (sums.rows / sums.checked_rows)
    is_told = sums.checked_rows >= _LEAST_CHECKED_SHARE * sums.rows
    if not (is_told and (abs(error.diagonal()) <= _COLUMN_ERROR * centred.diagonal()).all()):
        return 0
    values, vectors = np.linalg.eigh(centred)
    errors = (abs(((error @ vectors) * vectors).sum(axis=0)) / values)[::-1]
    is_accurate = (errors <= _LATER_ERROR) & (values[::-1] > 0)
    if not (is_accurate & (errors <= _COMPONENT_ERROR))[: count + 1].all():
        return 0
    return int(np.append(is_accurate, False).argmin())
