"""The prepared table as the backends see it: a matrix A, known through a few products."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property, partial, reduce

import numpy as np

from pcatool.data.block import Block
from pcatool.data.products import WIDE_GRAM, Gram, times, transposed_times
from pcatool.data.store import Result
from pcatool.data.values import (
    EPSILON,
    Array,
    Values,
    is_sparse,
    pick_columns,
    row_pieces,
    to_dense,
)
from pcatool.preparing.prepare import Prepared
from pcatool.preparing.scaling import SQUARE_REACH, Affine

# From this width on, BLAS shares out a QR well by itself.
_HEAVY_QR_WIDTH = 400
_QR_RUN_CELLS = 1 << 14
_SLAB_CELLS = 1 << 20
_DENSE_ENOUGH = 0.05
_EXACT_IN_FLOAT32 = 2**24


class Matrix:
    """A has the columns that vary, divided so that `unit`² AᵀA is their covariance.

    `unit` brings A's largest column to about 1, whatever the data's magnitude.
    """

    def __init__(self, prepared: Prepared, seed: int = 0) -> None:
        self.seed = seed
        self.store, self.job = prepared.stepped, prepared.stepped.job
        self.preparation = preparation = prepared.preparation
        self.active = np.flatnonzero(preparation.varies)
        self.rows, self.size, self.width = prepared.rows, len(self.active), len(preparation.spread)
        self.rank_limit = prepared.rank_limit
        spread = preparation.prepared_spread[self.active]
        self.unit = float(np.ldexp(0.5, np.frexp(spread.max())[1]))
        self.spread = spread / self.unit
        self.total = float(np.square(self.spread).sum())
        self.noise = preparation.noise[self.active] / self.unit
        self._moments, self._is_centred = prepared.moments, prepared.options.center
        self._divisor = self.unit * np.sqrt(self.rows - prepared.options.ddof)

    @property
    def is_wide(self) -> bool:
        """Whether the rows' Gram matrix is the smaller one, and within reach."""
        return self.rows < self.size and self.store.in_memory

    def rounding(self, largest: float) -> float:
        """A bound on the error of AᵀA's eigenvalues, when found from products with AᵀA."""
        affine = self._for_squares
        uncentred = self.spread**2 + self.rows * (affine.offset * affine.weight)[self.active] ** 2
        return EPSILON * (8 * largest + 4 * float(np.linalg.norm(uncentred)))

    def widened(self, vectors: Array) -> Array:
        """`vectors` with a zero for each constant column."""
        if self.size == self.width:
            return vectors
        wide = np.zeros((self.width, vectors.shape[1]))
        wide[self.active] = vectors
        return wide

    def cross_product(self) -> Array:
        """AᵀA."""
        affine = self._for_squares
        is_heavy = self.width >= WIDE_GRAM
        product: Array = self.store.fold(partial(_square, affine), operator.add, is_heavy).matrix()
        if self.size < self.width:
            product = product[np.ix_(self.active, self.active)]
        offset, weight = affine.offset[self.active], affine.weight[self.active]
        step = max(1, (1 << 16) // self.size)
        for start in range(0, self.size, step):
            rows = slice(start, start + step)
            product[rows] -= np.outer(offset[rows] * self.rows, offset)
            product[rows] *= np.outer(weight[rows], weight)
        return product

    def multiplier(self, widest_squared: int) -> Callable[[Array], Array]:
        """Multiplies by AᵀA. A narrow table is squared once, which spares a pass each time."""
        return self.cross_product().dot if self.width <= widest_squared else self._apply

    def _apply(self, vectors: Array) -> Array:
        """Aᵀ(A vectors), in one pass."""
        affine = self._for_products
        weights = np.multiply(self.widened(vectors), affine.weight[:, None], order="C")
        work = partial(_there_and_back, affine, weights, affine.offset @ weights)
        product, sums = self.store.fold(work, _add_pairs)
        product -= np.outer(affine.offset, sums)
        product *= affine.weight[:, None]
        return product[self.active] if self.size < self.width else product

    def factor(self) -> Array:
        """R with RᵀR = AᵀA and hardly more rows than columns, found without squaring."""
        # Uncentred rows are centred too, or an offset would round their differences away.
        mean, rest = self._moments.mean, self._moments.mean_rest
        about_mean = replace(self.preparation, center=mean, center_rest=rest)
        work = partial(_factor_block, self._divided(about_mean.affine(False, 1)), self.active)
        factors = self.store.fold(work, _merge_factors, self.size >= _HEAVY_QR_WIDTH)
        stacked = np.concatenate(factors)
        stacked = _triangle(stacked) if len(stacked) > self.size else stacked
        if self._is_centred:
            return stacked
        weight = np.sqrt(self.rows) / self._divisor
        return np.vstack([(mean / self.preparation.scale)[self.active] * weight, stacked])

    def row_gram(self) -> Array:
        """AAᵀ, of a wide table."""
        squares = self._over_slabs(lambda slab: Gram(slab.T), self.rows >= WIDE_GRAM)
        return reduce(operator.add, squares).matrix()

    def directions(self, left: Array) -> Array:
        """The eigenvectors of AᵀA that go with the eigenvectors `left` of AAᵀ."""
        vectors, start = np.empty((self.size, left.shape[1])), 0
        for part in self._over_slabs(lambda slab: transposed_times(slab, left)):
            vectors[start : start + len(part)] = part
            start += len(part)
        vectors /= np.maximum(np.sqrt(np.einsum("ij,ij->j", vectors, vectors)), 1e-300)
        return vectors

    @cached_property
    def _for_products(self) -> Affine:
        return self._divided(self.preparation.affine(self.store.sparse))

    @cached_property
    def _for_squares(self) -> Affine:
        if self.store.has_bytes and not self.store.sparse:
            return self._divided(self.preparation.whole_affine())
        return self._divided(self.preparation.affine(self.store.sparse, SQUARE_REACH))

    def _divided(self, affine: Affine) -> Affine:
        return affine._replace(weight=affine.weight / self._divisor)

    def _over_slabs(
        self, function: Callable[[Array], Result], heavy: bool = False
    ) -> Iterator[Result]:
        """`function` of each run of A's columns."""
        affine = self._for_products
        blocks = list(
            self.store.map(lambda b: b.values.tocsc() if is_sparse(b.values) else b.values)
        )
        step = max(1024, _SLAB_CELLS // self.rows)

        def work(columns: Array) -> Result:
            slab = np.concatenate([to_dense(pick_columns(rows, columns)) for rows in blocks])
            part = Affine(*(None if field is None else field[columns] for field in affine))  # type: ignore[arg-type]
            return function(part.dense(slab))

        runs = [self.active[start : start + step] for start in range(0, self.size, step)]
        return map(work, runs) if heavy else self.job.map(work, runs)


def _add_pairs(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    return np.add(first[0], second[0], out=first[0]), first[1] + second[1]


def _square(affine: Affine, block: Block) -> Gram:
    values = block.values
    if is_sparse(values) and values.nnz > _DENSE_ENOUGH * block.rows * values.shape[1]:
        pieces = row_pieces(values, least_rows=512)
        return reduce(operator.add, (Gram(affine.shifted(to_dense(piece))) for piece in pieces))
    shift = np.zeros(1) if affine.shift is None else affine.shift
    if not is_sparse(values) and values.dtype == np.uint8 and not (shift % 1).any():
        # No partial sum exceeds the diagonal, so below 2^24 float32 is exact and twice as fast.
        shifted = values - shift.astype(np.float32)
        if np.einsum("ij,ij->j", shifted, shifted).max() < _EXACT_IN_FLOAT32:
            return Gram(shifted)
    return Gram(affine.shifted(values))


def _there_and_back(
    affine: Affine, weights: Array, offset: Array, block: Block
) -> tuple[Array, Array]:
    shifted: Values = affine.shifted(block.values)
    scores = times(shifted, weights)
    scores -= offset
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
    pieces = row_pieces(block.values, least_rows=1024)
    factors = ([pick_columns(affine.dense(piece), active)] for piece in pieces)
    return reduce(_merge_factors, factors, [])


def _merge_factors(first: list[Array], second: list[Array]) -> list[Array]:
    """Rows pile up until a QR is worth its cost."""
    stacked = first + second
    if stacked and sum(map(len, stacked)) >= 4 * stacked[0].shape[1]:
        return [_triangle(np.concatenate(stacked) if stacked[1:] else stacked[0])]
    return stacked
