"""Arrow IPC: the file form, which is also Feather, and the stream form."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow

from pcatool.reading.formats.arrow import pandas_notes
from pcatool.reading.formats.arrow.table import (
    ArrowTable,
    Batch,
    arrow_errors,
    cut_batches,
    index_fields,
)
from pcatool.reading.formats.records import Field
from pcatool.reading.source import Request, Source

_FILE_MARK = b"ARROW1"


class _IpcTable(ArrowTable):
    def __init__(self, request: Request) -> None:
        stream = request.stream
        super().__init__(stream.name, request.options, request.job)
        is_file, path = stream.peek(8).startswith(_FILE_MARK), stream.own_path()
        # A batch may be the whole table, and a map does not bring it into memory.
        self._handle = (
            stream.hold(pyarrow.memory_map(path))
            if path
            else pyarrow.PythonFile(stream.as_file(), "r")
        )
        self._file = pyarrow.ipc.open_file(self._handle) if is_file else None
        self.schema = (self._file or self._stream()).schema
        self.extent = range(self._file.num_record_batches) if self._file else None
        self._first: Any = None

    def _stream(self) -> Any:
        self._handle.seek(0)
        return pyarrow.ipc.open_stream(self._handle)

    def _stored(self, span: range | None) -> Iterator[Any]:
        if self._file is None:
            yield from map(_checked, self._stream())
            return
        for number in span or range(self._file.num_record_batches):
            if number:
                yield _checked(self._file.get_batch(number))
                continue
            # Each look at the first rows would otherwise unpack this batch again.
            if self._first is None:
                self._first = _checked(self._file.get_batch(0))
            yield self._first

    def count_rows(self, span: range | None = None) -> int:
        return sum(batch.num_rows for batch in self._stored(span))

    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        has_range = any(isinstance(field.key, pandas_notes.RangeIndex) for field in fields)
        with arrow_errors(self.name, "Arrow"):
            start = self.count_rows(range(span.start)) if has_range and span and span.start else 0
            yield from map(_copied, cut_batches(self._stored(span), rows, start))


def _checked(batch: Any) -> Any:
    """Arrow's functions trust a batch's offsets, and would read past its buffers."""
    batch.validate(full=True)
    return batch


def _copied(batch: Batch) -> Batch:
    """What is kept must not lean on the file, which may change once it is closed."""
    return batch._replace(column=lambda field: pyarrow.concat_arrays([batch.column(field)]))


def open_source(request: Request) -> Source:
    with arrow_errors(request.stream.name, "Arrow"):
        table = _IpcTable(request)
        index = pandas_notes.range_index(table.schema, table.count_rows, request.expected)
        fields = table.fields(table.schema, range(len(table.schema))) + index_fields(index)
    return table.source(fields, "arrow", table.extent)
