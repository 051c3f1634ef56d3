"""Read and prepare, for a fit or for a saved model. Only here is local or cluster chosen."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pcatool.data.table import Table
from pcatool.errors import Place, RowFault
from pcatool.methods.fit import LinearFit, Method
from pcatool.model.linear import LinearModel
from pcatool.model.new_rows import load_new_rows, load_scores, with_policy
from pcatool.options import Given
from pcatool.preparing.fitting import check_steps, fit_recipe, labels_wanted
from pcatool.preparing.moments import measure
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.step import Draft, Step
from pcatool.preparing.steps.missing import MISSING
from pcatool.reading.columns import Columns
from pcatool.reading.load import Inputs, load_table
from pcatool.reading.options import Reading
from pcatool.system.job import Job


class Pipeline:
    """`items` are paths, or tables in memory."""

    def __init__(self, job: Job, items: Sequence[Any], given: Given) -> None:
        check_steps(given)
        self.job, self.given = job, given
        self.inputs = Inputs(items, given.gather(Reading), given.gather(Columns))

    def read(self) -> Table:
        wanted, columns = labels_wanted(self.given), self.inputs.columns
        inputs = self.inputs._replace(columns=replace(columns, label=[*columns.label, *wanted]))
        return self._placing_faults(load_table(inputs, self.job, needs_features=not wanted))

    def prepare(self, table: Table) -> PreparedTable:
        given = self.given.with_defaults(table.layout.get("defaults", {}))
        return fit_recipe(table, given, _learn_gaps)

    def new_rows(self, model: LinearModel, streamed: bool = False) -> Table:
        """The rows after the model's steps. A `streamed` table is read during its one pass."""
        recipe = with_policy(model, self.given[MISSING])
        streamed = streamed and all(step.can_stream for step in recipe.steps)
        table = load_new_rows(recipe, self.inputs, self.job, streamed)
        return recipe.over(self._placing_faults(table))

    def scores(self, model: LinearModel, streamed: bool = False) -> Table:
        """What `reduce` or `transform` wrote."""
        return load_scores(model, self.inputs, self.job, streamed)

    def applied(self, model: LinearModel, method: Method, table: Table) -> LinearFit:
        """A saved model with `new_rows`, which then offer what the rows of a fit do."""
        rows = table.store.unlabelled()
        moments = measure(rows)
        prepared = PreparedTable(table, moments.rows, model.recipe, rows, moments, self.given)
        method = method._replace(name=model.method, prefix=model.prefix)
        return LinearFit(method=method, backend="model", prepared=prepared, model=model)

    def _placing_faults(self, table: Table) -> Table:
        self.job.enter_context(_faults_placed_in(table))
        return table


def _learn_gaps(draft: Draft) -> Step:
    raise NotImplementedError


@contextmanager
def _faults_placed_in(table: Table) -> Iterator[None]:
    try:
        yield
    except RowFault as fault:
        raise fault.at(Place(fault.position + 1, unit="row")) from None
