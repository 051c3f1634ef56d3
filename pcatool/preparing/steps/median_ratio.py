"""Rows divided by their size factors, as in DESeq2 (Anders and Huber 2010).

A row's size factor is the median of x / g over the features that have no zero, with g a feature's
geometric mean in the fit's rows.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, pick_columns, stored_cells, to_dense, with_cells
from pcatool.errors import PcaError, RowFault, quoted
from pcatool.preparing.premises import counts, no_negative_cells
from pcatool.preparing.row_sizes import RowNormalising
from pcatool.preparing.step import CellPremise, Preparation

_FLAG = "--normalize-rows median-ratio"


class MedianRatio(RowNormalising):
    name = "median_ratio"
    choice = "median-ratio"
    description = "rows normalised by their median ratio"
    is_costly = True
    gap_spoils = "nothing"  # a median can do without some cells
    file_premises = (counts(_FLAG),)
    cell_premises = (no_negative_cells(_FLAG),)

    geometric_means: Array  # of the fit's rows; 0 for a feature that had a zero

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        return state.then(cls(geometric_means(state, _FLAG, cls.cell_premises)))

    def sizes(self, block: Block, columns: Columns) -> Array:
        usable = np.flatnonzero(self.geometric_means)
        ratios = to_dense(pick_columns(block.values, usable)) / self.geometric_means[usable]
        # A new row may have zeros or gaps where the fit's had none. They are passed over too.
        ratios[np.isnan(ratios)] = 0
        ratios.sort(axis=1)
        zeros, rows = (ratios == 0).sum(axis=1), np.arange(block.rows)
        if (is_empty := zeros == len(usable)).any():
            raise RowFault(
                block.positions[is_empty][0],
                "",
                "the row has no size factor: all the features that give one are 0 or missing.\n"
                "Leave it out, or fit with --normalize-rows 10000.",
            )
        # DESeq2 takes the median of the logarithms, so two middle ratios get their geometric mean.
        middles = zeros + len(usable) - 1
        return np.asarray(np.sqrt(ratios[rows, middles // 2] * ratios[rows, (middles + 1) // 2]))


STEP = MedianRatio


def geometric_means(state: Preparation, flag: str, premises: Sequence[CellPremise]) -> Array:
    """Of each feature, shape (p,); 0 for one that has a zero. `flag` is the option that asks."""
    columns = state.table.columns
    features = columns.features

    def logarithms(block: Block) -> Array:
        """Each feature's Σ w ln x, its number of zeros, and Σ w; shape (3, p)."""
        for premise in premises:
            premise.check(block, columns)
        values, weights = block.values, block.weights_or_ones
        zeros = block.rows - with_cells(values, stored_cells(values) > 0).T.sum(axis=1)
        sums, usable = np.zeros(len(features)), np.flatnonzero(zeros == 0)
        sums[usable] = weights @ np.log(to_dense(pick_columns(values, usable)), dtype=np.float64)
        return np.array([sums, zeros, np.full(len(features), weights.sum())])

    sums, zeros, weight = state.table.store.unlabelled().fold(logarithms, operator.add)
    if zeros.all():
        raise PcaError(
            f"{flag} needs features that have no zero, and every one has some: "
            f"{quoted(features[int(zeros.argmin())])} has the fewest.\n"
            "If the file has a line for each gene, give -T; else normalise to a total instead, "
            "such as --normalize-rows 10000."
        )
    return np.where(zeros, 0, np.exp(sums / weight))
