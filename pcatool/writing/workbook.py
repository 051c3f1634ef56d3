"""Excel workbooks. Text is stored as text, which a spreadsheet never evaluates.

Written here because XlsxWriter and openpyxl round numbers to 16 digits, which changes them.
"""

from __future__ import annotations

import io
import math
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from types import SimpleNamespace
from typing import IO, Any, NamedTuple

from pcatool.errors import PcaError

MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_576, 16_384, 32_767
_MOST_IN_TITLE = 31
_MOST_DIGITS = 15  # Excel shows and saves no more of a number
_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f"{_SCHEMAS}/spreadsheetml/2006/main"
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-"
_DECLARATION = '<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n'
# What XML cannot hold, and text that would itself be taken for an escape.
_NEEDS_ESCAPE = re.compile("[&<>\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_NOT_IN_TITLE = re.compile(r"""[][:*?/\\"\x00-\x1f]|^'|'$""")

# A cell is its XML after the address, which is known only once the rows are in order.
_EMPTY_CELL, _BEFORE_VALUE, _AFTER_VALUE = b"/>", b"><v>", b"</v></c>"
_NUMBER_CELL = _BEFORE_VALUE + b"%s" + _AFTER_VALUE
# Two bytes that escaped text never holds stand for numbers that are filled in then.
_ROW_NUMBER, _AROUND_TEXT = b"\0", b"\1"


class Worksheet(NamedTuple):
    batches: Iterable[list[bytes]]  # of rows from `row_template`
    before: str = ""  # the XML of its layout, before and after the rows
    after: str = ""


def row_template(width: int) -> bytes:
    """A row's XML, with a %s for each cell. Some readers misplace cells that have no address."""
    check_size(width, _MOST_COLUMNS, "columns")
    cells = b"".join(b'<c r="%s%s"%%s' % (column_letters(i), _ROW_NUMBER) for i in range(width))
    return b'<row r="%s">%s</row>' % (_ROW_NUMBER, cells)


def column_letters(column: int) -> bytes:
    before, last = divmod(column, 26)
    return (column_letters(before - 1) if before else b"") + bytes([ord("A") + last])


def cell(value: object) -> bytes:
    if isinstance(value, str):
        return _text_cell(value) if value else _EMPTY_CELL
    if isinstance(value, bool):
        return b' t="b"' + _NUMBER_CELL % (b"%d" % value)
    if isinstance(value, Integral | Decimal):
        # A long identifier would lose its last digits.
        if len(str(value).lstrip("-").replace(".", "")) <= _MOST_DIGITS:
            return _NUMBER_CELL % str(value).encode()
    elif isinstance(value, Real) and math.isfinite(value):
        return _NUMBER_CELL % repr(float(value)).encode()
    return _EMPTY_CELL if value is None or value != value else _text_cell(str(value))


def number_cells(listed: bytes) -> list[bytes]:
    """From numbers between commas, where null is a gap."""
    cells = _NUMBER_CELL % listed.replace(b",", b"%s,%s" % (_AFTER_VALUE, _BEFORE_VALUE))
    return cells.replace(_NUMBER_CELL % b"null", _EMPTY_CELL).split(b",")


def _text_cell(text: str) -> bytes:
    check_size(len(text), _MOST_CHARACTERS, "characters in a cell")
    return b' t="s"' + _NUMBER_CELL % (_AROUND_TEXT + _escaped(text).encode() + _AROUND_TEXT)


def _escaped(text: str) -> str:
    return _NEEDS_ESCAPE.sub(lambda m: _ENTITIES.get(m[0], f"_x{ord(m[0]):04X}_"), text)


def write_sheets(
    sheets: Mapping[str, Worksheet], file: IO[bytes], is_huge: bool = False, styles: str = ""
) -> None:
    """A sheet that may pass 2 GB `is_huge`. `styles` is the XML that cells refer to, if any do."""
    # Given a `seek`, zipfile goes back to fill in sizes, which only a file of its own can do.
    is_plain = isinstance(file, io.BufferedWriter) and isinstance(file.name, str)
    is_plain = is_plain and file.mode != "ab"
    target: Any = file if is_plain else SimpleNamespace(write=file.write, flush=file.flush)
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _directory(list(sheets), styles).items():
            with archive.open(name, "w") as part:
                part.write((_DECLARATION + content).encode())
        # Texts could stand in their cells, but R's openxlsx garbles those.
        texts: dict[bytes, int] = {}
        for number, sheet in enumerate(sheets.values(), 1):
            with archive.open(f"xl/worksheets/sheet{number}.xml", "w", force_zip64=is_huge) as part:
                _write_rows(sheet, texts, part)
        with archive.open("xl/sharedStrings.xml", "w", force_zip64=is_huge) as part:
            part.write(f'{_DECLARATION}<sst xmlns="{_MAIN}" uniqueCount="{len(texts)}">'.encode())
            part.write(b"".join(b'<si><t xml:space="preserve">%s</t></si>' % t for t in texts))
            part.write(b"</sst>")


def _write_rows(sheet: Worksheet, texts: dict[bytes, int], part: IO[bytes]) -> None:
    part.write(f'{_DECLARATION}<worksheet xmlns="{_MAIN}">{sheet.before}<sheetData>'.encode())
    done = 0
    for rows in sheet.batches:
        check_size(done + len(rows), MOST_ROWS, "rows")
        numbered = enumerate(rows, done + 1)
        xml = b"".join(row.replace(_ROW_NUMBER, b"%d" % n) for n, row in numbered)
        runs = xml.split(_AROUND_TEXT)
        runs[1::2] = [b"%d" % texts.setdefault(text, len(texts)) for text in runs[1::2]]
        part.write(b"".join(runs))
        done += len(rows)
    part.write(f"</sheetData>{sheet.after}</worksheet>".encode())


def _directory(titles: Sequence[str], styles: str) -> dict[str, str]:
    """The parts that tell a reader where the sheets are."""
    kinds = {f"worksheets/sheet{n}.xml": "worksheet" for n in range(1, len(titles) + 1)}
    kinds["sharedStrings.xml"] = "sharedStrings"
    if styles:
        kinds["styles.xml"] = "styles"
    overrides = "".join(
        f'<Override PartName="/xl/{path}" '
        f'ContentType="{_TYPES}officedocument.spreadsheetml.{kind}+xml"/>'
        for path, kind in {"workbook.xml": "sheet.main", **kinds}.items()
    )
    tabs = (_escaped(_NOT_IN_TITLE.sub(" ", title[:_MOST_IN_TITLE])) for title in titles)
    entries = "".join(
        f'<sheet name="{tab}" sheetId="{n}" r:id="rId{n}"/>' for n, tab in enumerate(tabs, 1)
    )
    return {
        "[Content_Types].xml": (
            f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
            f'<Default Extension="rels" ContentType="{_TYPES}package.relationships+xml"/>'
            f"{overrides}</Types>"
        ),
        "_rels/.rels": _relations({"xl/workbook.xml": "officeDocument"}),
        "xl/workbook.xml": (
            f'<workbook xmlns="{_MAIN}" xmlns:r="{_RELATIONS}">'
            f"<bookViews><workbookView/></bookViews><sheets>{entries}</sheets></workbook>"
        ),
        "xl/_rels/workbook.xml.rels": _relations(kinds),
        **(
            {"xl/styles.xml": f'<styleSheet xmlns="{_MAIN}">{styles}</styleSheet>'}
            if styles
            else {}
        ),
    }


def _relations(kinds: Mapping[str, str]) -> str:
    entries = "".join(
        f'<Relationship Id="rId{number}" Type="{_RELATIONS}/{kind}" Target="{target}"/>'
        for number, (target, kind) in enumerate(kinds.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{entries}</Relationships>'


def check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise PcaError(
            f"a workbook holds at most {limit:,} {what}, and this result has more.\n"
            "Write .csv or .parquet instead."
        )
