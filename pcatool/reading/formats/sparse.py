"""Large sparse matrices that are stored by rows or by columns, as runs of rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store.local import SPARSE_BLOCK_CELLS
from pcatool.data.store.spill import BlockReference, SpillCache
from pcatool.data.values import Array, Values, arrays_of, narrowed, sparse_rows
from pcatool.errors import PcaError
from pcatool.system.job import Job

_MANY_BUCKETS = 64
_MOST_LINES = 1 << 16


class RowRun(NamedTuple):
    """Some rows of a matrix. Reading them is left to the thread that takes them."""

    rows: range
    read: Callable[[], Values]


def bucket_rows(rows: int, entries: int, job: Job) -> int:
    """Few buckets sort fastest, but each must fit in memory beside its neighbours."""
    most = max(_MANY_BUCKETS, entries * 256 // job.workspace)
    return -(-rows // min(most, entries // SPARSE_BLOCK_CELLS + 1))


class Compressed:
    """CSR, or CSC read as the CSR of its transpose: a line is a row or a column as stored."""

    def __init__(
        self,
        name: str,
        pointers: Array,
        width: int,
        entries: Callable[[int, int], tuple[Array, Array]],
    ) -> None:
        """`entries` gives the values and the indices between two pointers."""
        self.name, self.width, self._entries = name, width, entries
        self.pointers = pointers.astype(np.int64)
        if self.pointers[0] or (np.diff(self.pointers) < 0).any():
            raise unsound(name, "its pointers are out of order")

    def _cuts(self, lines: range, entries: int) -> Iterator[range]:
        start = lines.start
        while start < lines.stop:
            stop = int(np.searchsorted(self.pointers, self.pointers[start] + entries, "right")) - 1
            stop = min(max(stop, start + 1), start + _MOST_LINES, lines.stop)
            yield range(start, stop)
            start = stop

    def _read(self, lines: range) -> Any:
        pointers = self.pointers[lines.start : lines.stop + 1]
        cells, indices = self._entries(int(pointers[0]), int(pointers[-1]))
        # SciPy's kernels trust the indices, and would read past their arrays.
        if len(indices) and not 0 <= indices.min() <= indices.max() < self.width:
            raise unsound(self.name, "an index lies outside its shape")
        if cells.dtype.kind == "b" or cells.dtype.char == "e" or not cells.dtype.isnative:
            cells = cells.astype(np.float64)
        places = (array.astype(np.int32, copy=False) for array in (indices, pointers - pointers[0]))
        matrix: Any = sparse_rows((cells, *places), (len(lines), self.width))
        if not matrix.has_canonical_format:
            matrix.sort_indices()
            matrix = sparse_rows(arrays_of(matrix), matrix.shape)  # SciPy remembers its answer
        if not matrix.has_canonical_format:
            # Repeated entries add up, which a narrow type may not hold.
            matrix = matrix.astype(np.float64)
            matrix.sum_duplicates()
        return narrowed(matrix)

    def runs(self, rows: range) -> Iterator[RowRun]:
        for run in self._cuts(rows, SPARSE_BLOCK_CELLS):
            yield RowRun(run, partial(self._read, run))

    def turned_runs(self, rows: range, job: Job) -> Iterator[RowRun]:
        """Runs of the transpose's rows. Each needs every line, so all are sorted first."""
        import scipy.sparse

        count, entries = len(self.pointers) - 1, int(self.pointers[-1])
        step = bucket_rows(self.width, entries, job)
        bounds = list(pairwise([*rows[::step], rows.stop]))

        def turn(lines: range) -> list[Block]:
            turned = self._read(lines).T.tocsr()
            return [Block(turned[start:stop]) for start, stop in bounds]

        spill_cache = SpillCache(job.memory // 4)
        buckets: list[list[BlockReference]] = [[] for _ in bounds]
        # Each run of lines has a pointer for every row, which its entries must outweigh.
        size = max(4 * self.width, min(4 * SPARSE_BLOCK_CELLS, job.workspace // 128))
        for pieces in job.map(turn, self._cuts(range(count), size)):
            for bucket, piece in zip(buckets, pieces, strict=True):
                bucket.append(spill_cache.put(piece))

        def assemble(number: int) -> Values:
            pieces, buckets[number] = [reference().values for reference in buckets[number]], []
            return sparse_rows(scipy.sparse.hstack(pieces, "csr"))

        for number, (start, stop) in enumerate(bounds):
            yield RowRun(range(start, stop), partial(assemble, number))


def unsound(name: str, fault: str) -> PcaError:
    return PcaError(f"{name} is not a sound sparse matrix: {fault}.\nFetch or write it again.")
