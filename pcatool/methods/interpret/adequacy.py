"""The features' correlation matrix R, (p, p), and whether it is worth factoring.

KMO is Σ r² / (Σ r² + Σ a²) over all pairs, with a the partial correlations (Kaiser and Rice 1974).
Bartlett's (1950) test of sphericity has χ² = -(n - 1 - (2p + 5) / 6) ln|R|, on p (p - 1) / 2
degrees of freedom.

Tests: tests/methods/interpret/test_explaining.py.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import listed
from pcatool.methods.base import Section
from pcatool.methods.distributions import chi_square_tail, shown_p_value
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.scaling_rules import SCALE
from pcatool.solvers.decompose import matrix_of

MOST_FEATURES = 1000  # a report on more would wait for the inverse of R
_SINGULAR = 1e-10  # of the largest eigenvalue; a smaller one is rounding
_UNCORRELATED = 1e-20  # a smaller sum of squared correlations is rounding


class Correlations:
    """The correlation matrix of the features that vary. Each part is computed on demand."""

    def __init__(self, prepared: PreparedTable) -> None:
        self.prepared, self._features = prepared, prepared.table.columns.shown_features
        self.active = np.flatnonzero(prepared.scaling.varies)
        self.size, estimate = len(self.active), prepared.estimate
        self.rows = estimate.observations if estimate else prepared.observations
        self.is_smoothed = bool(estimate and estimate.is_smoothed)

    def names(self, flags: Array) -> Sequence[str]:
        return [self._features[column] for column in self.active[flags].tolist()]

    @cached_property
    def matrix(self) -> Array:
        product = matrix_of(self.prepared).gram_matrix()
        roots = np.sqrt(product.diagonal())
        return np.asarray(product / np.outer(roots, roots))

    @property
    def covariances(self) -> Array:
        """Pearson's, whatever the kind of correlation, of the features divided by `units`."""
        estimate = self.prepared.estimate
        return estimate.pearson.covariances if estimate else self.matrix

    @property
    def units(self) -> Array:
        scaling = self.prepared.scaling
        units = scaling.scale if self.prepared.estimate else scaling.spread
        return np.asarray(units[self.active])

    @cached_property
    def eigen(self) -> tuple[Array, Array]:
        """The eigenvalues in rising order, with those of rounding as 0, and their vectors."""
        values, vectors = np.linalg.eigh(self.matrix)
        return np.where(values > _SINGULAR * values[-1], values, 0), vectors

    @cached_property
    def inverse(self) -> Array:
        """The pseudo-inverse, if the matrix is singular."""
        values, vectors = self.eigen
        return np.asarray((vectors / np.where(values > 0, values, np.inf)) @ vectors.T)

    @cached_property
    def singularity(self) -> tuple[str, str] | None:
        """Why the matrix is singular, and the remedy; None if it is not."""
        if self.rows <= self.size:
            cause = f"{self.rows:,.0f} rows are too few for {self.size:,} features"
            return cause, "Pick fewer with -c"
        if self.is_smoothed:
            return "it had to be smoothed", "Pick fewer with -c"
        values, vectors = self.eigen
        if values[0]:
            return None
        involved = self.names(np.linalg.norm(vectors[:, values == 0], axis=1) > 1e-3)
        return f"{listed(involved)} depend on each other exactly", "Drop one of them with -x"

    @cached_property
    def _overlaps(self) -> tuple[Array, Array]:
        """Each feature's Σ r² and Σ r² + Σ a², with aᵢⱼ = -Pᵢⱼ / √(Pᵢᵢ Pⱼⱼ) for P = R⁻¹."""
        roots, others = np.sqrt(self.inverse.diagonal()), 1 - np.eye(self.size)
        partial = self.inverse / np.outer(roots, roots)
        direct, indirect = (np.square(m * others).sum(axis=0) for m in (self.matrix, partial))
        return direct, direct + indirect

    def feature_kmo(self) -> list[float | str]:
        """The KMO of each feature of the table; an empty text where it has none."""
        found: list[float | str] = [""] * len(self._features)
        if not self.singularity:
            for column, direct, whole in zip(self.active, *self._overlaps, strict=True):
                found[column] = float(direct / whole) if whole > _UNCORRELATED else ""
        return found

    def record(self) -> dict[str, Any]:
        """`kmo` and `bartlett`, where they exist."""
        if self.singularity:
            return {}
        direct, whole = (float(sums.sum()) for sums in self._overlaps)
        found: dict[str, Any] = {"kmo": direct / whole} if whole > _UNCORRELATED else {}
        if self.prepared.has_count:
            misfit = max(-float(np.log(self.eigen[0]).sum()), 0.0)
            dof = self.size * (self.size - 1) // 2
            found["bartlett"] = self.test(misfit, dof)
        return found

    def test(self, misfit: float, dof: int, factors: int = 0) -> dict[str, Any]:
        """The test that so many `factors` suffice: χ² = (n - 1 - (2p + 5) / 6 - 2k / 3) misfit."""
        chi_square = (self.rows - 1 - (2 * self.size + 5) / 6 - 2 * factors / 3) * misfit
        p_value = chi_square_tail(chi_square, dof) if dof else None
        return {"chi_square": chi_square, "dof": dof, "p_value": p_value}

    def obstacles(self) -> list[str]:
        """Why `record` lacks something."""
        if self.singularity:
            cause = self.singularity[0]
            return [f"no KMO or Bartlett's test, as the correlation matrix is singular: {cause}"]
        record = self.record()
        causes = {
            "kmo": "no KMO, as the features are uncorrelated",
            "bartlett": "no Bartlett's test without the number of rows: give --observations N",
        }
        return [cause for key, cause in causes.items() if key not in record]

    def section(self) -> Section:
        record = self.record()
        rows: list[tuple[str, float | str]] = [("KMO", record["kmo"])] if "kmo" in record else []
        if test := record.get("bartlett"):
            rows += rows_of_test("Bartlett's chi-square", test)
        advice = "KMO runs from 0 to 1. Factoring needs 0.5 or more, and a small p-value."
        remarks = self.obstacles() or [advice]
        return Section("Adequacy", ["measure", "value"], rows, (".6g",), remarks)


def scaled_correlations(prepared: PreparedTable) -> Correlations | None:
    """The correlations, if the fit is of those and there are not too many features."""
    spread = prepared.scaling.prepared_spread[prepared.scaling.varies]
    is_scaled = prepared.given[SCALE] or np.allclose(spread, 1, rtol=0, atol=1e-9)
    return correlations_of(prepared) if is_scaled else None


def correlations_of(prepared: PreparedTable) -> Correlations | None:
    """None for too many features, and for the levels of categories, which depend on each other."""
    is_suited = prepared.recipe.is_centred and not prepared.recipe.categories
    size = prepared.scaling.varies.sum()
    return Correlations(prepared) if is_suited and 2 <= size <= MOST_FEATURES else None


def rows_of_test(name: str, test: Mapping[str, Any]) -> list[tuple[str, float | str]]:
    """A report's rows for what `Correlations.test` gives."""
    p_value = shown_p_value(test["p_value"])
    return [(name, test["chi_square"]), ("degrees of freedom", test["dof"]), ("p-value", p_value)]
