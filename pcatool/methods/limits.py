"""The limits of T² and Q at a given alpha, for fitted rows and for new ones."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from pcatool.methods.distances import rounding_floor
from pcatool.methods.distributions import beta_tail, upper_quantile
from pcatool.methods.tails import Shape
from pcatool.model.linear import LinearModel
from pcatool.model.monitor import Monitor
from pcatool.preparing.recipe import Recipe


class Limits(NamedTuple):
    alpha: float
    t2: float
    q: float

    def record(self) -> dict[str, float]:
        return {"alpha": self.alpha, "T2": self.t2, "Q": self.q}

    def summary(self) -> str:
        return f"limits at alpha = {self.alpha:g}: T2 {self.t2:.6g}, Q {self.q:.6g}"


def limits_of(model: LinearModel, monitor: Monitor, alpha: float, is_new: bool) -> Limits:
    """Each test runs at alpha / 2."""
    if shape := monitor.unseen_t2 if is_new else monitor.fitted_t2:
        t2 = Shape(*shape).limit(alpha / 2)
    else:
        count = int(np.count_nonzero(monitor.variances))
        t2 = gaussian_t2(model.recipe, model.rows, count, alpha / 2, is_new)
    q = Shape(*(is_new and monitor.unseen_q) or monitor.residuals).limit(alpha / 2)
    return Limits(alpha, t2, max(q, rounding_floor(model.recipe.scaling)))


def gaussian_t2(recipe: Recipe, rows: int, count: int, probability: float, is_new: bool) -> float:
    """T² of `count` components is Beta for the `rows` of a fit, and F for new ones."""
    centred, divisor = int(recipe.is_centred), rows - recipe.ddof
    free = rows - centred - count + is_new
    if not free:
        # Every row lies exactly on the limit, and none is odd.
        return divisor * (1 - centred / rows) * (1 + 1e-6)
    share = upper_quantile(lambda x: beta_tail(x, count / 2, free / 2), probability)
    if is_new:
        return divisor * (1 + centred / rows) * share / max(1 - share, 1e-16)
    return divisor * (1 - centred / rows) * share
