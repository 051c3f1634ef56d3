"""The symmetric eigenproblem of the covariance, or of the rows' Gram matrix if that is smaller."""

from __future__ import annotations

import numpy as np

from pcatool.data.products import times
from pcatool.data.values import Array
from pcatool.solvers.krylov import leading_eigenpairs
from pcatool.solvers.matrix import Matrix, Spectrum
from pcatool.system.threads import serial_if_small

_LARGE = 1000


def order(matrix: Matrix) -> int:
    return matrix.rows if matrix.is_wide else matrix.size


def is_partial(matrix: Matrix, count: int) -> bool:
    """A few eigenpairs of a large matrix come sooner by iteration than all of them by LAPACK."""
    return order(matrix) >= max(_LARGE, 25 * count)


def memory(matrix: Matrix, count: int) -> float:
    side = matrix.rows if matrix.is_wide else matrix.width
    return 8 * ((1.5 if is_partial(matrix, count) else 4) * side**2 + 2 * matrix.width * count)


def _product(gram: Array, block: Array, matrix: Matrix) -> Array:
    block = np.ascontiguousarray(block)
    runs = np.array_split(gram, matrix.job.threads)
    return np.concatenate(list(matrix.job.map(lambda rows: times(rows, block), runs)))


def solve(matrix: Matrix, count: int) -> Spectrum:
    iterates = is_partial(matrix, count)
    gram = matrix.row_gram(iterates) if matrix.is_wide else matrix.gram_matrix()
    return of_gram(gram, matrix, count, iterates)


def of_gram(gram: Array, matrix: Matrix, count: int, iterates: bool) -> Spectrum:
    if iterates:
        found = leading_eigenpairs(
            lambda block: _product(gram, block, matrix), len(gram), count, 8, matrix
        )
        if found:
            return found._replace(backend="eig", iterations=None, of_rows=matrix.is_wide)
    with serial_if_small(len(gram) ** 3 // 2):
        values, vectors = np.linalg.eigh(gram)
    error = matrix.rounding(values[-1])
    return Spectrum("eig", values[::-1], vectors[:, ::-1], error, of_rows=matrix.is_wide)
