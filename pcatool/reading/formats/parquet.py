"""Parquet: one file, or the parts of a folder, as one run of row groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import accumulate, chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.parquet

from pcatool.data.values import Array
from pcatool.errors import PcaError, PlacedError, listed
from pcatool.reading.formats import arrow_values, pandas_notes
from pcatool.reading.formats.arrow_table import (
    ArrowTable,
    Batch,
    arrow_errors,
    cut_batches,
    index_fields,
    row_bytes,
)
from pcatool.reading.options import Reading
from pcatool.reading.records import Field, Picked
from pcatool.reading.source import Part, Request, Schema, Source
from pcatool.system.job import Job

_BUFFER_BYTES = 1 << 16
# Arrow holds a page and a dictionary of each column that is open.
_PAGES_BYTES, _OPEN_BYTES = 2 << 20, 32 << 20
_CALL_CELLS = 1 << 18


class File:
    """A file's footer. It holds no descriptor between readings."""

    def __init__(self, name: str, handle: Callable[[], AbstractContextManager[Any]]) -> None:
        self.name, self._handle = name, handle
        self.metadata: Any = None
        self.constants: dict[Any, Any] = {}  # by key, the one cell of columns that it lacks
        with self.reader() as reader:
            self.metadata, self.schema = reader.metadata, reader.schema_arrow
        if len(set(names := self.schema.names)) < len(names):
            twice = sorted({name for name in names if self.schema.get_field_index(name) < 0})
            raise PcaError(f"{name} has more than one column {listed(twice)}.\nRename them.")

    @contextmanager
    def reader(self) -> Iterator[Any]:
        with arrow_errors(self.name, "Parquet"), self._handle() as handle:
            yield pyarrow.parquet.ParquetFile(
                handle,
                metadata=self.metadata,
                buffer_size=_BUFFER_BYTES,
                pre_buffer=False,
                page_checksum_verification=True,
            )


class _Group(NamedTuple):
    file: File
    number: int
    start: int
    rows: int

    def stored(self, fields: Sequence[Field]) -> list[str]:
        keys = (field.key for field in fields if field.key not in self.file.constants)
        return [key for key in keys if isinstance(key, str)]

    def with_constants(self, batch: Batch) -> Batch:
        def column(field: Field) -> Any:
            cell = self.file.constants.get(field.key)
            return batch.column(field) if cell is None else pyarrow.repeat(cell[0], batch.rows)

        return batch._replace(column=column)


class ParquetTable(ArrowTable):
    # Readers of one Python file would move its position under each other.
    has_one_reader = False

    def __init__(self, files: Sequence[File], name: str, options: Reading, job: Job) -> None:
        super().__init__(name, options, job)
        self.groups: list[_Group] = []
        for file in files:
            sizes = [
                file.metadata.row_group(n).num_rows for n in range(file.metadata.num_row_groups)
            ]
            starts = accumulate(sizes, initial=0)
            groups = (_Group(file, n, next(starts), rows) for n, rows in enumerate(sizes))
            self.groups += [group for group in groups if group.rows]
        self.extent = range(len(self.groups))
        most_rows = max((group.rows for group in self.groups), default=1)
        self.open_columns = _OPEN_BYTES // min(_PAGES_BYTES, 8 * most_rows + 4096)

    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        for number in span or self.extent:
            yield from self._batches(self.groups[number], fields, rows)

    def _batches(
        self, group: _Group, fields: Sequence[Field], rows: int, threads: bool = False
    ) -> Iterator[Batch]:
        with group.file.reader() as reader:
            runs = reader.iter_batches(rows, [group.number], group.stored(fields), threads)
            yield from map(group.with_constants, cut_batches(runs, rows, group.start))

    def parts(self, picked: Picked, schema: Schema, span: range | None) -> Iterator[Part]:
        job, rows = self.job, self.batch_rows(picked)
        groups = [self.groups[number] for number in span or self.extent]
        size = row_bytes(picked.fields) * max((group.rows for group in groups), default=0)
        is_flat = not any(field.size for field in picked.fields)

        def convert(batch: Batch) -> Part:
            return self.part(self.block(batch, picked), picked, schema)

        def read_alone(group: _Group) -> list[Part]:
            if is_flat:
                return [convert(self._whole(group, picked, 1))]
            parts: list[Part] = []
            try:
                for batch in self._batches(group, picked.fields, rows):
                    parts.append(convert(batch))
            except PlacedError as error:
                raise error.within("", sum(part.lines for part in parts)) from None
            return parts

        room = 0 if self.has_one_reader else job.memory
        if len(groups) > 1 and size * 8 * job.threads < room:
            yield from chain.from_iterable(job.map(read_alone, groups))
        elif is_flat and size * 4 < room:
            for group in groups:
                blocks = self.block(self._whole(group, picked, job.threads), picked).cut(rows)
                yield from job.map(lambda block: self.part(block, picked, schema), blocks)
        else:
            runs = (self._batches(g, picked.fields, rows, job.threads > 1) for g in groups)
            yield from job.map(convert, chain.from_iterable(runs))

    def _whole(self, group: _Group, picked: Picked, threads: int) -> Batch:
        """A row group of single values, whose numbers go straight to their place in one matrix."""

        def columns(fields: Sequence[Field]) -> Iterator[Batch]:
            """For each field, a batch that holds it. Short columns are read many at a call."""
            step = max(1, _CALL_CELLS // group.rows)
            with group.file.reader() as reader:
                for at in range(0, len(fields), step):
                    some = fields[at : at + step]
                    table = reader.read_row_group(group.number, group.stored(some), False)
                    batch = next(cut_batches([table], group.rows, group.start))
                    yield from [group.with_constants(batch)] * len(some)

        def numbers(fields: Sequence[Field]) -> Array:
            values = np.empty((group.rows, len(fields)), _float_type(group, fields), "F")

            def fill(places: range) -> None:
                for place, batch in zip(
                    places, columns(fields[places.start : places.stop]), strict=True
                ):
                    cells = arrow_values.numbers(
                        batch.column(fields[place]), fields[place], self.style
                    )
                    values[:, place : place + 1] = cells

            step = -(-len(fields) // threads)
            shares = [range(len(fields))[at : at + step] for at in range(0, len(fields), step)]
            list(self.job.map(fill, shares))
            return values

        read = zip(picked.labels, columns(picked.labels), strict=True)
        labels = {field.key: batch.column(field) for field, batch in read}
        return Batch(group.rows, lambda field: labels[field.key], numbers)


def _float_type(group: _Group, fields: Sequence[Field]) -> np.dtype:
    """float32 if that holds every column as it is stored."""
    kinds = {group.file.schema.field(key).type.id: key for key in group.stored(fields)}
    stored = (arrow_values.numpy_type(group.file.schema.field(key).type) for key in kinds.values())
    is_all_stored = len(group.stored(fields)) == len(fields)
    return np.result_type(np.float32 if is_all_stored else np.float64, *stored)


def open_source(request: Request) -> Source:
    stream = request.stream
    with arrow_errors(stream.name, "Parquet"):
        path = stream.own_path()
        handle = pyarrow.OSFile(path) if path else pyarrow.PythonFile(stream.as_file(), "r")
    if path:
        stream.hold(handle)
    file = File(stream.name, lambda: nullcontext(handle))
    table = ParquetTable([file], stream.name, request.options, request.job)
    table.has_one_reader = not path
    index = pandas_notes.range_index(file.schema, lambda: file.metadata.num_rows, request.expected)
    fields = table.fields(file.schema, file.schema.names) + index_fields(index)
    return table.source(fields, "parquet", table.extent)
