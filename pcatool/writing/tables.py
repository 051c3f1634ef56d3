"""Which format a table's path calls for, and the writer that puts it there."""

from __future__ import annotations

from collections.abc import Callable
from typing import IO

from pcatool.data.store import Store
from pcatool.errors import UsageError, listed
from pcatool.writing.files import is_stream, is_terminal, split_extensions
from pcatool.writing.formats import FORMATS
from pcatool.writing.options import Writing
from pcatool.writing.sheet import Sheet, Style, write_sheet

Writer = Callable[[IO[bytes]], object]
_NOT_TABLES = (
    ".xls",
    ".ods",
    ".npz",
    ".mtx",
    ".jsonl",
    ".json",
    ".zip",
    ".html",
    ".htm",
    ".png",
    ".svg",
    ".pdf",
)


def format_named_by(path: str) -> str | None:
    extension = split_extensions(path)[0]
    return next((name for name, form in FORMATS.items() if extension in form.extensions), None)


def format_of(path: str, options: Writing, is_main: bool, default: str) -> str:
    """-f decides for the main result, and for other files whose extension does not."""
    by_name, asked = format_named_by(path), options.format
    if asked and (is_main or not by_name or (asked, by_name) == ("csv2", "csv")):
        return asked
    return by_name or default


def check_table_path(path: str, flag: str, options: Writing, is_main: bool) -> None:
    extension = split_extensions(path)[0]
    if extension in _NOT_TABLES and not options.format:
        raise UsageError(
            f"{flag} {path}: pcatool does not write a table as {extension}.\n"
            "Use .csv, .tsv, .txt, .parquet, .npy or .xlsx, or say the format with -f."
        )
    if is_terminal(path) and not FORMATS[format_of(path, options, is_main, "tsv")].is_text:
        raise UsageError(f"-f {options.format} is binary; write it with -o or to a pipe")


def can_stream(form: str) -> bool:
    """An .npy file starts with its number of rows."""
    return form != "npy"


def style_of(sheet: Sheet, store: Store, path: str, form: str, options: Writing) -> Style:
    """Says what the format will lose."""
    if form == "npy" and sheet.labels and not sheet.is_by_feature:
        store.job.warn(
            f".npy holds only numbers, so the {sheet.title} lack {listed(sheet.labels)}; "
            ".parquet keeps labels"
        )
    header = options.output_header if sheet.title != "basis" else None
    return Style(form, options.precision, header, is_stream(path), is_terminal(path))


def table_writer(sheet: Sheet, store: Store, path: str, form: str, options: Writing) -> Writer:
    style = style_of(sheet, store, path, form, options)
    return lambda file: write_sheet(sheet, store, style, file)
