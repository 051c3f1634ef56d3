"""Short decimals kept as whole numbers, in half the memory of floats, until they are used.

The array's type names the decimal places. NumPy refuses to compute with such a type, so packed
cells cannot be taken for the numbers that they stand for.
"""

from __future__ import annotations

import numpy as np

from pcatool.data import bits
from pcatool.data.block import Block
from pcatool.data.values import Array, Values

PACKED_DIGITS = 9
_GAP = np.iinfo(np.int32).min  # a missing cell


def packed(whole: Array, places: int) -> Array:
    """Stands for `whole` / 10^`places`, where `whole` has up to PACKED_DIGITS digits."""
    return whole.astype(np.int32, copy=False).view([(str(places), np.int32)])


def is_packed(values: Values) -> bool:
    return values.dtype.names is not None


def _fraction(values: Array) -> tuple[Array, float]:
    (places,) = values.dtype.names or ()
    return values[places], 10.0 ** int(places)


def unpacked(values: Array) -> Array:
    """Any values, as numbers. Dividend and divisor are exact, so each is correctly rounded."""
    if not is_packed(values):
        return values
    whole, divisor = _fraction(values)
    # This quick pass goes first, as it brings the cells into the cache for the slow one.
    has_gaps = whole.min(initial=0) == _GAP
    numbers = whole / divisor
    if has_gaps:
        numbers.put(bits.where(whole == _GAP), np.nan)
    return numbers


def unpacked_block(block: Block) -> Block:
    return block.with_values(unpacked(block.dense)) if is_packed(block.values) else block


def patched(values: Array, at: Array, others: Array) -> Array:
    """`values`, which may be overwritten, with `others` in the places `at`."""
    others = unpacked(others)
    if is_packed(values) and np.isnan(others).all():
        values.view(np.int32)[at] = _GAP
    else:
        values = unpacked(values).astype(np.float64, copy=False)
        values[at] = others
    return values


def common_type(first: np.dtype | None, second: np.dtype) -> np.dtype:
    """The narrowest type that holds the numbers of both."""
    if first is None or first == second:
        return second
    return np.dtype(np.float64) if first.names or second.names else np.result_type(first, second)


def column_sums(values: Array, gaps: Array) -> Array:
    """Of any values, less the missing cells, which are at the flat offsets `gaps`."""
    if values.dtype == np.uint8:
        return np.asarray(values.sum(axis=0, dtype=np.uint32))
    cells, divisor = _fraction(values) if is_packed(values) else (values, 1.0)
    cells = cells.astype(np.float64, copy=len(gaps) > 0)
    cells.put(gaps, 0)
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(np.ones(len(cells)).dot(cells) / divisor)
