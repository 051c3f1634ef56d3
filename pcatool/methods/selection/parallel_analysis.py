"""Parallel analysis (Horn 1965): keep the components that beat those of unrelated columns.

The jth eigenvalue must pass the 95th percentile of the jth by chance (Glorfeld 1995). Small or wide
tables have each column permuted (Buja and Eyuboglu 1992). Others draw Gaussian columns of the same
variances. Chance depends on the number of rows, so a sample cannot stand for the table.

Tests: tests/methods/selection/test_rules_for_k.py, tests/methods/factor/test_write_up.py.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array, stack_values, to_dense
from pcatool.methods.factor.one_factor import one_factor
from pcatool.methods.interpret.adequacy import Correlations
from pcatool.methods.selection.rules import ROUNDING, leading
from pcatool.options import require
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling_rules import FREQUENCIES
from pcatool.solvers.auto import eigensolve_cost
from pcatool.solvers.decompose import Rule
from pcatool.solvers.matrix import Matrix

_DRAWS, _ENOUGH_FOR_A_PERCENTILE = 100, 20
_SMALL_CELLS = 500_000  # such a table gets all the draws, and is shuffled even if it is tall
# From so many rows a feature, shuffled columns correlate as Gaussian ones do.
_TALL = 4
# Beyond this side only the leading eigenvalues are found: so many at first, then three times more.
_WHOLE_SIDE, _FIRST_COUNT = 1500, 12
# In multiply-adds: about a second for all the draws, and what drawing one cell costs.
_BUDGET, _CELL_COST = 2.5e10, 300
_ROUGH_LOADINGS = 1e-3  # far less than the draws differ by


class _Table(NamedTuple):
    """One table drawn by chance, shape (p, n), less `means`. Its squares sum to 1."""

    columns: Any
    means: Array | None = None  # where taking them off would make sparse columns dense

    def variances(self, count: int) -> Array:
        """Its eigenvalues, falling: at least the largest `count`."""
        columns, means = self
        features, rows = columns.shape
        means = np.zeros(features) if means is None else means
        if min(features, rows) > max(_WHOLE_SIDE, 4 * count):
            return _largest(columns, means, count)
        if features <= rows:
            gram = to_dense(columns @ columns.T) - rows * np.outer(means, means)
        else:
            along = columns.T @ means
            gram = to_dense(columns.T @ columns) - along - along[:, None] + means @ means
        return np.linalg.eigvalsh(gram)[::-1]


class _Estimated(NamedTuple):
    """Correlations by chance, (p, p), to compare with pairwise, rank or polychoric ones."""

    correlations: Array

    def variances(self, count: int) -> Array:
        return np.asarray(np.linalg.eigvalsh(self.correlations)[::-1] / len(self.correlations))


# Quoted, or it is imported at start-up.
Drawing = Callable[["np.random.Generator"], _Table | _Estimated]


def parallel_rule(
    prepared: PreparedTable, matrix: Matrix, compared: list[Array] | None = None
) -> Rule:
    """The rule that counts the leading shares of the variance that beat chance's.

    It appends chance's 95th percentiles to `compared`, for a scree plot to show.
    """
    job, rows = matrix.job, _effective_rows(prepared)
    side = min(round(rows), matrix.size)
    is_tall = rows >= _TALL * side and not (matrix.is_sparse and side > _WHOLE_SIDE)
    is_small = matrix.rows * matrix.size <= _SMALL_CELLS
    can_shuffle = prepared.has_rows and rows == matrix.rows and FREQUENCIES not in prepared.given
    if prepared.estimate:
        draw, cells = _of_estimates, matrix.size**2
        side = matrix.size
    elif can_shuffle and (is_small or not is_tall):
        draw, cells = _shuffling, matrix.cells if matrix.is_sparse else matrix.rows * matrix.width
    else:
        draw, cells = _simulating, matrix.size * side
    size = 8 * (4 * cells + 2 * min(side, _WHOLE_SIDE) ** 2)
    job.require_memory(size, "--choose parallel", "Choose by --variance or another rule")
    job.progress("parallel analysis")
    drawn = draw(prepared, matrix, rows)
    cost = cells * (side / 2 + _CELL_COST) + eigensolve_cost(side)
    draws = _DRAWS if is_small else int(np.clip(_BUDGET / cost, 1, _DRAWS))
    each = job.map if size * job.threads <= job.workspace else map

    @cache
    def chance(count: int) -> Array:
        def variances(index: int) -> Array:
            return drawn(np.random.default_rng([matrix.seed, index])).variances(count)

        found = list(each(variances, list(range(draws))))
        if draws >= _ENOUGH_FOR_A_PERCENTILE:
            return np.asarray(np.percentile(found, 95, axis=0))
        # A large table's eigenvalues hardly vary, by Tracy and Widom's law (Johnstone 2001). That
        # has a standard deviation of 1.27, and 1.645 of those reach about the 95th percentile.
        roots = np.sqrt([rows, matrix.size])
        deviation = 1.27 * (1 / roots).sum() ** (1 / 3) / roots.sum()
        return np.asarray(np.mean(found, axis=0) * (1 + 1.645 * deviation * (1 + 1 / draws) ** 0.5))

    def rule(shares: Array) -> int:
        count = _FIRST_COUNT
        while True:
            known = min(len(shares), len(chance(count)))
            passed = leading(shares[:known] > chance(count)[:known] * (1 + ROUNDING))
            has_them_all = len(chance(count)) > count or count >= side
            if passed < known or known == len(shares) or has_them_all:
                if compared is not None:
                    compared.append(chance(count))
                return passed
            count *= 3

    return rule


def parallel_factors(correlations: Correlations, seed: int) -> tuple[Array, Array]:
    """The eigenvalues that count factors, and the 95th percentiles of chance's, each (p,).

    Both have one factor's communalities on the diagonal, as in psych's fa.parallel.
    """
    prepared, size = correlations.prepared, correlations.size
    rows = _effective_rows(prepared)
    prepared.job.progress("parallel analysis")

    def eigenvalues(matrices: Array) -> Array:
        matrices[:, range(size), range(size)] = one_factor(matrices, _ROUGH_LOADINGS) ** 2
        return np.linalg.eigvalsh(matrices)[:, ::-1]

    def of_draws(indices: Array) -> Array:
        randoms = (np.random.default_rng([seed, index]) for index in indices)
        return eigenvalues(np.array([_chance_matrix(prepared, size, rows, r) for r in randoms]))

    draws = int(np.clip(_BUDGET / (8 * eigensolve_cost(size)), _ENOUGH_FOR_A_PERCENTILE, _DRAWS))
    batches = np.array_split(np.arange(draws), min(draws * size**2 // _SMALL_CELLS + 1, draws))
    chance = np.percentile(np.concatenate(list(prepared.job.map(of_draws, batches))), 95, axis=0)
    return eigenvalues(np.array([correlations.matrix]))[0], chance


def _effective_rows(prepared: PreparedTable) -> float:
    """Kish's (Σw)² / Σw²: uneven weights leave chance as much room as fewer rows would."""

    def squared_weights(block: Block) -> float:
        return block.rows if block.weights is None else float(block.weights @ block.weights)

    require(prepared.has_count, "--choose parallel needs the number of rows: give --observations N")
    if not prepared.has_rows or FREQUENCIES in prepared.given:
        return prepared.observations
    effective = prepared.moments.weight**2 / prepared.fitted.fold(squared_weights, operator.add)
    return max(round(effective, 6), 2)


