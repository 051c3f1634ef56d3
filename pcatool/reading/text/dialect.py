"""The delimiter and the decimal mark: the reading that explains most of the text as numbers."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from pcatool.errors import Place, PlacedError
from pcatool.reading.options import DELIMITERS, WHITESPACE
from pcatool.reading.scan.cells import Spans
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT, NumberStyle, parse_number, read_cell

_LINES = 30
_LINE_CHARACTERS = 1500
_TOTAL_CHARACTERS = 6000
_MAY_HOLD_A_NUMBER = re.compile(r"(?<![^\W_])\d")
_COMMA_DECIMAL = re.compile(r"-?\d+(,\d+)?(e-?\d+)?")
_ONLY_DECIMAL = re.compile(r"-0,|,\d{15}")
_LONE_NAME = re.compile(rb"[^\s,#\d][^\s,]*(\r\n?|\n)-?\d")
_MARKED_CELLS = 200
# A mark that few cells vouch for may be a typo, and must not multiply the others by a thousand.
_LEAST_EVIDENCE = 0.05


class _Reading(NamedTuple):
    cells: list[int]  # in each line
    numbers: list[int]
    text_cells: int
    text_size: int


def choose_delimiter(head: bytes, decimal: str | None, labels_only: bool) -> str:
    lines = _last_lines(head)
    if not labels_only:
        # Headers and notes are text under any reading, and would only blur the comparison.
        lines = [line for line in lines if _MAY_HOLD_A_NUMBER.search(line)] or lines
    if decimal is None and not labels_only and _is_one_column_of_decimals(head, lines):
        return WHITESPACE
    marks = [
        mark
        for mark in DELIMITERS.values()
        if mark != WHITESPACE and any(mark in line for line in lines)
    ]
    if decimal in marks and not any('"' in line for line in lines):
        marks.remove(decimal)
    readings = {mark: _read(lines, mark) for mark in (*marks, WHITESPACE)}
    weights = [max(line) for line in zip(*(r.numbers for r in readings.values()), strict=True)]
    if labels_only or not any(weights):
        return max(marks, key=lambda mark: _regularity(readings[mark]), default=WHITESPACE)

    def is_in_the_table(mark: str) -> bool:
        covered = sum(
            weight for weight, n in zip(weights, readings[mark].cells, strict=True) if n > 1
        )
        return 2 * covered >= sum(weights) and any(readings[mark].numbers)

    marks = list(filter(is_in_the_table, marks))
    if "," in marks and _are_decimal_commas(lines):
        marks.remove(",")
    if not marks:
        return WHITESPACE
    best = min(marks, key=lambda mark: (readings[mark].text_size, -sum(readings[mark].numbers)))
    # Spaces also part words, so they find numbers in labels such as "Sample 1".
    spaced, marked = readings[WHITESPACE], readings[best]
    is_plainer = spaced.text_cells < marked.text_cells and spaced.text_size < marked.text_size
    return WHITESPACE if is_plainer else best


def _is_one_column_of_decimals(head: bytes, lines: list[str]) -> bool:
    """1,5 is two whole numbers, unless some line could not be, or a lone name stands above."""
    text = "\n".join(lines)
    if "," not in text or not all(map(_COMMA_DECIMAL.fullmatch, lines)):
        return False
    if _ONLY_DECIMAL.search(text):
        return True
    if _LONE_NAME.match(head):
        raise PlacedError(
            Place(2),
            "this may be one column with decimal commas, or two under a title.\n"
            "Give --decimal , for the first, or --delimiter , for the second.",
        )
    return False


def _are_decimal_commas(lines: list[str]) -> bool:
    """As in "1,5 2,25": between spaces, the commas are inside numbers that have neighbours."""
    inside = 0
    for line in lines:
        cells = map(_unquoted, _split(line, WHITESPACE))
        numbers = [cell for cell in cells if _kind(cell) <= DOUBTFUL]
        inside += "".join(numbers).count(",") if len(numbers) > 1 else 0
    return 2 * inside > sum(line.count(",") for line in lines)


def _last_lines(head: bytes) -> list[str]:
    """The end of the head, because titles and comments crowd its start."""
    lines: list[str] = []
    room = _TOTAL_CHARACTERS
    for raw in reversed(head.splitlines()):
        line = raw[:_LINE_CHARACTERS].decode(errors="ignore")
        if line.strip(' \t,;|"'):
            lines.append(line)
            room -= len(line)
        if len(lines) >= _LINES or (room < 0 and len(lines) >= 8):
            break
    return lines


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == WHITESPACE:
        return re.findall(r'"[^"]*"|[^ \t]+', line)
    if '"' not in line:
        return line.split(delimiter)
    mark = re.escape(delimiter)
    return re.findall(rf'( *"(?:[^"]|"")*" *|[^{mark}]*){mark}', line + delimiter)


def _unquoted(cell: str) -> str:
    return cell[1:-1] if cell[:1] == cell[-1:] == '"' else cell


def _kind(cell: str) -> int:
    """Under either decimal mark. "5," is a number before a separator, and no decimal."""
    return TEXT if cell.endswith(",") else read_cell(cell, NumberStyle())[1]


def _regularity(reading: _Reading) -> int:
    return max((count for width, count in Counter(reading.cells).items() if width > 1), default=0)


def _read(lines: list[str], delimiter: str) -> _Reading:
    widths, numbers, texts = [], [], []
    for line in lines:
        cells = [_unquoted(cell.strip()) for cell in _split(line, delimiter)]
        kinds = list(map(_kind, cells))
        widths.append(len(cells))
        numbers.append(sum(kind <= DOUBTFUL for kind in kinds))
        texts += [cell for cell, kind in zip(cells, kinds, strict=True) if kind == TEXT]
    return _Reading(widths, numbers, len(texts), sum(map(len, texts)))


def choose_decimal(spans: Spans) -> str | None:
    """None where nothing settles it, as with 1,234 alone."""
    only: Counter[str] = Counter()
    either: Counter[str] = Counter()
    for mark in ".,":
        offsets = np.flatnonzero(spans.data == ord(mark))
        holding = np.flatnonzero(
            np.searchsorted(offsets, spans.starts) < np.searchsorted(offsets, spans.ends)
        )
        step = len(holding) // _MARKED_CELLS + 1 | 1
        for text in spans.at(holding[::step]).trimmed().texts():
            fits = [m for m in ".," if parse_number(text, m)[1] != TEXT]
            if len(fits) == 1:
                only[fits[0]] += step
            elif fits:
                either[mark] += step
    mark, other = ".," if only["."] >= only[","] else ",."
    return mark if only[mark] > _LEAST_EVIDENCE * either[other] else None
