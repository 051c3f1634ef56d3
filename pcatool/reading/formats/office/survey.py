"""SPSS and Stata files. Answers are read as their codes, and the codes for missing as missing."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow

from pcatool.data.labels import Labels, TextLabels
from pcatool.data.table import MEASURE, VARIABLE_LABEL
from pcatool.data.values import Array
from pcatool.errors import PcaError, import_extra
from pcatool.reading.columns.roles import FIRST_ROWS
from pcatool.reading.formats.arrow.table import ArrowTable, Batch, cut_batches
from pcatool.reading.formats.records import Field
from pcatool.reading.formats.typed import rounding_of, typed_labels
from pcatool.reading.source import Request, Schema, Source

# pyreadstat gives each cell as a Python object.
_CELL_BYTES = 64


# What the numbers of each kind of date count. Stata's start in 1960, and SPSS's in 1582.
_DATE_FORMATS = {
    r"%-?t[cC]": "milliseconds",
    r"%-?t?d": "days",
    r"%-?tm": "months",
    r"%-?tq": "quarters",
    r"%-?tw": "weeks",
    r"%-?th": "halves",
    r"DATETIME|YMDHMS": "seconds",
    r"[AEJS]?DATE|MOYR|QYR|WKYR": "days in seconds",
    r"%-?t[yb]|[DM]?TIME|WKDAY|MONTH": "as stored",
}
_CLOCKS = {
    "milliseconds": ("1960-01-01", "ms", "ms"),
    "days": ("1960-01-01", "D", "D"),
    "months": ("1960-01", "M", "M"),
    "seconds": ("1582-10-14", "s", "s"),
    "days in seconds": ("1582-10-14", "s", "D"),
}
_PERIODS = {"quarters": (4, "{}Q{}"), "weeks": (52, "{}W{:02}"), "halves": (2, "{}H{}")}


class _Survey(ArrowTable):
    """Keys are the variables' names."""

    def __init__(self, request: Request) -> None:
        stream = self._stream = request.stream
        super().__init__(stream.name, request.options, request.job)
        told = request.options.input_format
        self.format = told or ("sav" if stream.peek(3).startswith(b"$FL") else "dta")
        self._what = "an SPSS file" if self.format == "sav" else "a Stata file"
        self._library = import_extra("pyreadstat", "spss", f"{self.name} is {self._what}")
        self._first, self.notes = self._read(0, FIRST_ROWS, None)
        self._whole = {name for name, cells in self._first.items() if _are_whole(cells)}

    def _read(self, start: int, rows: int, names: list[str] | None) -> tuple[Any, Any]:
        library, encoding = self._library, self.options.encoding
        try:
            found: tuple[Any, Any] = getattr(library, f"read_{self.format}")(
                self._stream.own_path() or self._stream.as_file(),
                # These files name their own encoding, though old ones may not.
                encoding=None if encoding == "utf-8" else encoding,
                usecols=names,
                row_offset=start,
                row_limit=rows,
                output_format="dict",
            )
        except (library.ReadstatError, library.PyreadstatError, ValueError, OverflowError) as error:
            raise PcaError(
                f"{self.name} cannot be read as {self._what}: {error}.\nIf it was cut short, fetch "
                "or write it again. If its text is in another encoding, give --encoding."
            ) from None
        if None in found[0]:
            raise PcaError(f"{self.name} has a variable with no name.\nFetch or write it again.")
        return found

    def variables(self) -> list[Field]:
        fields = []
        for name, cells in self._first.items():
            stored = self.notes.readstat_variable_types[name]
            rounding = rounding_of(np.dtype(np.float32 if stored == "float" else np.float64))
            is_text = stored == "string"
            is_numeric = not (is_text or self._date_unit(name)) and _are_numbers(cells)
            fields.append(Field(name, name, is_numeric, 0, rounding, is_text=is_text))
        return self.with_texts_read(fields)

    def batches(self, fields: Sequence[Field], rows: int, span: range | None) -> Iterator[Batch]:
        for columns in self._stored_runs([field.key for field in fields], rows):
            arrays = [self._array(columns.pop(field.key), field) for field in fields]
            table = pyarrow.Table.from_arrays(arrays, [field.key for field in fields])
            yield from cut_batches([table], rows)

    def _stored_runs(self, names: list[str], rows: int) -> Iterator[dict[str, list[Any]]]:
        """Each run costs a pass over the rows before it, so runs are as long as memory allows.

        Those that start within the first `rows` are short, as the caller may want no more.
        """
        columns, start = {name: self._first[name] for name in names}, 0
        asked = FIRST_ROWS
        while True:
            count = len(columns[names[0]])
            yield columns
            start += count
            if count < asked:
                return
            most = max(FIRST_ROWS, self.job.workspace // 8 // (_CELL_BYTES * len(names)))
            asked = min(most, rows) if start < rows else most
            columns = self._read(start, asked, names)[0]

    def _array(self, cells: list[Any], field: Field) -> Any:
        if self.notes.readstat_variable_types[field.key] == "string":
            texts = TextLabels.of_texts(cell or "" for cell in cells)
            return texts.as_arrow()
        if not _are_numbers(cells):
            return pyarrow.array(cells)
        values = np.array(cells, np.float64)
        if unit := self._date_unit(field.key):
            return _dates(values, unit)
        return typed_labels(values, np.isnan(values)).as_arrow()

    def _date_unit(self, name: str) -> str | None:
        """By the declared format, as pyreadstat converts only the commonest ones."""
        declared = self.notes.original_variable_types.get(name) or ""
        return next((u for form, u in _DATE_FORMATS.items() if re.match(form, declared)), None)

    def labels(self, array: Any, field: Field) -> Labels:
        """SPSS stores its ids and codes as floats, like every number."""
        if pyarrow.types.is_floating(array.type) and field.key in self._whole:
            with suppress(pyarrow.ArrowInvalid):
                array = array.cast("int64")
        return super().labels(array, field)


def _dates(values: Array, unit: str) -> Any:
    """As ISO text, or as periods such as 2031Q2."""
    are_null = ~(abs(values) < 1e15)
    if are_null.all():
        return pyarrow.nulls(len(values))
    counts = np.where(are_null, 0, values).astype(np.int64)
    if unit in _CLOCKS:
        origin, step, shown = _CLOCKS[unit]
        moments = np.datetime64(origin) + counts.astype(f"m8[{step}]")
        texts = moments.astype(f"M8[{shown}]").astype(str).tolist()
    elif unit in _PERIODS:
        per_year, form = _PERIODS[unit]
        texts = [form.format(1960 + n // per_year, n % per_year + 1) for n in counts.tolist()]
    else:
        texts = list(map(str, counts.tolist()))
    return typed_labels(TextLabels.of_texts(texts), are_null).as_arrow()


def _are_numbers(cells: list[Any]) -> bool:
    """As against the dates and times that pyreadstat has converted."""
    return isinstance(next((cell for cell in cells if cell is not None), 0), int | float)


def _are_whole(cells: list[Any]) -> bool:
    return _are_numbers(cells) and not (np.array(cells, np.float64) % 1 > 0).any()


def open_source(request: Request) -> Source:
    table = _Survey(request)
    source = table.source(table.variables(), table.format)
    return source._replace(schema=_with_codebook(source.schema, table.notes))


def _with_codebook(schema: Schema, notes: Any) -> Schema:
    labels = {name: text for name, text in notes.column_names_to_labels.items() if text}
    known = {VARIABLE_LABEL: labels, MEASURE: notes.variable_measure}
    return schema._replace(
        annotations={key: [by.get(name, "") for name in schema.names] for key, by in known.items()},
        variable_labels=labels,
        value_labels={
            name: {str(code).strip().removesuffix(".0"): text for code, text in by.items() if text}
            for name, by in notes.variable_value_labels.items()
        },
    )
