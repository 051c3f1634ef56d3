"""Ellipses for groups of points and for their means, under a normal distribution in the plane.

With n rows of covariance S, the group's ellipse is d' S⁻¹ d = 2 F(2, n - 1), as R's `car` draws it.
Its mean's is Hotelling's (1931) confidence region, n d' S⁻¹ d = 2 (n - 1) / (n - 2) F(2, n - 2).

Tests: tests/results/figures/test_outlines.py.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.results.figures.colouring import Grouping
from pcatool.results.figures.points import Points

# By option, what the legend calls each, its dashes and the opacity of its fill.
OUTLINES = {
    "ellipses": ("95% of a group", "solid", 0.08),
    "mean_ellipses": ("95% for its mean", "dashed", 0.22),
    "hulls": ("convex hull", "dotted", 0.06),
}
CENTRE = "group mean"
_LEFT_OUTSIDE = 0.05


class Ellipse(NamedTuple):
    """On every axis at once, so that any two give an outline."""

    centre: Array
    deviations: Array
    correlations: Array
    radii: dict[str, float]  # in deviations, by the names of OUTLINES; 0 under three rows


def ellipses_of(grouping: Grouping, scores: Sequence[Array], points: Points) -> list[Ellipse]:
    table, is_drawn, ellipses = np.column_stack(scores), points.facts["is_drawn"], []
    for code in range(len(grouping.groups)):
        members = grouping.codes == code
        # The oddest rows were not drawn by lot, and would weigh too much in a sample.
        members = members & is_drawn if (members & is_drawn).any() else members
        weights = points.facts["weight"][members]
        shares = weights / weights.sum() if weights.any() else weights
        count = weights.sum() if points.has_frequencies else 1 / (shares @ shares or 1)
        centre = shares @ table[members]
        gaps = (table[members] - centre) * np.sqrt(shares * count / max(count - 1, 1))[:, None]
        deviations = np.hypot.reduce(abs(gaps), axis=0)
        standard = gaps / np.where(deviations > 0, deviations, 1)
        correlations = np.clip(standard.T @ standard, -1, 1)
        ellipses.append(Ellipse(centre, deviations, correlations, _radii(round(count))))
    return ellipses


def _radii(count: int) -> dict[str, float]:
    """2 F(2, m) has the upper quantile m (α^(-2/m) - 1)."""

    def radius(dof: int, factor: float) -> float:
        return math.sqrt(factor * (_LEFT_OUTSIDE ** (-2 / dof) - 1)) if count > 2 else 0.0

    return {
        "ellipses": radius(count - 1, count - 1),
        "mean_ellipses": radius(count - 2, 1 - 1 / max(count, 1)),
    }
