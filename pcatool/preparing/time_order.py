"""Which way time runs through a table's rows, by a label of dates."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.dates import date_readings
from pcatool.data.labels import Labels
from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import RowFault
from pcatool.reading.scan.numbers import MISSING_MARKS
from pcatool.reading.words import says


class _Course(NamedTuple):
    """Of a run of dates: its ends, and the positions of its first rise and its first fall."""

    start: int
    first: float
    last: float
    rise: float  # infinite if there is none
    fall: float

    @staticmethod
    def of(days: Array, positions: Array) -> _Course:
        steps = np.diff(days)
        rise, fall = (
            float(positions[1:][moves][0]) if moves.any() else np.inf
            for moves in (steps > 0, steps < 0)
        )
        return _Course(int(positions[0]), days[0], days[-1], rise, fall)

    def then(self, later: _Course) -> _Course:
        rise = later.start if later.first > self.last else later.rise
        fall = later.start if later.first < self.last else later.fall
        return _Course(
            self.start, self.first, later.last, min(self.rise, rise), min(self.fall, fall)
        )

    @property
    def is_backwards(self) -> bool:
        return self.fall < self.rise == np.inf

    @property
    def is_forwards(self) -> bool:
        return self.rise < self.fall == np.inf


_Courses = dict[str, _Course] | None  # by the form of date; None while a label has shown no cell


def backward_dates(table: Table) -> str | None:
    """The name of the label whose dates run backwards, if any. Dates in no order are an error.

    The first label of ordered dates decides. Dates that can be read in two ways, as 01/02/2030
    can, count only if both ways agree on their order.
    """
    names, faults = table.heading.labels, []
    if not names:
        return None
    # Only its name tells a year from a count.
    may_be_years = [not name or says(name, "year", "date", "era") for name in names]
    marks = {*MISSING_MARKS, *(mark.lower() for mark in table.heading.na)}

    def of_block(block: Block) -> list[_Courses]:
        return list(map(partial(_courses, block, marks), block.labels, may_be_years))

    found = table.store.fold(of_block, lambda ours, theirs: list(map(_joined, ours, theirs)))
    for name, by_form in zip(names, found, strict=True):
        courses = list((by_form or {}).values())
        if courses and all(course.is_forwards for course in courses):
            return None
        if courses and all(course.is_backwards for course in courses):
            return name or "row names"
        if len(courses) == 1 and (turn := max(courses[0].rise, courses[0].fall)) < np.inf:
            faults.append((int(turn), name))
    if faults:
        raise RowFault(
            *faults[0],
            "--diff needs the rows in the order of time, but the dates turn round here.\n"
            "Sort the rows by date, one series to a file; or drop the column with -x.",
        )
    return None


def _courses(block: Block, marks: set[str], label: Labels, may_be_years: bool) -> _Courses:
    if not block.rows:
        return None
    first = label.cut([0, 1])[0].texts()
    if first[0].strip().lower() not in marks and not date_readings(first, may_be_years):
        return {}
    cells = label.texts()
    known = [row for row, cell in enumerate(cells) if cell.strip().lower() not in marks]
    if not known:
        return None
    readings = date_readings([cells[row] for row in known], may_be_years)
    return {form: _Course.of(days, block.positions[known]) for form, days in readings.items()}


def _joined(ours: _Courses, theirs: _Courses) -> _Courses:
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    return {form: course.then(theirs[form]) for form, course in ours.items() if form in theirs}
