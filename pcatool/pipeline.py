"""Read and prepare, for a fit or for a saved model. Only here is local or cluster chosen."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from pcatool.data.store import StreamStore
from pcatool.data.table import Columns, Table
from pcatool.errors import PcaError, RowFault, counted
from pcatool.methods.base import LinearFit, Method
from pcatool.methods.embedding.pcoa import METRIC
from pcatool.methods.interpret.rotation import check_rotation
from pcatool.methods.options import Fitting
from pcatool.methods.trust.bootstrap import check_resampling
from pcatool.methods.trust.recall import check_recall
from pcatool.methods.trust.separation import inseparable
from pcatool.methods.trust.shrinkage import check_unshrinking
from pcatool.model.linear import LinearModel
from pcatool.model.new_rows import load_new_rows, load_scores, with_policy
from pcatool.options import OptionValues, require
from pcatool.preparing.cautions import warn_of_a_row
from pcatool.preparing.choosing.filters import (
    FIT_WHERE,
    ROW_FILTERS,
    WHERE,
    choose_rows,
    tested_columns,
)
from pcatool.preparing.correlations.fitting import check_correlations, with_correlations
from pcatool.preparing.covariance import is_covariance
from pcatool.preparing.fitting import (
    PREPARING_OPTIONS,
    Measuring,
    check_steps,
    fit_recipe,
    required_labels,
)
from pcatool.preparing.gram import measure_with_gram
from pcatool.preparing.moments import measure
from pcatool.preparing.recipe import PreparedTable, Recipe
from pcatool.preparing.scaling_rules import DDOF, SCALE, SCALE_BY, fit_scaling
from pcatool.preparing.step import Preparation, Step
from pcatool.preparing.steps.categorical import CATEGORICAL, scaling_numbers
from pcatool.preparing.steps.missing import ESTIMATING, MISSING
from pcatool.presets import PRESET, preset_note, suggestion
from pcatool.reading.columns.selection import ColumnOptions
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading
from pcatool.system.job import Job

_STEPS_AND_FILTERS = [o for o in PREPARING_OPTIONS if o not in (MISSING, DDOF, WHERE, FIT_WHERE)]


class Pipeline:
    """`items` are paths, or tables in memory."""

    def __init__(self, job: Job, items: Sequence[Any], given: OptionValues) -> None:
        if PRESET in given:
            job.note(preset_note(given))
        check_steps(given)
        self.job, self.given = job, given
        paths = (item for item in items if isinstance(item, str))
        job.is_live = not all(os.path.isfile(path) or os.path.isdir(path) for path in paths)
        self.inputs = Inputs(items, given.gather(Reading), given.gather(ColumnOptions))
        if job.cluster:
            from pcatool.cluster.loading import load_on_cluster

            self.inputs = self.inputs._replace(share_out=load_on_cluster)
        # Once the table is prepared, this has a plain k in place of --choose cv.
        self.fitting = given.gather(Fitting)

    def read(self, labels: Sequence[str] = ()) -> Table:
        """`labels` are lists of columns that the command needs read as labels."""
        fitting = self.fitting
        require(
            self.given[MISSING] != "project" or FIT_WHERE in self.given,
            "--missing project needs a model; to fit, give --missing iterative",
        )
        require(
            self.given[MISSING] != "iterative" or fitting.components or fitting.choose == "cv",
            "--missing iterative needs the number of components: give -k N or --choose cv",
        )
        require(
            fitting.choose != "cv" or not is_covariance(self.given),
            "--choose cv needs rows, which a covariance lacks",
        )
        check_resampling(fitting, self.given)
        check_recall(self.given)
        check_unshrinking(self.given)
        check_correlations(self.given, fitting.choose)
        check_rotation(self.given)
        required = required_labels(self.given)
        required = required._replace(
            lists=[*required.lists, *labels], are_counts=required.are_counts or METRIC in self.given
        )
        inputs = self.inputs._replace(required=required)
        return self._placing_faults(
            self._load(inputs, partial(load_table, job=self.job), self.given[MISSING])
        )

    def prepare(self, table: Table) -> PreparedTable:
        if advice := suggestion(table.layout["format"], self.given, _STEPS_AND_FILTERS):
            self.job.note(advice)
        implied = dict(table.layout["defaults"])
        if self.given[SCALE]:
            implied.pop(SCALE_BY.name, None)
        given = self.given.with_defaults(implied)
        prepared = fit_recipe(table, given, self._fit_imputer, self._measuring(given))
        # Any other policy that was asked for holds for supplementary rows too.
        if self.given[MISSING] not in (None, "project"):
            prepared = replace(prepared, rescored=None)
        prepared = with_correlations(prepared)
        if not self.fitting.robust:
            warn_of_a_row(prepared)
        if self.fitting.choose == "cv":
            steps, moments = prepared.recipe.steps, prepared.moments
            state = Preparation(
                prepared.own_table, given, table.columns, self._fit_imputer, steps, moments
            )
            self._count(replace(state, scale=prepared.fixed_scale))
        return prepared

    def new_rows(self, model: LinearModel, streamed: bool = False) -> Table:
        """The rows after the model's steps. A `streamed` table is read during its one pass."""
        recipe = with_policy(model, self.given[MISSING])
        streamed = streamed and all(step.can_stream for step in recipe.steps)
        # Only once files are read is it known whether their rows need the label `row`.
        if recipe.missing_policy in ESTIMATING and not self.job.is_live:
            streamed = streamed and any(at >= 0 for at in recipe.columns_out.label_positions)
        streamed = streamed and not any(declared in self.given for declared in ROW_FILTERS)
        # A column that the fit dropped is read again if a test names it.
        tested, columns = set(tested_columns(self.given)), self.inputs.columns
        revived = [name for name in recipe.columns_in.excluded if name in tested]
        inputs = self.inputs._replace(columns=replace(columns, label=[*columns.label, *revived]))
        load = partial(load_new_rows, recipe, job=self.job, streamed=streamed)
        table = self._placing_faults(
            self._load(inputs, load, recipe.missing_policy, recipe.columns_in)
        )
        return recipe.over(choose_rows(table, self.given, least=1).table)

    def scores(self, model: LinearModel, streamed: bool = False) -> Table:
        """What `reduce` or `transform` wrote."""
        return load_scores(model, self.inputs, self.job, streamed)

    def as_it_is(self, table: Table, recipe: Recipe | None = None) -> PreparedTable:
        """A table that needs no steps, or has had those of `recipe`."""
        rows = table.store.unlabelled()
        moments = measure(rows)
        recipe = recipe or Recipe(
            table.columns,
            (),
            fit_scaling(moments, self.given),
            moments.mean,
            True,
            self.given[DDOF],
        )
        return PreparedTable(table, moments.rows, recipe, rows, moments, self.given)

    def applied(self, model: LinearModel, method: Method, table: Table) -> LinearFit:
        """A saved model with `new_rows`, which then offer what the rows of a fit do."""
        prepared = self.as_it_is(table, model.recipe)
        prepared = replace(prepared, given=self.given.with_defaults(json.loads(model.fit_options)))
        # Only reports show variances, so only they say whose.
        self.job.notes.append(
            f"the variances are those of the model's fit, of {counted(model.rows, 'row')}, "
            "and not of the new rows"
        )
        method = method._replace(name=model.method, prefix=model.prefix)
        return LinearFit(
            method=method,
            backend="model",
            is_saved_model=True,
            prepared=prepared,
            model=model,
            details={"inseparable": inseparable(model)} if model.monitor else {},
        )

    def _load(
        self,
        inputs: Inputs,
        load: Callable[[Inputs], Table],
        policy: str | None = None,
        of_model: Columns | None = None,
    ) -> Table:
        """What `load` makes of the inputs, after any --pivot."""
        if not inputs.reading.pivot:
            return load(inputs)
        from pcatool.reading.assemble.pivoting import wide_inputs

        wide = wide_inputs(inputs, self.job, policy == "zero", of_model)
        table, files = load(wide), wide.items[0].schema.layout["inputs"]
        return table._replace(layout=table.layout | {"inputs": files})

    def _measuring(self, given: OptionValues) -> Measuring:
        """With the cross-product in the same pass, if the fit is going to ask for it."""
        fitting = self.fitting
        if fitting.backend == "svd":
            return measure
        may_be_rough = fitting.backend == "auto" and not (given[SCALE] or given[SCALE_BY])
        return partial(measure_with_gram, rough_count=fitting.components if may_be_rough else None)

    def _count(self, state: Preparation) -> int:
        if self.fitting.components is None:
            from pcatool.methods.selection.cross_validation import cross_validated_count

            count = cross_validated_count(state, self.fitting.seed)
            self.fitting = replace(self.fitting, components=count, choose=None)
        return self.fitting.components or 0

    def _fit_imputer(self, state: Preparation) -> Step:
        from pcatool.methods.pca.imputation import fit_imputation, on_filling_scale

        if CATEGORICAL in state.given:
            state = replace(state, given=scaling_numbers(state.given))
        state, pseudocount = on_filling_scale(state)
        return replace(fit_imputation(state, self._count(state)), log_offset=pseudocount)

    def _placing_faults(self, table: Table) -> Table:
        self.job.enter_context(_faults_placed_in(table, bool(self.inputs.reading.transpose)))
        return table


@contextmanager
def _faults_placed_in(table: Table, is_turned: bool) -> Iterator[None]:
    try:
        yield
    except RowFault as fault:
        raise fault.at(table.place_of(fault.position)) from None
    except PcaError as error:
        if not (error.absent and table.columns.labels) or isinstance(table.store, StreamStore):
            raise
        names = chain.from_iterable(table.store.map(lambda block: block.labels[0].texts()))
        raise error.among_rows(names, is_turned) from None
