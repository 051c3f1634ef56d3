"""The matrix of a table that is stored in blocks of rows. Each product is one fold."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial, reduce

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.products import WIDE_GRAM, GramSum, times, transposed_times
from pcatool.data.store import Result
from pcatool.data.values import (
    Array,
    Kind,
    Values,
    by_row,
    is_sparse,
    pick_columns,
    stored_cells,
    to_dense,
    with_cells,
)
from pcatool.preparing import gram
from pcatool.preparing.moments import GramMatrix
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling import SQUARE_REACH, Affine
from pcatool.solvers.matrix import Matrix, rounding_bound

# From this width on, BLAS shares out a QR well by itself.
_HEAVY_QR_WIDTH = 400
_QR_RUN_CELLS = 1 << 14
_SLAB_CELLS = 1 << 20
_DENSE_ENOUGH = 0.05
_WIDE_SPARSE = 1000  # features, from which `auto` holds a sparse table to six digits
_EXACT_IN_FLOAT32 = 2**24


class RowMatrix(Matrix):
    def __init__(self, prepared: PreparedTable, seed: int = 0) -> None:
        super().__init__(prepared, seed)
        self.store = store = prepared.fitted
        self.cells, self.is_sparse, self.in_memory = store.cells, store.sparse, store.in_memory
        # The rows' Gram matrix takes all the rows at once.
        self.is_wide = self.rows < self.size and store.in_memory
        self._moments, self._is_centred = prepared.moments, prepared.recipe.is_centred
        known = prepared.moments.gram
        self._gram = None if known is None or known.is_rough else known

    def rounding(self, largest: float) -> float:
        affine = self._for_squares
        uncentred = (
            self.spread**2
            + self._moments.weight * (affine.offset * affine.weight)[self.active] ** 2
        )
        return rounding_bound(largest, uncentred)

    def gram_matrix(self) -> Array:
        return self._centred_gram(self._gram, np.float64)

    def rough_gram_matrix(self) -> Array | None:
        known, sizes = self._moments.gram, self.scaling.size[self.active]
        if known is not None:
            return self._centred_gram(known, np.float32) if known.is_rough else None
        # Dense float64 keeps the last digits of its directions, which float32 cells never had.
        is_suited = self.narrow_noise.all() or (self.is_sparse and self.size > _WIDE_SPARSE)
        is_large = self.rows * self.size >= gram.FLOAT32_CELLS and not self.is_wide
        least, most = gram.FLOAT32_RANGE
        is_moderate = least < self.scaling.spread[self.active].min() and sizes.max() < most
        is_dense = self.cells > _DENSE_ENOUGH * self.rows * self.width
        if is_suited and is_large and is_moderate and is_dense and not self.iterates_rows:
            return self._centred_gram(None, np.float32)
        return None

    def projected_gram(self, vectors: Array) -> Array:
        project = self.scaling.float32_projector(self.widened(vectors))
        product: Array = self.store.fold(partial(_projected_square, project), operator.add)
        return np.asarray(product / self.divisor**2)

    def _centred_gram(self, known: GramMatrix | None, dtype: type) -> Array:
        """From Y, the rows less a shift: Σ (y - c)(y - c)ᵀ = YᵀY - n (m cᵀ + c mᵀ - c cᵀ).

        m is the mean of y, and c is the centre, which is m too unless the fit is uncentred.
        """
        affine = self._squaring(known)
        if known is None:
            store = self.store.serial() if self.width >= WIDE_GRAM else self.store
            product: Array = store.fold(partial(_square, affine, dtype), operator.add).matrix()
        else:
            product = known.product.copy()
        if self.size < self.width:
            product = product[np.ix_(self.active, self.active)]
        offset, weight = affine.offset[self.active], affine.weight[self.active]
        step = max(1, (1 << 16) // self.size)
        for start in range(0, self.size, step):
            rows = slice(start, start + step)
            product[rows] -= np.outer(offset[rows] * self._moments.weight, offset)
            if known is not None and not self._is_centred:
                apart = (self._moments.offset[self.active] - offset) * self._moments.weight
                product[rows] -= np.outer(apart[rows], offset) + np.outer(offset[rows], apart)
            product[rows] *= np.outer(weight[rows], weight)
        return product

    def multiplier(self, widest_squared: int) -> Callable[[Array], Array]:
        return super().multiplier(widest_squared if self._gram is None else self.width)

    def gram_times(self, vectors: Array) -> Array:
        affine = self._for_products
        weights = np.multiply(self.widened(vectors), affine.weight[:, None], order="C")
        work = partial(_there_and_back, affine, weights, affine.offset @ weights)
        product, sums = self.store.fold(work, _add_pairs)
        product -= np.outer(affine.offset, sums)
        product *= affine.weight[:, None]
        return product[self.active] if self.size < self.width else product

    def factor(self) -> Array:
        # Uncentred rows are centred too, or an offset would round their differences away.
        mean, rest = self._moments.mean, self._moments.mean_rest
        about_mean = replace(self.scaling, center=mean, center_rest=rest)
        work = partial(_factor_block, self._divided(about_mean.affine(False, 1)), self.active)
        store = self.store.serial() if self.size >= _HEAVY_QR_WIDTH else self.store
        stacked = np.concatenate(store.fold(work, _merge_factors))
        stacked = _triangle(stacked) if len(stacked) > self.size else stacked
        if self._is_centred:
            return stacked
        weight = np.sqrt(self._moments.weight) / self.divisor
        return np.vstack([(mean / self.scaling.scale)[self.active] * weight, stacked])

    def row_gram(self, for_iteration: bool = False) -> Array:
        squares = self._over_slabs(lambda slab: GramSum(slab.T), self.rows >= WIDE_GRAM)
        return reduce(operator.add, squares).matrix()

    def directions(self, left: Array) -> Array:
        vectors, start = np.empty((self.size, left.shape[1])), 0
        for part in self._over_slabs(lambda slab: transposed_times(slab, left)):
            vectors[start : start + len(part)] = part
            start += len(part)
        return unit_columns(vectors)

    @cached_property
    def _for_products(self) -> Affine:
        return self._divided(self.scaling.affine(self.store.sparse))

    @cached_property
    def _for_squares(self) -> Affine:
        return self._squaring(self._gram)

    def _squaring(self, known: GramMatrix | None) -> Affine:
        if known is not None:
            return self._divided(self.scaling.shifted_by(self._moments.origin))
        if self.store.has_bytes and not self.store.sparse:
            return self._divided(self.scaling.whole_affine())
        return self._divided(self.scaling.affine(self.store.sparse, SQUARE_REACH))

    def _divided(self, affine: Affine) -> Affine:
        return affine._replace(weight=affine.weight / self.divisor)

    def _over_slabs(
        self, function: Callable[[Array], Result], is_serial: bool = False
    ) -> Iterator[Result]:
        """`function` of each run of A's columns."""
        affine = self._for_products
        blocks = list(
            self.store.map(lambda b: b.with_values(b.values.tocsc()) if is_sparse(b.values) else b)
        )
        weights = stack_blocks([b._replace(labels=()) for b in blocks], np.empty(0)).weights
        step = slab_columns(self.rows)

        def work(columns: Array) -> Result:
            slab = np.concatenate([to_dense(pick_columns(b.values, columns)) for b in blocks])
            return function(_weighted(affine.of_columns(columns).dense(slab), weights))

        runs = [self.active[start : start + step] for start in range(0, self.size, step)]
        return map(work, runs) if is_serial else self.job.map(work, runs)


