"""Finding the first plain row of numbers, and the lines above it that may be a header."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.numbers import DOUBTFUL, MISSING, TEXT
from pcatool.reading.text import prose
from pcatool.reading.text.sample import Sample

_LINES_ABOVE = 12  # how far above the data a header is looked for


class Line(NamedTuple):
    """A row near the top. `cells` lines up with the table's columns if it `fits`."""

    row: int
    text: str
    cells: list[str]
    values: Array
    kinds: Array
    fits: bool
    is_short: bool  # by the one cell that R leaves out above row names
    is_comment: bool


class Head:
    """`anchor` is the first plain row, and `above` the filled lines just before it."""

    def __init__(self, sample: Sample, with_numbers: Array) -> None:
        self.sample = sample
        # The first row with numbers may be a header, which must not outvote a short table.
        if with_numbers.sum() > 1:
            with_numbers[with_numbers.argmax()] = False
        self.numeric = sample.numeric_columns(with_numbers)
        if not self.numeric.any():
            self.numeric = np.asarray((sample.kinds <= DOUBTFUL).any(axis=0))
        start = self._after_settings()
        self.anchor = self._first_plain_row(start)
        above = start + np.flatnonzero(sample.filled_counts[start : self.anchor.row])
        self.above = [self.line(row) for row in above[-_LINES_ABOVE:].tolist()]

    def _after_settings(self) -> int:
        """The row of names after lines such as "Gain,2.5" and a blank one, or else 0."""
        sample, counts = self.sample, self.sample.filled_counts
        kinds = sample.kinds[:, self.numeric]
        is_worded = (kinds == TEXT).all(axis=1)
        last_numbers = sample.rows[(kinds <= DOUBTFUL).any(axis=1)][-1]
        for row in sample.rows[is_worded & (sample.rows < last_numbers)][:_LINES_ABOVE].tolist():
            # Among two columns, a label and a number would be a row like any other.
            if row and not counts[row - 1] and (counts[row] > 2 or self.numeric[0]):
                above = np.flatnonzero(counts[:row]).tolist()
                are_pairs = all(counts[r] <= 2 and sample.read_row(r)[2][0] == TEXT for r in above)
                if are_pairs and sample.number_counts[:row].any():
                    return int(row)
        return 0

    def _first_plain_row(self, start: int) -> Line:
        """The first row that is mostly numbers where the table has them."""
        later = self.sample.rows[self.sample.rows >= start]
        kinds = self.sample.kinds[-len(later) :, self.numeric]
        numbers, texts = (kinds <= DOUBTFUL).sum(axis=1), (kinds == TEXT).sum(axis=1)
        is_plain = (numbers > texts) & (2 * numbers >= np.median(numbers[numbers > 0]))
        rows = later[is_plain if is_plain.any() else numbers > 0].tolist()
        # Settings such as "Rate: 1000" above a table have numbers too, but most rows are not so.
        if not self.is_remark(rows[len(rows) // 2]):
            rows = [next(row for row in rows if not self.is_remark(row))]
        return self.line(rows[0], is_data=True)

    def is_remark(self, row: int) -> bool:
        text = self.sample.cells.text(row)
        first = self.sample.cells.row(row).at(slice(1)).texts()[0]
        is_spelt_out = first.rstrip().endswith((":", "：")) or self.numeric[0]
        return text.startswith("# ") or (
            is_spelt_out and (prose.is_comment(text) or prose.is_keyed(text))
        )

    def line(self, row: int, is_data: bool = False) -> Line:
        width = self.sample.width
        text = self.sample.cells.text(row)
        cells, values, kinds = self.sample.read_row(row)
        is_comment = prose.is_comment(text)
        has_bare_mark = is_comment and not cells[0].strip("#%/")
        if has_bare_mark and self.sample.delimiter == WHITESPACE and not is_data:
            cells, values, kinds = cells[1:], values[1:], kinds[1:]
        is_short = len(cells) == width - 1 and not is_comment
        if is_short:
            cells, values, kinds = (
                ["", *cells],
                np.append(np.nan, values),
                np.append(MISSING, kinds),
            )
        return Line(row, text, cells, values, kinds, len(cells) == width, is_short, is_comment)
