"""Multiplicative scatter correction (Geladi, MacDougall and Martens 1985), as pls::msc.

A row x is fitted as a + b m by least squares, with m the fit's mean row, and becomes (x - a) / b.

Tests: tests/preparing/test_row_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array
from pcatool.errors import RowFault, counted
from pcatool.preparing.premises import is_one_spectrum
from pcatool.preparing.row_sizes import RowNormalising
from pcatool.preparing.step import Preparation

_FLAT = 1e-12  # of the cells' size; a range or a slope below this is rounding


def _has_a_shape(state: Preparation) -> str | None:
    moments = state.moments
    if len(moments.mean) < 3 or np.ptp(moments.mean) <= _FLAT * moments.size.max():
        return (
            "--normalize-rows msc needs three or more features, and a mean row that is not flat.\n"
            "Give the spectra as they were before any centring, or --normalize-rows snv."
        )
    return None


class ScatterCorrection(RowNormalising):
    name = choice = "msc"
    description = "rows corrected for scatter against the mean row"
    makes_dense = is_costly = True
    premises = (is_one_spectrum, _has_a_shape)

    reference: Array  # the mean row m

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        step, rows = cls(state.moments.mean), state.table.store.unlabelled()
        falling = np.concatenate(list(rows.map(lambda b: b.positions[step._slopes(b.dense) < 0])))
        if len(falling):
            state.job.warn(
                f"--normalize-rows msc turns over {counted(len(falling), 'row')} with a negative "
                f"slope against the mean row; the first is at {state.table.place_of(falling[0])}"
            )
        return state.then(step)

    def lost_dimensions(self, before: int) -> int:
        return 2

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        return [mean, np.ones(len(mean))]

    def shifts(self, block: Block) -> Array:
        rows = block.dense.astype(np.float64, copy=False)
        return np.asarray(rows.mean(axis=1) - self._slopes(rows) * self.reference.mean())

    def sizes(self, block: Block, columns: Columns) -> Array:
        slopes = self._slopes(block.dense)
        if (is_flat := abs(slopes) <= _FLAT).any():
            raise RowFault(
                block.positions[is_flat][0],
                "",
                "the row has no slope against the mean row, so --normalize-rows msc cannot divide "
                "by it.\nIf it is a blank, leave it out.",
            )
        return slopes

    def _slopes(self, rows: Array) -> Array:
        """b = Σ x (m - m̄) / Σ (m - m̄)², (n,). x is less its first cell, so a flat row gives 0."""
        centred = self.reference - self.reference.mean()
        return np.asarray((rows - rows[:, :1]) @ (centred / (centred @ centred)))


STEP = ScatterCorrection
