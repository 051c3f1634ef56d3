"""The logarithm ln(1 + x), which leaves zeros zero, and so sparse counts sparse.

Tests: tests/preparing/test_steps.py, tests/preparing/test_premises.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, row_sums, stored_cells, with_cells
from pcatool.options import Option
from pcatool.preparing.premises import counts
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.step import CellPremise, Preparation, Step

LOG1P = Option("--log1p", "", "Take log(1 + x) of each cell.", False)
# How far a row of shares may miss its total: rounding, and rare taxa that were left out.
_SHARES_SLACK = 0.02
_TOTALS = (1, 100)


def _pseudocount_is_small(state: Preparation) -> str | None:
    """Of shares x, ln(1 + x) is nearly x, so that their log-ratios would be no ratios."""
    if state.given[NORMALIZE_ROWS] != "clr" or state.unfiltered is None:
        return None
    # The means show most tables of counts for what they are, without a pass.
    if np.nansum(state.means) > 10 * max(_TOTALS):
        return None

    def signs(block: Block) -> tuple[set[int], bool]:
        """The totals that all its rows meet, and whether it has fractions."""
        cells = np.nan_to_num(stored_cells(block.values))
        sums = row_sums(with_cells(block.values, cells))
        met = {t for t in _TOTALS if (abs(sums[sums != 0] / t - 1) < _SHARES_SLACK).all()}
        return met, bool((cells % 1).any())

    totals, has_fractions = set(_TOTALS), False
    for met, has_some in state.unfiltered.store.unlabelled().map(signs):
        totals, has_fractions = totals & met, has_fractions or has_some
        if not totals:
            return None
    if not has_fractions:
        return None
    return (
        f"each row sums to {min(totals)}, so the cells are shares, and the 1 that --log1p adds "
        "would swamp them.\nGive --log --na 0 --missing low in place of --log1p, or give counts."
    )


class Log1p(Step):
    name = "log1p"
    options = (LOG1P,)
    description = "ln(1 + x)"
    pseudocount = 1.0
    premises = (_pseudocount_is_small,)
    file_premises = (counts(LOG1P.flag),)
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
