"""The running account of one input: its true line numbers, its faults and its summary rows."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.errors import Place, PlacedError, counted, quoted
from pcatool.reading.source import Part
from pcatool.reading.text.bad_cells import refusal
from pcatool.reading.text.findings import EDGE_ROWS, Edge, Findings, Passed, Stray
from pcatool.reading.text.totals import (
    Subtotals,
    is_grand_total,
    kept_rows,
    may_be_total,
    summary_label,
)
from pcatool.system.job import Job

# Rows wait to see whether the first is their total: up to this size in any case.
_ALWAYS_HELD_BYTES = 2 << 20
_PARTS_SEARCHED = 16  # for more strays, once there is one


class Tally:
    """Takes an input's parts in order. Their rows and lines then count from its start."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lines = self.rows = 0
        self.passed = Passed()
        self.word_rows: list[tuple[str, Sequence[str]]] = []
        self.gap: Place | None = None
        self._sums = Findings().sums
        self._first: list[Edge] = []
        self._last: deque[Edge] = deque(maxlen=EDGE_ROWS)
        self._gaps: list[tuple[int, Place]] = []
        self._strays: list[Stray] = []
        self._warnings: dict[str, None] = {}
        self._anchors: list[Array] = []
        self._blank_rows: list[int] = []
        self._subtotals = Subtotals()
        self.kept: range | None = None  # the rows of data, once the input has ended

    def add(self, part: Part, rows: int) -> None:
        found, before = part.findings, self.rows
        self.passed = self.passed.joined(found.passed, self.lines)
        if not self._gaps or self._gaps[-1][0] < EDGE_ROWS:
            gaps = [(0, part.gap)] if part.gap else found.gaps
            self._gaps += [(before + row, self._moved(place)) for row, place in gaps]
        self._strays += [
            stray._replace(row=before + stray.row, place=self._moved(stray.place))
            for stray in found.strays
        ]
        if found.edges:
            edges = [e._replace(row=before + e.row, line=self.lines + e.line) for e in found.edges]
            self._first += edges[: EDGE_ROWS - len(self._first)]
            self._last += edges
            with np.errstate(over="ignore", invalid="ignore"):
                self._sums = self._sums + found.sums
        if len(found.anchors):
            self._anchors.append(np.add(found.anchors, (before, self.lines)))
        self.word_rows += found.word_rows
        self._blank_rows += [before + row for row in found.blank_rows]
        self._subtotals.found += [(before + row, label) for row, label in found.subtotals]
        unread = (f"{name} is not in the first lines, so it is left out" for name in part.unread)
        self._warnings.update(dict.fromkeys([*unread, *found.warnings]))
        self.lines += part.lines
        self.rows += rows

    def as_part(self) -> Part:
        """All that was added, as one part without its rows."""
        edges = list({edge.row: edge for edge in (*self._first, *self._last)}.values())
        found = Findings(self.passed, edges, self._sums, self._gaps, self._strays)
        found = found._replace(
            warnings=list(self._warnings),
            anchors=self._all_anchors(),
            blank_rows=self._blank_rows,
            subtotals=self._subtotals.proven(),
        )
        return Part(None, self.lines, findings=found)

    def count(self, rows: int) -> None:
        """For an input that was not read in parts."""
        self.add(Part(None, rows), rows)
        self.kept = range(rows)

    def place_of(self, position: int) -> Place:
        """Of the row of data at `position`."""
        return self._place_of_row(position + (self.kept.start if self.kept else 0))

    def blank_rows(self) -> list[int]:
        """The positions of the rows of data that follow a row of bare separators, once for each."""
        kept = self.kept or range(self.rows)
        return [row - kept.start for row in self._blank_rows if kept.start < row < kept.stop]

    def _place_of_row(self, row: int) -> Place:
        return Findings(anchors=self._all_anchors()).place_of(row)._replace(file=self.name)

    def _all_anchors(self) -> Array:
        return np.concatenate([np.empty((0, 2), np.intp), *self._anchors])

    def added(self, parts: Iterable[Part]) -> Iterator[Part]:
        """`parts` as they come, each block with its `start`."""
        try:
            for part in parts:
                block = part.block and part.block._replace(start=self.rows)
                self.add(part, block.rows if block else 0)
                if block and part.findings.edges:
                    self._subtotals.search(block)
                yield part._replace(block=block)
        except PlacedError as error:
            raise self.placed(error) from None

    def blocks(self, parts: Iterable[Part], job: Job) -> Iterator[Block]:
        """The rows of data. Those that may turn out to be summaries are held back."""
        held: deque[Block] = deque()
        size = released = 0
        added = self.added(parts)
        for part in added:
            if part.block is None:
                continue
            held.append(part.block)
            size += part.block.nbytes
            # The rows before `safe` can no longer prove to be summaries.
            if not part.findings.edges:
                safe = self.rows
            elif part.findings.is_urgent:
                safe = self.rows - bool(summary_label(self._last[-1]))
            else:
                is_first_open = not released and self._waits_for_first(size, job)
                safe = 0 if is_first_open else self.rows - EDGE_ROWS
            while held and (stop := held[0].start + held[0].rows) <= safe:
                if self._strays and self._strays[0].row < stop and not part.findings.is_urgent:
                    with suppress(PlacedError):
                        deque(islice(added, _PARTS_SEARCHED), 0)
                released = stop
                self._check(range(released), range(self.rows))
                yield held.popleft()
        kept = self.settle(job, released)
        yield from filter(None, (rows_within(block, kept) for block in held))

    def placed(self, error: PlacedError) -> PlacedError:
        """The error with its true line, unless a bad cell came before it."""
        totals = {edge.row for edge in self._first if summary_label(edge)}
        if strays := [stray for stray in self._strays if stray.row not in totals]:
            return refusal(strays)
        # An error that names its file has its true line already.
        return error if error.place.file else error.within(self.name, self.lines)

    def settle(self, job: Job, released: int = 0) -> range:
        """End the input: say which rows are data, and tell the user what was passed over."""
        first, last = self._first, list(self._last)
        found = kept_rows(first, last, self._sums, self.rows) if first else range(self.rows)
        kept = self.kept = range(0 if released else found.start, max(found.stop, released))
        self._check(kept, kept)
        edges = {edge.row: edge for edge in (*first, *last)}
        labels = [summary_label(edge) for edge in edges.values()]
        for edge, label in zip(edges.values(), labels, strict=True):
            place, listed = Place(edge.line, file=self.name), [(edge.line, edge.text)]
            if edge.row not in kept:
                self.passed = self.passed.joined(Passed(listed, 1, edge.line, listed), 0)
            elif edge.row not in found:
                job.warn(f"{place}: the row sums up the others, but was passed on as data already")
            elif label and is_grand_total(edge, self._sums, self.rows):
                raise self._subtotal_error(
                    edge.row, f"{quoted(label)} is half the sum of the other rows"
                )
            elif label and labels.count(label) == 1 and edge.row in (kept.start, kept.stop - 1):
                job.warn(
                    f"{place}: the row is labelled {quoted(label)} but is not the sum or the mean "
                    "of the others, so it is kept as data"
                )
        self._announce(job)
        return kept

    def _announce(self, job: Job) -> None:
        listed, total, last_line, with_numbers = self.passed
        if with_numbers:
            lines = ", ".join(f"line {n} ({quoted(text, 30)})" for n, text in with_numbers[:3])
            more = " and more lines" if with_numbers[3:] else ""
            job.warn(f"{self.name}: passed over {lines}{more}, as a comment, setting or summary")
        if others := [entry for entry in listed if entry not in with_numbers[:3]]:
            line, text = others[0]
            count = total - len(listed) + len(others) - 1
            more = f" and {counted(count, 'more line')}, to line {last_line}" if count else ""
            job.say(f"{self.name}: passed over line {line} ({quoted(text, 40)}){more}")
        for warning in self._warnings:
            job.warn(f"{self.name}: {warning}")

    def _subtotal_error(self, row: int, evidence: str) -> PlacedError:
        return PlacedError(
            self._place_of_row(row),
            f"{evidence}, so the table has subtotals.\nRemove them, as they are no observations.",
        )

    def _moved(self, place: Place) -> Place:
        return place.within(self.name, self.lines)

    def _waits_for_first(self, size: int, job: Job) -> bool:
        """Whether `size` bytes of rows are still held, as the first may prove their total."""
        if size < _ALWAYS_HELD_BYTES:
            return True
        return size < job.memory // 4 and may_be_total(self._first[0], self._sums)

    def _check(self, data: range, named: range) -> None:
        """Refuse bad cells in the rows `data`, naming all those in the rows `named`."""
        if any(stray.row in data for stray in self._strays):
            raise refusal([stray for stray in self._strays if stray.row in named])
        for row, label in self._subtotals.proven():
            if row in data:
                raise self._subtotal_error(row, f"{quoted(label)} sums the rows before it")
        self.gap = self.gap or next((place for row, place in self._gaps if row in data), None)


def rows_within(block: Block, kept: range) -> Block | None:
    """The rows of `block` whose places are `kept`."""
    start, stop = max(kept.start - block.start, 0), min(kept.stop - block.start, block.rows)
    if stop - start == block.rows:
        return block
    return block.runs([start, stop])[0] if start < stop else None
