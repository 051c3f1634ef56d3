"""JSON Lines: an object a row."""

from __future__ import annotations

from decimal import Decimal

import orjson

from pcatool.data.block import Block
from pcatool.errors import printable
from pcatool.writing.formats.text import number_rows, write_lines
from pcatool.writing.options import Style
from pcatool.writing.sheet import Encoding, Sheet


def encoding(sheet: Sheet, style: Style) -> Encoding:
    keys, runs = [_json(key).replace(b"%", b"%%") for key in sheet.unique_header()], sheet.runs()
    template = b"{%s}" % b",".join(key + b":%s" for key in keys)

    def columns(block: Block, run: int | slice) -> list[list[bytes]]:
        if isinstance(run, int):
            return [list(map(_json, block.labels[run].values()))]
        if style.vector_column:
            return [[b"[%s]" % row for row in number_rows(block.dense)]]
        return [column.split(b",") for column in number_rows(block.dense.T[run])]

    def encode(block: Block) -> bytes:
        rows = zip(*(column for run in runs for column in columns(block, run)), strict=True)
        if style.is_terminal:
            return "".join(printable((template % row).decode()) + "\n" for row in rows).encode()
        return b"".join(template % row + b"\n" for row in rows)

    return Encoding(encode, lambda file, pieces: write_lines(file, b"", pieces, style))


def _json(value: object) -> bytes:
    return orjson.dumps(value, default=_unusual)


def _unusual(value: object) -> object:
    return orjson.Fragment(str(value)) if isinstance(value, Decimal) else str(value)
