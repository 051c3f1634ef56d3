"""NumPy's .npy. The header is checked against the file before anything is allocated."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from pcatool.data.store.local import SLAB_BYTES
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.reading import limits
from pcatool.reading.formats.typed import column_epsilon, matrix_part, rounding_of
from pcatool.reading.source import Part, Request, Selection, Source, unnamed_schema
from pcatool.reading.streams import changed_input


def open_source(request: Request) -> Source:
    name, file = request.stream.name, request.stream.as_file()
    shape, is_by_column, dtype = read_header(file, name, os.fstat(file.fileno()).st_size)
    rows, columns = table_shape(shape, dtype, name)
    limits.check_columns(name, columns, request.job)
    offset, size = file.tell(), dtype.itemsize
    schema = unnamed_schema(columns, format="npy")
    schema = schema._replace(epsilon=column_epsilon(rounding_of(dtype), columns))
    step = max(1, SLAB_BYTES // (columns * size))

    def read(start: int, stop: int) -> Array:
        if not is_by_column:
            return _read_at(file, [offset + start * columns * size], (stop - start, columns), dtype)
        # A row's cells go with the last index fastest, however they are stored.
        stored = np.arange(columns).reshape(shape[1:], order="F").ravel().tolist()
        offsets = [offset + (column * rows + start) * size for column in stored]
        return _read_at(file, offsets, (columns, stop - start), dtype).T

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        wanted = span or range(rows)
        pieces = (read(start, min(start + step, wanted.stop)) for start in wanted[::step])
        return request.job.map(lambda x: matrix_part(x, selection, schema, request.options), pieces)

    return Source(name, schema, parts, range(rows))


def read_header(file: IO[bytes], name: str, size: int) -> tuple[tuple[int, ...], bool, Any]:
    """Shape, Fortran order and type of an array whose file has `size` bytes."""
    try:
        is_first_version = npy.read_magic(file) == (1, 0)
        read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_by_column, dtype = read(file)
    except Exception:  # the header is a Python literal, and its parser's errors are many
        raise PcaError(f"{name} has no readable .npy header.\nSave it again.") from None
    if dtype.hasobject:
        raise PcaError(
            f"{name} holds pickled Python objects, which pcatool never loads.\n"
            "Save it as numbers, with array.astype(float)."
        )
    declared = math.prod(shape) * dtype.itemsize
    if declared > size - file.tell() or min(shape, default=0) < 0:
        raise PcaError(
            f"{name} is cut short: its header declares the shape {shape}, which is "
            f"{declared:,} bytes, but it has {size - file.tell():,}.\nFetch or write it again."
        )
    return shape, is_by_column, dtype


def table_shape(shape: tuple[int, ...], dtype: Any, name: str) -> tuple[int, int]:
    """An array has a row for each index of its first dimension."""
    if dtype.kind not in "biuf":
        raise PcaError(f"{name} holds {dtype}, not real numbers.\nSave it with astype(float).")
    if not shape or not all(shape):
        raise PcaError(f"{name} has the shape {shape}; a table has rows and columns.")
    return shape[0], math.prod(shape[1:])


def _read_at(file: IO[bytes], offsets: list[int], shape: tuple[int, int], dtype: Any) -> Array:
    array = np.empty(shape, dtype)
    for offset, run in zip(offsets, array.view(np.uint8).reshape(len(offsets), -1), strict=True):
        file.seek(offset)
        if file.readinto(run) != len(run):  # type: ignore[attr-defined]
            raise changed_input(str(file.name))
    return array
