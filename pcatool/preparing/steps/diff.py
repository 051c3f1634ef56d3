"""Each row less the one before it, for series in which the changes matter."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Table
from pcatool.data.values import Values, stack_values, stored_cells, with_cells
from pcatool.errors import PcaError
from pcatool.options import Option
from pcatool.preparing.step import Draft, Step

DIFF = Option("--diff", "", "Take each row less the one before; with --log, returns.", False)


class Difference(Step):
    name = "diff"
    options = (DIFF,)
    description = "each row less the one before"
    can_stream = False

    @classmethod
    def fit(cls, draft: Draft) -> Draft:
        if draft.table.store.rows - draft.dropped_rows < 3:
            raise PcaError("--diff needs three or more rows, to leave two.")
        return draft.then(cls())

    def can_undo(self, has_input: bool) -> bool:
        return False

    def over(self, table: Table) -> Table:
        """A first pass finds the row before each block, so that blocks stay independent."""
        ends = list(filter(None, table.store.unlabelled().map(_ends)))
        before = {position: last for (_, last), (position, _) in pairwise(ends)}

        def differences(block: Block) -> Block:
            rows: Any = with_cells(block.values, stored_cells(block.values).astype(np.float64))
            previous = before.get(int(block.positions[0])) if block.rows else None
            if previous is not None:
                rows = stack_values([previous, rows])
            later = block.where(np.arange(block.rows) >= (previous is None))
            return later.with_values(rows[1:] - rows[:-1])

        return table._replace(store=table.store.view(differences))


STEP = Difference


def _ends(block: Block) -> tuple[int, Values] | None:
    """The block's first position, and a copy of its last row."""
    return (int(block.positions[0]), block.values[[block.rows - 1]]) if block.rows else None
