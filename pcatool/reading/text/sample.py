"""The head of a text file, cut into cells and classified, for deciding its layout."""

from __future__ import annotations

from collections import Counter

import numpy as np

from pcatool.data.values import Array
from pcatool.reading.scan.cells import Cells, fit_rows
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT, NumberStyle, read_numbers

_FIRST_CELLS = 100


class Sample:
    """`values` and `kinds` hold the rows that fit the table's width; `rows` says which they are."""

    def __init__(self, cells: Cells, delimiter: str, style: NumberStyle) -> None:
        self.cells = cells
        self.delimiter = delimiter
        self.style = style
        values, kinds = read_numbers(cells.spans, style)
        self._values, self._kinds = values.astype(np.float64), kinds
        filled = cells.spans.are_filled()
        self.widths = np.diff(cells.bounds)
        self.filled_counts = cells.per_row(filled)
        self.number_counts = cells.per_row(kinds <= DOUBTFUL)
        self.width = self._find_width(filled)
        self.grid, self.rows, _ = fit_rows(cells, self.width, delimiter)
        is_whole = self.grid.starts.size == len(kinds)
        index = slice(None) if is_whole else np.searchsorted(cells.spans.starts, self.grid.starts)
        self.values = self._values[index].reshape(-1, self.width)
        self.kinds = kinds[index].reshape(-1, self.width)
        self.filled = filled[index].reshape(-1, self.width)

    def read_row(self, row: int) -> tuple[list[str], Array, Array]:
        """Texts, values and kinds of any row: as fitted to the width, or else as it stands."""
        at = int(np.searchsorted(self.rows, row))
        if at < len(self.rows) and self.rows[at] == row:
            return self.grid.at(at).texts(), self.values[at], self.kinds[at]
        cells = slice(self.cells.bounds[row], self.cells.bounds[row + 1])
        return self.cells.row(row).texts(), self._values[cells], self._kinds[cells]

    def numeric_columns(self, among: Array) -> Array:
        """Columns with numbers in over half of their first non-missing cells, in rows `among`."""
        kinds = self.kinds[among]
        numbers, texts = kinds <= DOUBTFUL, kinds == TEXT
        numeric = np.asarray(numbers.any(axis=0))
        mixed = np.flatnonzero(numeric & texts.any(axis=0))
        numbers, texts = numbers[:, mixed], texts[:, mixed]
        first = np.cumsum(numbers | texts, axis=0) <= _FIRST_CELLS
        numeric[mixed] = (numbers & first).sum(axis=0) > (texts & first).sum(axis=0)
        return numeric

    def _find_width(self, filled: Array) -> int:
        """The width that most cells are in rows of, less empty cells at every row's end."""
        numeric = self.number_counts > 0
        if not numeric.any():
            numeric = self.filled_counts > 0
        candidates = set(self.widths[numeric].tolist())
        votes: Counter[int] = Counter()
        for width, count in zip(self.widths.tolist(), self.filled_counts.tolist(), strict=True):
            votes[width] += count * (width in candidates)
        width = votes.most_common(1)[0][0]
        if self.delimiter == "\t" and (counts := self.filled_counts[numeric]).min() == counts.max():
            # Doubled tabs: the rows agree on their cells, but not on their tabs.
            agreeing = self.widths[self.filled_counts == counts[0]]
            if agreeing.min() < agreeing.max() and counts[0] > 1:
                named = (self.widths == width) & (self.filled_counts > counts[0])
                return width if named.any() else int(counts[0])
        rows = np.flatnonzero(self.widths == width)
        while width > 1 and not filled[self.cells.bounds[rows] + width - 1].any():
            width -= 1
        return width
