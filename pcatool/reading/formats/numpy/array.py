"""A matrix that is already in memory: an array, a sparse matrix or a pivoted table."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store.local import SLAB_BYTES
from pcatool.data.values import Values, is_sparse, sparse_rows
from pcatool.errors import PcaError
from pcatool.reading.formats.numpy.npy import table_shape
from pcatool.reading.formats.typed import column_epsilon, matrix_part, rounding_of
from pcatool.reading.options import Reading
from pcatool.reading.source import Part, Selection, Source, unnamed_schema
from pcatool.system.job import Job


def array_source(data: Any, options: Reading, job: Job, name: str = "the array") -> Source:
    if isinstance(data, Source):
        return data
    if hasattr(data, "columns") and (hasattr(data, "iloc") or hasattr(data, "__arrow_c_stream__")):
        from pcatool.reading.formats.arrow.frame import frame_source

        return frame_source(data, options, job)
    values = _as_matrix(data, name)
    rows, columns = table_shape(values.shape, values.dtype, name)
    whole = Block(values if is_sparse(values) else values.reshape(rows, columns))
    epsilon = column_epsilon(rounding_of(values.dtype), columns)
    schema = unnamed_schema(columns, format="array")._replace(epsilon=epsilon)

    def parts(selection: Selection, span: range | None) -> Iterator[Part]:
        pieces = whole.cut(max(1, rows * SLAB_BYTES // whole.nbytes))
        return job.map(lambda piece: matrix_part(piece.values, selection, schema, options), pieces)

    return Source(name, schema, parts)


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
            return np.ma.filled(data if data.dtype.kind == "f" else data.astype(float), np.nan)
        array = np.asarray(data)
        if not array.dtype.hasobject:
            return array
        # Only a series' own conversion knows its marks for a missing cell.
        return np.asarray((data if hasattr(data, "astype") else array).astype(np.float64))
    except (ValueError, TypeError) as error:
        raise PcaError(
            f"{name} is not a table of numbers: {error}.\nLeave out the columns that hold text."
        ) from None
