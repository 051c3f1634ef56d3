"""What a step of the preparation is, and the draft that it is fitted to."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Heading, Table
from pcatool.data.values import Array, first_cell, stored_cells
from pcatool.errors import RowFault
from pcatool.options import Given, Option
from pcatool.preparing.moments import Moments, measure
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.scaling_rules import fit_scaling
from pcatool.reading.columns import LabelWishes
from pcatool.system.job import Job

Levels = Mapping[int, Mapping[str, float]]  # by label, the weight of the rows at each level


@dataclass_transform(eq_default=False)
class Step:
    """A fitted step. Its fields are what a model saves of it: arrays, numbers, texts and lists."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    name: ClassVar[str]  # in the model file
    options: ClassVar[Sequence[Option]] = ()
    is_costly: ClassVar[bool] = False  # its results are worth storing for the later passes
    can_stream: ClassVar[bool] = True
    makes_dense: ClassVar[bool] = False
    mixes_columns: ClassVar[bool] = False  # so one gap would spoil its whole row

    reads_categories: ClassVar[bool] = False
    pseudocount: ClassVar[float | None] = None  # of a step that takes ln(x + pseudocount)

    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False, repr=False)

    @classmethod
    def is_asked(cls, given: Given) -> bool:
        return cls.options[0] in given

    @classmethod
    def check(cls, given: Given) -> None:
        """Refuse, before the work, options that make no sense together."""

    @classmethod
    def label_wishes(cls, given: Given) -> LabelWishes:
        """The columns that the step needs read as labels."""
        return LabelWishes()

    @classmethod
    def announce(cls, draft: Draft) -> Draft:
        """Before any step is taken, note in `draft` what earlier steps must know of this one."""
        return draft

    @classmethod
    def fit(cls, draft: Draft) -> Draft:
        return draft.then(cls())

    @property
    def description(self) -> str:
        """In a few words, for reports."""
        raise NotImplementedError

    def over(self, table: Table) -> Table:
        """The table after the step."""
        features = table.heading.features
        store = table.store.densified(len(features)) if self.makes_dense else table.store
        store = store.view(lambda block: self.apply(block, features))
        return table._replace(store=store, heading=self.heading_out(table.heading))

    def apply(self, block: Block, features: Sequence[str]) -> Block:
        """`features` are for naming the column of a fault."""
        return block

    def heading_out(self, heading: Heading) -> Heading:
        return heading

    def lost_dimensions(self, before: int) -> int:
        """How many exact linear relations hold among the features, of which `before` held."""
        return 0

    def under_policy(self, policy: str) -> Step | None:
        """What stands in its place when new rows are given another --missing than the fit's."""
        return self

    @property
    def drops_empty_rows(self) -> bool:
        return False

    def can_undo(self, has_input: bool) -> bool:
        """`has_input`: the blocks still have what `apply` noted for each row."""
        return True

    def undo(self, block: Block) -> Block:
        """Of a dense block, which may be overwritten."""
        return block

    def heading_back(self, heading: Heading) -> Heading:
        return heading

    def fits(self, heading: Heading) -> bool:
        """Whether the saved state is for a table with this heading."""
        state = (getattr(self, declared.name) for declared in fields(self))
        return all(len(x) == len(heading.features) for x in state if isinstance(x, np.ndarray))


@dataclass(eq=False)
class Draft:
    """A table part-way through its preparation, and the steps that brought it there."""

    table: Table
    given: Given
    heading_in: Heading
    # Learns to fill gaps from components, which takes the solvers.
    learn_gaps: Callable[[Draft], Step]
    steps: tuple[Step, ...] = ()
    known_moments: Moments | None = None
    scale: Array | None = None  # where a step has fixed what the columns are divided by
    scale_rule: Callable[[Moments], Array] | None = None  # where a step has its own
    asked: Sequence[type[Step]] = ()  # all the steps, taken or not
    categories: Levels = field(default_factory=dict)  # the labels that a step will analyse
    means: Array = field(default_factory=lambda: np.empty(0))  # to fill new rows with
    missing_cells: int = 0
    missing_levels: int = 0
    dropped_rows: int = 0
    before: Draft | None = None  # the last step
    tables: Mapping[str, Table] = field(default_factory=dict)  # results from along the way

    @property
    def job(self) -> Job:
        return self.table.store.job

    @property
    def moments(self) -> Moments:
        """Measured once, and passed on to drafts of the same table."""
        self.known_moments = self.known_moments or measure(self.table.store)
        return self.known_moments

    def scaling(self) -> Scaling:
        """The centring and scaling of the table as it now is."""
        scale = self.scale
        if scale is None and self.scale_rule:
            scale = self.scale_rule(self.moments)
        return fit_scaling(self.moments, self.given, scale)

    def stored(self) -> Draft:
        """With the steps so far done once and kept, for a step that passes over their results."""
        store = self.table.store
        # Sparse tables are passed over many times.
        if store.by_columns:
            return self
        if store.changes and (store.sparse or any(step.is_costly for step in self.steps)):
            return replace(self, table=self.table._replace(store=store.kept()))
        return self

    def then(self, step: Step, moments: Moments | None = None, table: Table | None = None) -> Draft:
        """With one more step. Give the `moments` or the `table` after it if they are known."""
        table = table or step.over(self.table)
        return replace(
            self, table=table, steps=(*self.steps, step), known_moments=moments, before=self
        )


def refuse_cells(
    block: Block, faulty: Array, features: Sequence[str], need: str, remedy: str
) -> None:
    """`faulty` flags stored cells. The first of them is named by its line and column."""
    if faulty.any():
        row, column = first_cell(block.values, faulty)
        value = stored_cells(block.values)[faulty][0]
        problem = f"{need}, but this is {value:g}.\n{remedy}"
        raise RowFault(block.positions[row], features[column], problem)
