"""Parts from formats that store numbers as numbers."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import ArrowLabels, Labels, TextLabels, arrow_array
from pcatool.data.values import (
    EPSILON,
    Array,
    Values,
    by_column,
    first_cell,
    pick_columns,
    stored_cells,
    to_dense,
    with_cells,
)
from pcatool.errors import Place, PlacedError
from pcatool.reading.options import Reading
from pcatool.reading.scan.numbers import TEXT, parse_number
from pcatool.reading.source import Part, Schema, Selection, column_title

# Whole numbers in a short list are tags sooner than a vector with a fault.
_LONGEST_TAGS = 8


def rounding_of(dtype: Any) -> float:
    """The relative rounding of numbers that are stored as `dtype` and worked on as float64."""
    return max(float(np.finfo(dtype).eps), EPSILON) if dtype.kind == "f" else EPSILON


def column_epsilon(roundings: Any, counts: Any) -> Array | None:
    """`Schema.epsilon`, from the rounding of each run of `counts` columns."""
    epsilon = np.repeat(roundings, counts)
    return epsilon if (epsilon > EPSILON).any() else None


def matrix_part(values: Values, selection: Selection, schema: Schema, options: Reading) -> Part:
    """The selected columns of a matrix that holds only numbers."""
    labels = tuple(number_labels(values[:, [column]]) for column in selection.labels)
    return typed_part(
        Block(pick_columns(values, selection.features), labels), selection, schema, options
    )


def number_labels(column: Values) -> Labels:
    numbers = to_dense(column).ravel().tolist()
    return TextLabels.of_texts("" if math.isnan(x) else repr(x).removesuffix(".0") for x in numbers)


def typed_labels(cells: Array | TextLabels, are_null: Array) -> Labels:
    """Numbers, truth values or texts with their nulls. `pyarrow.array` would import pandas."""
    if isinstance(cells, TextLabels) and not are_null.any():
        return cells
    import pyarrow

    if isinstance(cells, TextLabels):
        array = cells.as_arrow()
    else:
        cells = np.ascontiguousarray(cells, cells.dtype.newbyteorder("="))
        stored = np.packbits(cells, bitorder="little") if cells.dtype == bool else cells
        array = arrow_array(pyarrow.from_numpy_dtype(cells.dtype), len(cells), stored)
    return ArrowLabels(arrow_array(array.type, len(array), *array.buffers()[1:], present=~are_null))


def typed_part(block: Block, selection: Selection, schema: Schema, options: Reading) -> Part:
    """A part from a format that stores numbers as numbers, checked for what is not finite."""
    cells = stored_cells(block.values)
    if cells.dtype.kind not in "iuf" or cells.dtype.char in "eg" or not cells.dtype.isnative:
        cells = cells.astype(np.float32 if cells.dtype.char in "?ef" else np.float64)
    epsilon = None if schema.epsilon is None else schema.epsilon[selection.features]
    block = block.with_values(without_marks(with_cells(block.values, cells), options.na, epsilon))
    cells = stored_cells(block.values)
    if cells.dtype.kind != "f" or np.isfinite(cells).all():
        return Part(block, block.rows)

    def place_of(flagged: Array) -> Place:
        row, feature = first_cell(block.values, flagged)
        return Place(row + 1, column_title(schema, selection.features[feature]), unit="row")

    if (infinite := np.isinf(cells)).any():
        raise PlacedError(
            place_of(infinite),
            "the value is infinite.\nCorrect it, mark it as missing with "
            f"--na={cells[infinite][0]}, or drop the column with -x.",
        )
    return Part(block, block.rows, place_of(np.isnan(cells)))


def without_marks(values: Values, na: Sequence[str], epsilon: Array | None) -> Values:
    """`values` with NaN wherever a mark for missing matches by value."""
    cells = stored_cells(values)
    for mark in _marks(na):
        marks = (
            np.float64(mark) if epsilon is None else by_column(values, _as_stored(mark, epsilon))
        )
        if (are_marked := cells == marks).any():
            cells = np.where(are_marked, np.nan, cells)
    return with_cells(values, cells)


def _marks(na: Sequence[str]) -> Iterator[float]:
    """The values of those marks for missing that are numbers or infinities."""
    for token in na:
        value, kind = parse_number(token.strip(), ".")
        with suppress(ValueError):
            yield float(token) if kind == TEXT else value


def _as_stored(value: float, epsilon: Array) -> Array:
    """`value` as each column would hold it: float32 has no -999.9."""
    stored = np.full(len(epsilon), value)
    for dtype in map(np.dtype, (np.float32, np.float16)):
        with np.errstate(over="ignore"):
            rounded = float(dtype.type(value))
        # A number that the type cannot hold is not the zero or the infinity that it would become.
        if math.isclose(rounded, value, rel_tol=rounding_of(dtype)):
            stored[epsilon == rounding_of(dtype)] = rounded
    return stored


def vector_size(sizes: Sequence[int], are_whole: bool) -> int:
    """The length of a column's vectors, by its first lists; 0 if they are ragged by nature."""
    counts = Counter(filter(None, sizes))
    size, count = max(counts.items(), key=lambda pair: pair[::-1], default=(0, 0))
    if not are_whole:
        return size if 2 * count >= counts.total() else 0
    least_share = 0.9 if size > _LONGEST_TAGS else 1
    return size if count >= least_share * counts.total() else 0


def ragged_list(size: int, usual: int) -> str:
    return (
        f"the list has {size:,} numbers where others have {usual:,}.\n"
        "Give them all one length, or drop the column with -x."
    )
