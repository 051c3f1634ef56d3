"""Blocks held in memory up to a budget, and in a private temporary file beyond it."""

from __future__ import annotations

import mmap
import pickle
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO, Any

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array, arrays_of, is_sparse, sparse_rows
from pcatool.system.temporary import temporary_file, temporary_folder_errors

Ticket = Callable[[], Block]
_ALIGNMENT = 64


class Shelf:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.held = 0
        self.spilled = 0
        self._file: IO[bytes] | None = None

    def put(self, block: Block) -> Ticket:
        """Store `block`. Calling the ticket returns it; dropping the ticket frees its memory."""
        size = block.nbytes
        if not self.spilled and self.held + size <= self.budget:
            self.held += size
            return lambda: block
        return self._spill(block)

    def _spill(self, block: Block) -> Ticket:
        # Only this process ever reads the file, so what it unpickles is its own.
        rest = np.frombuffer(pickle.dumps(block[1:]), np.uint8)
        with temporary_folder_errors():
            if self._file is None:
                self._file = temporary_file()
                weakref.finalize(self, _close_quietly, self._file)
            parts = [self._append(self._file, array) for array in arrays_of(block.values)]
            rest_part = self._append(self._file, rest)
            self._file.flush()
        file, sparse_shape = self._file, block.values.shape if is_sparse(block.values) else None

        def fetch() -> Block:
            arrays = tuple(mapped_array(self._file or file, *part) for part in parts)
            values = sparse_rows(arrays, sparse_shape) if sparse_shape else arrays[0]
            return Block(values, *pickle.loads(mapped_array(file, *rest_part).data))

        return fetch

    def _append(self, file: IO[bytes], array: Array) -> tuple[int, Any, tuple[int, ...]]:
        offset = self.spilled
        self.spilled += file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        self.spilled += file.write(bytes(-self.spilled % _ALIGNMENT))
        return offset, array.dtype, array.shape


def mapped_array(file: IO[bytes], offset: int, dtype: Any, shape: tuple[int, ...]) -> Array:
    """A window on `file`, which leaves memory again with the array. Safe from any thread."""
    count = int(np.prod(shape))
    if not count:
        return np.empty(shape, dtype)
    slack = offset % mmap.ALLOCATIONGRANULARITY
    size = slack + count * np.dtype(dtype).itemsize
    window = mmap.mmap(file.fileno(), size, access=mmap.ACCESS_COPY, offset=offset - slack)
    return np.frombuffer(window, dtype, count, slack).reshape(shape)


def _close_quietly(file: IO[bytes]) -> None:
    # On a full disk, closing fails once more over bytes that nobody needs.
    with suppress(OSError):
        file.close()
