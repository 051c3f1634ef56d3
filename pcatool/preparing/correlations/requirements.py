"""The options and steps that an estimate of the correlations needs, and those that it rules out.

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

from collections.abc import Sequence

from pcatool.options import OptionValues
from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.covariance import is_covariance
from pcatool.preparing.robustness import ROBUST
from pcatool.preparing.scaling_rules import CENTER, SCALE, SCALE_BY
from pcatool.preparing.step import Step


def pairwise_obstacle(given: OptionValues, asked: Sequence[type[Step]]) -> str | None:
    """Why --missing pairwise cannot be given with these options and steps, if so."""
    if CORRELATION.name not in given.accepted:
        return "does not go with this command, which needs whole rows; give drop-rows or iterative"
    if spoilt := [step for step in asked if step.gap_spoils != "nothing"]:
        return (
            f"leaves gaps, and {_flag(spoilt[0], given)} needs whole rows; give --missing iterative"
        )
    return estimate_obstacle(given, asked)


def estimate_obstacle(given: OptionValues, asked: Sequence[type[Step]]) -> str | None:
    """Why no estimate of the correlations can be had with these options and steps, if so."""
    if is_covariance(given):
        return "needs rows, which --matrix covariance lacks"
    if not (given[SCALE] or given[SCALE_BY] == "sd"):
        return "analyses correlations, so it needs --scale"
    if given[ROBUST]:
        return "does not go with --robust, which a picture of outliers also turns on: leave it out"
    clashes = [_flag(step, given) for step in asked if step.reads_categories]
    clashes += ["--no-center"] * (not given[CENTER])
    return f"does not go with {clashes[0]}: leave that out" if clashes else None


def _flag(step: type[Step], given: OptionValues) -> str:
    return next((declared.flag for declared in step.options if declared in given), step.name)
