"""What pandas notes in an Arrow schema: its index, its categories and its periods."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import orjson
import pyarrow

from pcatool.data.labels import ArrowLabels, TextLabels, are_present, arrow_array
from pcatool.data.table import Columns
from pcatool.reading.formats.typed import typed_labels

UNNAMED_INDEX = "__index_level_0__"
_PERIOD_UNITS = {"A": "Y", "Y": "Y", "M": "M", "D": "D", "H": "h", "h": "h", "T": "m", "min": "m"}
_WEEK_ENDS = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
_FIRST_SUNDAY = np.datetime64("1969-12-28")  # ends pandas's week 0


class RangeIndex(NamedTuple):
    """An index that is kept in the notes alone. It is the key of its own field."""

    name: str
    numbers: range
    is_spare: bool

    def cells(self, start: int, rows: int) -> Any:
        run = self.numbers[start : start + rows]
        return arrow_array(pyarrow.int64(), rows, np.arange(run.start, run.stop, run.step))


def _noted(schema: Any, key: str) -> list[Any]:
    try:
        return list(orjson.loads((schema.metadata or {})[b"pandas"])[key])
    except (KeyError, ValueError, TypeError):
        return []


def index_columns(schema: Any) -> list[str]:
    return [entry for entry in _noted(schema, "index_columns") if isinstance(entry, str)]


def category_columns(schema: Any) -> list[str]:
    """Parquet stores categories that are numbers as plain numbers."""
    columns = (entry for entry in _noted(schema, "columns") if isinstance(entry, dict))
    return [str(c.get("field_name")) for c in columns if c.get("pandas_type") == "categorical"]


def range_index(
    schema: Any, count_rows: Callable[[], int], expected: Columns | None
) -> RangeIndex | None:
    """The index, unless it only counts the rows from 0 or the file has changed since."""
    try:
        (entry,) = _noted(schema, "index_columns")
        numbers = range(entry["start"], entry["stop"], entry["step"])
        name = "" if entry["name"] is None else str(entry["name"])
        rows = len(numbers)
    except (KeyError, ValueError, TypeError, OverflowError):
        return None
    # Slices of one frame must stack, though only the first of them counts from 0.
    is_spare = bool(not name and expected and expected.named)
    is_offered = name or is_spare or (not expected and numbers != range(rows))
    if is_offered and name not in schema.names and rows == count_rows():
        return RangeIndex(name, numbers, is_spare)
    return None


def period_frequency(column: Any) -> str | None:
    """Such as M or Q-DEC. Without pandas, Arrow gives periods as counts since 1970."""
    notes = column.metadata or {}
    if getattr(column.type, "extension_name", "") == "pandas.period":
        return str(column.type.freq)
    if notes.get(b"ARROW:extension:name") == b"pandas.period":
        return str(orjson.loads(notes[b"ARROW:extension:metadata"])["freq"])
    return None


def spelt_periods(array: Any, frequency: str) -> Any:
    """An array of counts since 1970, as the texts of their periods."""
    counts = np.array([count or 0 for count in array.to_pylist()], np.int64)
    unit, _, end = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        texts = [f"{1970 + count // 4}Q{count % 4 + 1}" for count in counts.tolist()]
    elif unit == "W" and end in _WEEK_ENDS:
        lasts = _FIRST_SUNDAY + 7 * counts + _WEEK_ENDS.index(end)
        texts = [f"{last - 6}/{last}" for last in lasts]
    elif unit in _PERIOD_UNITS:
        texts = counts.astype(f"M8[{_PERIOD_UNITS[unit]}]").astype(str).tolist()
    else:
        texts = ArrowLabels(array).texts()
    return typed_labels(TextLabels.of_texts(texts), ~are_present(array)).as_arrow()
