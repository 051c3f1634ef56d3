"""Rows scaled to one total, x · total / Σ x, for counts of different depths.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, row_sums, rows_with, stored_cells
from pcatool.errors import RowFault
from pcatool.options import OptionValues
from pcatool.preparing.premises import counts
from pcatool.preparing.row_sizes import NORMALIZE_ROWS, RowNormalising
from pcatool.preparing.step import Preparation


class RowTotal(RowNormalising):
    name = "row_total"
    file_premises = (counts(NORMALIZE_ROWS.flag),)

    total: float

    @classmethod
    def is_asked(cls, given: OptionValues) -> bool:
        return isinstance(given[NORMALIZE_ROWS], float)

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        return state.then(cls(state.given[NORMALIZE_ROWS]))

    @property
    def description(self) -> str:
        return f"rows normalised to a total of {self.total:g}"

    def lost_dimensions(self, before: int) -> int:
        return 1

    def sizes(self, block: Block, columns: Columns) -> Array:
        values, sums = block.values, row_sums(block.values)
        if (sums <= 0).any():
            faulty = (sums <= 0) & rows_with(values, stored_cells(values) != 0)
            if faulty.any():
                raise RowFault(
                    block.positions[faulty][0],
                    "",
                    f"--normalize-rows needs a positive sum, but the row's is {sums[faulty][0]:g}."
                    "\nIt is meant for counts; --scale suits other data.",
                )
        return sums / self.total


STEP = RowTotal
