"""The road that every table of Arrow columns takes: Parquet, Arrow IPC, frames and surveys."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow
from pyarrow import types

from pcatool.data.block import Block
from pcatool.data.labels import ArrowLabels, Labels, TextLabels, stack_labels
from pcatool.data.store.local import SLAB_BYTES
from pcatool.data.values import EPSILON, Array, Values, to_dense
from pcatool.errors import PcaError
from pcatool.reading.columns.roles import FIRST_ROWS
from pcatool.reading.formats.arrow import pandas_notes
from pcatool.reading.formats.arrow import values as arrow_values
from pcatool.reading.formats.arrow.pandas_notes import RangeIndex
from pcatool.reading.formats.records import (
    TEXT_ROWS,
    Field,
    Picked,
    records_schema,
    sampler,
    side_by_side,
    with_texts_read,
)
from pcatool.reading.formats.typed import rounding_of, typed_part, vector_size
from pcatool.reading.options import Reading
from pcatool.reading.scan.numbers import DOUBTFUL, TEXT, NumberStyle, label_numbers
from pcatool.reading.source import Part, Schema, Selection, Source
from pcatool.system.job import Job

_BATCH_BYTES = SLAB_BYTES // 2
# Each column of a batch costs a call, so a wide batch is also tall.
_WIDE_BATCH_ROWS = 2048
_SPARSE_SHARE = 0.25
_SPARSE_ROW_CELLS = 256


class Batch(NamedTuple):
    """A run of rows."""

    rows: int
    column: Callable[[Field], Any]
    # The fields' numbers side by side, if there is a quicker way to them than column by column.
    numbers: Callable[[Sequence[Field]], Array | None] = lambda _: None


class ArrowTable(ABC):
    """A subclass gives `batches`, and calls `source` with the fields that it has."""

    # So many columns may be open at once, to look at their first rows.
    open_columns = 1 << 30

    def __init__(self, name: str, options: Reading, job: Job) -> None:
        self.name, self.options, self.job = name, options, job
        self.style = NumberStyle(".", options.na)
        self._periods: dict[Any, str] = {}

    @abstractmethod
    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        """The `fields`, in runs of at most `rows` rows."""

    def source(self, fields: list[Field], format_name: str, extent: range | None = None) -> Source:
        if not fields:
            raise PcaError(f"{self.name} is empty: it has no columns.")
        schema = records_schema(
            fields, self.name, format_name, self._first_rows, self.style, self.job
        )

        def parts(selection: Selection, span: range | None) -> Iterator[Part]:
            return self.parts(Picked(fields, selection), schema, span)

        sample = sampler(fields, schema, self._first_rows, self.style.na)
        return Source(self.name, schema, parts, extent, sample=sample)

    def parts(self, picked: Picked, schema: Schema, span: range | None) -> Iterator[Part]:
        batches = self.batches(picked.fields, self.batch_rows(picked), span)
        return self.job.map(lambda b: self.part(self.block(b, picked), picked, schema), batches)

    def batch_rows(self, picked: Picked) -> int:
        size = row_bytes(picked.fields)
        tall = min(_WIDE_BATCH_ROWS, len(picked.fields), self.job.memory // 32 // size)
        return max(1, _BATCH_BYTES // size, tall)

    def part(self, block: Block, picked: Picked, schema: Schema) -> Part:
        return typed_part(block, picked.selection, schema, self.options)

    def block(self, batch: Batch, picked: Picked) -> Block:
        return picked.block(
            batch.rows,
            lambda fields: self._numbers(batch, fields),
            lambda field: self.labels(batch.column(field), field),
        )

    def _numbers(self, batch: Batch, fields: Sequence[Field]) -> Values:
        if (values := batch.numbers(fields)) is not None:
            return values
        return side_by_side([arrow_values.numbers(batch.column(f), f, self.style) for f in fields])

    def labels(self, array: Any, field: Field) -> Labels:
        if frequency := self._periods.get(field.key):
            array = pandas_notes.spelt_periods(arrow_values.stored(array), frequency)
        # Few of Arrow's functions and writers take the views that polars stores its texts in.
        if types.is_string_view(array.type):
            array = array.cast(pyarrow.large_string())
        elif types.is_dictionary(array.type) and types.is_string_view(array.type.value_type):
            texts = array.dictionary.cast(pyarrow.large_string())
            array = pyarrow.DictionaryArray.from_arrays(array.indices, texts)
        return ArrowLabels(array)

    def fields(self, schema: Any, keys: Sequence[Any]) -> list[Field]:
        """What each column is: a number, a list of numbers, or neither."""
        index = pandas_notes.index_columns(schema)
        declared = {*index, *pandas_notes.category_columns(schema)}
        fields: list[Field] = []
        for column, key in zip(schema, keys, strict=True):
            name = "" if index == [column.name] == [pandas_notes.UNNAMED_INDEX] else column.name
            if frequency := pandas_notes.period_frequency(column):
                self._periods[key] = frequency
            field = Field(name, key, False)
            if not frequency and column.name not in declared:
                field = self._typed(field, arrow_values.stored_type(column.type))
                field = field._replace(
                    is_text=arrow_values.is_text(arrow_values.stored_type(column.type))
                )
            fields.append(field)
        return self.with_texts_read(fields)

    def with_texts_read(self, fields: Sequence[Field]) -> list[Field]:
        """`fields`, in which text that spells numbers is numeric."""
        # Beside a list of numbers they are labels anyway, and may be whole documents.
        rows = FIRST_ROWS if any(field.size for field in fields) else TEXT_ROWS
        texts = {field.key: self._first_texts(field, rows) for field in fields if field.is_text}
        read, self.style = with_texts_read(fields, texts, self.options)
        return read

    def _typed(self, field: Field, kind: Any) -> Field:
        item = arrow_values.item_type(kind)
        if not arrow_values.is_number(item):
            return field
        field = field._replace(rounding=rounding_of(arrow_values.numpy_type(item)))
        if item == kind:
            return field._replace(is_numeric=True)
        runs = (arrow_values.vector_sizes(b.column(field)) for b in self._runs([field]))
        sizes: list[int] = []
        stored = 0
        for lengths, counts in runs:
            sizes += lengths[lengths > 0].tolist()
            stored += int(counts.sum())
            if len(sizes) >= FIRST_ROWS:
                break
        size = vector_size(sizes[:FIRST_ROWS], not types.is_floating(item))
        is_sparse = stored < _SPARSE_SHARE * sum(sizes)
        return field._replace(is_numeric=size > 0, size=size, is_sparse=is_sparse)

    def _first_texts(self, field: Field, rows: int) -> Labels:
        """A probe of them is enough for a column in which it finds words and no number."""
        batches = list(self._head([field], rows))
        runs = (ArrowLabels(batch.column(field)).as_text() for batch in batches)
        cells = stack_labels([TextLabels(), *runs])
        rows = sum(batch.rows for batch in batches)
        probe = cells.where(np.arange(rows) % (rows // FIRST_ROWS | 1) == 0)
        kinds = label_numbers(probe, self.style)[1]
        return probe if TEXT in kinds and kinds.min() > DOUBTFUL else cells

    def _runs(self, fields: Sequence[Field], rows: int = FIRST_ROWS) -> Iterator[Batch]:
        return (batch for batch in self.batches(fields, rows, None) if batch.rows)

    def _head(self, fields: Sequence[Field], rows: int) -> Iterator[Batch]:
        for batch in self._runs(fields, rows):
            yield batch
            if (rows := rows - batch.rows) <= 0:
                return

    def _first_rows(self, fields: Sequence[Field], rows: int) -> Array:
        def numbers(batch: Batch, some: Sequence[Field]) -> Values:
            if not any(field.is_text for field in some):
                return self._numbers(batch, some)
            # Text that is no number is no fault yet: the column may be made a label or dropped.
            return side_by_side(
                [
                    label_numbers(ArrowLabels(batch.column(f)), self.style)[0][:, None]
                    if f.is_text
                    else self._numbers(batch, [f])
                    for f in some
                ]
            )

        def first(some: Sequence[Field]) -> Array:
            runs: list[Any] = [numbers(batch, some) for batch in self._head(some, rows)]
            if len(runs) == 1:
                return np.asarray(runs[0])
            return np.concatenate(runs or [np.empty((0, len(some)))])[:rows]

        step = self.open_columns
        starts = range(0, len(fields), step)
        return to_dense(side_by_side([first(fields[at : at + step]) for at in starts]))


class MemoryTable(ArrowTable):
    """A `pyarrow.Table`, whose fields' keys are their positions."""

    def __init__(self, table: Any, name: str, options: Reading, job: Job) -> None:
        super().__init__(name, options, job)
        self.table = table

    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        return cut_batches([self.table], rows)


