"""Block Lanczos iteration with full reorthogonalisation and thick restarts."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from pcatool.data.values import Array
from pcatool.solvers.matrix import Matrix, Spectrum

# Residuals relative to each value. A value's own error is about the square of that.
_TOLERANCE = 1e-9
# Slow convergence means that the values lie close, and then so fine a direction means little.
_SLOW_TOLERANCE, _SLOW_STEPS = 2e-7, 30
_REPEATED = 1e-6
_MOST_STEPS = 3000
Operator = Callable[[Array], Array]


def least_memory(size: int, count: int, width: int) -> float:
    return _memory(size, count, width, min(size, count + count // 2 + 4 * width))


def _memory(size: int, count: int, width: int, limit: int) -> float:
    return 8 * (size * (limit + limit // 2 + count + 6 * width) + 4 * limit**2)


def _basis_limit(size: int, count: int, width: int, workspace: int) -> int:
    """A longer basis converges in fewer steps, so it is as long as memory allows, up to a point."""
    limit = max(3 * count, count + min(36 * width, 400), count + 8 * width)
    while _memory(size, count, width, limit) > workspace and limit > count * 3 // 2 + 5 * width:
        limit -= width
    return size if limit + width > size else limit


def leading_eigenpairs(
    apply: Operator, size: int, count: int, width: int, matrix: Matrix, budget: float = math.inf
) -> Spectrum | None:
    """The `count` largest eigenpairs of a symmetric operator, `width` vectors a step.

    None if they have not converged, or are not going to within `budget` products with a vector.
    """
    while True:
        found = _Lanczos(apply, size, count, min(width, size), matrix).run(budget)
        if found is None or width >= min(count, size):
            return found
        # A block finds no more copies of a value than it has vectors, so there may be others.
        values = found.values
        is_full = values[width - 1 :] >= values[: count - width + 1] * (1 - _REPEATED)
        if not (
            is_full & (values[width - 1 :] > values[-1] * (1 + _TOLERANCE) + found.error)
        ).any():
            return found
        width = min(4 * width, count)


class _Lanczos:
    def __init__(self, apply: Operator, size: int, count: int, width: int, matrix: Matrix) -> None:
        self.apply, self.matrix = apply, matrix
        self.size, self.count, self.width = size, count, width
        self.limit = _basis_limit(size, count, width, matrix.job.workspace)
        self.random = np.random.default_rng(matrix.seed)
        self.basis = np.empty((self.limit, size))  # one vector a row
        self.projected = np.zeros((self.limit, self.limit))
        self.used = 0

    def run(self, budget: float) -> Spectrum | None:
        block = self._orthonormal(self.random.uniform(-1, 1, (self.width, self.size)))
        coupled = 0  # the next product is orthogonal to the vectors before this one already
        excess, check_at = math.inf, self.count + 1
        for step in range(1, _MOST_STEPS):
            start, self.used = self.used, self.used + len(block)
            self.basis[start : self.used] = block
            image = np.ascontiguousarray(self.apply(block.T).T)
            recent = self.basis[coupled : self.used]
            overlap = image @ recent.T
            self.projected[start : self.used, coupled : self.used] = overlap
            coupled, is_complete = start, self.used == self.size
            if not is_complete:
                image -= overlap @ recent
                block = self._orthonormal(image)
            must_restart = not is_complete and self.used + len(block) > self.limit
            if self.used < check_at and not (is_complete or must_restart):
                continue
            values, vectors = np.linalg.eigh(self.projected[: self.used, : self.used])
            values, vectors = values[::-1], np.ascontiguousarray(vectors[:, ::-1].T)
            error = self.matrix.rounding(values[0])
            residuals = np.linalg.norm(vectors[: self.count, start:] @ (image @ block.T), axis=1)
            tolerance = _TOLERANCE if step < _SLOW_STEPS else _SLOW_TOLERANCE
            allowed = self.matrix.allowed_residuals(values[: self.count], tolerance)
            previous, excess = excess, float((residuals / allowed).max())
            if is_complete or excess <= 1:
                found = (vectors[: self.count] @ self.basis[: self.used]).T
                following = values[self.count : self.count + 1].sum()
                return Spectrum("sparse-svd", values[: self.count], found, error, following, step)
            # The rate only improves, so it is taken as half as high again.
            steps_left = math.log(excess) / (1.5 * math.log(max(previous / excess, 1.01)))
            if step * self.width > budget or (
                step >= 3 and (step + steps_left) * self.width > budget
            ):
                return None
            check_at = self.used + self.used // 12
            if must_restart:
                self._restart(values, vectors)
                coupled, check_at = 0, 0
        return None

    def _restart(self, values: Array, vectors: Array) -> None:
        kept = self.count + (self.limit - self.count - self.width) * 2 // 5
        self.basis[:kept] = vectors[:kept] @ self.basis[: self.used]
        self.projected[:] = 0
        np.fill_diagonal(self.projected[:kept, :kept], values[:kept])
        self.used = kept

    def _orthonormal(self, block: Array) -> Array:
        """Orthonormal rows beyond the basis that span `block`, made up with random ones."""
        basis, room = self.basis[: self.used], self.size - self.used
        if room < len(block):
            block = self.random.uniform(-1, 1, (room, self.size))
        block = _orthonormal_rows(block)
        while True:
            block -= (block @ basis.T) @ basis
            lengths, directions = np.linalg.eigh(block @ block.T)
            block = directions.T @ block
            is_lost = lengths < 1e-10
            block /= np.sqrt(np.where(is_lost, 1, lengths))[:, None]
            if lengths[0] > 0.5:
                return np.asarray(block)
            block[is_lost] = self.random.uniform(
                -1, 1, (int(is_lost.sum()), self.size)
            ) / math.sqrt(self.size)


def _orthonormal_rows(block: Array) -> Array:
    """Nearly orthonormal rows with the same span. Householder's QR is slow, so it comes last."""
    lengths, directions = np.linalg.eigh(block @ block.T)
    if lengths[0] > 1e-8 * lengths[-1] > 0:
        return np.asarray((directions / np.sqrt(lengths)).T @ block)
    return np.ascontiguousarray(np.linalg.qr(block.T)[0].T)
