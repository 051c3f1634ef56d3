"""Bringing each row to the same size."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import by_row, row_sums, rows_with, stored_cells, with_cells
from pcatool.errors import RowFault
from pcatool.options import Option, positive_number
from pcatool.preparing.step import Draft, Step

NORMALIZE_ROWS = Option(
    "--normalize-rows", "TOTAL", "Scale each row to sum to TOTAL.", parse=positive_number
)
_SIZE = "size"


@dataclass(frozen=True, eq=False)
class RowTotal(Step):
    name = "row_total"
    options = (NORMALIZE_ROWS,)

    total: float

    @classmethod
    def fit(cls, draft: Draft) -> Draft:
        return draft.then(cls(draft.given[NORMALIZE_ROWS]))

    @property
    def description(self) -> str:
        return f"rows normalised to a total of {self.total:g}"

    def apply(self, block: Block, features: Sequence[str]) -> Block:
        values, sums = block.values, row_sums(block.values)
        if (sums <= 0).any() and (
            bad := rows_with(values, stored_cells(values) != 0) & (sums <= 0)
        ).any():
            raise RowFault(
                block.positions[bad.argmax()],
                "",
                f"--normalize-rows needs a positive sum, but the row sums to {sums[bad][0]:g}.\n"
                "It is meant for counts; --scale suits other data.",
            )
        cells = stored_cells(values) * by_row(values, self.total / np.where(sums > 0, sums, np.inf))
        return block.with_values(with_cells(values, cells)).with_per_row(_SIZE, sums / self.total)

    def can_undo(self, has_input: bool) -> bool:
        return has_input

    def undo(self, block: Block) -> Block:
        return block.with_values(block.dense * block.per_row[_SIZE][:, None])


STEP = RowTotal
