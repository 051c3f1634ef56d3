"""Telling the rows that end a file, such as totals and notes, from its data."""

from __future__ import annotations

from itertools import takewhile

import numpy as np

from pcatool.data.values import Array
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.cells import Cells
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT, read_cell, read_numbers
from pcatool.reading.source import LABEL
from pcatool.reading.text import prose
from pcatool.reading.text.layout import Layout

_LEADING_CELLS = 8  # as far into a row as a note's words are looked for
_MOST_SUMMARIES = 8


class Footer:
    def __init__(self, layout: Layout, numeric: Array) -> None:
        """`numeric` flags the columns that are read as numbers."""
        self.layout, self.numeric = layout, numeric
        self._labels = np.flatnonzero(layout.schema.roles == LABEL)[:_LEADING_CELLS].tolist()

    def find(self, cells: Cells, is_end: bool) -> range:
        """The rows that may be summaries. Data stands before them, and notes after.

        Unless the cells are known to be the file's end, what stands above them is unknown.
        """
        stop = cells.rows
        while stop and self._is_note(cells, stop - 1, is_end):
            stop -= 1
        last_rows = range(stop)[::-1][:_MOST_SUMMARIES]
        labels = list(takewhile(bool, (self.label(cells, row) for row in last_rows)))
        if len(set(labels)) < len(labels):  # a class, in a table that is sorted by it
            return range(stop - 1, stop)
        if stop and not labels and self._is_unlabelled(cells, stop - 1):
            return range(stop - 1, stop)
        return range(stop - len(labels), stop)

    def label(self, cells: Cells, row: int) -> str:
        """The cell that makes a row a summary, if any."""
        texts = _texts(cells, row, [*range(_LEADING_CELLS), *self._labels])
        summaries = filter(prose.names_a_summary, texts)
        return next((text for text in summaries if text not in self.layout.classes), "")

    def _is_unlabelled(self, cells: Cells, row: int) -> bool:
        """As a spreadsheet's AutoSum is, where the other rows have labels."""
        fits = len(cells.row(row).starts) == self.layout.width
        are_labelled = bool(self._labels) and "" not in self.layout.classes
        return fits and are_labelled and not any(_texts(cells, row, self._labels))

    def _is_note(self, cells: Cells, row: int, is_end: bool) -> bool:
        """Whether a row at the end is blank or a remark. A faulty row of data is neither."""
        spans = cells.row(row)
        fits = len(spans.starts) == self.layout.width
        leading = _texts(cells, row, list(range(_LEADING_CELLS)))
        kinds = [read_cell(cell, self.layout.style)[1] for cell in leading]
        in_features = [kind for kind, flag in zip(kinds, self.numeric, strict=False) if flag]
        if fits and TEXT not in in_features and min(in_features, default=TEXT) <= DOUBTFUL:
            return False
        filled = int(spans.are_filled().sum())
        if not filled:
            return not (fits and self.layout.width == 1 and '"' in cells.text(row))
        text = cells.text(row)
        all_kinds = read_numbers(spans, self.layout.style)[1]
        numbers = all_kinds <= DOUBTFUL
        is_remark = prose.is_comment(text) or prose.is_keyed(text)
        has_words = any(map(str.isalpha, text)) and TEXT in kinds
        if not fits:
            is_wordy = self.layout.delimiter == WHITESPACE and kinds[:2] == [TEXT, TEXT]
            is_wordy &= 2 * numbers.sum() < filled and TEXT in in_features
            is_rule = TEXT in kinds and not any(map(str.isalnum, text))
            return is_remark or is_rule or (has_words and (is_wordy or not numbers.any()))
        is_apart = not cells.row(row - 1).are_filled().any() if row else not is_end
        if filled == 1:
            first = next(filter(None, leading), "")
            return has_words and (is_remark or is_apart or prose.is_sentence(first))
        if not (all_kinds[self.numeric] == TEXT).any():
            return is_remark and not numbers[self.numeric].any()
        return is_remark or (is_apart and not numbers.any())


def _texts(cells: Cells, row: int, columns: list[int]) -> list[str]:
    """Of those of `columns` that the row has."""
    spans, raw = cells.row(row), cells.chunk.raw
    _, starts, ends = spans.at([column for column in columns if column < len(spans.starts)])
    return [raw[a:b].decode().strip(' \t"') for a, b in zip(starts, ends, strict=True)]
