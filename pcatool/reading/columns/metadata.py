"""Labels from a second file, joined to the rows on a column that both have."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from itertools import count, repeat
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.spans import starts_of
from pcatool.data.store import LabelChange, Store, StreamStore
from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, UsageError, listed, quoted
from pcatool.reading.assemble.tally import Tally
from pcatool.reading.columns.lists import loosely
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.opening import open_input
from pcatool.reading.options import Reading
from pcatool.reading.source import EMPTY, FEATURE, Schema, Selection
from pcatool.system.job import Job

Lookup = dict[bytes, int]  # the line of each key


class Metadata(NamedTuple):
    path: str
    on: str | None
    names: list[str]
    columns: list[TextLabels]

    @property
    def _sides(self) -> tuple[str, str] | None:
        """The two names of --on LEFT=RIGHT, unless it is all one column's name."""
        if not self.on or "=" not in self.on or loosely(self.on) in map(loosely, self.names):
            return None
        left, _, right = self.on.partition("=")
        return left, right

    def keys_in(self, schema: Schema) -> list[str]:
        """The table's column of numbers, if any, that must be a label for the join to use it."""
        key = loosely(self._sides[0] if self._sides else self.on or self.names[0])
        named = zip(schema.names, schema.roles.tolist(), strict=True) if key else ()
        return [name for name, role in named if role == FEATURE and loosely(name) == key][:1]

    def is_in_doubt(self, labels: Sequence[str]) -> bool:
        """Whether it takes the rows to choose the column, so that they cannot be streamed."""
        return self.on is None and len(self._shared(labels)) > 1

    def joined_to(self, table: Table) -> Table:
        columns, store = table.columns, table.store
        if not columns.labels:
            raise UsageError(
                "--metadata is joined to the row names, but the table has no label column.\n"
                + (self._if_turned(table) or "Say which column names the rows with -l.")
            )
        ours, theirs = self._named_pair(columns.labels) if self.on else self._best_pair(table)
        lookup = self._lookup(theirs)
        if not isinstance(store, StreamStore):
            self._check_coverage(table, lookup, ours, theirs)
        names = self.names[:theirs] + self.names[theirs + 1 :]
        others = [_with_blank(column) for at, column in enumerate(self.columns) if at != theirs]
        store = store.view(LabelChange(_join, lookup, ours, others))
        return table._replace(store=store, columns=columns.with_labels(names, columns.width))

    def found_among(self, names: Sequence[str]) -> list[bool]:
        """Which of `names` stand in the column that has most of them."""
        cells = [name.encode() for name in names]
        known = (set(cells).intersection(column.cells()) for column in self.columns)
        best: set[bytes] = max(known, key=len, default=set())
        return [cell in best for cell in cells]

    def _shared(self, labels: Sequence[str]) -> list[tuple[int, int]]:
        """Each label and column of one name, where the column tells the metadata's lines apart."""
        ours, theirs = list(map(loosely, labels)), map(loosely, self.names)
        pairs = [(ours.index(name), i) for i, name in enumerate(theirs) if name and name in ours]
        return [(at, i) for at, i in pairs if self._ambiguous_key(i) is None]

    def _best_pair(self, table: Table) -> tuple[int, int]:
        """The shared column that tells most rows apart, or else the row names and the first."""
        pairs, store = self._shared(table.columns.labels), table.store.only_columns()
        if pairs and isinstance(store, StreamStore):
            return pairs[0]
        counts = [self._lines_met(store, *pair) for pair in pairs]
        if any(counts):
            return pairs[counts.index(max(counts))]
        return _row_names(table.columns.labels), 0

    def _named_pair(self, labels: Sequence[str]) -> tuple[int, int]:
        """One name need be on one side only. The other then gives its row names or first column."""
        left, right = self._sides or (self.on or "",) * 2
        ours, theirs = _place(left, labels), _place(right, self.names)
        lacking = [name for name, at in ((left, ours), (right, theirs)) if at is None]
        if len(lacking) > (0 if self._sides else 1):
            raise UsageError(
                f"--on: there is no column {quoted(lacking[0])}.\nThe table's labels are "
                f"{listed(labels)}, and {self.path} has {listed(self.names, 12)}."
            )
        return _row_names(labels) if ours is None else ours, theirs or 0

    def _lines_met(self, store: Store, ours: int, theirs: int) -> int:
        keys = set(self.columns[theirs].cells())
        return len(store.fold(lambda b: keys.intersection(b.labels[ours].cells()), operator.ior))

    def _ambiguous_key(self, key: int) -> bytes | None:
        """The first cell of this column that stands on two lines which differ."""
        keys = self.columns[key].cells()
        if len(set(keys)) == len(keys):
            return None
        first: dict[bytes, tuple[bytes, ...]] = {}
        lines = zip(*(column.cells() for column in self.columns), strict=True)
        return next((ln[key] for ln in lines if first.setdefault(ln[key], ln) != ln), None)

    def _lookup(self, key: int) -> Lookup:
        if (ambiguous := self._ambiguous_key(key)) is not None:
            raise PcaError(
                f"{self.path} has two different lines for {quoted(ambiguous.decode())}.\n"
                "Name a column that tells its lines apart with --on."
            )
        return dict(zip(self.columns[key].cells(), count()))

    def _check_coverage(self, table: Table, lookup: Lookup, ours: int, theirs: int) -> None:
        absent, example = _unmatched(table.store.only_columns(), lookup, ours)
        if absent == table.store.rows:
            raise PcaError(
                f"the column {quoted(self.names[theirs])} of {self.path} has none of the row "
                f"names, such as {quoted(example)}.\n"
                + (self._if_turned(table) or self._other_join(table))
            )
        if absent:
            table.store.job.warn(
                f"{self.path} has no line for {absent:,} of the rows, such as {quoted(example)}"
            )

    def _if_turned(self, table: Table) -> str | None:
        features, lines = table.columns.features, len(self.columns[0].cells())
        if 2 * sum(self.found_among(features)) <= min(len(features), lines):
            return None
        return (
            "It has the names of the features instead: if the file's columns are the samples, give "
            "-T, and if its rows are, leave that out."
        )

    def _other_join(self, table: Table) -> str:
        first = next(table.store.map(lambda block: [column.texts() for column in block.labels]))
        for label, texts in zip(table.columns.labels, first, strict=True):
            cells = {text.encode() for text in texts}
            for name, column in zip(self.names, self.columns, strict=True):
                if 2 * len(cells.intersection(column.cells())) > len(texts):
                    return f"Give --on {quoted(f'{label}={name}')}: those two have the same names."
        return "Name the columns to join on with --on, or write the names alike: 007 is not 7."


