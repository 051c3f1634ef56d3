"""Classical multidimensional scaling (Torgerson 1952), and how well its map keeps the distances.

With D² the squared distances, (n, n), and J = I - 11ᵀ / n: -½ J D² J = V Λ Vᵀ, and the coordinates
are V Λ^½.

Tests: tests/solvers/test_matrices.py, tests/methods/embedding/test_isomap.py,
tests/results/test_reports.py.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.products import row_squares
from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.methods.base import Embedding, Method
from pcatool.methods.interpret.orientation import oriented_map
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import signs
from pcatool.system.job import Job

_NULL = 1e-10  # of the largest eigenvalue, or of a sum of squares; less is rounding
_PAST_THE_WHOLE = 1 + 1e-6
_PAIRS_AT_ONCE = 1 << 16


class Map(NamedTuple):
    coordinates: Array  # (n, k)
    mean_square: float  # of the rows' distances from their centre, in all the dimensions
    residual_variance: float
    following: Array  # the positive eigenvalues after the kept ones, where they were found


def check_below_rows(flag: str, value: int, rows: int) -> None:
    if value >= rows:
        raise PcaError(
            f"{flag} {value} is too large: the maximum for {counted(rows, 'row')} is {rows - 1}.\n"
            f"Give {flag} {rows - 1} or less."
        )


def double_centre(matrix: Array) -> float:
    """Overwrites a symmetric A with J A J, whose rows and columns sum to 0, and gives A's mean."""
    means = matrix.mean(axis=0)
    matrix -= means
    matrix -= (means - means.mean())[:, None]
    return float(means.mean())


def classical_scaling(squares: Array, dimensions: int) -> tuple[Array, Array, float, Array]:
    """V, (n, k), the diagonal of Λ^½, (k,), and the `mean_square` and `following` of a `Map`.

    `squares` is D², and is overwritten by J D² J. An eigenvalue that is not positive gives zeros.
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
    lengths = row_squares(coordinates)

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


def exact_map(squares: Array, dimensions: int, job: Job) -> Map:
    """From all the squared distances, which it overwrites."""
    vectors, roots, mean_square, following = classical_scaling(squares, dimensions)
    coordinates, halves = vectors * roots, squares.diagonal() / 2

    def distances_from(rows: Array) -> Array:
        """From C = J D² J, as D²ᵢⱼ = Cᵢⱼ - (Cᵢᵢ + Cⱼⱼ) / 2."""
        found = squares[rows[0] : rows[-1] + 1] - halves
        found -= halves[rows, None]
        return np.asarray(np.sqrt(np.maximum(found, 0, out=found), out=found))

    residual = residual_variance(coordinates, distances_from, np.arange(len(squares)), job)
    return Map(coordinates, mean_square, residual, following)


def as_embedding(
    found: Map, unit: float, method: Method, backend: str, prepared: PreparedTable, **details: Any
) -> Embedding:
    """The result of a `method` whose distances were divided by `unit`, with its signs settled."""
    job, rows = prepared.job, len(found.coordinates)
    eigenvalues = np.square(found.coordinates).sum(axis=0)
    if nulls := int((eigenvalues == 0).sum()):
        job.warn(f"{nulls} of the dimensions that -k asks for are null, and all zeros")
    if eigenvalues.sum() > _PAST_THE_WHOLE * rows * found.mean_square:
        job.note("the distances are not Euclidean: negative eigenvalues take the ratios past 100%")
    fit = Embedding(
        method=method,
        backend=backend,
        prepared=prepared,
        details={**details, "residual_variance": found.residual_variance},
        coordinates=found.coordinates * (signs(found.coordinates) * unit) + 0.0,  # no -0.0
        total=found.mean_square * unit**2 * rows / (rows - prepared.recipe.ddof),
        following=(found.following * unit**2).tolist(),
    )
    return oriented_map(fit)
