"""Workbooks of each kind, their hidden sheets and their formulas."""

import zipfile

import numpy as np
import openpyxl
import pytest
import xlwt
from helpers import Read

ROWS = [["name", "a", "b"], ["x", 1.5, 2], ["y", 3, -4.25], ["z", 7, 9]]
OTHERS = [["p", "q"], [1, 2], [5, 4]]


def xlsx():
    book = openpyxl.Workbook()
    book.active.sheet_state = "hidden"
    for sheet, rows in ((book.active, OTHERS), (book.create_sheet("Data"), ROWS)):
        for row in rows:
            sheet.append(row)
    book.active = 1
    book.save("t")


def xls():
    book = xlwt.Workbook()
    for name, rows in (("Sheet", OTHERS), ("Data", ROWS)):
        sheet = book.add_sheet(name)
        sheet.visibility = int(rows is OTHERS)
        for row, cells in enumerate(rows):
            for column, cell in enumerate(cells):
                sheet.write(row, column, cell)
    book.save("t")


def ods():
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'  # noqa: E501
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    def table(name, rows):
        body = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in rows)
        return f'<table:table table:name="{name}" table:style-name="{name}">{body}</table:table>'

    hidden = (
        '<office:automatic-styles><style:style style:name="Sheet" style:family="table">'
        '<style:table-properties table:display="false"/></style:style></office:automatic-styles>'
    )
    sheets = (
        f"<office:spreadsheet>{table('Sheet', OTHERS)}{table('Data', ROWS)}</office:spreadsheet>"
    )
    content = f"{hidden}<office:body>{sheets}</office:body>"
    with zipfile.ZipFile("t", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml", f"<office:document-content>{content}</office:document-content>"
        )


@pytest.mark.parametrize("save", [xlsx, xls, ods])
def test_the_first_visible_sheet_is_read_unless_another_is_named(save):
    save()
    found = Read("t")
    assert found.values.tolist() == [row[1:] for row in ROWS[1:]]
    assert found.labels == {"name": ["x", "y", "z"]}
    assert Read("t", sheet="Sheet").features == ["p", "q"]


@pytest.mark.parametrize(("stored", "value"), [("", np.nan), ("0", np.nan), ("3.5", 3.5)])
def test_a_formula_that_was_never_calculated_is_missing_and_named(stored, value):
    book = openpyxl.Workbook()
    for row in [[], *([None, *row] for row in ROWS)]:
        book.active.append(row)
    book.active["D4"] = "=C3+D3"
    book.save("written")
    with zipfile.ZipFile("written") as written, zipfile.ZipFile("t", "w") as changed:
        for name in written.namelist():
            content = written.read(name).replace(b"<v />", b"<v></v>").replace(b"<v/>", b"<v></v>")
            changed.writestr(name, content.replace(b"<v></v>", f"<v>{stored}</v>".encode()))
    found = Read("t" if stored else "written")
    np.testing.assert_array_equal(found.values, [[1.5, 2], [3, value], [7, 9]])
    assert ["D4" in warning for warning in found.warnings] == ([True] if np.isnan(value) else [])
