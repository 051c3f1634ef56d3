"""What a model keeps to judge rows by."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pcatool.data.values import Array


@dataclass(frozen=True, eq=False)
class Monitor:
    """The principal axes before any rotation, and how far the rows lie from them."""

    axes: Array  # features x components, of unit length
    variances: Array
    residuals: Sequence[float]  # mean, deviation and skewness of Q, which give its limit

    def fits(self, features: int) -> bool:
        return self.axes.shape == (features, len(self.variances)) and len(self.residuals) == 3
