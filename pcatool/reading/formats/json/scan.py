"""JSON Lines whose rows are all written like the first, read as spans of bytes, as CSV is.

That is several times faster than making a Python object of each number. It gives the same
answers as `JsonRows`, to which it leaves every chunk that differs or has a fault.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pcatool.data import bits
from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.spans import runs_of_bytes, starts_of
from pcatool.data.values import Array, pick_columns
from pcatool.errors import PlacedError
from pcatool.reading.formats.json.rows import JsonRows
from pcatool.reading.formats.records import Field, Picked
from pcatool.reading.scan.cells import Spans
from pcatool.reading.scan.lines import LF, QUOTE, check_text
from pcatool.reading.scan.numbers import MISSING, NUMBER, NumberStyle, read_numbers

_BACKSLASH = ord("\\")
# What stands between two commas: brackets and a key, a value, and brackets.
_PIECE = re.compile(rb'(?s)([\s{[]*(?:"(?:[^"\\]|\\.)*"\s*:[\s[]*)?)(?:.*[^\s\]}])?([\s\]}]*)')


class Template:
    """What a line has before and after each of its values."""

    def __init__(self, line: bytes) -> None:
        ends = _piece_ends(np.frombuffer(line, np.uint8)).tolist()
        pieces = (line[a:b] for a, b in zip([0, *(end + 1 for end in ends)], ends, strict=False))
        sides = [match.groups() for match in map(_PIECE.fullmatch, pieces) if match]
        self.width = len(sides)
        self._before, self._after = (_Texts(texts) for texts in zip(*sides, strict=True))

    def block(
        self, raw: bytes, picked: Picked, types: dict[Any, type], style: NumberStyle
    ) -> Block | None:
        """The rows of `raw`, with labels of the `types` of their keys."""
        is_unusual = style.decimal == "," or any(field.has_percent for field in picked.features)
        if is_unusual or any(field.size for field in picked.labels):
            return None
        check_text(raw)
        if not (cells := self._cells(raw)):
            return None
        features = picked.selection.features
        in_order = np.sort(features)
        starts, ends = (pick_columns(edges, in_order).ravel() for edges in cells[1:])
        values, kinds = read_numbers(Spans(cells.data, starts, ends), style)
        if ((kinds != NUMBER) & (kinds != MISSING)).any():
            return None
        columns = (_as_rows(cells.at((slice(None), i))) for i in picked.selection.labels)
        try:
            labels = tuple(
                JsonRows(column, style).labels(0, types[field.key])
                for column, field in zip(columns, picked.labels, strict=True)
            )
        except PlacedError:
            return None
        values = values.reshape(len(cells.starts), len(features))
        return Block(pick_columns(values, np.searchsorted(in_order, features)), labels)

    def _cells(self, raw: bytes) -> Spans | None:
        """Rows x columns, or None unless every line of `raw` fits."""
        data = np.frombuffer(raw, np.uint8)
        ends = _piece_ends(data, self.width)
        rows = np.count_nonzero(data[ends] == LF)
        if len(ends) != rows * self.width or not raw.endswith(b"\n"):
            return None
        starts, ends = starts_of(ends).reshape(rows, -1), ends.reshape(rows, -1)
        cells = Spans(data, starts + self._before.sizes, ends - self._after.sizes)
        fits = (
            (data[ends[:, -1]] == LF).all()
            and (cells.starts < cells.ends).all()
            and self._before.stand_at(data, starts)
            and self._after.stand_at(data, cells.ends)
        )
        return cells if fits else None


class _Texts:
    """One for each column. Those of one size are compared at once."""

    def __init__(self, texts: Sequence[bytes]) -> None:
        self.sizes = np.array(list(map(len, texts)))
        by_size = defaultdict(list)
        for column in np.flatnonzero(self.sizes).tolist():
            by_size[len(texts[column])].append(column)
        self._groups = [
            (size, np.array(columns), np.frombuffer(b"".join(texts[i] for i in columns), np.uint8))
            for size, columns in by_size.items()
        ]

    def stand_at(self, data: Array, starts: Array) -> bool:
        for size, columns, expected in self._groups:
            items = runs_of_bytes(data, size)
            if (items[starts.take(columns, axis=1)].view(np.uint8) != expected).any():
                return False
        return True


def template_of(line: bytes, row: Any, fields: Sequence[Field]) -> Template | None:
    """None unless the `line` of `row` has a value for each column, in their order."""
    if len(row) != len(fields):
        return None
    for field in fields:
        cell = row[field.key]
        size = len(cell) if type(cell) is list else None
        if type(cell) is dict or size != (field.size or None):
            return None
    template = Template(line)
    return template if template.width == sum(field.size or 1 for field in fields) else None


def _as_rows(column: Spans) -> bytes:
    """JSON Lines of this column alone."""
    return b"[" + b"]\n[".join(TextLabels.of_spans(*column).cells()) + b"]\n"


def _piece_ends(data: Array, count: int | None = None) -> Array:
    """The line feeds, and the commas outside quotes. If all make `count` a line, none is inside."""
    feeds, commas = bits.pack(data == LF), bits.pack(data == ord(","))
    if count is None or bits.count(feeds | commas) != count * bits.count(feeds):
        quotes = bits.where(data == QUOTE)
        # This misses a quote after three backslashes, and that line then fits no template.
        is_escaped = (data[quotes - 1] == _BACKSLASH) & (data[quotes - 2] != _BACKSLASH)
        commas &= ~bits.between(quotes[~is_escaped], len(commas))
    return bits.positions(commas | feeds)
