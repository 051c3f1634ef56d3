"""A chunk of JSON Lines, as numbers and labels."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import orjson

from pcatool.data.labels import Labels, TextLabels, WholeLabels
from pcatool.data.values import Array, Values
from pcatool.errors import PcaError, Place, PlacedError, quoted
from pcatool.reading.formats.records import Field, side_by_side, spelt_numbers
from pcatool.reading.formats.typed import ragged_list, typed_labels
from pcatool.reading.scan.lines import check_text
from pcatool.reading.scan.numbers import MISSING, NumberStyle, read_cell

NUMBER_TYPES = {int, float, bool, type(None)}
_ONE_A_LINE = "JSON Lines has one whole row on each line; jq -c '.[]' turns an array into that."
_TOO_DEEP = "the JSON is nested too deeply.\nA row is one object or array of cells."
_EXACT_FLOATS, _INTEGERS = 2**53, 2**63


class JsonRows:
    """Objects, whose keys are names, or arrays, whose keys are positions."""

    def __init__(self, raw: bytes, style: NumberStyle) -> None:
        check_text(raw)
        self.style, self._texts = style, raw.splitlines()
        self.line_count = len(self._texts)
        self.lines = [line for line, text in enumerate(self._texts, 1) if text.strip()]
        self.rows = [_parse(self._texts[line - 1], line) for line in self.lines]

    def check_like(self, first: Any) -> None:
        for row, line in zip(self.rows, self.lines, strict=True):
            if type(row) is not type(first) or (type(row) is list and len(row) != len(first)):
                problem = f"this is {_described(row)}, but the first row is {_described(first)}."
                raise PlacedError(Place(line), f"{problem}\nWrite every row the same way.")

    def numbers(self, fields: Sequence[Field]) -> Values:
        if not any(field.size or field.is_text for field in fields):
            cells = self._cells([field.key for field in fields])
            if set(map(type, cells)) <= NUMBER_TYPES:
                return np.array(cells, np.float64).reshape(-1, len(fields))
        return side_by_side([self._column(field) for field in fields])

    def first_numbers(self, fields: Sequence[Field], rows: int) -> Array:
        """NaN for what is no number: the column may yet be made a label or dropped."""
        numbers = [
            cell if type(cell) in NUMBER_TYPES else read_cell(_as_text(cell), self.style)[0]
            for cell in self._cells([field.key for field in fields], rows)
        ]
        return np.array(numbers, np.float64).reshape(-1, len(fields))

    def _cells(self, keys: Sequence[Any], most_rows: int | None = None) -> list[Any]:
        """Row by row."""
        rows = self.rows[:most_rows]
        try:
            found = list(map(itemgetter(*keys), rows))
        except KeyError:
            return [cell for row in rows for cell in map(row.get, keys)]
        return found if len(keys) == 1 else list(chain.from_iterable(found))

    def _column(self, field: Field) -> Array:
        cells, width = self._cells([field.key]), field.size or 1
        if field.size:
            lists = (self._as_list(cell, row, field) for row, cell in enumerate(cells))
            cells = list(chain.from_iterable(lists))
        # Among the likes of "12%", a bare number is a fault.
        bare = set() if field.is_text and field.has_percent else NUMBER_TYPES
        if not set(map(type, cells)) <= bare:
            spelt = [at for at, cell in enumerate(cells) if type(cell) not in bare]
            texts = as_texts(cells[at] for at in spelt)
            values = spelt_numbers(
                texts, field, self.style, lambda at: self._place(spelt[at] // width, field)
            )
            for at, value in zip(spelt, values.tolist(), strict=True):
                cells[at] = value
        return np.array(cells, np.float64).reshape(-1, width)

    def _as_list(self, cell: Any, row: int, field: Field) -> Sequence[Any]:
        if type(cell) is list and len(cell) == field.size:
            return cell
        if cell == [] or is_missing(cell, self.style):
            return [None] * field.size
        size = len(cell) if type(cell) is list else 1
        raise PlacedError(self._place(row, field), ragged_list(size, field.size))

    def _place(self, row: int, field: Field) -> Place:
        return Place(self.lines[row], quoted(field.name))

    def line_of(self, row: int) -> bytes:
        return self._texts[self.lines[row] - 1]

    def label_cells(self, key: Any) -> list[Any]:
        """orjson rounds a whole number that is too long for 64 bits, so that is read again."""
        cells = self._cells([key])
        for row, cell in enumerate(cells if float in map(type, cells) else ()):
            if type(cell) is float and not abs(cell) < _INTEGERS:
                exact = json.loads(self.line_of(row))[key]
                cells[row] = None if exact != exact else exact
        return cells

    def labels(self, key: Any, kind: type) -> Labels:
        """In the type that the first lines have, if these cells fit it."""
        cells = self.label_cells(key)
        are_null = np.array([cell is None for cell in cells])
        if kind is str or not fits(cells, kind):
            return typed_labels(as_texts(cells), are_null)
        values: Array = np.array([cell or 0 for cell in cells], kind)
        if kind is int and not are_null.any():
            return WholeLabels(values)
        return typed_labels(values, are_null)


def fits(cells: Sequence[Any], kind: type) -> bool:
    """Whether `kind`, which is bool, int or float, holds each of the cells exactly."""
    bound = {bool: 0, int: _INTEGERS, float: _EXACT_FLOATS}[kind]
    return all(
        abs(cell) < bound if type(cell) is int else cell is None or type(cell) is kind
        for cell in cells
    )


def is_missing(cell: Any, style: NumberStyle) -> bool:
    return cell is None or (type(cell) is str and read_cell(cell, style)[1] == MISSING)


def _parse(text: bytes, line: int) -> Any:
    try:
        row = orjson.loads(text)
    except orjson.JSONDecodeError:
        row = _parse_leniently(text, line)
    is_list = type(row) is list
    if type(row) is dict or (is_list and not all(type(cell) in (dict, list) for cell in row)):
        return row
    raise PlacedError(Place(line), f"this is not one row.\n{_ONE_A_LINE}")


def _parse_leniently(text: bytes, line: int) -> Any:
    """Python writes a missing value as a bare NaN, which is not strictly JSON."""
    try:
        return json.loads(text, parse_int=lambda t: int(t) if len(t) < 19 else float(t))
    except RecursionError:
        raise PlacedError(Place(line), _TOO_DEEP) from None
    except ValueError as error:
        place = Place(line, str(getattr(error, "colno", "")))
        raise PlacedError(place, f"this is not JSON.\n{_ONE_A_LINE}") from None


def _described(row: Any) -> str:
    return "an object" if type(row) is dict else f"an array of {len(row):,} cells"


def as_texts(cells: Iterable[Any]) -> TextLabels:
    return TextLabels.of_texts(map(_as_text, cells))


def _as_text(cell: Any) -> str:
    if cell is None or type(cell) in (str, int):
        return "" if cell is None else str(cell)
    try:
        return orjson.dumps(cell).decode()
    except orjson.JSONEncodeError:  # it writes less deeply than it reads
        raise PcaError(
            "a cell's JSON is nested too deeply to be a label.\nDrop its column with -x."
        ) from None
