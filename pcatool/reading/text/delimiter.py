"""The delimiter: the one under which the header and the rows agree, and most cells are numbers."""

from __future__ import annotations

import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from pcatool.errors import Place, PlacedError
from pcatool.reading.options import DELIMITERS, WHITESPACE
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT, NumberStyle, read_cell

_LAST_LINES, _FIRST_LINES, _LEAST_LINES = 30, 300, 8
_END_CHARACTERS, _TOTAL_CHARACTERS = 500, 6000
_MAY_HOLD_A_NUMBER = re.compile(r"(?<![^\W_])\d")
_QUOTED_NUMBER = re.compile(r'(?<![^ \t,;|])"[-+ $]*\d[\d,. eE%+-]*"')
_QUOTED = re.compile(r'(?<![^ \t,;|])"[^"]*(?:""[^"]*)*"')
_COMMA_DECIMAL = re.compile(r"-?\d+(,\d+)?(e-?\d+)?")
_ONLY_DECIMAL = re.compile(r"-0,|,\d{15}")
_LONE_NAME = re.compile(rb"[^\s,#\d][^\s,]*(\r\n?|\n)-?\d")


class _Reading(NamedTuple):
    width: int  # of most lines
    numbers: int
    text_cells: int
    text_size: int


def choose_delimiter(opening: bytes, decimal: str | None) -> str:
    raw_lines = opening.splitlines()
    rows = _last_rows(raw_lines)
    if decimal is None and _is_one_column_of_decimals(opening, rows):
        return WHITESPACE
    marks = [m for m in DELIMITERS.values() if m == WHITESPACE or any(m in row for row in rows)]
    if decimal in marks and b'"' not in opening:
        marks.remove(decimal)
    readings = {mark: _read(rows, mark) for mark in marks}
    widths = {mark: reading.width for mark, reading in readings.items() if reading.width > 1}
    if not (marks := [mark for mark in widths if mark != WHITESPACE]):
        return WHITESPACE
    agreeing = _agreeing_with_header(raw_lines, widths)
    best = max(
        marks, key=lambda m: (m in agreeing, readings[m].numbers > 0, -readings[m].text_size)
    )
    marked, spaced = readings[best], readings[WHITESPACE]
    # A tab among aligning spaces fits any header, so there its agreement says nothing.
    if best in agreeing and WHITESPACE not in agreeing and (best != "\t" or spaced.text_cells):
        return best
    # Spaces also part words, so they find numbers in labels such as "Sample 1".
    has_decimal_commas = best == "," and spaced.numbers > len(rows)  # as in "x 1,5 2,25"
    is_favoured = best not in agreeing and (
        WHITESPACE in agreeing or has_decimal_commas or not marked.numbers
    )
    has_fewer_texts = spaced.text_cells < marked.text_cells + is_favoured
    return WHITESPACE if has_fewer_texts and spaced.text_size < marked.text_size else best


def _agreeing_with_header(raw_lines: list[bytes], widths: dict[str, int]) -> set[str]:
    """The delimiters that also fit the line above the first that they all fit."""
    if len(widths) == 1:
        return set(widths)
    for above, line in pairwise(map(_unquoted, [b"", *raw_lines[:_FIRST_LINES]])):
        if all(_width(line, mark) == width for mark, width in widths.items()):
            if above.count('"') % 2:  # only the end of a row with a quoted line break
                break
            # A header may lack a cell above the row names, or have one to spare at its end.
            counts = {mark: _width(above.removeprefix("# "), mark) for mark in widths}
            return {
                m for m, n in counts.items() if n > 1 and abs(n - widths[m]) <= (m != WHITESPACE)
            }
    return set()


def _is_one_column_of_decimals(opening: bytes, rows: list[str]) -> bool:
    """1,5 is two whole numbers, unless some line could not be, or a lone name stands above."""
    text = "\n".join(rows)
    if "," not in text or b'"' in opening or not all(map(_COMMA_DECIMAL.fullmatch, rows)):
        return False
    if _ONLY_DECIMAL.search(text):
        return True
    if _LONE_NAME.match(opening):
        raise PlacedError(
            Place(2),
            "this may be one column with decimal commas, or two under a title.\n"
            "Give --decimal , for the first, or --delimiter , for the second.",
        )
    return False


def _last_rows(raw_lines: list[bytes]) -> list[str]:
    """The last lines with numbers, or else the last lines. Titles and comments crowd the start."""
    filled = (raw for raw in reversed(raw_lines) if raw.strip(b' \t,;|"'))
    rows: list[str] = []
    others: list[str] = []
    room = _TOTAL_CHARACTERS
    for line in map(_unquoted, filled):
        if _MAY_HOLD_A_NUMBER.search(line) and not line.startswith("#"):
            rows.append(line)
            room -= len(line)
        elif len(others) < _LAST_LINES:
            others.append(line)
        if len(rows) == _LAST_LINES or (room < 0 and len(rows) >= _LEAST_LINES):
            break
    return rows or others


def _unquoted(raw: bytes) -> str:
    """Quoted fields read the same under every delimiter, so a stand-in will do."""
    line = raw.decode(errors="ignore")
    return _QUOTED.sub("q", _QUOTED_NUMBER.sub("0", line)) if '"' in line else line


def _cells(line: str, delimiter: str) -> list[str]:
    return line.split(None if delimiter == WHITESPACE else delimiter)


def _width(line: str, delimiter: str) -> int:
    return len(line.split()) if delimiter == WHITESPACE else line.count(delimiter) + 1


def _read(rows: list[str], delimiter: str) -> _Reading:
    widths = Counter(_width(row, delimiter) for row in rows)
    # Notes, which it does not part, may outnumber the rows of a short table.
    if 3 * widths[1] < 2 * len(rows):
        del widths[1]
    width = max(widths, key=widths.__getitem__, default=1)
    ends = (row[:_END_CHARACTERS] + row[_END_CHARACTERS:][-_END_CHARACTERS:] for row in rows)
    cells = Counter(cell.strip() for row in ends for cell in _cells(row, delimiter))
    # "5," is a number before a separator, and no decimal.
    kinds = {c: TEXT if c.endswith(",") else read_cell(c, NumberStyle())[1] for c in cells}
    texts = Counter({cell: count for cell, count in cells.items() if kinds[cell] == TEXT})
    # A tab is hardly ever part of a label.
    size = sum(count * (len(cell) + 50 * cell.count("\t")) for cell, count in texts.items())
    numbers = sum(count for cell, count in cells.items() if kinds[cell] <= DOUBTFUL)
    return _Reading(width, numbers, texts.total(), size)
