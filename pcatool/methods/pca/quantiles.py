"""Cutting a composite into groups of equal weight, as a wealth index is cut into fifths.

Tests: tests/methods/interpret/test_orientation.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.values import EPSILON, Array
from pcatool.options import Option, whole_number

_MOST_GROUPS = 10_000


def _parse(text: str) -> int:
    if not 2 <= whole_number(text) <= _MOST_GROUPS:
        raise ValueError(f"a number of groups from 2 to {_MOST_GROUPS:,}, such as 5")
    return int(text)


QUANTILES = Option(
    "--quantiles",
    "N",
    "Cut the composite into N groups of equal weight; 1 is lowest.",
    parse=_parse,
)


def quantile_cuts(values: Array, weights: Array, groups: int) -> Array:
    """Shape (groups - 1,). Cut j is the least value whose cumulative weight reaches j / groups."""
    order = np.argsort(values, kind="stable")
    cumulative = np.cumsum(weights[order])
    # A sum that should land on a cut may fall short of it by its rounding.
    whole = cumulative[-1] * (1 - np.sqrt(len(values)) * 4 * EPSILON)
    return np.asarray(
        values[order[np.searchsorted(cumulative, whole * np.arange(1, groups) / groups)]]
    )
