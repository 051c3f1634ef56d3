"""Blocks held in memory up to a budget, and in a private temporary file beyond it."""

from __future__ import annotations

import os
import pickle
import threading
import weakref
from collections.abc import Callable
from contextlib import suppress
from io import BufferedRandom
from typing import IO, Any, cast

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array, arrays_of, is_sparse, sparse_rows
from pcatool.errors import PcaError
from pcatool.system.job import temporary_file, temporary_folder_errors

BlockReference = Callable[[], Block]


class SpillCache:
    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.held = 0
        self.spilled = 0
        self._file: _SpillFile | None = None

    def put(self, block: Block) -> BlockReference:
        """Store `block`. Calling the reference returns it, and dropping that frees its memory."""
        size = block.nbytes
        if not self.spilled and self.held + size <= self.budget:
            self.held += size
            return lambda: block
        return self._spill(block)

    def put_array(self, array: Array) -> Callable[[], Array]:
        reference = self.put(Block(array))
        return lambda: reference().dense

    def _spill(self, block: Block) -> BlockReference:
        # Only this process ever reads the file, so what it unpickles is its own.
        rest = np.frombuffer(pickle.dumps(block[1:]), np.uint8)
        with temporary_folder_errors():
            file = self._file = self._file or _SpillFile()
            *parts, rest_part = map(file.append, (*arrays_of(block.values), rest))
        self.spilled = file.size
        sparse_shape = block.values.shape if is_sparse(block.values) else None

        def fetch() -> Block:
            arrays = tuple(file.read(*part) for part in parts)
            values = sparse_rows(arrays, sparse_shape) if sparse_shape else arrays[0]
            return Block(values, *pickle.loads(file.read(*rest_part).data))

        return fetch


class _SpillFile:
    """Arrays are read back and not mapped, as each mapping would hold a descriptor of its own."""

    def __init__(self) -> None:
        self.size = 0
        self._file, self._position = temporary_file(), threading.Lock()
        weakref.finalize(self, _close_quietly, self._file)

    def append(self, array: Array) -> tuple[int, Any, tuple[int, ...]]:
        """Returns what `read` takes."""
        with self._position:
            offset = self._file.seek(self.size)
            self.size += self._file.write(_bytes_of(np.ascontiguousarray(array)))
            self._file.flush()
        return offset, array.dtype, array.shape

    def read(self, offset: int, dtype: Any, shape: tuple[int, ...]) -> Array:
        array = np.empty(shape, dtype)
        room = _bytes_of(array)
        while room:
            if not (count := self._read_into(room, offset)):
                raise PcaError("a file in the temporary folder was cut short.\nTry another TMPDIR.")
            room, offset = room[count:], offset + count
        return array

    def _read_into(self, room: memoryview, offset: int) -> int:
        if hasattr(os, "preadv"):  # threads need not take turns
            return os.preadv(self._file.fileno(), [room], offset)
        with self._position:
            self._file.seek(offset)
            return cast(BufferedRandom, self._file).readinto(room)


def _bytes_of(array: Array) -> memoryview:
    return array.reshape(-1).view(np.uint8).data


def _close_quietly(file: IO[bytes]) -> None:
    # On a full disk, closing fails once more over bytes that nobody needs.
    with suppress(OSError):
        file.close()
