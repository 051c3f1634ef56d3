"""A workbook of one sheet."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import IO

from pcatool.data.block import Block
from pcatool.writing import workbook
from pcatool.writing.formats.text import number_rows
from pcatool.writing.options import Style
from pcatool.writing.sheet import Encoding, Sheet

_MOST_CELLS_IN_2_GB = 25_000_000


def encoding(sheet: Sheet, style: Style) -> Encoding:
    names, runs = sheet.header(), sheet.runs()
    template = workbook.row_template(len(names))
    workbook.check_size((sheet.rows or 0) + sheet.named, workbook.MOST_ROWS, "rows")

    def columns(block: Block, run: int | slice) -> list[list[bytes]]:
        if isinstance(run, int):
            return [list(map(workbook.cell, block.labels[run].values()))]
        return list(map(workbook.number_cells, number_rows(block.dense.T[run])))

    def encode(block: Block) -> list[bytes]:
        rows = zip(*(column for run in runs for column in columns(block, run)), strict=True)
        return [template % row for row in rows]

    def write(file: IO[bytes], pieces: Iterator[list[bytes]]) -> None:
        header = [template % tuple(map(workbook.cell, names))] if sheet.named else []
        is_huge = (sheet.rows or 0) * len(names) > _MOST_CELLS_IN_2_GB
        workbook.write_sheets(
            {"pcatool": workbook.Worksheet(chain([header], pieces))}, file, is_huge
        )

    return Encoding(encode, write)
