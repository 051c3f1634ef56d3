"""Blocks held in memory up to a budget, and in a private temporary file beyond it."""

from __future__ import annotations

import mmap
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np

from pcatool.data.block import Array, Block, arrays_of, bytes_held, is_sparse
from pcatool.errors import PcaError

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
        size = bytes_held(block)
        if not self.spilled and self.held + size <= self.budget:
            self.held += size
            return lambda: block
        return self._spill(block)

    def _spill(self, block: Block) -> Ticket:
        labels = [np.frombuffer(column, np.uint8) for column in block.labels]
        with temporary_folder_errors():
            if self._file is None:
                self._file = temporary_file()
                weakref.finalize(self, _close_quietly, self._file)
            parts = [self._append(self._file, array) for array in arrays_of(block.values)]
            label_parts = [self._append(self._file, array) for array in labels]
            self._file.flush()
        shape, start = block.values.shape, block.start
        sparse_type = type(block.values) if is_sparse(block.values) else None

        def fetch() -> Block:
            assert self._file is not None
            arrays = tuple(mapped_array(self._file, *part) for part in parts)
            values = sparse_type(arrays, shape=shape) if sparse_type else arrays[0]
            texts = tuple(mapped_array(self._file, *part).tobytes() for part in label_parts)
            return Block(values, texts, start)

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


def temporary_file() -> IO[bytes]:
    """A file that has no name, so that it is private and gone however the process ends."""
    import tempfile

    return tempfile.TemporaryFile()


def _close_quietly(file: IO[bytes]) -> None:
    # On a full disk, closing fails once more over bytes that nobody needs.
    with suppress(OSError):
        file.close()


@contextmanager
def temporary_folder_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        import tempfile

        raise PcaError(
            f"cannot write to the temporary folder {tempfile.tempdir or ''}: {error.strerror}.\n"
            "Free some space there, point TMPDIR at a larger folder, or raise --memory."
        ) from None
