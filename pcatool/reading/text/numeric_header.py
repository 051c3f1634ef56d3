"""Whether a line of numbers names the columns: years, wavelengths, positions or codes.

Two signs make it a header. One sign and a hint, or two hints, make pcatool ask. Under a line
that already gives names the bar is higher, as the first row of data stands there far more often.
"""

from __future__ import annotations

import re
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array, count_distinct
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT
from pcatool.reading.text.classify import ROW, Lines
from pcatool.reading.text.names import Aligned
from pcatool.reading.text.parsed import Parsed

_ROWS_COMPARED, _MANY_ROWS = 200, 10
# So many cells are not evenly spaced by chance; not ordered; not even in a made-up example.
_EVEN_RUN, _ORDERED_RUN, _CERTAIN_RUN = 6, 8, 16
_SPELT_AS_TEXT = re.compile(r'"[\d.]+"|0\d+|true|false', re.IGNORECASE)


class _Line(NamedTuple):
    """A line's numbers, shape (p,), and those of the rows of data below it, shape (n, p)."""

    run: Array
    below: Array

    @property
    def is_deep(self) -> bool:
        return len(self.below) > _MANY_ROWS

    @property
    def is_whole(self) -> bool:
        return not (self.run % 1).any()

    @property
    def is_far(self) -> bool:
        """Most numbers lie well outside their columns. The next two lines may be header too."""
        run, below = self.run, self.below[2:] if self.is_deep else self.below
        low, high = np.fmin.reduce(below), np.fmax.reduce(below)
        reach = (high - low) * (1 if self.is_deep else 3)
        is_outside = len(below) > 1 and _most((run < low - reach) | (run > high + reach))
        return is_outside or (self.is_deep and _most((run > 0) & (100 * run < low)))

    @property
    def is_rounder(self) -> bool:
        """Whole numbers stand over columns of fractions."""
        return self.is_whole and _most((self.below % 1 > 0).mean(axis=0) > 0.5)

    @property
    def is_ordered(self) -> bool:
        """It rises or falls throughout, and most rows do not."""
        is_ordered = len(self.run) > 1 and _are_ordered(self.run[None])[0]
        return bool(is_ordered and not _most(_are_ordered(self.below)))

    @property
    def is_even(self) -> bool:
        """It is evenly spaced, and most rows are not."""
        is_even = len(self.run) > 2 and _are_even(self.run[None])[0]
        return bool(is_even and not _most(_are_even(self.below)))

    @property
    def is_ranking(self) -> bool:
        """The next row has the same numbers in another order."""
        return bool((np.sort(self.below[0]) == np.sort(self.run)).all())

    @property
    def is_axis(self) -> bool:
        count = len(self.run)
        from_zero = (self.run == np.arange(count)).all()
        if self.is_even and (count >= _EVEN_RUN or from_zero or self.is_far):
            return True
        is_short_count = from_zero and count == 2 and self.is_deep
        return bool(is_short_count or (self.is_ordered and count >= _ORDERED_RUN))

    @property
    def may_be_years(self) -> bool:
        low, high = self.run.min(), self.run.max()
        return bool(self.is_whole and 1500 <= low <= high <= min(2200, low + 25 * len(self.run)))

    def are_years(self, has_corner: bool) -> bool:
        """Two years, or one, need a corner cell that is no number, or columns far from them."""
        count, below = len(self.run), self.below
        is_alone = not _most(((below >= 1500) & (below <= 2200)).mean(axis=0) > 0.3)
        is_long = count > 3 or (count + has_corner > 2 and _are_ordered(self.run[None])[0])
        is_plain = (
            self.is_even or (is_alone and is_long) or (self.is_far and count + has_corner > 1)
        )
        return bool(self.may_be_years and is_plain)


