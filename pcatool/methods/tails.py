"""Limits for a statistic such as Q, from its own values: for a given alpha, and for far rows."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.distributions import chi_square_tail, upper_quantile

# At least this share of the rows is taken to be sound.
SOUND_SHARE = 0.75
# The chance that a statistic of Gaussian rows has any far value.
_FALSE_FAR = 3e-4
_MOST_DOF = 1e5  # beyond which a chi-square is a normal
_ONE_SQUARE = 8**0.5  # the skewness of one squared Gaussian; no sum of them has more
_MOST_SKEWNESS = 8.0  # up to which the cube of a normal stands for a chi-square


class Shape(NamedTuple):
    """A shifted and scaled chi-square."""

    mean: float
    deviation: float
    skewness: float

    @classmethod
    def of_powers(cls, sums: Array, unit: float) -> Shape:
        """From `power_sums` of values that were divided by `unit`."""
        mean, second, third = (sums[1:] / sums[0]).tolist()
        variance = max(second - mean**2, 0)
        cubes = third - 3 * mean * variance - mean**3
        skewness = cubes / variance**1.5 if variance > 1e-200 else 0.0
        return cls(mean * unit, variance**0.5 * unit, skewness)

    @classmethod
    def of(cls, values: Array, weights: Array | None = None) -> Shape:
        unit = float(values.max()) or 1.0
        return cls.of_powers(power_sums(values / unit, weights), unit)

    def limit(self, probability: float) -> float:
        """The value that is passed with this probability."""
        dof = min(8 / self.skewness**2, _MOST_DOF) if self.skewness > 1e-6 else _MOST_DOF
        quantile = upper_quantile(lambda x: chi_square_tail(x, dof), probability)
        return float(self.mean * (1 + 1e-9) + self.deviation * (quantile - dof) / (2 * dof) ** 0.5)

    def as_squares(self, largest: float = 0.0) -> Shape:
        """As skewed as a sum of squared Gaussians can be, whose largest variance is `largest`.

        A few rows mostly show too little of the tail.
        """
        if not self.deviation:
            return self
        least = max(2 * self.deviation / self.mean, 4 * largest / self.deviation)
        return self._replace(skewness=max(self.skewness, min(least, _ONE_SQUARE)))


def power_sums(values: Array, weights: Array | None) -> Array:
    each = np.ones(len(values)) if weights is None else weights
    weighted = each * values
    return np.array([each.sum(), weighted.sum(), weighted @ values, (weighted * values) @ values])


def far_chance(share_out: float, rows: int) -> float:
    """How unlikely a value must be to count as far. Many such are less likely than one."""
    return _FALSE_FAR * max(share_out, 1 / rows)


def far_limit(values: Array, rows: int, largest: float = 0.0, least: float = 0.0) -> float:
    """Beyond this, values do not continue the tail of the others. They stand for `rows` rows.

    The limit starts from the lowest values and rises as it takes more in, so a long tail is
    followed to its end and a gap stops it. `largest` is as in `Shape.as_squares`.
    """
    values = np.sort(values)
    count = math.ceil(SOUND_SHARE * len(values))
    while True:
        shape = Shape.of(values[:count]).as_squares(largest)
        limit = max(_cautious_limit(shape, far_chance(1 - count / len(values), rows), count), least)
        within = int(np.searchsorted(values, limit, "right"))
        if within <= count:
            return max(limit, float(values[count - 1]))
        count = within


def _cautious_limit(shape: Shape, probability: float, count: int) -> float:
    """`shape.limit` by Wilson and Hilferty's cube, widened as Student's t is for `count` values."""
    z = upper_quantile(lambda x: math.erfc(x / 2**0.5) / 2, probability)
    dof = max(count - 1, 3)
    t = math.sqrt(dof * math.expm1(z**2 * (dof - 1.5) / (dof - 1) ** 2) * (1 + 1 / count))
    skewness = min(max(shape.skewness, 1e-3), _MOST_SKEWNESS)
    cube = (1 + skewness * t / 6 - skewness**2 / 36) ** 3
    return shape.mean * (1 + 1e-9) + shape.deviation * 2 / skewness * (cube - 1)
