"""The matrix of a table of which only the covariance is known."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.matrix import Matrix, rounding_bound


class CovarianceMatrix(Matrix):
    def __init__(self, prepared: PreparedTable, covariance: Array, seed: int = 0) -> None:
        super().__init__(prepared, seed)
        divisors = self.scaling.scale[self.active] * self.unit
        self._square = covariance[np.ix_(self.active, self.active)] / np.outer(divisors, divisors)
        self.cells = self._square.size

    def cross_product(self) -> Array:
        return np.array(self._square)

    def there_and_back(self, vectors: Array) -> Array:
        return np.asarray(self._square @ vectors)

    def factor(self) -> Array:
        # By way of the correlations, so that a small column is as exact as a large one.
        values, vectors = np.linalg.eigh(self._square / np.outer(self.spread, self.spread))
        is_real = values > rounding_bound(values[-1], np.ones(self.size))
        return np.asarray((vectors * np.sqrt(np.where(is_real, values, 0))).T * self.spread)
