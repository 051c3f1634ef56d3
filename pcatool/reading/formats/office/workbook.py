"""Workbooks. A sheet has the titles, units and totals of a text file, so it is read as one."""

from __future__ import annotations

import datetime
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import orjson
from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from pcatool.errors import PcaError, UsageError, counted, listed, quoted
from pcatool.reading import limits
from pcatool.reading.formats import text
from pcatool.reading.formats.office.formulas import cell_position, unworked_formulas
from pcatool.reading.source import Request, Source

_BATCH_CELLS = 50_000
# A locked .xlsx is kept under this name in a file of the older kind.
_ENCRYPTED = "EncryptedPackage".encode("utf-16-le")


def open_source(request: Request) -> Source:
    stream = request.stream
    try:
        workbook = CalamineWorkbook.from_filelike(stream.as_file())
        sheet, unworked = _pick_sheet(workbook, request)
    except (CalamineError, OSError) as error:
        if isinstance(error, PasswordError) or _ENCRYPTED in stream.as_file().read(1 << 26):
            raise PcaError(
                f"{stream.name} is a workbook that is locked with a password.\n"
                "Open it in a spreadsheet program, and save it without one or as CSV."
            ) from None
        raise PcaError(
            f"{stream.name} cannot be read as a workbook ({error}).\n"
            "Delete any stray cells far from the table, and save it again or as CSV."
        ) from None
    limits.check_limit(stream.name, sheet.height, limits.SHEET_ROWS, "rows in its sheet")
    if unworked:
        request.job.warn(
            f"{stream.name}: {counted(len(unworked), 'formula')} from {unworked[0]} on, never "
            "calculated, read as missing; open the workbook in a spreadsheet program and save it"
        )
    stream.replace_with(_as_csv(sheet, unworked))
    options = replace(request.options, delimiter=",")
    if options.decimal == ",":
        raise UsageError("--decimal is for text files: a workbook stores its numbers as numbers")
    source = text.open_source(request._replace(options=options))
    layout = source.schema.layout
    layout.update(format="workbook", sheet=sheet.name, delimiter=None, decimal=None, encoding=None)
    return source


def _pick_sheet(workbook: Any, request: Request) -> tuple[Any, list[str]]:
    names, wanted = workbook.sheet_names, request.options.sheet
    if not names:
        raise PcaError(f"{request.stream.name} is empty: it has no sheets.")

    def get(name: str) -> tuple[Any, list[str]]:
        """The sheet and its unworked formulas, each of which takes a pass over its XML."""
        passes: list[Callable[[], Any]] = [
            partial(workbook.get_sheet_by_name, name, load_merged_cells=False),
            partial(unworked_formulas, request.stream.as_file(), name),
        ]
        sheet, unworked = request.job.map(lambda work: work(), passes)
        return sheet, unworked

    if wanted is None:
        visible = [
            about.name
            for about in workbook.sheets_metadata
            if (about.visible, about.typ) == (SheetVisibleEnum.Visible, SheetTypeEnum.WorkSheet)
        ]
        # A cover sheet or an empty one is passed over.
        with_numbers = (found for found in map(get, visible) if _has_numbers(found[0]))
        sheet, unworked = next(with_numbers, None) or get((visible or names)[0])
        if len(names) > 1:
            request.job.note(f"reading the sheet {quoted(sheet.name)}; --sheet picks another")
        return sheet, unworked
    by_name = {name.lower(): name for name in names} | {name: name for name in names}
    by_position = {str(position): name for position, name in enumerate(names, 1)}
    name = by_name.get(wanted) or by_name.get(wanted.lower()) or by_position.get(wanted)
    if name is None:
        raise UsageError(
            f"there is no sheet {quoted(wanted)}; --sheet is one of {listed(names, 20)}"
        )
    return get(name)


def _has_numbers(sheet: Any) -> bool:
    rows = islice(sheet.iter_rows(), 1000) if sheet.height else ()
    with_numbers = (row for row in rows if any(type(cell) in (int, float) for cell in row))
    return len(list(islice(with_numbers, 2))) == 2


def _as_csv(sheet: Any, unworked: Sequence[str]) -> Iterator[bytes]:
    rows = _rows(sheet, unworked) if sheet.height else iter(())
    while batch := list(islice(rows, _BATCH_CELLS // max(sheet.width, 1) + 1)):
        yield b"\n".join([*map(_as_line, batch), b""])


def _rows(sheet: Any, unworked: Sequence[str]) -> Iterator[list[Any]]:
    """From the sheet's first row, and from its first column that holds anything."""
    blanks = defaultdict(list)
    for row, column in map(cell_position, unworked):
        blanks[row].append(column - sheet.start[1])
    for number, cells in enumerate(sheet.iter_rows(preserve_errors=True)):
        for column in blanks.get(number, ()):
            if 0 <= column < len(cells):
                cells[column] = ""
        yield cells


def _as_line(row: list[Any]) -> bytes:
    """JSON spells numbers and plain text as CSV does, and far faster than the csv module."""
    cells = [int(c) if type(c) is float and c.is_integer() and abs(c) < 1e15 else c for c in row]
    line = _dump(cells)[1:-1]
    if b"\\" in line:
        return b",".join(_quote(c) if type(c) is str else _dump(c) for c in cells)
    return line


def _dump(value: Any) -> bytes:
    return orjson.dumps(value, default=_as_text, option=orjson.OPT_PASSTHROUGH_DATETIME)


def _quote(cell: str) -> bytes:
    return b'"%s"' % cell.encode().replace(b'"', b'""')


def _as_text(cell: CellError | datetime.date | datetime.time | datetime.timedelta) -> str:
    return cell.value if isinstance(cell, CellError) else str(cell)
