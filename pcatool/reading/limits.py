"""Sizes past which an input is refused. Each is far above what real tables need."""

from __future__ import annotations

from pcatool.errors import PcaError
from pcatool.system.job import Job

LINE_BYTES = 64 << 20
COLUMNS = 10_000_000
SPARSE_ROWS = 500_000_000
SPARSE_ENTRIES = 10**11
SHEET_ROWS = 1_048_576
# Beyond its entries. They would cost time and memory out of all proportion to the file.
EMPTY_ROWS = 10_000_000
EMPTY_COLUMNS = 1 << 21
# A name, the moments, and the preparation's vectors.
_BYTES_PER_COLUMN = 350


def check_limit(name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise PcaError(f"{name} has {count:,} {what}; pcatool's limit is {limit:,}.")


def check_columns(name: str, count: int, job: Job) -> None:
    check_limit(name, count, COLUMNS, "columns")
    job.require(count * _BYTES_PER_COLUMN, f"the {count:,} columns of {name}")


def check_sparse_shape(name: str, rows: int, columns: int, entries: int, job: Job) -> None:
    check_limit(name, rows, SPARSE_ROWS, "rows")
    check_limit(name, entries, SPARSE_ENTRIES, "entries")
    check_empty_columns(name, columns, entries)
    _check_empty(name, rows, entries, EMPTY_ROWS, "rows")
    check_columns(name, columns, job)
    job.require((rows - entries) * 16, f"the {rows:,} rows that {name} declares")


def check_empty_columns(name: str, columns: int, entries: int) -> None:
    _check_empty(name, columns, entries, EMPTY_COLUMNS, "columns")


def _check_empty(name: str, count: int, entries: int, limit: int, what: str) -> None:
    if count - entries > limit:
        raise PcaError(
            f"{name} has {count:,} {what} but only {entries:,} entries; pcatool's limit is "
            f"{limit:,} more {what} than entries.\nNumber the {what} that are used from 1, "
            "without gaps."
        )
