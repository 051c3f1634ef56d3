"""Small tables in a workbook, laid out as a journal sets them, so that they can be pasted as is.

A table has bold heads, rules above and below them and at its foot, and no grid. A format only
changes how a number is shown: the cell keeps every digit.
"""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import IO, NamedTuple

from pcatool.data.values import Array
from pcatool.writing.workbook import Worksheet, cell, column_letters, row_template, write_sheets

# Widths are in digits of the font, and heights in points.
_MARGIN, _WIDEST, _NOTE_WIDTH, _LINE_HEIGHT, _TALLEST = 2, 100, 60, 13.5, 409
_UPRIGHT_HEADS = 13  # with more columns, long heads run upwards so that the table fits a page
_WIDEST_PORTRAIT = 110
_FIRST_FORMAT = 164  # lower numbers are Excel's own formats
_FONTS = ("", "<b/>", '<color rgb="FF808080"/>')
_PLAIN, _BOLD, _GREY = range(3)
_RULE = '<{0} style="thin"><color rgb="FF000000"/></{0}>'
_BORDERS = (
    "<top/><bottom/>",
    "<top/>" + _RULE.format("bottom"),
    "".join(map(_RULE.format, ("top", "bottom"))),
)
_NO_RULE, _FOOT, _HEAD = range(3)


class StyledTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]  # of str, int, float or None; None and NaN are empty cells
    styles: Sequence[str] = (".3f",)  # Python's, for the columns after the first; the last repeats
    remarks: Sequence[str] = ()
    faint: Array | None = None  # flags of the cells after the first column that are set in grey


class _Look(NamedTuple):
    number: str = "General"
    font: int = _PLAIN
    border: int = _NO_RULE
    alignment: str = ""


_LEFT = 'horizontal="left" vertical="top" wrapText="1"'
_INDENTED = _LEFT + ' indent="1"'
_RIGHT = 'horizontal="right" vertical="top"'
_UPWARDS = 'horizontal="right" textRotation="90"'


def write_workbook(tables: Mapping[str, StyledTable], file: IO[bytes]) -> None:
    """A sheet for each table, by its title."""
    looks = {_Look(): 0}
    sheets = {title: _worksheet(table, looks) for title, table in tables.items()}
    write_sheets(sheets, file, styles=_styles(list(looks)))


def _worksheet(table: StyledTable, looks: dict[_Look, int]) -> Worksheet:
    """`looks` numbers the looks of all the sheets' cells, and gains this one's."""

    def row_of(cells: Sequence[tuple[object, _Look]], height: float = 0) -> bytes:
        styled = (b' s="%d"' % looks.setdefault(look, len(looks)) + cell(x) for x, look in cells)
        sized = b'<row ht="%d" customHeight="1" ' % min(height, _TALLEST) if height else b"<row "
        return row_template(len(cells)).replace(b"<row ", sized) % tuple(styled)

    count = max(map(len, [table.header, *table.rows, [""]]))
    styles = ["", *table.styles, *[table.styles[-1]] * count]
    widths, has_numbers, body = [0] * count, [False] * count, []
    for row in table.rows:
        for at, value in enumerate(row):
            has_numbers[at] |= not isinstance(value, str | None)
    sides = [_RIGHT if flag else _INDENTED if at else _LEFT for at, flag in enumerate(has_numbers)]
    for number, row in enumerate(table.rows):
        border, cells = _FOOT if table.header and number == len(table.rows) - 1 else _NO_RULE, []
        for at, value in enumerate(row):
            form, width = _number_format(value, styles[at])
            is_faint = at and table.faint is not None and table.faint[number, at - 1]
            cells.append((value, _Look(form, _GREY if is_faint else _PLAIN, border, sides[at])))
            widths[at] = max(widths[at], width)
        # Not every program makes a row as tall as its wrapped text.
        longest = max((_width(value) for value in row if isinstance(value, str)), default=0)
        body.append(row_of(cells, _height(longest, _WIDEST) if longest > _WIDEST else 0))
    heads, tallest = [], 0
    for at, head in enumerate(table.header):
        if count > _UPRIGHT_HEADS and has_numbers[at] and _width(head) > widths[at]:
            sides[at], tallest = _UPWARDS, max(tallest, _width(head))
        else:
            widths[at] = max(widths[at], _width(head) + 1)
        heads.append((head, _Look("General", _BOLD, _HEAD, sides[at])))
    rows = [row_of(heads, 6 * tallest + 8 if tallest else 0)] * bool(heads) + body
    widths = [min(width, _WIDEST) + _MARGIN for width in widths]
    if table.remarks:
        widths[0] += max(_NOTE_WIDTH - sum(widths), 0)
        rows.append(row_of([]))
    for remark in table.remarks:
        rows.append(
            row_of([(remark, _Look(alignment=_LEFT))], _height(_width(remark), sum(widths)))
        )
    notes = range(len(rows) - len(table.remarks) + 1, len(rows) + 1)
    return Worksheet([rows], *_layout(widths, notes if count > 1 else ()))


