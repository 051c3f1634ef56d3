"""What a step of the preparation is, and the state that it is fitted to.

Other code learns of a step only through the traits declared here, and never asks for its class.

Tests: tests/preparing/test_steps.py, tests/test_design.py.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, Literal, NamedTuple, dataclass_transform

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array, first_cell, stored_cells
from pcatool.errors import PcaError, RowFault
from pcatool.options import Option, OptionValues
from pcatool.preparing.moments import Moments, measure
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.scaling_rules import fit_scaling
from pcatool.reading.columns.selection import RequiredLabels
from pcatool.system.job import Job

Levels = Mapping[int, Mapping[str, float]]  # by label, the weight of the rows at each level
# Says why a step cannot be fitted to the table as it comes, with the remedy; None if it can.
Premise = Callable[["Preparation"], str | None]
# The same from what the file says alone, so that it is checked for new rows too.
FilePremise = Callable[[Columns], str | None]


class CellPremise(NamedTuple):
    """What every cell must meet, in new rows too. It is checked in the pass that takes the step."""

    need: str
    is_broken: Callable[[Array], Array]
    remedy: str

    def check(self, block: Block, columns: Columns) -> None:
        """Name the first cell that breaks it, by its line and column."""
        cells = stored_cells(block.values)
        if (faulty := self.is_broken(cells)).any():
            row, column = first_cell(block.values, faulty)
            problem = f"{self.need}, but this is {cells[faulty][0]:g}.\n{self.remedy}"
            raise RowFault(block.positions[row], columns.features[column], problem)


class Category(NamedTuple):
    """A label that a step has turned into one indicator feature for each of its levels."""

    name: str
    position: int  # in the input
    levels: Sequence[str]


@dataclass_transform(eq_default=False)
class Step:
    """A fitted step. Its fields are what a model saves of it: arrays, numbers, texts and lists."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    name: ClassVar[str]  # in the model file
    options: ClassVar[Sequence[Option]] = ()  # none, if only a method brings the step
    premises: ClassVar[Sequence[Premise]] = ()
    file_premises: ClassVar[Sequence[FilePremise]] = ()
    cell_premises: ClassVar[Sequence[CellPremise]] = ()

    is_costly: ClassVar[bool] = False  # its results are worth storing for the later passes
    can_stream: ClassVar[bool] = True  # a row's result does not depend on other rows
    makes_dense: ClassVar[bool] = False
    reads_categories: ClassVar[bool] = False
    keeps_values: ClassVar[bool] = False  # the cells that it passes on are unchanged, or clipped
    pseudocount: ClassVar[float | None] = None  # of a step that takes ln(x + pseudocount)
    # What a missing cell does to the step, which --missing project must know. It stays a gap; or
    # it spoils the row's size, or its neighbours, or the whole row beyond repair.
    gap_spoils: ClassVar[Literal["nothing", "size", "neighbours", "row"]] = "nothing"
    sums_squares: ClassVar[bool] = False  # a row's size is a root sum of squares
    follows_scaling: ClassVar[bool] = False  # a robust fit must fit it again, by `around`

    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False, repr=False)

    @classmethod
    def is_asked(cls, given: OptionValues) -> bool:
        return any(declared in given for declared in cls.options)

    @classmethod
    def check(cls, given: OptionValues) -> None:
        """Refuse, before the work, options that make no sense together."""

    @classmethod
    def check_file(cls, columns: Columns) -> None:
        for premise in cls.file_premises:
            if problem := premise(columns):
                raise PcaError(problem)

    @classmethod
    def required_labels(cls, given: OptionValues) -> RequiredLabels:
        """The columns that the step needs read as labels."""
        return RequiredLabels()

    @classmethod
    def announce(cls, state: Preparation) -> Preparation:
        """Before any step is taken, note in `state` what earlier steps must know of this one."""
        return state

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        """`state`, with this step fitted to it and taken."""
        return state.then(cls())

    @property
    def description(self) -> str:
        """In a few words, for reports."""
        raise NotImplementedError

    def over(self, table: Table) -> Table:
        """The table after the step."""
        columns = table.columns

        def checked(block: Block) -> Block:
            for premise in self.cell_premises:
                premise.check(block, columns)
            return self.apply(block, columns)

        store = table.store.densified(len(columns.features)) if self.makes_dense else table.store
        return table._replace(store=store.view(checked), columns=self.columns_out(columns))

    def apply(self, block: Block, columns: Columns) -> Block:
        """The step on one block, whose columns are those of `columns`."""
        return block

    def columns_out(self, columns: Columns) -> Columns:
        return columns

    def can_undo(self, has_input: bool) -> bool:
        """Whether `undo` works. With `has_input`, blocks still have each row's size and shift."""
        return True

    def undo(self, block: Block, columns: Columns) -> Block:
        """The inverse of `apply`, on a dense block that may be overwritten."""
        return block

    def columns_back(self, columns: Columns) -> Columns:
        return columns

    def fits(self, columns: Columns) -> bool:
        """Whether the saved state is for a table with these columns."""
        saved = (getattr(self, declared.name) for declared in fields(self))
        return all(len(x) == len(columns.features) for x in saved if isinstance(x, np.ndarray))

    # The traits below depend on what was fitted. Most steps have none of them.

    def missing_policy(self) -> str | None:
        """The value of --missing, if this is the step that carries it out."""
        return None

    def under_policy(self, policy: str) -> Step | None:
        """What stands in its place when new rows are given another --missing than the fit's."""
        return self

    def used_labels(self) -> Sequence[str]:
        """The labels that took part in the fit, and so are no independent check of it."""
        return ()

    def encoded_categories(self) -> Sequence[Category]:
        """The labels that it turns into indicators. Those are the last features, in this order."""
        return ()

    def kept_features(self) -> Array | slice:
        """The positions of the features that it passes on."""
        return slice(None)

    def reach(self) -> int:
        """How many features apart two cells can be, and still share noise after the step."""
        return 0

    def lost_dimensions(self, before: int) -> int:
        """How many exact linear relations hold among the features after it, if `before` did."""
        return 0

    def ties(self, before: list[Array], mean: Array) -> list[Array]:
        """The directions, each of shape (p,), along which a row's own size or shift moves it.

        Normalising ties a row's cells together along them, which cross-validation must allow for.
        `before` are those of the earlier steps, and `mean` is the mean row after all the steps.
        """
        return before

    def around(self, scaling: Scaling) -> Step:
        """The step, fitted to another centring and scaling."""
        return self


