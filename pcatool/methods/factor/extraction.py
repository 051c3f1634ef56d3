"""Extracting common factors, by maximum likelihood, minimum residual or principal axes.

Given the uniquenesses Ψ, the best loadings come from an eigenproblem. So the misfit is minimised
over ln Ψ alone, by Newton's method (Jennrich and Robinson 1969). Iterated principal axes come to
rest where the residuals are least too, but only ever start from the squared multiple correlations.

Tests: tests/methods/factor/test_factor.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.methods.interpret.adequacy import Correlations
from pcatool.system.threads import serial_if_small

FLOOR = 0.005  # the least uniqueness, as in factanal
_LOG_FLOOR = math.log(FLOOR)
_TOLERANCE, MOST_STEPS = 3e-6, 500  # of Newton's method, on the largest slope
# The further starts of a doubtful fit, while up to so many features make them cheap.
_MANY_STARTS, _CHEAP_FEATURES = 15, 100
_NO_FACTOR = 1e-9  # a smaller eigenvalue of R - Ψ is rounding
_AXES_STEPS, _AXES_TOLERANCE = 25, 1e-3  # where SPSS stops


class Extracted(NamedTuple):
    loadings: Array  # (p, k), before any rotation
    uniquenesses: Array  # (p,)
    steps: int

    @property
    def implied(self) -> Array:
        """The correlations that the factors give: Σ = L Lᵀ + Ψ."""
        return np.asarray(self.loadings @ self.loadings.T + np.diag(self.uniquenesses))


class _Point(NamedTuple):
    """The misfit at some log-uniquenesses, with the falling eigenpairs behind it."""

    logs: Array
    misfit: float
    values: Array
    vectors: Array
    loadings: Array  # of as many factors as the eigenvalues allow

    @property
    def common(self) -> int:
        return int(self.loadings.shape[1])


_Evaluate = Callable[[Array], _Point]
# The misfit's gradient and Hessian in the log-uniquenesses.
_Derivatives = Callable[[_Point], tuple[Array, Array]]


def _likelihood(correlations: Array, count: int, logs: Array) -> _Point:
    """With θ the eigenvalues of Ψ^-½ R Ψ^-½, the misfit is Σ (θ - ln θ - 1) past the kth.

    The loadings are Ψ^½ V (θ - 1)^½ of the first k (Jöreskog 1967).
    """
    scales = np.exp(-logs / 2)
    values, vectors = np.linalg.eigh(correlations * np.outer(scales, scales))
    values, vectors = values[::-1], vectors[:, ::-1]
    common = int((values[:count] > 1).sum())
    rest = values[common:]
    loadings = vectors[:, :common] * np.sqrt(values[:common] - 1) / scales[:, None]
    return _Point(logs, float((rest - np.log(rest) - 1).sum()), values, vectors, loadings)


def _likelihood_derivatives(point: _Point) -> tuple[Array, Array]:
    """The gradient, (p,), and the Hessian, (p, p), by eigenvalue perturbation."""
    rest, vectors = point.values[point.common :], point.vectors[:, point.common :]
    hessian = ((vectors * rest) @ vectors.T) * (vectors @ vectors.T)
    for value, vector in zip(point.values[: point.common], point.vectors.T, strict=False):
        coupling = (rest - 1) * (rest + value) / np.minimum(rest - value, -1e-12)
        hessian += np.outer(vector, vector) * ((vectors * coupling) @ vectors.T)
    return np.square(vectors) @ (1 - rest), hessian


def _residuals(correlations: Array, count: int, logs: Array) -> _Point:
    """With θ the eigenvalues of R - Ψ, the misfit is Σ θ² / 2 past the kth.

    That is half the sum of the squared residual correlations (Harman and Jones 1966).
    """
    values, vectors = np.linalg.eigh(correlations - np.diag(np.exp(logs)))
    values, vectors = values[::-1], vectors[:, ::-1]
    common = int((values[:count] > _NO_FACTOR).sum())
    loadings = vectors[:, :common] * np.sqrt(values[:common])
    return _Point(logs, float(np.square(values[common:]).sum() / 2), values, vectors, loadings)


def _residual_derivatives(point: _Point) -> tuple[Array, Array]:
    """The gradient, (p,), and the Hessian, (p, p), by eigenvalue perturbation."""
    rest, vectors = point.values[point.common :], point.vectors[:, point.common :]
    hessian, uniquenesses = np.square(vectors @ vectors.T), np.exp(point.logs)
    for value, vector in zip(point.values[: point.common], point.vectors.T, strict=False):
        coupling = 2 * rest / np.minimum(rest - value, -1e-12)
        hessian += np.outer(vector, vector) * ((vectors * coupling) @ vectors.T)
    gradient = -uniquenesses * (np.square(vectors) @ rest)
    return gradient, hessian * np.outer(uniquenesses, uniquenesses) + np.diag(gradient)


EXTRACTIONS = {
    "ml": (_likelihood, _likelihood_derivatives),
    "minres": (_residuals, _residual_derivatives),
    "pa": (_residuals, _residual_derivatives),
}


def extract(correlations: Correlations, extraction: str, count: int, seed: int) -> Extracted:
    with serial_if_small(correlations.size**3):
        return _best_fit(correlations, extraction, count, seed)


def _best_fit(correlations: Correlations, extraction: str, count: int, seed: int) -> Extracted:
    """The best fit from several starts, as the misfit has local minima.

    The first is Jöreskog's, Ψ = (1 - k / 2p) / diag R⁻¹, and two random ones follow where they are
    cheap. More follow if it fails, or if a uniqueness ends on the floor.
    """
    measure, derivatives = EXTRACTIONS[extraction]
    evaluate = partial(measure, correlations.matrix, count)
    newton = partial(_newton, evaluate, derivatives)
    size, random = correlations.size, np.random.default_rng(seed)
    # No uniqueness exceeds 1 less the feature's squared multiple correlation.
    ceiling = np.ones(size) if correlations.singularity else 1 / correlations.inverse.diagonal()
    is_axes = extraction == "pa"
    best = newton(
        _principal_axes(evaluate, ceiling) if is_axes else (1 - count / size / 2) * ceiling
    )
    is_doubtful = best is None or best[0].logs.min() <= _LOG_FLOOR
    is_cheap = size <= _CHEAP_FEATURES
    starts = (_MANY_STARTS if is_cheap else 2) if is_doubtful else 2 * is_cheap
    for _ in range(0 if is_axes and best else starts):
        other = newton(random.uniform(0.05, 1, size) * ceiling)
        if other and (best is None or other[0].misfit < best[0].misfit - 1e-8):
            best = other
    if best is None:
        raise PcaError("the factor fit did not converge.\nFewer factors (-k) usually do.")
    point, steps = best
    if point.common < count:
        raise PcaError(
            f"the correlations hold only {counted(point.common, 'common factor')}.\n"
            "Give a smaller -k."
        )
    uniquenesses = np.where(point.logs > _LOG_FLOOR, np.maximum(np.exp(point.logs), FLOOR), FLOOR)
    return Extracted(point.loadings, uniquenesses, steps)


def _principal_axes(evaluate: _Evaluate, uniquenesses: Array) -> Array:
    """Put each round's communalities on the diagonal for the next, until they hardly change.

    The last digits can take thousands of rounds, so they are left to Newton's method.
    """
    for _ in range(_AXES_STEPS):
        before = np.maximum(uniquenesses, FLOOR)
        uniquenesses = 1 - np.square(evaluate(np.log(before)).loadings).sum(axis=1)
        if abs(uniquenesses - before).max() < _AXES_TOLERANCE:
            break
    return uniquenesses


def _newton(
    evaluate: _Evaluate, derivatives: _Derivatives, start: Array
) -> tuple[_Point, int] | None:
    """Newton's method from the uniquenesses `start`, kept above the floor; None if it fails."""
    point = evaluate(np.log(np.maximum(start, FLOOR)).clip(_LOG_FLOOR))
    for step in range(1, MOST_STEPS):
        gradient, hessian = derivatives(point)
        free = (point.logs > _LOG_FLOOR) | (gradient < 0)
        slope = float(abs(gradient[free]).max(initial=0))
        curvatures, axes = np.linalg.eigh(hessian[np.ix_(free, free)])
        newton = np.zeros(len(free))
        newton[free] = -axes @ (gradient[free] @ axes / np.maximum(abs(curvatures), 1e-6))
        if slope < _TOLERANCE:
            # The misfit is too flat here to guide a search, but one more step squares the error.
            last = evaluate(np.maximum(point.logs + newton, _LOG_FLOOR))
            return last if last.misfit < point.misfit + 1e-9 else point, step
        better = _descend(evaluate, point, newton)
        if not (better := better or _descend(evaluate, point, -gradient)):
            break
        point = better
    return None


def _descend(evaluate: _Evaluate, point: _Point, direction: Array) -> _Point | None:
    """The first point along `direction`, by halving the step, that fits better."""
    direction = direction / max(1, abs(direction).max())
    for halvings in range(20):
        logs = np.maximum(point.logs + direction / 2**halvings, _LOG_FLOOR)
        if (trial := evaluate(logs)).misfit < point.misfit:
            return trial
    return None
