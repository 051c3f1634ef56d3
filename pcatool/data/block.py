"""The block of rows that every part of pcatool passes around, dense or sparse."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# An Array or a scipy.sparse.csr_array. Small whole numbers, float32 and packed decimals keep
# their narrow type until they are used; a missing cell is then NaN.
Values: TypeAlias = Any

EPSILON = float(np.finfo(np.float64).eps)
# A label column is its cells' UTF-8, each ended by a byte that UTF-8 never holds.
LABEL_END = b"\xff"
_DENSE_PIECE_CELLS = 1 << 18


class Block(NamedTuple):
    values: Values
    labels: tuple[bytes, ...] = ()
    start: int = 0  # rows of the input before this block

    @property
    def rows(self) -> int:
        return int(self.values.shape[0])

    def where(self, keep: Array) -> Block:
        """The rows for which `keep` is true."""
        flags = keep.tolist()
        labels = tuple(join_labels(compress(split_labels(c), flags)) for c in self.labels)
        return Block(self.values[keep], labels, self.start)


def gather(data: Array, offsets: Array, out: Array | None = None) -> Array:
    """`data[offsets]`, where one just outside gives any item. Wrapping is NumPy's quickest mode."""
    return data.take(offsets, out=out, mode="wrap")


def split_labels(column: bytes) -> list[bytes]:
    cells = column.split(LABEL_END)
    cells.pop()
    return cells


def label_ends(column: bytes) -> Array:
    return np.flatnonzero(np.frombuffer(column, np.uint8) == LABEL_END[0])


def join_labels(cells: Iterable[bytes]) -> bytes:
    return LABEL_END.join([*cells, b""])


def label_texts(column: bytes) -> list[str]:
    return [cell.decode() for cell in split_labels(column)]


def text_labels(texts: Iterable[str]) -> bytes:
    return join_labels(text.encode(errors="replace") for text in texts)


def gather_labels(data: Array, starts: Array, ends: Array) -> bytes:
    """The spans `data[starts[i]:ends[i]]` as a label column."""
    if not len(starts) or not len(data):
        return LABEL_END * len(starts)
    sizes = ends - starts + 1
    lasts = np.cumsum(sizes) - 1
    column = gather(data, moved_offsets(sizes, ends - lasts))
    column[lasts] = LABEL_END[0]
    return column.tobytes()


def moved_offsets(sizes: Array, moves: Array) -> Array:
    """Where each item lands if runs of `sizes` items, laid end to end, move by `moves`."""
    offsets = np.repeat(moves, sizes)
    offsets += np.arange(len(offsets))
    return offsets


def is_sparse(values: Values) -> bool:
    return not isinstance(values, np.ndarray)


def stored_cells(values: Values) -> Array:
    cells: Array = values.data if is_sparse(values) else values
    return cells


def with_cells(values: Values, cells: Array) -> Values:
    """`values` with other numbers in its stored cells."""
    if cells is stored_cells(values):
        return values
    if is_sparse(values):
        return type(values)((cells, values.indices, values.indptr), shape=values.shape)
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


def rows_with(values: Values, flagged_cells: Array) -> Array:
    """For each row, whether any of its stored cells is flagged."""
    if is_sparse(values):
        before = np.searchsorted(np.flatnonzero(flagged_cells), values.indptr)
        return np.asarray(np.diff(before) > 0)
    return np.asarray(flagged_cells.any(axis=1))


def first_cell(values: Values, flagged_cells: Array) -> tuple[int, int]:
    """Row and column of the first flagged cell."""
    index = int(flagged_cells.argmax())
    if is_sparse(values):
        return int(np.searchsorted(values.indptr, index, "right")) - 1, int(values.indices[index])
    return divmod(index, int(values.shape[1]))


def pick_columns(values: Values, positions: Array) -> Values:
    """`values[:, positions]`, without a copy where that is a plain run of columns."""
    count = len(positions)
    is_run = count and positions[-1] - positions[0] == count - 1 and (np.diff(positions) == 1).all()
    if is_run and count == values.shape[1]:
        return values
    if is_run:
        return values[:, positions[0] : positions[-1] + 1]
    return values[:, positions] if is_sparse(values) else values.take(positions, axis=1)


def to_dense(values: Values) -> Array:
    dense: Array = values.toarray() if is_sparse(values) else values
    return dense


def row_pieces(values: Values, least_rows: int = 1) -> Iterator[Values]:
    """Runs of rows that are small even when dense."""
    step = max(least_rows, _DENSE_PIECE_CELLS // values.shape[1])
    for start in range(0, values.shape[0], step):
        yield values[start : start + step]


def arrays_of(values: Values) -> tuple[Array, ...]:
    return (values.data, values.indices, values.indptr) if is_sparse(values) else (values,)


def bytes_held(block: Block) -> int:
    return sum(array.nbytes for array in arrays_of(block.values)) + sum(map(len, block.labels))


def stack_blocks(blocks: Sequence[Block]) -> Block:
    if len(blocks) == 1:
        return blocks[0]
    parts = [block.values for block in blocks]
    if any(map(is_sparse, parts)):
        import scipy.sparse

        values = scipy.sparse.vstack([scipy.sparse.csr_array(part) for part in parts], "csr")
    else:
        values = np.concatenate(parts)
    return Block(values, stack_labels(blocks), blocks[0].start)


def stack_labels(blocks: Sequence[Block]) -> tuple[bytes, ...]:
    return tuple(map(b"".join, zip(*(block.labels for block in blocks), strict=True)))


def cut_block(block: Block, most_rows: int) -> list[Block]:
    """`block` as even runs of rows, which share its memory when it is dense."""
    if block.rows <= most_rows:
        return [block]
    count = -(-block.rows // most_rows)
    cuts = np.arange(count + 1) * block.rows // count
    label_cuts = [np.append(0, label_ends(column) + 1)[cuts] for column in block.labels]
    return [
        Block(
            block.values[cuts[i] : cuts[i + 1]],
            tuple(c[at[i] : at[i + 1]] for c, at in zip(block.labels, label_cuts, strict=True)),
            block.start + int(cuts[i]),
        )
        for i in range(count)
    ]
