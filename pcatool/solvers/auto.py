"""Choosing the quicker of eig and sparse-svd, from rough costs in dense multiply-adds."""

from __future__ import annotations

from pcatool.solvers import eig, mixed, sparse_svd, svd
from pcatool.solvers.matrix import Matrix, Spectrum

# Measured against one multiply-add of a dense cross-product.
_SPARSE_SQUARE = 150
_SPARSE_PRODUCT = 25
_DENSE_PRODUCT = 2.5
_EIGH = 2.5
_INSTANT = 2e9
# A falling spectrum converges in about this many steps.
_FEW_STEPS = 5


def eigensolve_cost(order: int) -> float:
    """Of a whole symmetric eigenproblem, in multiply-adds."""
    return _EIGH * order**3


def _eig_cost(matrix: Matrix, count: int) -> float:
    side = eig.order(matrix)
    square = matrix.rows * matrix.width * side / 2
    if matrix.is_sparse and not matrix.is_wide:
        square = min(square, _SPARSE_SQUARE * matrix.cells**2 / matrix.rows)
    return square + (
        60 * count * side**2 if eig.is_partial(matrix, count) else eigensolve_cost(side)
    )


def _product_cost(matrix: Matrix, count: int) -> float:
    """Of one vector in the iteration, its orthogonalisation included."""
    per_cell = _SPARSE_PRODUCT if matrix.is_sparse else _DENSE_PRODUCT * matrix.pass_cost
    return per_cell * matrix.cells + 20 * matrix.iterated_size * (count + 50)


def choose(matrix: Matrix, count: int) -> str:
    workspace = matrix.job.workspace
    if eig.memory(matrix, count) > workspace:
        solvers = {"sparse-svd": sparse_svd.memory, "svd": svd.memory, "eig": eig.memory}
        # The first that fits; failing that the smallest, which the refusal then quotes.
        return min(solvers, key=lambda name: max(solvers[name](matrix, count), workspace))
    cost = _eig_cost(matrix, count)
    if cost < _INSTANT or sparse_svd.memory(matrix, count) > workspace:
        return "eig"
    if matrix.is_sparse:
        products = 8 * count + 150
    else:
        products = _FEW_STEPS * sparse_svd.block_width(matrix, count) + 3 * count
    return "sparse-svd" if products * _product_cost(matrix, count) < 0.6 * cost else "eig"


def iterate_or_eig(matrix: Matrix, count: int) -> Spectrum:
    """Iteration is slow on a flat spectrum, so it gives way once eig would be sooner."""
    if eig.memory(matrix, count) > matrix.job.workspace:
        return sparse_svd.solve(matrix, count)
    budget = _eig_cost(matrix, count) / _product_cost(matrix, count)
    found = sparse_svd.attempt(matrix, count, 20 * budget if matrix.is_sparse else budget)
    return found or mixed.solve(matrix, count)


# What `auto` runs in place of the backends that it chooses.
SOLVERS = {"sparse-svd": iterate_or_eig, "eig": mixed.solve}
