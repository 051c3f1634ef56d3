"""Decimals at full precision or with an exponent, converted by Arrow or, if few, by Python."""

from __future__ import annotations

import sys

import numpy as np

from pcatool.data.labels import TextLabels
from pcatool.data.values import Array, gather
from pcatool.reading.scan.cells import Spans

# Python's float() is through with so many before Arrow is called, or imported.
_FEW_FOR_CALL, _FEW_FOR_IMPORT = 48, 30_000


def long_decimals(spans: Spans, mark: str) -> tuple[Array, Array]:
    """The values, and which cells they are right for."""
    data, starts, ends = spans
    # A cell that the conversion rejects fails the rest too, so evident ones are left out.
    plain = gather(data, ends - 1) - np.uint8(ord("0")) < 10
    plain &= gather(data, starts) - np.uint8(ord("+")) <= ord("9") - ord("+")
    plain &= starts < ends
    if not plain.any():
        return np.empty(len(plain)), plain
    if mark == ",":
        data = data ^ ((data | 2) == ord(".")) * np.uint8(2)  # swaps commas and points
    is_few = np.count_nonzero(plain) < (
        _FEW_FOR_CALL if "pyarrow.compute" in sys.modules else _FEW_FOR_IMPORT
    )
    try:
        values = (_by_python if is_few else _by_arrow)(Spans(data, starts, ends), plain)
    except ValueError:
        return np.empty(len(starts)), np.zeros(len(starts), bool)
    return values, plain & np.isfinite(values)


def _by_python(spans: Spans, plain: Array) -> Array:
    column = TextLabels.of_spans(*spans.at(plain))
    if column.holds(b"_"):
        raise ValueError("float() would take 1_000")
    values = np.zeros(len(plain))
    values[plain] = list(map(float, column.cells()))
    return values


def _by_arrow(spans: Spans, plain: Array) -> Array:
    """The cells are cast where they lie, with a null for each gap between them."""
    import pyarrow

    data, starts, ends = spans
    count = 2 * len(starts)
    offsets = np.empty(count + 1, np.int32)
    offsets[0:-1:2], offsets[1::2], offsets[-1] = starts, ends, ends[-1]
    validity = np.packbits(plain.astype("<u2").view(np.uint8), bitorder="little")
    buffers = [pyarrow.py_buffer(array) for array in (validity, offsets, data)]
    cast = pyarrow.Array.from_buffers(pyarrow.string(), count, buffers).cast(pyarrow.float64())
    return np.frombuffer(cast.buffers()[1], np.float64, count)[::2].copy()
