"""The moments and the Gram matrix XᵀX of a tall table, in one pass where they would take two.

X is taken about an origin near its mean, as subtracting the means afterwards would cancel.

Tests: tests/preparing/test_gram.py.
"""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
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

# Up to this width the solvers form the Gram matrix for any k. In a table of fewer cells a second
# pass costs too little to matter.
_WIDEST, _LEAST_CELLS = 700, 1 << 20
# From this size on, the products are most of the work, and float32 halves them.
FLOAT32_CELLS = 1 << 24
# Between these sizes, float32 holds the sum of a block's squares.
FLOAT32_RANGE = 1e-12, 1e12
# Past this share of the features, correcting the subspace costs more than float32 saves.
_WIDEST_SUBSPACE = 0.4
_SUMMED_IN_FLOAT32 = 16  # rows, which leaves a column's sum of squares right to seven digits


class _Sums(NamedTuple):
    rows: int
    totals: Array
    squares: Array
    gram: Array
    low: Array
    high: Array


def subspace_size(count: int, width: int) -> int:
    """How many vectors to find in float32, with spare ones, for `count`; 0 if it does not pay."""
    size = count + max(8, count // 8)
    return size if size <= _WIDEST_SUBSPACE * width else 0


def measure_with_gram(store: Store, rough_count: int | None = None) -> Moments:
    """The moments, with the Gram matrix if the table is tall, dense and without gaps or weights.

    With `rough_count`, only so many components are wanted. The Gram matrix of a large float32 table
    may then be formed in float32, for solvers/mixed.py to correct.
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
    is_large = first.values.dtype == np.float32 and store.cells >= FLOAT32_CELLS
    is_rough = bool(is_large and rough_count and subspace_size(rough_count, len(origin)))
    origin = origin.astype(np.float32) if is_rough else origin
    with np.errstate(all="ignore"):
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
        squares = gram.diagonal() if kind == np.float64 else _sums_of_squares(rows)
    return _Sums(len(rows), totals.astype(np.float64), squares.copy(), gram, low, high)


def _sums_of_squares(rows: Array) -> Array:
    """Where the cells take few values, a long sum in float32 rounds the same way at each step."""
    even = len(rows) // _SUMMED_IN_FLOAT32 * _SUMMED_IN_FLOAT32
    runs = rows[:even].reshape(-1, _SUMMED_IN_FLOAT32, rows.shape[1])
    parts = np.concatenate([np.einsum("ijk,ijk->ik", runs, runs), np.square(rows[even:])])
    return np.asarray(parts.sum(axis=0, dtype=np.float64))


def _added(first: _Sums, second: _Sums) -> _Sums:
    """The sums of both. It overwrites the Gram matrix of `first`."""
    gram = first.gram.astype(np.float64, copy=False)
    return _Sums(
        first.rows + second.rows,
        first.totals + second.totals,
        first.squares + second.squares,
        np.add(gram, second.gram, out=gram),
        np.fmin(first.low, second.low),
        np.fmax(first.high, second.high),
    )


def _moments(sums: _Sums, origin: Array) -> Moments | None:
    """None where gaps, magnitudes or an origin far from the mean have cost digits."""
    rows, totals, squares, gram, low, high = sums
    is_rough = origin.dtype == np.float32
    least, most = FLOAT32_RANGE if is_rough else (1 / MODERATE, MODERATE / 2)
    offset = totals / rows
    root_sum_squares = np.sqrt(squares - totals * offset)
    spread, largest = root_sum_squares / np.sqrt(rows), np.maximum(high, -low)
    is_near = abs(offset) <= SQUARE_REACH * spread
    # The solvers take other spreads in units of their own, which this product is not in.
    is_moderate = ((spread > least) | (low == high)) & (largest < most)
    if not (is_near & is_moderate & np.isfinite(root_sum_squares)).all():
        return None
    found = Moments.of_whole_rows(
        rows, origin.astype(np.float64), offset, root_sum_squares, low, high
    )
    return found._replace(gram=GramMatrix(gram.astype(np.float64, copy=False), is_rough))
