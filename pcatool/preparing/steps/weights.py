"""Row weights, which the blocks then carry into every mean and product."""

from __future__ import annotations

from functools import partial

from pcatool.data.block import WEIGHT, Block
from pcatool.data.table import Table
from pcatool.errors import PcaError, RowFault, quoted
from pcatool.options import Given, Option, demand
from pcatool.preparing.column_lists import labels_named
from pcatool.preparing.step import Draft, Step
from pcatool.reading.columns import LabelWishes
from pcatool.reading.label_numbers import label_numbers
from pcatool.reading.scan.numbers import NumberStyle

WEIGHTS = Option("--weights", "COLUMN", "Weigh the rows by this column.")


class Weights(Step):
    """Only the fit is weighted: a new row's score does not depend on its weight."""

    name = "weights"
    options = (WEIGHTS,)

    column: str

    @classmethod
    def label_wishes(cls, given: Given) -> LabelWishes:
        return LabelWishes([given[WEIGHTS]])

    @classmethod
    def fit(cls, draft: Draft) -> Draft:
        heading = draft.table.heading
        found = labels_named(heading, [draft.given[WEIGHTS]], WEIGHTS.flag)
        demand(len(found) == 1, "--weights is one column")
        step, style = cls(heading.labels[found[0]]), NumberStyle(heading.decimal or ".", heading.na)
        store = draft.table.store.view(partial(step._weigh, found[0], style), reads_labels=True)
        draft = draft.then(step, table=draft.table._replace(store=store))
        if not draft.moments.weight:
            raise PcaError(f"every weight in {quoted(step.column)} is 0.\nName another column.")
        return draft

    @property
    def description(self) -> str:
        return f"rows weighted by {self.column}"

    def over(self, table: Table) -> Table:
        return table

    def _weigh(self, label: int, style: NumberStyle, block: Block) -> Block:
        weights = label_numbers(block.labels[label], style)[0]
        if (faulty := ~(weights >= 0)).any():
            text = block.labels[label].texts()[int(faulty.argmax())]
            raise RowFault(
                block.positions[faulty][0],
                self.column,
                f"a weight is a number of 0 or more, not {quoted(text) if text else 'missing'}."
                "\nCorrect it; a weight of 0 leaves its row out of the fit.",
            )
        return block.with_per_row(WEIGHT, weights)


STEP = Weights
