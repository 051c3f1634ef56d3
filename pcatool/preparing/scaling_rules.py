"""The options of centring and scaling, and fitting them to a table's moments."""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.options import Given, Option
from pcatool.preparing.moments import Moments
from pcatool.preparing.scaling import ROUNDING, Scaling


def _parse_ddof(text: str) -> int:
    if text not in ("0", "1"):
        raise ValueError("0 or 1")
    return int(text)


CENTER = Option("--center/--no-center", "", "Take off each column's mean. Default: do.", True)
SCALE = Option("--scale", "", "Give each column variance 1.", False)
DDOF = Option("--ddof", "0|1", "Variances divide by n minus this. Default: 1.", 1, _parse_ddof)
SCALING_OPTIONS = (CENTER, SCALE, DDOF)


def fit_scaling(moments: Moments, given: Given, scale: Array | None = None) -> Scaling:
    """`scale` overrules the options."""
    is_centred, ddof = given[CENTER], given[DDOF]
    if moments.rows < 2 and (is_centred or ddof):
        raise PcaError(
            "the table has only one row, so it has no variance.\n"
            "If its columns are the observations, give --transpose."
        )
    with np.errstate(all="ignore"):
        size = moments.size
        if is_centred:
            center, rest = moments.mean, moments.mean_rest
            spread = moments.root / np.sqrt(moments.divisor(ddof))
            spread[spread <= ROUNDING * size] = 0
        else:
            center = rest = np.zeros(len(size))
            spread = size * np.sqrt(moments.rows / (moments.rows - ddof))
    if not np.isfinite(size).all():
        raise PcaError(
            "the table's values are too near the largest float to be summed, even with --scale.\n"
            "Divide them by a power of ten, or mark a placeholder as missing with --na."
        )
    if scale is None:
        scale = spread if given[SCALE] else np.ones(len(spread))
    return Scaling(center, rest, spread, size, np.where(spread > 0, scale, 1.0))
