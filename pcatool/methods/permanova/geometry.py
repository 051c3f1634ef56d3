"""Sums of squares of rows, from their coordinates or from their distances alone.

Distances D give the inner products G = -½ J D² J of points that have them (Gower 1966), so each
sum of squares is a sum of cells of G (McArdle and Anderson 2001). No eigenvalues are needed, and
negative ones count as they do in vegan.

Tests: tests/methods/test_permanova.py.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.products import row_squares
from pcatool.data.table import Table
from pcatool.data.values import Array, Values, sparse_rows
from pcatool.methods.embedding.mds import double_centre
from pcatool.preparing.covariance import rows_of_features
from pcatool.preparing.recipe import PreparedTable

# A cell of a matrix product costs about a twentieth of one that is looked up, so a product pays
# for a group with over a twentieth of the rows, and for up to twenty groups.
PRODUCT_GAIN = 20
# From b orders of the rows, shape (b, n), to the sum of squares between the groups, shape (b,).
# In each order, row order[i] is given the group of row i.
Between = Callable[[Array], Array]


class Points(NamedTuple):
    """Rows by their centred coordinates, shape (n, p)."""

    coordinates: Array

    def of_rows(self, kept: Array) -> Points:
        return Points(self.coordinates[kept] - self.coordinates[kept].mean(axis=0))

    def total(self) -> float:
        return float(np.vdot(self.coordinates, self.coordinates))

    def squares_to_centroids(self, groups: Array) -> Array:
        centroids = _members(groups[None]) @ self.coordinates / np.bincount(groups)[:, None]
        gaps = self.coordinates - centroids[groups]
        return row_squares(gaps)

    def between(self, groups: Array) -> Between:
        """Σ |the sum of a group's rows|² / its size."""
        sizes = np.bincount(groups)

        def of_orders(orders: Array) -> Array:
            sums = _members(_dealt(groups, orders)) @ self.coordinates
            squares = row_squares(sums).reshape(len(orders), -1)
            return np.asarray(squares @ (1 / sizes))

        return of_orders


class InnerProducts(NamedTuple):
    """Rows by G, shape (n, n)."""

    gram: Array

    @classmethod
    def of_distances(cls, distances: Array) -> InnerProducts:
        """In units of the largest, which no ratio depends on. Overwrites `distances`."""
        distances /= distances.max() or 1
        double_centre(np.square(distances, out=distances))
        distances /= -2
        return cls(distances)

    def of_rows(self, kept: Array) -> InnerProducts:
        double_centre(gram := self.gram[np.ix_(kept, kept)])
        return InnerProducts(gram)

    def total(self) -> float:
        return float(self.gram.trace())

    def squares_to_centroids(self, groups: Array) -> Array:
        """Gᵢᵢ - 2 (the mean of Gᵢⱼ over its group) + (the mean of the group's cells)."""
        sizes = np.bincount(groups)
        own = (_members(groups[None]) @ self.gram)[groups, np.arange(len(groups))] / sizes[groups]
        return np.asarray(
            self.gram.diagonal() - 2 * own + (np.bincount(groups, own) / sizes)[groups]
        )

    def between(self, groups: Array) -> Between:
        """Σ (the sum of a group's cells of G) / its size."""
        sizes, rows = np.bincount(groups), len(groups)
        is_large = sizes * PRODUCT_GAIN > rows
        large, in_small = np.flatnonzero(is_large), np.flatnonzero(~is_large[groups])
        # Large groups are summed by a product. Small ones look up each pair i ≤ j of their rows.
        first, second = in_small[np.argwhere(np.triu(groups[in_small, None] == groups[in_small])).T]
        weights, cells = (1 + (first != second)) / sizes[groups[first]], self.gram.ravel()

        def of_orders(orders: Array) -> Array:
            flags = (_dealt(groups, orders)[:, None] == large[:, None]).reshape(-1, rows) * 1.0
            sums = np.einsum("ij,ij->i", flags @ self.gram, flags).reshape(len(orders), len(large))
            of_small = [
                cells.take(order[first] * rows + order[second]) @ weights for order in orders
            ]
            return np.asarray(sums @ (1 / sizes[large]) + of_small)

        return of_orders


Geometry = Points | InnerProducts


def euclidean(prepared: PreparedTable) -> Geometry:
    """The prepared rows, in whichever of the two forms is smaller."""
    rows, scaling = prepared.moments.rows, prepared.scaling
    prepared.job.require_memory(
        24 * rows * len(scaling.scale), f"the {rows:,} prepared rows", "Give --top"
    )
    points = np.concatenate(list(prepared.fitted.map(lambda block: scaling.dense(block.values))))
    points -= points.mean(axis=0)
    return Points(points) if points.shape[1] < rows else InnerProducts(points @ points.T)


def holds_distances(table: Table) -> bool:
    """Whether the table is square, before -c and -x, with only zeros or gaps on its diagonal."""
    store = table.store.unlabelled()
    if (rows := rows_of_features(table.columns, store.rows)) is None:
        return False

    def is_hollow(block: Block) -> bool:
        at = np.flatnonzero((rows >= block.start) & (rows < block.start + block.rows))
        return not np.nan_to_num(block.dense[rows[at] - block.start, at]).any()

    return len(rows) > 1 and all(list(store.densified(len(rows)).map(is_hollow)))


def _members(groups: Array) -> Values:
    """For b groupings of n rows into g groups, each group's indicator; shape (b g, n)."""
    (count, rows), width = groups.shape, int(groups.max()) + 1
    if width <= PRODUCT_GAIN:
        return np.asarray((groups[:, None] == np.arange(width)[:, None]).reshape(-1, rows) * 1.0)
    places = (groups + width * np.arange(count)[:, None]).ravel(), np.tile(np.arange(rows), count)
    return sparse_rows((np.ones(groups.size), places), (count * width, rows))


def _dealt(groups: Array, orders: Array) -> Array:
    """Each row's group under each of the `orders`, shape (b, n)."""
    dealt = np.empty_like(orders)
    np.put_along_axis(dealt, orders, groups[None], axis=1)
    return dealt
