"""The rows that figures show: all of a small table, else a seeded sample and the oddest rows."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from pcatool.data.block import POSITION, SUPPLEMENTARY, WEIGHT, Block, drawn_rows, stack_blocks
from pcatool.data.table import Columns
from pcatool.data.values import Array, Values, to_dense
from pcatool.methods.base import Fit
from pcatool.methods.outliers.detector import Detector, detector_for_new_rows
from pcatool.methods.outliers.robust_fit import LEFT_OUT
from pcatool.methods.outliers.tables import score_block
from pcatool.preparing.recipe import Recipe
from pcatool.preparing.scaling_rules import FREQUENCIES
from pcatool.results.figures.chart import largest
from pcatool.results.figures.colouring import Column

# Many more would show as a false ring around the sample.
_ODDEST_ROWS = 20
ODDEST_OUTLIERS = 50  # for the page to list
_SUSPECT = 0.99  # of a limit
STRETCHES = 1000  # of a long line: about one for each pixel


class Category(NamedTuple):
    title: str
    features: list[int]
    levels: list[str]
    centres: Array  # of its features; only a row that has the level lies above one

    def codes(self, values: Values) -> Array:
        """Each row's level, or -1 for one that the fit did not see."""
        excess = to_dense(values[:, self.features]) - self.centres
        return np.where(excess.max(axis=1) > 1e-9, excess.argmax(axis=1), -1)

    def texts(self, codes: Array) -> list[str]:
        return [self.levels[code] if code >= 0 else "" for code in codes.astype(int).tolist()]


def categories_of(recipe: Recipe) -> list[Category]:
    """They went in as labels, and came out as the last features."""
    stop, found = len(recipe.scaling.center), list[Category]()
    for title, _, levels in reversed(recipe.categories):
        features = list(range(stop - len(levels), stop))
        names = [level or "NA" for level in levels]
        found.insert(0, Category(title, features, names, recipe.scaling.center[features]))
        stop -= len(levels)
    return found


@dataclass(frozen=True)
class Wanted:
    most_rows: ClassVar[int] = 20_000
    components: Sequence[int]
    signs: Array
    features: Sequence[int]
    categories: Sequence[Category]
    detector: Detector | None


def _as_shown(columns: Columns, label: str, cells: list[str]) -> list[str]:
    """By a survey's value labels. An amount with a few, such as "90 or older", stays an amount."""
    if label not in columns.value_labels:
        return cells
    shown = {cell: columns.shown_level(label, cell) for cell in set(cells)}
    unlabelled = sum(bool(cell) and cell == text for cell, text in shown.items())
    return [shown[cell] for cell in cells] if 2 * unlabelled < len(shown) else cells


class Points:
    def __init__(
        self, fit: Fit, wanted: Wanted, found: Block, flagged: Array, caption: str
    ) -> None:
        """`flagged` has the position and the worst feature of each outlier, drawn or not."""
        table_columns = fit.prepared.table.columns
        columns = iter(np.ascontiguousarray(found.dense.T))  # in the order that `_picker` gave
        self.scores: list[Array] = [next(columns) for _ in wanted.components]
        names = table_columns.shown_features
        self.features = {at: Column(names[at], next(columns)) for at in wanted.features}
        self.levels: list[Array] = list(columns)  # each category's codes
        self.labels = [
            Column(title or "row name", _as_shown(table_columns, title, cells.texts()))
            for title, cells in zip(table_columns.labels, found.labels, strict=True)
        ]
        self.labels += [
            Column(category.title, _as_shown(table_columns, category.title, category.texts(codes)))
            for category, codes in zip(wanted.categories, self.levels, strict=True)
        ]
        self.numbers: Array = found.positions + 1
        # is_drawn, weight and oddness; for tested rows, t2, q, their limits and is_outlier too
        self.facts = found.per_row
        self.outliers, self.worst = np.ascontiguousarray(flagged.T)
        self.flagged = len(flagged)
        self.has_frequencies = FREQUENCIES in fit.prepared.given
        self.is_supplementary = found.per_row[SUPPLEMENTARY]
        self.caption = caption

    @cached_property
    def naming(self) -> Column | None:
        """The label that tells most rows apart. Words are better names than numbers."""
        apt = [label for label in self.labels if label.tells_rows_apart]
        return max(apt, key=lambda label: (not label.is_measured, len(label.counts)), default=None)

    def names(self, points: Array) -> list[str]:
        naming = self.naming
        return [
            (naming and naming.texts[point].strip()) or f"row {self.numbers[point]}"
            for point in points.tolist()
        ]


