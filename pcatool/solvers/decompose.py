"""The leading components of a matrix, by any backend. Nothing here speaks to the user."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers import BACKENDS, auto
from pcatool.solvers.column_matrix import ColumnMatrix
from pcatool.solvers.matrix import AUTO_ACCURACY, CovarianceMatrix, Matrix, Spectrum
from pcatool.solvers.nulls import real_components
from pcatool.solvers.row_matrix import RowMatrix

ACCURACY = 1e-6
_FIRST_GUESS = 24
_TIE = 1e-6
# From the shares of the variance found so far to a count; one beyond them asks for more.
Rule = Callable[[Array], int]


class Decomposition(NamedTuple):
    basis: Array  # features x the components that were wanted and are not null; at least one
    known: Array  # every variance that was found and is not null
    wanted: int
    is_whole: bool  # there are no others
    following: float  # a lower bound on the variance after the known ones
    backend: str
    iterations: int | None
    unresolved: float  # variances below this are inexact; 0 unless a wanted one is

    @property
    def variances(self) -> Array:
        return self.known[: self.basis.shape[1]]


def matrix_of(prepared: PreparedTable, seed: int = 0) -> Matrix:
    if prepared.covariance is not None:
        return CovarianceMatrix.of_covariances(prepared, prepared.covariance, seed)
    if prepared.estimate:
        return CovarianceMatrix.of_correlations(prepared, prepared.estimate.correlations, seed)
    runs = prepared.fitted.by_columns
    # Among very many rows, iteration is cheaper on the side of the features.
    if runs and (runs.is_two_bit or runs.rows < runs.width):
        return ColumnMatrix(prepared, runs, seed)
    return RowMatrix(prepared, seed)


def decompose(matrix: Matrix, count: int | Rule | None, backend: str = "auto") -> Decomposition:
    """`count` components, as many as a rule wants, or all."""
    found = _search(matrix, count, backend)
    spectrum, squared_unit = found.spectrum, matrix.unit**2
    if not len(found.real):
        raise PcaError("the table has no variance beyond the rounding of its values.")
    vectors = spectrum.vectors.take(found.real[: max(found.wanted, 1)], axis=1)
    if spectrum.of_rows:
        vectors = matrix.directions(vectors)
    vectors *= signs(vectors)
    vectors += 0.0  # no negative zeros
    return Decomposition(
        matrix.widened(vectors),
        spectrum.values[found.real] * squared_unit,
        found.wanted,
        found.is_whole,
        spectrum.following * squared_unit,
        spectrum.backend,
        spectrum.iterations,
        spectrum.error / ACCURACY * squared_unit if found.doubt() > ACCURACY else 0.0,
    )


def signs(vectors: Array) -> Array:
    """For each column, the sign that makes its largest entry positive. Of near ties, the first."""
    reach = np.maximum(vectors.max(axis=0), -vectors.min(axis=0)) * (1 - _TIE)
    leading = ((vectors >= reach) | (vectors <= -reach)).argmax(axis=0)
    return np.where(vectors[leading, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)


class _Found(NamedTuple):
    spectrum: Spectrum
    real: Array  # positions in the spectrum of the components that are not null
    wanted: int
    is_whole: bool

    def doubt(self) -> float:
        """The bound on the relative error of the smallest variance wanted."""
        values, error = self.spectrum.values, self.spectrum.error
        if not error:
            return 0.0
        if self.wanted <= len(self.real):
            return float(error / max(values[self.real[max(self.wanted, 1) - 1]], error))
        return float(error / max(values[: self.wanted][-1], error))


def _search(matrix: Matrix, count: int | Rule | None, asked_backend: str) -> _Found:
    """Solve for `count` components, or for more and more until the rule is satisfied."""
    limit, is_auto = matrix.rank_limit, asked_backend == "auto"
    rule = count if callable(count) else None
    size = min(_FIRST_GUESS if callable(count) else count or limit, limit)
    name, needs_svd = asked_backend, False
    while True:
        if is_auto and not needs_svd:
            name = auto.choose(matrix, size)
        backend = BACKENDS[name]
        if rule and backend.is_direct and backend.memory(matrix, limit) <= matrix.job.workspace:
            size = limit
        _require_memory(matrix, name, size, is_chosen=count is not None)
        solve = auto.SOLVERS.get(name, backend.solve) if is_auto else backend.solve
        spectrum = solve(matrix, size)
        real = real_components(spectrum, matrix)
        wanted = min(rule(spectrum.values[real] / matrix.total), limit) if rule else size
        found = _Found(spectrum, real, wanted, len(spectrum.values) >= limit)
        if rule and wanted >= size == len(real) and not found.is_whole:
            size = min(3 * size, limit)
        elif is_auto and _is_worth_svd(found, matrix):
            name, needs_svd = "svd", True
        else:
            return found


def _is_worth_svd(found: _Found, matrix: Matrix) -> bool:
    # svd works on dense rows, which is dear for a sparse table.
    bound = ACCURACY if matrix.is_sparse and matrix.size > 1000 else AUTO_ACCURACY
    fits = BACKENDS["svd"].memory(matrix, found.wanted) <= matrix.job.workspace
    return found.doubt() > bound and fits


def _require_memory(matrix: Matrix, name: str, count: int, is_chosen: bool) -> None:
    if not is_chosen:
        purpose, remedy = f"keeping all {count:,} components", "Ask for fewer with -k"
    elif BACKENDS[name].is_direct:
        purpose = f"--backend {name} on {matrix.size:,} features"
        remedy = "Give --backend sparse-svd with a small -k"
    else:
        purpose, remedy = f"finding {counted(count, 'component')}", "Lower -k" if count > 1 else ""
    matrix.job.require_memory(BACKENDS[name].memory(matrix, count), purpose, remedy)
