"""Rotations of factor loadings towards simple structure."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array

_PROMAX_POWER = 4


def varimax(loadings: Array) -> Array:
    """Kaiser-normalised, by sweeps of exact plane rotations, which cannot stall at a saddle."""
    lengths = np.maximum(np.linalg.norm(loadings, axis=1), 1e-12)
    columns = (loadings / lengths[:, None]).T.copy()
    for _ in range(1000):
        largest = 0.0
        for first, second in zip(*np.triu_indices(len(columns), 1), strict=True):
            plane = columns[first] + 1j * columns[second]
            squares = plane * plane
            pull = squares @ squares - squares.sum() ** 2 / len(plane)
            angle = float(np.angle(pull)) / 4 if abs(pull) > 1e-12 else 0.0
            plane *= np.exp(-1j * angle)
            columns[first], columns[second] = plane.real, plane.imag
            largest = max(largest, abs(angle))
        if largest < 1e-9:
            break
    return np.asarray(columns.T * lengths[:, None])


def promax(loadings: Array) -> tuple[Array, Array]:
    """The pattern nearest to a power of varimax's loadings, and the factors' correlations."""
    loadings = varimax(loadings)
    target = loadings * abs(loadings) ** (_PROMAX_POWER - 1)
    transform = np.linalg.lstsq(loadings, target)[0]
    transform /= np.linalg.norm(transform, axis=0)
    covariances = np.linalg.inv(transform.T @ transform)
    deviations = np.sqrt(covariances.diagonal())
    return loadings @ transform * deviations, covariances / np.outer(deviations, deviations)
