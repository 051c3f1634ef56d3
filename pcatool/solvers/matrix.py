"""The prepared table as the solvers see it: a matrix A, known through a few products."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcatool.data.values import EPSILON, Array
from pcatool.errors import PcaError
from pcatool.options import Option, number
from pcatool.preparing.recipe import PreparedTable

# Storing a number moves it by 0.2 of its type's epsilon on average, and by at most 0.5. Numbers
# in float32 were mostly computed in it too, which adds a few more such roundings.
_STORING, _COMPUTING = 0.4, 1.5 * float(np.finfo(np.float32).eps)


def _parse_tolerance(text: str) -> float:
    if not 0 < number(text) < 1:
        raise ValueError("a relative error between 0 and 1, such as 1e-3")
    return float(text)


TOLERANCE = Option(
    "--tolerance",
    "X",
    "The relative error that an iterating backend may leave in a variance. Default: next to none.",
    parse=_parse_tolerance,
)


# The error bound is several times the error, so `auto` meets 1e-9 with this.
AUTO_ACCURACY = 4e-9


class Matrix(ABC):
    """A has the columns that vary, divided so that `unit`² AᵀA is their covariance.

    `unit` brings A's largest column to about 1, whatever the data's magnitude.
    """

    cells: int  # that a product passes over
    is_sparse = False
    in_memory = True
    is_wide = False  # AAᵀ is smaller than AᵀA, and within reach
    iterates_rows = False  # a pass multiplies by AAᵀ, and not by AᵀA
    pass_cost = 1.0  # against that of a pass over stored floats, in units of their Gram matrix's

    def __init__(self, prepared: PreparedTable, seed: int = 0) -> None:
        self.seed, self.job = seed, prepared.job
        self.tolerance: float | None = prepared.given[TOLERANCE]
        self.scaling = scaling = prepared.scaling
        self.active = np.flatnonzero(scaling.varies)
        self.rows, self.rank_limit = prepared.moments.rows, prepared.rank_limit
        self.size, self.width = len(self.active), len(scaling.spread)
        if not self.size:
            raise PcaError(
                "the rows that are left to fit have no variance.\n"
                "More rows must differ, and have a weight above 0; or give -k in place of a rule."
            )
        spread = scaling.prepared_spread[self.active]
        self.unit = float(np.ldexp(0.5, np.frexp(spread.max())[1]))
        self.divisor = self.unit * np.sqrt(prepared.divisor)
        self.spread = spread / self.unit
        self.total = float(np.square(self.spread).sum())
        # What rounding leaves in each column: at worst in float64, and typically in a narrow type.
        self.noise = scaling.noise[self.active] / self.unit
        self.narrow_noise = np.zeros(self.size)
        if (epsilon := prepared.table.epsilon) is not None:
            relative = np.where(epsilon > EPSILON, _STORING * epsilon + _COMPUTING, 0)
            largest = 1 + np.sqrt(self.size / self.rows)  # of a random matrix's singular values
            noise = largest * relative * (scaling.size / scaling.scale)
            self.narrow_noise = noise[self.active] / self.unit

    @abstractmethod
    def gram_matrix(self) -> Array:
        """AᵀA."""

    @abstractmethod
    def gram_times(self, vectors: Array) -> Array:
        """Aᵀ(A vectors), in one pass."""

    @abstractmethod
    def factor(self) -> Array:
        """R with RᵀR = AᵀA and hardly more rows than columns, found without squaring."""

    def rough_gram_matrix(self) -> Array | None:
        """AᵀA by way of float32; None unless that saves time, and suits the table."""
        return None

    def projected_gram(self, vectors: Array) -> Array:
        """(A vectors)ᵀ(A vectors), of a matrix that has a `rough_gram_matrix`."""
        raise NotImplementedError

    def back_and_there(self, left: Array) -> Array:
        """A(Aᵀ left), in one pass, of a matrix that `iterates_rows`."""
        raise NotImplementedError

    def row_gram(self, for_iteration: bool = False) -> Array:
        """AAᵀ, of a matrix that `is_wide`. Iteration needs it only to `allowed_residuals`."""
        raise NotImplementedError

    def directions(self, left: Array) -> Array:
        """The eigenvectors of AᵀA that go with the eigenvectors `left` of AAᵀ."""
        raise NotImplementedError

    def rounding(self, largest: float) -> float:
        """A bound on the error of AᵀA's eigenvalues, when found from products with AᵀA."""
        return rounding_bound(largest, self.spread**2)

    @property
    def iterated_size(self) -> int:
        return self.rows if self.iterates_rows else self.size

    def allowed_residuals(self, values: Array, tolerance: float) -> Array:
        """For iteration to stop at: `tolerance`, or what the rounding of a pass leaves."""
        # A residual bounds the error of its value (Bauer and Fike 1960).
        tolerance = self.tolerance or tolerance
        return np.asarray(np.maximum(tolerance * values, self.rounding(values[0]) / 4))

    def multiplier(self, widest_squared: int) -> Callable[[Array], Array]:
        """Multiplies by AᵀA. A narrow table is squared once, which spares a pass each time."""
        return self.gram_matrix().dot if self.width <= widest_squared else self.gram_times

    def widened(self, vectors: Array) -> Array:
        """`vectors` with a zero for each constant column."""
        if self.size == self.width:
            return vectors
        wide = np.zeros((self.width, vectors.shape[1]))
        wide[self.active] = vectors
        return wide


def rounding_bound(largest: float, squares: Array) -> float:
    """`squares` are the columns' sums of squares, as they were multiplied."""
    return EPSILON * (8 * largest + 4 * float(np.linalg.norm(squares)))


class Spectrum(NamedTuple):
    """Leading eigenpairs of AᵀA, falling: at least as many as were asked for."""

    backend: str
    values: Array
    vectors: Array  # one a column
    error: float  # how far rounding may have moved any value
    following: float = 0.0  # a lower bound on the next value
    iterations: int | None = None
    of_rows: bool = False  # the vectors are those of AAᵀ


class CovarianceMatrix(Matrix):
    def __init__(self, prepared: PreparedTable, square: Array, units: Array, seed: int) -> None:
        """`square` is of the columns that vary. Divided by `units`, they are the prepared ones."""
        super().__init__(prepared, seed)
        self._square = square / np.outer(units * self.unit, units * self.unit)
        self.cells = self._square.size

    @classmethod
    def of_covariances(cls, prepared: PreparedTable, covariances: Array, seed: int) -> Matrix:
        varies = prepared.scaling.varies
        return cls(
            prepared, covariances[np.ix_(varies, varies)], prepared.scaling.scale[varies], seed
        )

    @classmethod
    def of_correlations(cls, prepared: PreparedTable, correlations: Array, seed: int) -> Matrix:
        spread = prepared.scaling.prepared_spread[prepared.scaling.varies]
        return cls(prepared, correlations, 1 / spread, seed)

    def gram_matrix(self) -> Array:
        return np.array(self._square)

    def gram_times(self, vectors: Array) -> Array:
        return np.asarray(self._square @ vectors)

    def factor(self) -> Array:
        # By way of the correlations, so that a small column is as exact as a large one.
        values, vectors = np.linalg.eigh(self._square / np.outer(self.spread, self.spread))
        is_real = values > rounding_bound(values[-1], np.ones(self.size))
        return np.asarray((vectors * np.sqrt(np.where(is_real, values, 0))).T * self.spread)
