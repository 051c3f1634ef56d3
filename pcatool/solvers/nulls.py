"""Telling real components from those that rounding could have produced."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.solvers.matrix import Matrix, Spectrum

# A component this far below its noise would swamp, by rounding, any other that it is mixed with.
_HOPELESS = 1e15


def real_components(spectrum: Spectrum, matrix: Matrix) -> Array:
    """The positions of those above the solver's error, and above the rounding of the input."""
    values = spectrum.values
    is_real = values > spectrum.error
    # Only the few below the greatest possible noise need their vectors looked at.
    greatest = np.linalg.norm(matrix.noise) + matrix.narrow_noise.max()
    doubtful = np.flatnonzero(is_real & (values <= greatest**2))
    if len(doubtful):
        vectors = spectrum.vectors[:, doubtful]
        vectors = matrix.directions(vectors) if spectrum.of_rows else vectors
        is_real[doubtful] = _stand_out(vectors / np.sqrt(values[doubtful]), matrix)
    return np.flatnonzero(is_real)[: matrix.rank_limit]


def _noise(whitened: Array, matrix: Matrix) -> Array:
    """The deviation that rounding could give each direction, over the one that it has."""
    narrow = np.linalg.norm(whitened * matrix.narrow_noise[:, None], axis=0)
    return np.asarray(matrix.noise @ abs(whitened) + narrow)


def _stand_out(whitened: Array, matrix: Matrix) -> Array:
    """Which of these directions are real.

    A fine column's component picks up a trace of any coarse column's rounding, which would bury
    it. So they are counted among the mixtures that part the noise best, and the cleanest are kept.
    """
    noise, per_column = _noise(whitened, matrix), matrix.noise + matrix.narrow_noise
    could_be_clean = np.linalg.norm(whitened, axis=0) * per_column.min() < 1
    if not (could_be_clean & (noise >= 1)).any():
        return np.asarray(noise < 1)
    hopeful = whitened[:, noise < _HOPELESS]
    mixtures = hopeful @ np.linalg.svd(hopeful * per_column[:, None], full_matrices=False)[2].T
    count = max(np.count_nonzero(_noise(mixtures, matrix) < 1), np.count_nonzero(noise < 1))
    return np.asarray(np.argsort(np.argsort(noise)) < count)


def with_null_directions(basis: Array, count: int) -> Array:
    """`basis`, (p, r), made up to `count` orthonormal columns, which depend on its span alone."""
    features, known = basis.shape
    if known == count:
        return basis
    # Random directions lie in no table's span, and a fixed seed gives the same ones each time.
    others = np.random.default_rng(0).normal(size=(count - known, features)).T
    frame, triangle = np.linalg.qr(np.hstack([basis, others]))
    return np.hstack([basis, (frame * np.sign(triangle.diagonal()))[:, known:]])
