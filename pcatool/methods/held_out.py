"""T² and Q of runs of rows, each by a fit to the other rows.

They are runs, and not scattered rows, because neighbours in time are often alike. Rows of
weight 0 count in no run.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store.draw import drawn_rows
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.distances import Distances, squares
from pcatool.methods.refit import axes_of, refits
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.auto import eigensolve_cost
from pcatool.solvers.decompose import matrix_of

SAMPLE_ROWS = 30_000  # more would hardly move a limit
_RUNS = 10
_LEAST_HELD_ROWS = 150
# In multiply-adds: what all the refits together may cost, which takes about a tenth of a second.
_BUDGET = 3e9
_PASS_COST = 150
# A row's own pull is known from a formula while the components are at most this share of the
# table's shorter side, or while all that they can overfit is this share of Q's deviation.
_FEW_COMPONENTS, _LITTLE_OVERFIT = 0.05, 0.35
_NULL = 1e-12


class Unseen(NamedTuple):
    t2: Array
    q: Array
    weights: Array


def scale_stretch(prepared: PreparedTable) -> float:
    """How much larger a row's squares would be if the columns' scales had not seen it."""
    scaling = prepared.scaling
    is_scaled = (scaling.scale != 1).any() and np.allclose(
        scaling.prepared_spread[scaling.varies], 1
    )
    return 1 + 2 / max(prepared.moments.rows - 4, 1) if is_scaled else 1.0


def held_out(prepared: PreparedTable, variances: Array) -> Iterator[Unseen]:
    """Nothing where refits would be dear and a formula will do. `variances` are the whole fit's."""
    matrix = matrix_of(prepared)
    rows, side = matrix.rows, min(matrix.rows, matrix.size)
    cost = rows * matrix.size * (side / 2 + _PASS_COST) + 2 * eigensolve_cost(side)
    if _RUNS * cost <= _BUDGET:
        return _by_refits(prepared, variances, cost)
    count = len(variances)
    overfit = count * np.sqrt(matrix.size / rows / (2 * (matrix.size - count)))
    if count <= _FEW_COMPONENTS * side or overfit <= _LITTLE_OVERFIT:
        return iter(())
    if matrix.is_wide and 8 * 6 * rows**2 <= matrix.job.workspace:
        gram = matrix.row_gram() * matrix.divisor**2
        return _by_gram(prepared, gram, variances, 2 * eigensolve_cost(rows))
    return _by_refits(prepared, variances, cost)


def _runs(positions: Array, cost: float) -> list[Array]:
    """As many of the ten as can be afforded at this `cost` each, evenly spread."""
    rows = len(positions)
    if rows < 2:
        return []
    runs = min(_RUNS, rows)
    wanted = min(runs, max(int(_BUDGET / cost), -(-_LEAST_HELD_ROWS * runs // rows)))
    chosen = [(2 * index + 1) * runs // (2 * wanted) for index in range(wanted)]
    return [positions[index * rows // runs : (index + 1) * rows // runs] for index in chosen]


def _by_refits(prepared: PreparedTable, variances: Array, cost: float) -> Iterator[Unseen]:
    store = prepared.fitted
    weighed = store.map(lambda block: block.positions[block.weights_or_ones > 0])
    runs = _runs(np.concatenate(list(weighed)), cost)
    share = SAMPLE_ROWS / max(sum(map(len, runs)), 1)
    for rest, held in refits(prepared, (partial(_is_outside, run[0], run[-1]) for run in runs)):
        with suppress(PcaError):  # the other rows may differ by rounding alone
            distances = Distances(rest.scaling, axes_of(rest, len(variances)))
            yield from held.map(partial(_measure_held_out, distances, variances, share))


def _t2(scores: Array, variances: Array) -> Array:
    """By the whole fit's variances, as new rows will be. Fewer rows may give fewer components."""
    found = scores.shape[1]
    return np.asarray(
        np.square(scores) @ (1 / variances[:found]) * (len(variances) / max(found, 1))
    )


def _is_outside(first: int, last: int, block: Block) -> Array:
    return (block.positions < first) | (block.positions > last)


def _measure_held_out(distances: Distances, variances: Array, share: float, block: Block) -> Unseen:
    block = block.where(drawn_rows(block, share, 0))
    found = distances(block.values)
    return Unseen(_t2(found.scores, variances), found.q, block.weights_or_ones)


def _by_gram(
    prepared: PreparedTable, gram: Array, variances: Array, cost: float
) -> Iterator[Unseen]:
    """From the rows' weighted products with each other, so that no fit passes over the columns."""
    weights = np.concatenate(list(prepared.fitted.map(lambda block: block.weights_or_ones)))
    roots, stretch = np.sqrt(weights), scale_stretch(prepared)
    gram /= np.outer(*[np.where(roots > 0, roots, 1)] * 2)
    for run in _runs(np.flatnonzero(weights), cost):
        rest = weights.copy()
        rest[run] = 0
        is_rest = rest > 0
        if is_rest.sum() < 2:
            continue
        means = gram @ rest / rest.sum() * prepared.recipe.is_centred
        centred = gram - means - means[:, None] + means @ rest / rest.sum()
        across = centred[:, is_rest] * roots[is_rest]
        values, vectors = np.linalg.eigh(across[is_rest] * roots[is_rest, None])
        kept = np.flatnonzero(values > _NULL * values[-1])[::-1][: len(variances)]
        scores = across[run] @ (vectors[:, kept] / np.sqrt(values[kept]))
        t2 = _t2(scores, variances)
        q = np.maximum(centred.diagonal()[run] - squares(scores), 0)
        yield Unseen(t2 * stretch, q * stretch, weights[run])
