"""Making and reading Arrow arrays by their buffers."""

from __future__ import annotations

from typing import Any

import numpy as np

from pcatool.data.values import Array


def arrow_array(kind: Any, length: int, *buffers: Any, present: Array | None = None) -> Any:
    """An array from its buffers: `pyarrow.array` would import pandas."""
    import pyarrow

    valid = None if present is None else pyarrow.py_buffer(np.packbits(present, bitorder="little"))
    return pyarrow.Array.from_buffers(kind, length, [valid, *map(pyarrow.py_buffer, buffers)])


def are_present(array: Any) -> Array:
    """Which cells of an Arrow array are not null."""
    if not array.null_count:
        return np.ones(len(array), bool)
    if array.null_count == len(array):  # the null type has no buffer
        return np.zeros(len(array), bool)
    flags = np.unpackbits(np.frombuffer(array.buffers()[0], np.uint8), bitorder="little")
    return flags[array.offset : array.offset + len(array)].view(bool)
