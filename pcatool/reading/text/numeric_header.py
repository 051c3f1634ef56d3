"""Whether a first row of numbers names the columns: years, wavelengths or positions."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array, count_distinct
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT
from pcatool.reading.text.classify import ROW, Lines
from pcatool.reading.text.names import Aligned

_ROWS_COMPARED, _MANY_ROWS = 200, 10
# So many cells are not evenly spaced by chance; not ordered; not even in a made-up example.
_EVEN_RUN, _ORDERED_RUN, _CERTAIN_RUN = 6, 8, 16


def judge_numbers(lines: Lines, line: Aligned, is_under_names: bool) -> bool | None:
    """Whether `line` is part of the header, or None if that is in doubt.

    There are three signs: it is unlike its columns, it is an axis where the other rows are not,
    and its corner is marked. It takes two.
    """
    parsed, numeric = lines.parsed, lines.numeric
    rows = np.flatnonzero((parsed.rows > line.row) & (lines.types[parsed.rows] == ROW))
    columns = np.flatnonzero(numeric & (line.kinds < DOUBTFUL))
    run, below = line.values[columns], parsed.values[rows[:_ROWS_COMPARED]][:, columns]
    if not (below := below[~np.isnan(below).all(axis=1)]).size:
        return False
    count, is_deep, is_whole = len(run), len(below) > _MANY_ROWS, not (run % 1).any()

    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    reach = (high - low) * (1 if is_deep else 3)
    is_far = len(below) > 1 and _most((run < low - reach) | (run > high + reach))
    is_far |= is_deep and _most((run > 0) & (100 * run < low))
    is_unlike = is_far or (is_whole and _most((below % 1 > 0).mean(axis=0) > 0.5))

    are_years = is_whole and 1500 <= run.min() <= run.max() <= min(2200, run.min() + 25 * count)
    is_only_years = not _most(((below >= 1500) & (below <= 2200)).mean(axis=0) > 0.3)
    if is_under_names:
        return bool(are_years and is_far and count > 1)
    is_ordered = count > 1 and _are_ordered(run[None])[0]
    is_alone_ordered = is_ordered and not _most(_are_ordered(below))
    is_even = count > 2 and _are_even(run[None])[0] and not _most(_are_even(below))
    is_count = (run == np.arange(count)).all() and (is_even or (count == 2 and is_deep))
    is_axis = (
        is_count or (is_even and count >= _EVEN_RUN) or (is_alone_ordered and count >= _ORDERED_RUN)
    )
    is_numbering = is_even and count > 3 and (run == 1 + np.arange(count)).all()
    is_ranking = (np.sort(below[0]) == np.sort(run)).all()

    is_blank = not line.cells[0] and parsed.filled[rows, 0].all()
    is_marked = is_blank or (line.kinds[numeric] == TEXT).any()
    is_labelled = not numeric[0]

    if (
        (are_years and is_even)
        or (are_years and is_far and (count > 1 or is_marked or is_labelled))
        or (
            are_years and is_only_years and (count > 3 or (is_ordered and (count > 2 or is_marked)))
        )
        or (is_axis and (is_unlike or is_marked))
        or (is_even and is_far and (is_deep or is_labelled))
        or (is_even and count >= _CERTAIN_RUN and not is_ranking)
        or (is_marked and is_unlike and is_ordered and (is_deep or count > 2))
        or (is_blank and is_far and count > 1)
    ):
        return True
    could_be_names = len(below) > 2 and count_distinct(run) == count > 2
    is_doubtful = (
        (is_axis and is_even and run[0] in (0, 1) and not is_ranking)
        or (is_unlike and is_alone_ordered and (is_deep or is_labelled or count > 4))
        or (is_labelled and is_deep and is_unlike)
        or (is_labelled and is_blank and is_whole)
        or (is_labelled and is_numbering and not is_ranking)
    )
    return None if could_be_names and is_doubtful else False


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
