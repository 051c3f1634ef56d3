"""Reading a label column as numbers."""

from __future__ import annotations

import numpy as np

from pcatool.data.labels import Labels
from pcatool.data.spans import starts_of
from pcatool.data.values import Array
from pcatool.reading.scan.cells import Spans
from pcatool.reading.scan.numbers import NumberStyle, read_numbers


def label_numbers(column: Labels, style: NumberStyle) -> tuple[Array, Array]:
    """Each cell's value (NaN if it has none) and its kind, as `read_cell` has them."""
    values, kinds = read_numbers(label_spans(column), style)
    return values.astype(np.float64), kinds


def label_spans(column: Labels) -> Spans:
    data, ends = column.as_text().spans()
    lines = data.copy()
    lines[ends] = ord("\n")
    return Spans(lines, starts_of(ends), ends)
