"""Turning a table, so that its stored columns become the rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, compress

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import TextLabels
from pcatool.data.store import Store
from pcatool.data.store.column_major import ColumnMajorStore
from pcatool.data.store.column_runs import ColumnRuns
from pcatool.data.store.local import LocalStore, slabs
from pcatool.data.table import Columns, Notation, Table, position_names
from pcatool.data.values import Array, Values, is_sparse, sparse_rows, stack_values, to_dense
from pcatool.errors import Place, listed
from pcatool.reading.assemble.stacking import Stack
from pcatool.reading.columns.label_names import are_ordered
from pcatool.reading.columns.matching import widened
from pcatool.reading.columns.roles import EDGE, SAMPLE_ROWS, is_named_as_label
from pcatool.reading.formats.typed import number_labels
from pcatool.reading.source import FEATURE, Schema, Selection, Source
from pcatool.system.job import Job, too_large

ROW_NAMES = "name"


def transposed(
    stack: Stack,
    selected: Iterator[tuple[Source, Selection]],
    table_columns: Columns,
    job: Job,
    of_model: Sequence[str],
) -> tuple[Store, Columns]:
    """The header names the new rows, and the first label column the new features.

    The features `of_model` stay features, whatever their names say.
    """
    rows = _Features(slabs(stack.blocks(selected)), bool(table_columns.labels), of_model)
    first = next(pieces := iter(rows), None)
    if first is None:
        return LocalStore(job, []), table_columns
    if is_sparse(first):
        stored: Values | ColumnRuns = _turned_sparse(chain([first], pieces), stack)
    else:
        _warn_of_a_key(first, table_columns, job)
        stored = ColumnRuns(job, map(to_dense, chain([first], pieces)), first.shape[1])
    names, count = rows.names, rows.count
    if len(table_columns.labels) > 1:
        job.note(
            f"--transpose: {listed(table_columns.labels[:1])} names the features; "
            f"{listed(table_columns.labels[1:])} left out"
        )
    turned = Columns(names or position_names(count), range(count), width=count, named=bool(names))
    turned = turned._replace(
        named=turned.named or table_columns.named,
        na=table_columns.na,
        notation=Notation(table_columns.notation.decimal),
    )
    labels = [(ROW_NAMES, tuple(table_columns.features))] if table_columns.named else []
    words = (row for tally in stack.tallies for row in tally.word_rows)
    labels += dict.fromkeys((name or "label", tuple(cells)) for name, cells in words)
    labels += rows.classes
    columns = tuple(TextLabels.of_texts(cells) for _, cells in labels)
    turned = turned.with_labels([name for name, _ in labels], -1)
    if isinstance(stored, ColumnRuns):
        return ColumnMajorStore(stored, columns), turned
    return LocalStore(job, [Block(stored, columns)], job.memory), turned


class _Features:
    """The stored rows that become features. Their names are collected as they pass."""

    def __init__(self, blocks: Iterator[Block], are_named: bool, of_model: Sequence[str]) -> None:
        self._blocks, self._are_named, self._of_model = blocks, are_named, of_model
        self.names: list[str] = []
        self.classes: list[tuple[str, tuple[str, ...]]] = []
        self.count = 0

    def __iter__(self) -> Iterator[Values]:
        for block in self._blocks:
            values, names = block.values, block.labels[0].texts() if self._are_named else []
            if not self.count and names[1:]:
                values, names = self._without_labels(values, names)
            self.names += names
            self.count += values.shape[0]
            yield values

    def _without_labels(self, values: Values, names: list[str]) -> tuple[Values, list[str]]:
        """Among the first rows, those such as "Group,1,1,2,2" describe the samples."""
        is_feature = np.ones(len(names), bool)
        for row, name in enumerate(names[: min(EDGE, len(names) - 1)]):
            cells = to_dense(values[row : row + 1]).T
            if is_named_as_label(name, cells[:SAMPLE_ROWS]) and name not in self._of_model:
                is_feature[row] = False
                self.classes.append((name, tuple(number_labels(cells).texts())))
        if is_feature.all():
            return values, names
        return values[is_feature], list(compress(names, is_feature))


def _warn_of_a_key(first_rows: Array, columns: Columns, job: Job) -> None:
    is_ordered = len(first_rows) > 3 and are_ordered(first_rows[:, 0].astype(np.float64))
    if is_ordered and columns.named and not columns.labels:
        job.warn(
            f"{listed(columns.features[:1])} is in order like a key, but --transpose makes it "
            "a row; -l 1 makes it the features' names"
        )


def _turned_sparse(pieces: Iterator[Values], stack: Stack) -> Values:
    held, size, memory = [], 0, stack.job.memory
    for piece in pieces:
        held.append(piece)
        size += Block(piece).nbytes
        if size > memory:
            purpose = "--transpose, which holds the whole of a sparse table,"
            raise too_large(
                max(size, stack.size()), memory, purpose, "Store it the other way round"
            )
    whole = stack_values(held)
    held.clear()
    return sparse_rows(whole.T)


def reselected(
    table: Table, selector: Callable[[Source], tuple[Selection, Columns]], name: str
) -> Table:
    """A turned table, with the features that `selector` picks from its new columns."""
    turned = table.columns
    roles = np.full(len(turned.features), FEATURE)
    schema = Schema(turned.features, roles, turned.named, table.layout)
    selection, found = selector(Source(name, schema, lambda *_: iter(())))
    table = table.with_features(selection.features)
    if not (absent := selection.absent):
        return table
    store = table.store.with_values(lambda values: widened(values, absent))
    columns = table.columns.with_features_of(found, found.feature_positions)
    return table._replace(
        store=store, columns=columns, first_gap=lambda: Place(1, file=name), epsilon=None
    )
