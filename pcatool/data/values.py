"""The numbers of a block, dense or sparse, and what works alike on both."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from typing_extensions import TypeIs

Array: TypeAlias = NDArray[Any]
EPSILON = float(np.finfo(np.float64).eps)
DENSE_PIECE_CELLS = 1 << 18


class Sparse(Protocol):
    """What is used of SciPy's `csr_array`, which a small run must not import."""

    data: Array
    indices: Array
    indptr: Array
    shape: tuple[int, int]
    dtype: np.dtype
    nnz: int

    @property
    def T(self) -> Any: ...
    def __getitem__(self, index: Any) -> Sparse: ...
    def __matmul__(self, other: Any) -> Any: ...
    def __sub__(self, other: Sparse) -> Sparse: ...
    def toarray(self) -> Array: ...
    def tocsc(self) -> Sparse: ...


# Small whole numbers and float32 keep their narrow type until they are used. NaN is a missing cell.
Values: TypeAlias = Array | Sparse
Kind = TypeVar("Kind", Array, Sparse, Values)


def is_sparse(values: Values) -> TypeIs[Sparse]:
    return not isinstance(values, np.ndarray)


def sparse_rows(content: Any, shape: tuple[int, ...] | None = None) -> Sparse:
    """From whatever `csr_array` takes, such as (data, indices, indptr)."""
    import scipy.sparse

    rows: Sparse = scipy.sparse.csr_array(content, shape=shape)
    return rows


def gather(data: Array, offsets: Array, out: Array | None = None) -> Array:
    """`data[offsets]`, where one just outside gives any item. Wrapping is NumPy's quickest mode."""
    return data.take(offsets, out=out, mode="wrap")


def count_distinct(numbers: Array) -> int:
    """`np.unique` would import `numpy.ma`, which is a twentieth of a small run."""
    return len(set(numbers.tolist()))


def stored_cells(values: Values) -> Array:
    return values.data if is_sparse(values) else values


def with_cells(values: Kind, cells: Array) -> Kind:
    """`values` with other numbers in its stored cells."""
    if cells is stored_cells(values):
        return values
    if is_sparse(values):
        return sparse_rows((cells, values.indices, values.indptr), values.shape)
    return cells


def narrowed(values: Values) -> Values:
    """Counts in a byte or two each, where that loses nothing."""
    cells = stored_cells(values)
    if not cells.size or not 0 <= cells.min() <= cells.max() < 2**16:
        return values
    whole = cells.astype(np.min_scalar_type(int(cells.max())))
    return with_cells(values, whole) if (whole == cells).all() else values


def by_column(values: Values, per_column: Array) -> Array:
    """One number a column, spread so that it lines up with the stored cells."""
    return per_column.take(values.indices) if is_sparse(values) else per_column


def by_row(values: Values, per_row: Array) -> Array:
    """One number a row, spread so that it lines up with the stored cells."""
    if is_sparse(values):
        return np.asarray(np.repeat(per_row, np.diff(values.indptr)))
    return per_row.reshape(-1, 1)


def row_sums(values: Values) -> Array:
    return np.asarray(values @ np.ones(values.shape[1]))


def row_lengths(values: Values) -> Array:
    squares = np.square(stored_cells(values), dtype=np.float64)
    return np.asarray(np.sqrt(row_sums(with_cells(values, squares))))


def repeated_row(row: Array, count: int) -> Sparse:
    rows: Sparse = sparse_rows(np.ones((count, 1))) @ sparse_rows(row[None])
    return rows


def cells_flagged(values: Values, flagged_cells: Array) -> tuple[Array, Array]:
    """The rows and the columns of the flagged ones among the stored cells."""
    at = np.flatnonzero(flagged_cells)
    if is_sparse(values):
        return np.searchsorted(values.indptr, at, "right") - 1, values.indices[at]
    return np.divmod(at, values.shape[1])


def rows_with(values: Values, flagged_cells: Array) -> Array:
    """For each row, whether any of its stored cells is flagged."""
    if is_sparse(values):
        before = np.searchsorted(np.flatnonzero(flagged_cells), values.indptr)
        return np.asarray(np.diff(before) > 0)
    return np.asarray(flagged_cells.any(axis=1))


def first_cell(values: Values, flagged_cells: Array) -> tuple[int, int]:
    """Row and column of the first flagged cell."""
    rows, columns = cells_flagged(values, flagged_cells)
    return int(rows[0]), int(columns[0])


def as_index(positions: Array) -> Array | slice:
    """A plain run as a slice, which takes no copy."""
    count = len(positions)
    is_run = count and positions[-1] - positions[0] == count - 1 and (np.diff(positions) == 1).all()
    return slice(int(positions[0]), int(positions[-1]) + 1) if is_run else positions


def pick_columns(values: Kind, positions: Array | slice) -> Kind:
    """`values[:, positions]`, without a copy where that is a plain run of columns."""
    index = positions if isinstance(positions, slice) else as_index(positions)
    if isinstance(index, slice):
        return values if index == slice(0, values.shape[1]) else values[:, index]
    return values[:, index] if is_sparse(values) else values.take(index, axis=1)


def to_dense(values: Values) -> Array:
    return values.toarray() if is_sparse(values) else values


def row_pieces(values: Values, least_rows: int = 1) -> Iterator[Values]:
    """Runs of rows that are small even when dense."""
    step = max(least_rows, DENSE_PIECE_CELLS // values.shape[1])
    for start in range(0, values.shape[0], step):
        yield values[start : start + step]


def arrays_of(values: Values) -> tuple[Array, ...]:
    return (values.data, values.indices, values.indptr) if is_sparse(values) else (values,)


def stack_values(parts: Sequence[Any]) -> Values:
    if not any(map(is_sparse, parts)):
        return np.concatenate(parts)
    import scipy.sparse

    return sparse_rows(scipy.sparse.vstack(list(map(sparse_rows, parts)), "csr"))
