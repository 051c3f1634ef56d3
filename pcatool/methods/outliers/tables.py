"""The tables of the `outliers` command (tests/methods/outliers/test_outliers.py)."""

from __future__ import annotations

from functools import partial

import numpy as np

from pcatool.data.block import SUPPLEMENTARY, Block
from pcatool.data.labels import TextLabels, WholeLabels
from pcatool.data.table import Table
from pcatool.methods.outliers.detector import Detector, OutlierScores, detector_for_new_rows
from pcatool.methods.outliers.robust_fit import LEFT_OUT
from pcatool.methods.tables import NamedTable, result_columns


class OutlierTables:
    """The results of a detector for a table. `rows` is unknown for a stream."""

    def __init__(self, table: Table, detector: Detector, rows: int | None = None) -> None:
        self._table, self._detector, self._rows = table, detector, rows
        of_new = detector_for_new_rows(detector.model, detector.limits.alpha)
        self._outlier_scores = partial(score_block, detector, of_new)
        # By each block's start, as a table may be written more than once.
        self._flagged: dict[int, int] = {}

    def outliers(self) -> NamedTable:
        columns, scores_of, flagged = self._table.columns, self._outlier_scores, self._flagged
        features = np.array([name.encode() for name in columns.written_features], object)

        def judged(block: Block) -> Block:
            outlier_scores = scores_of(block)
            if block.rows:
                flagged[block.start] = int(outlier_scores.is_outlier.sum())
            worst = TextLabels.of_cells(features[outlier_scores.worst].tolist())
            labels = (*block.labels, WholeLabels(outlier_scores.is_outlier), worst)
            return Block(np.column_stack([outlier_scores.t2, outlier_scores.q]), labels)

        columns = result_columns(["T2", "Q"], columns.labels, ["outlier", "worst"])
        return NamedTable("outliers", columns, self._table.store.view(judged), self._rows)

    def contributions(self) -> NamedTable:
        fitted, detector = self._table.columns, self._detector
        return NamedTable(
            "contributions",
            result_columns(fitted.written_features, fitted.labels),
            self._table.store,
            self._rows,
            lambda piece: piece.with_values(detector.residuals(piece.values)),
        )

    def flagged(self) -> int:
        """Once `outliers` has been written. Only a cluster's rows take another pass."""
        store, scores_of = self._table.store, self._outlier_scores
        if store.remote_parts:
            return sum(store.map(lambda block: int(scores_of(block).is_outlier.sum())))
        return sum(self._flagged.values())


def score_block(detector: Detector, of_new: Detector, block: Block) -> OutlierScores:
    """Rows that the fit left out are new to it."""
    outlier_scores, none = detector(block.values), np.zeros(block.rows, bool)
    is_new = block.per_row.get(LEFT_OUT, none) | block.per_row.get(SUPPLEMENTARY, none)
    if is_new.any():
        for whole, part in zip(outlier_scores, of_new(block.values[is_new]), strict=True):
            whole[is_new] = part
    return outlier_scores
