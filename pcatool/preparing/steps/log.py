"""The natural logarithm, for values that are all positive."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from pcatool.data.block import Block
from pcatool.options import Given, Option, demand
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.step import Step, refuse_cells
from pcatool.preparing.steps.log1p import LOG1P

LOG = Option("--log", "", "Take the natural logarithm of each cell.", False)


class Log(Step):
    name = "log"
    options = (LOG,)
    description = "the natural logarithm"
    makes_dense = True
    pseudocount = 0.0

    @classmethod
    def is_asked(cls, given: Given) -> bool:
        """A log-ratio takes this logarithm unless it is given the other."""
        return bool(given[LOG] or (given[NORMALIZE_ROWS] == "clr" and not given[LOG1P]))

    @classmethod
    def check(cls, given: Given) -> None:
        demand(not (given[LOG] and given[LOG1P]), "give only one of --log and --log1p")

    def apply(self, block: Block, features: Sequence[str]) -> Block:
        remedy = "For counts with zeros give --log1p; or mark it with --na and give --missing low."
        refuse_cells(block, block.dense <= 0, features, "a logarithm needs values above 0", remedy)
        return block.with_values(np.log(block.dense, dtype=np.float64))

    def undo(self, block: Block) -> Block:
        with np.errstate(over="ignore"):
            return block.with_values(np.exp(block.dense))


STEP = Log
