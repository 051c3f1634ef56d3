"""The store of one machine: memory first, then the temporary folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.packing import common_type, is_packed, unpacked
from pcatool.data.store import Result, Store
from pcatool.data.store.spill import BlockReference, SpillCache
from pcatool.data.values import Array, is_sparse, stored_cells
from pcatool.system.job import Job

BLOCK_CELLS = 1 << 18
SPARSE_BLOCK_CELLS = 1 << 20
_SPARSE_BLOCK_ROWS = 1 << 13
# Small pieces are joined into slabs, for which NumPy asks the kernel for huge pages:
# touching fresh memory in small pages costs as much as the algebra.
SLAB_BYTES = 24 << 20
# Products with a wide block only run at full speed when it also has many rows.
WIDE_BLOCK_ROWS = 1024
_WIDE_BLOCK_CELLS = 1 << 21


def table_budget(job: Job) -> int:
    """A quarter of --memory is left for the blocks that are being read and worked on."""
    return job.memory * 3 // 4


class LocalStore(Store):
    def __init__(self, job: Job, pieces: Iterable[Block], budget: int | None = None) -> None:
        super().__init__(job)
        self.spill_cache = SpillCache(table_budget(job) if budget is None else budget)
        self._references: list[tuple[BlockReference, int]] = []  # with the rows of each
        label_kinds = set()
        for slab in slabs(pieces):
            label_kinds.add(tuple(column.kind for column in slab.labels))
            self.sparse |= is_sparse(slab.values)
            self.has_bytes |= slab.values.dtype == np.uint8
            self.cells += stored_cells(slab.values).size
            blocks = slab._replace(start=self.rows).cut(_block_rows(slab))
            self._references += [(self.spill_cache.put(block), block.rows) for block in blocks]
            self._count(slab.rows)
        self.in_memory, self.has_steady_labels = not self.spill_cache.spilled, len(label_kinds) == 1

    def map(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        work, references = self.after_changes(function), list(self._cut_references())
        results = (map if self.is_serial else self.job.map)(lambda t: work(t()), references)
        for done, result in enumerate(results, 1):
            self.job.progress("", done, len(references))
            yield result

    def _cut_references(self) -> Iterator[BlockReference]:
        for reference, rows in self._references:
            if self.most_rows is None or rows <= self.most_rows:
                yield reference
            else:
                for start in range(0, rows, self.most_rows):
                    yield partial(_fetch_run, reference, start, min(start + self.most_rows, rows))

    def kept(self) -> Store:
        blocks = self.map(lambda block: block)
        return LocalStore(self.job, blocks, self.spill_cache.budget - self.spill_cache.held)


def _fetch_run(reference: BlockReference, start: int, stop: int) -> Block:
    return reference().runs([start, stop])[0]


def _block_rows(slab: Block) -> int:
    if is_sparse(slab.values):
        blocks = max(1, round((slab.values.nnz + 8 * slab.rows) / SPARSE_BLOCK_CELLS))
        # A block's scores are dense, however few cells it stores.
        blocks = max(blocks, slab.rows // max(_SPARSE_BLOCK_ROWS, slab.values.shape[1]))
        return -(-slab.rows // blocks)
    columns = max(slab.values.shape[1], len(slab.labels), 1)
    return max(1, BLOCK_CELLS // columns, min(WIDE_BLOCK_ROWS, _WIDE_BLOCK_CELLS // columns))


def slabs(pieces: Iterable[Block], size: int | None = None) -> Iterator[Block]:
    """The same rows in large blocks."""
    size = size or SLAB_BYTES
    slab = _Slab(size)
    for piece in pieces:
        # A large piece is a slab already, and joining it to others would only copy it.
        is_large = _size(piece) >= size // 4
        if slab.rows and (is_large or not slab.has_room_for(piece)):
            yield slab.take()
        if is_large:
            yield piece
        elif piece.rows:
            slab.add(piece)
    if slab.rows:
        yield slab.take()


def _size(piece: Block) -> int:
    return max(piece.nbytes, 12 * piece.values.nnz if is_sparse(piece.values) else 0)


class _Slab:
    """Dense pieces are copied in as they come, while they are still in cache."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.rows = self._size = 0
        self._pieces: list[Block] = []
        self._room: Array | None = None
        self._dtype: np.dtype | None = None

    def has_room_for(self, piece: Block) -> bool:
        if is_sparse(piece.values) != is_sparse(self._pieces[0].values):
            return False
        if self._room is None:
            return self._size < self._capacity // 2
        fits = self.rows + piece.rows <= len(self._room) and self._size < 2 * self._capacity
        return fits and common_type(self._room.dtype, piece.values.dtype) == self._room.dtype

    def add(self, piece: Block) -> None:
        self._size += _size(piece)
        if not is_sparse(piece.values):
            if self._room is None:
                self._dtype = common_type(self._dtype, piece.values.dtype)
                width = piece.values.shape[1]
                rows = self._capacity // (max(width, 1) * self._dtype.itemsize)
                self._room = np.empty((max(rows, piece.rows), width), self._dtype)
            place = self._room[self.rows : self.rows + piece.rows]
            place[:] = piece.values if is_packed(place) else unpacked(piece.dense)
            piece = piece._replace(values=place)
        self._pieces.append(piece)
        self.rows += piece.rows

    def take(self) -> Block:
        pieces, room = self._pieces, self._room
        values = None if room is None else room[: self.rows]
        self.rows, self._size, self._pieces, self._room = 0, 0, [], None
        if values is None:
            return stack_blocks(pieces)
        # A slab that stayed mostly empty would hold on to all its memory.
        is_full = 2 * values.nbytes > self._capacity
        # One odd cell widens the type for a slab, not for the rest of the table.
        self._dtype = None if is_full else self._dtype
        return stack_blocks(pieces, values if is_full else values.copy())
