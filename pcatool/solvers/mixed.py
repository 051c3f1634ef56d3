"""Mixed precision: the subspace from a Gram matrix in float32, and the rest from the rows.

Squaring is most of the work on a large table, and takes half the time in float32. Where its
rounding would show in the variances, they are found anew from the rows' scores in that subspace
(Rayleigh-Ritz), which leaves an error of second order (Parlett 1998, chapter 11).

Tests: tests/solvers/test_mixed.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.preparing.gram import subspace_size
from pcatool.solvers import eig
from pcatool.solvers.matrix import AUTO_ACCURACY, Matrix, Spectrum

# About half of the last digit that cells in float32 have.
_NEGLIGIBLE = 5e-8


def solve(matrix: Matrix, count: int) -> Spectrum:
    """As `eig.solve`, which does the work unless float32 is both sooner and as good."""
    size = subspace_size(count, matrix.size)
    rough = matrix.rough_gram_matrix() if size else None
    if rough is None:
        return eig.solve(matrix, count)
    subspace = eig.of_gram(rough, matrix, size, eig.is_partial(matrix, count))
    frame, guesses = subspace.vectors[:, :size], subspace.values[:size]
    # The diagonal is known from the moments, and a variance is off by about as much as it is.
    slip = np.sqrt(np.square(rough.diagonal() - matrix.spread**2).mean())
    del rough
    if not matrix.is_sparse and slip <= _NEGLIGIBLE * guesses[count - 1]:
        return Spectrum("eig", guesses[:count], frame[:, :count], subspace.error, guesses[count])
    projected = matrix.projected_gram(frame)
    values, turn = np.linalg.eigh(projected)
    values, turn = values[::-1], turn[:, ::-1]
    # What rounding did to the Gram matrix inside the subspace, it is taken to have done outside.
    # A vector then has the residual r, and its value is off by at most r, or r² over the gap.
    rounding = np.square(projected - np.diag(guesses))[:count].mean(axis=1)
    residuals = np.sqrt(rounding * matrix.size)
    errors = residuals**2 / np.maximum(values[:count] - values[-1], residuals + 1e-300)
    error = matrix.rounding(values[0])
    if not (errors + error <= max(AUTO_ACCURACY, matrix.tolerance or 0) * values[:count]).all():
        return eig.solve(matrix, count)
    return Spectrum("eig", values[:count], frame @ turn[:, :count], error, values[count])