def _place(name: str, names: Sequence[str]) -> int | None:
    return next((at for at, own in enumerate(names) if loosely(own) == loosely(name)), None)


def _row_names(labels: Sequence[str]) -> int:
    return _place("", labels) or 0


def read_metadata(columns: ColumnOptions, options: Reading, job: Job) -> Metadata | None:
    if not columns.metadata:
        return None
    reading = Reading(header=True, encoding=options.encoding)
    source = open_input(columns.metadata, reading, job, labels_only=True)
    filled = np.flatnonzero(source.schema.roles != EMPTY).tolist()
    parts = source.parts(Selection(np.empty(0, np.intp), filled), None)
    blocks = list(Tally(source.name).blocks(parts, job))
    cells = [
        TextLabels.of_cells(cell for block in blocks for cell in block.labels[at].cells())
        for at in range(len(filled))
    ]
    return Metadata(columns.metadata, columns.on, [source.schema.names[i] for i in filled], cells)


def _unmatched(store: Store, lookup: Lookup, key: int) -> tuple[int, str]:
    """How many rows have no line, and the first of them."""

    def absent(block: Block) -> tuple[int, str]:
        names = [name for name in block.labels[key].cells() if name not in lookup]
        return len(names), names[0].decode() if names else ""

    return store.fold(absent, lambda a, b: (a[0] + b[0], a[1] or b[1]))


def _with_blank(column: TextLabels) -> tuple[Array, Array, Array]:
    """Its bytes, and where each cell starts and ends. An empty last one serves unmatched rows."""
    data, ends = column.spans()
    return data, np.append(starts_of(ends), 0), np.append(ends, 0)


def _join(lookup: Lookup, key: int, columns: Sequence[tuple[Array, ...]], block: Block) -> Block:
    lines = np.fromiter(map(lookup.get, block.labels[key].cells(), repeat(-1)), np.intp)
    joined = (
        TextLabels.of_spans(data, starts[lines], ends[lines]) for data, starts, ends in columns
    )
    return block._replace(labels=(*block.labels, *joined))
