"""The last things that happen to numbers before a format spells them."""

from __future__ import annotations

import numpy as np

from pcatool.data.products import row_squares
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.writing.options import Style

_EXACT_POWERS = 10.0 ** np.arange(23)


def finished(values: Array, style: Style, has_gaps: bool) -> Array:
    """In row order and in the style's type. Only a gap is not finite."""
    if style.unit_length or style.precision or values.dtype != style.dtype:
        values = values.astype(np.float64, copy=False)
    with np.errstate(over="ignore", invalid="ignore"):
        if style.unit_length:
            values = _of_unit_length(values)
        if style.precision:
            values = rounded(values, style.precision)
        narrow = np.ascontiguousarray(values, style.dtype)
    if not np.isinf(narrow).any() if has_gaps else np.isfinite(narrow).all():
        return narrow
    if np.isfinite(values).all():
        raise PcaError(
            f"a result, {abs(values).max():.3g}, is too large for --dtype {style.dtype}, which "
            f"ends at {np.finfo(narrow.dtype).max:.3g}.\nChoose a wider --dtype."
        )
    raise PcaError("a result is too large for a float to hold.\nFit with --scale.")


def _of_unit_length(rows: Array) -> Array:
    """A row of zeros stays one. Each row is first brought near 1, so that its squares are safe."""
    largest = abs(rows).max(axis=1, keepdims=True)
    rows = rows / np.where(largest == 0, 1, largest)
    rows /= np.maximum(1, np.sqrt(row_squares(rows)))[:, None]
    return rows


def rounded(values: Array, digits: int) -> Array:
    """To `digits` significant digits, such that the shortest spelling has no more."""
    if digits >= 17:
        return values
    sizes = np.where(np.isfinite(values) & (values != 0), abs(values), 1)
    shifts = digits - 1 - np.floor(np.log10(sizes)).astype(np.intp)
    powers = _EXACT_POWERS.take(abs(shifts), mode="clip")
    with np.errstate(over="ignore", invalid="ignore"):
        scaled = np.where(shifts >= 0, values * powers, values / powers)
        whole = np.rint(scaled)
        result: Array = np.where(shifts >= 0, whole / powers, whole * powers)
    # An inexact power of ten, or a product that lands near a half, could round the wrong way.
    is_sure = (abs(shifts) < len(_EXACT_POWERS)) & (
        abs(scaled - whole) < 0.5 - 10.0 ** (digits - 15)
    )
    result[~is_sure] = [float(f"{value:.{digits}g}") for value in values[~is_sure].tolist()]
    return result
