"""The sample of rows on which the robust search tries its fits."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.data.block import POSITION, Block, drawn_rows, stack_blocks
from pcatool.data.store.local import LocalStore
from pcatool.data.values import Array, Values, is_sparse, pick_columns, stored_cells, to_dense
from pcatool.errors import PcaError
from pcatool.methods.outliers.statistics import Measures, Statistics
from pcatool.preparing.recipe import PreparedTable

_CELLS = 300_000
_LEAST_ROWS, _MOST_ROWS = 400, 3000
_COPIES = 4  # of the sample, that are in memory at once
_COLUMNS_AT_ONCE = 4096


class Subsample:
    """Its rows have no weights, which do not make a row odd.

    A column in which half the rows tie, such as one of 0 and 1, may lose its variance with a few
    rows. It then keeps its scale and is given slack, or each of its other values would be far.
    """

    def __init__(self, prepared: PreparedTable, sample: Block) -> None:
        self.rows, self.positions, self._values = sample.rows, sample.positions, sample.values
        self._prepared, plain = prepared, prepared.scaling
        self._is_tied, steps = _ties(sample.values)
        self._is_tied &= plain.varies
        self._steps = steps
        self._least_spread = np.where(self._is_tied, np.minimum(steps / 2, plain.spread), 0)
        # Half a step is a scale for counts, and one that outliers have not stretched.
        self._is_counted = self._is_tied & (steps == steps.round()) & (plain.scale == plain.spread)

    def fitted_to(self, chosen: Array) -> PreparedTable:
        block, plain = Block(self._values[chosen]), self._prepared.scaling
        fitted = self._prepared.fitted_to(LocalStore(self._prepared.job, [block], block.nbytes * 2))
        if not fitted.rank_limit:
            raise PcaError("these rows have no variance.")
        # A trace of spread keeps a tied column from being set aside as constant.
        spread = np.maximum(fitted.scaling.spread, 1e-8 * self._least_spread)
        scale = np.where(self._is_tied, plain.scale, fitted.scaling.scale)
        scale = np.where(self._is_counted, np.maximum(spread, self._least_spread), scale)
        scaling = replace(fitted.scaling, spread=spread, scale=scale)
        return replace(fitted, recipe=replace(fitted.recipe, scaling=scaling))

    def slack(self, fitted: PreparedTable, whole_variance: bool = False) -> Array:
        """The variance that each column lacks in `fitted`, or all that it must have."""
        has = 0 if whole_variance else np.square(fitted.scaling.prepared_spread)
        return np.asarray(np.maximum(np.square(self._least_spread / fitted.scaling.scale) - has, 0))

    def usual_step(self, fitted: PreparedTable) -> float:
        """In prepared units, if most columns are tied, as those of sparse counts are; else 0."""
        steps = np.where(self._is_tied, self._steps, 0) / fitted.scaling.scale
        shown = np.sort(steps[np.isfinite(steps) & fitted.scaling.varies])
        return float(shown[(len(shown) - 1) // 2]) if len(shown) else 0.0

    def measured(self, distances: Statistics, chosen: Array | None = None) -> Measures:
        return distances(self._values if chosen is None else self._values[chosen])


def draw_subsample(prepared: PreparedTable, seed: int) -> Subsample:
    store, rows = prepared.fitted, prepared.moments.rows
    per_row = max(store.cells / store.rows, 1)
    wanted = min(max(_CELLS / per_row, _LEAST_ROWS), _MOST_ROWS)
    wanted = min(wanted, prepared.job.workspace / (8 * _COPIES * per_row))
    share = wanted / rows

    def draw(block: Block) -> Block:
        is_drawn = drawn_rows(block, share, seed)
        if block.weights is not None:
            is_drawn &= block.weights > 0
        return Block(block.values[is_drawn], per_row={POSITION: block.positions[is_drawn]})

    return Subsample(prepared, stack_blocks(list(store.map(draw))))


def _ties(values: Values) -> tuple[Array, Array]:
    """For each column, whether half its cells equal its median, and the least step from that."""
    rows, width = values.shape
    is_tied, steps, full = np.ones(width, bool), np.full(width, np.inf), np.arange(width)
    if is_sparse(values):
        is_stored = stored_cells(values) != 0
        columns = values.indices[is_stored]
        np.minimum.at(steps, columns, abs(values.data[is_stored].astype(float)))
        full = np.flatnonzero(2 * np.bincount(columns, minlength=width) > rows)
    for start in range(0, len(full) if rows else 0, _COLUMNS_AT_ONCE):
        some = full[start : start + _COLUMNS_AT_ONCE]
        cells = np.sort(to_dense(pick_columns(values, some)).T.astype(float, order="C"))
        # One of these two is a value that half the cells have, if any is.
        low, high = (abs(cells - cells[:, [middle]]) for middle in ((rows - 1) // 2, rows // 2))
        is_low = np.count_nonzero(low, axis=1) <= np.count_nonzero(high, axis=1)
        gaps = np.where(is_low[:, None], low, high)
        is_tied[some] = 2 * np.count_nonzero(gaps, axis=1) <= rows
        steps[some] = gaps.min(axis=1, where=gaps > 0, initial=np.inf)
    return is_tied, steps
