"""Isomap: classical scaling of the shortest paths through the nearest-neighbour graph.

It follows Tenenbaum, de Silva and Langford (2000), with landmarks for large tables.

Tests: tests/methods/embedding/test_isomap.py.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csgraph

from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.methods.base import Embedding, Method
from pcatool.methods.embedding.geodesics import all_paths, neighbour_graph, paths_from
from pcatool.methods.embedding.mds import (
    Map,
    as_embedding,
    check_below_rows,
    classical_scaling,
    exact_map,
    residual_variance,
)
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import matrix_of
from pcatool.system.job import Job

ISOMAP = Method("isomap", "Isomap", "D", ("scores", "scree"))
EXACT_ROWS = 6000  # all the paths between so many rows take 288 MB
LANDMARKS = 400
_TURNED_TOGETHER = 12  # a fixed number, so that no dimension depends on how many are kept


def fit_isomap(prepared: PreparedTable, dimensions: int, neighbours: int, seed: int) -> Embedding:
    """Coordinates of shape (n, `dimensions`), in the prepared table's units."""
    matrix, rows, job = matrix_of(prepared), prepared.rows, prepared.job
    sources = rows if rows <= EXACT_ROWS else min(rows, max(LANDMARKS, 4 * dimensions))
    check_below_rows("-k", dimensions, rows)
    check_below_rows("--neighbors", neighbours, rows)
    size = 8 * rows * (2 * matrix.width + sources + 8 * neighbours + 100)
    job.require_memory(size, f"isomap of {rows:,} rows", "Reduce the table first with `reduce`")
    scaling, unit = prepared.scaling, matrix.unit
    blocks = list(prepared.fitted.map(lambda block: scaling.dense(block.values) / unit))
    job.progress("finding neighbours")
    graph = neighbour_graph(np.concatenate(blocks), neighbours, job)
    del blocks
    _check_connected(graph, neighbours)
    job.progress("finding shortest paths")
    landmarks = None if sources == rows else sources
    if landmarks:
        job.note(f"above {EXACT_ROWS:,} rows isomap is approximate: it uses {landmarks} landmarks")
        found, order = _by_landmarks(graph, dimensions, landmarks, seed, job)
    else:
        distances, order = all_paths(graph, job)
        found = exact_map(np.square(distances, out=distances), dimensions, job)
    found = found._replace(coordinates=found.coordinates[np.argsort(order)])
    backend = "landmarks" if landmarks else "exact"
    return as_embedding(
        found, unit, ISOMAP, backend, prepared, neighbors=neighbours, landmarks=landmarks
    )


def _check_connected(graph: Any, neighbours: int) -> None:
    pieces, owners = csgraph.connected_components(graph, directed=False)
    if pieces > 1:
        smallest = int(np.bincount(owners).min())
        raise PcaError(
            f"the neighbour graph is disconnected: it falls into {pieces:,} pieces, the smallest "
            f"of {counted(smallest, 'row')}.\nRaise --neighbors from {neighbours}; "
            f"joining that piece takes {smallest:,} at most."
        )


def _by_landmarks(
    graph: Any, dimensions: int, count: int, seed: int, job: Job
) -> tuple[Map, Array]:
    """Landmark MDS (de Silva and Tenenbaum 2003), of the rows in the order that comes with it.

    The landmarks are scaled into V Λ^½. A row with the squared distances δ to them lies at
    -½ δ V Λ^-½, less the mean of all the rows.
    """
    # Neighbours that are near in memory make Dijkstra's algorithm much faster.
    order = csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True)
    landmarks = np.random.default_rng(seed).choice(len(order), count, replace=False)
    squares = np.empty((count, len(order)))
    paths_from(graph[order][:, order], landmarks, job, squares)
    np.square(squares, out=squares)
    found = min(-(-dimensions // _TURNED_TOGETHER) * _TURNED_TOGETHER, count)
    vectors, roots, *_ = classical_scaling(squares[:, landmarks], found)
    coordinates = squares.T @ (vectors / np.where(roots > 0, -2 * roots, np.inf))
    coordinates -= coordinates.mean(axis=0)
    # The landmarks' axes are only nearly the principal axes of all the rows.
    for start in range(0, np.count_nonzero(roots), _TURNED_TOGETHER):
        real = coordinates[:, start : min(start + _TURNED_TOGETHER, np.count_nonzero(roots))]
        real[:] = real @ np.linalg.eigh(real.T @ real)[1][:, ::-1]
    coordinates = coordinates[:, :dimensions]
    residual = residual_variance(coordinates, lambda at: np.sqrt(squares[at]), landmarks, job)
    return Map(coordinates, float(squares.mean() / 2), residual, np.empty(0)), order
