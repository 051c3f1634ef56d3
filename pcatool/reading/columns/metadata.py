"""Labels from a second file, joined to the rows on a column that both have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store import LabelChange, Store, StreamStore
from pcatool.data.table import Table
from pcatool.errors import PcaError, UsageError, listed, quoted
from pcatool.reading.assemble.tally import Tally
from pcatool.reading.columns.selection import ColumnOptions, loosely
from pcatool.reading.opening import open_input
from pcatool.reading.options import Reading
from pcatool.reading.source import EMPTY, FEATURE, Schema, Selection
from pcatool.system.job import Job

Lookup = dict[bytes, tuple[bytes, ...]]


class Metadata(NamedTuple):
    path: str
    on: str | None
    names: list[str]
    lines: list[tuple[bytes, ...]]

    def keys_in(self, schema: Schema) -> list[str]:
        """The table's column of numbers, if any, that must be a label for the join to use it."""
        key = loosely(self.on or self.names[0])
        named = zip(schema.names, schema.roles.tolist(), strict=True) if key else ()
        return [name for name, role in named if role == FEATURE and loosely(name) == key][:1]

    def joined_to(self, table: Table) -> Table:
        columns, store = table.columns, table.store
        if not columns.labels:
            raise UsageError(
                "--metadata is joined to the row names, but the table has no label column.\n"
                "Say which column names the rows with -l."
            )
        *likelier, last = self._pairs(list(columns.labels))
        ours, theirs = next((pair for pair in likelier if self._can_join(store, *pair)), last)
        lookup = self._lookup(theirs)
        if not isinstance(store, StreamStore):
            self._check_coverage(store, lookup, ours, theirs)
        names = self.names[:theirs] + self.names[theirs + 1 :]
        store = store.view(LabelChange(_join, lookup, ours, len(names)))
        return table._replace(store=store, columns=columns.with_labels(names, columns.width))

    def _pairs(self, labels: list[str]) -> Iterator[tuple[int, int]]:
        """A label and a column of the metadata that may be joined on, the likeliest first."""
        ours, theirs = list(map(loosely, labels)), list(map(loosely, self.names))
        row_names = ours.index("") if "" in ours else 0
        if self.on is None:
            yield from ((ours.index(n), i) for i, n in enumerate(theirs) if n and n in ours)
            yield row_names, 0
            return
        key = loosely(self.on)
        if key not in (*ours, *theirs):
            raise UsageError(
                f"--on: there is no column {quoted(self.on)}.\nThe table's labels are "
                f"{listed(labels)}, and {self.path} has {listed(self.names, 12)}."
            )
        yield (
            ours.index(key) if key in ours else row_names,
            theirs.index(key) if key in theirs else 0,
        )

    def _can_join(self, store: Store, ours: int, theirs: int) -> bool:
        lines = set(self.lines)
        if len({line[theirs] for line in lines}) < len(lines):
            return False
        return (
            isinstance(store, StreamStore)
            or _unmatched(store, self._lookup(theirs), ours)[0] < store.rows
        )

    def _lookup(self, key: int) -> Lookup:
        lookup: Lookup = {}
        for line in self.lines:
            others = line[:key] + line[key + 1 :]
            if lookup.setdefault(line[key], others) != others:
                raise PcaError(
                    f"{self.path} has two different lines for {quoted(line[key].decode())}.\n"
                    "Name a column that tells its lines apart with --on."
                )
        return lookup

    def _check_coverage(self, store: Store, lookup: Lookup, ours: int, theirs: int) -> None:
        count, example = _unmatched(store, lookup, ours)
        if count == store.rows:
            raise PcaError(
                f"the column {quoted(self.names[theirs])} of {self.path} has none of the row "
                f"names, such as {quoted(example)}.\n"
                "Name the column to join on with --on, or write the names alike: 007 is not 7."
            )
        if count:
            store.job.warn(
                f"{self.path} has no line for {count:,} of the rows, such as {quoted(example)}"
            )


def read_metadata(columns: ColumnOptions, options: Reading, job: Job) -> Metadata | None:
    if not columns.metadata:
        return None
    reading = Reading(header=True, encoding=options.encoding)
    source = open_input(columns.metadata, reading, job, labels_only=True)
    filled = np.flatnonzero(source.schema.roles != EMPTY).tolist()
    parts = source.parts(Selection(np.empty(0, np.intp), filled), None)
    lines = [
        line
        for block in Tally(source.name).blocks(parts, job)
        for line in zip(*(column.cells() for column in block.labels), strict=True)
    ]
    return Metadata(columns.metadata, columns.on, [source.schema.names[i] for i in filled], lines)


def _unmatched(store: Store, lookup: Lookup, key: int) -> tuple[int, str]:
    """How many rows have no line, and the first of them."""

    def absent(block: Block) -> tuple[int, str]:
        names = [name for name in block.labels[key].cells() if name not in lookup]
        return len(names), names[0].decode() if names else ""

    return store.fold(absent, lambda a, b: (a[0] + b[0], a[1] or b[1]))


def _join(lookup: Lookup, key: int, count: int, block: Block) -> Block:
    blank = (b"",) * count
    rows = [lookup.get(name, blank) for name in block.labels[key].cells()]
    joined = (TextLabels.of_cells(row[column] for row in rows) for column in range(count))
    return block._replace(labels=(*block.labels, *joined))
