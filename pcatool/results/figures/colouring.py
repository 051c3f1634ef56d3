"""What colours the points: groups, or a scale of numbers."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import UsageError
from pcatool.reading.columns import ColumnLists
from pcatool.reading.scan.numbers import MISSING, PERCENT, NumberStyle, read_cell

MOST_GROUPS = 12


class Colouring(NamedTuple):
    title: str
    groups: list[str] | None = None
    numbers: Array | None = None


def color_column(color: str, names: list[str]) -> int:
    # A file without a header has x3 for its third column, wherever `names` lists that.
    is_position = color.isdecimal() and color not in names and f"x{color}" in names
    found = ColumnLists(names).positions([f"x{color}" if is_position else color], "--color")
    if len(found) > 1:
        raise UsageError("--color is one column")
    return found[0]


def by_numbers(title: str, numbers: Array) -> Colouring:
    distinct = set(numbers[~np.isnan(numbers)].tolist())
    if (
        len(distinct) <= 6
        and 2 * len(distinct) < len(numbers)
        and all(x % 1 == 0 for x in distinct)
    ):
        return Colouring(title, [f"{number:g}" for number in numbers.tolist()])
    return Colouring(title, numbers=numbers)


def by_label(titles: list[str], labels: list[list[str]], chosen: int | None) -> Colouring | None:
    """With none chosen, the first label that sorts the rows into a few groups."""
    if chosen is None:
        counts = [len(set(column)) for column in labels]
        fitting = [i for i, n in enumerate(counts) if 1 < n <= min(MOST_GROUPS, len(labels[i]) / 2)]
        return Colouring(titles[fitting[0]], labels[fitting[0]]) if fitting else None
    cells, counted = labels[chosen], Counter(labels[chosen])
    if len(counted) <= MOST_GROUPS:
        return Colouring(titles[chosen], cells)
    for decimal in ".,":
        read = {cell: read_cell(cell, NumberStyle(decimal)) for cell in counted}
        if all(kind <= PERCENT or kind == MISSING for _, kind in read.values()):
            return Colouring(titles[chosen], numbers=np.array([read[cell][0] for cell in cells]))
    common = {cell for cell, _ in counted.most_common(MOST_GROUPS - 1)}
    return Colouring(titles[chosen], [cell if cell in common else "(others)" for cell in cells])
