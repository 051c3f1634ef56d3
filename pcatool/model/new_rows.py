"""Reading input that follows a saved model: new rows, or scores to map back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pcatool.data.table import ALLELES, Columns, Table
from pcatool.errors import PcaError, counted
from pcatool.model.linear import LinearModel, component_names
from pcatool.options import require
from pcatool.preparing.recipe import Recipe
from pcatool.preparing.steps.missing import Missing, refusing_gaps
from pcatool.reading.columns.matching import find_names, select_for_model
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.source import Selection, Source
from pcatool.system.job import Job

# Rows are scored if they have this share of a model's features, or failing that so many.
_LEAST_SHARE, _ENOUGH_FEATURES = 0.1, 1000


def with_policy(model: LinearModel, policy: str | None) -> Recipe:
    """The model's recipe, treating missing cells another way than in its fit."""
    recipe = model.recipe
    if policy is None and projects_by_default(recipe):
        policy = "project"
    if policy in (None, recipe.missing_policy):
        return recipe
    require(
        policy not in ("low", "iterative", "pairwise"),
        f"--missing {policy} needs a model that was fitted with it; this one takes project or mean",
    )
    categories = [category.name for category in recipe.categories]
    anew = Missing(str(policy), recipe.means if policy == "mean" else None, categories)
    kept = (step.under_policy(str(policy)) for step in recipe.steps)
    others = list(filter(None, kept))
    if policy == "project":
        from pcatool.model.projection import projecting

        others = list(projecting(model, others))
    return replace(recipe, steps=(anew, *others))


def projects_by_default(recipe: Recipe) -> bool:
    """Genotypes do: samples often lack most calls, and means would pull them to the centre."""
    can_project = all(step.gap_spoils != "row" for step in recipe.steps)
    return can_project and ALLELES in recipe.columns_in.annotations


def load_new_rows(recipe: Recipe, inputs: Inputs, job: Job, streamed: bool) -> Table:
    fitted = recipe.columns_in
    is_projected = recipe.missing_policy == "project"
    inputs = inputs._replace(reading=replace(inputs.reading, na=[*fitted.na, *inputs.reading.na]))
    # The user's lists are applied to a table before it is turned.
    lists = ColumnOptions() if inputs.reading.transpose else inputs.columns

    layout: dict[str, Any] = {}

    def count(source: Source, selection: Selection) -> None:
        """The input with the fewest stands for them all."""
        found = _count_matched(recipe, selection.absent or (), source, job)
        layout["matched"] = min(found, layout.get("matched", found))

    def selector(source: Source) -> tuple[Selection, Columns]:
        if is_projected and _has_only_categories(source, recipe):
            selection, columns = _without_numbers(source, fitted, lists, job)
        else:
            selection, columns = select_for_model(source, fitted, lists, job, is_projected)
            columns = _naming_categories(columns, recipe)
        count(source, selection)
        return selection, columns

    inputs = inputs._replace(check_further=count)
    table = load_table(inputs, job, fitted, selector, streamed=streamed)
    layout |= table.layout  # a stream's later inputs are still to be counted
    return table._replace(layout=layout)


def _count_matched(recipe: Recipe, absent: Sequence[int], source: Source, job: Job) -> int:
    """How many of the features that the components are made of the new rows have."""
    total, used = len(recipe.columns_out.features), np.arange(len(recipe.columns_in.features))
    if not absent:
        return total
    for step in recipe.steps:
        used = used[step.kept_features()]
    count = total - int(np.isin(used, absent).sum())
    share = f"{source.name} has only {count:,} of the model's {counted(total, 'feature')}"
    if count / total < _LEAST_SHARE and count < _ENOUGH_FEATURES:
        raise PcaError(
            "\n".join([f"{share}, which is too few to score it.", *source.schema.notes[-1:]])
            + "\nCheck that both name the features alike (for variants, on one genome build), "
            "or fit the model again on those that they share."
        )
    if 2 * count < total:
        job.warn(f"{share}, so its scores are noisier than those of the fit's rows")
    return count


def _has_only_categories(source: Source, recipe: Recipe) -> bool:
    def has_any(names: Sequence[str]) -> bool:
        return any(at is not None for at in find_names(names, source.schema.names))

    fitted = recipe.columns_in
    has_category = has_any([category.name for category in recipe.categories])
    return has_category and fitted.named and source.schema.named and not has_any(fitted.features)


def _without_numbers(
    source: Source, fitted: Columns, lists: ColumnOptions, job: Job
) -> tuple[Selection, Columns]:
    """With every feature absent, which reading would otherwise take for the wrong file."""
    bare, count = fitted.with_features(np.arange(0)), len(fitted.features)
    selection, columns = select_for_model(source, bare, lists, job)
    columns = columns.with_features_of(fitted, [-1] * count)
    return selection._replace(absent=list(range(count))), columns


def _naming_categories(columns: Columns, recipe: Recipe) -> Columns:
    """Where columns are matched by position, the categories are those in the fit's places."""
    fitted = recipe.columns_in
    if (columns.named and fitted.named) or columns.width != fitted.width:
        return columns
    names = {category.position: category.name for category in recipe.categories}
    return columns._replace(labels=list(map(names.get, columns.label_positions, columns.labels)))


def load_scores(model: LinearModel, inputs: Inputs, job: Job, streamed: bool) -> Table:
    """What `reduce` or `transform` wrote: any labels, then the scores."""
    names = model.names
    if model.unit_length:
        job.warn(
            "the model's scores have length 1, so they rebuild only each row's direction; "
            "`transform --no-unit-length` gives scores that rebuild the rows"
        )
    wanted = Columns(names, range(len(names)), width=len(names), named=True)

    def selector(source: Source) -> tuple[Selection, Columns]:
        schema = source.schema
        width, extra = len(schema.names), len(schema.names) - len(names)
        beyond = component_names(model.prefix, len(names) + 1)[-1]
        if beyond in schema.names and beyond not in (
            *model.recipe.columns_out.labels,
            *inputs.columns.exclude,
        ):
            raise PcaError(
                f"{source.name} has {beyond}, but the model ends at {names[-1]}.\n"
                "Use the model that these scores came from, or drop the extra ones with -x."
            )
        lists = [run for run in schema.groups.values() if len(run) == len(names)]
        if len(lists) == 1 and names[0] not in schema.names:  # as --vector-column writes them
            items = [schema.names[at] for at in lists[0]]
            columns = wanted._replace(features=items, labels=sorted(set(schema.names) - set(items)))
        elif schema.named and list(schema.names[extra:]) != names:
            columns = wanted._replace(labels=sorted(set(schema.names) - set(names)))
        elif extra > 0 and (schema.named or extra <= len(model.recipe.columns_out.labels)):
            # Labels that are numbers, such as `row`, are known only by standing first.
            columns = Columns(names, range(extra, width), [""] * extra, range(extra), width)
        else:
            columns = wanted._replace(named=False)
        return select_for_model(source, columns, inputs.columns, job)

    table = load_table(inputs, job, wanted, selector, streamed=streamed)
    return refusing_gaps(table, "Every row needs all its scores.")
