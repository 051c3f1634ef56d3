"""Row weights w, which the blocks carry into every mean, Σ w x / Σ w, and every covariance.

Under --weights only their ratios count, and n is the number of rows. Under --frequencies n is Σ w.

Tests: tests/preparing/test_steps.py, tests/preparing/test_frequencies.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from pcatool.data.block import WEIGHT, Block
from pcatool.data.store import LabelChange
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.errors import PcaError, RowFault, quoted
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.column_lists import labels_named
from pcatool.preparing.levels import numbers_of
from pcatool.preparing.scaling_rules import FREQUENCIES
from pcatool.preparing.step import Preparation, Step
from pcatool.reading.columns.selection import RequiredLabels
from pcatool.reading.formats.typed import typed_labels

WEIGHTS = Option(
    "--weights",
    "COLUMN",
    "Weigh the rows by this column. For counts of like rows, see --frequencies.",
)
_GIVEN = "sample_weight"
_MODERATE_WEIGHT = 1e30  # of all the rows together
_MOST_FREQUENCY = 1e15  # which a float still counts exactly


class Weights(Step):
    """Only the fit is weighted: a new row's score does not depend on its weight."""

    name = "weights"
    options = (WEIGHTS, FREQUENCIES)
    keeps_values = True

    column: str
    are_counts: bool = False

    @classmethod
    def check(cls, given: OptionValues) -> None:
        require(
            not (WEIGHTS in given and FREQUENCIES in given),
            "give only one of --weights and --frequencies",
        )

    @classmethod
    def required_labels(cls, given: OptionValues) -> RequiredLabels:
        return RequiredLabels([given[WEIGHTS] or given[FREQUENCIES]] if cls.is_asked(given) else [])

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        columns, are_counts = state.table.columns, FREQUENCIES in state.given
        flag = (FREQUENCIES if are_counts else WEIGHTS).flag
        found = labels_named(columns, cls.required_labels(state.given).lists, flag)
        require(len(found) == 1, f"{flag} is one column")
        step = cls(columns.labels[found[0]], are_counts)
        weigh = partial(step._weigh, found[0], columns)

        def in_units(unit: float) -> Preparation:
            store = state.table.store.view(partial(weigh, unit), reads_labels=True)
            return state.then(step, table=state.table._replace(store=store))

        weighted = in_units(1.0)
        if not weighted.moments.weight:
            raise PcaError(f"every weight in {quoted(step.column)} is 0.\nName another column.")
        if 1 / _MODERATE_WEIGHT < weighted.moments.weight < _MODERATE_WEIGHT:
            return weighted
        # Only their ratios matter, and the squares of these would leave the range of a float.
        return in_units(weighted.table.store.fold(lambda b: b.weights_or_ones.max(initial=0), max))

    @property
    def description(self) -> str:
        return f"rows {'counted' if self.are_counts else 'weighted'} by {self.column}"

    def used_labels(self) -> Sequence[str]:
        return [self.column]

    def over(self, table: Table) -> Table:
        return table

    def _weigh(self, label: int, columns: Columns, unit: float, block: Block) -> Block:
        weights = numbers_of(block.labels[label], columns)
        is_valid, need = weights >= 0, "a weight is a number of 0 or more"
        remedy = "a weight of 0 leaves its row out of the fit"
        if self.are_counts:
            is_valid &= (weights % 1 == 0) & (weights <= _MOST_FREQUENCY)
            need = "a frequency is a whole number from 0 to 1e15"
            remedy = "--weights takes fractions"
        if not is_valid.all():
            text = block.labels[label].texts()[int(is_valid.argmin())]
            raise RowFault(
                block.positions[~is_valid][0],
                self.column,
                f"{need}, not {quoted(text) if text else 'missing'}.\nCorrect it; {remedy}.",
            )
        return block.with_per_row(WEIGHT, weights / unit)


STEP = Weights


def with_row_weights(
    table: Table, given: OptionValues, weights: Array
) -> tuple[Table, OptionValues]:
    """With weights from Python as a label, and the option that names it. Whole ones are counts."""
    require(not Weights.is_asked(given), f"give only one of {_GIVEN}, weights and frequencies")

    def label(block: Block) -> Block:
        column = typed_labels(weights[block.positions], np.zeros(block.rows, bool))
        return block._replace(labels=(*block.labels, column))

    store, columns = table.store.view(LabelChange(label)), table.columns.with_labels([_GIVEN], -1)
    are_counts = (weights == weights.round()).all() and weights.max() <= _MOST_FREQUENCY
    option = FREQUENCIES if are_counts else WEIGHTS
    return table._replace(store=store, columns=columns), given.with_defaults({option.name: _GIVEN})
