"""A result as Arrow tables. Arrays are built from buffers, as `pyarrow.array` imports pandas."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels, arrow_array
from pcatool.data.store.local import slabs
from pcatool.data.values import Array
from pcatool.writing.options import Style
from pcatool.writing.sheet import Sheet

# Each column of a table costs a call, so a wide table is also tall, as far as memory allows.
_TABLE_ROWS, _LEAST_BYTES, _MOST_BYTES = 2048, 2 << 20, 96 << 20


def arrow_tables(sheet: Sheet, style: Style, pieces: Iterator[Block]) -> tuple[Any, Iterator[Any]]:
    """The schema, and the rows in tables that are small enough to be turned in the cache."""
    keys, kind = sheet.unique_header(), pyarrow.from_numpy_dtype(np.dtype(style.dtype))

    def floats(cells: Array) -> Any:
        present = ~np.isnan(cells) if sheet.has_gaps else None
        return arrow_array(kind, len(cells), cells, present=present)

    def table_of(block: Block) -> Any:
        if style.vector_column:
            width = block.dense.shape[1]
            numbers = [pyarrow.FixedSizeListArray.from_arrays(floats(block.dense.ravel()), width)]
        else:
            numbers = list(map(floats, np.ascontiguousarray(block.dense.T)))
        arrays = []
        for run in sheet.runs():
            arrays += numbers[run] if isinstance(run, slice) else [block.labels[run].as_arrow()]
        return pyarrow.Table.from_arrays(arrays, keys)

    blocks = slabs(pieces, min(max(_LEAST_BYTES, 8 * _TABLE_ROWS * len(sheet.names)), _MOST_BYTES))
    empty = Block(np.empty((0, len(sheet.names)), style.dtype), (TextLabels(),) * len(sheet.labels))
    first = table_of(next(blocks, empty))
    # Text comes in several kinds of string.
    rest = (_cast(table_of(block), first.schema) for block in blocks)
    return first.schema, chain([first], rest)


def _cast(table: Any, schema: Any) -> Any:
    return table if table.schema == schema else table.cast(schema)
