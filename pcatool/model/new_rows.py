"""Reading input that follows a saved model: new rows, or scores to map back."""

from __future__ import annotations

from dataclasses import replace

from pcatool.data.table import Heading, Table
from pcatool.errors import PcaError
from pcatool.model.linear import LinearModel, component_names
from pcatool.preparing.recipe import Recipe
from pcatool.preparing.steps.missing import Missing, refusing_gaps
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.matching import select_for_model
from pcatool.reading.source import Selection, Source
from pcatool.system.job import Job


def with_policy(model: LinearModel, policy: str | None) -> Recipe:
    """The model's recipe, treating missing cells another way than in its fit."""
    recipe = model.recipe
    if policy is None:
        return recipe
    anew = Missing(policy, recipe.means if policy == "mean" else None)
    return replace(recipe, steps=tuple(anew if isinstance(s, Missing) else s for s in recipe.steps))


def load_new_rows(recipe: Recipe, inputs: Inputs, job: Job, streamed: bool) -> Table:
    fitted = recipe.heading_in
    inputs = inputs._replace(reading=replace(inputs.reading, na=[*fitted.na, *inputs.reading.na]))

    def selector(source: Source) -> tuple[Selection, Heading]:
        return select_for_model(source, fitted, inputs.columns, job)

    return load_table(inputs, job, fitted, selector, streamed=streamed)


def load_scores(model: LinearModel, inputs: Inputs, job: Job, streamed: bool) -> Table:
    """What `reduce` or `transform` wrote: any labels, then the scores."""
    names = model.names
    wanted = Heading(names, range(len(names)), width=len(names), named=True)

    def selector(source: Source) -> tuple[Selection, Heading]:
        schema = source.schema
        width, extra = len(schema.names), len(schema.names) - len(names)
        beyond = component_names(model.prefix, len(names) + 1)[-1]
        if beyond in schema.names and beyond not in (
            *model.recipe.heading_out.labels,
            *inputs.columns.exclude,
        ):
            raise PcaError(
                f"{source.name} has {beyond}, but the model ends at {names[-1]}.\n"
                "Use the model that these scores came from, or drop the extra ones with -x."
            )
        if schema.named and list(schema.names[extra:]) != names:
            heading = wanted._replace(labels=sorted(set(schema.names) - set(names)))
        elif extra > 0 and (schema.named or extra <= len(model.recipe.heading_out.labels)):
            # Labels that are numbers, such as `row`, are known only by standing first.
            heading = Heading(names, range(extra, width), [""] * extra, range(extra), width)
        else:
            heading = wanted._replace(named=False)
        return select_for_model(source, heading, inputs.columns, job)

    table = load_table(inputs, job, wanted, selector, streamed=streamed)
    return refusing_gaps(table, "Every row needs all its scores.")
