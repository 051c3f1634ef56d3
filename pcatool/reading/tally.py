"""The running account of one input, which gives its parts their true line numbers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pcatool.blocks import Array, Block
from pcatool.errors import Place, PlacedError, counted, quoted
from pcatool.job import Job
from pcatool.packing import unpacked
from pcatool.reading.source import Part

# Totals are often of figures that were rounded afterwards.
_TOTAL_TOLERANCE = 0.005


class Tally:
    def __init__(self, name: str) -> None:
        self.name = name
        self.lines = 0
        self.gap: Place | None = None
        self.passed: list[tuple[int, str]] = []
        self.sums: Array | None = None
        self.unread: dict[str, None] = {}
        self.last: Part | None = None  # a last row that may be a total

    def blocks(self, parts: Iterator[Part]) -> Iterator[Block]:
        """The rows of `parts`, except a possible total, which `settle` judges."""
        try:
            for part in parts:
                if part.summary:
                    self.last = part
                    continue
                self.add(part)
                if part.block is not None:
                    yield part.block
        except PlacedError as error:
            raise self.placed(error) from None

    def placed(self, error: PlacedError) -> PlacedError:
        # An error that names its file has its true line already.
        return error if error.place.file else error.within(self.name, self.lines)

    def add(self, part: Part) -> None:
        if part.gap and not self.gap:
            self.gap = part.gap.within(self.name, self.lines)
        self.passed += [(self.lines + line, text) for line, text in part.passed]
        if part.sums is not None:
            with np.errstate(over="ignore", invalid="ignore"):
                self.sums = part.sums + (0.0 if self.sums is None else self.sums)
        self.unread.update(dict.fromkeys(part.unread))
        self.lines += part.lines

    def as_part(self) -> Part:
        """All that was added, as one part without its rows."""
        return Part(None, self.lines, self.gap, self.passed, self.sums, unread=list(self.unread))

    def settle(self, job: Job) -> Iterator[Block]:
        """End the input: judge its last row, and tell the user what was passed over."""
        if self.last and self.last.summary:
            line, label, fault = self.last.summary
            if self.last.block and self._is_total(unpacked(self.last.block.values[0])):
                self.add(Part(None, 0, passed=[(line, label), *self.last.passed]))
            elif fault:
                raise self.placed(fault)
            elif self.last.block:
                job.warn(
                    f"{Place(self.lines + line, file=self.name)}: the last row is labelled "
                    f"{quoted(label)} but is not the sum of the others, so it is kept as data"
                )
                self.add(self.last)
                yield self.last.block
        if self.passed:
            line, text = self.passed[0]
            more = f" and {counted(len(self.passed) - 1, 'more line')}" if self.passed[1:] else ""
            ending = f", to line {self.passed[-1][0]}" if more else ""
            job.note(f"{self.name}: passed over line {line} ({quoted(text, 40)}){more}{ending}")
        for column in self.unread:
            job.warn(f"{self.name}: {column} is not in the first lines, so it is left out")

    def _is_total(self, row: Array) -> bool:
        given = ~np.isnan(row)
        if self.sums is None or not given.any():
            return False
        totals, sums = row[given].astype(np.float64), self.sums[given]
        # A spreadsheet's total row often averages its rates, or leaves a year as it is.
        rounding = np.where(totals % 1 == 0, 0.5, 0.05) * (abs(sums) > 5)
        matches = abs(totals - sums) <= _TOTAL_TOLERANCE * abs(sums) + rounding + 1e-9
        return 2 * int(matches.sum()) > len(matches)
