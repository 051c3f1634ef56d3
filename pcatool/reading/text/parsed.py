"""Some rows of text with every cell read, and what they show of the table's shape."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array, gather
from pcatool.reading.scan.cells import Cells, fit_rows
from pcatool.reading.scan.column_types import LEAST_SHARE_OF_CODES, are_numbers
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT, NumberStyle, read_numbers


class Parsed:
    """The `flat_` arrays have every cell, and the others those of the `rows` that fit."""

    def __init__(
        self, cells: Cells, delimiter: str, style: NumberStyle, width: int | None = None
    ) -> None:
        self.cells, self.delimiter, self.style = cells, delimiter, style
        values, self.flat_kinds = read_numbers(cells.spans, style)
        self.flat_values = values.astype(np.float64)
        self.trimmed = cells.spans.trimmed()
        self.flat_filled = cells.are_filled(self.trimmed)
        self.widths = np.diff(cells.bounds)
        self.filled_counts = cells.per_row(self.flat_filled)
        self.number_counts = cells.per_row(self.flat_kinds <= DOUBTFUL)
        self.is_hashed = hashed_rows(cells)
        self.width = width or self._usual_width()
        self.grid, self.rows, _ = fit_rows(cells, self.width, delimiter)
        is_whole = self.grid.starts.size == len(values)
        starts = self.grid.starts.ravel()
        self.index = slice(None) if is_whole else np.searchsorted(cells.spans.starts, starts)
        self.values, self.kinds, self.filled = (
            flat[self.index].reshape(-1, self.width)
            for flat in (self.flat_values, self.flat_kinds, self.flat_filled)
        )

    def read_row(self, row: int) -> tuple[list[str], Array, Array]:
        """Texts, values and kinds of any row: as fitted to the width, or else as it stands."""
        at = int(np.searchsorted(self.rows, row))
        if at < len(self.rows) and self.rows[at] == row:
            return self.grid.at(at).texts(), self.values[at], self.kinds[at]
        cells = slice(self.cells.bounds[row], self.cells.bounds[row + 1])
        return self.cells.row(row).texts(), self.flat_values[cells], self.flat_kinds[cells]

    def numeric_columns(self, among: Array) -> Array:
        """Those that hold numbers in the rows `among`."""
        numbers = (self.kinds[among] <= DOUBTFUL).sum(axis=0)
        are_texts = self.kinds[among] == TEXT
        numeric: Array = numbers > 0
        rows = np.flatnonzero(among)
        is_mixed = numeric & (are_texts.sum(axis=0) >= LEAST_SHARE_OF_CODES * numbers)
        for column in np.flatnonzero(is_mixed).tolist():
            texts = self.grid.at((rows[are_texts[:, column]], column)).texts()
            numeric[column] = are_numbers(
                self.values[rows, column], self.kinds[rows, column], texts
            )
        return numeric

    def _usual_width(self) -> int:
        """The width that most cells are in rows of, less empty cells at every row's end."""
        with_numbers = self.number_counts > 0
        choices = (with_numbers & ~self.is_hashed, with_numbers, self.filled_counts > 0)
        telling = next(rows for rows in choices if rows.any())
        votes = np.bincount(self.widths, self.filled_counts * ~(self.is_hashed & ~telling))
        candidates = np.flatnonzero(np.bincount(self.widths[telling]))
        width = int(candidates[votes[candidates].argmax()])
        counts = self.filled_counts[telling]
        if self.delimiter == "\t" and counts.min() == counts.max() > 1:
            # Doubled tabs: the rows agree on their cells, but not on their tabs.
            agreeing = self.widths[self.filled_counts == counts[0]]
            is_named = ((self.widths == width) & (self.filled_counts > counts[0])).any()
            if agreeing.min() < agreeing.max():
                return width if is_named else int(counts[0])
        firsts = self.cells.bounds[np.flatnonzero(self.widths == width)]
        while width > 1 and not self.flat_filled[firsts + width - 1].any():
            width -= 1
        return width


def hashed_rows(cells: Cells) -> Array:
    """Which rows start with a # that is not a spreadsheet's, as in #N/A and #DIV/0!."""
    found = np.zeros(cells.rows, bool)
    if b"#" not in cells.chunk.raw:
        return found
    rows = np.flatnonzero(np.diff(cells.bounds))
    data, starts, ends = cells.spans.at(cells.bounds[rows]).unpadded()
    second, third, last = (gather(data, at) for at in (starts + 1, starts + 2, ends - 1))
    is_error = (second - ord("A") < 26) & np.isin(last, list(b"!?")) & (ends - starts < 9)
    found[rows] = (gather(data, starts) == ord("#")) & (third != ord("/")) & ~is_error
    return found
