"""The solvers. Each takes a Matrix and a count, and gives a Spectrum.

Signs, null components and the choice among them are settled once, in decompose.py.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from pcatool.solvers import eig, gradient, sparse_svd, svd
from pcatool.solvers.matrix import Matrix, Spectrum


class Backend(NamedTuple):
    solve: Callable[[Matrix, int], Spectrum]
    memory: Callable[[Matrix, int], float]  # bytes of working arrays
    is_direct: bool  # all components cost little more than a few


BACKENDS = {
    "eig": Backend(eig.solve, eig.memory, True),
    "svd": Backend(svd.solve, svd.memory, True),
    "sparse-svd": Backend(sparse_svd.solve, sparse_svd.memory, False),
    "gradient": Backend(gradient.solve, gradient.memory, False),
}
