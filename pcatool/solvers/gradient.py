"""Gradient ascent on the projected variance, one component after another."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.solvers.matrix import Matrix, Spectrum

_TOLERANCE = 1e-11
MOST_STEPS = 10_000
_WIDEST_SQUARED = 1000  # its steps are many, so the cross-product soon pays


def memory(matrix: Matrix, count: int) -> float:
    squared = 3 * matrix.width if matrix.width <= _WIDEST_SQUARED else 0
    return 8 * matrix.width * (3 * count + 20 + squared)


def projected_variance(direction: Array, image: Array) -> tuple[float, Array]:
    """f(w) = wᵀCw / wᵀw and its gradient 2 (Cw - f w) / wᵀw, given `image` = Cw."""
    length = direction @ direction
    variance = float(direction @ image / length)
    return variance, 2 * (image - variance * direction) / length


def solve(matrix: Matrix, count: int) -> Spectrum:
    apply = matrix.multiplier(_WIDEST_SQUARED)
    random = np.random.default_rng(matrix.seed)
    # One more than asked for shows whether k splits equal variances.
    wanted = min(count + 1, matrix.rank_limit)
    values, vectors, steps = np.zeros(wanted), np.zeros((matrix.size, wanted)), 0
    tolerance = matrix.tolerance or _TOLERANCE
    for index in range(wanted):
        start = random.normal(size=matrix.size)
        floor = matrix.rounding(values[0]) / 4
        value, vector, taken = _ascend(apply, start, vectors[:, :index], floor, tolerance)
        if taken == MOST_STEPS and index < count:
            raise PcaError(
                f"gradient ascent did not converge on component {index + 1} in {taken:,} steps.\n"
                "--backend svd needs no iteration."
            )
        values[index], vectors[:, index], steps = value, vector, steps + taken
    order = np.argsort(-values, kind="stable")
    return Spectrum(
        "gradient", values[order], vectors[:, order], matrix.rounding(values[0]), 0, steps
    )


def _ascend(
    apply: Callable[[Array], Array], start: Array, earlier: Array, floor: float, tolerance: float
) -> tuple[float, Array, int]:
    """Each step goes to the best unit vector in the span of the gradient and the last step.

    That is an exact line search along conjugate directions, so there is no learning rate to set.
    """

    def beyond(vector: Array, others: list[Array]) -> Array:
        for _ in range(2):
            vector = vector - earlier @ (vector @ earlier)
            for other in others:
                vector -= other * (other @ vector)
        return vector

    direction = beyond(start, [])
    direction /= np.linalg.norm(direction)
    image, last_step = apply(direction[:, None])[:, 0], np.zeros(len(start))
    for step in range(MOST_STEPS):
        variance, gradient = projected_variance(direction, image)
        gradient = beyond(gradient, [direction])
        if np.linalg.norm(gradient) / 2 <= max(tolerance * variance, floor):
            return variance, direction, step
        span = [direction]
        for candidate in (gradient, last_step):
            new = beyond(candidate, span)
            if np.linalg.norm(new) > 1e-8 * np.linalg.norm(candidate):
                span.append(new / np.linalg.norm(new))
        frame = np.column_stack(span)
        images = apply(frame)
        best = np.linalg.eigh(frame.T @ images)[1][:, -1]
        direction, image, last_step = frame @ best, images @ best, frame[:, 1:] @ best[1:]
        length = np.linalg.norm(direction)
        direction, image = direction / length, image / length
    return variance, direction, MOST_STEPS
