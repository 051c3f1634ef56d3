"""Products of a block of rows with a few vectors or itself, in the forms that BLAS likes."""

from __future__ import annotations

from functools import cache

import numpy as np

from pcatool.data.values import Array, Values, is_sparse, to_dense
from pcatool.system.threads import blas, ordered_map

# On these processors OpenBLAS multiplies matrices of up to so many multiply-adds without first
# copying them into panels, which is most of the cost when one side is narrow.
_SMALL_KERNELS = ("SkylakeX", "Cooperlake", "SapphireRapids")
_SMALL_PRODUCT = 1_000_000
_LEAST_BATCH_ROWS, _LEAST_LENGTH = 12, 192
# From this width on a cross-product is large, and the threads share one, panel by panel.
WIDE_GRAM = 1500
_PANEL = 256


@cache
def _has_small_kernels() -> bool:
    return any(library.get("architecture") in _SMALL_KERNELS for library in blas().info())


def times(rows: Values, vectors: Array) -> Array:
    """rows x vectors."""
    batch = _SMALL_PRODUCT // vectors.size // 6 * 6
    is_batched = _LEAST_BATCH_ROWS <= batch < rows.shape[0]
    if is_sparse(rows) or not rows.flags.c_contiguous:
        return np.asarray(rows @ vectors)
    if not (is_batched and _has_small_kernels()):
        return np.asarray(rows.dot(vectors))  # for a small result, @ would hold the GIL
    product, even = np.empty((len(rows), vectors.shape[1])), len(rows) // batch * batch
    shape = (even // batch, batch, -1)
    np.matmul(rows[:even].reshape(shape), vectors, out=product[:even].reshape(shape))
    product[even:] = rows[even:] @ vectors
    return product


def transposed_times(rows: Values, vectors: Array) -> Array:
    """rowsᵀ x vectors."""
    return np.asarray(rows.T @ vectors if is_sparse(rows) else (vectors.T @ rows).T)


def row_squares(rows: Array) -> Array:
    """Each dense row's sum of squares, in the rows' own type and with no copy of them."""
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


class LongRows:
    """A few long rows X, shape (m, n), cut into lengths that the small kernels take."""

    def __init__(self, rows: Array, count: int) -> None:
        """For products with `count` vectors."""
        steps = _SMALL_PRODUCT // (len(rows) * count * _LEAST_LENGTH or 1) * _has_small_kernels()
        self._length = max(steps, 1) * _LEAST_LENGTH
        self._even = rows.shape[1] // self._length * self._length if steps else 0
        self._lengths, self._rest = self._cut(rows), rows[:, self._even :]

    def _cut(self, rows: Array) -> Array:
        """A view, shape (lengths, rows, length)."""
        shape = (len(rows), self._even // self._length, self._length)
        return rows[:, : self._even].reshape(shape).swapaxes(0, 1)

    def times(self, vectors: Array) -> Array:
        """X V, for V of the shape (n, count)."""
        parts = self._lengths @ self._cut(vectors.T).swapaxes(1, 2)
        return np.asarray(parts.sum(axis=0) + self._rest @ vectors[self._even :])

    def add_combined(self, weights: Array, total: Array) -> None:
        """Adds Wᵀ X to `total`, shape (count, n)."""
        turned, lengths = np.ascontiguousarray(weights.T, total.dtype), self._cut(total)
        lengths += turned @ self._lengths
        total[:, self._even :] += turned @ self._rest


class GramSum:
    """A sum of cross-products XᵀX. A wide one is added to in panels, with no second matrix."""

    def __init__(self, rows: Values) -> None:
        # A wide block stays as its rows, until there is a sum to add it to.
        self._is_summed = is_sparse(rows) or rows.shape[1] < WIDE_GRAM
        self._content = to_dense(rows.T @ rows if self._is_summed else rows)

    def __add__(self, other: GramSum) -> GramSum:
        """Adds in place."""
        total = self._summed()
        if other._is_summed:
            total += other._content
        else:
            _add_panels(total, other._content)
        return self

    def matrix(self) -> Array:
        total = self._summed()
        for start in range(_PANEL, len(total), _PANEL):
            total[start : start + _PANEL, :start] = total[:start, start : start + _PANEL].T
        return total

    def _summed(self) -> Array:
        """Right on and above the diagonal."""
        if not self._is_summed:
            rows, self._content = self._content, np.zeros((self._content.shape[1],) * 2)
            _add_panels(self._content, rows)
        self._is_summed, self._content = True, self._content.astype(np.float64, copy=False)
        return self._content


def _add_panels(total: Array, rows: Array) -> None:
    def add(start: int) -> None:
        panel, beyond = slice(start, start + _PANEL), slice(start + _PANEL, None)
        total[panel, panel] += rows[:, panel].T @ rows[:, panel]  # BLAS does half of this one
        total[panel, beyond] += rows[:, panel].T @ rows[:, beyond]

    # BLAS's own threads wait for each other, and crawl on a machine that has other work.
    threads = max((library["num_threads"] for library in blas().info()), default=1)
    list(ordered_map(add, list(range(0, len(total), _PANEL)), threads))
