"""The subsample of rows on which the robust search makes its fits, and its robust scaling.

Tests: tests/methods/outliers/test_rules.py.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.data.block import POSITION, Block, drawn_rows, stack_blocks
from pcatool.data.store.local import LocalStore
from pcatool.data.values import Array, Values, is_sparse, pick_columns, to_dense
from pcatool.errors import PcaError
from pcatool.methods.distributions import NORMAL_MAD
from pcatool.methods.resampling import refits
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling_rules import FREQUENCIES

_CELLS, _LEAST_ROWS, _MOST_ROWS = 300_000, 400, 3000  # about a tenth of a second's search
_COPIES = 4  # of the subsample, that are in memory at once
_COLUMNS_AT_ONCE, _SKEWED_COLUMNS = 4096, 200


class Subsample:
    """Its rows have no weights, which do not make a row an outlier; frequencies repeat them.

    A column of counts, or of 0 and 1, can lose all its variance with a few rows. So every column
    is allowed a deviation of half its step, or each of its other values would be an outlier.
    `slack`, shape (p,), has that as a variance, in prepared units.
    """

    def __init__(self, prepared: PreparedTable, seed: int) -> None:
        store, plain = prepared.fitted, prepared.scaling
        per_row = max(store.cells / store.rows, 1)
        wanted = min(max(_CELLS / per_row, _LEAST_ROWS), _MOST_ROWS)
        wanted = min(wanted, prepared.job.workspace / (8 * _COPIES * per_row))
        draw = partial(_drawn, wanted / prepared.observations, FREQUENCIES in prepared.given, seed)
        drawn = stack_blocks(list(store.map(draw)))
        self.rows, self.positions, self.values = drawn.rows, drawn.positions, drawn.values
        block = Block(drawn.values)
        self._table = replace(prepared, fitted=LocalStore(prepared.job, [block], block.nbytes * 2))
        mads, steps, self.wildest = _robust_columns(drawn.values)
        # A column that is constant here has few other cells, and none is larger than this.
        steps = np.where(np.isfinite(steps), steps, plain.spread * prepared.moments.rows**0.5)
        # The MAD scales it, as a standard deviation that has seen wild cells hides them.
        is_scaled = plain.varies & (plain.scale != 1).any()
        self._scale = np.where(is_scaled, np.maximum(mads, steps / 2), 1)
        # A value that under one row in 64 has is no step of its column.
        self.slack = np.square(np.minimum(steps / 2, 4 * plain.spread) / self._scale)

    def refit(self, part: Array) -> PreparedTable:
        """Centred on the rows that are true in `part`."""
        for again, _ in refits(self._table, [lambda block: part[block.positions]]):
            # A trace of spread keeps a column from being set aside as constant.
            spread = np.maximum(again.scaling.spread, 1e-8 * self._scale * np.sqrt(self.slack))
            scaling = replace(again.scaling, spread=spread, scale=self._scale)
            return replace(again, recipe=replace(again.recipe, scaling=scaling))
        raise PcaError("these rows have no variance.")

    def skewness(self, part: Array, fitted: PreparedTable) -> float:
        """Of those rows' cells, pooled over the columns that vary most in `fitted`."""
        columns = np.sort(np.argsort(-fitted.scaling.prepared_spread)[:_SKEWED_COLUMNS])
        cells = to_dense(pick_columns(self.values[part], columns)) / self._scale[columns]
        cells -= cells.mean(axis=0)
        squares = np.square(cells := cells / (abs(cells).max() or 1))
        return float((squares * cells).mean(axis=0).sum() / ((squares.mean(0) ** 1.5).sum() or 1))


def _drawn(share: float, are_frequencies: bool, seed: int, block: Block) -> Block:
    """About `share` of the observations. Those of a frequency are drawn at even steps."""
    weights = block.weights_or_ones
    if are_frequencies:
        ends = np.cumsum(np.append(0, weights)) * min(share, 1) + 0.5
        rows = np.repeat(np.arange(block.rows), np.diff(ends.astype(int)))
    else:
        rows = np.flatnonzero(drawn_rows(block, share, seed) & (weights > 0))
    return Block(block.values[rows], per_row={POSITION: block.positions[rows]})


def _robust_columns(values: Values) -> tuple[Array, Array, Array]:
    """Each column's MAD and least step from its median, (p,); each row's largest robust z, (n,)."""
    rows, width = values.shape
    mads, steps, full = np.zeros(width), np.full(width, np.inf), np.arange(width)
    wildest = np.zeros(rows)
    if is_sparse(values):  # most of its columns have the median 0
        columns, cells = values.indices[values.data != 0], values.data[values.data != 0]
        np.minimum.at(steps, columns, abs(cells.astype(float)))
        full = np.flatnonzero(2 * np.bincount(columns, minlength=width) >= rows)
    for start in range(0, len(full) if rows else 0, _COLUMNS_AT_ONCE):
        some = full[start : start + _COLUMNS_AT_ONCE]
        cells = to_dense(pick_columns(values, some)).T.astype(float, order="C")
        offsets = abs(cells - np.sort(cells)[:, [(rows - 1) // 2]])
        mads[some] = np.sort(offsets)[:, rows // 2] / NORMAL_MAD
        steps[some] = offsets.min(axis=1, where=offsets > 0, initial=np.inf)
        wildest = np.maximum(wildest, (offsets.T / np.maximum(mads, steps)[some]).max(axis=1))
    return mads, steps, wildest
