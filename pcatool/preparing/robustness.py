"""What a robust fit asks of the steps, which are fitted before its outliers are known.

Tests: tests/methods/outliers/test_outliers.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import drawn_rows
from pcatool.data.values import Array
from pcatool.errors import listed
from pcatool.options import Option
from pcatool.preparing.step import Preparation

ROBUST = Option("--robust/--no-robust", "", "Leave outliers out of the fit. Off by default.", False)
_CELLS, _LEAST_ROWS = 100_000, 200  # of the sample
_FAR = 2  # interquartile ranges between a mean and its median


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
