"""Whether a first row of numbers names the columns: years, wavelengths, positions or codes."""

from __future__ import annotations

import re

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


def judge_numbers(lines: Lines, line: Aligned, is_under_names: bool) -> bool | None:
    """Whether `line` is part of the header, or None if that is in doubt.

    There are three signs: it is unlike its columns, it is an axis where the other rows are not,
    and its corner is marked. It takes two. Beside row names, one raises a doubt.
    """
    parsed, numeric = lines.parsed, lines.numeric
    rows = np.flatnonzero((parsed.rows > line.row) & (lines.types[parsed.rows] == ROW))
    columns = np.flatnonzero(numeric & (line.kinds < DOUBTFUL))
    run, below = line.values[columns], parsed.values[rows[:_ROWS_COMPARED]][:, columns]
    if not (below := below[~np.isnan(below).all(axis=1)]).size:
        return False
    count, is_deep, is_whole = len(run), len(below) > _MANY_ROWS, not (run % 1).any()
    is_labelled, has_word_in_front = not numeric[0], line.kinds[0] == TEXT

    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    reach = (high - low) * (1 if is_deep else 3)
    is_far = len(below) > 1 and _most((run < low - reach) | (run > high + reach))
    is_far |= is_deep and _most((run > 0) & (100 * run < low))
    is_rounder = _most((run % 1 == 0) & ((below % 1 > 0).mean(axis=0) > 0.5))
    is_unlike = is_far or (is_whole and is_rounder)

    are_years = is_whole and 1500 <= run.min() <= run.max() <= min(2200, run.min() + 25 * count)
    if is_under_names:
        is_numbering = is_unlike and is_labelled and numbers_columns(line)
        return bool(is_numbering or (are_years and is_far and count > 1))
    is_ordered = count > 1 and _are_ordered(run[None])[0]
    is_alone_ordered = is_ordered and not _most(_are_ordered(below))
    is_even = count > 2 and _are_even(run[None])[0] and not _most(_are_even(below))
    is_count = (run == np.arange(count)).all() and (is_even or (count == 2 and is_deep))
    is_axis = (
        is_count or (is_even and count >= _EVEN_RUN) or (is_alone_ordered and count >= _ORDERED_RUN)
    )
    is_ranking = (np.sort(below[0]) == np.sort(run)).all()
    is_blank = not line.cells[0] and parsed.filled[rows, 0].all()
    is_marked = is_blank or (line.kinds[numeric] == TEXT).any()

    if are_years:
        is_alone = not _most(((below >= 1500) & (below <= 2200)).mean(axis=0) > 0.3)
        is_long = count > 3 or (is_ordered and (count > 2 or is_marked))
        if (
            is_even
            or (is_alone and is_long)
            or (is_far and (count > 1 or is_marked or is_labelled))
        ):
            return True
    if (
        (is_axis and (is_unlike or is_marked))
        or (is_even and is_far and (is_deep or is_labelled))
        or (is_even and count >= _CERTAIN_RUN and not is_ranking)
        or (is_marked and is_unlike and is_ordered and (is_deep or count > 2))
        or (is_blank and is_far and count > 1)
    ):
        return True
    if len(below) < 3 or count_distinct(run) < 2 or is_ranking:
        return False
    spelt = [_count_spelt(parsed, row) for row in (line.row, *parsed.rows[rows[:_MANY_ROWS]])]
    if spelt[0] > 2 * max(spelt[1:]) + 1 or (has_word_in_front and not is_labelled):
        return None
    if is_labelled and is_unlike and is_deep:
        return None
    if count < 3 or count_distinct(run) < count:
        return False
    is_rising = is_alone_ordered and run[0] < run[1]
    is_doubtful = (
        (is_axis and is_even and run[0] in (0, 1))
        or (is_unlike and is_alone_ordered and (is_deep or is_labelled or count > 4))
        or (is_labelled and is_whole and (is_rising or is_blank or is_far))
        or (is_labelled and is_whole and _has_own_length(run, below))
        or (is_labelled and is_rounder and is_rising and is_deep)
    )
    return None if is_doubtful else False


def numbers_columns(line: Aligned) -> bool:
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