def judge_numbers(lines: Lines, line: Aligned, names: Aligned | None) -> bool | None:
    """Whether `line` is part of the header, or None if that is in doubt.

    `names` is the line above that names the columns, if there is one.
    """
    parsed, numeric = lines.parsed, lines.numeric
    rows = np.flatnonzero((parsed.rows > line.row) & (lines.types[parsed.rows] == ROW))
    columns = np.flatnonzero(numeric & (line.kinds < DOUBTFUL))
    below = parsed.values[rows[:_ROWS_COMPARED]][:, columns]
    if not (below := below[~np.isnan(below).all(axis=1)]).size:
        return False
    seen, has_row_names = _Line(line.values[columns], below), not numeric[0]
    run, is_unlike = seen.run, seen.is_far or seen.is_rounder
    has_empty_corner = bool(not line.cells[0] and parsed.filled[rows, 0].all())
    if names:
        if has_row_names and is_unlike and _numbers_the_columns(line):
            return True
        return _judge_under_names(seen, names.values[columns], has_row_names and has_empty_corner)

    has_word = TEXT in line.kinds[numeric]
    is_marked = has_empty_corner or (has_word and bool(_are_ordered(run[None])[0]))
    is_certain = seen.is_even and len(run) >= _CERTAIN_RUN and not seen.is_ranking
    signs = {
        "unlike the values below": is_unlike,
        "an axis": seen.is_axis,
        "a very long and even one": is_certain,
        "an empty corner, or a word before a sorted run": is_marked and len(below) + len(run) > 3,
    }
    if sum(signs.values()) >= 2 or seen.are_years(has_empty_corner or has_word):
        return True
    if seen.may_be_years and seen.is_far and has_row_names:
        return True
    if len(below) < 3 or count_distinct(run) < 2 or seen.is_ranking:
        return False
    spelt = [_count_spelt(parsed, row) for row in (line.row, *parsed.rows[rows[:_MANY_ROWS]])]
    if spelt[0] > 2 * max(spelt[1:]) + 1 or (line.kinds[0] == TEXT and not has_row_names):
        return None  # no row of data is written so
    are_names = len(run) > 2 and count_distinct(run) == len(run)
    is_rising = seen.is_ordered and run[0] < run[1] and (seen.is_whole or is_unlike)
    may_be_names = seen.is_whole or seen.is_deep
    hints = {
        "the rows have names, so the columns likely do": has_row_names and may_be_names,
        "a short rising run": are_names and is_rising and not seen.is_axis,
        "a count from 0 or 1": seen.is_axis and seen.is_even and run[0] in (0, 1),
        "codes of one length": are_names and seen.is_whole and _has_own_length(run, below),
    }
    is_telling = are_names or seen.is_deep
    return None if is_telling and sum(signs.values()) + sum(hints.values()) >= 2 else False


def _judge_under_names(seen: _Line, above: Array, has_empty_corner: bool) -> bool | None:
    """Years, a second axis or the sensors' numbers. Each is far from the values below it."""
    run = seen.run
    if len(run) < 2 or not (seen.is_far or (seen.is_rounder and has_empty_corner)):
        return False
    is_long = len(run) >= _EVEN_RUN
    are_codes = seen.is_rounder and count_distinct(run) == len(run) > 2
    is_axis = is_long and seen.is_ordered and (seen.is_even or _is_other_unit(run, above))
    if seen.is_far and (seen.may_be_years or is_axis or (are_codes and has_empty_corner)):
        return True
    is_smooth = len(run) >= _CERTAIN_RUN and seen.is_ordered and not seen.is_whole
    is_numbering = are_codes and (seen.is_ordered or has_empty_corner) and seen.is_deep
    return None if is_smooth or is_numbering else False


def _is_other_unit(run: Array, above: Array) -> bool:
    """Whether `run` is a straight line in the axis `above`, or in its reciprocal."""
    with np.errstate(all="ignore"):
        return any(abs(np.corrcoef(run, axis)[0, 1]) > 1 - 1e-6 for axis in (above, 1 / above))


def _numbers_the_columns(line: Aligned) -> bool:
    """Whether the line is 1, 2, 3 or (1), (2), (3), as yearbooks print under the names."""
    run = abs(line.values[line.kinds < DOUBTFUL])
    return len(run) > 2 and TEXT not in line.kinds and np.array_equal(run, 1 + np.arange(len(run)))


def _count_spelt(parsed: Parsed, row: int) -> int:
    """The numbers that are written like text, as "17", 017 and TRUE are."""
    cells = parsed.cells.text(row).split(parsed.delimiter)
    return sum(_SPELT_AS_TEXT.fullmatch(cell) is not None for cell in cells)


def _most(flags: Array) -> bool:
    return 2 * int(flags.sum()) > len(flags)


def _are_ordered(rows: Array) -> Array:
    steps = np.diff(rows)
    return np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))


def _are_even(rows: Array) -> Array:
    steps = np.diff(rows)
    usual = np.median(steps, axis=1, keepdims=True)
    # A long axis may have a stretch cut out of it.
    return np.asarray((abs(steps - usual) < 0.02 * abs(usual)).mean(axis=1) > 0.9)


def _has_own_length(run: Array, below: Array) -> bool:
    """Whether the numbers all have as many digits, as codes do, where hardly any other row's do."""
    digits = np.floor(np.log10(np.fmax(abs(np.vstack([run, below])), 1))) + 1
    are_alike = np.ptp(digits, axis=1) == 0
    return bool(digits[0, 0] > 2 and are_alike[0] and are_alike[1:].mean() < 0.1)
