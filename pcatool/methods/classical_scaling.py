"""Coordinates from squared distances."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array

_NULL = 1e-10


def classical_scaling(squares: Array, dimensions: int) -> tuple[Array, Array, float]:
    """Eigenvectors and roots of -½ J D² J, and the mean squared distance from the centre.

    Overwrites `squares`.
    """
    means = squares.mean(axis=0)
    squares -= means
    squares -= (means - means.mean())[:, None]
    if len(squares) > 20 * max(dimensions, 50):
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).uniform(-1, 1, len(squares))
        values, vectors = eigsh(squares, dimensions, which="SA", v0=start, tol=1e-12)
    else:
        values, vectors = np.linalg.eigh(squares)
    values = values[:dimensions] / -2
    roots = np.sqrt(np.where(values > _NULL * values[0], values, 0))
    return vectors[:, :dimensions], roots, float(means.mean() / 2)
