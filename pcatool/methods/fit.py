"""What every method returns, and the steps that they share in getting there."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.methods.outliers import DEFAULT_ALPHA, Limits, limits_of, with_residuals
from pcatool.model.linear import Model, component_names, shares
from pcatool.preparing.prepare import Prepared

_TIE = 1e-6


class Fit(NamedTuple):
    method: str
    backend: str
    prepared: Prepared
    variances: Array
    total_variance: float
    score: Callable[[Block], Array]  # of a block of `prepared.table`
    model: Model | None = None
    details: Mapping[str, Any] = {}  # what the method adds to the report
    spectrum: Array | None = None  # every variance that was found, kept or not
    is_whole_spectrum: bool = False
    limits: Limits | None = None

    def with_limits(self, alpha: float = DEFAULT_ALPHA) -> Fit:
        """With the outlier limits of a PCA, which take one more pass over the rows."""
        if self.method != "pca" or not self.model or self.limits:
            return self
        model = with_residuals(self.model, self.prepared.stepped)
        return self._replace(model=model, limits=limits_of(model, alpha, is_new=False))

    @property
    def names(self) -> list[str]:
        return component_names(self.method, len(self.variances))

    @property
    def ratios(self) -> Array:
        return shares(self.variances, self.total_variance)

    @property
    def cumulative(self) -> Array:
        return np.asarray(np.minimum(np.cumsum(self.ratios), 1.0))


def linear_fit(
    method: str,
    backend: str,
    prepared: Prepared,
    basis: Array,
    unmixing: Array,
    variances: Array,
    score_scale: Array | None = None,
    **details: Any,
) -> Fit:
    preparation = prepared.preparation
    total = float(np.square(preparation.prepared_spread).sum())
    model = Model(
        method,
        prepared.table.heading,
        prepared.options,
        preparation,
        prepared.means,
        prepared.rows,
        basis,
        unmixing,
        np.ones(len(variances)) if score_scale is None else score_scale,
        variances,
        total,
    )
    details = {key: value for key, value in details.items() if value is not None}
    return Fit(
        method,
        backend,
        prepared,
        variances,
        total,
        lambda b: model.transform(b.values),
        model,
        details,
    )


def signs(vectors: Array) -> Array:
    """For each column, the sign that makes its largest entry positive. Of near ties, the first."""
    reach = np.maximum(vectors.max(axis=0), -vectors.min(axis=0)) * (1 - _TIE)
    leading = ((vectors >= reach) | (vectors <= -reach)).argmax(axis=0)
    return np.where(vectors[leading, np.arange(vectors.shape[1])] < 0, -1.0, 1.0)
