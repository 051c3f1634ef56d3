"""CSV, TSV, and CSV with semicolons and decimal commas."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import IO

import numpy as np
import orjson

from pcatool import bits
from pcatool.blocks import (
    LABEL_END,
    Array,
    Block,
    label_texts,
    split_labels,
    text_labels,
)
from pcatool.errors import printable
from pcatool.writing.sheet import Encoding, Sheet, Style

_DELIMITERS = {"csv": b",", "tsv": b"\t", "csv2": b";"}
_COMMA, _POINT, _SPACE, _LINE_END = b",. \n"
_RISKY = b'"\n\r\t'


def encoding(sheet: Sheet, style: Style) -> Encoding:
    delimiter, runs = _DELIMITERS[style.format], sheet.runs()

    def encode(block: Block) -> bytes | Array:
        if not sheet.labels:
            return number_lines(block.values, delimiter)
        columns = [
            _cells(block.labels[run], delimiter, style.is_terminal)
            if isinstance(run, int)
            else number_lines(block.values[:, run], delimiter)[:-1].tobytes().split(b"\n")
            for run in runs
        ]
        # One join of a flat list is several times faster than a join for each row.
        step = 2 * len(columns)
        parts = [delimiter] * (step * block.rows)
        for index, column in enumerate(columns):
            parts[2 * index :: step] = column
        parts[step - 1 :: step] = [b"\n"] * block.rows
        return b"".join(parts)

    def write(file: IO[bytes], pieces: Iterator[bytes]) -> None:
        # Nothing is written until the first rows have proved sound.
        first = next(pieces, b"")
        if sheet.named:
            names = _cells(text_labels(sheet.header()), delimiter, style.is_terminal)
            file.write(delimiter.join(names) + b"\n")
        for piece in chain([first], pieces):
            file.write(piece)
            if style.is_stream:
                file.flush()

    return Encoding(encode, write)


def number_lines(values: Array, delimiter: bytes) -> Array:
    """Rows of shortest round-trip floats, as bytes: orjson's flat list, with line ends put in."""
    listed = orjson.dumps(values.ravel(), option=orjson.OPT_SERIALIZE_NUMPY)
    text = np.frombuffer(listed, np.uint8)[1:].copy()
    text[-1] = _COMMA
    commas = bits.where(text == _COMMA)
    if delimiter != b",":
        text[commas] = delimiter[0]
    if delimiter == b";":
        text[text == _POINT] = _COMMA
    text[commas[values.shape[1] - 1 :: values.shape[1]]] = _LINE_END
    return text


def _cells(column: bytes, delimiter: bytes, is_terminal: bool) -> list[bytes]:
    """A label column's cells, in quotes where a reader would split or trim them."""
    if is_terminal:
        column = text_labels(map(printable, label_texts(column)))
    if not any(byte in column for byte in delimiter + _RISKY + b" "):
        return split_labels(column)
    data = np.frombuffer(column.replace(b'"', b'""'), np.uint8)
    ends = np.flatnonzero(data == LABEL_END[0])
    starts = np.append(0, ends[:-1] + 1)
    needs_quotes = (data[starts] == _SPACE) | (data[ends - 1] == _SPACE)
    for byte in delimiter + _RISKY:
        if byte in column:
            needs_quotes |= np.logical_or.reduceat(data == byte, starts)
    edges = np.column_stack([starts, ends])[needs_quotes].ravel()
    return split_labels(np.insert(data, edges, ord('"')).tobytes() if len(edges) else column)
