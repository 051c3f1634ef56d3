"""Sizes past which an input is refused. Each is far above what real tables need."""

from __future__ import annotations

from pcatool.errors import PcaError
from pcatool.system.job import Job

LINE_BYTES = 64 << 20
COLUMNS = 10_000_000
SPARSE_ROWS = 500_000_000
SPARSE_ENTRIES = 10**11
SHEET_ROWS = 1_048_576
EMPTY_LINES = 1 << 21  # rows or columns of a sparse matrix, beyond its entries
# A name, the moments, and the preparation's vectors.
_BYTES_PER_COLUMN = 350


def check_limit(name: str, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise PcaError(f"{name} has {count:,} {what}; pcatool's limit is {limit:,}.")


def check_columns(name: str, count: int, job: Job) -> None:
    check_limit(name, count, COLUMNS, "columns")
    job.require_memory(count * _BYTES_PER_COLUMN, f"the {count:,} columns of {name}")


def check_sparse_shape(name: str, rows: int, columns: int, entries: int, job: Job) -> None:
    check_limit(name, rows, SPARSE_ROWS, "rows")
    check_limit(name, entries, SPARSE_ENTRIES, "entries")
    check_columns(name, columns, job)
    job.require_memory((rows - entries) * 16, f"the {rows:,} rows that {name} declares")


def check_filling(name: str, rows: int, columns: int, entries: int) -> None:
    """Where no names stand behind them, a few bytes could declare rows and columns without end."""
    for count, what in ((columns, "columns"), (rows, "rows")):
        if count - entries > EMPTY_LINES:
            raise PcaError(
                f"{name} has {count:,} {what} but only {entries:,} entries; pcatool's limit is "
                f"{EMPTY_LINES:,} more {what} than entries.\n"
                f"Number the {what} that are used from 1, without gaps."
            )
