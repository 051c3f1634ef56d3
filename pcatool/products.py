"""Products of a block of rows with a few vectors, each in the form that BLAS does fastest."""

from __future__ import annotations

from functools import cache

import numpy as np

from pcatool.blocks import Array, Values, is_sparse
from pcatool.threads import blas

# On these processors OpenBLAS multiplies matrices of up to so many multiply-adds without first
# copying them into panels, which is most of the cost when one side is narrow.
_SMALL_KERNELS = ("SkylakeX", "Cooperlake", "SapphireRapids")
_SMALL_PRODUCT = 1_000_000
_LEAST_BATCH_ROWS = 12


@cache
def _has_small_kernels() -> bool:
    return any(library.get("architecture") in _SMALL_KERNELS for library in blas().info())


def times(rows: Values, vectors: Array) -> Array:
    """rows x vectors."""
    batch = _SMALL_PRODUCT // vectors.size // 6 * 6
    is_batched = not is_sparse(rows) and _LEAST_BATCH_ROWS <= batch < len(rows) // 2
    if not (is_batched and rows.flags.c_contiguous and _has_small_kernels()):
        return np.asarray(rows @ vectors)
    product, even = np.empty((len(rows), vectors.shape[1])), len(rows) // batch * batch
    shape = (even // batch, batch, -1)
    np.matmul(rows[:even].reshape(shape), vectors, out=product[:even].reshape(shape))
    product[even:] = rows[even:] @ vectors
    return product


def transposed_times(rows: Values, vectors: Array) -> Array:
    """rowsᵀ x vectors."""
    return np.asarray(rows.T @ vectors if is_sparse(rows) else (vectors.T @ rows).T)
