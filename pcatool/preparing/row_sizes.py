"""What the steps of --normalize-rows share: each row x becomes (x - its shift) / its size.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, Literal

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, by_row, stored_cells, with_cells
from pcatool.options import Option, OptionValues, either, positive_number
from pcatool.preparing.step import Step
from pcatool.reading.columns.selection import RequiredLabels

_NAMES = ("median", "median-ratio", "hellinger", "clr", "snv", "msc", "length")
_SHIFT, SIZE = "shift", "size"


def _parse(text: str) -> float | str:
    try:
        return text if text in _NAMES else positive_number(text)
    except ValueError:
        raise ValueError(either(["a total above 0", *_NAMES])) from None


NORMALIZE_ROWS = Option(
    "--normalize-rows",
    "HOW",
    f"Normalise each row by {either(['a total', *_NAMES])}.",
    parse=_parse,
)


class RowNormalising(Step):
    """A subclass gives `shifts`, `sizes` or both, which stay with the rows for `undo`."""

    options: ClassVar[Sequence[Option]] = (NORMALIZE_ROWS,)
    gap_spoils: ClassVar[Literal["nothing", "size"]] = "size"
    choice: ClassVar[str]  # its value of --normalize-rows

    @classmethod
    def is_asked(cls, given: OptionValues) -> bool:
        return bool(given[NORMALIZE_ROWS] == cls.choice)

    @classmethod
    def required_labels(cls, given: OptionValues) -> RequiredLabels:
        return RequiredLabels(are_counts=True)

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        return [mean]

    def shifts(self, block: Block) -> Array | None:
        """What is taken off each row, shape (n,); None for nothing."""
        return None

    def sizes(self, block: Block, columns: Columns) -> Array | None:
        """What each shifted row is divided by, shape (n,). A row of size 0 stays zeros."""
        return None

    def apply(self, block: Block, columns: Columns) -> Block:
        if (shifts := self.shifts(block)) is not None:
            block = block.with_values(block.dense - shifts[:, None]).with_per_row(_SHIFT, shifts)
        if (sizes := self.sizes(block, columns)) is not None:
            factors = by_row(block.values, 1 / np.where(sizes != 0, sizes, np.inf))
            values = with_cells(block.values, stored_cells(block.values) * factors)
            block = block.with_values(values).with_per_row(SIZE, sizes)
        return block

    def can_undo(self, has_input: bool) -> bool:
        """Scores do not hold a row's own size."""
        return has_input

    def undo(self, block: Block, columns: Columns) -> Block:
        rows = block.dense
        if SIZE in block.per_row:
            rows *= block.per_row[SIZE][:, None]
        if _SHIFT in block.per_row:
            rows += block.per_row[_SHIFT][:, None]
        return block.with_values(rows)
