"""The Hellinger transformation of abundances, √(x / Σ x) (Legendre and Gallagher 2001).

Tests: tests/preparing/test_row_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, row_sums, stored_cells, with_cells
from pcatool.preparing.premises import no_negative_cells
from pcatool.preparing.row_sizes import RowNormalising


class Hellinger(RowNormalising):
    name = choice = "hellinger"
    description = "rows normalised to the square roots of their shares"
    cell_premises = (no_negative_cells("--normalize-rows hellinger"),)

    def sizes(self, block: Block, columns: Columns) -> Array:
        return row_sums(block.values)

    def apply(self, block: Block, columns: Columns) -> Block:
        shares = super().apply(block, columns)
        return shares.with_values(with_cells(shares.values, np.sqrt(stored_cells(shares.values))))

    def undo(self, block: Block, columns: Columns) -> Block:
        return super().undo(block.with_values(np.square(block.dense.clip(0))), columns)


STEP = Hellinger