def slab_columns(rows: int) -> int:
    """Enough for a Gram matrix to be added to at full speed."""
    return max(1024, _SLAB_CELLS // rows)


def unit_columns(vectors: Array) -> Array:
    vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->j", vectors, vectors)), 1e-300)
    return vectors


def _add_pairs(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.add(first[0], second[0], out=first[0]), first[1] + second[1]


def _weighted(rows: Kind, weights: Array | None) -> Kind:
    """Each row times the root of its weight, so that products with itself hold the weight."""
    if weights is None:
        return rows
    return with_cells(rows, stored_cells(rows) * by_row(rows, np.sqrt(weights)))


def _projected_square(project: Callable[[Values], Array], block: Block) -> Array:
    scores = _weighted(project(block.values).astype(np.float64, copy=False), block.weights)
    return np.asarray(scores.T @ scores)


def _square(affine: Affine, dtype: type, block: Block) -> GramSum:
    def prepared(piece: Block) -> Values:
        rows = _weighted(affine.shifted(piece.values), piece.weights)
        return with_cells(rows, stored_cells(rows).astype(dtype, copy=False))

    values, weights = block.values, block.weights
    if is_sparse(values) and values.nnz > _DENSE_ENOUGH * block.rows * values.shape[1]:
        pieces = block.pieces(least_rows=512)
        return reduce(operator.add, (GramSum(to_dense(prepared(piece))) for piece in pieces))
    shift = np.zeros(1) if affine.shift is None else affine.shift
    is_whole = values.dtype == np.uint8 and weights is None and not (shift % 1).any()
    if is_whole and not is_sparse(values):
        # No partial sum exceeds the diagonal, so below 2^24 float32 is exact and twice as fast.
        shifted = values - shift.astype(np.float32)
        if np.einsum("ij,ij->j", shifted, shifted).max() < _EXACT_IN_FLOAT32:
            return GramSum(shifted)
    return GramSum(prepared(block))


def _there_and_back(
    affine: Affine, weights: Array, offset: Array, block: Block
) -> tuple[Array, Array]:
    shifted: Values = affine.shifted(block.values)
    scores = times(shifted, weights)
    scores -= offset
    if block.weights is not None:
        scores *= block.weights[:, None]
    return transposed_times(shifted, scores), np.ones(len(scores)) @ scores


def _triangle(rows: Array) -> Array:
    """Runs of rows are factored as one batch first: they fit the cache, and NumPy frees the GIL."""
    width = rows.shape[1]
    run = max(6 * width, _QR_RUN_CELLS // width)
    if len(rows) >= 2 * run:
        even = len(rows) // run * run
        triangles = np.linalg.qr(rows[:even].reshape(-1, run, width), "r")
        rows = np.concatenate([*triangles, rows[even:]])
    return np.asarray(np.linalg.qr(rows, "r"))


def _factor_block(affine: Affine, active: Array, block: Block) -> list[Array]:
    pieces = block.pieces(least_rows=1024)
    factors = ([_weighted(pick_columns(affine.dense(p.values), active), p.weights)] for p in pieces)
    return reduce(_merge_factors, factors, [])


def _merge_factors(first: list[Array], second: list[Array]) -> list[Array]:
    """Rows pile up until a QR is worth its cost."""
    stacked = first + second
    if stacked and sum(map(len, stacked)) >= 4 * stacked[0].shape[1]:
        return [_triangle(np.concatenate(stacked) if stacked[1:] else stacked[0])]
    return stacked
