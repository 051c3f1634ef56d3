"""The centred log-ratio for compositions (Aitchison 1983): ln x less the row's mean of ln x.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.preparing.row_sizes import RowNormalising


class CentredLogRatio(RowNormalising):
    """It stands after the logarithm, so it only centres the rows."""

    name = choice = "clr"
    description = "rows normalised to a mean logarithm of 0"
    makes_dense = is_costly = True

    def lost_dimensions(self, before: int) -> int:
        return 1

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        return [np.ones(len(mean))]

    def shifts(self, block: Block) -> Array:
        return np.asarray(block.dense.mean(axis=1))


STEP = CentredLogRatio
