"""Filling each row's gaps by a ridge regression of its known cells on some components.

With B the rows of the basis at the known cells, and z those cells after scaling, the scores solve
(BᵀB + ridge) t = Bᵀz, and the gaps become the basis times t (Nelson, Taylor and MacGregor 1996).

Tests: tests/methods/pca/test_gaps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns, Table
from pcatool.data.values import Array, Values, cells_flagged, is_sparse, stored_cells, with_cells
from pcatool.preparing.step import Step

# Enough to settle a row that has fewer known cells than there are components.
LEAST_RIDGE = 1e-10
_SYSTEM_CELLS = 1 << 20


class FillByComponents(Step):
    """No option asks for it: --missing iterative and project put it in place."""

    name = "fill_by_components"
    description = "missing cells filled from components"
    is_costly = True

    center: Array
    scale: Array
    basis: Array  # features x components
    ridge: Array  # for each component
    floor: Array | None = None  # the least that a column is filled with
    ceiling: float | None = None  # the most
    # Where a logarithm follows, all the above are of ln(x + log_offset).
    log_offset: float | None = None

    def fits(self, columns: Columns) -> bool:
        shape = (len(columns.features),)
        per_feature = (self.center, self.scale, self.center if self.floor is None else self.floor)
        is_even = all(array.shape == shape for array in per_feature)
        return is_even and self.basis.shape == (*shape, *self.ridge.shape)

    def over(self, table: Table) -> Table:
        if self.log_offset == 0:  # the zeros of sparse rows would stand for logarithms of 1
            table = table._replace(store=table.store.densified(len(table.columns.features)))
        return super().over(table)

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


STEP = FillByComponents
