"""The rows that figures show: all of a small table, else a seeded sample and the oddest rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block, stack_blocks
from pcatool.data.store.draw import drawn_rows
from pcatool.data.values import Array, to_dense
from pcatool.methods.fit import Fit
from pcatool.methods.outliers import measurer
from pcatool.methods.pca_fit import PcaFit
from pcatool.results.figures.colouring import Colouring, by_label, by_numbers, color_column

SAMPLE_ROWS = 20_000
# Many more would show as a false ring around the sample.
ODDEST_ROWS = 20
_FACTS = ("number", "is_drawn", "oddness", "t2", "q", "worst", "shade", "x", "y")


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
    column = None if color is None else color_column(color, [*heading.labels, *heading.features])
    labelled = len(heading.labels)
    feature = None if column is None or column < labelled else column - labelled
    share = SAMPLE_ROWS / prepared.rows
    blocks, flagged = zip(
        *prepared.table.store.map(_picker(fit, axes, share, feature)), strict=True
    )
    found = stack_blocks(blocks)
    keep = found.dense[:, _FACTS.index("is_drawn")] > 0
    keep[_largest(found.dense[:, _FACTS.index("oddness")], ODDEST_ROWS)] = True
    found = found.where(keep)
    facts = dict(zip(_FACTS, found.dense.T, strict=False))
    labels = [cells.texts() for cells in found.labels]
    if feature is not None:
        colouring: Colouring | None = by_numbers(heading.features[feature], facts["shade"])
    else:
        colouring = by_label(list(heading.labels), labels, column)
    caption = f"a sample of {found.rows:,} of the {prepared.rows:,} rows, with the oddest"
    return Points(
        found.dense[:, len(_FACTS) :],
        facts,
        labels,
        _row_names(labels, facts["number"]),
        colouring,
        sum(flagged),
        caption if share < 1 else "",
    )


def _picker(
    fit: Fit, axes: list[int], share: float, feature: int | None
) -> Callable[[Block], tuple[Block, int]]:
    """Gives a block's candidates, each as _FACTS and then scores, and its count of outliers."""
    score, judge = fit.scorer(), fit.judge if isinstance(fit, PcaFit) else None
    deviations = np.sqrt(np.where(fit.variances > 0, fit.variances, np.inf))[axes]
    measure = judge and measurer(judge.model)

    def pick(block: Block) -> tuple[Block, int]:
        facts: dict[str, Array] = dict.fromkeys(_FACTS, np.zeros(block.rows))
        scores = score(block)[:, axes]
        if judge and measure:
            limits = judge.limits
            facts["t2"], facts["q"] = measure(block.values)
            facts["oddness"] = np.maximum(facts["t2"] / limits.t2, facts["q"] / limits.q)
        else:
            facts["oddness"] = np.square(scores / deviations).sum(axis=1)
        facts["number"] = block.positions + 1.0
        facts["is_drawn"] = drawn_rows(block, share, 0)
        keep = facts["is_drawn"].copy()
        oddest = _largest(facts["oddness"], ODDEST_ROWS)
        keep[oddest] = True
        if judge:
            facts["worst"] = np.zeros(block.rows)
            facts["worst"][oddest] = judge(block.values[oddest]).worst
        if feature is not None:
            facts["shade"] = to_dense(block.values[:, [feature]])[:, 0]
        if block.values.shape[1] > 1:
            facts["x"], facts["y"] = to_dense(block.values[:, :2]).T
        values = np.column_stack([*(facts[name][keep] for name in _FACTS), scores[keep]])
        labels = Block(keep, block.labels).where(keep).labels
        return Block(values, labels), int((facts["oddness"] > 1).sum())

    return pick


def _largest(values: Array, count: int) -> Array:
    return (
        np.argpartition(values, -count)[-count:] if len(values) > count else np.arange(len(values))
    )


def _row_names(labels: list[list[str]], numbers: Array) -> list[str]:
    naming = max(labels, key=lambda column: len(set(column)), default=[])
    if 2 * len(set(naming)) > len(numbers):
        return naming
    return [f"row {number:.0f}" for number in numbers.tolist()]
