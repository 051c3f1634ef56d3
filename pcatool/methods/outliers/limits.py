"""The one rule for the limits of T² and Q, and the test that parts outliers from a long tail.

A statistic is taken as a shifted and scaled χ² with the moments of its own values: the data-driven
limits of Pomerantsev (2008), with the third moment of Pearson (1959).

Tests: tests/methods/outliers/test_rules.py, test_rates.py.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.distributions import hotelling_quantile, pearson_quantile
from pcatool.model.linear import LinearModel, Monitor

MOST_OUTLIERS = 0.25  # of the rows, as in ROBPCA
_MOST_SKEWNESS = 8.0  # with more, a χ² of the same deviation has a lower limit, not a higher one
# Tuned on benchmarks/outlier_rates.py, so that 30 Gaussian rows give about alpha.
_NARROWING, _SPENT_ROWS, _FEWEST_ROWS, _WIDENING, _LEAST_DOUBT = 2.2, 14, 30, 5.0, 0.3
# Tuned so that under 2% of Gaussian tables lose a row, and under 1% of lognormal rows are lost.
_FALSE_DISCOVERY, _SPACING, _SPACING_PER_SKEWNESS, _MOST_GAPS = 2e-3, 0.8, 3.7, 32


class Limits(NamedTuple):
    alpha: float
    t2: float
    q: float

    def record(self) -> dict[str, float]:
        return {"alpha": self.alpha, "T2": self.t2, "Q": self.q}

    def summary(self) -> str:
        return f"limits at alpha = {self.alpha:g}: T2 {self.t2:.6g}, Q {self.q:.6g}"


class Shape(NamedTuple):
    """A shifted and scaled χ² (Pearson's type III), which a model saves for each statistic."""

    mean: float
    deviation: float
    skewness: float

    @classmethod
    def of(cls, values: Array, weights: Array | None, rows: float, is_new: bool) -> Shape:
        """From the `values`, shape (m,), of so many `rows`; to test those rows, or new ones.

        A row draws the moments towards itself, and a new row meets their error. So the deviation
        is narrowed or widened by 1 + c / rows, as Thompson's τ and Student's t do to a normal.
        """
        unit = float(values.max()) or 1.0
        mean = float(np.average(values / unit, weights=weights))
        squares = np.square(offsets := values / unit - mean)
        deviation = math.sqrt(np.average(squares, weights=weights))
        if deviation <= 1e-9 * mean:
            return cls(float(values.max()), 0.0, 0.0)
        skewness = float(np.average(squares * offsets, weights=weights)) / deviation**3
        if is_new:
            # Few rows show too little of the tail, and no sum of squares is less skewed than a χ².
            skewness = max(skewness, 2 * deviation / mean)
            deviation *= 1 + _WIDENING * min(_LEAST_DOUBT + skewness, 4) / rows
        else:
            deviation /= 1 + _NARROWING / (max(rows, _FEWEST_ROWS) - _SPENT_ROWS)
        return cls(mean * unit, deviation * unit, min(skewness, _MOST_SKEWNESS))

    def limit(self, probability: float) -> float:
        """The value that is passed with this probability."""
        deviations = pearson_quantile(probability, self.skewness)
        return self.mean * (1 + 1e-9) + self.deviation * deviations


def limits_of(model: LinearModel, monitor: Monitor, alpha: float, is_new: bool) -> Limits:
    """Each test runs at alpha / 2. Without a shape, as in older models, T² is a Gaussian's."""
    half, recipe, count = alpha / 2, model.recipe, int(np.count_nonzero(monitor.variances))
    if shape := monitor.unseen_t2 if is_new else monitor.fitted_t2:
        t2 = Shape(*shape).limit(half)
    else:
        t2 = hotelling_quantile(half, model.rows, count, recipe.is_centred, recipe.ddof, is_new)
    # In a wide table T² can hardly flag a row: new rows score nearer to the centre than fitted
    # ones, which crowd against an upper bound. So Q gets half of its share too.
    if monitor.shares_alpha:
        least = Shape(*monitor.fitted_t2).limit(half)
        t2, half = max(t2, least), half * (1.5 if t2 < least or shape[2] < 0 else 1)
    return Limits(alpha, t2, Shape(*(is_new and monitor.unseen_q) or monitor.residuals).limit(half))


def are_within(found: Array, least: Array, skewness: float) -> tuple[Array, list[float]]:
    """Whether each row of `found` (n, d) is within the cutoffs of all d columns; and those."""
    cutoffs = [outlier_cutoff(x, low, skewness) for x, low in zip(found.T, least, strict=True)]
    return np.asarray((found <= cutoffs).all(axis=1)), cutoffs


def outlier_cutoff(
    values: Array, least: float, skewness: float, sample: Array | None = None, rows: int = 0
) -> float:
    """Where a gap above `least` parts the highest `values` from the rest; infinity if none does.

    The i highest of n values are outliers, for the largest i that passes two tests. The spacing
    i ln(xᵢ / xᵢ₊₁), about exponential in a tail (Rényi 1953), must well exceed the mean of those
    that follow (Hill 1975); the more so if the table's cells have a `skewness`. And xᵢ must pass
    the lower values' limit (Rosner 1983) at the level q i / n (Benjamini and Hochberg 1995).
    `values` may be only the highest of so many `rows`, of which `sample` is a fair draw.
    """
    falling, rows = np.sort(values[values > 0])[::-1], rows or len(values)
    sample, ranks = values if sample is None else sample, np.arange(1, len(falling))
    spacings = -np.diff(np.log(falling)) * ranks
    sums, window = np.cumsum(spacings), min(round(2 * math.sqrt(rows)), len(ranks) // 2) or 1
    usual = (sums[window:] - sums[:-window])[: int(MOST_OUTLIERS * rows)] / window
    at = np.flatnonzero((usual > 1e-9) & (falling[: len(usual)] > least))  # ties are no tail
    needed = _SPACING + _SPACING_PER_SKEWNESS * min(abs(skewness), 1) + np.log(ranks[at])
    excess = spacings[at] / usual[at] - needed
    for last in np.sort(at[np.argsort(-excess)[: min(np.sum(excess > 0), _MOST_GAPS)]])[::-1]:
        above, below = falling[last : last + 2]
        shape = Shape.of(lower := sample[sample < above], None, len(lower), is_new=True)
        if above > (limit := shape.limit(_FALSE_DISCOVERY * ranks[last] / rows)):
            return max(limit, least, math.sqrt(above) * math.sqrt(below))
    return math.inf
