"""Parquet. Arrays are built from buffers, as `pyarrow.array` imports pandas."""

from __future__ import annotations

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow
import pyarrow.parquet

from pcatool.data.block import LABEL_END, Block, label_ends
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
                arrays += [_array(pyarrow.float64(), block.rows, column) for column in numbers[run]]
            else:
                labels = _strings(block.labels[run])
                arrays.append(labels.cast("int64") if run in sheet.whole_labels else labels)
        return pyarrow.Table.from_arrays(arrays, names)

    def write(file: IO[bytes], pieces: Iterator[Block]) -> None:
        empty = Block(np.empty((0, len(sheet.names))), (b"",) * len(sheet.labels))
        schema = table_of(empty).schema
        texts = [field.name for field in schema if field.type != pyarrow.float64()]
        # Computed floats neither repeat nor compress, so trying would only cost time.
        with pyarrow.parquet.ParquetWriter(
            file,
            schema,
            use_dictionary=texts,
            compression={name: "snappy" if name in texts else "none" for name in names},
            write_statistics=False,
        ) as writer:
            for slab in slabs(pieces):
                writer.write_table(table_of(slab))

    return Encoding(lambda block: block, write)


def _array(kind: Any, length: int, *buffers: Any) -> Any:
    return pyarrow.Array.from_buffers(kind, length, [None, *map(pyarrow.py_buffer, buffers)])


def _strings(column: bytes) -> Any:
    ends = label_ends(column)
    offsets = np.append(0, ends - np.arange(len(ends))).astype(np.int32)
    return _array(pyarrow.string(), len(ends), offsets, column.replace(LABEL_END, b""))
