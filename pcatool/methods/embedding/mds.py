"""Classical multidimensional scaling (Torgerson 1952), and how well its map keeps the distances.

Tests: tests/results/test_reports.py.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pcatool.data.values import Array
from pcatool.system.job import Job

_NULL = 1e-10
_NOTABLY_NEGATIVE = 1 + 1e-6
_PAIRS_AT_ONCE = 1 << 16


def double_centre(matrix: Array) -> float:
    """Overwrites a symmetric A with J A J, whose rows and columns sum to 0, and gives A's mean."""
    means = matrix.mean(axis=0)
    matrix -= means
    matrix -= (means - means.mean())[:, None]
    return float(means.mean())


def classical_scaling(squares: Array, dimensions: int) -> tuple[Array, Array, float, Array]:
    """The leading eigenvectors, (n, k), and root eigenvalues, (k,), of -½ J D² J.

    J = I - 11ᵀ / n centres the squared distances D², which are overwritten by J D² J. The third
    result is the mean squared distance from the centre. The fourth holds any later positive
    eigenvalues that were found on the way.
    """
    mean_square = double_centre(squares)
    if len(squares) > 20 * max(dimensions, 50):
        from scipy.sparse.linalg import eigsh

        start = np.random.default_rng(0).uniform(-1, 1, len(squares))
        values, vectors = eigsh(squares, dimensions, which="SA", v0=start, tol=1e-12)
    else:
        values, vectors = np.linalg.eigh(squares)
    kept, later = np.split(np.where(values < _NULL * values[0], values / -2, 0), [dimensions])
    return vectors[:, :dimensions], np.sqrt(kept), mean_square / 2, later[later > 0]


def residual_variance(
    coordinates: Array, distances_from: Callable[[Array], Array], sources: Array, job: Job
) -> float:
    """1 - r² between the given distances and those in the map (Tenenbaum et al. 2000).

    `coordinates` is (n, k). `distances_from` gives, for some places among `sources`, the distances
    from those rows to all the rows. A row's distance to itself is no pair.
    """
    lengths = np.einsum("ij,ij->i", coordinates, coordinates)

    def sums(places: Array) -> Array:
        rows, given = sources[places], distances_from(places)
        mapped = (-2 * coordinates[rows]) @ coordinates.T
        mapped += lengths
        mapped += lengths[rows, None]
        np.sqrt(np.maximum(mapped, 0, out=mapped), out=mapped)
        mapped[np.arange(len(rows)), rows] = given[np.arange(len(rows)), rows] = 0
        x, y = given.ravel(), mapped.ravel()
        return np.array([x.size - len(rows), x.sum(), y.sum(), x @ x, y @ y, x @ y])

    count = min(len(sources) * len(coordinates) // _PAIRS_AT_ONCE + 1, len(sources))
    pairs, x, y, xx, yy, xy = np.sum(
        list(job.map(sums, np.array_split(np.arange(len(sources)), count))), axis=0
    )
    scatters = np.array([xx - x * x / pairs, yy - y * y / pairs])
    # Distances that are all equal have no correlation, and only a map that keeps them so fits.
    if (are_equal := scatters <= _NULL * np.array([xx, yy])).any():
        return float(not are_equal.all())
    return max(1 - float((xy - x * y / pairs) ** 2 / scatters.prod()), 0.0)


def scaled_residual_variance(centred: Array, coordinates: Array, job: Job) -> float:
    """From J D² J, which `classical_scaling` leaves: D²ᵢⱼ = Cᵢⱼ - (Cᵢᵢ + Cⱼⱼ) / 2."""
    halves = centred.diagonal() / 2

    def distances_from(rows: Array) -> Array:
        squares = centred[rows[0] : rows[-1] + 1] - halves
        squares -= halves[rows, None]
        return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))

    return residual_variance(coordinates, distances_from, np.arange(len(centred)), job)


def note_excess(retained: float, job: Job) -> None:
    if retained > _NOTABLY_NEGATIVE:
        job.note("the distances are not Euclidean: negative eigenvalues take the ratios past 100%")