def _shuffling(prepared: PreparedTable, matrix: Matrix, rows: float) -> Drawing:
    """Draws the table with each column's cells in a random order."""
    divisor, scaling = matrix.divisor * matrix.total**0.5, matrix.scaling
    if not matrix.is_sparse or matrix.rows * matrix.width <= _SMALL_CELLS:
        blocks = prepared.fitted.map(lambda block: scaling.dense(block.values) / divisor)
        columns = np.concatenate(list(blocks)).T[matrix.active]
        return lambda random: _Table(random.permuted(columns, axis=1))
    import scipy.sparse

    affine = scaling.affine(sparse=True)
    shifted = stack_values(list(prepared.fitted.map(lambda block: affine.shifted(block.values))))
    weights = (affine.weight / divisor)[matrix.active]
    stored = scipy.sparse.csr_array(shifted.T)[matrix.active]
    counts = np.diff(stored.indptr)
    cells, means = stored.data * np.repeat(weights, counts), affine.offset[matrix.active] * weights

    def draw(random: np.random.Generator) -> _Table:
        places = [random.choice(matrix.rows, count, replace=False) for count in counts.tolist()]
        parts = (cells, np.concatenate(places).astype(stored.indices.dtype), stored.indptr)
        return _Table(scipy.sparse.csr_array(parts, stored.shape), means)

    return draw


def _simulating(prepared: PreparedTable, matrix: Matrix, rows: float) -> Drawing:
    """Draws the Cholesky factor of Gaussian columns without their rows (Bartlett 1933)."""
    dof, size = round(rows) - 1, matrix.size
    means = np.zeros(size)
    if not prepared.recipe.is_centred:
        means = (prepared.moments.mean / matrix.scaling.scale)[matrix.active] / matrix.divisor
        means *= np.sqrt(prepared.moments.weight)
    spreads = np.sqrt(np.maximum(matrix.spread**2 - means**2, 0))

    def draw(random: np.random.Generator) -> _Table:
        factor = _unit_factor(size, dof, random) * spreads[:, None]
        return _Table(np.column_stack([factor, means]) / matrix.total**0.5)

    return draw


def _unit_factor(size: int, dof: int, random: np.random.Generator) -> Array:
    """F, such that F Fᵀ is the correlation matrix of `dof` + 1 Gaussian rows."""
    side = min(dof, size)
    factor = np.tril(random.standard_normal((size, side)))
    factor[range(side), range(side)] = np.sqrt(random.chisquare(dof - np.arange(side)))
    return np.asarray(factor / np.linalg.norm(factor, axis=1, keepdims=True))


def _chance_matrix(
    prepared: PreparedTable, size: int, rows: float, random: np.random.Generator
) -> Array:
    """Correlations of unrelated columns, (p, p), as noisy as the fit's kind of estimate is."""
    factor = _unit_factor(size, round(rows) - 1, random)
    found = factor @ factor.T * (prepared.estimate.noise if prepared.estimate else 1)
    np.fill_diagonal(found, 1)
    return np.asarray(found)


def _of_estimates(prepared: PreparedTable, matrix: Matrix, rows: float) -> Drawing:
    return lambda random: _Estimated(_chance_matrix(prepared, matrix.size, rows, random))


def _largest(columns: Any, means: Array, count: int) -> Array:
    """The `count` largest eigenvalues, by Lanczos iteration on the centred columns."""
    from scipy.sparse.linalg import LinearOperator, eigsh

    def gram_times(vector: Array) -> Array:
        scores = columns.T @ vector - means @ vector
        return np.asarray(columns @ scores - means * scores.sum())

    square = LinearOperator((len(means),) * 2, gram_times, dtype=float)
    start = np.random.default_rng(0).uniform(-1, 1, len(means))
    values = eigsh(square, count, v0=start, ncv=2 * count + 40, tol=1e-3, return_eigenvectors=False)
    return np.sort(values)[::-1]
