"""Parquet."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import pyarrow.parquet

from pcatool.data.block import Block
from pcatool.writing.arrow_tables import arrow_tables
from pcatool.writing.options import Style
from pcatool.writing.sheet import Encoding, Sheet

_GROUP_BYTES = 24 << 20
_BATCH_CELLS = 1 << 16  # Arrow's own 1,024 make lists a third slower to write


def encoding(sheet: Sheet, style: Style) -> Encoding:
    names = zip(sheet.unique_header(), sheet.header(), strict=True)
    labels = [key for key, name in names if name in sheet.labels]

    def write(file: IO[bytes], pieces: Iterator[Block]) -> None:
        schema, tables = arrow_tables(sheet, style, pieces)
        # Computed floats neither repeat nor compress, so trying would only cost time.
        with pyarrow.parquet.ParquetWriter(
            file,
            schema,
            use_dictionary=labels,
            compression={key: "snappy" if key in labels else "none" for key in schema.names},
            write_statistics=False,
            write_batch_size=_BATCH_CELLS,
        ) as writer:
            for group in _row_groups(tables):
                writer.write_table(pyarrow.concat_tables(group))

    return Encoding(lambda block: block, write)


def _row_groups(tables: Iterator[Any]) -> Iterator[list[Any]]:
    group, size = [], 0
    for table in tables:
        group.append(table)
        if (size := size + table.get_total_buffer_size()) >= _GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
