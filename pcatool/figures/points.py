"""The rows that figures show: all of a small table, else a seeded sample and the oddest rows."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

import numpy as np

from pcatool.blocks import Array, Block, label_texts, stack_blocks, to_dense
from pcatool.errors import UsageError
from pcatool.methods.fit import Fit
from pcatool.methods.outliers import Judge, measurer
from pcatool.reading.columns import ColumnLists
from pcatool.reading.numbers import MISSING, PERCENT, NumberStyle, read_cell
from pcatool.reading.source import Schema
from pcatool.store.sample import drawn_rows

SAMPLE_ROWS = 20_000
# Many more would show as a false ring around the sample.
ODDEST_ROWS = 20
MOST_GROUPS = 12
_FACTS = ("number", "is_drawn", "oddness", "t2", "q", "worst", "shade", "x", "y", "row_sum")


class Colouring(NamedTuple):
    title: str
    groups: list[str] | None = None
    numbers: Array | None = None


class Points(NamedTuple):
    scores: Array  # on the chosen axes
    facts: dict[str, Array]
    labels: list[list[str]]  # one list a label column
    names: list[str]
    colouring: Colouring | None
    flagged: int  # outliers among all the rows
    caption: str


def gather_points(fit: Fit, axes: list[int], color: str | None) -> Points:
    prepared, heading = fit.prepared, fit.prepared.table.heading
    column = None if color is None else _color_column(color, [*heading.labels, *heading.features])
    feature = (
        column - len(heading.labels)
        if column is not None and column >= len(heading.labels)
        else None
    )
    share = SAMPLE_ROWS / prepared.rows
    steps, score, limits = prepared.preparation.steps, fit.score, fit.limits
    deviations = np.sqrt(np.where(fit.variances > 0, fit.variances, np.inf))[axes]
    judges = (measurer(fit.model), Judge(fit.model, limits)) if fit.model and limits else None

    def pick(block: Block) -> tuple[Block, int]:
        facts: dict[str, Array] = dict.fromkeys(_FACTS, np.zeros(block.rows))
        scores = score(block)[:, axes]
        if judges and limits:
            facts["t2"], facts["q"] = judges[0](steps.apply(block.values))
            facts["oddness"] = np.maximum(facts["t2"] / limits.t2, facts["q"] / limits.q)
        else:
            facts["oddness"] = np.square(scores / deviations).sum(axis=1)
        facts["number"] = np.arange(block.rows) + block.start + 1.0
        facts["is_drawn"] = drawn_rows(block, share, 0)
        keep = facts["is_drawn"].copy()
        oddest = _largest(facts["oddness"], ODDEST_ROWS)
        keep[oddest] = True
        if judges:
            facts["worst"] = np.zeros(block.rows)
            facts["worst"][oddest] = judges[1](block.values[oddest]).worst
        if feature is not None:
            facts["shade"] = to_dense(block.values[:, [feature]])[:, 0]
        if block.values.shape[1] > 1:
            facts["x"], facts["y"] = to_dense(block.values[:, :2]).T
        if steps.row_total:
            facts["row_sum"] = steps.row_sums(block.values)
        values = np.column_stack([*(facts[name][keep] for name in _FACTS), scores[keep]])
        labels = Block(keep, block.labels).where(keep).labels
        return Block(values, labels), int((facts["oddness"] > 1).sum())

    blocks, flagged = zip(*prepared.table.store.map(pick), strict=True)
    found = stack_blocks(blocks)
    keep = found.values[:, _FACTS.index("is_drawn")] > 0
    keep[_largest(found.values[:, _FACTS.index("oddness")], ODDEST_ROWS)] = True
    found = found.where(keep)
    facts = dict(zip(_FACTS, found.values.T, strict=False))
    labels = [label_texts(cells) for cells in found.labels]
    if feature is not None:
        colouring: Colouring | None = _by_numbers(heading.features[feature], facts["shade"])
    else:
        colouring = _by_label(list(heading.labels), labels, column)
    caption = f"a sample of {found.rows:,} of the {prepared.rows:,} rows, with the oddest"
    return Points(
        found.values[:, len(_FACTS) :],
        facts,
        labels,
        _row_names(labels, facts["number"]),
        colouring,
        sum(flagged),
        caption if share < 1 else "",
    )


def _largest(values: Array, count: int) -> Array:
    return (
        np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    )


def _color_column(color: str, names: list[str]) -> int:
    lists = ColumnLists(Schema(names, np.empty(0), True, {}))
    found = lists.positions([f"x{color}" if f"x{color}" in names else color], "--color")
    if len(found) > 1:
        raise UsageError("--color is one column")
    return found[0]


def _row_names(labels: list[list[str]], numbers: Array) -> list[str]:
    naming = max(labels, key=lambda column: len(set(column)), default=[])
    if 2 * len(set(naming)) > len(numbers):
        return naming
    return [f"row {number:.0f}" for number in numbers.tolist()]


def _by_numbers(title: str, numbers: Array) -> Colouring:
    distinct = set(numbers[~np.isnan(numbers)].tolist())
    if (
        len(distinct) <= 6
        and 2 * len(distinct) < len(numbers)
        and all(x % 1 == 0 for x in distinct)
    ):
        return Colouring(title, [f"{number:g}" for number in numbers.tolist()])
    return Colouring(title, numbers=numbers)


def _by_label(titles: list[str], labels: list[list[str]], chosen: int | None) -> Colouring | None:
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
