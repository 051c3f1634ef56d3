"""Data frames: pandas, polars, and whatever else gives an Arrow table."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np
import pyarrow

from pcatool.data.labels import TextLabels
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.reading.formats import pandas_notes
from pcatool.reading.formats.arrow_table import (
    ArrowTable,
    Batch,
    MemoryTable,
    index_fields,
    one_array,
)
from pcatool.reading.options import Reading
from pcatool.reading.records import Field, without_names
from pcatool.reading.scan.numbers import MISSING, NUMBER, read_cell
from pcatool.reading.source import Source
from pcatool.reading.typed import rounding_of, typed_labels
from pcatool.system.job import Job

_NAME = "the data frame"


def frame_source(frame: Any, options: Reading, job: Job) -> Source:
    if hasattr(frame, "iloc"):
        return _pandas_source(frame, options, job)
    arrow = frame.to_arrow() if hasattr(frame, "to_arrow") else pyarrow.table(frame)
    table = MemoryTable(arrow, _NAME, options, job)
    index = pandas_notes.range_index(arrow.schema, lambda: arrow.num_rows, None)
    fields = table.fields(arrow.schema, range(arrow.num_columns)) + index_fields(index)
    return table.source(fields, "array")


def _pandas_source(frame: Any, options: Reading, job: Job) -> Source:
    names = frame.columns.tolist()
    table = _PandasTable(frame, options, job)
    fields = table.column_fields([_spelt(name) for name in names])
    # pandas numbers the columns of a frame that has no names. Those are matched by position,
    # which a column for the index would upset.
    if names != list(range(len(names))):
        return table.source(fields + table.index_fields(), "array")
    source = table.source(fields, "array")
    return source._replace(schema=without_names(source.schema)._replace(first_rows=None))


def _counts_from_zero(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _spelt(name: Any) -> str:
    return "" if name is None else str(name)


class _PandasTable(ArrowTable):
    """Keys are positions, the index's levels last. NumPy's columns are never converted."""

    def __init__(self, frame: Any, options: Reading, job: Job) -> None:
        super().__init__(_NAME, options, job)
        self._frame, self._types = frame, frame.dtypes.tolist()
        self._plain = {
            key
            for key, kind in enumerate(self._types)
            if isinstance(kind, np.dtype) and kind.kind in "biuf"
        }
        self._array = cache(self._convert)

    def column_fields(self, names: Sequence[str]) -> list[Field]:
        roundings = {kind: rounding_of(kind) for kind in {self._types[k] for k in self._plain}}
        others = [key for key in range(len(names)) if key not in self._plain]
        schema = pyarrow.schema([(names[key], self._array(key).type) for key in others])
        described = dict(zip(others, self.fields(schema, others, bool(self._plain)), strict=True))
        return [
            described.get(key) or Field(name, key, True, 0, roundings[self._types[key]])
            for key, name in enumerate(names)
        ]

    def index_fields(self) -> list[Field]:
        index = self._frame.index
        if index.names == [None] and _counts_from_zero(index):
            return []
        names = enumerate(map(_spelt, index.names), len(self._types))
        return [Field(name, key, False) for key, name in names]

    def _convert(self, key: int) -> Any:
        frame, level = self._frame, key - len(self._types)
        column = frame.iloc[:, key] if level < 0 else frame.index.get_level_values(level)
        if column.dtype.kind == "c":
            raise PcaError(f"{_NAME} holds {column.dtype}, not real numbers.")
        if hasattr(column.dtype, "fill_value"):
            column = np.asarray(column)
        try:
            if not hasattr(column.dtype, "freq"):
                return one_array(pyarrow.array(column, from_pandas=True))
        except (pyarrow.ArrowException, TypeError, ValueError, OverflowError):
            pass
        return self._of_objects(column.tolist(), np.asarray(column.isna()))

    def _of_objects(self, cells: list[Any], are_null: Array) -> Any:
        """Periods, and cells of several types: numbers if all but the marks for missing are."""
        texts = ["" if is_null else str(c) for c, is_null in zip(cells, are_null, strict=True)]
        if any(isinstance(cell, str | float) for cell in compress(cells, ~are_null)):
            values, kinds = zip(*(read_cell(text, self.style) for text in texts), strict=True)
            if set(kinds) <= {NUMBER, MISSING}:
                return typed_labels(np.array(values), np.isnan(values)).as_arrow()
        return typed_labels(TextLabels.of_texts(texts), are_null).as_arrow()

    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        for start in range(0, len(self._frame), rows):
            count = min(rows, len(self._frame) - start)
            column = partial(self._column, start, count)
            yield Batch(count, column, partial(self._matrix, start, count))

    def _column(self, start: int, count: int, field: Field) -> Any:
        return self._array(field.key).slice(start, count)

    def _matrix(self, start: int, count: int, fields: Sequence[Field]) -> Array | None:
        """A view, where pandas holds these columns in one block."""
        keys = [field.key for field in fields]
        if not self._plain.issuperset(keys):
            return None
        is_run = keys[-1] - keys[0] == len(keys) - 1
        columns = slice(keys[0], keys[-1] + 1) if is_run else keys
        dtype = np.result_type(*{self._types[key] for key in keys})
        return np.asarray(self._frame.iloc[start : start + count].iloc[:, columns].to_numpy(dtype))
