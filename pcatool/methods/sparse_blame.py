"""The feature most to blame in each sparse row, without making the row dense.

A share is computed for the stored cells and for the columns that weigh most in the fit. In the
other columns it has a bound, which the best share found so far mostly beats.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array, Sparse, pick_columns, to_dense
from pcatool.methods.distances import Distances, Measures

_WEIGHTY_COLUMNS = 128
_CELLS_AT_ONCE = 1 << 18


def sparse_worst(distances: Distances, values: Sparse, found: Measures, by_t2: Array) -> Array:
    """Each row's column, or -1 where only the dense row can tell."""
    scaling, axes, scores = distances.scaling, distances.axes, found.scores
    weight = np.where(scaling.varies, 1 / scaling.scale, 0)
    along = np.where(by_t2[:, None], scores * distances.precisions, scores)

    def shares(cells: Array, columns: Array, fitted: Array, is_t2: Array) -> Array:
        prepared = (cells - scaling.center[columns] - scaling.center_rest[columns]) * weight[
            columns
        ]
        return np.asarray(np.where(is_t2, prepared * fitted, np.square(prepared - fitted)))

    offsets, lengths = abs(scaling.center) * weight, np.linalg.norm(axes, axis=1)
    sizes = np.linalg.norm(along, axis=1)
    order = np.argsort(-(offsets + lengths * np.median(np.linalg.norm(scores, axis=1))))
    weighty, others = np.sort(order[:_WEIGHTY_COLUMNS]), order[_WEIGHTY_COLUMNS:]
    cells = to_dense(pick_columns(values, weighty))
    among = shares(cells, weighty, along @ axes[weighty].T, by_t2[:, None])
    best, worst = among.max(axis=1), weighty[among.argmax(axis=1)]

    rows = np.repeat(np.arange(len(scores)), np.diff(values.indptr))
    step = max(_CELLS_AT_ONCE // axes.shape[1], 1)
    for start in range(0, len(rows), step):
        run = slice(start, start + step)
        row, column = rows[run], values.indices[run]
        fitted = np.einsum("ij,ij->i", along[row], axes[column])
        stored = shares(values.data[run], column, fitted, by_t2[row])
        np.maximum.at(best, row, stored)
        is_best = stored == best[row]
        worst[row[is_best]] = column[is_best]

    offset, reach = offsets[others].max(initial=0), sizes * lengths[others].max(initial=0)
    bound = np.where(by_t2, offset * reach, np.square(offset + reach))
    return np.where((best > bound) & ~found.has_moved, worst, -1)