def _number_format(value: object, style: str) -> tuple[str, int]:
    """Excel's format for a cell, and the width that it takes."""
    if value is None or isinstance(value, str):
        return "General", _width(value or "")
    if isinstance(value, Integral) or not isinstance(value, float):
        return "General", len(str(value))
    if style.endswith("%"):
        return "0.000%", len(f"{value:.3%}")
    # In a table's own units, three decimals may show nothing, or too much.
    if style.endswith("g") and value and not 0.001 <= abs(value) < 1e9:
        return "0.000E+00", len(f"{value:.3E}") + 1
    # The second part is for numbers below zero, and has no sign.
    return "0.000;0.000" if -0.0005 < value < 0 else "0.000", len(f"{value:.3f}")


def _height(length: int, width: int) -> float:
    """Of a text that is wrapped. Breaking between words wastes a little of each line."""
    return math.ceil(1.05 * length / width) * _LINE_HEIGHT + 2


def _width(text: str) -> int:
    longest = max(re.split("[\r\n]", text), key=len)
    if longest.isascii():
        return len(longest)
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in longest)


def _layout(widths: Sequence[int], notes: Sequence[int]) -> tuple[str, str]:
    """The XML before and after the rows. The rows `notes` span the table, which spans a page."""
    columns = "".join(
        f'<col min="{n}" max="{n}" width="{width}" customWidth="1"/>'
        for n, width in enumerate(widths, 1)
    )
    last = column_letters(len(widths) - 1).decode()
    merged = "".join(f'<mergeCell ref="A{row}:{last}{row}"/>' for row in notes)
    orientation = "landscape" if sum(widths) > _WIDEST_PORTRAIT else "portrait"
    return (
        '<sheetPr><pageSetUpPr fitToPage="1"/></sheetPr>'
        '<sheetViews><sheetView showGridLines="0" workbookViewId="0"/></sheetViews>'
        f"<cols>{columns}</cols>",
        (merged and f"<mergeCells>{merged}</mergeCells>")
        + f'<pageSetup fitToHeight="0" orientation="{orientation}"/>',
    )


def _styles(looks: Sequence[_Look]) -> str:
    def listing(tag: str, items: Sequence[str]) -> str:
        return f'<{tag} count="{len(items)}">{"".join(items)}</{tag}>' if items else ""

    forms = dict.fromkeys(look.number for look in looks if look.number != "General")
    numbers = {form: number for number, form in enumerate(forms, _FIRST_FORMAT)}
    cells = [
        f'<xf numFmtId="{numbers.get(look.number, 0)}" fontId="{look.font}" fillId="0" '
        f'borderId="{look.border}" xfId="0" applyNumberFormat="1" applyFont="1" applyBorder="1" '
        f'applyAlignment="1"><alignment {look.alignment}/></xf>'
        for look in looks
    ]
    parts = {
        "numFmts": [f'<numFmt numFmtId="{n}" formatCode="{form}"/>' for form, n in numbers.items()],
        "fonts": [f'<font>{font}<sz val="10"/><name val="Arial"/></font>' for font in _FONTS],
        # Excel wants these two, used or not.
        "fills": [f'<fill><patternFill patternType="{x}"/></fill>' for x in ("none", "gray125")],
        "borders": [f"<border><left/><right/>{rules}<diagonal/></border>" for rules in _BORDERS],
        "cellStyleXfs": ['<xf numFmtId="0" fontId="0" fillId="0" borderId="0"/>'],
        "cellXfs": cells,
        "cellStyles": ['<cellStyle name="Normal" xfId="0" builtinId="0"/>'],
    }
    return "".join(listing(tag, items) for tag, items in parts.items())
