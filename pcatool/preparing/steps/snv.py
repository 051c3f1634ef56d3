"""The standard normal variate (Barnes, Dhanoa and Lister 1989): (x - mean x) / sd x, row by row.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, row_lengths
from pcatool.preparing.premises import is_one_spectrum
from pcatool.preparing.row_sizes import RowNormalising
from pcatool.preparing.scaling_rules import DDOF
from pcatool.preparing.step import Preparation


def _has_two_features(state: Preparation) -> str | None:
    if len(state.table.columns.features) < 2:
        return "--normalize-rows snv needs two or more features.\nLeave it out."
    return None


class StandardNormalVariate(RowNormalising):
    name = choice = "snv"
    description = "rows normalised to mean 0 and standard deviation 1"
    makes_dense = is_costly = sums_squares = True
    premises = (is_one_spectrum, _has_two_features)

    ddof: int

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        return state.then(cls(state.given[DDOF]))

    def lost_dimensions(self, before: int) -> int:
        return 1

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        return [mean, np.ones(len(mean))]

    def shifts(self, block: Block) -> Array:
        # From the first cell, so that a flat row comes out as exact zeros.
        rows = block.dense.astype(np.float64, copy=False)
        return np.asarray(rows[:, 0] + (rows - rows[:, :1]).mean(axis=1))

    def sizes(self, block: Block, columns: Columns) -> Array:
        return np.asarray(row_lengths(block.values) / np.sqrt(len(columns.features) - self.ddof))


STEP = StandardNormalVariate
