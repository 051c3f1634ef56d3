"""Parts from formats that store numbers as numbers."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels, TextLabels
from pcatool.data.values import (
    EPSILON,
    Array,
    Values,
    first_cell,
    pick_columns,
    stored_cells,
    to_dense,
    with_cells,
)
from pcatool.errors import Place, PlacedError
from pcatool.reading.options import Reading
from pcatool.reading.scan.numbers import mark_missing
from pcatool.reading.source import Part, Schema, Selection, column_title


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


def typed_part(block: Block, selection: Selection, schema: Schema, options: Reading) -> Part:
    """A part from a format that stores numbers as numbers, checked for what is not finite."""
    cells = stored_cells(block.values)
    if cells.dtype.kind not in "iuf" or cells.dtype.char in "eg" or not cells.dtype.isnative:
        cells = cells.astype(np.float64)
    cells = mark_missing(cells, options.na)
    block = block._replace(values=with_cells(block.values, cells))
    if cells.dtype.kind != "f" or np.isfinite(cells).all():
        return Part(block, block.rows)

    def place_of(flagged: Array) -> Place:
        row, feature = first_cell(block.values, flagged)
        return Place(row + 1, column_title(schema, selection.features[feature]), unit="row")

    if (infinite := np.isinf(cells)).any():
        raise PlacedError(
            place_of(infinite), "the value is infinite.\nCorrect it, or drop the column with -x."
        )
    return Part(block, block.rows, place_of(np.isnan(cells)))
