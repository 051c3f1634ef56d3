"""The fitted preparation: the columns read, the steps in order, and the scaling.

Tests: tests/preparing/test_steps.py, tests/model/test_models.py.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import NamedTuple

from pcatool.data.block import SUPPLEMENTARY, Block
from pcatool.data.store import LabelChange, Store
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array
from pcatool.options import OptionValues
from pcatool.preparing.correlations.estimate import Estimate, estimate_correlations, measure_known
from pcatool.preparing.gram import measure_with_gram
from pcatool.preparing.moments import Moments, measure
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.scaling_rules import fit_scaling, observation_count
from pcatool.preparing.step import Category, Step
from pcatool.system.job import Job


def lost_dimensions(steps: Iterable[Step]) -> int:
    """How many exact linear relations the `steps` leave among the features."""
    return reduce(lambda lost, step: step.lost_dimensions(lost), steps, 0)


class InverseRecipe(NamedTuple):
    """The way back from prepared rows, as far as it goes."""

    scaling: Scaling
    steps: tuple[tuple[Step, Columns], ...]  # the last one first, each with the columns it left
    columns: Columns
    obstacle: Step | None  # the step that cannot be undone, if any

    def __call__(self, prepared: Block) -> Block:
        block = prepared.with_values(self.scaling.undo(prepared.dense))
        for step, columns in self.steps:
            block = step.undo(block, columns)
        return block


@dataclass(frozen=True, eq=False)
class Recipe:
    """What a model keeps of the preparation, to take new rows through it."""

    columns_in: Columns
    steps: tuple[Step, ...]
    scaling: Scaling
    means: Array  # of the columns before any step, to fill new rows with
    is_centred: bool
    ddof: int

    @cached_property
    def columns_out(self) -> Columns:
        return reduce(lambda columns, step: step.columns_out(columns), self.steps, self.columns_in)

    @property
    def lost_dimensions(self) -> int:
        return lost_dimensions(self.steps)

    @property
    def categories(self) -> list[Category]:
        return [category for step in self.steps for category in step.encoded_categories()]

    @property
    def missing_policy(self) -> str | None:
        return next(filter(None, (step.missing_policy() for step in self.steps)), None)

    def over(self, table: Table) -> Table:
        """New rows after the steps. Scaling is left to whoever multiplies them."""
        for step in self.steps:
            step.check_file(table.columns)
        return reduce(lambda table, step: step.over(table), self.steps, table)

    def inverse(self, has_input: bool) -> InverseRecipe:
        undone, columns = list[tuple[Step, Columns]](), self.columns_out
        for step in reversed(self.steps):
            if not step.can_undo(has_input):
                return InverseRecipe(self.scaling, tuple(undone), columns, step)
            undone.append((step, columns))
            columns = step.columns_back(columns)
        return InverseRecipe(self.scaling, tuple(undone), columns, None)


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """A table after its recipe's steps. Results are for all its rows, the fit for `fitted`."""

    table: Table
    rows: int
    recipe: Recipe
    fitted: Store
    moments: Moments  # of the fitted rows
    given: OptionValues
    fixed_scale: Array | None = None  # the columns' divisors, where a step has set them
    missing_cells: int = 0
    dropped_rows: int = 0
    tables: Mapping[str, Table] = field(default_factory=dict)  # that the steps offer
    covariance: Array | None = None  # (p, p), where it stands in for the rows
    # What is analysed in place of the fitted rows' own correlations. Those rows may then have gaps.
    estimate: Estimate | None = field(default=None, kw_only=True)
    scale_of: Callable[[Moments], Array] | None = None  # the rule that gave `fixed_scale`
    before_last_step: Table | None = None  # where a robust fit must fit that step again
    missing_levels: int = 0  # cells of categories that are missing, and so at the level NA
    counted_rows: int | None = None  # what all the rows stand for, under --frequencies
    supplementary_rows: int | None = None  # among `rows`, under --fit-where
    # Takes those rows of `table` through another recipe, if they may have gaps to fill anew.
    rescored: Callable[[Table, Recipe], Table] | None = field(default=None, kw_only=True)

    @property
    def own_rows(self) -> int:
        """How many rows are not supplementary."""
        return self.rows - (self.supplementary_rows or 0)

    @property
    def own_table(self) -> Table:
        """The rows that are not supplementary, with their labels: those to test or resample."""
        return self.without_supplementary(self.table)

    def without_supplementary(self, table: Table) -> Table:
        """`table` without those rows, and without its last label, `fitted`, which marks them."""
        if self.supplementary_rows is None:
            return table
        store = table.store.view(lambda block: block.where(~block.per_row[SUPPLEMENTARY]))
        store = store.view(LabelChange(lambda block: block._replace(labels=block.labels[:-1])))
        names, places = table.columns.labels[:-1], table.columns.label_positions[:-1]
        columns = table.columns._replace(labels=names, label_positions=places)
        return table._replace(store=store, columns=columns)

    @property
    def reported_rows(self) -> int:
        return self.counted_rows or self.own_rows

    @property
    def has_rows(self) -> bool:
        return self.covariance is None

    @property
    def has_count(self) -> bool:
        """Whether the number of rows is known, as it need not be for a covariance."""
        return self.rows > 0

    @property
    def job(self) -> Job:
        return self.table.store.job

    @property
    def scaling(self) -> Scaling:
        return self.recipe.scaling

    @property
    def observations(self) -> int:
        """The fit's n: its rows, or under --frequencies the rows that they stand for."""
        return observation_count(self.moments, self.given)

    @property
    def divisor(self) -> float:
        """What turns a weighted sum of squares over the fitted rows into a variance."""
        return self.moments.divisor(self.recipe.ddof, self.observations)

    @property
    def dimensions(self) -> int:
        """How many components can have variance, given the steps' exact linear relations."""
        lost = self.recipe.lost_dimensions if self.recipe.is_centred else 0
        return max(min(self.rank_limit, int(self.scaling.varies.sum()) - lost), 1)

    @property
    def rank_limit(self) -> int:
        """min(n - 1, p) for the p features that vary; min(n, p) without centring."""
        return min(self.moments.rows - self.recipe.is_centred, int(self.scaling.varies.sum()))

    def fitted_to(self, rows: Store, scale: Array | None = None) -> PreparedTable:
        """Centred and scaled by only some of the rows, which are then the ones to fit."""
        if self.estimate:
            again = self.with_moments(measure_known(rows, self.given), scale)
            return replace(again, fitted=rows).with_estimate()
        moments = measure(rows) if self.moments.gram is None else measure_with_gram(rows)
        return replace(self.with_moments(moments, scale), fitted=rows)

    @property
    def fitted_without_gaps(self) -> Store:
        """The fitted rows as they are scored: the last step fills what --missing pairwise left."""
        if self.recipe.missing_policy != "pairwise":
            return self.fitted
        return self.recipe.steps[-1].over(self.table._replace(store=self.fitted)).store

    def with_estimate(self) -> PreparedTable:
        """With the correlations that the options ask for, from the fitted rows."""
        names = self.table.columns.features
        found = estimate_correlations(self.fitted, self.moments, self.scaling, names, self.given)
        return replace(self, estimate=found)

    def with_moments(self, moments: Moments, scale: Array | None = None) -> PreparedTable:
        """Centred and scaled by other moments."""
        if scale is None and self.fixed_scale is not None and self.scale_of:
            # Clipped rows no longer show their scale, but they do show how it changes.
            scale = self.fixed_scale / self.scale_of(self.moments) * self.scale_of(moments)
        recipe = replace(self.recipe, scaling=fit_scaling(moments, self.given, scale))
        return replace(self, recipe=recipe, moments=moments, fixed_scale=scale)
