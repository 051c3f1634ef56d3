"""The trend of counts' dispersions with their mean, as DESeq2 fits it without a design.

A count is negative binomial, with the variance μ + α μ². Each feature's α maximises the Cox-Reid
adjusted likelihood, and α = a + b / mean is fitted to those (Love, Huber and Anders 2014).

Tests: tests/preparing/test_vst.py.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.preparing.row_sizes import SIZE

# These are DESeq2's: the floors of α and μ, and the least relative rise of the likelihood;
_LEAST_DISPERSION, _LEAST_EXPECTED, _LEAST_GAIN = 1e-6, 0.5, 1e-6
# the first a and b, the ratios of α to the trend that are not outliers, and when to stop.
_FIRST_TREND, _RATIOS = (0.1, 1.0), (1e-4, 15)
_MOST_ROUNDS, _SETTLED = 11, 1e-6
_SECTIONS = 17  # They leave ln α within 0.002, which a trend through 1,000 of them does not show.
_GOLDEN = (3 - 5**0.5) / 2
_MOST_STEPS = 100


def dispersions(rows: Store, means: Array, count: int, mean_weight: float) -> Array:
    """Each feature's Cox-Reid estimate of α, shape (p,); 0 where it varies no more than Poisson's.

    `rows` are `count` rows of normalised counts with their size factors, and `means` their means.
    DESeq2 starts from the estimate by moments, and stays there if that is not positive, or if the
    likelihood hardly rises. So it is here: with 8 rows, b would otherwise be 13% below DESeq2's.
    """

    def likelihoods(logarithms: Array) -> Array:
        """The adjusted log-likelihood, ℓ - ½ ln Σ μ / (1 + α μ), at these values of ln α."""
        terms = partial(_likelihood_terms, means, np.exp(logarithms))
        plain, information = rows.fold(terms, operator.add) / mean_weight
        return np.asarray(plain - np.log(information) / 2)

    squares, shot_noise = rows.fold(partial(_moment_terms, means), operator.add) / mean_weight
    variances, most = squares / (count - 1), max(10, count)
    poisson = means * np.maximum(shot_noise / count, count / (count - 1))
    by_moments = (variances - poisson) / means**2
    start = np.log(by_moments.clip(_LEAST_DISPERSION, most))
    best, highest = _maximise(likelihoods, np.log(_LEAST_DISPERSION), np.log(most), len(means))
    at_start = likelihoods(start)
    best = np.where(highest < at_start + _LEAST_GAIN * abs(at_start), start, best)
    return np.where(by_moments > _LEAST_DISPERSION, np.exp(best), 0)


def _moment_terms(means: Array, block: Block) -> Array:
    """The sums over the rows of (q - mean)² and of 1 / size, shape (2, p)."""
    weights = block.weights_or_ones
    shot_noise = np.full(len(means), weights @ (1 / block.per_row[SIZE]))
    return np.array([weights @ np.square(block.dense - means), shot_noise])


def _likelihood_terms(means: Array, alphas: Array, block: Block) -> Array:
    """The sums over the rows of ℓ, less the terms without α, and of μ / (1 + α μ), shape (2, p)."""
    sizes, weights, shapes = block.per_row[SIZE][:, None], block.weights_or_ones, 1 / alphas
    counts, expected = block.dense * sizes, np.maximum(sizes * means, _LEAST_EXPECTED)
    inflation = 1 + alphas * expected
    terms = _log_gamma(counts + shapes) - _log_gamma(shapes)
    terms += counts * np.log(alphas) - (counts + shapes) * np.log(inflation)
    return np.array([weights @ terms, weights @ (expected / inflation)])


def _log_gamma(x: Array) -> Array:
    """ln Γ(x) less a constant, to 1e-7, by Stirling's series at x + 4.

    It is quicker than SciPy's, whose import alone takes as long as the whole trend.
    """
    z, pair = x + 4, x * (x + 3)
    inverse = 1 / (z * z)
    series = (1 / 12 - inverse * (1 / 360 - inverse / 1260)) / z
    return np.asarray((z - 0.5) * np.log(z) - z + series - np.log(pair * (pair + 2)))


def _maximise(
    functions: Callable[[Array], Array], low: float, high: float, count: int
) -> tuple[Array, Array]:
    """Where each of `count` functions peaks, and its value there, by golden sections in step."""
    near, far = np.full(count, low), np.full(count, high)
    best = near + _GOLDEN * (far - near)
    highest = functions(best)
    for _ in range(_SECTIONS):
        tried = best + _GOLDEN * (far - best)
        found = functions(tried)
        near, far, best, highest = np.where(
            found > highest, [best, far, tried, found], [tried, near, best, highest]
        )
    return best, highest


def fit_trend(means: Array, alphas: Array) -> tuple[float, float] | None:
    """a and b of α = a + b / mean, without outlying ratios; None unless both come out positive."""
    design, trend = np.column_stack([np.ones(len(means)), 1 / means]), np.array(_FIRST_TREND)
    for _ in range(_MOST_ROUNDS):
        ratios = alphas / (design @ trend)
        is_used = (ratios > _RATIOS[0]) & (ratios < _RATIOS[1])
        if is_used.sum() <= len(trend):
            return None
        before, trend = trend, _gamma_regression(design[is_used], alphas[is_used], trend)
        if (trend <= 0).any():
            return None
        if np.square(np.log(trend / before)).sum() < _SETTLED:
            return float(trend[0]), float(trend[1])
    return None


def _gamma_regression(design: Array, y: Array, start: Array) -> Array:
    """The β of a gamma model with the mean Xβ, by least squares reweighted with 1 / (Xβ)²."""

    def deviance(beta: Array) -> float:
        fitted = design @ beta
        return float((y / fitted + np.log(fitted)).sum()) if (fitted > 0).all() else np.inf

    beta = start
    for _ in range(_MOST_STEPS):
        fitted = design @ beta
        step = np.linalg.lstsq(design / fitted[:, None], y / fitted, rcond=None)[0] - beta
        while deviance(beta + step) > deviance(beta):
            step /= 2
        beta = beta + step
        if abs(design @ step / fitted).max() < _SETTLED:
            break
    return beta
