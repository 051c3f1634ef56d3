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
    data, ends = column.as_text().spans()
    lines = data.copy()
    lines[ends] = ord("\n")
    values, kinds = read_numbers(Spans(lines, starts_of(ends), ends), style)
    return values.astype(np.float64), kinds
