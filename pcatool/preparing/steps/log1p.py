"""The logarithm of 1 + x, which leaves zeros zero."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import stored_cells, with_cells
from pcatool.options import Option
from pcatool.preparing.step import Step, refuse_cells

LOG1P = Option("--log1p", "", "Take log(1 + x) of each cell.", False)


class Log1p(Step):
    name = "log1p"
    options = (LOG1P,)
    description = "ln(1 + x)"
    pseudocount = 1.0

    def apply(self, block: Block, features: Sequence[str]) -> Block:
        cells = stored_cells(block.values)
        if cells.dtype.kind != "u":
            remedy = "Drop the columns that are negative with -x, or leave --log1p out."
            refuse_cells(block, cells <= -1, features, "--log1p needs values above -1", remedy)
        return block.with_values(with_cells(block.values, np.log1p(cells, dtype=np.float64)))

    def undo(self, block: Block) -> Block:
        with np.errstate(over="ignore"):
            return block.with_values(np.expm1(block.dense))


STEP = Log1p
