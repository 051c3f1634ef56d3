"""First differences, xₜ - xₜ₋₁, in the order of time that a label of dates shows.

Tests: tests/preparing/test_steps.py, tests/preparing/test_time_order.py.
"""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.dates import date_readings
from pcatool.data.labels import Labels
from pcatool.data.table import Table
from pcatool.data.values import Array, Values, stack_values, stored_cells, with_cells
from pcatool.errors import RowFault, quoted
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.scaling_rules import FREQUENCIES
from pcatool.preparing.step import Preparation, Step
from pcatool.reading.columns.words import says
from pcatool.reading.scan.numbers import MISSING_MARKS

DIFF = Option(
    "--diff", "", "Take each row less the one before it in time; with --log, returns.", False
)


def _has_three_rows(state: Preparation) -> str | None:
    if state.table.store.rows - state.dropped_rows < 3:
        return "--diff needs three or more rows, to leave two."
    return None


class Difference(Step):
    name = "diff"
    options = (DIFF,)
    description = "each row less the one before"
    can_stream = False
    premises = (_has_three_rows,)

    @classmethod
    def check(cls, given: OptionValues) -> None:
        require(
            not (DIFF in given and FREQUENCIES in given),
            "rows that are counted have no order, so --diff cannot go with --frequencies",
        )

    def can_undo(self, has_input: bool) -> bool:
        return False

    def lost_dimensions(self, before: int) -> int:
        return before

    def over(self, table: Table) -> Table:
        """A first pass finds the row next to each block, so that blocks stay independent."""
        dates = backward_dates(table)
        if dates is not None:
            table.store.job.note(
                f"{quoted(dates)} runs backwards, so each row has the row after it taken off"
            )
        # Blocks, and the rows within them, are taken in the order of time.
        way = slice(None, None, 1 if dates is None else -1)
        ends = [pair[way] for pair in table.store.unlabelled().map(_ends) if pair][way]
        # By the position of each block's earliest row, the latest row of the block before it.
        before = {position: row for (_, (_, row)), ((position, _), _) in pairwise(ends)}

        def differences(block: Block) -> Block:
            rows: Any = with_cells(block.values, stored_cells(block.values).astype(np.float64))
            previous = before.get(int(block.positions[way][0])) if block.rows else None
            if previous is not None:
                rows = stack_values([previous, rows][way])
            # The earliest row of all has none before it, and goes.
            later = block.where((np.arange(block.rows) >= (previous is None))[way])
            return later.with_values(
                rows[1:] - rows[:-1] if dates is None else rows[:-1] - rows[1:]
            )

        return table._replace(store=table.store.view(differences))


STEP = Difference


def _ends(block: Block) -> list[tuple[int, Values]]:
    """The position and a copy of the block's first row, and of its last."""
    rows = (0, block.rows - 1) if block.rows else ()
    return [(int(block.positions[row]), block.values[[row]]) for row in rows]


class _Course(NamedTuple):
    """A run of dates: its ends, and the positions of its first rise and its first fall."""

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
    names, faults = table.columns.labels, []
    if not names:
        return None
    # Only its name tells a year from a count.
    may_be_years = [not name or says(name, "year", "date", "era") for name in names]
    marks = {*MISSING_MARKS, *(mark.lower() for mark in table.columns.na)}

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
    """The block's run of dates under each form that reads them all; empty if none does."""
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
