"""A matrix that is already in memory: an array, a sparse matrix or a data frame."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store.local import SLAB_BYTES
from pcatool.data.values import Values, is_sparse, sparse_rows
from pcatool.errors import PcaError
from pcatool.reading.formats.npy import table_shape
from pcatool.reading.options import Reading
from pcatool.reading.source import Part, Selection, Source, unnamed_schema
from pcatool.reading.typed import column_epsilon, matrix_part, rounding_of
from pcatool.system.job import Job


def array_source(data: Any, options: Reading, job: Job, name: str = "the array") -> Source:
    values = _as_matrix(data, name)
    rows, columns = table_shape(values.shape, values.dtype, name)
    whole = Block(values if is_sparse(values) else values.reshape(rows, columns))
    schema = unnamed_schema(columns, format="array")
    schema = schema._replace(epsilon=_epsilon(data, values, columns))
    names = list(getattr(data, "columns", ()))
    # pandas numbers the columns of a frame that has no names.
    if names and names != list(range(columns)):
        schema = schema._replace(names=list(map(str, names)), named=True)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        pieces = whole.cut(max(1, rows * SLAB_BYTES // whole.nbytes))
        return job.map(lambda piece: matrix_part(piece.values, selection, schema, options), pieces)

    return Source(name, schema, parts)


def _epsilon(data: Any, values: Values, columns: int) -> Any:
    if hasattr(data, "columns") and hasattr(data, "dtypes"):
        names = [str(kind).lower() for kind in data.dtypes]
        kinds = [np.dtype(name if name in ("float16", "float32") else float) for name in names]
        return column_epsilon(list(map(rounding_of, kinds)), 1)
    dtype = data.dtype if isinstance(data, np.ma.MaskedArray) else values.dtype
    return column_epsilon(rounding_of(dtype), columns)


def _as_matrix(data: Any, name: str) -> Values:
    if hasattr(data, "tocsr"):
        import scipy.sparse

        matrix = scipy.sparse.csr_array(data)
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return sparse_rows(matrix)
    try:
        if isinstance(data, np.ma.MaskedArray):
            return np.ma.filled(data.astype(np.float64), np.nan)
        array = np.asarray(data)
        if not array.dtype.hasobject:
            return array
        # Only a frame's own conversion knows its marks for a missing cell.
        return np.asarray((data if hasattr(data, "astype") else array).astype(np.float64))
    except (ValueError, TypeError) as error:
        raise PcaError(
            f"{name} is not a table of numbers: {error}.\nLeave out the columns that hold text."
        ) from None
