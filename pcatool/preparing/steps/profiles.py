"""Rows as profiles, x / Σ x, weighted by Σ x: the encoding of correspondence analysis.

The mean profile c is then the columns' masses. Each column is divided by √c, so that distances
between rows are χ² distances (Greenacre 2017, chapter 4).

Tests: tests/methods/test_correspondence.py.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.data.block import WEIGHT, Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, row_sums
from pcatool.errors import PcaError, RowFault, listed, quoted
from pcatool.options import Option, OptionValues
from pcatool.preparing.premises import counts, no_negative_cells
from pcatool.preparing.row_sizes import SIZE, RowNormalising
from pcatool.preparing.step import Preparation
from pcatool.preparing.steps.categorical import CATEGORICAL
from pcatool.reading.columns.selection import RequiredLabels

# No command takes it: `ca` sets it.
PROFILES = Option("--profiles", "", "", False)
_COUNTS_ONLY = no_negative_cells("ca")._replace(
    remedy="Give the counts themselves, or drop the column with -x; `reduce` takes any numbers."
)
_LEAST_PARTS = 2  # a total has so many parts or more


def _is_of_one_kind(state: Preparation) -> str | None:
    categories = [category for step in state.steps for category in step.encoded_categories()]
    features = state.table.columns.features
    numbers = features[: len(features) - sum(len(category.levels) for category in categories)]
    if categories and len(numbers):
        return (
            f"ca takes counts or categories, but has the numbers in {listed(numbers)} beside "
            "categories.\nMake them labels with -l, or categories too; "
            "`reduce --categorical` analyses both kinds together."
        )
    if len(categories) == 1:
        return (
            f"{quoted(categories[0].name)} is the only category, so it has nothing to correspond "
            "with.\nName two or more with --categorical."
        )
    if len(features) < 2:
        return "ca needs two or more columns of counts.\nFor words, give --categorical auto."
    return None


def _has_no_empty_column(state: Preparation) -> str | None:
    if state.categories or not (empty := np.flatnonzero(state.moments.size == 0).tolist()):
        return None
    names = listed([state.table.columns.features[at] for at in empty])
    return (
        f"{names}: every count is 0, and an empty column has no profile.\n"
        "Drop it with -x, or all such columns with --min-rows 1."
    )


def _has_no_total_row(state: Preparation) -> str | None:
    """A row of totals would halve every mass. It is told by holding half of each column."""
    moments = state.moments
    if moments.rows > _LEAST_PARTS and np.allclose(2 * moments.high, moments.mean * moments.weight):
        is_total = state.table.store.fold(
            lambda block: bool((block.dense == moments.high).all(axis=1).any()), max
        )
        if is_total:
            return "one row is the total of the others, so it counts them twice.\nRemove it."
    return None


class Profiles(RowNormalising):
    name = "profiles"
    options = ()

    premises = (_is_of_one_kind, _has_no_empty_column, _has_no_total_row)
    file_premises = (counts("ca"),)
    is_costly = True

    mean_total: float  # of the fitted rows, so that their weights have the mean 1
    of_indicators: bool

    @classmethod
    def is_asked(cls, given: OptionValues) -> bool:
        return bool(given[PROFILES])

    @classmethod
    def required_labels(cls, given: OptionValues) -> RequiredLabels:
        return RequiredLabels(are_counts=CATEGORICAL not in given)

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        step = cls(float(abs(state.moments.mean).sum()), bool(state.categories))
        state = state.then(step).stored()
        moments, features = state.moments, state.table.columns.features
        # A column of totals is a half of every profile.
        is_total = np.isclose(moments.mean, 0.5) & np.isclose(moments.size, 0.5, rtol=1e-9, atol=0)
        if len(features) > _LEAST_PARTS and not step.of_indicators and is_total.any():
            raise PcaError(
                f"{quoted(features[int(is_total.argmax())])} is the total of the other columns, "
                "so it counts them twice.\nDrop it with -x."
            )
        return replace(state, scale_rule=lambda moments: np.sqrt(moments.mean.clip(0)))

    @property
    def description(self) -> str:
        return "rows as profiles, weighted by their totals"

    def lost_dimensions(self, before: int) -> int:
        """A profile sums to 1, as indicators do already."""
        return max(before, 1)

    def sizes(self, block: Block, columns: Columns) -> Array:
        # A gap's estimated share of a level may be below 0.
        if not self.of_indicators:
            _COUNTS_ONLY.check(block, columns)
        totals = row_sums(block.values)
        if (is_empty := totals == 0).any():
            raise RowFault(
                block.positions[is_empty][0],
                "",
                "every count is 0, and an empty row has no profile.\n"
                "Remove it, or all such rows with --min-features 1.",
            )
        return totals

    def apply(self, block: Block, columns: Columns) -> Block:
        block = super().apply(block, columns)
        masses = block.weights_or_ones * block.per_row[SIZE] / self.mean_total
        return block.with_per_row(WEIGHT, masses)

    def can_undo(self, has_input: bool) -> bool:
        """The likeliest level does not depend on the row's total."""
        return has_input or self.of_indicators


STEP = Profiles
