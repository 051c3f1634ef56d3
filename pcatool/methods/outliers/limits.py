"""The limits of T² and Q at a given alpha, for fitted rows and for new ones."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.distributions import beta_tail, chi_square_tail, upper_quantile
from pcatool.methods.outliers.statistics import rounding_floor
from pcatool.model.linear import LinearModel, Monitor
from pcatool.preparing.recipe import Recipe

# At least this share of the rows is taken to be sound.
SOUND_SHARE = 0.75
# The chance that a statistic of Gaussian rows has any far value.
_FALSE_FAR = 5e-4
_VALLEY_TAIL = 0.002  # a cluster starts beyond all but this share of the others
_MOST_DOF = 1e5  # beyond which a chi-square is a normal
_ONE_SQUARE = 8**0.5  # the skewness of one squared Gaussian; no sum of them has more
_MOST_SKEWNESS = 4.0  # a longer tail than this is taken to be made of outliers


class Limits(NamedTuple):
    alpha: float
    t2: float
    q: float

    def record(self) -> dict[str, float]:
        return {"alpha": self.alpha, "T2": self.t2, "Q": self.q}

    def summary(self) -> str:
        return f"limits at alpha = {self.alpha:g}: T2 {self.t2:.6g}, Q {self.q:.6g}"


def limits_of(model: LinearModel, monitor: Monitor, alpha: float, is_new: bool) -> Limits:
    """Each test runs at alpha / 2."""
    if shape := monitor.unseen_t2 if is_new else monitor.fitted_t2:
        t2 = Shape(*shape).limit(alpha / 2)
    else:
        count = int(np.count_nonzero(monitor.variances))
        t2 = gaussian_t2(model.recipe, model.rows, count, alpha / 2, is_new)
    q = Shape(*(is_new and monitor.unseen_q) or monitor.residuals).limit(alpha / 2)
    return Limits(alpha, t2, max(q, rounding_floor(model.recipe.scaling)))


def gaussian_t2(recipe: Recipe, rows: int, count: int, probability: float, is_new: bool) -> float:
    """T² of `count` components is Beta for the `rows` of a fit, and F for new ones."""
    centred, divisor = int(recipe.is_centred), rows - recipe.ddof
    free = rows - centred - count + is_new
    if not free:
        # Every row lies exactly on the limit, and none is odd.
        return divisor * (1 - centred / rows) * (1 + 1e-6)
    share = upper_quantile(lambda x: beta_tail(x, count / 2, free / 2), probability)
    if is_new:
        return divisor * (1 + centred / rows) * share / max(1 - share, 1e-16)
    return divisor * (1 - centred / rows) * share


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


def far_limit(
    values: Array, rows: int, largest: float = 0.0, least: float = 0.0, is_cautious: bool = True
) -> float:
    """Beyond this, values do not continue the tail of the others. They stand for `rows` rows.

    The limit starts from the lowest values and rises as it takes more in, so a long tail is
    followed to its end and a gap or a valley stops it. `largest` is as in `Shape.as_squares`.
    A cautious limit allows for the values being few, which `least` may have done already.
    """
    values = np.sort(values)
    return max(
        min(_end_of_tail(values, rows, largest, least, is_cautious), _valley(values, largest)),
        least,
    )


def _end_of_tail(
    values: Array, rows: int, largest: float, least: float, is_cautious: bool
) -> float:
    count = math.ceil(SOUND_SHARE * len(values))
    while True:
        shape = Shape.of(values[:count]).as_squares(largest)
        chance = far_chance(1 - count / len(values), rows)
        limit = max(_cautious_limit(shape, chance, count if is_cautious else 10**9), least)
        within = int(np.searchsorted(values, limit, "right"))
        if within <= count:
            return max(limit, float(values[count - 1]))
        count = within


def _valley(values: Array, largest: float) -> float:
    """Where sorted values thin out and then thicken again, as a cluster overlaps the tail."""
    reach = max(len(values) // 100, 3)
    first = math.ceil(SOUND_SHARE * len(values)) - reach
    if first < 0 or len(values) - first <= 3 * reach or values[first] <= 0:
        return math.inf
    logs = np.log(values[first:])
    widths = logs[2 * reach :] - logs[: -2 * reach]
    narrowest_after = np.minimum.accumulate(widths[::-1])[::-1][reach:]
    depths = widths[:-reach] / np.maximum(narrowest_after, 1e-3)
    start = int(depths.argmax())
    count = first + start + 1 + int(np.diff(logs[start : start + 2 * reach + 1]).argmax())
    is_deep = depths[start] > 1 + 6 / math.sqrt(reach) and count >= first + reach
    usual = _cautious_limit(Shape.of(values[:count]).as_squares(largest), _VALLEY_TAIL, count)
    return max(float(values[count - 1]), usual) if is_deep and values[count] > usual else math.inf


def _cautious_limit(shape: Shape, probability: float, count: int) -> float:
    """`shape.limit` by Wilson and Hilferty's cube, widened as Student's t is for `count` values."""
    z = upper_quantile(lambda x: math.erfc(x / 2**0.5) / 2, probability)
    dof = max(count - 1, 3)
    t = math.sqrt(dof * math.expm1(z**2 * (dof - 1.5) / (dof - 1) ** 2) * (1 + 1 / count))
    skewness = min(max(shape.skewness, 1e-3), _MOST_SKEWNESS)
    cube = (1 + skewness * t / 6 - skewness**2 / 36) ** 3
    return shape.mean * (1 + 1e-9) + shape.deviation * 2 / skewness * (cube - 1)
