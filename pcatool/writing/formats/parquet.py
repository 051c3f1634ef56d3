"""Parquet. Arrays are built from buffers, as `pyarrow.array` imports pandas."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import numpy as np
import pyarrow
import pyarrow.parquet

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels, arrow_array
from pcatool.data.store.local import slabs
from pcatool.data.table import numbered
from pcatool.writing.sheet import Encoding, Sheet, Style


def encoding(sheet: Sheet, style: Style) -> Encoding:
    # Readers of Parquet refuse a name that stands twice.
    names = [name if n == 1 else f"{name}_{n}" for name, n in numbered(sheet.header())]

    def table_of(block: Block) -> Any:
        numbers = np.ascontiguousarray(block.values.T)
        arrays = []
        for run in sheet.runs():
            if isinstance(run, slice):
                arrays += [
                    arrow_array(pyarrow.float64(), block.rows, column) for column in numbers[run]
                ]
            else:
                arrays.append(block.labels[run].as_arrow())
        return pyarrow.Table.from_arrays(arrays, names)

    def write(file: IO[bytes], pieces: Iterator[Block]) -> None:
        empty = Block(np.empty((0, len(sheet.names))), (TextLabels(),) * len(sheet.labels))
        tables = map(table_of, slabs(pieces))
        first = next(tables, None) or table_of(empty)
        schema = first.schema
        texts = [field.name for field in schema if field.type != pyarrow.float64()]
        # Computed floats neither repeat nor compress, so trying would only cost time.
        with pyarrow.parquet.ParquetWriter(
            file,
            schema,
            use_dictionary=texts,
            compression={name: "snappy" if name in texts else "none" for name in names},
            write_statistics=False,
        ) as writer:
            for table in chain([first], tables):
                writer.write_table(table)

    return Encoding(lambda block: block, write)
