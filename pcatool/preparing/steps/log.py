"""The natural logarithm, ln x, for values that are all positive.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.step import CellPremise, Step
from pcatool.preparing.steps.log1p import LOG1P

LOG = Option("--log", "", "Take the natural logarithm of each cell.", False)


class Log(Step):
    name = "log"
    options = (LOG,)
    description = "the natural logarithm"
    makes_dense = True
    pseudocount = 0.0
    cell_premises = (
        CellPremise(
            "a logarithm needs values above 0",
            lambda cells: cells <= 0,
            "For counts with zeros give --log1p; or mark it with --na and give --missing low.",
        ),
    )

    @classmethod
    def is_asked(cls, given: OptionValues) -> bool:
        """A log-ratio takes this logarithm unless it is given the other."""
        return bool(given[LOG] or (given[NORMALIZE_ROWS] == "clr" and not given[LOG1P]))

    @classmethod
    def check(cls, given: OptionValues) -> None:
        require(not (given[LOG] and given[LOG1P]), "give only one of --log and --log1p")

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        """A row's size becomes a shift."""
        return [np.ones(len(mean))] if before else []

    def apply(self, block: Block, columns: Columns) -> Block:
        return block.with_values(np.log(block.dense, dtype=np.float64))

    def undo(self, block: Block, columns: Columns) -> Block:
        with np.errstate(over="ignore"):
            return block.with_values(np.exp(block.dense))


STEP = Log
