"""The frozen result of PCA, factor analysis or ICA: prepare, multiply in, multiply back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pcatool.data.table import Heading
from pcatool.data.values import Array, Values
from pcatool.options import Option
from pcatool.preparing.options import Preparing
from pcatool.preparing.scaling import Preparation

LOADING_FORM = Option(
    "--as",
    "FORM",
    "{choices}.",
    "loading",
    choices=("loading", "basis", "correlation", "contribution", "cos2"),
)
PREFIXES = {"pca": "PC", "factor": "F", "ica": "IC", "isomap": "D"}


def component_names(method: str, count: int) -> list[str]:
    return [f"{PREFIXES[method]}{number}" for number in range(1, count + 1)]


def shares(variances: Array, total: float) -> Array:
    """Rounding must not take one past the whole."""
    return np.asarray(np.minimum(variances / total, 1.0))


class Residuals(NamedTuple):
    """Three moments of the fitted rows' Q, from which its limit follows at any alpha."""

    mean: float
    deviation: float
    skewness: float


@dataclass(frozen=True, eq=False)
class Model:
    """scores = prepared rows x `unmixing` / `score_scale`, and back by `score_scale` x `basis`ᵀ."""

    method: str
    heading: Heading
    options: Preparing
    preparation: Preparation
    means: Array  # of the raw columns, for --missing mean
    rows: int
    basis: Array  # features x components
    unmixing: Array  # the basis itself, for PCA
    score_scale: Array
    variances: Array
    total_variance: float
    residuals: Residuals | None = None

    @property
    def names(self) -> list[str]:
        return component_names(self.method, len(self.variances))

    @cached_property
    def _project(self) -> Callable[[Values], Array]:
        return self.preparation.projector(self.unmixing, self.score_scale)

    def transform(self, values: Values) -> Array:
        return self._project(self.preparation.steps.apply(values))

    def reconstruct(self, scores: Array, row_sums: Array | None = None) -> Array:
        return self.preparation.undo((scores * self.score_scale) @ self.basis.T, row_sums)

    def reconstruct_along(self, component: int, scores: Array, row_sums: Array) -> Array:
        """The first two features, as one component alone rebuilds them."""
        scale, center = self.preparation.scale[:2], self.preparation.center[:2]
        direction = self.basis[:2, component] * self.score_scale[component] * scale
        return self.preparation.steps.undo(np.outer(scores, direction) + center, row_sums)

    def loadings(self, form: str = "loading") -> Array:
        """Features x components: loading, basis, correlation, contribution (in %) or cos2."""
        LOADING_FORM.check(form)
        if form == "basis":
            return self.basis
        if form == "contribution":
            return np.asarray(100 * self.basis**2)
        loadings = self.basis * np.sqrt(self.variances) if self.method == "pca" else self.basis
        if form == "loading":
            return loadings
        spread = self.preparation.prepared_spread
        correlations: Array = loadings / np.where(spread > 0, spread, 1)[:, None]
        return correlations**2 if form == "cos2" else correlations
