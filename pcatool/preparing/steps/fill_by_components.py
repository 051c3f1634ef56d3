"""Filling each row's gaps by a ridge regression of its known cells on some components.

With B the rows of the basis at the known cells, and z those cells after scaling, the scores solve
(BᵀB + ridge) t = Bᵀz, and the gaps become the basis times t (Nelson, Taylor and MacGregor 1996).

Tests: tests/methods/pca/test_gaps.py.
"""

from __future__ import annotations

import operator
from functools import partial, reduce

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store.column_runs import ColumnRun, ColumnRuns, Estimates
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array, Values, cells_flagged, is_sparse, stored_cells, with_cells
from pcatool.preparing.step import Step

# Enough to settle a row that has fewer known cells than there are components.
LEAST_RIDGE = 1e-10
_SYSTEM_CELLS = 1 << 20
_SLAB_CELLS, _LEAST_COLUMNS = 1 << 18, 64
_HELD_SYSTEMS = 4  # copies of all the rows' systems that a thread may hold


class FillByComponents(Step):
    """No option asks for it: --missing iterative and project put it in place."""

    name = "fill_by_components"
    description = "missing cells filled from components"
    is_costly = True

    center: Array
    scale: Array
    basis: Array  # features x components
    ridge: Array  # for each component
    floor: Array | None = None  # the least that each column is filled with
    ceiling: float | None = None  # the most that any is filled with
    # Where a logarithm follows, all the above are of ln(x + log_offset).
    log_offset: float | None = None

    def fits(self, columns: Columns) -> bool:
        shape = (len(columns.features),)
        per_feature = (self.center, self.scale, self.center if self.floor is None else self.floor)
        is_even = all(array.shape == shape for array in per_feature)
        return is_even and self.basis.shape == (*shape, *self.ridge.shape)

    def over(self, table: Table) -> Table:
        """Genotypes that are stored by columns stay so, as their gaps need only the scores."""
        if self.log_offset == 0:  # the zeros of sparse rows would stand for logarithms of 1
            table = table._replace(store=table.store.densified(len(table.columns.features)))
        runs, count = table.store.by_columns, len(self.ridge)
        is_plain = self.floor is None and self.ceiling is None and self.log_offset is None
        if not (runs and runs.is_two_bit and runs.fill is None and is_plain):
            return super().over(table)
        if not runs.has_gaps():
            return table
        if 8 * runs.rows * count**2 * _HELD_SYSTEMS * runs.job.threads > runs.job.workspace:
            return super().over(table)
        estimates = Estimates(self.basis * self.scale[:, None], self._scores_by_columns(runs))
        store = table.store.view(partial(_estimated, self.center, estimates))
        store.by_columns = runs.filled(self.center, estimates)
        return table._replace(store=store)

    def lost_dimensions(self, before: int) -> int:
        return before

    def under_policy(self, policy: str) -> None:
        return None

    def apply(self, block: Block, table_columns: Columns) -> Block:
        values, cells = block.values, stored_cells(block.values)
        if cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
            return block
        at, (rows, columns) = np.flatnonzero(gaps), cells_flagged(values, gaps)
        filled = cells.astype(np.float64, order="C")
        if self.log_offset is not None:
            # A cell that has no logarithm is refused by the step that takes it.
            with np.errstate(all="ignore"):
                filled = np.nan_to_num(np.log(filled + self.log_offset), neginf=0)
        filled.put(at, self.center[columns])
        weights = self.basis / self.scale[:, None]
        if is_sparse(values):
            targets = with_cells(values, filled) @ weights - self.center @ weights
        else:
            targets = (filled - self.center) @ weights
        scores = self._scores(with_cells(values, gaps.astype(np.float64)), targets)
        fill = np.einsum("ij,ij->i", scores[rows], self.basis[columns])
        fill = fill * self.scale[columns] + self.center[columns]
        fill = fill if self.floor is None else np.maximum(fill, self.floor[columns])
        fill = fill if self.ceiling is None else np.minimum(fill, self.ceiling)
        if self.log_offset is not None:
            filled, fill = cells.astype(np.float64, order="C"), np.exp(fill) - self.log_offset
        filled.put(at, fill)
        return block.with_values(with_cells(values, filled))

    def _scores(self, gaps: Values, targets: Array) -> Array:
        """The scores t, (n, k), from the flags of the gaps, (n, p), and Bᵀz, (n, k)."""
        basis, count = self.basis, len(self.ridge)
        whole, scores = basis.T @ basis + np.diag(self.ridge), np.empty(targets.shape)
        step = max(1, _SYSTEM_CELLS // count**2)
        for start in range(0, len(targets), step):
            some = slice(start, start + step)
            lost = [gaps[some] @ (basis * column[:, None]) for column in basis.T]
            systems = whole - np.stack(lost, axis=1)
            scores[some] = np.linalg.solve(systems, targets[some, :, None])[..., 0]
        return scores

    def _scores_by_columns(self, runs: ColumnRuns) -> Array:
        """The same scores of genotypes, from one pass that sums Bᵀz and what gaps take from BᵀB."""
        count, (first, second) = len(self.ridge), np.triu_indices(len(self.ridge))

        def sums(run: ColumnRun) -> Array:
            total = np.zeros((count + len(first), runs.rows))
            for at, slab in runs.slabs(run, max(_LEAST_COLUMNS, _SLAB_CELLS // runs.rows)):
                basis, gaps = self.basis[at], np.isnan(slab)
                slab -= self.center[at, None]
                np.copyto(slab, 0, where=gaps)
                total[:count] += (basis / self.scale[at, None]).T @ slab
                products, gapped = basis[:, first] * basis[:, second], gaps.any(axis=0)
                total[count:, gapped] += products.T @ gaps[:, gapped].astype(np.float64)
            return total

        targets, lost = np.split(reduce(operator.iadd, runs.job.map(sums, runs.runs)).T, [count], 1)
        systems = np.empty((runs.rows, count, count))
        systems[:, first, second] = systems[:, second, first] = -lost
        systems += self.basis.T @ self.basis + np.diag(self.ridge)
        return np.asarray(np.linalg.solve(systems, targets[..., None])[..., 0])


def _estimated(center: Array, estimates: Estimates, block: Block) -> Block:
    """A block of rows of the table whose `estimates` these are."""
    fill = estimates.scores[block.start : block.start + block.rows] @ estimates.loadings.T
    fill += center
    np.copyto(fill, block.dense, where=~np.isnan(block.dense))
    return block.with_values(fill)


STEP = FillByComponents
