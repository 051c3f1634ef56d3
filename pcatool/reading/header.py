"""Finding the header, and the row at which the data starts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.blocks import Array
from pcatool.errors import Place, PlacedError, counted
from pcatool.options import WHITESPACE
from pcatool.reading import prose
from pcatool.reading.numbers import DOUBTFUL, MISSING, TEXT
from pcatool.reading.numeric_header import Beside, FirstRow
from pcatool.reading.sample import Sample

_LINES_ABOVE = 12  # how far above the data a header is looked for
_UNITS_LINES = 3


class Top(NamedTuple):
    body: int  # the first row of data
    header: int | None = None
    names: list[str] | None = None
    is_doubtful: bool = False  # the first row of data is much like a header


class _Line(NamedTuple):
    """A row near the top. `cells` lines up with the table's columns if it `fits`."""

    row: int
    text: str
    cells: list[str]
    values: Array
    kinds: Array
    fits: bool
    is_short: bool  # by the one cell that R leaves out above row names
    is_comment: bool


def find_top(sample: Sample, wanted: bool | None, expected: Sequence[str]) -> Top:
    """`wanted` is the user's --header or --no-header; `expected` are names known to be in it."""
    with_numbers = sample.number_counts[sample.rows] > 0
    if not len(sample.rows):
        return Top(0)
    if not with_numbers.any():
        row = int(sample.rows[0])
        return Top(row) if wanted is False else Top(row + 1, row, sample.read_row(row)[0])
    return _Finder(sample, with_numbers).find(wanted, expected)


class _Finder:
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
        self.above = [self._line(row) for row in above[-_LINES_ABOVE:].tolist()]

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
            below = [self._line(row) for row in following.tolist()]
            body = below[-1].row + 1 if below else body
        units = 0
        for line in below:
            units += not line.is_comment
            # Under several rows of names, pandas gives the row names' own name a line.
            names_the_index = units > 1 and not header.cells[0] and self._is_title(line)
            if units > _UNITS_LINES or not (names_the_index or self._is_units_or_comment(line)):
                return Top(line.row, header.row, header.cells)
        return Top(body, header.row, header.cells)

    def _after_settings(self) -> int:
        """The row of names after lines such as "Gain,2.5" and a blank one, or else 0."""
        sample, counts = self.sample, self.sample.filled_counts
        is_worded = (sample.kinds[:, self.numeric] == TEXT).all(axis=1)
        last_numbers = sample.rows[(sample.kinds[:, self.numeric] <= DOUBTFUL).any(axis=1)][-1]
        for row in sample.rows[is_worded & (sample.rows < last_numbers)][:_LINES_ABOVE].tolist():
            # Among two columns, a label and a number would be a row like any other.
            if row and not counts[row - 1] and (counts[row] > 2 or self.numeric[0]):
                above = np.flatnonzero(counts[:row]).tolist()
                are_pairs = all(counts[r] <= 2 and sample.read_row(r)[2][0] == TEXT for r in above)
                if are_pairs and sample.number_counts[:row].any():
                    return int(row)
        return 0

    def _first_plain_row(self, start: int) -> _Line:
        """The first row that is mostly numbers where the table has them."""
        later = self.sample.rows[self.sample.rows >= start]
        kinds = self.sample.kinds[-len(later) :, self.numeric]
        numbers, texts = (kinds <= DOUBTFUL).sum(axis=1), (kinds == TEXT).sum(axis=1)
        is_plain = (numbers > texts) & (2 * numbers >= np.median(numbers[numbers > 0]))
        rows = later[is_plain if is_plain.any() else numbers > 0].tolist()
        # Settings such as "Rate: 1000" above a table have numbers too, but most rows are not so.
        if not self._is_remark(rows[len(rows) // 2]):
            rows = [next(row for row in rows if not self._is_remark(row))]
        return self._line(rows[0], is_data=True)

    def _is_remark(self, row: int) -> bool:
        text = self.sample.cells.text(row)
        first = self.sample.cells.row(row).at(slice(1)).texts()[0]
        is_spelt_out = first.rstrip().endswith((":", "：")) or self.numeric[0]
        return text.startswith("# ") or (
            is_spelt_out and (prose.is_comment(text) or prose.is_keyed(text))
        )

    def _line(self, row: int, is_data: bool = False) -> _Line:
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
        return _Line(row, text, cells, values, kinds, len(cells) == width, is_short, is_comment)

    def _counts(self, line: _Line) -> tuple[int, int]:
        """Numbers and texts above the columns of numbers."""
        kinds = line.kinds[self.numeric]
        return int((kinds <= DOUBTFUL).sum()), int((kinds == TEXT).sum())

    def _header(self, is_certain: bool, expected: Sequence[str]) -> _Line | None:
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

    def _is_title(self, line: _Line) -> bool:
        """A spreadsheet pads a title to the table's width."""
        return self.sample.width > 1 and self.sample.filled_counts[line.row] == 1

    def _is_worded_header(self, line: _Line) -> bool:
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

    def _is_set_apart(self, line: _Line) -> bool:
        return not self.sample.filled_counts[line.row + 1]

    def _is_prose(self, line: _Line) -> bool:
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

    def _best_worded(self, lines: list[_Line]) -> _Line | None:
        """The line that names most columns. Titles stand above it, and units below."""
        if len(lines) < 2:
            return lines[0] if lines else None
        columns = np.flatnonzero(self.numeric).tolist()

        def merit(line: _Line) -> tuple[int, ...]:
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

    def _as_first_row(self, line: _Line) -> FirstRow | None:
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

    def _heads_the_labels(self, line: _Line) -> bool:
        if not prose.names_the_rows(line.cells[0]):
            return False
        below = np.flatnonzero(self.sample.rows > line.row)[:200]
        return line.cells[0] not in self.sample.grid.at((below, 0)).texts()

    def _is_numeric_header(self, line: _Line, is_under_words: bool) -> bool:
        first = self._as_first_row(line)
        if first and is_under_words:
            is_named = any(map(self._is_full, self.above))
            return (first.is_years() and (first.is_far or not is_named)) or (
                first.is_long_and_far() and not is_named
            )
        return bool(first and first.is_header())

    def _is_full(self, line: _Line) -> bool:
        """Whether `line` gives every column of numbers a name of its own."""
        named = {
            cell for cell, is_numeric in zip(line.cells, self.numeric, strict=False) if is_numeric
        }
        return line.fits and not line.is_comment and len(named - {""}) == self.numeric.sum()

    def _is_units_or_comment(self, line: _Line) -> bool:
        if line.is_comment and (not line.fits or self._is_remark(line.row)):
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

    def _is_data(self, line: _Line) -> bool:
        """Whether a line above the first plain row is data, even if faulty, and not a title."""
        if self._is_remark(line.row):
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

    def _is_misfit_header(self, line: _Line) -> bool:
        return (
            self.sample.delimiter != WHITESPACE
            and self.sample.filled_counts[line.row] > max(1, self.sample.width // 2)
            and not (line.is_comment or prose.is_keyed(line.text))
            and self.sample.delimiter + " " not in line.text
        )
