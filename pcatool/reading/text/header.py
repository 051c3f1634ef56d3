"""Choosing the header among the first lines, and so the row at which the data starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.errors import Place, PlacedError, counted
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.numbers import DOUBTFUL, MISSING, TEXT
from pcatool.reading.text import prose
from pcatool.reading.text.head import Head, Line
from pcatool.reading.text.numeric_header import Beside, FirstRow
from pcatool.reading.text.sample import Sample

_UNITS_LINES = 3


class Top(NamedTuple):
    body: int  # the first row of data
    header: int | None = None
    names: list[str] | None = None
    is_doubtful: bool = False  # the first row of data is much like a header


def find_top(sample: Sample, wanted: bool | None, expected: Sequence[str]) -> Top:
    """`wanted` is the user's --header or --no-header; `expected` are names known to be in it."""
    with_numbers = sample.number_counts[sample.rows] > 0
    if not len(sample.rows):
        return Top(0)
    if not with_numbers.any():
        row = int(sample.rows[0])
        return Top(row) if wanted is False else Top(row + 1, row, sample.read_row(row)[0])
    return _Finder(Head(sample, with_numbers)).find(wanted, expected)


class _Finder:
    def __init__(self, head: Head) -> None:
        self.head, self.sample, self.numeric = head, head.sample, head.numeric
        self.anchor, self.above = head.anchor, head.above

    def find(self, wanted: bool | None, expected: Sequence[str]) -> Top:
        header = None if wanted is False else self._header(bool(wanted), expected)
        if header is None:
            first = self._as_first_row(self.anchor) if wanted is None else None
            body = self._body_without_header(wanted is None)
            return Top(body, is_doubtful=bool(first and first.is_doubtful()))
        body = self.anchor.row + (header is self.anchor)
        below = [line for line in self.above if line.row > header.row]
        if header is self.anchor:
            following = body + np.flatnonzero(self.sample.filled_counts[body:])[:_UNITS_LINES]
            below = [self.head.line(row) for row in following.tolist()]
            body = below[-1].row + 1 if below else body
        units = 0
        for line in below:
            units += not line.is_comment
            # Under several rows of names, pandas gives the row names' own name a line.
            names_the_index = units > 1 and not header.cells[0] and self._is_title(line)
            if units > _UNITS_LINES or not (names_the_index or self._is_units_or_comment(line)):
                return Top(line.row, header.row, header.cells)
        return Top(body, header.row, header.cells)

    def _counts(self, line: Line) -> tuple[int, int]:
        """Numbers and texts above the columns of numbers."""
        kinds = line.kinds[self.numeric]
        return int((kinds <= DOUBTFUL).sum()), int((kinds == TEXT).sum())

    def _header(self, is_certain: bool, expected: Sequence[str]) -> Line | None:
        fitting = [line for line in self.above if line.fits]
        for line in (*fitting, self.anchor):
            if expected and set(expected) <= set(line.cells):
                return line
        worded = self._best_worded([line for line in fitting if self._is_worded_header(line)])
        for line in (*fitting[-1:], self.anchor):
            if self._counts(line)[0] and self._is_numeric_header(line, worded is not None):
                return line
        if is_certain and not worded:
            return next((line for line in fitting if not self._is_title(line)), self.anchor)
        if worded and worded.is_comment and not worded.cells[0].startswith("# of "):
            return worded._replace(cells=[worded.cells[0].lstrip("#%/ "), *worded.cells[1:]])
        return worded

    def _is_title(self, line: Line) -> bool:
        """A spreadsheet pads a title to the table's width."""
        return self.sample.width > 1 and self.sample.filled_counts[line.row] == 1

    def _is_worded_header(self, line: Line) -> bool:
        numbers, texts = self._counts(line)
        # One word among numbers is a typo.
        if not texts or (numbers and (texts < 2 or texts < numbers)):
            return False
        words = [line.cells[i] for i in np.flatnonzero(self.numeric & (line.kinds == TEXT))[:50]]
        if len(words) > 1 and len(set(words)) == 1 and prose.is_failed_value(words[0]):
            return False
        if line.is_short:
            return (
                self._has_row_names()
                and not self._is_prose(line)
                and (self.sample.width > 2 or line.text.startswith('"'))
            )
        if self._is_title(line):
            return not line.cells[0] and not prose.is_sentence("".join(line.cells))
        if line.is_comment:
            return self.sample.width > 1 and not self._is_prose(line)
        return not (self._is_set_apart(line) and self._is_prose(line))

    def _is_set_apart(self, line: Line) -> bool:
        return not self.sample.filled_counts[line.row + 1]

    def _is_prose(self, line: Line) -> bool:
        if self.sample.delimiter == WHITESPACE:
            is_heading = self._is_set_apart(line) and prose.are_in_sentence_case(line.cells)
            return is_heading or prose.are_words_of_a_sentence(line.cells)
        has_spaces_of_its_own = ", " in line.text and ", " not in self.anchor.text
        return has_spaces_of_its_own and any(map(prose.is_sentence, line.cells[:3]))

    def _has_row_names(self) -> bool:
        first = self.sample.values[self.sample.rows >= self.anchor.row, 0]
        first = first[~np.isnan(first)]
        are_distinct = len(set(first.tolist())) == len(first)
        return not self.numeric[0] or bool(are_distinct and (first % 1 == 0).all())

    def _best_worded(self, lines: list[Line]) -> Line | None:
        """The line that names most columns. Titles stand above it, and units below."""
        if len(lines) < 2:
            return lines[0] if lines else None
        columns = np.flatnonzero(self.numeric).tolist()

        def merit(line: Line) -> tuple[int, ...]:
            names = [line.cells[column] for column in columns]
            splits_titles = self.sample.delimiter == WHITESPACE and self.sample.width > 1
            return (
                not line.is_comment,
                not self._is_prose(line),
                len(set(names) - {""}),
                not self._is_set_apart(line),
                len(names) == 1 or not prose.are_units(names),
                not line.is_short,
                line.row if splits_titles else -line.row,
            )

        return max(lines, key=merit)

    def _as_first_row(self, line: Line) -> FirstRow | None:
        columns = np.flatnonzero(self.numeric & (line.kinds < DOUBTFUL))
        below = self.sample.values[self.sample.rows > line.row][:200, columns]
        below = below[~np.isnan(below).all(axis=1)]
        if not below.size or (line.is_short and not self._has_row_names()):
            return None
        if line.kinds[0] == MISSING and not line.cells[0]:
            beside = Beside.EMPTY_CORNER
        elif self._counts(line)[1]:
            beside = Beside.WORDS
        elif self.numeric[0]:
            beside = Beside.NOTHING
        else:
            beside = Beside.TITLE if self._heads_the_labels(line) else Beside.LABEL
        return FirstRow(line.values[columns], below, beside)

    def _heads_the_labels(self, line: Line) -> bool:
        if not prose.names_the_rows(line.cells[0]):
            return False
        below = np.flatnonzero(self.sample.rows > line.row)[:200]
        return line.cells[0] not in self.sample.grid.at((below, 0)).texts()

    def _is_numeric_header(self, line: Line, is_under_words: bool) -> bool:
        first = self._as_first_row(line)
        if first and is_under_words:
            is_named = any(map(self._is_full, self.above))
            return (first.is_years() and (first.is_far or not is_named)) or (
                first.is_long_and_far() and not is_named
            )
        return bool(first and first.is_header())

    def _is_full(self, line: Line) -> bool:
        """Whether `line` gives every column of numbers a name of its own."""
        named = {
            cell for cell, is_numeric in zip(line.cells, self.numeric, strict=False) if is_numeric
        }
        return line.fits and not line.is_comment and len(named - {""}) == self.numeric.sum()

    def _is_units_or_comment(self, line: Line) -> bool:
        if line.is_comment and (not line.fits or self.head.is_remark(line.row)):
            return True
        if not line.fits or line.is_short:
            return not (line.kinds <= DOUBTFUL).any()
        numbers, texts = self._counts(line)
        cells = [c for c, flag in zip(line.cells, self.numeric, strict=True) if flag and c]
        label = "" if self.numeric[0] else line.cells[0]
        if texts <= numbers or any(map(prose.is_failed_value, cells)):
            return False
        if label and not prose.heads_units(label):
            return prose.are_known_units(cells)
        return texts > 1 + 2 * numbers or prose.are_known_units(cells)

    def _body_without_header(self, may_have_one: bool) -> int:
        for line in self.above:
            if self._is_data(line):
                return line.row
        last = self.above[-1] if self.above else None
        if last and may_have_one and self._is_misfit_header(last):
            raise PlacedError(
                Place(self.sample.cells.line(last.row)),
                f"this looks like a header of {counted(len(last.cells) - last.is_short, 'name')}, "
                f"but the rows have {counted(self.sample.width, 'cell')}.\n"
                "Give each column one name, or pass over the line with --skip.",
            )
        return self.anchor.row

    def _is_data(self, line: Line) -> bool:
        """Whether a line above the first plain row is data, even if faulty, and not a title."""
        if self.head.is_remark(line.row):
            return False
        kinds = line.kinds[line.is_short :]
        numbers = kinds <= DOUBTFUL
        if self._is_set_apart(line) and not numbers.any() and self._is_prose(line):
            return False
        if line.fits and not line.is_short:
            is_bare = not (kinds == TEXT).any()
            return not line.is_comment and (is_bare or not self._is_title(line))
        shared = min(len(kinds), len(self.numeric))
        words_for_numbers = (kinds[:shared] == TEXT) & self.numeric[:shared]
        return bool(numbers.sum() > 2 * words_for_numbers.sum())

    def _is_misfit_header(self, line: Line) -> bool:
        return (
            self.sample.delimiter != WHITESPACE
            and self.sample.filled_counts[line.row] > max(1, self.sample.width // 2)
            and not (line.is_comment or prose.is_keyed(line.text))
            and self.sample.delimiter + " " not in line.text
        )
