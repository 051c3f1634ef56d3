"""A table that is stored by its columns, as genotypes and transposed tables are."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pcatool.data import two_bits
from pcatool.data.packing import unpacked
from pcatool.data.store.local import table_budget
from pcatool.data.store.spill import SpillCache
from pcatool.data.values import Array
from pcatool.system.job import Job

_KEPT_GAPS_SHARE = 0.25  # of the calls' own memory, which is reached when 0.8% are missing


class ColumnRun(NamedTuple):
    start: int  # the columns before it
    width: int
    stored: Callable[[], Array]  # a row for each of its columns


class Estimates(NamedTuple):
    """A missing cell gains its column's loadings times its row's scores."""

    loadings: Array  # columns x k
    scores: Array  # rows x k


class ColumnRuns:
    """Runs of whole columns, in memory up to a budget. Two-bit cells stay packed until used."""

    fill: Array | None = None  # for each column's missing cells
    estimates: Estimates | None = None  # added to `fill`

    def __init__(
        self, job: Job, pieces: Iterable[Array], rows: int, is_two_bit: bool = False
    ) -> None:
        self.job, self.rows, self.is_two_bit = job, rows, is_two_bit
        self.spill_cache = SpillCache(table_budget(job))
        held = [(len(piece), self.spill_cache.put_array(piece)) for piece in pieces]
        self._set_runs(held)

    def _set_runs(self, held: Sequence[tuple[int, Callable[[], Array]]]) -> None:
        starts = [0, *accumulate(width for width, _ in held)]
        self.runs = [
            ColumnRun(start, *run) for start, run in zip(starts, held, strict=False) if run[0]
        ]
        self.width = starts[-1]

    def filled(self, fill: Array, estimates: Estimates | None = None) -> ColumnRuns:
        other = copy.copy(self)
        other.fill, other.estimates = fill, estimates
        return other

    def picked(self, kept: Array) -> ColumnRuns | None:
        """None unless the columns stay in their order."""
        if (np.diff(kept) <= 0).any():
            return None
        other = copy.copy(self)
        other.fill = None if self.fill is None else self.fill[kept]
        other.estimates = self.estimates and self.estimates._replace(
            loadings=self.estimates.loadings[kept]
        )
        shares = np.split(kept, np.searchsorted(kept, [run.start for run in self.runs[1:]]))
        other._set_runs(
            [
                (len(share), partial(_take, run.stored, share - run.start))
                for run, share in zip(self.runs, shares, strict=True)
            ]
        )
        return other

    def columns(self, wanted: Array) -> Array:
        """The columns at these positions, a row each, in a new array. Gaps stay NaN."""
        starts, dtype = [run.start for run in self.runs], np.float32 if self.is_two_bit else float
        owners = np.searchsorted(starts, wanted, "right") - 1
        found = np.empty((len(wanted), self.rows), dtype)
        for at in set(owners.tolist()):
            share = self.runs[at].stored()[wanted[owners == at] - starts[at]]
            found[owners == at] = self.numbers(share, dtype)[:, : self.rows]
        return found

    def has_gaps(self) -> bool:
        def in_run(run: ColumnRun) -> bool:
            if self.is_two_bit:
                return bool(two_bits.counts(run.stored(), self.rows)[2].any())
            return bool(np.isnan(self.numbers(run.stored())).any())

        return self.fill is None and any(map(in_run, self.runs))

    def of_rows(self, rows: Array) -> ColumnRuns:
        """A copy of these rows, which takes what is left of the budget."""

        def pick(run: ColumnRun) -> Array:
            stored = run.stored()
            return two_bits.of_samples(stored, rows) if self.is_two_bit else stored.take(rows, 1)

        other, cache = copy.copy(self), self.spill_cache
        other.rows, other.spill_cache = len(rows), SpillCache(cache.budget - cache.held)
        other.estimates = self.estimates and self.estimates._replace(
            scores=self.estimates.scores[rows]
        )
        pieces = self.job.map(pick, self.runs)
        other._set_runs([(len(piece), other.spill_cache.put_array(piece)) for piece in pieces])
        return other

    def numbers(self, stored: Array, dtype: type = np.float64) -> Array:
        """Stored cells, or some rows' part of them, as numbers."""
        return two_bits.decoded(stored, dtype) if self.is_two_bit else unpacked(stored)

    def slabs(
        self,
        run: ColumnRun,
        columns: int,
        dtype: type = np.float64,
        known_gaps: dict[int, Array] | None = None,
    ) -> Iterator[tuple[slice, Array]]:
        """A few of the run's columns at a time, a row each, and their place among all.

        Passes that cut the same slabs may share `known_gaps`, so that few gaps are found only once.
        """
        stored, known = run.stored(), {} if known_gaps is None else known_gaps
        for first in range(0, run.width, columns):
            cells = stored[first : first + columns]
            slab = self.numbers(cells, dtype)
            place = slice(run.start + first, run.start + first + len(slab))
            if self.fill is not None and len(gaps := self._gaps(cells, slab, known, place.start)):
                slab = slab if self.is_two_bit else slab.astype(np.float64, order="C")
                fill = self.fill[place][at := gaps // slab.shape[1]]
                if self.estimates:
                    loadings, scores = self.estimates
                    # What pads the last byte may look like a gap.
                    rows = np.minimum(gaps % slab.shape[1], self.rows - 1)
                    fill += (loadings[place] @ scores.T)[at, rows]
                slab.put(gaps, fill)
            yield place, slab[:, : self.rows]

    def _gaps(self, stored: Array, numbers: Array, known: dict[int, Array], start: int) -> Array:
        if not self.is_two_bit:
            return np.flatnonzero(np.isnan(numbers))
        if (gaps := known.get(start)) is None:
            gaps = two_bits.gaps_in(stored)
            if gaps.nbytes <= _KEPT_GAPS_SHARE * stored.nbytes and not self.spill_cache.spilled:
                known[start] = gaps
        return gaps


def _take(stored: Callable[[], Array], rows: Array) -> Array:
    return stored()[rows]
