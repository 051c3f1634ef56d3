"""Lines that may name the columns: which of them does it best, and the names that they give."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array, count_distinct
from pcatool.reading.columns.words import WORDS, is_stray_mark, is_unit
from pcatool.reading.options import WHITESPACE
from pcatool.reading.scan.numbers import DOUBTFUL, MISSING, TEXT, NumberStyle, read_cell
from pcatool.reading.text.classify import BLANK, COMMENT, HASHES, NAMES, ROW, Lines

_COMMENT_MARK = re.compile(rf"({HASHES}(?! of )|%(?= \w|$)|//) *")
_TITLE = re.compile(r"[A-Z][a-z]+( [a-z]+)+")
_CELLS_LOOKED_AT = 50


class Aligned(NamedTuple):
    """A line whose cells stand over the table's columns."""

    row: int
    cells: list[str]
    values: Array
    kinds: Array
    features: list[str]  # the cells over the columns of numbers

    @property
    def words(self) -> set[str]:
        cells = self.features[:_CELLS_LOOKED_AT]
        return {cell for cell in cells if read_cell(cell, NumberStyle())[1] == TEXT}

    @property
    def are_distinct(self) -> bool:
        return len(set(self.features) - {""}) == len(self.features)

    @property
    def are_units(self) -> bool:
        cells = list(filter(None, self.features[:_CELLS_LOOKED_AT]))
        are_letters = len(set(cells)) > 1 and all(len(c) == 1 and c.isalpha() for c in cells)
        return 2 * sum(map(is_unit, cells)) > len(cells) and not are_letters


def aligned(lines: Lines, row: int) -> Aligned | None:
    """A line without its comment mark, or with the cell that R leaves out above row names."""
    parsed = lines.parsed
    cells, values, kinds = parsed.read_row(row)
    if lines.types[row] != ROW and (mark := _COMMENT_MARK.match(cells[0])):
        cells[0] = cells[0][mark.end() :]
        if not cells[0] and parsed.delimiter == WHITESPACE:
            cells, values, kinds = cells[1:], values[1:], kinds[1:]
    elif len(cells) == parsed.width - 1 and _heads_row_names(lines, row):
        cells, values, kinds = ["", *cells], np.append(np.nan, values), np.append(MISSING, kinds)
    if len(cells) != parsed.width:
        return None
    features = [cells[column] for column in np.flatnonzero(lines.numeric).tolist()]
    return Aligned(row, cells, values, kinds, features)


def _heads_row_names(lines: Lines, row: int) -> bool:
    parsed = lines.parsed
    if lines.is_marked(row) or (parsed.width == 2 and not parsed.cells.text(row).startswith('"')):
        return False
    first = parsed.values[lines.types[parsed.rows] == ROW, 0]
    return not lines.numeric[0] or (count_distinct(first) == len(first) and not (first % 1).any())


def has_names(lines: Lines, line: Aligned) -> bool:
    """Whether a line has words over the numbers, and is no title and no row of failed values."""
    kinds, kind = line.kinds[lines.numeric], lines.types[line.row]
    is_worded = kind == NAMES or (kinds == TEXT).sum() > (kinds <= DOUBTFUL).sum()
    are_bins = sorted(word[0] for word in line.words) == ["<", ">"]
    if kind == ROW or not is_worded or (all(map(is_stray_mark, line.words)) and not are_bins):
        return False
    if lines.parsed.filled_counts[line.row] == 1 and lines.parsed.width > 1:
        return not line.cells[0] and (len(line.features) == 1 or bool(line.cells[-1]))
    is_in_place = kind == NAMES and lines.types[line.row + 1] != BLANK
    return is_in_place or not _is_prose(lines, line)


def _is_prose(lines: Lines, line: Aligned) -> bool:
    text = lines.parsed.cells.text(line.row)
    if lines.parsed.delimiter != WHITESPACE:
        row = lines.parsed.cells.text(lines.after_rows() - 1)
        return ", " in text and ", " not in row and any(c.count(" ") > 1 for c in line.cells[:3])
    if lines.types[line.row + 1] == BLANK and _TITLE.fullmatch(text):
        return True
    return any(cell in WORDS["small"] or cell.endswith((":", ",", "=")) for cell in line.cells)


def merit(lines: Lines, line: Aligned) -> tuple[int, ...]:
    """The names differ most. Titles stand above them, and units and descriptions below."""
    is_comment = lines.types[line.row] == COMMENT or line.cells[0].startswith("!")
    splits_titles = lines.parsed.delimiter == WHITESPACE and lines.parsed.width > 1
    return (
        not (is_comment or (line.are_units and lines.types[line.row - 1] == COMMENT)),
        not _is_prose(lines, line),
        len(set(line.features) - {""}),
        not line.are_units or len(line.features) == 1,
        lines.types[line.row + 1] != BLANK,
        lines.types[line.row] == NAMES,
        line.row if splits_titles else -line.row,
    )


def joined(main: Aligned, header: list[Aligned]) -> tuple[list[int], list[str]]:
    """The rows that give names, and those. Where `main` repeats one, the others tell them apart."""
    others = [line for line in header if line is not main]
    if main.are_distinct or not others:
        columns = zip(main.cells, *(line.cells for line in reversed(others)), strict=True)
        return [main.row], [next(filter(None, cells), "") for cells in columns]
    # A merged cell is saved in its first column only.
    lowest = max(line.row for line in header if line.words or line is main)
    levels = [
        accumulate(line.cells, lambda left, cell: cell or left) if line.row < lowest else line.cells
        for line in header
    ]
    names = [" ".join(dict.fromkeys(filter(None, cells))) for cells in zip(*levels, strict=True)]
    return [main.row, *(line.row for line in others)], names
