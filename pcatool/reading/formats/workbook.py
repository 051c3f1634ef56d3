"""Workbooks. A sheet has the titles, units and totals of a text file, so it is read as one."""

from __future__ import annotations

import datetime
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import orjson
from python_calamine import CalamineError, CalamineWorkbook, CellError

from pcatool.errors import PcaError, UsageError, listed, quoted
from pcatool.reading import limits
from pcatool.reading.formats import text
from pcatool.reading.source import Request, Source

_BATCH_CELLS = 50_000


def open_source(request: Request) -> Source:
    stream = request.stream
    try:
        workbook = CalamineWorkbook.from_filelike(stream.as_file())
        sheet = _pick_sheet(workbook, request)
    except (CalamineError, OSError) as error:
        raise PcaError(
            f"{stream.name} cannot be read as a workbook ({error}).\n"
            "Delete any stray cells far from the table, and save it again or as CSV."
        ) from None
    limits.check_limit(stream.name, sheet.height, limits.SHEET_ROWS, "rows in its sheet")
    stream.replace_with(_as_csv(sheet))
    options = replace(request.options, delimiter=",")
    if options.decimal == ",":
        raise UsageError("--decimal is for text files: a workbook stores its numbers as numbers")
    source = text.open_source(request._replace(options=options))
    layout = source.schema.layout
    layout.update(format="workbook", sheet=sheet.name, delimiter=None, decimal=None, encoding=None)
    return source


def _pick_sheet(workbook: Any, request: Request) -> Any:
    names, wanted = workbook.sheet_names, request.options.sheet
    get = partial(workbook.get_sheet_by_name, load_merged_cells=False)
    if wanted is None:
        sheets = map(get, names)
        # A cover sheet or an empty one is passed over.
        sheet = next(filter(_has_numbers, sheets), None) or get(names[0])
        if len(names) > 1:
            request.job.note(f"reading the sheet {quoted(sheet.name)}; --sheet picks another")
        return sheet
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


def _as_csv(sheet: Any) -> Iterator[bytes]:
    rows = sheet.iter_rows(preserve_errors=True) if sheet.height else iter(())
    while batch := list(islice(rows, _BATCH_CELLS // max(sheet.width, 1) + 1)):
        yield b"\n".join([*map(_as_line, batch), b""])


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
