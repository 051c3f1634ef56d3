"""Correspondence analysis (Benzécri 1973; Greenacre 2017), simple and multiple.

It is the principal components of the rows' profiles, which preparing/steps/profiles.py makes. The
variances are then the inertias, and the scores are the rows' principal coordinates.

Tests: tests/methods/test_correspondence.py.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from pcatool.data.values import EPSILON, Array
from pcatool.methods.base import Method, Scree, Section
from pcatool.methods.interpret.loadings import ExplainedFit
from pcatool.methods.interpret.orientation import oriented
from pcatool.methods.options import Fitting
from pcatool.methods.pca.fit import fit_pca
from pcatool.methods.pca.result import PcaFit
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import matrix_of

CA = Method(
    "ca", "Correspondence analysis", "CA", ("map", "scores", "scree"), True, spread="inertia"
)
_PIECE_CELLS = 1 << 22


@dataclass(frozen=True, eq=False, kw_only=True)
class CorrespondenceFit(ExplainedFit):
    principal: PcaFit  # of the profiles

    @property
    def loadings_title(self) -> str:
        return "Columns' principal coordinates"

    def scree(self, count: int) -> Scree:
        return self.principal.scree(count)._replace(noun="inertia")

    def shares(self) -> dict[str, Array]:
        """A column's quality is the share of its inertia that the kept axes show."""
        return {"mass": self.prepared.moments.mean, "quality": super().shares()["communality"]}

    def sections(self) -> Iterator[Section]:
        yield from super().sections()
        yield self._brief("Columns' contributions, in %", self.model.loadings("contribution"), {})

    def whole_sections(self) -> Iterator[Section]:
        model, shares = self.model, self.shares()
        numbers = np.column_stack([model.loadings(), *shares.values()])
        yield self._whole("Columns' coordinates", numbers, [*self.names, *shares])
        yield self._whole("Columns' contributions", model.loadings("contribution"), self.names)
        yield self._whole("Columns' squared cosines", model.loadings("cos2"), self.names)


def fit_correspondence(prepared: PreparedTable, fitting: Fitting) -> CorrespondenceFit:
    """With profiles R, (n, p), masses r and c, and Z = (R - c) / √c: Zᵀ diag(r) Z = V Λ Vᵀ.

    The rows' principal coordinates are Z V, and the columns' are V Λ^½ / √c.
    """
    principal = fit_pca(prepared, fitting)
    model = replace(
        principal.model, method=CA.name, prefix=CA.prefix, monitor=None, has_masses=True
    )
    return CorrespondenceFit(
        method=CA,
        backend=principal.backend,
        prepared=prepared,
        model=oriented(model, prepared),
        principal=principal,
        measures=_adjusted(principal) if prepared.recipe.categories else {},
    )


def _adjusted(fit: PcaFit) -> Mapping[str, Array]:
    """Greenacre's shares (2017, chapter 19), without each category's table with itself.

    With Q categories of J levels in all, an axis of inertia λ > 1/Q has (Q / (Q - 1))² (λ - 1/Q)²,
    out of Q / (Q - 1) (Σ λ² - (J - Q) / Q²). The sum is over all the axes.
    """
    questions = len(fit.prepared.recipe.categories)
    levels = np.count_nonzero(fit.prepared.moments.mean)
    factor, own = questions / (questions - 1), (levels - questions) / questions**2
    between = _sum_of_squared_inertias(fit) - own
    adjusted = factor * np.square((fit.variances - 1 / questions).clip(0))
    are_independent = between <= own * levels * EPSILON
    return {"adjusted_ratio": adjusted * np.nan if are_independent else adjusted / between}


def _sum_of_squared_inertias(fit: PcaFit) -> float:
    """Σ λ² is the sum of the covariance matrix's squared cells, so it needs no eigenvalue."""
    if fit.is_whole_spectrum:
        return float(np.square(fit.spectrum).sum())
    matrix = matrix_of(fit.prepared)
    size, step = matrix.size, max(_PIECE_CELLS // matrix.size, 1)
    pieces = (np.eye(size, min(step, size - first), -first) for first in range(0, size, step))
    return float(sum(np.square(matrix.gram_times(p)).sum() for p in pieces)) * matrix.unit**4
