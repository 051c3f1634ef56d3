"""Reading input that follows a saved model: new rows, or scores to map back."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.data.table import Heading, Table
from pcatool.data.values import EPSILON
from pcatool.errors import PcaError, UsageError
from pcatool.model.linear import LinearModel, component_names
from pcatool.options import demand
from pcatool.preparing.recipe import Recipe
from pcatool.preparing.steps.categorical import Categorical, ProjectedCategorical
from pcatool.preparing.steps.fill_by_components import LEAST_RIDGE, FillByComponents
from pcatool.preparing.steps.missing import Missing, refusing_gaps
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.matching import select_for_model
from pcatool.reading.source import Selection, Source
from pcatool.system.job import Job


def with_policy(model: LinearModel, policy: str | None) -> Recipe:
    """The model's recipe, treating missing cells another way than in its fit."""
    recipe = model.recipe
    if policy in (None, *(step.policy for step in recipe.steps if isinstance(step, Missing))):
        return recipe
    demand(
        policy not in ("low", "iterative"),
        f"--missing {policy} needs a model that was fitted with it; this one takes project or mean",
    )
    anew = Missing(str(policy), recipe.means if policy == "mean" else None)
    others = [step for step in recipe.steps if not isinstance(step, Missing | FillByComponents)]
    if policy != "project":
        return replace(recipe, steps=(anew, *others))
    if mixing := [step.description for step in others if step.mixes_columns]:
        raise UsageError(
            f"--missing project cannot serve this model, whose step needs whole rows: {mixing[0]}."
            "\nGive --missing mean."
        )
    others = [ProjectedCategorical(**vars(s)) if isinstance(s, Categorical) else s for s in others]
    # The filled row's scores are the least-squares ones of its known cells.
    scaling, ridge = recipe.scaling, LEAST_RIDGE * (np.square(model.basis).sum(axis=0) + EPSILON)
    projection = FillByComponents(scaling.center, scaling.scale, model.basis, ridge)
    return replace(recipe, steps=(anew, *others, projection))


def load_new_rows(recipe: Recipe, inputs: Inputs, job: Job, streamed: bool) -> Table:
    fitted = recipe.heading_in
    is_projected = any(isinstance(s, Missing) and s.policy == "project" for s in recipe.steps)
    inputs = inputs._replace(reading=replace(inputs.reading, na=[*fitted.na, *inputs.reading.na]))

    def selector(source: Source) -> tuple[Selection, Heading]:
        selection, heading = select_for_model(source, fitted, inputs.columns, job, is_projected)
        return selection, _naming_categories(heading, recipe)

    return load_table(inputs, job, fitted, selector, streamed=streamed)


def _naming_categories(heading: Heading, recipe: Recipe) -> Heading:
    """Where columns are matched by position, the categories are those in the fit's places."""
    fitted = recipe.heading_in
    if (heading.named and fitted.named) or heading.width != fitted.width:
        return heading
    steps = [step for step in recipe.steps if isinstance(step, Categorical)]
    names = {at: name for s in steps for at, name in zip(s.positions, s.columns, strict=True)}
    return heading._replace(labels=list(map(names.get, heading.label_positions, heading.labels)))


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
