"""The nearest-neighbour graph of some points, shape (n, p), and the shortest paths through it.

Tests: tests/methods/embedding/test_isomap.py.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

from pcatool.data.products import row_squares
from pcatool.data.values import Array
from pcatool.system.job import Job

# Above this many dimensions a tree prunes too little to beat comparing all pairs.
_TREE_DIMENSIONS = 12
_PAIR_CELLS = 1 << 21
_PATCH_NODES = 64
_SOURCES_AT_ONCE = 64


def neighbour_graph(points: Array, neighbours: int, job: Job) -> Any:
    """A sparse (n, n) matrix of lengths. Rows are joined if either is near the other."""
    count = len(points)
    if points.shape[1] <= _TREE_DIMENSIONS:
        from scipy.spatial import KDTree

        distances, nearest = KDTree(points).query(points, neighbours + 1, workers=job.threads)
    else:
        halves = row_squares(points) / 2

        def search(rows: Array) -> tuple[Array, Array]:
            nearest = np.argpartition(halves - rows @ points.T, neighbours)[:, : neighbours + 1]
            lengths = [np.linalg.norm(rows - points[column], axis=1) for column in nearest.T]
            return np.column_stack(lengths), nearest.copy()

        runs = np.array_split(points, min(count, count * count // _PAIR_CELLS + 1))
        distances, nearest = map(np.concatenate, zip(*job.map(search, runs), strict=True))
    starts = np.arange(0, nearest.size + 1, neighbours + 1, dtype=np.int32)
    # A sparse zero is no edge, and equal rows must stay joined.
    lengths = np.maximum(distances.ravel(), 1e-150)
    graph = scipy.sparse.csr_array(
        (lengths, nearest.ravel().astype(np.int32), starts), (count, count)
    )
    return graph.maximum(graph.T).tocsr()


def paths_from(graph: Any, sources: Array, job: Job, into: Array) -> None:
    """Fill the rows of `into` with the distances from `sources`, by Dijkstra's algorithm."""
    for start in range(0, len(sources), _SOURCES_AT_ONCE):
        run = slice(start, min(start + _SOURCES_AT_ONCE, len(sources)))
        into[run] = csgraph.dijkstra(graph, indices=sources[run])
        job.progress("", run.stop, len(sources))


def all_paths(graph: Any, job: Job) -> tuple[Array, Array]:
    """Every distance, exactly, among the nodes in the order that is returned with them.

    Dijkstra's algorithm runs only from the nodes that fence off small patches. A path out of a
    patch crosses its fence, so the patch's own rows are minima over a few rows that are known.
    """
    patches = _patches(graph)
    order = np.argsort(patches, kind="stable")
    graph, patches = graph[order][:, order], patches[order]
    edges = np.append(np.flatnonzero(np.diff(patches, prepend=-1)), len(order))
    distances = np.empty(graph.shape)
    paths_from(graph, np.arange(edges[0]), job, distances)

    def fill(bounds: tuple[int, int]) -> None:
        patch = slice(*bounds)
        linked = np.flatnonzero(np.bincount(graph[patch].indices, minlength=1)[: edges[0]])
        rows = distances[patch]
        rows[:] = np.inf
        rows[:, patch] = csgraph.floyd_warshall(graph[patch, patch])
        for start in range(0, len(rows), 8):
            some, here = rows[start : start + 8], bounds[0] + start
            through = np.empty_like(some)
            for gate in linked:
                np.add(distances[gate, here : here + len(some), None], distances[gate], out=through)
                np.minimum(some, through, out=some)

    for _ in job.map(fill, list(zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True))):
        pass
    return distances, order


def _patches(graph: Any) -> Array:
    """Each node's patch, grown breadth first, or -1 for the fences. No edge joins two patches."""
    starts, linked = graph.indptr.tolist(), graph.indices.tolist()
    patches: list[int | None] = [None] * graph.shape[0]
    for seed in csgraph.reverse_cuthill_mckee(graph, symmetric_mode=True).tolist():
        if patches[seed] is not None:
            continue
        reached, size = [seed], 0
        patches[seed] = -1
        while size < min(len(reached), _PATCH_NODES):
            node = reached[size]
            patches[node] = seed
            size += 1
            for other in linked[starts[node] : starts[node + 1]]:
                if patches[other] is None:
                    patches[other] = -1
                    reached.append(other)
    return np.array(patches)
