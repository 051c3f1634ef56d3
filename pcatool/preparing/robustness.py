"""Robust centres and spreads of columns, for what is fitted before the outliers are known.

Tests: tests/methods/outliers/test_outliers.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import drawn_rows
from pcatool.data.values import Array, Values, is_sparse, pick_columns, to_dense
from pcatool.errors import listed
from pcatool.options import Option
from pcatool.preparing.step import Preparation

ROBUST = Option("--robust/--no-robust", "", "Leave outliers out of the fit. Off by default.", False)
_CELLS, _LEAST_ROWS = 100_000, 200  # of the sample
_FAR = 2  # interquartile ranges between a mean and its median
_COLUMNS_AT_ONCE = 4096


def robust_means(state: Preparation) -> Array:
    """The means, shape (p,), to fill gaps with; or the median where outliers distort one.

    A mean is distorted if it lies over two interquartile ranges from the median, in a sample of
    rows.
    """
    moments, store = state.moments, state.table.store
    means, gapped = moments.mean, np.flatnonzero(moments.missing)
    # Counts and genotypes have quartiles that tie, which tell nothing.
    if not len(gapped) or store.sparse or store.by_columns:
        return means
    share = max(_CELLS / len(gapped), _LEAST_ROWS) / moments.rows
    parts = store.unlabelled().map(lambda b: b.dense[drawn_rows(b, share, 0)][:, gapped])
    cells = np.sort(np.concatenate(list(parts)), axis=0)
    if not len(cells):
        return means
    places = np.outer([1, 2, 3], np.count_nonzero(~np.isnan(cells), axis=0)) // 4
    low, medians, high = np.take_along_axis(cells, places, axis=0)
    if (is_far := (high > low) & (abs(means[gapped] - medians) > _FAR * (high - low))).any():
        names = listed([state.table.columns.features[at] for at in gapped[is_far].tolist()], 3)
        state.job.note(f"{names}: outliers distort the mean, so missing cells get the median")
        means[gapped[is_far]] = medians[is_far]
    return means


def column_quantiles(values: Array, share: float = 0.5) -> Array:
    """As `np.quantile` along the rows. Sorting whole columns is several times quicker."""
    ordered, place = values.T.copy(), share * (len(values) - 1)
    ordered.sort()
    low, high = ordered[..., int(np.floor(place))], ordered[..., int(np.ceil(place))]
    return np.asarray(low + (high - low) * (place % 1))


def robust_spreads(values: Values) -> tuple[Array, Array, Array]:
    """Each column's median absolute deviation (MAD), and least step from its median, shape (p,).

    Also each row's wildest cell, shape (n,): the largest |x - median| / max(MAD, step).
    """
    rows, width = values.shape
    mads, steps, full = np.zeros(width), np.full(width, np.inf), np.arange(width)
    wildest = np.zeros(rows)
    if is_sparse(values):  # most of its columns have the median 0
        columns, cells = values.indices[values.data != 0], values.data[values.data != 0]
        np.minimum.at(steps, columns, abs(cells.astype(float)))
        full = np.flatnonzero(2 * np.bincount(columns, minlength=width) >= rows)
    for start in range(0, len(full) if rows else 0, _COLUMNS_AT_ONCE):
        some = full[start : start + _COLUMNS_AT_ONCE]
        cells = to_dense(pick_columns(values, some)).T.astype(float, order="C")
        offsets = abs(cells - np.sort(cells)[:, [(rows - 1) // 2]])
        mads[some] = np.sort(offsets)[:, rows // 2]
        steps[some] = offsets.min(axis=1, where=offsets > 0, initial=np.inf)
        wildest = np.maximum(wildest, (offsets.T / np.maximum(mads, steps)[some]).max(axis=1))
    return mads, steps, wildest
