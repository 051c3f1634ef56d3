"""Mixed precision: the subspace from a Gram matrix in float32, and the rest from the rows.

Squaring is most of the work on a large table, and takes half the time in float32. The variances
are then found anew from the rows' scores in that subspace (Rayleigh-Ritz), so their error is of
second order in float32's rounding (Parlett 1998, chapter 11).

Tests: tests/solvers/test_mixed.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.preparing.gram import subspace_size
from pcatool.solvers import eig
from pcatool.solvers.matrix import AUTO_ACCURACY, Matrix, Spectrum


def solve(matrix: Matrix, count: int) -> Spectrum:
    """As `eig.solve`, which does the work unless float32 is both sooner and as good."""
    size = subspace_size(count, matrix.size)
    rough = matrix.rough_gram_matrix() if size else None
    if rough is None:
        return eig.solve(matrix, count)
    subspace = eig.of_gram(rough, matrix, size, eig.is_partial(matrix, count))
    del rough
    frame, guesses = subspace.vectors[:, :size], subspace.values[:size]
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
