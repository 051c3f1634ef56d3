"""Rules for the number of components. Each takes falling shares of the variance, shape (k,).

Tests: tests/methods/selection/test_rules_for_k.py.
"""

from __future__ import annotations

import numpy as np

from pcatool.data.values import Array
from pcatool.methods.options import Fitting
from pcatool.solvers.decompose import Rule

ROUNDING = 1e-12  # shares that are this close are equal
_STEEP, _LEAST_SHARE = 3, 0.01  # a steep fall is by this factor, from this share or more
_SHARES = (0.8, 0.9, 0.95, 0.99)


def leading(passes: Array) -> int:
    """How many are true before the first that is false."""
    return len(passes) if passes.all() else int(passes.argmin())


def for_share(ratios: Array, share: float) -> int:
    """The fewest components that reach `share`; one more than there are, if they do not."""
    return leading(np.cumsum(ratios) < share - ROUNDING) + 1


def kaiser(ratios: Array, components: int) -> int:
    """Those above the mean share, 1 / `components` (Kaiser 1960)."""
    return leading(ratios * components > 1 + ROUNDING)


def stick_pieces(components: int) -> Array:
    """The mean lengths of a broken stick's pieces, bⱼ = Σᵢ₌ⱼ..ₚ 1 / (i p) (Frontier 1976)."""
    return np.cumsum(1 / np.arange(components, 0, -1))[::-1] / components


def broken_stick(ratios: Array, components: int) -> int:
    """Those above the pieces of a broken stick."""
    pieces = stick_pieces(components)
    return leading(ratios[:components] > pieces[: len(ratios)] + ROUNDING)


def clear_of_noise(ratios: Array, components: int) -> int:
    """Up to the last steep fall in the first half of the spectrum, from a share that matters."""
    some = ratios[: components // 2 + 1]
    is_edge = (some[:-1] >= _STEEP * some[1:]) & (some[:-1] >= _LEAST_SHARE)
    return len(is_edge) - leading(~is_edge[::-1])


def showing_outliers(scores: Array, precisions: Array, q: Array, is_outlier: Array) -> int:
    """With fewer components, the T² and Q of some outliers would lie among those of the inliers.

    The `scores`, shape (n, r), have the variances 1 / `precisions`, and leave `q` of each row.
    """
    parts = np.square(scores)
    t2_by_count = np.cumsum(parts * precisions, axis=1)
    q_by_count = (q + parts.sum(axis=1))[:, None] - np.cumsum(parts, axis=1)
    is_out = [(x > x[~is_outlier].max(axis=0))[is_outlier] for x in (t2_by_count, q_by_count)]
    shown = (is_out[0] | is_out[1]).sum(axis=0)
    return leading(shown < shown.max()) + 1


def rule_for(fitting: Fitting, components: int) -> Rule | None:
    """The rule that the options name, for a table of so many dimensions; None keeps them all."""
    if (share := fitting.variance) is not None and share < 1:
        return lambda ratios: for_share(ratios, share)
    if rule := _RULES.get(fitting.choose or ""):
        return lambda ratios: rule(ratios, components)
    return None


def suggestions(ratios: Array, components: int, is_whole: bool) -> dict[str, str]:
    """The k of each rule. "9+" says that more variances would have to be found to tell."""
    found = len(ratios)

    def text(count: int, is_known: bool) -> str:
        return str(min(max(count, 1), found)) if is_known or is_whole else f"{count}+"

    counts = {f"{share:.0%} of the variance": for_share(ratios, share) for share in _SHARES}
    ruled = {name: rule(ratios, components) for name, rule in _RULES.items()}
    texts = {name: text(k, k <= found) for name, k in counts.items()}
    return texts | {name: text(k, k < found) for name, k in ruled.items()}


_RULES = {"kaiser": kaiser, "broken-stick": broken_stick}
