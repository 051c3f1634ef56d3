"""CSV, TSV, and CSV with semicolons and decimal commas."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import orjson

from pcatool.data import bits
from pcatool.data.block import Block
from pcatool.data.labels import Labels, TextLabels
from pcatool.data.spans import copy_spans, starts_of
from pcatool.data.values import Array, gather
from pcatool.errors import printable
from pcatool.writing.formats import FORMATS
from pcatool.writing.formulas import FORMULA_WARNING, without_formulas
from pcatool.writing.options import Style
from pcatool.writing.sheet import Encoding, Sheet

_COMMA, _POINT, _SPACE, _QUOTE, _LINE_END = b',. "\n'
_RISKY = b'"\n\r\t'


class Column(NamedTuple):
    """A piece of each row, laid end to end."""

    text: Array
    ends: Array  # of the spare byte that follows each piece
    quotes: Array | int = 0  # 1 for a piece that must stand in quotes


def encoding(sheet: Sheet, style: Style) -> Encoding:
    delimiter, runs = FORMATS[style.format].delimiter, sheet.runs()
    warnings: list[str] = []

    def text_column(labels: Labels) -> Column:
        cells = labels.as_text()
        if style.is_terminal:
            cells = TextLabels.of_texts(map(printable, cells.texts()))
        if not style.keep_formulas and (disarmed := without_formulas(cells)) is not cells:
            cells, warnings[:] = disarmed, [FORMULA_WARNING]
        return _cells(cells, delimiter)

    def encode(block: Block) -> Array:
        columns = [
            text_column(block.labels[run])
            if isinstance(run, int)
            else number_column(block.dense[:, run], delimiter, sheet.has_gaps)
            for run in runs
        ]
        rows = _side_by_side(columns, delimiter) if sheet.labels else columns[0]
        rows.text[rows.ends] = _LINE_END
        return rows.text

    def header() -> bytes:
        names = text_column(TextLabels.of_texts(sheet.header()))
        return _side_by_side([names], delimiter).text[:-1].tobytes() + b"\n"

    def write(file: IO[bytes], pieces: Iterator[Any]) -> None:
        write_lines(file, header() if sheet.named else b"", pieces, style)

    return Encoding(encode, write, warnings)


def write_lines(file: IO[bytes], header: bytes, pieces: Iterator[Any], style: Style) -> None:
    # Nothing is written until the first rows have proved sound.
    for piece in chain([header, next(pieces, b"")], pieces):
        file.write(piece)
        if style.is_stream:
            file.flush()


def number_rows(values: Array) -> list[bytes]:
    """Each row's shortest round-trip floats, between commas. NaN is null."""
    listed = orjson.dumps(np.ascontiguousarray(values), option=orjson.OPT_SERIALIZE_NUMPY)
    return listed[2:-2].split(b"],[")


def number_column(values: Array, delimiter: bytes, has_gaps: bool) -> Column:
    """Shortest round-trip floats, from orjson's flat list."""
    listed = orjson.dumps(values.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.frombuffer(listed.replace(b"null", b"") if has_gaps else listed, np.uint8)[1:].copy()
    text[-1] = _COMMA
    commas = bits.where(text == _COMMA)
    if delimiter != b",":
        text[commas] = delimiter[0]
    if delimiter == b";":
        text[bits.where(text == _POINT)] = _COMMA
    return Column(text, commas[values.shape[1] - 1 :: values.shape[1]])


def _cells(labels: TextLabels, delimiter: bytes) -> Column:
    """A label column's cells. Those that a reader would split or trim need quotes."""
    labels = labels.replace(b'"', b'""')
    text, ends = labels.spans()
    needs_quotes = labels.cells_holding(delimiter + _RISKY, ends)
    if labels.holds(b" "):
        needs_quotes |= (text[starts_of(ends)] == _SPACE) | (gather(text, ends - 1) == _SPACE)
    return Column(text, ends, needs_quotes.astype(np.intp) if needs_quotes.any() else 0)


def _side_by_side(columns: list[Column], delimiter: bytes) -> Column:
    """Whole rows, each piece with its quotes and its delimiter."""
    starts = [starts_of(column.ends) for column in columns]
    sizes = [column.ends - start for column, start in zip(columns, starts, strict=True)]
    widths = [size + (2 * c.quotes + 1) for c, size in zip(columns, sizes, strict=True)]
    row_ends = np.cumsum(reduce(np.add, widths)) - 1
    # The quotes are what the pieces leave uncovered.
    text, places = np.full(row_ends[-1] + 1, _QUOTE, np.uint8), starts_of(row_ends)
    for column, start, size, width in zip(columns, starts, sizes, widths, strict=True):
        copy_spans(column.text, start, size, text, places + column.quotes)
        places += width
        text[places - 1] = delimiter[0]
    return Column(text, row_ends)
