"""The thin SVD, of the triangular factor when the table is tall. Nothing is squared."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from pcatool.data.values import Array
from pcatool.solvers.matrix import Matrix, Spectrum

# Divide and conquer is accurate to a rounding of the largest singular value, which is then enough.
_RESOLVED = 1e-5
_EVEN_UNITS = 1e-2


def memory(matrix: Matrix, count: int) -> float:
    piled = min(matrix.rows, 5 * matrix.size)
    return 8 * matrix.size * (3 * piled + 2 * min(matrix.rows, matrix.size))


def solve(matrix: Matrix, count: int) -> Spectrum:
    factor = matrix.factor()
    with suppress(np.linalg.LinAlgError):
        vectors, singular, _ = np.linalg.svd(factor.T, full_matrices=False)
        is_clear = singular > _RESOLVED * singular[0]
        if matrix.spread.min() > _EVEN_UNITS * matrix.spread.max():
            is_clear |= singular <= matrix.noise @ abs(vectors)
        if is_clear[:count].all():
            return Spectrum("svd", singular**2, vectors, 0.0)
    singular, vectors = _graded_svd(factor)
    return Spectrum("svd", singular**2, vectors, 0.0)


def _graded_svd(factor: Array) -> tuple[Array, Array]:
    """Pivoted QR grades the rows, and QR iteration then keeps tiny values accurate beside huge."""
    import scipy.linalg

    triangle, order = scipy.linalg.qr(factor, mode="r", pivoting=True)
    pivoted, singular, _ = scipy.linalg.svd(triangle.T, full_matrices=False, lapack_driver="gesvd")
    return singular, pivoted[np.argsort(order)]
