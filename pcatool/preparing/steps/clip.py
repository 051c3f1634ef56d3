"""Clipping scaled values to ±bound, as scanpy's scale(max_value=...) does.

A few extreme cells then do not make a component of their own.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, by_column, is_sparse, repeated_row, stored_cells, with_cells
from pcatool.options import Option, positive_number
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.step import Preparation, Step

CLIP = Option(
    "--clip", "X", "Clip the scaled values to ±X, then centre again.", parse=positive_number
)


class Clip(Step):
    """The bounds are in the columns' own units, so scaling stays last and zeros stay zeros."""

    name = "clip"
    options = (CLIP,)
    keeps_values = follows_scaling = True

    bound: float
    low: Array
    high: Array

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        state = state.stored()
        scaling = state.scaling()
        step = cls(state.given[CLIP], scaling.center, scaling.center).around(scaling)
        return replace(state.then(step), scale=scaling.scale)

    def around(self, scaling: Scaling) -> Clip:
        reach = self.bound * scaling.scale
        return Clip(self.bound, scaling.center - reach, scaling.center + reach)

    @property
    def description(self) -> str:
        return f"scaled values held within ±{self.bound:g}"

    def lost_dimensions(self, before: int) -> int:
        return before

    def apply(self, block: Block, columns: Columns) -> Block:
        values = block.values
        cells = stored_cells(values).clip(by_column(values, self.low), by_column(values, self.high))
        zeros = np.clip(0, self.low, self.high)
        if not is_sparse(values) or not zeros.any():
            return block.with_values(with_cells(values, cells))
        # Zero is out of bounds only for columns that are nearly full anyway.
        moved = with_cells(values, cells - by_column(values, zeros))
        return block.with_values(moved - repeated_row(-zeros, block.rows))


STEP = Clip
