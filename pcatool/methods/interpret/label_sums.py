"""The sums that relate a label to the scores, gathered a block at a time.

Scatters are merged by the pairwise formula of Chan, Golub and LeVeque (1983), which does not
cancel.

Tests: tests/methods/interpret/test_association.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.labels import TextLabels
from pcatool.data.values import Array
from pcatool.preparing.levels import MOST_LEVELS, LevelSums, merge_level_sums, sums_by_level
from pcatool.reading.scan.numbers import (
    MISSING,
    PERCENT,
    TEXT,
    NumberStyle,
    label_numbers,
    read_cell,
)

_PROBE = 16  # cells that are read first, as they show most text for what it is


class Sums(NamedTuple):
    """Sums over some rows, as views of one flat array of shape (3 + 2k,): see `row_terms`."""

    rows: Array
    weight: Array
    squared_weights: Array
    scores: Array  # weighted, for each component
    squares: Array

    @staticmethod
    def of(flat: Array) -> Sums:
        counts, scores, squares = np.split(flat, [3, (flat.shape[-1] + 3) // 2], axis=-1)
        return Sums(counts[..., :1], counts[..., 1:2], counts[..., 2:], scores, squares)

    @property
    def means(self) -> Array:
        return np.asarray(self.scores / self.weight)

    @property
    def scatter(self) -> Array:
        """Each component's sum of squared deviations from its mean."""
        return np.asarray(self.squares - self.scores * self.means)

    @property
    def effective_rows(self) -> float:
        """Kish's (Σw)² / Σw²: so many rows of equal weight give as precise a mean."""
        return float(self.weight[0] ** 2 / self.squared_weights[0])


class Numbers(NamedTuple):
    """Sums over the rows whose label is a number. The label's own are about its mean."""

    flat: Array
    mean: float
    scatter: float
    products: Array  # with each component
    are_whole: bool


class LabelSums(NamedTuple):
    levels: LevelSums
    numbers: Numbers | None  # None once a cell is no number


def row_terms(scores: Array, weights: Array | None, are_counts: bool) -> Array:
    """What each row adds to `Sums`. A count stands for so many rows of weight 1."""
    each = np.ones(len(scores)) if weights is None else weights
    weighted = scores * each[:, None]
    rows, squares = (each, each) if are_counts else (each > 0, each**2)
    return np.column_stack([rows, each, squares, weighted, weighted * scores])


def label_sums(label: TextLabels, terms: Array, styles: Sequence[NumberStyle]) -> LabelSums:
    """`styles` are the ways in which its numbers may be written, the likeliest first."""
    values = _as_numbers(label, label.cut([0, min(_PROBE, len(terms))])[0].cells(), styles)
    levels = sums_by_level(label, styles[0].na, terms, MOST_LEVELS)
    return LabelSums(levels, None if values is None else _numbers(values, terms))


def _as_numbers(
    label: TextLabels, first_cells: list[bytes], styles: Sequence[NumberStyle]
) -> Array | None:
    if any(read_cell(cell.decode(), styles[0])[1] == TEXT for cell in first_cells):
        return None
    for style in styles:
        values, kinds = label_numbers(label, style)
        if ((kinds <= PERCENT) | (kinds == MISSING)).all():
            return values
    return None


def _numbers(values: Array, terms: Array) -> Numbers:
    """Of a label's `values` x, (n,): its mean, Σ w (x - x̄)², and Σ w (x - x̄) t for scores t."""
    if not (known := ~np.isnan(values) & (terms[:, 0] > 0)).all():
        values, terms = values[known], terms[known]
    each = Sums.of(terms)
    weights = each.weight[:, 0]
    # From the first value, so that equal values have exactly no scatter.
    mean = values[0] + weights @ (values - values[0]) / weights.sum() if len(values) else 0.0
    deviations = values - mean
    return Numbers(
        np.ones(len(terms)) @ terms,
        float(mean),
        float(weights @ deviations**2),
        deviations @ each.scores,
        bool((values == values.round()).all()),
    )


def merge_label_sums(first: LabelSums, second: LabelSums) -> LabelSums:
    levels = merge_level_sums(first.levels, second.levels, MOST_LEVELS)
    if first.numbers is None or second.numbers is None:
        return LabelSums(levels, None)
    return LabelSums(levels, _merge_numbers(first.numbers, second.numbers))


def _merge_numbers(first: Numbers, second: Numbers) -> Numbers:
    one, other = Sums.of(first.flat), Sums.of(second.flat)
    if not (one.rows[0] and other.rows[0]):
        return first if one.rows[0] else second
    share = float(other.weight[0] / (one.weight[0] + other.weight[0]))
    step, both = second.mean - first.mean, float(one.weight[0]) * share
    return Numbers(
        first.flat + second.flat,
        first.mean + step * share,
        first.scatter + second.scatter + both * step * step,
        first.products + second.products + both * step * (other.means - one.means),
        first.are_whole and second.are_whole,
    )
