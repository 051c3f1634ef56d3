"""The rows of one input that is to be turned: their numbers, their names and their annotations.

Tests: tests/reading/test_transposing.py.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels
from pcatool.data.store import Store
from pcatool.data.store.column_major import ColumnMajorStore
from pcatool.data.store.column_runs import ColumnRuns
from pcatool.data.store.local import LocalStore, slabs
from pcatool.data.table import PERCENT_SIGN, Columns
from pcatool.data.values import (
    Array,
    Values,
    is_sparse,
    pick_columns,
    sparse_rows,
    stack_values,
    to_dense,
)
from pcatool.errors import PcaError, listed, quoted
from pcatool.reading.assemble.observations import total_among, unlike_at_edges
from pcatool.reading.assemble.stacking import Stack
from pcatool.reading.columns.label_names import are_a_grid, are_ordered
from pcatool.reading.columns.lists import as_number
from pcatool.reading.columns.metadata import Metadata
from pcatool.reading.columns.roles import FIRST_ROWS
from pcatool.reading.formats.typed import number_labels
from pcatool.reading.source import Selection, no_rows
from pcatool.system.job import too_large

_LEAST_WHOLE_POINT = 30  # an axis in steps of 1 starts higher: mass spectra at 30 or so


class StoredRows:
    """Reads all of `stack`. Unless its columns `are_chosen` by -c, some may prove no samples."""

    def __init__(
        self,
        stack: Stack,
        selection: Selection,
        columns: Columns,
        metadata: Metadata | None,
        are_chosen: bool,
    ) -> None:
        self._stack, self._job, self._columns = stack, stack.job, columns
        blocks = slabs(stack.blocks(stack.selected(selection, columns)))
        if (first := next(blocks, None)) is None:
            raise no_rows(stack.lead.name)
        self.is_spectrum = bool(first.labels) and _is_axis(first.labels[0], first.rows)
        self._aside: list[int] = []  # the columns of numbers that are annotations
        if columns.named and not (are_chosen or is_sparse(first.values)):
            self._warn_of_a_key(first.dense)
            self._aside = self._no_samples(first.dense, metadata)
        self._kept = np.delete(np.arange(len(columns.features)), self._aside)
        self.samples, self.are_named = self.of_samples(columns.features), columns.named
        self.has_lost_columns = bool(self._aside)
        titles = [*columns.labels, *(columns.features[at] for at in self._aside)]
        self._texts: list[list[str]] = [[] for _ in titles]
        pieces = map(self._values, chain([first], blocks))
        self._stored: Values | ColumnRuns
        if is_sparse(first.values):
            self._stored = self._turned_sparse(pieces)
            self.count = int(self._stored.shape[1])
        else:
            self._stored = ColumnRuns(self._job, map(to_dense, pieces), len(self._kept))
            self.count = self._stored.width
        self.names = self._texts[0] if columns.labels else []
        others = zip(titles, self._texts, strict=True)
        self.annotations = {
            title: texts for title, texts in others if title not in ("", PERCENT_SIGN)
        }
        note = (
            f"--transpose: {listed(columns.labels[:1])} names the features; "
            f"--name-by takes {listed(columns.labels[1:])}"
        )
        if columns.labels[1:] and note not in self._job.notes:
            self._job.note(note)

    def of_samples(self, texts: Sequence[str]) -> tuple[str, ...]:
        """Of a text for each selected column, those of the samples."""
        return tuple(texts[at] for at in self._kept.tolist())

    def cells(self, rows: Array) -> Array:
        """Some of the stored `rows`, in rising order, each with a number for every sample."""
        if not isinstance(self._stored, ColumnRuns):
            return to_dense(pick_columns(self._stored, rows)).T
        runs = self._stored.picked(rows) or self._stored
        found = (slab for run in runs.runs for _, slab in runs.slabs(run, run.width))
        return np.concatenate([*found] or [np.empty((0, runs.rows))])

    def turned(self, rows: Array, labels: tuple[Labels, ...]) -> Store:
        """The store whose features are these `rows`."""
        stored, are_all = self._stored, len(rows) == self.count
        if isinstance(stored, ColumnRuns):
            return ColumnMajorStore(stored if are_all else stored.picked(rows) or stored, labels)
        values = stored if are_all else pick_columns(stored, rows)
        return LocalStore(self._job, [Block(values, labels)], self._job.memory)

    def _values(self, block: Block) -> Values:
        """The samples' numbers. The other columns are collected as the block passes."""
        aside = (number_labels(block.values[:, [at]]) for at in self._aside)
        for texts, column in zip(self._texts, chain(block.labels, aside), strict=True):
            texts += column.texts()
        return pick_columns(block.values, self._kept) if self._aside else block.values

    def _no_samples(self, rows: Array, metadata: Metadata | None) -> list[int]:
        """The premise of --transpose is that every column of numbers is an observation."""
        names, file = self._columns.features, self._stack.lead.name
        known = metadata.found_among(names) if metadata else []
        unlike = [] if self.is_spectrum else unlike_at_edges(rows, names, known)
        shown = [names[at] for at in unlike]
        is_unsure = unlike and not (metadata and sum(known) > 1)
        if is_unsure and self._stack.expected:
            # A model scores each row by itself, so a stray one harms no other.
            self._job.warn(
                f"{file}: {listed(shown)} is scored, but is plainly unlike the other columns; "
                "if it describes the features, give it to -l"
            )
            unlike = []
        elif is_unsure:
            # Positions are safe in any shell, and a name may hold a comma.
            places = ",".join(str(self._columns.feature_positions[at] + 1) for at in unlike)
            raise PcaError(
                f"{file}: --transpose would make {listed(shown)} "
                f"{'observations' if unlike[1:] else 'an observation'}, but the values are plainly "
                "unlike those of the other columns.\nIf they describe the features, give "
                f"-l {places}; or pick the observations with -c."
            )
        if metadata and unlike:
            self._job.warn(
                f"{file}: {listed(shown)} taken for an annotation and no observation, as "
                f"{metadata.path} lacks it and its values are unlike the others'; -c overrules that"
            )
        others = np.delete(np.arange(len(names)), unlike)
        if (total := total_among(rows[:, others] if unlike else rows)) is None:
            return unlike
        self._job.warn(
            f"{file}: {quoted(names[others[total]])} is the sum of the other columns, so it is "
            "taken for an annotation and no observation; -c overrules that"
        )
        return sorted([*unlike, int(others[total])])

    def _warn_of_a_key(self, rows: Array) -> None:
        is_ordered = len(rows) > 3 and are_ordered(rows[:, 0].astype(np.float64))
        if is_ordered and not self._columns.labels:
            self._job.warn(
                f"{listed(self._columns.features[:1])} is in order like a key, but --transpose "
                "makes it a row; -l 1 makes it the features' names"
            )

    def _turned_sparse(self, pieces: Iterator[Values]) -> Values:
        held, size, memory = [], 0, self._job.memory
        for piece in pieces:
            held.append(piece)
            size += Block(piece).nbytes
            if size > memory:
                purpose = "--transpose, which holds the whole of a sparse table,"
                remedy = "Store it the other way round"
                raise too_large(max(size, self._stack.size()), memory, purpose, remedy)
        whole = stack_values(held)
        held.clear()
        return sparse_rows(whole.T)


def _is_axis(names: Labels, rows: int) -> bool:
    """Evenly spaced numbers, other than those that count the rows."""
    points = np.array(list(map(as_number, names.cut([0, min(rows, FIRST_ROWS)])[0].texts())))
    if np.isnan(points).any() or not (are_ordered(points) and are_a_grid(points)):
        return False
    return not (points.min() < _LEAST_WHOLE_POINT and np.median(abs(np.diff(points))) == 1)
