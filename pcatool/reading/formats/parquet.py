"""Parquet. Arrow's buffers are read directly, as its `to_numpy` imports pandas."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np
import pyarrow
import pyarrow.parquet
from pyarrow import types

from pcatool.data.labels import ArrowLabels, are_present
from pcatool.data.store.local import SLAB_BYTES
from pcatool.data.values import Array
from pcatool.errors import PcaError, Place, PlacedError, quoted
from pcatool.reading.records import Field, Records, ragged_list
from pcatool.reading.source import Part, Request, Selection, Source, may_identify
from pcatool.reading.typed import rounding_of, typed_part

_SAMPLE_ROWS = 256
_BUFFER_BYTES = 1 << 16
_BATCH_BYTES = SLAB_BYTES // 2


def open_source(request: Request) -> Source:
    name, job = request.stream.name, request.job
    file = request.stream.as_file()

    def open_table(metadata: Any) -> Any:
        return pyarrow.parquet.ParquetFile(
            handle, metadata=metadata, buffer_size=_BUFFER_BYTES, pre_buffer=False
        )

    with _arrow_errors(name):
        # Arrow reads a path by itself, and a Python file only while it holds the GIL.
        is_path = request.stream.is_plain and isinstance(file.name, str)
        handle = pyarrow.OSFile(file.name) if is_path else pyarrow.PythonFile(file, "r")
        job.callback(handle.close)
        table = open_table(None)
        records = Records(_fields(table), request, "parquet")
    schema = records.schema

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        used = records.fields_in(selection)
        names = [field.name for field in used]
        row_bytes = 8 * sum(field.size or 1 for field in used)
        rows = max(1, _BATCH_BYTES // row_bytes)

        def convert(count: int, column: Callable[[str], Any]) -> Part:
            block = records.assemble(
                selection,
                count,
                lambda field: _numbers(column(field.name), field),
                lambda field: ArrowLabels(column(field.name)).as_text(),
            )
            return typed_part(block, selection, schema, request.options)

        def convert_batch(batch: Any) -> Part:
            return convert(batch.num_rows, batch.column)

        def read_group(group: int) -> list[Part]:
            own, count = open_table(table.metadata), table.metadata.row_group(group).num_rows
            if not count or any(field.size for field in used):
                batches = own.iter_batches(rows, [group], names, use_threads=False)
                return list(map(convert_batch, batches))

            # A column at a time, because Arrow holds a page or two of each that is open.
            def column(name: str) -> Any:
                return own.read_row_group(group, [name], False)[name].combine_chunks()

            return [convert(count, column)]

        groups = list(span or range(table.num_row_groups))
        most_rows = max((table.metadata.row_group(group).num_rows for group in groups), default=0)
        with _arrow_errors(name):
            # Arrow's own threads share out columns, which leaves an embedding to one of them.
            if len(groups) > 1 and most_rows * row_bytes * 4 * job.threads < job.memory:
                yield from chain.from_iterable(job.map(read_group, groups))
            else:
                batches = table.iter_batches(rows, groups, names, use_threads=job.threads > 1)
                yield from job.map(convert_batch, batches)

    return Source(name, schema, parts, range(table.num_row_groups))


@contextmanager
def _arrow_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (pyarrow.ArrowException, OSError, UnicodeError, KeyError) as error:
        raise PcaError(
            f"{name} cannot be read as Parquet: {str(error).strip()[:200]}\n"
            "If it was cut short, fetch or write it again."
        ) from None


def _is_number(kind: Any) -> bool:
    return bool(types.is_integer(kind) or types.is_floating(kind) or types.is_decimal(kind))


def _is_number_list(kind: Any) -> bool:
    is_list = types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)
    return is_list and _is_number(kind.value_type)


def _fields(table: Any) -> list[Field]:
    def head(name: str) -> Iterator[Any]:
        return (batch.column(0) for batch in table.iter_batches(_SAMPLE_ROWS, columns=[name]))

    fields = []
    index = (table.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    for column in table.schema_arrow:
        field = Field(column.name, _is_number(column.type) and column.name not in index)
        if _is_number_list(column.type):
            sizes = (set(a.value_lengths().to_pylist()) - {None, 0} for a in head(column.name))
            found = next(filter(None, sizes), set())
            field = field._replace(is_numeric=bool(found), size=max(found, default=0))
        elif field.is_numeric and may_identify(column.name):
            first = next(head(column.name), None)
            field = field._replace(sample=None if first is None else _numbers(first, field))
        item = column.type.value_type if field.size else column.type
        if types.is_floating(item):
            field = field._replace(rounding=rounding_of(np.dtype(f"f{item.byte_width}")))
        fields.append(field)
    return fields


def _numbers(array: Any, field: Field) -> Array:
    if field.size:
        return _lists(array, field)
    if not _is_number(array.type):
        raise PcaError(
            f"the column {quoted(field.name)} holds {array.type}, not numbers.\n"
            "Carry it as a label with -l."
        )
    if types.is_decimal(array.type):
        # By way of text, because the direct cast is not correctly rounded.
        array = array.cast("string").cast("float64")
    kind = "f" if types.is_floating(array.type) else "iu"[types.is_unsigned_integer(array.type)]
    dtype = np.dtype(f"{kind}{array.type.byte_width}")
    if not len(array):
        return np.empty(0, dtype)
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    return np.where(are_present(array), values, np.nan) if array.null_count else values


def _lists(array: Any, field: Field) -> Array:
    item = Field(field.name, True)
    sizes = np.nan_to_num(_numbers(array.value_lengths(), item))
    if (odd := (sizes != field.size) & (sizes > 0)).any():
        row = int(odd.argmax())
        place = Place(row + 1, quoted(field.name), unit="row")
        raise PlacedError(place, ragged_list(int(sizes[row]), field))
    items = _numbers(array.flatten(), item).reshape(-1, field.size)
    if len(items) == len(array):
        return items
    values = np.full((len(array), field.size), np.nan)
    values[sizes > 0] = items
    return values
