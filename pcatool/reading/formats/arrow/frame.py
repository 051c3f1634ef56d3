"""Data frames: pandas, polars, and whatever else gives an Arrow table."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow

from pcatool.data.labels import TextLabels
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.reading.formats.arrow import pandas_notes
from pcatool.reading.formats.arrow.table import (
    ArrowTable,
    Batch,
    MemoryTable,
    index_fields,
    one_array,
)
from pcatool.reading.formats.records import Field, without_names
from pcatool.reading.formats.typed import rounding_of, typed_labels
from pcatool.reading.options import Reading
from pcatool.reading.source import Source
from pcatool.system.job import Job

_NAME = "the data frame"


def frame_source(frame: Any, options: Reading, job: Job) -> Source:
    if hasattr(frame, "iloc"):
        return _PandasFrame(frame, options, job).as_source()
    if hasattr(frame, "to_series"):
        polars = _PolarsFrame(frame, options, job)
        return polars.source(polars.column_fields(frame.columns), "array")
    arrow = pyarrow.table(frame)
    table = MemoryTable(arrow, _NAME, options, job)
    index = pandas_notes.range_index(arrow.schema, lambda: arrow.num_rows, None)
    fields = table.fields(arrow.schema, range(arrow.num_columns)) + index_fields(index)
    return table.source(fields, "array")


class _Frame(ArrowTable):
    """Keys are positions. Plain numbers come from the frame as one matrix, not by way of Arrow."""

    def __init__(self, frame: Any, options: Reading, job: Job) -> None:
        super().__init__(_NAME, options, job)
        self.frame, types = frame, list(frame.dtypes)
        known = {kind: self.plain_type(kind) for kind in set(types)}
        self._plain = {
            key: dtype for key, kind in enumerate(types) if (dtype := known[kind]) is not None
        }
        self._arrays: dict[int, Any] = {}

    @abstractmethod
    def plain_type(self, kind: Any) -> np.dtype | None: ...

    @abstractmethod
    def convert(self, key: int) -> Any: ...

    @abstractmethod
    def matrix(self, rows: slice, columns: slice | list[int], dtype: np.dtype) -> Any: ...

    def column_fields(self, names: Sequence[str]) -> list[Field]:
        roundings = {dtype: rounding_of(dtype) for dtype in set(self._plain.values())}
        others = [key for key in range(len(names)) if key not in self._plain]
        schema = pyarrow.schema([(names[key], self._array(key).type) for key in others])
        described = dict(zip(others, self.fields(schema, others), strict=True))
        return [
            described.get(key) or Field(name, key, True, 0, roundings[self._plain[key]])
            for key, name in enumerate(names)
        ]

    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        for start in range(0, len(self.frame), rows):
            run = slice(start, min(start + rows, len(self.frame)))
            yield Batch(run.stop - start, partial(self._column, run), partial(self._matrix, run))

    def _array(self, key: int) -> Any:
        if key not in self._arrays:
            self._arrays[key] = one_array(self.convert(key))
        return self._arrays[key]

    def _column(self, rows: slice, field: Field) -> Any:
        return self._array(field.key)[rows]

    def _matrix(self, rows: slice, fields: Sequence[Field]) -> Array | None:
        keys = [field.key for field in fields]
        dtypes: set[Any] = set(map(self._plain.get, keys))
        if any(dtype is None for dtype in dtypes):
            return None
        is_run = keys[-1] - keys[0] == len(keys) - 1
        columns = slice(keys[0], keys[-1] + 1) if is_run else keys
        return np.asarray(self.matrix(rows, columns, np.result_type(*dtypes)))


class _PolarsFrame(_Frame):
    def plain_type(self, kind: Any) -> np.dtype | None:
        is_plain = re.fullmatch(r"U?Int(8|16|32|64)|Float(32|64)", str(kind))
        return np.dtype(str(kind).lower()) if is_plain else None

    def convert(self, key: int) -> Any:
        return self.frame.to_series(key).to_arrow()

    def matrix(self, rows: slice, columns: slice | list[int], dtype: np.dtype) -> Any:
        is_all = columns == slice(0, self.frame.width)
        return (self.frame[rows] if is_all else self.frame[rows, columns]).to_numpy()


class _PandasFrame(_Frame):
    """The levels of the index follow the columns."""

    def as_source(self) -> Source:
        names, index = self.frame.columns.tolist(), self.frame.index
        fields = self.column_fields(list(map(_spelt, names)))
        for key, kind in enumerate(self.frame.dtypes):
            # The period of a year is spelt like a number.
            if fields[key].is_text and str(kind).startswith("period"):
                fields[key] = fields[key]._replace(is_numeric=False)
        # pandas numbers the columns of a frame that has no names. Those are matched by position,
        # which a column for the index would upset.
        if names == list(range(len(names))):
            source = self.source(fields, "array")
            return source._replace(schema=without_names(source.schema)._replace(first_rows=None))
        is_counting = index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))
        if index.names != [None] or not is_counting:
            levels = enumerate(map(_spelt, index.names), len(names))
            fields += [Field(name, key, False) for key, name in levels]
        return self.source(fields, "array")

    def plain_type(self, kind: Any) -> np.dtype | None:
        return kind if isinstance(kind, np.dtype) and kind.kind in "biuf" else None

    def matrix(self, rows: slice, columns: slice | list[int], dtype: np.dtype) -> Any:
        """A view, where pandas holds these columns in one block."""
        return self.frame.iloc[rows].iloc[:, columns].to_numpy(dtype)

    def convert(self, key: int) -> Any:
        frame, level = self.frame, key - self.frame.shape[1]
        cells = frame.iloc[:, key] if level < 0 else frame.index.get_level_values(level)
        if cells.dtype.kind == "c":
            raise PcaError(f"{_NAME} holds {cells.dtype}, not real numbers.")
        # Arrow takes no sparse column, and gives periods and intervals as their bare numbers.
        is_sparse = hasattr(cells.dtype, "fill_value")
        with suppress(pyarrow.ArrowException, TypeError, ValueError, OverflowError):
            array = pyarrow.array(np.asarray(cells) if is_sparse else cells, from_pandas=True)
            if "extension<pandas." not in str(array.type):
                return array
        are_null = np.asarray(cells.isna())
        texts = ("" if is_null else str(c) for c, is_null in zip(cells, are_null, strict=True))
        return typed_labels(TextLabels.of_texts(texts), are_null).as_arrow()


def _spelt(name: Any) -> str:
    return "" if name is None else str(name)
