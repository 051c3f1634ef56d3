"""Parquet: one file, or the parts of a folder, as one run of row groups."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import chain

import pyarrow

from pcatool.data.block import Block, stack_blocks
from pcatool.data.store.local import slabs
from pcatool.errors import PlacedError
from pcatool.reading.formats.arrow import pandas_notes
from pcatool.reading.formats.arrow.row_groups import File, RowGroup
from pcatool.reading.formats.arrow.table import (
    ArrowTable,
    Batch,
    arrow_errors,
    index_fields,
    row_bytes,
)
from pcatool.reading.formats.records import Field, Picked
from pcatool.reading.options import Reading
from pcatool.reading.source import Part, Request, Schema, Source
from pcatool.system.job import Job

# What Arrow holds for a column that is open, and for all of them while their first rows are read.
_PAGES_BYTES, _OPEN_BYTES = 2 << 20, 32 << 20
# Lists are read a few at a time: for a large batch, Arrow holds twice the size of its numbers.
_LIST_BYTES, _FEW_COLUMNS = 1 << 20, 32


class ParquetTable(ArrowTable):
    # Readers of one Python file would move its position under each other.
    has_one_reader = False

    def __init__(self, files: Sequence[File], name: str, options: Reading, job: Job) -> None:
        super().__init__(name, options, job)
        self.groups = [group for file in files for group in file.groups()]
        self.extent = range(len(self.groups))
        self._most_rows = max((group.rows for group in self.groups), default=1)
        self.open_columns = _OPEN_BYTES // min(_PAGES_BYTES, 8 * self._most_rows + 4096)

    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        for number in span or self.extent:
            yield from self.groups[number].batches(fields, rows)

    def parts(self, picked: Picked, schema: Schema, span: range | None) -> Iterator[Part]:
        job, rows = self.job, self.batch_rows(picked)
        groups = [self.groups[number] for number in span or self.extent]
        size = row_bytes(picked.fields) * self._most_rows
        is_flat = not any(field.size for field in picked.fields)
        if len(picked.fields) <= _FEW_COLUMNS and not is_flat:
            rows = max(1, _LIST_BYTES // row_bytes(picked.fields))

        def convert(batch: Batch) -> Part:
            return self.part(self.block(batch, picked), picked, schema)

        def blocks(group: RowGroup) -> Iterator[Block]:
            done = 0
            try:
                for batch in group.batches(picked.fields, rows):
                    yield self.block(batch, picked)
                    done += batch.rows
            except PlacedError as error:
                raise error.within("", done) from None

        def read_alone(group: RowGroup) -> Part:
            if is_flat:
                return convert(group.whole(picked, self.style, job, 1))
            return self.part(stack_blocks(list(slabs(blocks(group), size))), picked, schema)

        def read_together(group: RowGroup) -> Iterator[Part]:
            if is_flat and 3 * size < job.memory and not self.has_one_reader:
                whole = self.block(group.whole(picked, self.style, job, job.threads), picked)
                return job.map(lambda block: self.part(block, picked, schema), whole.cut(rows))
            pages = min(size, len(picked.features) * _PAGES_BYTES)
            if is_flat and 4 * pages > job.workspace and not self.has_one_reader:
                return map(convert, group.spilled(picked, self.style, job, rows))
            return job.map(convert, group.batches(picked.fields, rows, job.threads > 1))

        # Arrow decodes a column on one thread, so each takes a group if those in flight fit.
        in_flight = min(4 * job.threads, len(groups))
        if len(groups) > 1 and 2 * in_flight * size < job.memory and not self.has_one_reader:
            return job.map(read_alone, groups)
        return chain.from_iterable(map(read_together, groups))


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
