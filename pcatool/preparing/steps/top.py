"""Keeping the features of largest variance, or of largest dispersion for their mean.

Tests: tests/preparing/test_steps.py.
"""

from __future__ import annotations

from functools import partial

import numpy as np

from pcatool.data.values import Array, Values, stored_cells, with_cells
from pcatool.errors import PcaError, counted
from pcatool.options import Option, OptionValues, counting_number, require
from pcatool.preparing.moments import Moments, measure
from pcatool.preparing.step import Preparation
from pcatool.preparing.steps.keep import Keep

TOP = Option("--top", "N", "Keep only the N features that vary most.", parse=counting_number)
TOP_BY = Option(
    "--top-by",
    "HOW",
    "What --top ranks by: {choices} (for single cells). Default: variance.",
    choices=("variance", "dispersion"),
)
_BINS = 20


class Top(Keep):
    name = "top"
    options = (TOP, TOP_BY)

    @classmethod
    def check(cls, given: OptionValues) -> None:
        require(
            TOP in given or TOP_BY not in given, "--top-by ranks the features for --top; give both"
        )

    @classmethod
    def fit(cls, state: Preparation) -> Preparation:
        require(
            state.table.columns.features,
            "--top ranks columns of numbers, and here there are only categories.\n"
            "Leave it out, and pick the categories with --categorical.",
        )
        if state.given[TOP_BY] == "dispersion":
            moments = _moments_before_logarithm(state)
            # After a logarithm, --regress-out can take the mean of a rare count just below 0.
            if moments.mean.min() < 0 and all(step.pseudocount is None for step in state.steps):
                raise PcaError(
                    "--top-by dispersion needs counts, but some means are negative.\n"
                    "Give --top-by variance."
                )
            ranking = _dispersions(moments)
        else:
            ranking = state.moments.root_sum_squares
        return cls.keeping(np.argsort(-ranking, kind="stable")[: state.given[TOP]], state)

    @property
    def description(self) -> str:
        return f"the {counted(len(self.kept), 'feature')} that vary most kept"


STEP = Top


def _moments_before_logarithm(state: Preparation) -> Moments:
    """Of the table as it now is, with any logarithm undone."""
    last = state.steps[-1]
    if state.before and last.pseudocount is not None:
        return state.before.moments
    if state.before and last.keeps_values:
        return _moments_before_logarithm(state.before).of_columns(last.kept_features())
    logarithm = next((step for step in state.steps if step.pseudocount is not None), None)
    columns = state.table.columns
    if logarithm is None and (base := columns.notation.log_base):
        return measure(state.table.store.with_values(partial(_unlogged, base)))
    if logarithm is None:
        return state.moments
    dense = state.table.store.densified(len(columns.features))
    return measure(dense.view(partial(logarithm.undo, columns=columns)))


def _unlogged(base: float, values: Values) -> Values:
    """baseˣ - 1, for a logarithm that the file had taken."""
    cells = stored_cells(values)
    if (cells < 0).any():
        raise PcaError(
            "--top-by dispersion needs counts or their logarithms, but some cells are negative.\n"
            "Give --top-by variance, or another --layer."
        )
    return with_cells(values, np.expm1(cells.astype(np.float64) * np.log(base)))


def _dispersions(moments: Moments) -> Array:
    """ln(variance / mean), shape (p,), as a z-score within 20 even bins of ln(1 + mean).

    This is Seurat's first method (Satija et al. 2015), the default of scanpy's
    highly_variable_genes.
    """
    means, variances = moments.mean.clip(0), moments.root_sum_squares**2 / moments.divisor(1)
    levels, varies = np.log1p(means), (means > 0) & (variances > 0)
    edges = np.linspace(levels.min(), levels.max(), _BINS + 1)[1:-1]
    bins, logs = np.searchsorted(edges, levels[varies]), np.log(variances[varies] / means[varies])
    counts = np.bincount(bins)[bins]
    deviations = logs - np.bincount(bins, logs)[bins] / counts
    spreads = np.sqrt(np.bincount(bins, deviations**2)[bins] / np.maximum(counts - 1, 1))
    ranking = np.full(len(means), -np.inf)
    # A feature that is alone in its bin has the score 1.
    ranking[varies] = np.where(counts > 1, deviations / np.where(spreads > 0, spreads, 1), 1)
    return ranking
