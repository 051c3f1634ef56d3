"""The upper tails of the χ² and beta distributions, as importing SciPy would double a small run.

The series and continued fractions are those of Abramowitz and Stegun (1964), 6.5 and 26.5.

Tests: tests/methods/pca/test_diagnostics.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from itertools import count

_TINY = 1e-300
_MOST_DOF = 1e5  # beyond which a χ² is a normal
NORMAL_MAD = 0.6745  # the median absolute deviation of a standard normal


def shown_p_value(p_value: float) -> float | str:
    """A tail that is too thin for a float is not zero."""
    return p_value if p_value > _TINY else f"<{_TINY}"


def _continued_fraction(first: float, terms: Iterator[tuple[float, float]]) -> float:
    """first + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method."""
    value = forward = first or _TINY
    backward = 0.0
    for numerator, denominator in terms:
        backward = 1 / (denominator + numerator * backward or _TINY)
        forward = denominator + numerator / forward or _TINY
        value *= forward * backward
        if abs(forward * backward - 1) < 1e-15:
            break
    return value


def chi_square_tail(x: float, dof: float) -> float:
    """P(X > x) for X ~ χ²(dof): the regularised upper incomplete gamma Q(dof / 2, x / 2)."""
    if x <= 0:
        return 1.0
    a, x = dof / 2, x / 2
    front = math.exp(a * math.log(x) - x - math.lgamma(a))
    if x > a + 1:
        terms = ((i * (a - i), x + 2 * i + 1 - a) for i in count(1))
        return front / _continued_fraction(x + 1 - a, terms)
    total = term = 1 / a
    while term > 1e-17 * total:
        a += 1
        term *= x / a
        total += term
    return 1 - front * total


def beta_tail(x: float, a: float, b: float) -> float:
    """P(X > x) for X ~ Beta(a, b): 1 less the regularised incomplete beta function."""
    if not 0 < x < 1:
        return float(x <= 0)
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    front = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta)

    def below(x: float, a: float, b: float) -> float:
        def terms() -> Iterator[tuple[float, float]]:
            for m in count():
                yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), 1
                yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)), 1

        return front / a / _continued_fraction(1, terms())

    return 1 - below(x, a, b) if x < (a + 1) / (a + b + 2) else below(1 - x, b, a)


def upper_quantile(tail: Callable[[float], float], probability: float) -> float:
    """The positive x at which `tail` falls to `probability`, by bisection of its logarithm."""
    low, high = 1e-30, 1e30
    for _ in range(56):
        middle = math.sqrt(low * high)
        low, high = (middle, high) if tail(middle) > probability else (low, middle)
    return high


def pearson_quantile(probability: float, skewness: float) -> float:
    """The value passed with this probability by a χ² of this skewness, in standard deviations.

    It has 8 / skewness² degrees of freedom (Pearson's type III). Without skewness it is a normal.
    """
    dof = min(8 / skewness**2, _MOST_DOF) if skewness > 1e-6 else _MOST_DOF
    quantile = upper_quantile(lambda x: chi_square_tail(x, dof), probability)
    return (quantile - dof) / math.sqrt(2 * dof)


def hotelling_quantile(
    probability: float, rows: int, count: int, is_centred: bool, ddof: int, is_new: bool
) -> float:
    """The upper limit of T² in k = `count` Gaussian dimensions (Tracy, Young and Mason 1992).

    With centring and ddof = 1, T² is (n - 1)² / n times Beta(k / 2, (n - k - 1) / 2) for one of the
    n `rows` of the fit, and k (n² - 1) / (n (n - k)) times F(k, n - k) for a new one.
    """
    divisor, free = rows - ddof, rows - is_centred - count + is_new
    if not free:
        # Every row lies exactly on the limit, and none is an outlier.
        return divisor * (1 - is_centred / rows) * (1 + 1e-6)
    share = upper_quantile(lambda x: beta_tail(x, count / 2, free / 2), probability)
    if is_new:
        return divisor * (1 + is_centred / rows) * share / max(1 - share, 1e-16)
    return divisor * (1 - is_centred / rows) * share
