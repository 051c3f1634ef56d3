"""Filling each row's gaps by their regression on its known cells, under --missing pairwise.

With z the standardised cells, k the known ones and g the gaps, z_g = R_gk R_kk⁻¹ z_k. Any score of
the filled row is then its regression on the known cells. The fit itself never sees these fills.

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from pcatool.data.block import Block
from pcatool.data.table import Columns
from pcatool.data.values import Array, Values, cells_flagged, stored_cells, to_dense, with_cells
from pcatool.preparing.correlations.estimate import Estimate, smoothed
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.step import Step

# Correlations of different rows need not agree, and a regression would magnify their disagreement
# by the inverse of the least eigenvalue. Those of a questionnaire are rarely below this.
_LEAST_EIGENVALUE = 0.05
_SYSTEM_CELLS = 1 << 20


class FillByRegression(Step):
    """No option asks for it: --missing pairwise puts it after all the other steps."""

    name = "fill_by_regression"
    description = "rows with gaps scored by regression on their known cells"

    center: Array
    spread: Array
    correlations: Array  # Pearson's, (p, p); a constant feature has none with any other

    @classmethod
    def of(cls, scaling: Scaling, estimate: Estimate) -> FillByRegression:
        pearson, whole = estimate.pearson.correlations, np.eye(len(scaling.spread))
        floor = max(_LEAST_EIGENVALUE, -np.linalg.eigvalsh(pearson)[0])
        whole[np.ix_(scaling.varies, scaling.varies)] = smoothed(pearson, floor)
        return cls(scaling.center, scaling.spread, whole)

    @cached_property
    def _precision(self) -> Array:
        return np.linalg.inv(self.correlations)

    def fits(self, columns: Columns) -> bool:
        return super().fits(columns) and self.correlations.shape == self.center.shape * 2

    def lost_dimensions(self, before: int) -> int:
        return before

    def under_policy(self, policy: str) -> None:
        return None

    def apply(self, block: Block, columns: Columns) -> Block:
        cells = stored_cells(block.values)
        if cells.dtype.kind != "f" or not (gaps := np.isnan(cells)).any():
            return block
        filled = cells.astype(np.float64, order="C")
        filled[gaps] = np.concatenate([self._fills(piece.values) for piece in block.pieces()])
        return block.with_values(with_cells(block.values, filled))

    def _fills(self, stored: Values) -> Array:
        """For the gaps, in their stored order. Rows with as many gaps are solved together."""
        values = to_dense(stored)
        gaps, size = np.isnan(values), values.shape[1]
        cells = np.where(gaps, 0, (values - self.center) / np.where(self.spread, self.spread, 1))
        counts = gaps.sum(axis=1)
        for count in set(counts.tolist()) - {0, size}:
            rows = np.flatnonzero(counts == count)
            parts = len(rows) * min(count, size - count) ** 2 // _SYSTEM_CELLS + 1
            for some in np.array_split(rows, min(parts, len(rows))):
                # With P = R⁻¹, the same fill is -P_gg⁻¹ P_gk z_k, the smaller system for few gaps.
                if 2 * count <= size:
                    pulls = cells[some] @ self._precision
                    cells[some] = -_solved(self._precision, gaps[some], pulls)
                else:
                    weights = _solved(self.correlations, ~gaps[some], cells[some])
                    cells[some] = weights @ self.correlations
        at = cells_flagged(stored, np.isnan(stored_cells(stored)))
        return np.asarray((cells * self.spread + self.center)[at])


def _solved(matrix: Array, flags: Array, targets: Array) -> Array:
    """For each row, x with M_ff x_f = t_f at its `flags` f, and 0 elsewhere. All are (n, p)."""
    at, found = np.nonzero(flags)[1].reshape(len(flags), -1), np.zeros(flags.shape)
    systems = matrix[at[:, :, None], at[:, None, :]]
    found[flags] = np.linalg.solve(systems, targets[flags].reshape(*at.shape, 1)).ravel()
    return found


STEP = FillByRegression
