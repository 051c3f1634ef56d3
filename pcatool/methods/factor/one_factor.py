"""One common factor by minimum residual, for many correlation matrices at once.

The loadings l minimise Σᵢ≠ⱼ (rᵢⱼ - lᵢ lⱼ)². Given the others, the best lᵢ is Σⱼ rᵢⱼ lⱼ / Σⱼ lⱼ²,
over j ≠ i (Harman and Jones 1966). Sweeping through the features never worsens the fit, even for
noise, in which Newton's method finds no clear way.

Tests: tests/methods/factor/test_write_up.py.
"""

from __future__ import annotations

import math

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.factor.extraction import FLOOR

_MOST_SWEEPS = 200
_TINY = 1e-30


def one_factor(correlations: Array, tolerance: float = 1e-7) -> Array:
    """The loadings, (m, p), of matrices of shape (m, p, p), starting from the first axis."""
    size, most = correlations.shape[1], math.sqrt(1 - FLOOR)
    others = correlations * (1 - np.eye(size))
    values, vectors = np.linalg.eigh(others)
    loadings = (vectors[:, :, -1] * np.sqrt(values[:, -1:].clip(0))).clip(-most, most)
    for _ in range(_MOST_SWEEPS):
        before, total = loadings.copy(), np.square(loadings).sum(axis=1)
        for feature, own in enumerate(loadings.T):
            total -= own**2
            pull = np.einsum("mj,mj->m", others[:, feature], loadings)
            own[:] = np.minimum(np.maximum(pull / np.maximum(total, _TINY), -most), most)
            total += own**2
        if abs(loadings - before).max() < tolerance:
            break
    return np.asarray(loadings)
