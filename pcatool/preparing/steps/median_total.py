"""Rows scaled to the median of the fit's row totals, as scanpy's normalize_total does by default.

Tests: tests/preparing/test_row_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.values import row_sums
from pcatool.errors import PcaError
from pcatool.options import OptionValues
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.step import Preparation
from pcatool.preparing.steps.row_total import RowTotal


class MedianTotal(RowTotal):
    name = "median_total"
    choice = "median"

    @classmethod
    def is_asked(cls, given: OptionValues) -> bool:
        return bool(given[NORMALIZE_ROWS] == cls.choice)

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        rows = state.table.store.unlabelled()
        found = np.hstack(list(rows.map(lambda b: [row_sums(b.values), b.weights_or_ones])))
        totals, weights = found[:, (found > 0).all(axis=0)]  # empty rows do not count
        if not len(totals):
            raise PcaError(
                "--normalize-rows median needs rows with a positive sum, and there is none.\n"
                "It is meant for counts; --scale suits other data."
            )
        order = np.argsort(totals)
        reached = np.cumsum(weights[order])
        middles = [np.searchsorted(reached, reached[-1] / 2, side) for side in ("left", "right")]
        return state.then(cls(float(totals[order[middles]].mean())))

    @property
    def description(self) -> str:
        return f"rows normalised to their median total of {self.total:g}"


STEP = MedianTotal
