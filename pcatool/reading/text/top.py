"""The top of a table: remarks, then a header of one or more rows, then the data."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.errors import Place, PlacedError, counted
from pcatool.reading.columns.label_names import are_years
from pcatool.reading.columns.words import is_flagged_number, is_stray_mark, says
from pcatool.reading.formats.text_lists import list_size
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.numbers import TEXT
from pcatool.reading.source import Request
from pcatool.reading.text.classify import BARE, BLANK, COMMENT, DAMAGED, NAMES, PROSE, ROW, Lines
from pcatool.reading.text.names import Aligned, aligned, has_names, joined, merit
from pcatool.reading.text.numeric_header import judge_numbers

_LINES_SEARCHED = 200


class Top(NamedTuple):
    body: int  # the first row of data
    header: Sequence[int] = ()  # the rows that gave the names, the main one first
    names: list[str] | None = None


def find_top(lines: Lines, request: Request) -> Top:
    return _Search(lines, request).top() if ROW in lines.types else Top(0)


class _Search:
    """`first` is the first row with numbers, and `above` has the filled lines before it."""

    def __init__(self, lines: Lines, request: Request) -> None:
        self.lines, self.parsed, self.types = lines, lines.parsed, lines.types
        self.options, self.expected = request.options, request.expected
        self._look_above(self._first_row())

    def _look_above(self, first: int, start: int | None = None) -> None:
        """From `start` on, or else from the last of any settings."""
        if start is None:
            is_setting = (self.types == ROW)[:first] & self.lines.has_numbers[:first]
            start = int(np.flatnonzero(is_setting).max(initial=-1)) + 1
        self.first = first
        self.above = (start + np.flatnonzero(self.types[start:first] != BLANK)).tolist()
        near = (aligned(self.lines, row) for row in (*self.above[-_LINES_SEARCHED:], first))
        self.fitting = {line.row: line for line in near if line}

    def top(self) -> Top:
        if self.options.header is False:
            return self._without_header()
        candidates = list(self.fitting.values())
        if known := next(filter(self._is_expected, candidates), None):
            return Top(self._body_below(self._last_known(known)), [known.row], known.cells)
        if not self.lines.numeric.any():
            if not self.options.header and any(list_size([c]) for c in candidates[-1].cells):
                return self._without_header()
            return self._with_header(candidates[-1])
        worded = filter(partial(has_names, self.lines), candidates)
        best = max(worded, key=partial(merit, self.lines), default=None)
        is_named = bool(best and best.are_distinct and self.types[best.row] != COMMENT)
        # R's header of numbers is one cell short, like a damaged row.
        numbers = next(
            c for c in candidates[-2:] if self.types[c.row] == DAMAGED or c.row == self.first
        )
        if is_named:
            is_header: bool | None = self._is_under(numbers, best)
        else:
            is_header = judge_numbers(self.lines, numbers, None)
        if is_header:
            # Years under names are the better names. Other numbers are settings, such as an axis.
            are_names = numbers.are_distinct and (not is_named or are_years(numbers.values))
            main = best if best and not are_names else numbers
            return self._with_header(main, self._last_of_header(numbers))
        if best:
            return self._with_header(best)
        if self.options.header:
            return self._with_header(numbers, self._last_of_header(numbers))
        if is_header is None and not self.expected:
            raise PlacedError(
                Place(self.parsed.cells.line(numbers.row)),
                "these numbers may be the columns' names, or a row of data.\n"
                "Say which with --header or --no-header.",
            )
        return self._without_header()

    def _last_known(self, known: Aligned) -> Aligned:
        """A model knows the names, but lines of numbers may still stand under them."""
        first = self.fitting.get(self.first)
        if known.row == self.first:
            return self._last_of_header(known)
        return self._last_of_header(first) if first and self._is_under(first, known) else known

    def _is_under(self, line: Aligned, names: Aligned | None) -> bool:
        """Whether a line of numbers under the `names` belongs to the header too."""
        is_header = judge_numbers(self.lines, line, names)
        if is_header is None and self.options.header is None and not self.expected:
            number = self.parsed.cells.line(line.row)
            raise PlacedError(
                Place(number),
                "these numbers may be part of the header, or a row of data.\n"
                f"If they are data, give --header. If not, give --skip "
                f"{self.options.skip + number - 1} --header, which makes them the names.",
            )
        return bool(is_header)

    def _last_of_header(self, numbers: Aligned) -> Aligned:
        """More lines of numbers may follow the first, as a spectrum's second axis does."""
        while numbers.row + 1 < len(self.types) and self.types[numbers.row + 1] == ROW:
            following = aligned(self.lines, numbers.row + 1)
            if not following or not self._is_under(following, numbers):
                break
            self._look_above(following.row, (*self.above, numbers.row)[0])
            numbers = following
        return numbers

    def _first_row(self) -> int:
        """Settings such as "Gain,2.5" do not count, if names or a break part them from the rest."""
        types, filled, numeric = self.types, self.parsed.filled_counts, self.lines.numeric
        rows = np.flatnonzero(types == ROW)
        if not (with_numbers := self.lines.numbers[rows] > 0).any():
            return int(rows[(2 * filled[rows] > len(numeric)).argmax()])
        rows = rows[with_numbers]
        first, is_under_names = rows[0], False
        for row in np.flatnonzero((types == ROW) | (types == NAMES))[:_LINES_SEARCHED].tolist():
            follows_break = row > 0 and types[row - 1] in (BLANK, PROSE) and numeric[:2].all()
            is_pair = filled[row] <= max(2, len(numeric) // 2) and not is_under_names
            is_pair &= not (types[row] == NAMES and follows_break)
            if (is_pair and self.parsed.read_row(row)[2][0] == TEXT) or self.lines.is_marked(row):
                continue
            if types[row] == ROW or row > rows[-1]:
                is_start = follows_break and not is_under_names and row in rows
                return int(row if is_start else first)
            if row < first or ((line := aligned(self.lines, row)) and line.are_distinct):
                first, is_under_names = rows[rows > row][0], True
        return int(first)

    def _is_expected(self, line: Aligned) -> bool:
        """Whether the line has most of the names of the model or file that this input follows."""
        if not (self.expected and self.expected.named and self.expected.features):
            return False
        wanted, cells = set(self.expected.features), set(line.cells)
        return wanted <= cells or (2 * len(wanted & cells) > len(wanted) and line.are_distinct)

    def _with_header(self, main: Aligned, last: Aligned | None = None) -> Top:
        start, body = main.row, self._body_below(last or main)
        if self.options.transpose or self.types[main.row] == COMMENT:
            return Top(body, [main.row], main.cells)
        while (
            start - 1 in self.fitting
            and self.types[start - 1] == NAMES
            and self.parsed.filled_counts[start - 1] > 1
        ):
            start -= 1
        rows = (row for row in self.fitting if start <= row < body)
        header = [
            main if row == main.row else self.fitting[row]
            for row in rows
            if row == main.row or self.types[row] in (ROW, BARE, NAMES)
        ]
        return Top(body, *joined(main, header))

    def _body_below(self, line: Aligned) -> int:
        """The header goes on until a line may be data."""
        if line.row == self.first:
            later = np.flatnonzero(self.types[line.row + 1 :] == ROW)
            if not len(later):
                return line.row + 1
            self._look_above(line.row + 1 + int(later[0]), (*self.above, line.row)[0])
        below = (row for row in self.above if row > line.row)
        return next(filter(self._may_be_data, below), self.first)

    def _may_be_data(self, row: int) -> bool:
        kind, line, is_last = self.types[row], self.fitting.get(row), row == self.above[-1]
        if kind in (COMMENT, PROSE) or (kind != ROW and self.lines.is_remark(row)):
            return False
        if kind == BARE and not is_last:
            return self.types[self.above[-1]] != NAMES or self._may_be_data(self.above[-1])
        if kind == BARE:
            # Under several rows of names, pandas gives the row names' own name a line.
            levels = [self.fitting.get(row - up) for up in (1, 2)]
            return not all(level and level.words and not level.are_units for level in levels)
        if kind != NAMES or not line or self.options.transpose:
            return True
        # Marks, or one word such as "lost" all along, stand for values. Units have no label.
        is_unlabelled = not line.cells[0] and not self.lines.numeric[0]
        if is_unlabelled or says(line.cells[0], "unit"):
            return False
        if self.lines.has_fractions[row] or any(map(is_flagged_number, line.words)):
            return True
        is_one_word = is_last and len(line.words) == 1 and not line.are_units
        return is_one_word or all(map(is_stray_mark, line.words))

    def _without_header(self) -> Top:
        for row in self.above:
            kind = self.types[row]
            is_title = self.parsed.filled_counts[row] == 1 and self.parsed.width > 1
            is_title |= kind == NAMES and self.types[row + 1] == BLANK
            if kind in (ROW, DAMAGED) or not (
                kind == COMMENT or is_title or self.lines.is_remark(row)
            ):
                return Top(row)
        if self.above and self.options.header is None:
            self._refuse_misfit_header(self.above[-1])
        return Top(self.first)

    def _refuse_misfit_header(self, row: int) -> None:
        parsed = self.parsed
        if (
            parsed.delimiter != WHITESPACE
            and parsed.filled_counts[row] > max(1, parsed.width // 2)
            and not self.lines.is_marked(row)
            and parsed.delimiter + " " not in parsed.cells.text(row)
        ):
            raise PlacedError(
                Place(parsed.cells.line(row)),
                f"this looks like a header of {counted(parsed.widths[row], 'name')}, "
                f"but the rows have {counted(parsed.width, 'cell')}.\n"
                "Give each column one name, or pass over the line with --skip.",
            )