def cut_batches(tables: Any, rows: int, start: int = 0) -> Iterator[Batch]:
    """Record batches or tables in runs of at most `rows`. The first is the input's row `start`."""
    runs = (t.slice(at, rows) for t in tables for at in range(0, t.num_rows, rows))
    for run in runs:
        yield Batch(run.num_rows, _columns_of(run, start))
        start += run.num_rows


def _columns_of(run: Any, start: int) -> Callable[[Field], Any]:
    def column(field: Field) -> Any:
        if isinstance(field.key, RangeIndex):
            return field.key.cells(start, run.num_rows)
        return arrow_values.without_runs(one_array(run.column(field.key)))

    return column


def one_array(column: Any) -> Any:
    if not isinstance(column, pyarrow.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def index_fields(index: RangeIndex | None) -> list[Field]:
    return [Field(index.name, index, False, is_spare=index.is_spare)] if index else []


def row_bytes(fields: Sequence[Field]) -> int:
    sizes = (
        (_SPARSE_ROW_CELLS if f.is_sparse else f.size or 1) * (4 if f.rounding > EPSILON else 8)
        for f in fields
    )
    return sum(sizes) or 1


@contextmanager
def arrow_errors(name: str, format_name: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, UnicodeError, KeyError) as error:
        raise PcaError(
            f"{name} cannot be read as {format_name}: {str(error).strip()[:200]}\n"
            "If it was cut short or damaged, fetch or write it again."
        ) from None
