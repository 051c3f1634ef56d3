"""Rows of length 1, x / |x|, so that only their directions count.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, row_lengths
from pcatool.preparing.row_sizes import RowNormalising


class RowLength(RowNormalising):
    name = "row_length"
    choice = "length"
    description = "rows normalised to length 1"
    sums_squares = True

    def sizes(self, block: Block, columns: Columns) -> Array:
        return row_lengths(block.values)


STEP = RowLength
