"""The levels of label columns, and the weight of the rows that have each."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal

import numpy as np

from pcatool.data.block import Block
from pcatool.data.labels import Labels
from pcatool.data.table import Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, listed, quoted
from pcatool.reading.scan.numbers import MISSING_LEVELS

_MOST_AUTO_LEVELS, _MOST_LEVELS = 20, 1000
# As a float is written. 01 and 1E5 may be codes, and 1.000 a thousand.
_FLOAT = re.compile(r"-?(0|[1-9]\d{0,20})([.,](?!\d{3}$)\d+)?([eE]\+\d\d)?")
_Levels = dict[int, dict[str, float] | None]  # by label; None once it is no category


def levels_of(column: Labels, na: Sequence[str]) -> tuple[list[str], Array]:
    """Its distinct cells, with every mark for missing as an empty one, and each row's of them."""
    cells, codes = column.as_text().coded()
    marks = MISSING_LEVELS.union(token.lower() for token in na)
    texts = [cell.decode().strip() for cell in cells]
    return ["" if text.lower() in marks else text for text in texts], codes


def plainly(level: str) -> str:
    """The one spelling of a whole number or a boolean, which each format writes its own way."""
    if level.lower() in ("true", "false"):
        return level.lower()
    if _FLOAT.fullmatch(level) and (number := Decimal(level.replace(",", "."))) == int(number):
        return str(int(number))
    return level


def weigh_levels(
    table: Table, named: Sequence[int], others: Sequence[int]
) -> dict[int, dict[str, float]]:
    """For the `named` labels, and for those `others` that are text with a few repeated values."""
    heading = table.heading
    limits = dict.fromkeys(others, _MOST_AUTO_LEVELS + 1) | dict.fromkeys(named, _MOST_LEVELS)

    def weigh(block: Block) -> tuple[int, _Levels]:
        found: _Levels = {}
        for label, limit in limits.items():
            if label not in named and block.labels[label].is_number:
                found[label] = None
                continue
            levels, codes = levels_of(block.labels[label], heading.na)
            weights = np.bincount(codes, block.weights, len(levels)).tolist()
            found[label] = _summed(zip(levels, weights, strict=True), limit)
        return block.rows, found

    def merge(first: tuple[int, _Levels], second: tuple[int, _Levels]) -> tuple[int, _Levels]:
        found: _Levels = dict.fromkeys(limits)
        for label, limit in limits.items():
            if (ours := first[1][label]) is not None and (theirs := second[1][label]) is not None:
                found[label] = _summed([*ours.items(), *theirs.items()], limit)
        return first[0] + second[0], found

    rows, found = table.store.fold(weigh, merge)
    chosen = {}
    for label, levels in sorted(found.items()):
        name, count = quoted(heading.labels[label]), len(set(levels or ()) - {""})
        if label in named and levels is None:
            raise PcaError(
                f"{name} has over {_MOST_LEVELS:,} levels, too many for a category.\n"
                "If it names the rows, carry it with -l; else merge its rare levels."
            )
        if levels and (label in named or 2 <= count <= min(_MOST_AUTO_LEVELS, 2 * rows / 3)):
            chosen[label] = levels
            spellings = Counter(map(str.casefold, levels))
            if alike := [level for level in levels if spellings[level.casefold()] > 1]:
                table.store.job.warn_once(
                    f"{name}: {listed(alike)} differ only in letter case, but are separate levels"
                )
    return chosen


def _summed(weights: Iterable[tuple[str, float]], limit: int) -> dict[str, float] | None:
    """A level goes by its shortest spelling, whatever the order of the rows."""
    sums: dict[str, tuple[str, float]] = {}
    for level, weight in weights:
        name, total = sums.get(key := plainly(level), (level, 0))
        sums[key] = min(name, level, key=lambda text: (len(text), text)), total + weight
        if len(sums) > limit:
            return None
    return dict(sums.values())
