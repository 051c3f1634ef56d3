"""Reading input that follows a saved model: new rows, or scores to map back."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import StreamStore
from pcatool.data.table import Heading, Table
from pcatool.data.values import stored_cells
from pcatool.errors import PcaError, Place
from pcatool.model.linear import Model, component_names
from pcatool.preparing.prepare import without_gapped_rows
from pcatool.preparing.scaling import RowSteps
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.matching import select_for_model
from pcatool.reading.source import Selection, Source
from pcatool.system.job import Job


def with_policy(model: Model, missing: str | None) -> Model:
    """`model`, treating missing cells another way than in its fit."""
    if missing is None:
        return model
    options = replace(model.options, missing=missing)
    preparation = replace(model.preparation, steps=RowSteps.of(options, model.means))
    return replace(model, options=options, preparation=preparation)


def load_new_rows(model: Model, inputs: Inputs, job: Job, streamed: bool) -> Table:
    inputs = inputs._replace(
        reading=replace(inputs.reading, na=[*model.heading.na, *inputs.reading.na])
    )

    def selector(source: Source) -> tuple[Selection, Heading]:
        return select_for_model(source, model.heading, inputs.columns, job)

    table = load_table(inputs, job, model.heading, selector, streamed=streamed)
    if model.options.missing == "mean":
        return table
    if model.options.missing == "drop-rows":
        return without_gapped_rows(table)
    return _refusing_gaps(
        table, "Give --missing mean, which fills in the fit's means, or --missing drop-rows."
    )


def load_scores(model: Model, inputs: Inputs, job: Job, streamed: bool) -> Table:
    """What `reduce` or `transform` wrote: any labels, then the scores."""
    names = model.names
    wanted = Heading(names, range(len(names)), width=len(names), named=True)

    def selector(source: Source) -> tuple[Selection, Heading]:
        schema = source.schema
        width, extra = len(schema.names), len(schema.names) - len(names)
        beyond = component_names(model.method, len(names) + 1)[-1]
        if beyond in schema.names and beyond not in (
            *model.heading.labels,
            *inputs.columns.exclude,
        ):
            raise PcaError(
                f"{source.name} has {beyond}, but the model ends at {names[-1]}.\n"
                "Use the model that these scores came from, or drop the extra ones with -x."
            )
        if schema.named and list(schema.names[extra:]) != names:
            heading = wanted._replace(labels=sorted(set(schema.names) - set(names)))
        elif extra > 0 and (schema.named or extra <= len(model.heading.labels)):
            # Labels that are numbers, such as `row`, are known only by standing first.
            heading = Heading(names, range(extra, width), [""] * extra, range(extra), width)
        else:
            heading = wanted._replace(named=False)
        return select_for_model(source, heading, inputs.columns, job)

    table = load_table(inputs, job, wanted, selector, streamed=streamed)
    return _refusing_gaps(table, "Every row needs all its scores.")


def _refusing_gaps(table: Table, remedy: str) -> Table:
    def refusal(place: Place | None) -> PcaError:
        return PcaError(f"{place}: the cell is missing.\n{remedy}")

    if not isinstance(table.store, StreamStore):
        if table.first_gap():
            raise refusal(table.first_gap())
        return table

    def check(block: Block) -> Block:
        if table.first_gap() and np.isnan(stored_cells(block.values)).any():
            raise refusal(table.first_gap())
        return block

    return table._replace(store=table.store.view(check))
