"""Whether a first row of numbers names the columns: years, wavelengths or positions."""

from __future__ import annotations

from enum import Enum

import numpy as np

from pcatool.data.values import Array

_LONG_RUN = 6
_VERY_LONG_RUN = 16


class Beside(Enum):
    """What else the row has."""

    NOTHING = 0
    LABEL = 1  # text above a column of labels, as a row of data would have too
    EMPTY_CORNER = 2
    WORDS = 3  # text above a column of numbers
    TITLE = 4  # a word such as "gene" above a column of labels


class FirstRow:
    """A `run` of numbers, and the rows `below` it in the same columns."""

    def __init__(self, run: Array, below: Array, beside: Beside) -> None:
        self.beside, self.length, self.depth = beside, len(run), len(below)
        is_whole = bool((run % 1 == 0).all())
        low, high = np.fmin.reduce(below), np.fmax.reduce(below)
        reach = (high - low) * (1 if len(below) > 10 else 3)
        self.are_years = is_whole and bool(((run >= 1500) & (run <= 2200)).all())
        self.is_far = len(below) > 1 and _most((run < low - reach) | (run > high + reach))
        self.is_tiny = len(below) > 1 and _most((run > 0) & (100 * run < low))
        self.is_rounder = is_whole and _most((below % 1 > 0).mean(axis=0) > 0.5)
        self.overshoots = len(below) > 10 and run.max() > 1.5 * np.fmax.reduce(high) > 0
        self.is_ordered = len(run) > 1 and bool(_are_ordered(run[None])[0])
        self.is_even = len(run) > 2 and bool(_are_even(run[None])[0])
        self.counts_from_zero = len(run) > 1 and bool((run == np.arange(len(run))).all())
        self.is_ranking = bool((np.sort(below[0]) == np.sort(run)).all())
        # Order says nothing where the rows below have it too.
        self.rest_are_ordered = _most(_are_ordered(below))
        self.rest_are_even = self.is_even and _most(_are_even(below))

    def is_years(self) -> bool:
        if not self.are_years:
            return False
        if self.length == 1:
            return self.beside is Beside.WORDS and self.is_far
        if self.rest_are_even:
            return self.is_far and self.depth > 2
        return self.is_even or (self.is_far and (self.is_ordered or self.length > 2))

    def is_long_and_far(self) -> bool:
        return (
            self.is_ordered and self.length >= _LONG_RUN and self.is_far and not self.rest_are_even
        )

    def is_header(self) -> bool:
        has_corner = self.beside is Beside.EMPTY_CORNER
        if self.is_years() or (has_corner and (self.is_far or self.is_tiny) and self.length > 1):
            return True
        if self.beside is Beside.TITLE and self._is_unlike_the_rows():
            return True
        if not self.is_ordered or self.rest_are_even:
            return False
        is_far = self.is_far and (self.is_even or not self.rest_are_ordered)
        is_unlike = is_far or self.is_rounder
        if has_corner or self.beside is Beside.WORDS:
            return is_unlike or (has_corner and self.counts_from_zero)
        if self.length >= _LONG_RUN and (is_unlike or (self.is_even and self.overshoots)):
            return True
        return self.is_even and (
            (self.length >= _VERY_LONG_RUN and not self.is_ranking)
            or (self.counts_from_zero and self.is_rounder)
            or (is_far and self.beside in (Beside.LABEL, Beside.TITLE))
        )

    def _is_unlike_the_rows(self) -> bool:
        is_run = self.is_ordered and self.length > 2 and not self.rest_are_even
        is_sure = self.is_tiny or (self.is_far and self.depth > 10)
        return (is_sure and self.length > 1) or (is_run and (self.is_far or self.is_rounder))

    def is_doubtful(self) -> bool:
        """Not plainly a header, but enough like one to ask."""
        if self.depth < 3 or self.length < 2 or self.rest_are_even:
            return False
        if self.beside is Beside.TITLE:
            return True
        if self.counts_from_zero and (self.is_rounder or self.length > 3):
            return True
        is_run = self.is_even or (self.is_ordered and self.length > 4 and not self.rest_are_ordered)
        return self.beside is Beside.LABEL and (
            is_run or self.is_tiny or (self.is_far and self.depth > 10)
        )


def _most(flags: Array) -> bool:
    return 2 * int(flags.sum()) > len(flags)


def _are_ordered(rows: Array) -> Array:
    steps = np.diff(rows)
    return np.asarray((steps > 0).all(axis=1) | (steps < 0).all(axis=1))


def _are_even(rows: Array) -> Array:
    steps = np.diff(rows)
    return np.asarray((abs(steps - steps[:, :1]) < 0.02 * abs(steps[:, :1])).all(axis=1))
