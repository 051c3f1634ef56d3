"""The tables of the `outliers` command."""

from __future__ import annotations

from functools import partial

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels, WholeLabels
from pcatool.data.table import Table
from pcatool.methods.outliers.detector import Judge, Verdicts, judge_of_new
from pcatool.methods.outliers.robust_fit import LEFT_OUT
from pcatool.methods.tables import NamedTable, result_heading


class Judged:
    """A table under a judge. `rows` is unknown for a stream."""

    def __init__(self, table: Table, judge: Judge, rows: int | None = None) -> None:
        self._table, self._judge, self._rows = table, judge, rows
        self._verdicts = partial(
            verdicts_of_block, judge, judge_of_new(judge.model, judge.limits.alpha)
        )
        # By each block's start, as a table may be written more than once.
        self._flagged: dict[int, int] = {}

    def outliers(self) -> NamedTable:
        heading, verdicts_of, flagged = self._table.heading, self._verdicts, self._flagged
        features = np.array([name.encode() for name in heading.features], object)

        def judged(block: Block) -> Block:
            verdicts = verdicts_of(block)
            if block.rows:
                flagged[block.start] = int(verdicts.is_outlier.sum())
            worst = TextLabels.of_cells(features[verdicts.worst].tolist())
            labels = (*block.labels, WholeLabels(verdicts.is_outlier), worst)
            return Block(np.column_stack([verdicts.t2, verdicts.q]), labels)

        heading = result_heading(["T2", "Q"], heading.labels, ["outlier", "worst"])
        return NamedTable("outliers", heading, self._table.store.view(judged), self._rows)

    def contributions(self) -> NamedTable:
        fitted, judge = self._table.heading, self._judge
        return NamedTable(
            "contributions",
            result_heading(fitted.features, fitted.labels),
            self._table.store,
            self._rows,
            lambda piece: piece.with_values(judge.residuals(piece.values)),
        )

    def flagged(self) -> int:
        """Once `outliers` has been written. Only a cluster's rows take another pass."""
        store, verdicts_of = self._table.store, self._verdicts
        if store.remote_parts:
            return sum(store.map(lambda block: int(verdicts_of(block).is_outlier.sum())))
        return sum(self._flagged.values())


def verdicts_of_block(judge: Judge, of_new: Judge, block: Block) -> Verdicts:
    """Rows that the fit left out are new to it."""
    verdicts, is_new = judge(block.values), block.per_row.get(LEFT_OUT)
    if is_new is not None and is_new.any():
        for whole, part in zip(verdicts, of_new(block.values[is_new]), strict=True):
            whole[is_new] = part
    return verdicts
