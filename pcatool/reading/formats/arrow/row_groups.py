"""A Parquet file, and the three ways to read one of its row groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow
import pyarrow.parquet

from pcatool.data.block import Block
from pcatool.data.store.spill import SpillCache
from pcatool.data.values import Array
from pcatool.errors import PcaError, listed
from pcatool.reading.formats.arrow import values as arrow_values
from pcatool.reading.formats.arrow.table import Batch, arrow_errors, cut_batches
from pcatool.reading.formats.records import Field, Picked, side_by_side
from pcatool.reading.scan.numbers import NumberStyle
from pcatool.system.job import Job

_BUFFER_BYTES = 1 << 16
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

    def groups(self) -> list[RowGroup]:
        sizes = [self.metadata.row_group(n).num_rows for n in range(self.metadata.num_row_groups)]
        starts = list(accumulate(sizes, initial=0))
        return [RowGroup(self, n, starts[n], rows) for n, rows in enumerate(sizes) if rows]


class RowGroup(NamedTuple):
    file: File
    number: int
    start: int
    rows: int

    def batches(self, fields: Sequence[Field], rows: int, threads: bool = False) -> Iterator[Batch]:
        """By rows. Arrow holds a page and a dictionary of every column meanwhile."""
        with self.file.reader() as reader:
            runs = reader.iter_batches(rows, [self.number], self._stored(fields), threads)
            yield from map(self._with_constants, cut_batches(runs, rows, self.start))

    def whole(self, picked: Picked, style: NumberStyle, job: Job, threads: int) -> Batch:
        """By columns of single values, each of which goes straight to its place in one matrix."""
        keys = (field.key for field in picked.labels)
        labels = dict(zip(keys, self._columns(picked.labels), strict=True))
        numbers = partial(self._matrix, style, job, threads)
        return Batch(self.rows, lambda field: labels[field.key], numbers)

    def spilled(self, picked: Picked, style: NumberStyle, job: Job, rows: int) -> Iterator[Batch]:
        """As `whole`, for a group beyond memory: some columns at a time, by way of a file."""
        spill_cache, fields = SpillCache(0), picked.features
        step = max(1, job.memory // (4 * 8 * self.rows))
        strips = []
        for at in range(0, len(fields), step):
            strip = Block(self._matrix(style, job, job.threads, fields[at : at + step]))
            strips.append([spill_cache.put(piece) for piece in strip.cut(rows)])
            del strip
        whole, start = self.whole(picked, style, job, 1), 0

        def batch(start: int, values: Any) -> Batch:
            count = len(values)
            return Batch(count, lambda f: whole.column(f).slice(start, count), lambda _: values)

        for references in zip(*strips, strict=True):
            values = side_by_side([reference().values for reference in references])
            yield batch(start, values)
            start += values.shape[0]

    def _matrix(self, style: NumberStyle, job: Job, threads: int, fields: Sequence[Field]) -> Array:
        values = np.empty((self.rows, len(fields)), self._float_type(fields), "F")
        step = -(-len(fields) // threads)

        def fill(first: int) -> None:
            for place, array in enumerate(self._columns(fields[first : first + step]), first):
                values[:, place : place + 1] = arrow_values.numbers(array, fields[place], style)

        list(job.map(fill, list(range(0, len(fields), step))))
        return values

    def _columns(self, fields: Sequence[Field]) -> Iterator[Any]:
        """Short columns are read many at a call."""
        step = max(1, _CALL_CELLS // self.rows)
        if not fields:
            return
        with self.file.reader() as reader:
            for at in range(0, len(fields), step):
                some = fields[at : at + step]
                table = reader.read_row_group(self.number, self._stored(some), False)
                batch = self._with_constants(next(cut_batches([table], self.rows, self.start)))
                yield from map(batch.column, some)

    def _float_type(self, fields: Sequence[Field]) -> np.dtype:
        """float32 if that holds every column as it is stored."""
        names = self._stored(fields)
        kinds = {kind.id: kind for kind in (self.file.schema.field(name).type for name in names)}
        least = np.float32 if len(names) == len(fields) else np.float64
        return np.result_type(least, *map(arrow_values.numpy_type, kinds.values()))

    def _stored(self, fields: Sequence[Field]) -> list[str]:
        keys = (field.key for field in fields if field.key not in self.file.constants)
        return [key for key in keys if isinstance(key, str)]

    def _with_constants(self, batch: Batch) -> Batch:
        def column(field: Field) -> Any:
            cell = self.file.constants.get(field.key)
            return batch.column(field) if cell is None else pyarrow.repeat(cell[0], batch.rows)

        return batch._replace(column=column)
