"""Leaving out rows for their missing cells, and numbering the rows that stay.

Tests: tests/preparing/test_incomplete_rows.py.
"""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import WholeLabels
from pcatool.data.store import LabelChange, StreamStore
from pcatool.data.table import Table
from pcatool.data.values import Array, row_sums, stored_cells, with_cells
from pcatool.preparing.levels import levels_of

ROW_LABEL = "row"


class GapCounts(NamedTuple):
    rows_with_gaps: int
    empty_rows: int  # in which no feature is known
    first_empty: float  # its position, or infinity
    by_category: Array  # the missing cells of each


class Gaps(NamedTuple):
    """Finds the missing cells among the numbers and among the labels that are `categories`."""

    categories: Sequence[int]
    na: Sequence[str]

    def counted_in(self, table: Table) -> GapCounts:
        def count(block: Block) -> GapCounts:
            gaps, by_category = self._per_row(block)
            empty = block.positions[gaps == self._width(block)]
            first = float(empty[0]) if len(empty) else np.inf
            return GapCounts(int(np.count_nonzero(gaps)), len(empty), first, by_category)

        def merge(first: GapCounts, second: GapCounts) -> GapCounts:
            total = GapCounts(*map(operator.add, first, second))
            return total._replace(first_empty=min(first.first_empty, second.first_empty))

        return (table.store if self.categories else table.store.unlabelled()).fold(count, merge)

    def whole_rows(self, block: Block) -> Block:
        return block.where(self._per_row(block)[0] == 0)

    def known_rows(self, block: Block) -> Block:
        """Those with at least one known feature."""
        return block.where(self._per_row(block)[0] < self._width(block))

    def _width(self, block: Block) -> int:
        return int(block.values.shape[1]) + len(self.categories)

    def _per_row(self, block: Block) -> tuple[Array, Array]:
        """Each row's missing cells, and each category's."""
        gaps = row_sums(with_cells(block.values, np.isnan(stored_cells(block.values))))
        by_category = np.zeros(len(self.categories), np.intp)
        for index, label in enumerate(self.categories):
            levels, codes = levels_of(block.labels[label], self.na)
            is_missing = np.array([not level for level in levels], bool)[codes]
            gaps, by_category[index] = gaps + is_missing, is_missing.sum()
        return gaps, by_category


def with_row_numbers(table: Table) -> Table:
    """With the label `row`, which counts the file's rows from 1, those of bare separators too."""
    # A stream's are known only as it is read. Other stores may be on other machines.
    known = None if isinstance(table.store, StreamStore) else np.array(table.blank_rows(), np.intp)
    so_far = table.blank_rows if known is None else tuple

    def number(block: Block) -> Block:
        blank = np.array(so_far(), np.intp) if known is None else known
        numbers = block.positions + 1 + np.searchsorted(blank, block.positions, "right")
        return block._replace(labels=(*block.labels, WholeLabels(numbers)))

    columns = table.columns.with_labels([ROW_LABEL], -1)
    return table._replace(store=table.store.view(LabelChange(number)), columns=columns)
