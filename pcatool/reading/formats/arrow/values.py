"""An Arrow array as numbers. Its buffers are read directly, as `to_numpy` imports pandas."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pyarrow
from pyarrow import types

from pcatool.data.labels import ArrowLabels, are_present
from pcatool.data.values import Array, Values, sparse_rows
from pcatool.errors import PcaError, Place, PlacedError, quoted
from pcatool.reading.formats.records import Field, spelt_numbers
from pcatool.reading.formats.typed import ragged_list
from pcatool.reading.scan.numbers import NumberStyle

_SPARK_VECTOR = ["type", "size", "indices", "values"]
_SPARK_SPARSE = 0


def stored_type(kind: Any) -> Any:
    """That of the values, under an extension or a run-end encoding."""
    if types.is_run_end_encoded(kind):
        return stored_type(kind.value_type)
    return kind.storage_type if isinstance(kind, pyarrow.BaseExtensionType) else kind


def without_runs(array: Any) -> Any:
    if not types.is_run_end_encoded(array.type):
        return array
    from pyarrow import compute

    return compute.run_end_decode(array)


def stored(array: Any) -> Any:
    array = without_runs(array)
    return array.storage if isinstance(array, pyarrow.ExtensionArray) else array


def is_number(kind: Any) -> bool:
    tests = (types.is_floating, types.is_integer, types.is_boolean, types.is_decimal)
    return any(test(kind) for test in tests)


def is_text(kind: Any) -> bool:
    return bool(types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind))


def is_list(kind: Any) -> bool:
    views = (types.is_list_view, types.is_large_list_view)
    tests = (types.is_list, types.is_large_list, types.is_fixed_size_list, *views)
    return any(test(kind) for test in tests)


def is_spark_vector(kind: Any) -> bool:
    return bool(types.is_struct(kind)) and [child.name for child in kind] == _SPARK_VECTOR


def item_type(kind: Any) -> Any:
    """The type of what a list, a tensor or a vector of Spark's holds; of others, their own."""
    kind = stored_type(kind)
    if is_spark_vector(kind):
        return item_type(kind.field("values").type)
    return item_type(kind.value_type) if is_list(kind) else kind


def numpy_type(kind: Any) -> np.dtype:
    if types.is_floating(kind):
        return np.dtype(f"f{kind.byte_width}")
    if types.is_integer(kind):
        return np.dtype(f"{'iu'[types.is_unsigned_integer(kind)]}{kind.byte_width}")
    return np.dtype(np.uint8 if types.is_boolean(kind) else np.float64)


def numbers(array: Any, field: Field, style: NumberStyle) -> Values:
    """Rows x the field's columns. A null is NaN, and so is every cell of a null or empty list."""
    array = stored(array)
    if types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if types.is_null(array.type):
        return np.full((len(array), field.size or 1), np.nan)
    is_nested = is_list(array.type) or is_spark_vector(array.type)
    if field.size and is_nested and is_number(item_type(array.type)):
        return _lists(array, field) if is_list(array.type) else _spark_vectors(array, field)
    if is_text(array.type) and not field.size:
        place = Place(1, quoted(field.name), unit="row")
        return spelt_numbers(ArrowLabels(array), field, style, partial(place.within, ""))[:, None]
    if field.size or not is_number(array.type):
        raise PcaError(
            f"the column {quoted(field.name)} holds {array.type}, not numbers.\n"
            "Carry it as a label with -l."
        )
    return _flat(array)[:, None]


def _flat(array: Any) -> Array:
    if types.is_decimal(array.type):
        # By way of text, because the direct cast is not correctly rounded.
        array = array.cast("string").cast("float64")
    elif types.is_boolean(array.type):
        array = array.cast("uint8")
    dtype = numpy_type(array.type)
    if array.null_count == len(array):
        return np.full(len(array), np.nan, np.float32)
    values = np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype.itemsize)
    return np.where(are_present(array), values, np.nan) if array.null_count else values


def _counts(array: Any) -> Array:
    return np.nan_to_num(_flat(array)).astype(np.int64)


def flattened(array: Any) -> tuple[Array, Any]:
    """How many numbers each list holds, at any depth, and all those numbers."""
    if not is_list(array.type):
        return np.zeros(len(array), np.int64), array[:0]
    sizes, items = _counts(array.value_lengths()), stored(array.flatten())
    if not is_list(items.type):
        return sizes, items
    inner, items = flattened(items)
    ends = np.append(0, np.cumsum(inner))[np.cumsum(sizes)]
    return np.diff(ends, prepend=0), items


def vector_sizes(array: Any) -> tuple[Array, Array]:
    """Each vector's length, and how many of its numbers are stored."""
    array = stored(array)
    if not is_spark_vector(array.type):
        sizes = flattened(array)[0]
        return sizes, sizes
    form, size, _, values = array.flatten()
    counts = flattened(values)[0]
    return np.where(_flat(form) == _SPARK_SPARSE, _counts(size), counts), counts


def _lists(array: Any, field: Field) -> Array:
    sizes, items = flattened(array)
    _check_sizes(sizes, field)
    filled = _flat(items).reshape(-1, field.size)
    if len(filled) == len(array):
        return filled
    values = np.full((len(array), field.size), np.nan, np.result_type(filled, np.float32))
    values[sizes > 0] = filled
    return values


def _spark_vectors(array: Any, field: Field) -> Values:
    form, _, indices, values = array.flatten()
    are_sparse = _flat(form) == _SPARK_SPARSE
    if not are_sparse.any() and not field.is_sparse:
        return _lists(values, field)
    sizes, counts = vector_sizes(array)
    _check_sizes(sizes, field)
    listed, places = flattened(indices)
    if (odd := listed != counts * are_sparse).any():
        raise _fault(int(odd.argmax()), field, "the vector has not as many indices as values.")
    cells, columns = _flat(flattened(values)[1]), _counts(places)
    if len(columns) and not 0 <= columns.min() <= columns.max() < field.size:
        raise PcaError(f"a vector of {quoted(field.name)} has an index beyond its size.")
    # A null vector is a row of missing cells.
    are_null = sizes == 0
    counts = np.where(are_null, field.size, counts)
    pointers = np.append(0, np.cumsum(counts))
    all_columns = np.arange(pointers[-1]) - np.repeat(pointers[:-1], counts)
    all_columns[np.repeat(are_sparse & ~are_null, counts)] = columns
    all_cells = np.full(pointers[-1], np.nan)
    all_cells[np.repeat(~are_null, counts)] = cells
    content = (all_cells, all_columns.astype(np.int32), pointers.astype(np.int32))
    matrix = sparse_rows(content, (len(array), field.size))
    return matrix if field.is_sparse else matrix.toarray()


def _check_sizes(sizes: Array, field: Field) -> None:
    if (odd := (sizes != field.size) & (sizes > 0)).any():
        row = int(odd.argmax())
        raise _fault(row, field, ragged_list(int(sizes[row]), field.size))


def _fault(row: int, field: Field, problem: str) -> PlacedError:
    return PlacedError(Place(row + 1, quoted(field.name), unit="row"), problem)
