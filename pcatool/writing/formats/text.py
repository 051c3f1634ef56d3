"""CSV, TSV, and CSV with semicolons and decimal commas."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

import numpy as np
import orjson

from pcatool.data import bits
from pcatool.data.block import Block
from pcatool.data.labels import Labels, TextLabels
from pcatool.data.values import Array, gather, moved_offsets
from pcatool.errors import printable
from pcatool.writing.formats import FORMATS
from pcatool.writing.formulas import FORMULA_WARNING, without_formulas
from pcatool.writing.sheet import Encoding, Sheet, Style

_COMMA, _POINT, _SPACE, _LINE_END = b",. \n"
_RISKY = b'"\n\r\t'


class Column(NamedTuple):
    """A piece of each row, laid end to end."""

    text: Array
    ends: Array  # of the delimiter that follows each piece

    def lines(self) -> Array:
        """The text, overwritten with a line end after each piece."""
        self.text[self.ends] = _LINE_END
        return self.text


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
        return (_side_by_side(columns) if columns[1:] else columns[0]).lines()

    def write(file: IO[bytes], pieces: Iterator[Any]) -> None:
        names = text_column(TextLabels.of_texts(sheet.header())) if sheet.named else None
        write_lines(file, names.text[:-1].tobytes() + b"\n" if names else b"", pieces, style)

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


def number_column(values: Array, delimiter: bytes, has_gaps: bool = False) -> Column:
    """Shortest round-trip floats, from orjson's flat list."""
    listed = orjson.dumps(values.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.frombuffer(listed.replace(b"null", b"") if has_gaps else listed, np.uint8)[1:].copy()
    text[-1] = _COMMA
    commas = bits.where(text == _COMMA)
    if delimiter != b",":
        text[commas] = delimiter[0]
    if delimiter == b";":
        text[text == _POINT] = _COMMA
    return Column(text, commas[values.shape[1] - 1 :: values.shape[1]])


def _cells(labels: TextLabels, delimiter: bytes) -> Column:
    """A label column's cells, in quotes where a reader would split or trim them."""
    column = labels.replace(b'"', b'""')
    text, ends = column.spans()
    starts = np.append(0, ends[:-1] + 1)
    needs_quotes = (gather(text, starts) == _SPACE) | (gather(text, ends - 1) == _SPACE)
    for byte in delimiter + _RISKY:
        if column.holds(bytes([byte])):
            needs_quotes |= np.logical_or.reduceat(text == byte, starts)
    edges = np.column_stack([starts, ends]).compress(needs_quotes, axis=0).ravel()
    text = np.insert(text, edges, ord('"')) if len(edges) else text.copy()
    ends += 2 * np.cumsum(needs_quotes)
    text[ends] = delimiter[0]
    return Column(text, ends)


def _side_by_side(columns: list[Column]) -> Column:
    """Whole rows. The narrow columns are placed byte by byte, and the widest fills what is left."""
    sizes = np.column_stack([np.diff(column.ends, prepend=-1) for column in columns])
    ends = (np.cumsum(sizes) - 1).reshape(sizes.shape)
    text = np.empty(ends[-1, -1] + 1, np.uint8)
    is_free = np.ones(len(text), bool)
    *narrow, widest = np.argsort([len(column.text) for column in columns]).tolist()
    for index in narrow:
        offsets = moved_offsets(sizes[:, index], ends[:, index] - columns[index].ends)
        text[offsets], is_free[offsets] = columns[index].text, False
    text[is_free] = columns[widest].text
    return Column(text, ends[:, -1])
