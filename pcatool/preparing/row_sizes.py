"""What the steps of --normalize-rows share: each row is shifted and divided by its own numbers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array, by_row, stored_cells, with_cells
from pcatool.options import Given, Option, either, positive_number
from pcatool.preparing.step import Step

_NAMES = ("median-ratio", "clr", "snv", "length")
_SHIFT, _SIZE = "shift", "size"


def _parse(text: str) -> float | str:
    try:
        return text if text in _NAMES else positive_number(text)
    except ValueError:
        raise ValueError(either(["a total above 0", *_NAMES])) from None


NORMALIZE_ROWS = Option(
    "--normalize-rows", "HOW", f"Even out the rows by {either(['a total', *_NAMES])}.", parse=_parse
)


class RowNormalising(Step):
    options = (NORMALIZE_ROWS,)
    mixes_columns = True
    choice: ClassVar[str]
    sums_squares: ClassVar[bool] = False  # to find a row's size

    @classmethod
    def is_asked(cls, given: Given) -> bool:
        return bool(given[NORMALIZE_ROWS] == cls.choice)

    def shifts(self, block: Block) -> Array | None:
        return None

    def sizes(self, block: Block, features: Sequence[str]) -> Array | None:
        """Of the shifted rows. A row of size 0 is all zeros, and stays so."""
        return None

    def apply(self, block: Block, features: Sequence[str]) -> Block:
        if (shifts := self.shifts(block)) is not None:
            block = block.with_values(block.dense - shifts[:, None]).with_per_row(_SHIFT, shifts)
        if (sizes := self.sizes(block, features)) is not None:
            factors = by_row(block.values, 1 / np.where(sizes > 0, sizes, np.inf))
            values = with_cells(block.values, stored_cells(block.values) * factors)
            block = block.with_values(values).with_per_row(_SIZE, sizes)
        return block

    def can_undo(self, has_input: bool) -> bool:
        """Scores do not hold a row's own size."""
        return has_input

    def undo(self, block: Block) -> Block:
        rows = block.dense
        if _SIZE in block.per_row:
            rows *= block.per_row[_SIZE][:, None]
        if _SHIFT in block.per_row:
            rows += block.per_row[_SHIFT][:, None]
        return block.with_values(rows)
