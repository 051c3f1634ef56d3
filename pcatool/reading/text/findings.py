"""What reading a run of text turns up besides its rows. Lines and rows count from its start."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import Place
from pcatool.reading.scan.cells import Cells

EDGE_ROWS = 8  # as many summary rows as a table may have at either end
LISTED_LINES = 1000


class Passed(NamedTuple):
    """Lines that were left out. The first are listed, with their text."""

    listed: Sequence[tuple[int, str]] = ()
    total: int = 0
    last_line: int = 0
    with_numbers: Sequence[tuple[int, str]] = ()  # those that have numbers under the features

    @staticmethod
    def of(cells: Cells, rows: Array, has_numbers: Array) -> Passed:
        if not len(rows):
            return Passed()

        def listing(some: Array) -> list[tuple[int, str]]:
            some = some[:LISTED_LINES]
            return list(zip(cells.lines_of(some), cells.texts(some), strict=True))

        last_line = cells.lines_of(rows[-1:])[0]
        return Passed(listing(rows), len(rows), last_line, listing(rows[has_numbers[rows]]))

    def joined(self, other: Passed, lines_before: int) -> Passed:
        if not other.total:
            return self

        def merged(
            ours: Sequence[tuple[int, str]], theirs: Sequence[tuple[int, str]]
        ) -> list[tuple[int, str]]:
            moved = ((lines_before + line, text) for line, text in theirs)
            return sorted([*ours, *moved])[:LISTED_LINES]

        return Passed(
            merged(self.listed, other.listed),
            self.total + other.total,
            max(self.last_line, lines_before + other.last_line),
            merged(self.with_numbers, other.with_numbers),
        )


class Edge(NamedTuple):
    """One of the first or last rows, which may sum up the others."""

    row: int
    line: int
    text: str
    values: Array


class Stray(NamedTuple):
    """A cell that its column cannot take."""

    row: int
    place: Place
    column: int
    text: str
    problem: str
    remedy: str = ""  # none for text that may be a mark for missing


class Findings(NamedTuple):
    passed: Passed = Passed()
    edges: Sequence[Edge] = ()
    sums: Array = np.zeros((2, 1))  # each feature's sum, and its count of cells
    # Summary rows may have gaps and strays, so those of each edge row are listed on their own.
    gaps: Sequence[tuple[int, Place]] = ()
    strays: Sequence[Stray] = ()
    word_rows: Sequence[tuple[str, Sequence[str]]] = ()  # labels, once the table is turned
    warnings: Sequence[str] = ()
    # A row and its line, for the first row and each that does not follow on the line before.
    anchors: Array = np.empty((0, 2), np.intp)
    blank_rows: Sequence[int] = ()  # for each row of bare separators, the rows of data before it
    subtotals: Sequence[tuple[int, str]] = ()  # each one's row and label
    is_urgent: bool = False  # the input is a pipe that may stay open, so no row may wait

    def place_of(self, row: int) -> Place:
        if not len(self.anchors):
            return Place(row + 1, unit="row")
        known_row, line = self.anchors[np.searchsorted(self.anchors[:, 0], row, "right") - 1]
        return Place(int(line + row - known_row))
