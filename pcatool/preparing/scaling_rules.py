"""The options of centring and scaling, and fitting them to a table's moments.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.moments import Moments
from pcatool.preparing.scaling import ROUNDING, Scaling


def _parse_ddof(text: str) -> int:
    if text not in ("0", "1"):
        raise ValueError("0 or 1")
    return int(text)


CENTER = Option("--center/--no-center", "", "Subtract each column's mean. On by default.", True)
SCALE = Option("--scale", "", "Standardise each column, as columns in different units need.", False)
DDOF = Option("--ddof", "0|1", "Variances divide by n minus this. Default: 1.", 1, _parse_ddof)
SCALE_BY = Option(
    "--scale-by",
    "HOW",
    "What each column is divided by: {choices}.",
    choices=("sd", "pareto", "binomial"),
)
FREQUENCIES = Option("--frequencies", "COLUMN", "Each row stands for this many rows.")
SCALING_OPTIONS = (CENTER, SCALE, SCALE_BY, DDOF)


def observation_count(moments: Moments, given: OptionValues) -> int:
    """The n of variances and tests."""
    return round(moments.weight) if FREQUENCIES in given else moments.rows


def check_scaling(given: OptionValues) -> None:
    rule = given[SCALE_BY]
    require(
        not given[SCALE] or rule in (None, "sd"),
        f"--scale-by {rule} is not a scaling to variance 1, which --scale and factor use",
    )


def divisors(moments: Moments, spread: Array, rule: str | None) -> Array:
    """What each column is divided by, shape (p,), given its standard deviation s in `spread`.

    That is s; √s for Pareto scaling (van den Berg et al. 2006); or the binomial √(2f (1 - f)) for
    an allele of frequency f, as in GCTA (Yang et al. 2011) and plink2.
    """
    if rule == "binomial":
        share = moments.mean / 2
        least = min(2 * share.min(), np.nanmin(moments.low))
        if least < 0 or max(2 * share.max(), np.nanmax(moments.high)) > 2:
            raise PcaError(
                "--scale-by binomial is for counts of an allele, from 0 to 2, and the table has "
                "other values.\nGive --scale for other data."
            )
        return np.asarray(np.sqrt(2 * share * (1 - share)))
    if rule is None:
        return np.ones(len(spread))
    return np.sqrt(spread) if rule == "pareto" else spread


def check_weight(moments: Moments) -> None:
    if not moments.weight:
        raise PcaError(
            "every row that is left to fit has the weight 0.\n"
            "Keep more rows (--missing mean keeps those with gaps), or give other --weights."
        )


def fit_scaling(moments: Moments, given: OptionValues, scale: Array | None = None) -> Scaling:
    """The centring and scaling that the options ask for, unless `scale` fixes the divisors."""
    is_centred, ddof = given[CENTER], given[DDOF]
    check_weight(moments)
    count = observation_count(moments, given)
    if count < 2 and (is_centred or ddof):
        raise PcaError(
            "the table has only one row, so it has no variance.\n"
            "If its columns are the observations, give --transpose."
        )
    with np.errstate(all="ignore"):
        size = moments.size
        if is_centred:
            center, rest = moments.mean, moments.mean_rest
            spread = moments.root_sum_squares / np.sqrt(moments.divisor(ddof, count))
            spread[spread <= ROUNDING * size] = 0
        else:
            center = rest = np.zeros(len(size))
            spread = size * np.sqrt(count / (count - ddof))
    if not np.isfinite(size).all():
        raise PcaError(
            "the table's values are too near the largest float to be summed, even with --scale.\n"
            "Divide them by a power of ten, or mark a placeholder as missing with --na."
        )
    if scale is None:
        scale = divisors(moments, spread, "sd" if given[SCALE] else given[SCALE_BY])
    return Scaling(center, rest, spread, size, np.where((spread > 0) & (scale > 0), scale, 1.0))