@dataclass(eq=False)
class Preparation:
    """A table part-way through its preparation, and the steps that brought it there."""

    table: Table
    given: OptionValues
    columns_in: Columns
    # Learns to fill gaps from components, which takes the solvers.
    fit_imputer: Callable[[Preparation], Step]
    steps: tuple[Step, ...] = ()
    known_moments: Moments | None = None
    measuring: Callable[[Store], Moments] = field(default=measure, kw_only=True)
    scale: Array | None = None  # where a step has fixed what the columns are divided by
    scale_rule: Callable[[Moments], Array] | None = None  # where a step has its own
    asked: Sequence[type[Step]] = ()  # all the steps, taken or not
    categories: Levels = field(default_factory=dict)  # the labels that a step will analyse
    means: Array = field(default_factory=lambda: np.empty(0))  # to fill new rows with
    missing_cells: int = 0
    missing_levels: int = 0  # cells of categories that are missing
    dropped_rows: int = 0
    unfiltered: Table | None = None  # with the features that --min-rows left out
    before: Preparation | None = None  # as it was before the last step
    tables: Mapping[str, Table] = field(default_factory=dict)  # results from along the way

    @property
    def job(self) -> Job:
        return self.table.store.job

    @property
    def moments(self) -> Moments:
        """Of the table as it now is, measured at most once."""
        self.known_moments = self.known_moments or self.measuring(self.table.store)
        return self.known_moments

    def scaling(self) -> Scaling:
        """The centring and scaling of the table as it now is."""
        scale = self.scale
        if scale is None and self.scale_rule:
            scale = self.scale_rule(self.moments)
        return fit_scaling(self.moments, self.given, scale)

    def after(self, kind: type[Step]) -> Preparation:
        """With a step of this kind fitted and taken, unless one of its premises is false."""
        kind.check_file(self.table.columns)
        for premise in kind.premises:
            if problem := premise(self):
                raise PcaError(problem)
        return kind.fit(self)

    def stored(self) -> Preparation:
        """With the steps so far done once and kept, for a step that passes over their results."""
        store = self.table.store
        # Sparse tables are passed over many times.
        is_worth_it = store.sparse or any(step.is_costly for step in self.steps)
        if store.changes and is_worth_it and not store.by_columns:
            return replace(self, table=self.table._replace(store=store.kept()))
        return self

    def then(
        self, step: Step, moments: Moments | None = None, table: Table | None = None
    ) -> Preparation:
        """With one more step. Give the `moments` or the `table` after it if they are known."""
        table = table or step.over(self.table)
        return replace(
            self, table=table, steps=(*self.steps, step), known_moments=moments, before=self
        )
