"""Block Krylov iteration on the rows, sparse or dense, or on a narrow table's cross-product."""

from __future__ import annotations

import math

from pcatool.errors import PcaError
from pcatool.solvers.krylov import leading_eigenpairs, least_memory
from pcatool.solvers.matrix import Matrix, Spectrum

_SPARSE_WIDTH = 8
# The cross-product of a narrow, tall table costs less than the fewest steps over its rows.
_WIDEST_SQUARED, _ROWS_PER_COLUMN = 200, 100


def block_width(matrix: Matrix, count: int) -> int:
    """Narrow blocks need fewer products in all, and wide ones fewer passes over the table."""
    if matrix.is_sparse and matrix.in_memory:
        return max(_SPARSE_WIDTH, count // 16)
    if matrix.in_memory:
        return max(16, count // 32 * 8)
    return min(max(16, -(-count // 8) * 8), max(48, count // 8))


def memory(matrix: Matrix, count: int) -> float:
    return (
        least_memory(matrix.iterated_size, count, block_width(matrix, count))
        + 16 * matrix.width * count * matrix.iterates_rows
    )


def attempt(matrix: Matrix, count: int, budget: float) -> Spectrum | None:
    if matrix.iterates_rows:
        width = block_width(matrix, count)
        found = leading_eigenpairs(matrix.back_and_there, matrix.rows, count, width, matrix, budget)
        return found and found._replace(of_rows=True)
    widest = 0 if matrix.is_sparse else min(_WIDEST_SQUARED, matrix.rows // _ROWS_PER_COLUMN)
    apply, width = matrix.multiplier(widest), block_width(matrix, count)
    return leading_eigenpairs(apply, matrix.size, count, width, matrix, budget)


def solve(matrix: Matrix, count: int) -> Spectrum:
    found = attempt(matrix, count, math.inf)
    if found is None:
        raise PcaError("sparse-svd did not converge.\n--backend eig or svd needs no iteration.")
    return found
