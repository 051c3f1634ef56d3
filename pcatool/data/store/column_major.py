"""The store of a table that is kept by columns. It gives blocks of rows like any other."""

from __future__ import annotations

import copy
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Self

import numpy as np

from pcatool.data import two_bits
from pcatool.data.block import POSITION, Block
from pcatool.data.labels import Labels
from pcatool.data.store import LabelChange, Result, Store
from pcatool.data.store.column_runs import ColumnRuns
from pcatool.data.store.local import LocalStore
from pcatool.data.store.spill import BlockReference, SpillCache
from pcatool.data.values import Array

BLOCK_CELLS = 1 << 21


class ColumnMajorStore(Store):
    """Passes that can work by columns find them in `by_columns`, and turn nothing."""

    def __init__(
        self, runs: ColumnRuns, labels: tuple[Labels, ...], positions: Array | None = None
    ) -> None:
        """`positions` are the rows' places in the input, if some have gone."""
        super().__init__(runs.job)
        self._per_row = {} if positions is None else {POSITION: positions}
        self.by_columns, self._runs, self._labels = runs, runs, labels
        self._count(runs.rows)
        self.cells, self.in_memory = runs.rows * runs.width, not runs.spill_cache.spilled
        self._per_item = two_bits.CALLS_PER_BYTE if runs.is_two_bit else 1
        self._bands: list[tuple[range, list[Callable[[], Array]]]] = []  # shared with the views

    def map(self, function: Callable[[Block], Result]) -> Iterator[Result]:
        work = self.after_changes(function)
        return (map if self.is_serial else self.job.map)(
            lambda fetch: work(fetch()), self._blocks()
        )

    def kept(self) -> Store:
        spill_cache = self._runs.spill_cache
        return LocalStore(
            self.job, self.map(lambda block: block), spill_cache.budget - spill_cache.held
        )

    def holding(self, values: Array) -> Store:
        """Other numbers for the same rows, such as their scores, with the same labels."""
        block = Block(values, self._labels, 0, self._per_row)
        return self._with_added_labels(LocalStore(self.job, [block], sys.maxsize))

    def narrowed(self, kept: Array) -> Self:
        runs = self._runs.picked(kept) if self.by_columns is self._runs else None
        if not (runs and runs.width and runs.is_two_bit):
            return self.with_columns(kept)
        narrow = copy.copy(self)
        narrow.by_columns, narrow._runs, narrow._bands = runs, runs, []
        narrow.cells = runs.rows * runs.width
        return narrow

    def only_columns(self, wanted: Sequence[int] = ()) -> Store:
        """Nothing else is turned into rows."""
        if not (runs := self.by_columns) or (wanted and runs.fill is not None):
            return super().only_columns(wanted)
        return self.holding(
            runs.columns(np.array(wanted)).T if wanted else np.zeros((runs.rows, 1))
        )

    def with_rows(self, is_kept: Array) -> Store:
        if not self.by_columns:
            return super().with_rows(is_kept)
        positions = self._per_row.get(POSITION, np.arange(self.rows))
        keep = is_kept[positions]
        labels = tuple(column.where(keep) for column in self._labels)
        runs = self.by_columns.of_rows(np.flatnonzero(keep))
        return self._with_added_labels(ColumnMajorStore(runs, labels, positions[keep]))

    def _with_added_labels(self, store: Store) -> Store:
        store.changes = tuple(change for change in self.changes if isinstance(change, LabelChange))
        return store

    def _blocks(self) -> Iterator[BlockReference]:
        step = max(1, BLOCK_CELLS // max(self._runs.width, 1) // self._per_item) * self._per_item
        cuts = [*range(0, self._runs.rows, step), self._runs.rows]
        labels = zip(*(column.cut(cuts) for column in self._labels), strict=True)
        for band, references in self._bands or self._cut_into_bands(step):
            tiles = [reference() for reference in references]
            for start in band[::step]:
                rows = range(start, min(start + step, band.stop))
                yield partial(self._block, tiles, band.start, rows, next(labels, ()))

    def _block(
        self, tiles: Sequence[Array], first: int, rows: range, labels: tuple[Labels, ...]
    ) -> Block:
        items = self._items(range(rows.start - first, rows.stop - first))
        parts = [self._runs.numbers(tile[:, items], np.float32) for tile in tiles]
        per_row = {name: own[rows.start : rows.stop] for name, own in self._per_row.items()}
        return Block(np.concatenate(parts)[:, : len(rows)].T, labels, rows.start, per_row)

    def _items(self, rows: range) -> slice:
        return slice(rows.start // self._per_item, -(-rows.stop // self._per_item))

    def _cut_into_bands(self, step: int) -> list[tuple[range, list[Callable[[], Array]]]]:
        """Beyond memory each run is cut up once, so that a band reads only its own cells."""
        runs = self._runs
        if self.in_memory:
            self._bands.append((range(runs.rows), [run.stored for run in runs.runs]))
            return self._bands
        size = runs.spill_cache.held + runs.spill_cache.spilled
        height = max(1, runs.rows * (self.job.workspace // 8) // size // step) * step
        bands = [
            range(start, min(start + height, runs.rows)) for start in range(0, runs.rows, height)
        ]
        spill_cache, tiles = SpillCache(0), list[list[Callable[[], Array]]]([] for _ in bands)
        for run in runs.runs:
            stored = run.stored()
            for band, own in zip(bands, tiles, strict=True):
                own.append(spill_cache.put_array(stored[:, self._items(band)]))
        self._bands += zip(bands, tiles, strict=True)
        return self._bands
