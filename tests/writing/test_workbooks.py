"""Workbooks, as other programs read them."""

import re
import shutil
import subprocess
import zipfile

import numpy as np
import openpyxl
import pytest
from helpers import correlated, lapack, write_table

from pcatool.writing.styled_sheets import StyledTable, write_workbook


def test_a_workbook_has_a_sheet_for_each_table():
    first = [["name", "n", "x"], ["=1+1", 3, 0.1 + 0.2], [], [" <a> & é ", None, float("nan"), 7]]
    with open("w.xlsx", "wb") as file:
        second = StyledTable([], [[np.float32(0.5), "name"]])
        write_workbook(
            {"R & D": StyledTable(first[0], first[1:]), "a/b: " + "c" * 40: second}, file
        )
    book = openpyxl.load_workbook("w.xlsx")
    assert book.sheetnames == ["R & D", "a b  " + "c" * 26]
    assert list(book.worksheets[0].values) == [
        ("name", "n", "x", None),
        ("=1+1", 3, 0.1 + 0.2, None),
        (None, None, None, None),
        (" <a> & é ", None, None, 7),
    ]
    assert book.worksheets[0]["A2"].data_type == "s"
    assert list(book.worksheets[1].values) == [(0.5, "name")]


def test_every_cell_has_its_address_and_no_text_is_inline(run, small_blocks):
    """R's openxlsx misplaces the one kind, and garbles the other."""
    run("reduce", write_table("t.csv", correlated(40, 30), labels="ab" * 20), "-o", "s.xlsx")
    xml = zipfile.ZipFile("s.xlsx").read("xl/worksheets/sheet1.xml").decode()
    letters = [openpyxl.utils.get_column_letter(column) for column in range(1, 32)]
    addresses = [f"{letter}{row}" for row in range(1, 42) for letter in letters]
    assert re.findall(r'<c(?: r="(\w+)")?[ >]', xml) == addresses
    assert "inlineStr" not in xml


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_openxlsx_reads_the_same_table(run):
    table, names = correlated(20, 2), [f"a & <b{i}>" for i in range(20)]
    run("reduce", write_table("t.csv", table, labels=names), "-o", "s.xlsx")
    script = """if (!requireNamespace("openxlsx")) quit(status = 77)
        write.csv(openxlsx::read.xlsx("s.xlsx"), row.names = FALSE, quote = FALSE)"""
    done = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("needs openxlsx")
    header, *rows = (line.split(",") for line in done.stdout.splitlines())
    assert (header, [row[0] for row in rows]) == (["name", "PC1", "PC2"], names)
    np.testing.assert_allclose(np.array(rows)[:, 1:].astype(float), lapack(table)[1], atol=1e-12)
