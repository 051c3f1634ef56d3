"""How well factors fit, by measures that do not grow with the rows as χ² does.

RMSEA = √(max(χ² - dof, 0) / (dof (n - 1))) is the misfit for each degree of freedom (Browne and
Cudeck 1992). TLI = (χ₀² / dof₀ - χ² / dof) / (χ₀² / dof₀ - 1) compares the fit with that of no
factors, whose χ₀² is Bartlett's; a true model has about 1 (Tucker and Lewis 1973).

Tests: tests/methods/factor/test_write_up.py.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from pcatool.methods.distributions import chi_square_tail

TITLES = {
    "rmsea": "RMSEA",
    "rmsea_low": "RMSEA, lower 90% limit",
    "rmsea_high": "RMSEA, upper 90% limit",
    "tli": "TLI",
}
_TAIL = 0.05  # at each end of the 90% interval
_NORMAL_FROM = 1e5  # a χ² from which the normal law gives the limits to five digits


def fit_indices(test: Mapping[str, Any], null: Mapping[str, Any], rows: float) -> dict[str, float]:
    """By their keys in `TITLES`, from the tests of the factors and of none.

    RMSEA's limits have, in place of χ² - dof, the noncentralities that put χ² at each tail.
    """
    chi_square, dof = test["chi_square"], test["dof"]
    tail = _noncentral_tail(chi_square, dof)
    excesses = {
        "rmsea": max(chi_square - dof, 0),
        "rmsea_low": _noncentrality(tail, _TAIL, chi_square),
        "rmsea_high": _noncentrality(tail, 1 - _TAIL, chi_square),
    }
    found = {key: math.sqrt(excess / (dof * (rows - 1))) for key, excess in excesses.items()}
    # Features that correlate no more than by chance have no TLI.
    if (worst := null["chi_square"] / null["dof"]) > 1:
        found["tli"] = (worst - chi_square / dof) / (worst - 1)
    return found


def _noncentral_tail(x: float, dof: int) -> Callable[[float], float]:
    """P(X > x) by the noncentrality λ: the tails of χ²(dof + 2j), mixed by j ~ Poisson(λ / 2)."""
    if x > _NORMAL_FROM:
        return lambda shift: math.erfc((x - dof - shift) / math.sqrt(4 * dof + 8 * shift)) / 2
    j, half = np.arange(int(_most(x))), max(x / 2, 1e-300)
    log_factorials = np.log(np.maximum(j, 1)).cumsum()
    log_gammas = math.lgamma(dof / 2) + np.log(dof / 2 + j).cumsum()
    # From χ²(2a) to χ²(2a + 2), the tail rises by (x / 2)ᵃ exp(-x / 2) / Γ(a + 1).
    rises = np.exp((dof / 2 + j) * math.log(half) - half - log_gammas)
    tails = chi_square_tail(x, dof) + rises.cumsum() - rises
    return lambda shift: float(np.exp(j * math.log(shift / 2) - shift / 2 - log_factorials) @ tails)


def _most(x: float) -> float:
    """A noncentrality under which so low a χ² hardly ever occurs."""
    return x + 10 * math.sqrt(x) + 50


def _noncentrality(tail: Callable[[float], float], probability: float, x: float) -> float:
    """The λ at which the rising `tail` reaches `probability`, or 0 if it starts above that."""
    low, high = 0.0, _most(x)
    for _ in range(45):
        middle = (low + high) / 2
        low, high = (middle, high) if tail(middle) < probability else (low, middle)
    return low
