"""The delimiter: the one under which the header and the rows agree, and most cells are numbers."""

from __future__ import annotations

import re
from collections import Counter
from itertools import islice, pairwise
from typing import NamedTuple

from pcatool.errors import Place, PlacedError
from pcatool.reading.options import DELIMITERS, WHITESPACE
from pcatool.reading.scan.numbers import TEXT, NumberStyle, read_cell

_LAST_LINES, _FIRST_LINES, _LEAST_LINES = 30, 300, 8
_LINE_END_CHARACTERS, _TOTAL_CHARACTERS = 500, 6000
_MAY_HOLD_A_NUMBER = re.compile(r"(?<![^\W_])\d")
_QUOTED_NUMBER = re.compile(r'"[-+ $]*\d[\d,. eE%+-]*"')
_QUOTED = re.compile(r'(?<![^ \t,;|])"[^"]*(?:""[^"]*)*"')
_COMMA_DECIMAL = re.compile(r"-?\d+(,\d+)?(e-?\d+)?")
_ONLY_DECIMAL = re.compile(r"-0,|,\d{15}")
_LONE_NAME = re.compile(rb"[^\s,#\d][^\s,]*(\r\n?|\n)-?\d")


class _Reading(NamedTuple):
    width: int  # of most lines
    is_regular: bool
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
    spaced = readings.pop(WHITESPACE)
    readings = {m: r for m, r in readings.items() if r.is_regular}
    if not readings:
        return WHITESPACE
    widths = {m: r.width for m, r in {**readings, WHITESPACE: spaced}.items() if r.is_regular}
    agreeing = _agreeing_with_header(raw_lines, widths)
    best = max(
        readings, key=lambda m: (m in agreeing, readings[m].numbers > 0, -readings[m].text_size)
    )
    marked = readings[best]
    # Spaces also part words, so they find numbers in labels such as "Sample 1".
    has_less_text = spaced.text_size < marked.text_size and spaced.numbers > 0
    if (
        best in agreeing
        and WHITESPACE not in agreeing
        and not (best == "\t" and marked.numbers < spaced.numbers > spaced.text_cells * 4)
    ):
        return best
    if WHITESPACE in agreeing and best not in agreeing:
        is_plainer = spaced.text_cells <= marked.text_cells
    else:
        is_plainer = spaced.text_cells < marked.text_cells
        is_plainer |= spaced.is_regular and marked.numbers == 0 and best not in agreeing
    return WHITESPACE if has_less_text and is_plainer else best


def _agreeing_with_header(raw_lines: list[bytes], widths: dict[str, int]) -> set[str]:
    """The delimiters that also fit the line above the first that they all fit."""
    if len(widths) == 1:
        return set(widths)
    lines = map(_unquoted, islice(raw_lines, _FIRST_LINES))
    for above, line in pairwise(
        ("", *lines) if len(raw_lines[0]) < _TOTAL_CHARACTERS else ("", *islice(lines, 3))
    ):
        if all(len(_cells(line, mark)) == width for mark, width in widths.items()):
            # A header may lack a cell above the row names, or have one to spare at its end.
            counts = {mark: len(_cells(above.removeprefix("# "), mark)) for mark in widths}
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


def _read(rows: list[str], delimiter: str) -> _Reading:
    widths = [len(_cells(row, delimiter)) for row in rows]
    ends = (
        row
        if len(row) < 2 * _LINE_END_CHARACTERS
        else row[:_LINE_END_CHARACTERS] + row[-_LINE_END_CHARACTERS:]
        for row in rows
    )
    cells = Counter(cell.strip() for row in ends for cell in _cells(row, delimiter))
    del cells[""]
    # "5," is a number before a separator, and no decimal. A tab is hardly ever part of a label.
    texts = {
        c: n for c, n in cells.items() if c[-1] == "," or read_cell(c, NumberStyle())[1] == TEXT
    }
    size = sum(n * (len(cell) + 50 * cell.count("\t")) for cell, n in texts.items())
    parted = Counter(width for width in widths if width > 1)
    covered = sum(len(row) for row, width in zip(rows, widths, strict=True) if width > 1)
    is_regular = bool(parted) and (
        2 * parted.total() >= len(rows) or 2 * covered > sum(map(len, rows))
    )
    width = max(parted, key=parted.__getitem__, default=1)
    return _Reading(
        width, is_regular, cells.total() - sum(texts.values()), sum(texts.values()), size
    )
