"""What every backend returns."""

from __future__ import annotations

from typing import NamedTuple

from pcatool.data.values import Array


class Spectrum(NamedTuple):
    """Leading eigenpairs of AᵀA, falling: at least as many as were asked for."""

    backend: str
    values: Array
    vectors: Array  # one a column
    error: float  # how far rounding may have moved any value
    following: float = 0.0  # a lower bound on the next value
    iterations: int | None = None
    of_rows: bool = False  # the vectors are those of AAᵀ
