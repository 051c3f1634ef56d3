"""The store of one machine: memory first, then the temporary folder."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator

from pcatool.blocks import Block, bytes_held, cut_block, is_sparse, stack_blocks, stored_cells
from pcatool.job import Job
from pcatool.store import Result, Store
from pcatool.store.shelf import Shelf, Ticket
from pcatool.threads import ordered_map

BLOCK_CELLS = 1 << 18
SPARSE_BLOCK_CELLS = 1 << 20
# Small pieces are joined into slabs, for which NumPy asks the kernel for huge pages:
# touching fresh memory in small pages costs as much as the algebra.
SLAB_BYTES = 16 << 20
# Products with a wide block only run at full speed when it also has many rows.
_WIDE_BLOCK_ROWS = 1024
_WIDE_BLOCK_CELLS = 1 << 21


class LocalStore(Store):
    def __init__(self, job: Job, pieces: Iterable[Block], budget: int | None = None) -> None:
        super().__init__(job)
        # A quarter of --memory is left for the blocks that are being read and worked on.
        self.shelf = Shelf(job.memory * 3 // 4 if budget is None else budget)
        self._tickets: list[Ticket] = []
        for slab in slabs(pieces):
            self.sparse |= is_sparse(slab.values)
            self.cells += stored_cells(slab.values).size
            blocks = cut_block(slab._replace(start=self.rows), _block_rows(slab))
            self._tickets += map(self.shelf.put, blocks)
            self._count(slab.rows)
        self.in_memory = not self.shelf.spilled

    def map(self, function: Callable[[Block], Result], heavy: bool = False) -> Iterator[Result]:
        work = self.after_steps(function)
        threads = 1 if heavy else self.job.threads
        results = ordered_map(lambda ticket: work(ticket()), self._tickets, threads)
        for done, result in enumerate(results, 1):
            self.job.progress("", done, len(self._tickets))
            yield result

    def kept(self) -> Store:
        return LocalStore(
            self.job, self.map(lambda block: block), self.shelf.budget - self.shelf.held
        )


def _block_rows(slab: Block) -> int:
    if is_sparse(slab.values):
        blocks = max(1, round((slab.values.nnz + 8 * slab.rows) / SPARSE_BLOCK_CELLS))
        return -(-slab.rows // blocks)
    columns = max(slab.values.shape[1], 1)
    return max(1, BLOCK_CELLS // columns, min(_WIDE_BLOCK_ROWS, _WIDE_BLOCK_CELLS // columns))


def slabs(pieces: Iterable[Block]) -> Iterator[Block]:
    waiting: list[Block] = []
    size = 0
    for piece in pieces:
        if not piece.rows:
            continue
        waiting.append(piece)
        size += bytes_held(piece)
        # A large piece is a slab already, and joining it to others would only copy it.
        if size >= SLAB_BYTES or bytes_held(piece) >= SLAB_BYTES // 2:
            yield stack_blocks(waiting)
            waiting, size = [], 0
    if waiting:
        yield stack_blocks(waiting)
