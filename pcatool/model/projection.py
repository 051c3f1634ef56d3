"""--missing project: the steps that take rows with gaps to their least-squares scores.

Gaps stay gaps through the model's steps, and are filled from the components at the end. A step
that needs whole rows is given stand-ins for them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns, Table
from pcatool.data.values import (
    EPSILON,
    Array,
    cells_flagged,
    row_sums,
    stored_cells,
    with_cells,
)
from pcatool.errors import UsageError
from pcatool.model.linear import LinearModel
from pcatool.preparing.step import Step
from pcatool.preparing.steps.fill_by_components import LEAST_RIDGE, FillByComponents

# More rounds would only let a size drift, where the known cells hardly tell it.
_TOLERANCE, _MOST_ROUNDS = 1e-6, 25


def projecting(model: LinearModel, steps: Sequence[Step]) -> Iterator[Step]:
    """In place of `steps`, which are the model's but for those that treat gaps."""
    recipe, scaling = model.recipe, model.recipe.scaling
    ridge = LEAST_RIDGE * (np.square(model.basis).sum(axis=0) + EPSILON)
    # The filled row's scores are the least-squares ones of its known cells.
    projection = FillByComponents(scaling.center, scaling.scale, model.basis, ridge)
    usual = Block(recipe.means[None])
    for at, step in enumerate(steps):
        before = usual.dense[0]
        if any(later.gap_spoils != "nothing" for later in steps[at:]):
            usual = step.apply(usual, recipe.columns_in)
        if step.gap_spoils == "nothing":
            yield step
        elif step.gap_spoils == "size":
            yield _Normalising(step, before, *_guesses(usual.dense[0], steps[at + 1 :], model))
        elif step.gap_spoils == "neighbours":
            yield _Smoothing(step, before)
        else:
            raise UsageError(
                f"--missing project cannot take gaps through this model's step: {step.description}."
                "\nGive --missing mean or drop-rows."
            )
    yield projection


def _guesses(
    usual: Array, later: Sequence[Step], model: LinearModel
) -> tuple[FillByComponents, Array]:
    """What normalised rows hold in their gaps, and how far true cells scatter round that.

    The components tell, for the features that reach them unchanged. Otherwise the `usual` row does.
    """
    width = len(usual)
    center, scale, scatter = usual.copy(), np.ones(width), np.zeros(width)
    if not all(step.keeps_values for step in later):
        return FillByComponents(center, scale, np.zeros((width, 1)), np.ones(1)), scatter
    kept, basis = np.arange(width), np.zeros((width, len(model.variances)))
    for step in later:
        kept = kept[step.kept_features()]
    numbers, scaling = slice(len(kept)), model.recipe.scaling
    center[kept], scale[kept] = scaling.center[numbers], scaling.scale[numbers]
    loadings = model.loadings()
    noise = np.maximum(scaling.prepared_spread**2 - (loadings * model.structure()).sum(axis=1), 0)
    basis[kept], scatter[kept] = loadings[numbers], (np.sqrt(noise) * scaling.scale)[numbers]
    # Shrunk by the noise, or a few known cells could make a size of anything.
    ridge = np.full(basis.shape[1], noise.mean() + LEAST_RIDGE * scaling.total_variance)
    return FillByComponents(center, scale, basis, ridge), scatter


class _AroundGaps(Step):
    step: Step
    usual: Array  # the fit's mean row, as it comes to the step

    def stand_ins(self, block: Block, gaps: Array, columns: Columns) -> Array:
        """For the stored cells that `gaps` flags."""
        raise NotImplementedError

    def over(self, table: Table) -> Table:
        if self.step.makes_dense:
            table = table._replace(store=table.store.densified(len(table.columns.features)))
        return super().over(table)

    def apply(self, block: Block, columns: Columns) -> Block:
        if not (gaps := np.isnan(stored_cells(block.values))).any():
            return self.step.apply(block, columns)
        return self.with_stand_ins(block, gaps, self.stand_ins(block, gaps, columns), columns)

    def with_stand_ins(
        self, block: Block, gaps: Array, stand_ins: Array, columns: Columns
    ) -> Block:
        """The block after the step, with its gaps."""
        cells = stored_cells(block.values).astype(np.float64)
        cells[gaps] = stand_ins
        done = self.step.apply(block.with_values(with_cells(block.values, cells)), columns)
        stored_cells(done.values)[gaps] = np.nan
        return done


class _Smoothing(_AroundGaps):
    """A straight line bridges each gap in the row's departure from the usual one."""

    def stand_ins(self, block: Block, gaps: Array, columns: Columns) -> Array:
        departures, places = block.dense - self.usual, np.arange(len(self.usual))
        for at in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
            row, is_known = departures[at], ~gaps[at]
            row[:] = np.interp(places, places[is_known], row[is_known])
        return np.asarray(np.nan_to_num(departures + self.usual)[gaps])


class _Normalising(_AroundGaps):
    """A row's size depends on its gaps, and they on its size, so each is found from the other."""

    guess: FillByComponents
    scatter: Array

    def stand_ins(self, block: Block, gaps: Array, table_columns: Columns) -> Array:
        values, usual = block.values, self.usual
        rows, columns = cells_flagged(values, gaps)
        # To begin with, the usual row on the scale of the known cells.
        known = row_sums(with_cells(values, abs(np.nan_to_num(stored_cells(values)))))
        expected = abs(usual).sum() - np.bincount(rows, abs(usual[columns]), block.rows)
        found = usual[columns] * (known / np.where(expected > 0, expected, np.inf))[rows]
        moving, is_moving = block._replace(labels=()), np.ones(block.rows, bool)
        for _ in range(_MOST_ROUNDS):
            at = is_moving[rows]
            better = self._better(moving, found[at], table_columns)
            moves = np.bincount(rows[at], abs(better - found[at]), block.rows)
            found[at], goes_on = better, moves > _TOLERANCE * known
            if not goes_on.any():
                break
            moving, is_moving = moving.where(goes_on[is_moving]), goes_on
        return np.asarray(found)

    def _better(self, block: Block, stand_ins: Array, table_columns: Columns) -> Array:
        gaps = np.isnan(stored_cells(block.values))
        rows, columns = cells_flagged(block.values, gaps)
        done = self.with_stand_ins(block, gaps, stand_ins, table_columns)
        guesses = stored_cells(self.guess.apply(done, table_columns).values)[gaps]
        if self.step.sums_squares:
            # Guesses lack the scatter of true cells, so their squares would make a row too short.
            turns = np.arange(len(rows)) - np.searchsorted(rows, rows)
            guesses += self.scatter[columns] * (-1) ** turns
        of_gaps = {name: numbers[rows] for name, numbers in done.per_row.items()}
        return self.step.undo(Block(guesses[:, None], per_row=of_gaps), table_columns).dense[:, 0]