def gather_points(fit: Fit, wanted: Wanted, along: Sequence[int] | None = None) -> Points:
    """With `along`, each stretch's extremes stand in for a sample: of those axes, or T² and Q."""
    rows = fit.prepared.rows
    picked = fit.prepared.table.store.map(_picker(fit, wanted, along))
    blocks, flagged = zip(*picked, strict=True)
    found = stack_blocks(blocks)
    keep = found.per_row["is_drawn"].copy()
    keep[oddest(found.per_row)] = True
    found, caption = found.where(keep), ""
    if along is not None:
        caption = f"The highest and lowest of each short stretch of the {rows:,} rows."
    elif rows > wanted.most_rows:
        caption = f"A sample of {found.rows:,} of the {rows:,} rows, with the oddest."
    return Points(fit, wanted, found, np.concatenate(flagged), caption)


def oddest(facts: Mapping[str, Array]) -> Array:
    """The places of the rows that a sample must not miss, the oddest first.

    A row can be flagged below another's limit, so flagged rows go before all others.
    """
    if "is_outlier" not in facts:
        return largest(facts["oddness"], _ODDEST_ROWS)
    is_flagged, oddness = facts["is_outlier"], facts["oddness"]
    found = largest(np.where(is_flagged, oddness, -1 / (1 + oddness)), ODDEST_OUTLIERS)
    return np.asarray(found[is_flagged[found] | (np.arange(len(found)) < _ODDEST_ROWS)])


def _picker(
    fit: Fit, wanted: Wanted, along: Sequence[int] | None
) -> Callable[[Block], tuple[Block, Array]]:
    """Gives a block's candidates, as scores, features and levels, and its outliers."""
    score, detector, rows = fit.scorer(), wanted.detector, fit.prepared.rows
    share, components = wanted.most_rows / rows, list(wanted.components)
    of_new = detector and detector_for_new_rows(detector.model, detector.limits.alpha)

    def pick(block: Block) -> tuple[Block, Array]:
        scores, flagged = score(block), np.empty((0, 2), np.intp)
        if detector and of_new:
            facts, flagged = _outlier_facts(detector, of_new, block)
            oddness = np.maximum(facts["t2"] / facts["t2_limit"], facts["q"] / facts["q_limit"])
        else:
            oddness, facts = np.hypot.reduce(abs(scores[:, components[:2]]), axis=1), {}
        if along is None:
            is_drawn = drawn_rows(block, share, 0)
        else:
            lines = [scores[:, components[axis]] for axis in along] or [facts["t2"], facts["q"]]
            is_drawn = _are_extremes(lines, block.positions // (rows // STRETCHES + 1))
        facts |= {"is_drawn": is_drawn, "oddness": oddness, POSITION: block.positions}
        facts[WEIGHT] = block.weights_or_ones
        facts[SUPPLEMENTARY] = block.per_row.get(SUPPLEMENTARY, np.zeros(block.rows, bool))
        keep = is_drawn.copy()
        keep[oddest(facts)] = True
        kept = block._replace(per_row=facts).where(keep)
        features = to_dense(kept.values[:, list(wanted.features)])
        levels = [category.codes(kept.values) for category in wanted.categories]
        values = np.column_stack([scores[keep][:, components] * wanted.signs, features, *levels])
        return kept.with_values(values), flagged

    return pick


def _outlier_facts(
    detector: Detector, of_new: Detector, block: Block
) -> tuple[dict[str, Array], Array]:
    """Only rows that are near a limit of either detector get the full test, which is slow."""
    _, t2, q, is_suspect = detector.distances.quickly(block.values)
    for limits in (detector.limits, of_new.limits):
        is_suspect = is_suspect | (t2 > _SUSPECT * limits.t2) | (q > _SUSPECT * limits.q)
    is_outlier = np.zeros(block.rows, bool)
    suspects = block._replace(labels=()).where(is_suspect)
    tested = score_block(detector, of_new, suspects)
    is_outlier[is_suspect] = tested.is_outlier
    flagged = np.column_stack([suspects.positions, tested.worst])[tested.is_outlier]
    none = np.zeros(block.rows, bool)
    is_new = block.per_row.get(LEFT_OUT, none) | block.per_row.get(SUPPLEMENTARY, none)
    facts = {"t2": t2, "q": q, "is_outlier": is_outlier}
    facts["t2_limit"] = np.where(is_new, of_new.limits.t2, detector.limits.t2)
    facts["q_limit"] = np.where(is_new, of_new.limits.q, detector.limits.q)
    return facts, flagged.astype(np.intp)


def _are_extremes(lines: Sequence[Array], stretches: Array) -> Array:
    """Whether a row is the lowest or the highest of its stretch, on any of the lines."""
    found = np.zeros(len(stretches), bool)
    starts = np.flatnonzero(np.diff(stretches, prepend=-1)).tolist()
    for start, stop in zip(starts, [*starts[1:], len(stretches)], strict=False):
        for line in lines:
            found[start + line[start:stop].argmin()] = True
            found[start + line[start:stop].argmax()] = True
    return found
