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
from pcatool.reading.sample import Sample

_LINES_ABOVE = 12  # how far above the data a header is looked for
_UNITS_LINES = 3
_LONG_RUN = 6
_VERY_LONG_RUN = 16


class Top(NamedTuple):
    body: int  # the first row of data
    header: int | None = None
    names: list[str] | None = None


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
        self.anchor = self._first_plain_row()
        above = np.flatnonzero(sample.filled_counts[: self.anchor.row])
        self.above = [self._line(row) for row in above[-_LINES_ABOVE:].tolist()]

    def find(self, wanted: bool | None, expected: Sequence[str]) -> Top:
        header = None if wanted is False else self._header(bool(wanted), expected)
        if header is None:
            return Top(self._body_without_header(wanted is None))
        body = self.anchor.row + (header is self.anchor)
        below = [line for line in self.above if line.row > header.row]
        if header is self.anchor:
            following = body + np.flatnonzero(self.sample.filled_counts[body:])[:_UNITS_LINES]
            below = [self._line(row) for row in following.tolist()]
            body = below[-1].row + 1 if below else body
        units = 0
        for line in below:
            units += not line.is_comment
            if units > _UNITS_LINES or not self._is_units_or_comment(line):
                return Top(line.row, header.row, header.cells)
        return Top(body, header.row, header.cells)

    def _first_plain_row(self) -> _Line:
        """The first row that is mostly numbers where the table has them."""
        kinds = self.sample.kinds[:, self.numeric]
        numbers, texts = (kinds <= DOUBTFUL).sum(axis=1), (kinds == TEXT).sum(axis=1)
        is_plain = (numbers > texts) & (2 * numbers >= np.median(numbers[numbers > 0]))
        rows = self.sample.rows[is_plain if is_plain.any() else numbers > 0].tolist()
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
            if self._counts(line)[0] and self._is_numeric_header(line, strict=worded is not None):
                return line
        if is_certain and not worded:
            return next((line for line in fitting if not self._is_title(line)), self.anchor)
        if worded and worded.is_comment:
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

    def _is_numeric_header(self, line: _Line, strict: bool) -> bool:
        """Years, wavelengths or positions: an ordered run, unlike the values below it."""
        columns = np.flatnonzero(self.numeric & (line.kinds < DOUBTFUL))
        run = line.values[columns]
        below = self.sample.values[self.sample.rows > line.row][:200, columns]
        below = below[~np.isnan(below).all(axis=1)]
        if not len(run) or not len(below):
            return False
        has_corner = bool(line.kinds[0] == MISSING and not line.cells[0])
        has_words = self._counts(line)[1] > 0
        is_whole = bool((run % 1 == 0).all())
        are_years = is_whole and bool(((run >= 1500) & (run <= 2200)).all())
        low, high = np.fmin.reduce(below), np.fmax.reduce(below)
        reach = (high - low) * (1 if len(below) > 10 else 3)
        is_far = len(below) > 1 and _most((run < low - reach) | (run > high + reach))
        is_rounder = is_whole and _most((below % 1 > 0).mean(axis=0) > 0.5)
        if len(run) == 1:
            return has_words and are_years and is_far
        if not _are_ordered(run[None])[0]:
            return not strict and is_far and (has_corner or (are_years and len(run) > 2))
        is_even = len(run) > 2 and bool(_are_even(run[None])[0])
        if is_even and _most(_are_even(below)):
            return are_years and is_far and len(below) > 2
        if not is_even and not are_years and _most(_are_ordered(below)):
            is_far = is_far and has_corner
        is_unlike = is_far or is_rounder
        if are_years and (is_far or (is_even and (is_rounder or len(run) >= _LONG_RUN))):
            return True
        if strict:
            return (
                len(run) >= _LONG_RUN and is_far and not any(self._is_full(x) for x in self.above)
            )
        is_ranking = bool((np.sort(below[0]) == np.sort(run)).all())
        counts_from_zero = is_even and run[0] == 0 and run[1] == 1
        if has_corner or has_words:
            return is_unlike or (has_corner and counts_from_zero)
        return (
            (len(run) >= _LONG_RUN and is_unlike)
            or (is_even and len(run) >= _VERY_LONG_RUN and not is_ranking)
            or (counts_from_zero and is_rounder)
            or (is_even and is_far and not self.numeric[0])
        )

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
        if numbers or not texts:
            return texts > 1 and texts > 2 * numbers
        return texts > 1 or prose.are_units([c for c in line.cells if c][-1:])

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
            is_label = not self.numeric[0] and not prose.is_sentence(line.cells[0])
            is_bare = not (kinds == TEXT).any()
            return not line.is_comment and (not self._is_title(line) or is_label or is_bare)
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


def _most(flags: Array) -> bool:
    return 2 * int(flags.sum()) > len(flags)


def _are_ordered(rows: Array) -> Array:
    steps = np.diff(rows)
    return np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))


def _are_even(rows: Array) -> Array:
    steps = np.diff(rows)
    return np.asarray((abs(steps - steps[:, :1]) < 0.02 * abs(steps[:, :1])).all(axis=1))
