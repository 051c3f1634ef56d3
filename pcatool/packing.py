"""Short decimals kept as whole numbers, in half the memory of floats, until they are used.

The array's type names the decimal places. NumPy refuses to compute with such a type, so packed
cells cannot be taken for the numbers that they stand for.
"""

from __future__ import annotations

import numpy as np

from pcatool.blocks import Array, Values


def packed(whole: Array, places: int) -> Array:
    """`whole` / 10^`places`."""
    return whole.view([(str(places), whole.dtype)])


def is_packed(values: Values) -> bool:
    return values.dtype.names is not None


def unpacked(values: Values) -> Values:
    """Any values, as numbers. Dividend and divisor are exact, so each is correctly rounded."""
    if not is_packed(values):
        return values
    (places,) = values.dtype.names
    return values[places] / 10.0 ** int(places)


def common_type(first: np.dtype | None, second: np.dtype) -> np.dtype:
    """The narrowest type that holds the numbers of both."""
    if first is None or first == second:
        return second
    return np.dtype(np.float64) if first.names or second.names else np.result_type(first, second)


def column_sums(values: Array) -> Array:
    """Of floats or packed cells."""
    if not is_packed(values):
        return np.asarray(np.ones(len(values)).dot(values))
    (places,) = values.dtype.names or ()
    return column_sums(values[places].astype(np.float64)) / 10.0 ** int(places)
