"""The running account of one input, which gives its parts their true line numbers."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from pcatool.data.block import Block
from pcatool.data.packing import unpacked
from pcatool.data.values import Array
from pcatool.errors import Place, PlacedError, counted, quoted
from pcatool.reading.source import Part
from pcatool.reading.text import prose
from pcatool.system.job import Job

# Totals are often of figures that were rounded afterwards.
_TOTAL_TOLERANCE = 0.005
_EXACT_TOLERANCE = 1e-6
_MEAN_PLACES = 9


class Tally:
    def __init__(self, name: str) -> None:
        self.name = name
        self.lines = 0
        self.gap: Place | None = None
        self.passed: list[tuple[int, str]] = []
        self.sums: Array | None = None
        self.unread: dict[str, None] = {}
        self.ending: list[Part] = []  # from the first row on that may be a summary

    def blocks(self, parts: Iterator[Part]) -> Iterator[Block]:
        """The rows of `parts`, except possible summaries, which `settle` judges."""
        try:
            for part in parts:
                if part.summary or self.ending:
                    self.ending.append(part)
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
        """End the input: judge its last rows, and tell the user what was passed over."""
        is_past_data = False
        for part in self.ending:
            if not (summary := part.summary):
                self.add(part)
                continue
            # Medians and deviations cannot be checked, but they follow a total or a mean.
            is_past_data = is_past_data or self._sums_up(part, summary.label)
            if is_past_data:
                self.add(Part(None, part.lines, passed=[(summary.line, summary.text)]))
                continue
            if summary.fault:
                raise self.placed(summary.fault)
            if summary.label:
                job.warn(
                    f"{Place(self.lines + summary.line, file=self.name)}: the row is labelled "
                    f"{quoted(summary.label)} but is not the sum or the mean of those above, "
                    "so it is kept as data"
                )
            self.add(part)
            if part.block:
                yield part.block
        if self.passed:
            line, text = self.passed[0]
            more = f" and {counted(len(self.passed) - 1, 'more line')}" if self.passed[1:] else ""
            ending = f", to line {self.passed[-1][0]}" if more else ""
            job.note(f"{self.name}: passed over line {line} ({quoted(text, 40)}){more}{ending}")
        for column in self.unread:
            job.warn(f"{self.name}: {column} is not in the first lines, so it is left out")

    def _sums_up(self, part: Part, label: str) -> bool:
        if (
            self.sums is None
            or part.block is None
            or part.block.values.shape[1] != self.sums.shape[1]
        ):
            return False
        row = unpacked(part.block.dense[0]).astype(np.float64)
        given = ~np.isnan(row)
        row, (sums, counts) = row[given], self.sums[:, given]
        if not label:
            is_telling = np.count_nonzero(row) > 1 and counts.min() > 2
            return bool(is_telling and np.allclose(row, sums, _EXACT_TOLERANCE, 0))
        if prose.names_a_mean(label):
            return _is_mean(row, sums / np.maximum(counts, 1))
        return _is_total(row, sums)


def _is_mean(row: Array, means: Array) -> bool:
    """Any row is near the mean, so it must be that in every digit shown."""
    steps = 10.0 ** -np.arange(_MEAN_PLACES)[:, None]
    multiples = row / steps
    is_shown = abs(multiples - multiples.round()) < _EXACT_TOLERANCE
    slack = (steps * is_shown).max(axis=0) * 0.501 + _EXACT_TOLERANCE * abs(means)
    return bool(len(row) and (abs(row - means) <= slack).all())


def _is_total(row: Array, sums: Array) -> bool:
    # A spreadsheet's total row often averages its rates, or leaves a year as it is.
    rounding = np.where(row % 1 == 0, 0.5, 0.05) * (abs(sums) > 5)
    matches = abs(row - sums) <= _TOTAL_TOLERANCE * abs(sums) + rounding + 1e-9
    return 2 * int(matches.sum()) > len(matches)
