"""The matrix of a table that is stored by columns. Iteration runs among its rows, with AAᵀ."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from functools import reduce
from itertools import chain

import numpy as np

from pcatool.data.products import WIDE_GRAM, GramSum, LongRows
from pcatool.data.store.column_runs import ColumnRun, ColumnRuns
from pcatool.data.values import Array, to_dense
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling import Affine, Scaling
from pcatool.solvers.row_matrix import RowMatrix, slab_columns, unit_columns

# A slab stays in the outer cache between its two products, unless that would make them too thin.
_CACHED_CELLS, _LEAST_COLUMNS = 1 << 19, 48
# Counts of alleles are exact in float32, in which a pass takes half the time.
_FLOAT32_TOLERANCE, _FLOAT32_ROUNDING = 2e-5, 3e-7
# Measured at 3,000 samples: a pass with 16 vectors takes 1.4 ns a call, and the Gram matrix 24.
_TWO_BIT_PASS_COST = 2.2


class ColumnMatrix(RowMatrix):
    """What needs AᵀA or R still takes the rows, which the store then turns."""

    iterates_rows = True

    def __init__(self, prepared: PreparedTable, runs: ColumnRuns, seed: int = 0) -> None:
        super().__init__(prepared, seed)
        self._runs, self.is_wide = runs, self.rows < self.size
        self._is_narrow = runs.is_two_bit and self._for_products.shift is None
        self.pass_cost = _TWO_BIT_PASS_COST if self._is_narrow else 1
        self._known_gaps: dict[int, Array] = {}

    def allowed_residuals(self, values: Array, tolerance: float) -> Array:
        if not self._is_narrow:
            return super().allowed_residuals(values, tolerance)
        tolerance = max(self.tolerance or 0, _FLOAT32_TOLERANCE)
        return np.asarray(np.maximum(tolerance * values, _FLOAT32_ROUNDING * values[0]))

    def back_and_there(self, left: Array) -> Array:
        dtype = np.float32 if self._is_narrow else np.float64
        affine, sums = self._for_products, left.sum(axis=0)
        left = np.ascontiguousarray(left, dtype)

        def of_run(run: ColumnRun) -> Array:
            total, offsets = np.zeros(left.shape[::-1], dtype), np.zeros(left.shape[1])
            for place, slab in _shifted_slabs(self._runs, run, affine, dtype, self._known_gaps):
                columns = LongRows(slab, len(sums))
                right = columns.times(left) - np.outer(affine.offset[place], sums)
                right *= np.square(affine.weight[place, None])
                columns.add_combined(right, total)
                offsets += affine.offset[place] @ right
            return np.asarray(total.T - offsets)

        return np.asarray(reduce(operator.add, self.job.map(of_run, self._runs.runs)))

    def row_gram(self, for_iteration: bool = False) -> Array:
        affine, width = self._for_products, slab_columns(self.rows)

        def squares(run: ColumnRun) -> Iterator[GramSum]:
            if not (for_iteration and self._is_narrow):
                for at, slab in self._runs.slabs(run, width):
                    yield GramSum(affine.of_columns(at).dense(slab.T).T)
                return
            # Slabs of twice the width take no more memory in float32.
            for at, slab in self._runs.slabs(run, 2 * width, np.float32):
                slab -= affine.offset[at, None].astype(np.float32)
                slab *= affine.weight[at, None].astype(np.float32)
                yield GramSum(slab)

        runs = self._runs.runs
        if self.rows < WIDE_GRAM:
            sums = self.job.map(lambda run: reduce(operator.add, squares(run)), runs)
            return reduce(operator.add, sums).matrix()
        return reduce(operator.add, chain.from_iterable(map(squares, runs))).matrix()

    def directions(self, left: Array) -> Array:
        affine, left = self._for_products, np.ascontiguousarray(left)

        def of_run(run: ColumnRun) -> Array:
            slabs = _shifted_slabs(self._runs, run, affine)
            return np.concatenate([LongRows(slab, left.shape[1]).times(left) for _, slab in slabs])

        vectors = np.concatenate(list(self.job.map(of_run, self._runs.runs)))
        vectors -= np.outer(affine.offset, left.sum(axis=0))
        vectors *= affine.weight[:, None]
        return unit_columns(vectors[self.active] if self.size < self.width else vectors)


def column_scores(runs: ColumnRuns, scaling: Scaling, weights: Array) -> Array:
    """The centred and scaled rows x `weights`."""
    affine = scaling.affine(sparse=False)
    weights = weights * affine.weight[:, None]

    def of_run(run: ColumnRun) -> Array:
        total = np.zeros((weights.shape[1], runs.rows))
        for at, slab in _shifted_slabs(runs, run, affine):
            LongRows(slab, len(total)).add_combined(weights[at], total)
        return total

    total = reduce(operator.iadd, runs.job.map(of_run, runs.runs))
    return np.ascontiguousarray(total.T - affine.offset @ weights)


def _shifted_slabs(
    runs: ColumnRuns,
    run: ColumnRun,
    affine: Affine,
    dtype: type = np.float64,
    known_gaps: dict[int, Array] | None = None,
) -> Iterator[tuple[slice, Array]]:
    width = max(_LEAST_COLUMNS, _CACHED_CELLS // runs.rows)
    for place, slab in runs.slabs(run, width, dtype, known_gaps):
        if dtype is np.float64:
            slab = to_dense(affine.of_columns(place).shifted(slab.T)).T
        yield place, slab
