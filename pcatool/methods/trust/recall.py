"""Recall: the share of a row's nearest neighbours that stay so in the first k components.

A neighbour that is found counts if it is as near as the farthest true one, so that ties cost
nothing (Aumüller, Bernhardsson and Faithfull 2020).

Tests: tests/methods/trust/test_recall.py.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from pcatool.data.block import Block, drawn_rows
from pcatool.data.values import (
    Array,
    Values,
    by_column,
    by_row,
    is_sparse,
    row_lengths,
    stack_values,
    stored_cells,
    to_dense,
    with_cells,
)
from pcatool.errors import PcaError, counted
from pcatool.methods.interpret.rotation import ROTATION
from pcatool.methods.pca.result import PcaFit
from pcatool.options import Option, OptionValues, counting_number, require
from pcatool.preparing.covariance import is_covariance
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling_rules import FREQUENCIES

RECALL = Option(
    "--recall",
    "N",
    "Add the share of each row's N nearest neighbours that the first k components keep.",
    parse=counting_number,
)
_MOST_ROWS, _MOST_CELLS = 20_000, 40_000_000  # of the sample in which neighbours are sought
# The search stops at so many multiply-adds, which take under two seconds on one core. Then
# come the measured costs, in those units, of a sparse product, a comparison and a selection.
_WORK, _SPARSE, _COMPARING, _SELECTING = 3e10, 12, 60, 300
_LEAST_QUERIES, _PAIRS_AT_ONCE = 200, 1 << 21
_TIE = 1e-12


def check_recall(given: OptionValues) -> None:
    if RECALL in given:
        require(not is_covariance(given), "--recall needs rows, which a covariance lacks")
        require(
            given[ROTATION] == "none",
            "--recall is of the first k principal components, so leave out --rotation",
        )
        require(
            FREQUENCIES not in given,
            "a counted row's nearest neighbours are its copies, so --recall cannot go with "
            "--frequencies",
        )


def with_recall(fit: PcaFit, seed: int) -> PcaFit:
    """With the recall at k = 1, 2, 4… and the last, if it is asked for. The others are NaN."""
    prepared, job, kept = fit.prepared, fit.job, len(fit.variances)
    if not (count := prepared.given[RECALL]):
        return fit
    job.progress("finding neighbours")
    rows, scores = _sample(prepared, fit.model.basis, seed)
    size, by_cosine = len(scores), not prepared.recipe.is_centred
    if count >= size:
        raise PcaError(
            f"--recall {count} is too large: a row has {size - 1:,} others to be compared with.\n"
            "Give a smaller number, such as 10."
        )
    ks = sorted({kept, *(2**power for power in range(kept.bit_length()))})
    whole = _Space(rows, by_cosine)
    parts = [_Space(scores[:, :k].copy(), by_cosine) for k in ks]
    cost = stored_cells(rows).size * (_SPARSE if is_sparse(rows) else 1) + size * sum(ks)
    cost += (len(ks) + 1) * (size * _COMPARING + 2 * _SELECTING * math.isqrt(size * count))
    queries = min(max(int(_WORK / cost), _LEAST_QUERIES), size)

    def hits(run: Array) -> list[int]:
        """For each k, how many of the neighbours that it finds for these rows are true ones."""
        distances = whole.distances(run)
        reach = np.take_along_axis(distances, _nearest(distances, count), 1).max(1, keepdims=True)
        reach += _TIE * whole.halves[run, None]
        found = (_nearest(part.distances(run), count) for part in parts)
        return [int((np.take_along_axis(distances, at, 1) <= reach).sum()) for at in found]

    at_once = max(_PAIRS_AT_ONCE // max(size, rows.shape[1] * is_sparse(rows)), 1)
    runs = np.array_split(np.arange(queries), -(-queries // at_once))
    recall = np.full(kept, np.nan)
    recall[np.array(ks) - 1] = np.sum(list(job.map(hits, runs)), axis=0) / (queries * count)
    if queries < prepared.own_rows:
        among = "all the rows" if size == prepared.own_rows else f"a sample of {size:,}"
        job.note(f"the recall is of {counted(queries, 'row')}, with neighbours among {among}")
    return replace(fit, measures={**fit.measures, "recall": recall})


def _sample(prepared: PreparedTable, basis: Array, seed: int) -> tuple[Values, Array]:
    """Prepared rows in a random order, and their scores. Sparse rows are left off centre."""
    store, scaling = prepared.own_table.store.unlabelled(), prepared.scaling
    per_row = (1.5 * store.cells / store.rows if store.sparse else len(basis)) + 3 * basis.shape[1]
    # The rows are held twice while they are put together.
    cells = min(_MOST_CELLS, prepared.job.workspace / 20)
    wanted = max(min(int(cells / per_row), _MOST_ROWS), 2)
    share = wanted / prepared.own_rows
    project, affine = scaling.projector(basis), scaling.affine(sparse=True)

    def drawn(block: Block) -> tuple[Values, Array]:
        block = block.where(drawn_rows(block, share, seed))
        if is_sparse(values := block.values):
            shifted = affine.shifted(values)
            rows = with_cells(shifted, stored_cells(shifted) * by_column(shifted, affine.weight))
            return rows, project(values)
        return scaling.dense(values), project(values)

    parts, scores = zip(*store.map(drawn), strict=True)
    order = np.random.default_rng(seed).permutation(sum(map(len, scores)))[:wanted]
    return stack_values(parts)[order], np.concatenate(scores)[order]


class _Space:
    """Rows among which neighbours are sought. It may overwrite them."""

    def __init__(self, rows: Values, by_cosine: bool) -> None:
        lengths = row_lengths(rows)
        if by_cosine:
            stored_cells(rows)[...] /= by_row(rows, np.where(lengths > 0, lengths, 1))
        self.rows, self.halves = rows, np.full(len(lengths), 0.5) if by_cosine else lengths**2 / 2

    def distances(self, queries: Array) -> Array:
        """|y|² / 2 - x·y, which rises with |x - y|, shape (queries, n). It is infinite at y = x."""
        found: Array = (self.rows @ -to_dense(self.rows[queries]).T).T
        found += self.halves
        found[np.arange(len(queries)), queries] = np.inf
        return found


def _nearest(distances: Array, count: int) -> Array:
    """The columns of each row's `count` least.

    They lie in the `count` groups of columns with the least minima, so only those are searched.
    """
    rows, size = distances.shape
    depth = math.isqrt(size // count)
    groups = size // depth
    minima = distances[:, : depth * groups].reshape(rows, depth, groups).min(axis=1)
    best = np.argpartition(minima, count - 1)[:, :count]
    members = (best[:, :, None] + groups * np.arange(depth)).reshape(rows, -1)
    columns = np.hstack([members, np.tile(np.arange(depth * groups, size), (rows, 1))])
    least = np.argpartition(np.take_along_axis(distances, columns, 1), count - 1)[:, :count]
    return np.take_along_axis(columns, least, 1)
