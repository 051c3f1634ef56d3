"""The logarithm ln(1 + x), which leaves zeros zero, and so sparse counts sparse.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, stored_cells, with_cells
from pcatool.options import Option
from pcatool.preparing.step import CellPremise, Step

LOG1P = Option("--log1p", "", "Take log(1 + x) of each cell.", False)


class Log1p(Step):
    name = "log1p"
    options = (LOG1P,)
    description = "ln(1 + x)"
    pseudocount = 1.0
    cell_premises = (
        CellPremise(
            "--log1p needs values above -1",
            lambda cells: (cells[:0] if cells.dtype.kind == "u" else cells) <= -1,
            "Drop the columns that are negative with -x, or leave --log1p out.",
        ),
    )

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        """As a row's size s grows, ln(1 + s x) moves by x / (1 + x)."""
        return [-np.expm1(-abs(mean))] if before else []

    def apply(self, block: Block, columns: Columns) -> Block:
        logarithms = np.log1p(stored_cells(block.values), dtype=np.float64)
        return block.with_values(with_cells(block.values, logarithms))

    def undo(self, block: Block, columns: Columns) -> Block:
        with np.errstate(over="ignore"):
            return block.with_values(np.expm1(block.dense))


STEP = Log1p
