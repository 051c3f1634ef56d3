"""What colours and shapes the points: a column's groups, or a scale of its numbers or dates."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcatool.data.dates import EPOCH, date_readings
from pcatool.data.labels import naturally
from pcatool.data.values import Array
from pcatool.preparing.levels import level_names
from pcatool.reading.scan.numbers import (
    MISSING,
    MISSING_LEVELS,
    PERCENT,
    NumberStyle,
    read_cell,
)
from pcatool.results.figures.abridging import abridged
from pcatool.results.figures.chart import GREY, PALETTE, SHAPES, SLATE, dot_opacity, dot_size

_FEW_GROUPS, _FEW_VALUES = 12, 6
_WIDTH, _MANY_NAMES = 28, 5000


class LegendGroup(NamedTuple):
    name: str
    color: str
    shape: str
    size: float
    opacity: float
    is_real: bool  # not the rows without a value, or those of all the smaller groups


class Grouping(NamedTuple):
    title: str
    groups: list[LegendGroup]
    codes: Array  # each point's group
    column: Column


class Scale(NamedTuple):
    title: str
    numbers: Array  # NaN where there is none
    ticks: Sequence[tuple[float, str]] | None
    column: Column


class Column:
    """A label's cells or a feature's values, for the gathered points."""

    def __init__(self, title: str, cells: list[str] | Array) -> None:
        self.title, self.cells = abridged([title], _WIDTH)[0], cells

    @cached_property
    def texts(self) -> list[str]:
        if isinstance(self.cells, list):
            return self.cells
        return [f"{number:.12g}" for number in self.cells.tolist()]

    @cached_property
    def levels(self) -> list[str]:
        """Each point's level; the empty one is for missing cells."""
        # Names are no levels, and comparing all their spellings would be slow.
        if 2 * len(set(self.texts)) > len(self.texts) > _MANY_NAMES:
            stripped = map(str.strip, self.texts)
            return ["" if text.lower() in MISSING_LEVELS else text for text in stripped]
        return list(map(level_names(self.texts).__getitem__, self.texts))

    @cached_property
    def counts(self) -> Counter[str]:
        return Counter(self.levels)

    @property
    def tells_rows_apart(self) -> bool:
        return 2 * len(self.counts) > len(self.cells)

    @cached_property
    def days(self) -> Array | None:
        if not isinstance(self.cells, list):
            return None
        days = days_of([cell for cell in self.counts if cell])
        return np.array([days.get(cell, np.nan) for cell in self.levels]) if days else None

    @cached_property
    def numbers(self) -> Array | None:
        if not isinstance(self.cells, list):
            return self.cells
        for style in (NumberStyle("."), NumberStyle(",")):
            read = {}
            for cell in self.counts:
                read[cell], kind = read_cell(cell, style)
                if kind > PERCENT and kind != MISSING:
                    break
            else:
                numbers = np.array([read[cell] for cell in self.levels])
                return None if np.isnan(numbers).all() else numbers
        return None

    @property
    def is_measured(self) -> bool:
        """Whether it has numbers that are not whole, as no name or code does."""
        return self.numbers is not None and bool((self.numbers % 1 > 0).any())

    @cached_property
    def colouring(self) -> Grouping | Scale:
        if self.days is not None:
            return Scale(self.title, self.days, date_ticks(self.days), self)
        if self.numbers is None or self._are_codes(self.numbers):
            return self.grouping
        return Scale(self.title, self.numbers, None, self)

    def _are_codes(self, numbers: Array) -> bool:
        """Whether the numbers stand for groups, as those of classes and clusters do."""
        distinct = np.unique(numbers[~np.isnan(numbers)])
        is_label = isinstance(self.cells, list)
        if is_label and not any(map(str.isdecimal, "".join(self.counts))):  # TRUE and FALSE
            return True
        if self.is_measured or 2 * len(distinct) > len(numbers):
            return False
        if not is_label:
            return len(distinct) <= _FEW_VALUES
        are_counted = distinct[0] in (0, 1) and distinct[-1] - distinct[0] == len(distinct) - 1
        return len(distinct) <= (len(PALETTE) if are_counted else _FEW_GROUPS)

    @cached_property
    def grouping(self) -> Grouping:
        """No real group is grey: that is for rows without a value, and for groups past the most."""
        present = Counter({cell: n for cell, n in self.counts.items() if cell})
        own = sorted((cell for cell, _ in present.most_common(len(PALETTE))), key=naturally)
        looks = list(zip(abridged(own, _WIDTH), PALETTE, strict=False))
        code_of = {cell: code for code, cell in enumerate(own)}
        if others := present.keys() - code_of.keys():
            code_of |= dict.fromkeys(others, len(looks))
            looks.append((f"({len(others):,} more)", GREY))
        if len(present) < len(self.counts):
            looks.append(("(missing)", SLATE))
        codes = np.array([code_of.get(cell, len(looks) - 1) for cell in self.levels])
        shapes, groups = list(SHAPES), []
        for code, (look, count) in enumerate(zip(looks, np.bincount(codes), strict=True)):
            # A rare group among many points would vanish at their size.
            crowd = min(len(codes), 40 * int(count))
            shape = shapes[code % len(shapes)]
            groups.append(
                LegendGroup(*look, shape, dot_size(crowd), dot_opacity(crowd), code < len(own))
            )
        return Grouping(self.title, groups, codes, self)


def usual_column(labels: Sequence[Column]) -> Column | None:
    """The first label with a few groups, else with more, else with dates or measurements."""
    for most in (_FEW_GROUPS, len(PALETTE)):
        for label in labels:
            if 1 < len(label.counts) <= most and not label.tells_rows_apart:
                return label
    for label in labels:
        is_number = label.numbers is not None and (label.is_measured or not label.tells_rows_apart)
        if len(label.counts) > 1 and (is_number or label.days is not None):
            return label
    return None


def days_of(cells: Sequence[str]) -> dict[str, float]:
    """For each of the distinct `cells`, if all are dates of one form."""
    readings = date_readings(cells).values()
    return (
        dict(zip(cells, min(readings, key=_unevenness).tolist(), strict=True)) if readings else {}
    )


def _unevenness(days: Array) -> float:
    """With day and month mistaken for each other, regular dates come in bursts."""
    steps = np.diff(np.unique(days))
    return round(float(steps.std() / steps.mean()), 1) if len(steps) else 0


def date_ticks(days: Array) -> list[tuple[float, str]]:
    first, last = np.nanmin(days), np.nanmax(days)
    is_short = 0 < last - first < 4 and bool((days % 1 > 0).any())
    ticks = np.linspace(first, last, 5)
    if not is_short:
        ticks = np.clip(np.floor(ticks), first, last)
    form = "%Y-%m-%d %H:%M" if is_short else "%Y-%m-%d"
    return [(day, f"{EPOCH + timedelta(day):{form}}") for day in np.unique(ticks).tolist()]
