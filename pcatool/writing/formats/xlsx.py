"""A one-sheet workbook. Labels are inline strings, which a spreadsheet never evaluates.

Written here because XlsxWriter and openpyxl round numbers to 16 digits, which changes them.
"""

from __future__ import annotations

import io
import re
import zipfile
from collections.abc import Iterator
from itertools import chain
from types import SimpleNamespace
from typing import IO, Any

from pcatool.data.block import Block
from pcatool.data.labels import WholeLabels
from pcatool.errors import PcaError
from pcatool.writing.formats.text import number_column
from pcatool.writing.sheet import Encoding, Sheet, Style

_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-"
_SHEET = "xl/worksheets/sheet1.xml"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# What XML cannot hold, and text that would itself be taken for an escape.
_NEEDS_ESCAPE = re.compile("[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


def _relation(kind: str, target: str) -> str:
    return (
        f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">'
        f'<Relationship Id="rId1" Type="{_RELATIONS}/{kind}" Target="{target}"/></Relationships>'
    )


_FIXED_PARTS = {
    "[Content_Types].xml": (
        f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        f'<Default Extension="rels" ContentType="{_TYPES}package.relationships+xml"/>'
        '<Override PartName="/xl/workbook.xml" '
        f'ContentType="{_TYPES}officedocument.spreadsheetml.sheet.main+xml"/>'
        f'<Override PartName="/{_SHEET}" '
        f'ContentType="{_TYPES}officedocument.spreadsheetml.worksheet+xml"/></Types>'
    ),
    "_rels/.rels": _relation("officeDocument", "xl/workbook.xml"),
    "xl/workbook.xml": (
        f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
        '<sheets><sheet name="pcatool" sheetId="1" r:id="rId1"/></sheets></workbook>'
    ),
    "xl/_rels/workbook.xml.rels": _relation("worksheet", "worksheets/sheet1.xml"),
}


def encoding(sheet: Sheet, style: Style) -> Encoding:
    _check_size(len(sheet.header()), _MOST_COLUMNS, "columns")
    _check_size((sheet.rows or 0) + sheet.named, _MOST_ROWS, "rows")

    def cells(block: Block, run: int | slice) -> list[bytes]:
        if isinstance(run, slice):
            lines = number_column(block.dense[:, run], b",").lines().tobytes()
            texts = lines.replace(b",", b"</v></c><c><v>").splitlines()
        else:
            texts = block.labels[run].cells()
            if not isinstance(block.labels[run], WholeLabels):
                return [_text_cell(text.decode()) for text in texts]
        return [b"<c><v>%s</v></c>" % text for text in texts]

    def encode(block: Block) -> list[bytes]:
        return list(map(b"".join, zip(*(cells(block, run) for run in sheet.runs()), strict=True)))

    def write(file: IO[bytes], pieces: Iterator[list[bytes]]) -> None:
        header = [b"".join(map(_text_cell, sheet.header()))] if sheet.named else []
        # Given a `seek`, zipfile goes back to fill in sizes, which only a plain file can do.
        is_plain = isinstance(file, io.BufferedWriter) and not style.is_stream
        target: Any = file if is_plain else SimpleNamespace(write=file.write, flush=file.flush)
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, content in _FIXED_PARTS.items():
                with archive.open(name, "w") as part:
                    part.write((_DECLARATION + content).encode())
            is_huge = (sheet.rows or 0) * len(sheet.names) > 30_000_000
            with archive.open(_SHEET, "w", force_zip64=is_huge) as part:
                part.write(f'{_DECLARATION}<worksheet xmlns="{_MAIN}"><sheetData>'.encode())
                done = 0
                for rows in chain([header], pieces):
                    _check_size(done + len(rows), _MOST_ROWS, "rows")
                    numbered = enumerate(rows, done + 1)
                    part.write(b"".join(b'<row r="%d">%s</row>' % row for row in numbered))
                    done += len(rows)
                part.write(b"</sheetData></worksheet>")

    return Encoding(encode, write)


def _text_cell(text: str) -> bytes:
    _check_size(len(text), _MOST_CHARACTERS, "characters in a cell")
    escaped = _NEEDS_ESCAPE.sub(lambda m: _ENTITIES.get(m[0], f"_x{ord(m[0]):04X}_"), text)
    return f'<c t="inlineStr"><is><t xml:space="preserve">{escaped}</t></is></c>'.encode()


def _check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise PcaError(
            f"a workbook holds at most {limit:,} {what}, and this result has more.\n"
            "Write .csv or .parquet instead."
        )
