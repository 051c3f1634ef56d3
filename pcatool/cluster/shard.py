"""What a worker holds: a span of one input, read once into a local store."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pcatool.data.block import Block
from pcatool.data.store.local import LocalStore
from pcatool.data.table import Columns
from pcatool.errors import PcaError
from pcatool.reading.assemble.side_by_side import side_by_side
from pcatool.reading.assemble.tally import Tally, rows_within
from pcatool.reading.columns.matching import selected_parts
from pcatool.reading.opening import open_input
from pcatool.reading.options import Reading
from pcatool.reading.source import Part, Selection
from pcatool.reading.streams import changed_input
from pcatool.system.job import Job
from pcatool.system.resources import Resources
from pcatool.writing.files import files_in


def signature(path: str) -> tuple[int, int]:
    """Its size and its last change; of a folder, those of all its files."""
    members = [os.stat(member) for member in files_in(path)]
    return sum(status.st_size for status in members), max(s.st_mtime_ns for s in members)


class Span(NamedTuple):
    """A part of one input, with all that a worker needs to read it."""

    path: str
    signature: tuple[int, int]
    reading: Reading
    expected: Columns | None
    selection: Selection
    extent: range | None  # in bytes, rows or row groups; None is the whole input
    kept: range = range(sys.maxsize)  # its rows, less any summaries
    beside: Sequence[str] = ()  # files of other variants, to join to it

    def check(self) -> None:
        try:
            found = signature(self.path)
        except OSError as error:
            raise PcaError(
                f"a worker cannot see {self.path}: {error.strerror}.\n"
                "With --cluster, inputs must have the same path on every worker."
            ) from None
        if found != self.signature:
            raise changed_input(self.path)


class Account(NamedTuple):
    """What the client needs to know of a shard."""

    rows: int
    cells: int
    sparse: bool
    part: Part


class Shard:
    """Dask keeps it between passes. It travels as its recipe, and is read again on arrival."""

    def __init__(self, origin: Span, memory: int, budget: int) -> None:
        self._recipe = (origin, memory, budget)
        self._lock = threading.Lock()
        self._store: LocalStore | None = None
        self._tally = Tally("")

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, self._recipe

    def __sizeof__(self) -> int:
        """Dask moves small data to idle workers, and here moving means parsing again."""
        return self._store.spill_cache.held if self._store else 0

    def store(self) -> LocalStore:
        origin, memory, budget = self._recipe
        origin.check()
        with self._lock:
            if self._store is None:
                # Dask runs a shard on each of a worker's threads, so each keeps to one.
                with Job(Resources(memory, threads=1)) as job:
                    self._store = LocalStore(job, self._blocks(origin, job), budget)
            return self._store

    def account(self) -> Account:
        store = self.store()
        return Account(store.rows, store.cells, store.sparse, self._tally.as_part())

    def _blocks(self, span: Span, job: Job) -> Iterator[Block]:
        source = open_input(span.path, span.reading, job, span.expected)
        if span.beside:
            others = [open_input(path, span.reading, job) for path in span.beside]
            source = side_by_side([source, *others], span.expected)[0]
        self._tally = Tally("")
        for part in self._tally.added(selected_parts(source, span.selection, span.extent)):
            if block := part.block and rows_within(part.block, span.kept):
                yield block
        span.check()


def read_shard(origin: Span, memory: int, budget: int) -> Shard:
    shard = Shard(origin, memory, budget)
    shard.store()
    return shard
