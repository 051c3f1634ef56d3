"""Each row less the one before it, for series in which the changes matter."""

from __future__ import annotations

from itertools import pairwise
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Table
from pcatool.data.values import Values, stack_values, stored_cells, with_cells
from pcatool.errors import quoted
from pcatool.options import Given, Option, demand
from pcatool.preparing.scaling_rules import FREQUENCIES
from pcatool.preparing.step import Draft, Step
from pcatool.preparing.time_order import backward_dates

DIFF = Option(
    "--diff", "", "Take each row less the one before it in time; with --log, returns.", False
)


def _has_three_rows(draft: Draft) -> str | None:
    if draft.table.store.rows - draft.dropped_rows < 3:
        return "--diff needs three or more rows, to leave two."
    return None


class Difference(Step):
    name = "diff"
    options = (DIFF,)
    description = "each row less the one before"
    can_stream = False
    premises = (_has_three_rows,)

    @classmethod
    def check(cls, given: Given) -> None:
        demand(
            not (DIFF in given and FREQUENCIES in given),
            "rows that are counted have no order, so --diff cannot go with --frequencies",
        )

    def can_undo(self, has_input: bool) -> bool:
        return False

    def lost_dimensions(self, before: int) -> int:
        return before

    def over(self, table: Table) -> Table:
        """A first pass finds the row next to each block, so that blocks stay independent."""
        dates = backward_dates(table)
        if dates is not None:
            table.store.job.note(
                f"{quoted(dates)} runs backwards, so each row has the row after it taken off"
            )
        # Blocks, and the rows within them, are taken in the order of time.
        way = slice(None, None, 1 if dates is None else -1)
        ends = [pair[way] for pair in table.store.unlabelled().map(_ends) if pair][way]
        before = {position: row for (_, (_, row)), ((position, _), _) in pairwise(ends)}

        def differences(block: Block) -> Block:
            rows: Any = with_cells(block.values, stored_cells(block.values).astype(np.float64))
            previous = before.get(int(block.positions[way][0])) if block.rows else None
            if previous is not None:
                rows = stack_values([previous, rows][way])
            later = block.where((np.arange(block.rows) >= (previous is None))[way])
            return later.with_values(
                rows[1:] - rows[:-1] if dates is None else rows[:-1] - rows[1:]
            )

        return table._replace(store=table.store.view(differences))


STEP = Difference


def _ends(block: Block) -> list[tuple[int, Values]]:
    """The position and a copy of the block's first row, and of its last."""
    rows = (0, block.rows - 1) if block.rows else ()
    return [(int(block.positions[row]), block.values[[row]]) for row in rows]
