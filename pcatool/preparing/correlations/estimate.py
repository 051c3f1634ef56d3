"""The matrix that --missing pairwise and --correlation ask for, from the rows of a fit.

It stands in for the rows' Gram matrix, and the solvers, factors and tests take it as they would
that. Nothing here speaks to the user, so a refit can make another.

Tests: tests/preparing/test_correlations.py.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pcatool.data.store import Store
from pcatool.data.values import Array
from pcatool.errors import PcaError, counted, listed, quoted
from pcatool.options import Option, OptionValues
from pcatool.preparing.correlations.crosstabs import crosstabs, distinct_values
from pcatool.preparing.correlations.pairwise import Pairs, pairwise
from pcatool.preparing.correlations.polychoric import MOST_VALUES, information, polychoric
from pcatool.preparing.correlations.spearman import spearman
from pcatool.preparing.moments import Moments, measure
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.scaling_rules import DDOF, FREQUENCIES, observation_count

CORRELATION = Option(
    "--correlation",
    "KIND",
    "The correlations to analyse: {choices}. Default: pearson.",
    "pearson",
    choices=("pearson", "spearman", "polychoric"),
)
_LEAST_ROWS = 3  # two rows always correlate by ±1
_ROUNDING = 1e-10  # an eigenvalue this near 0 is not negative
_LEAST_EIGENVALUE = 1e-6  # after smoothing: too small to show, but the matrix has a logarithm
_BYTES_PER_PAIR = 160


class Estimate(NamedTuple):
    """The correlations of the features that vary. The arrays are (p, p)."""

    correlations: Array
    pearson: Pairs  # whatever the kind of correlation
    observations: float  # the harmonic mean of the pairs' numbers of rows
    # The standard error of each correlation between unrelated features, over that of Pearson's
    # on whole rows.
    noise: Array
    least_eigenvalue: float  # before any smoothing

    @property
    def is_smoothed(self) -> bool:
        return self.least_eigenvalue < -_ROUNDING


def measure_known(rows: Store, given: OptionValues) -> Moments:
    """The moments of columns without gaps that have the known cells' means and variances."""
    moments, ddof = measure(rows), given[DDOF]
    counts = moments.mass if FREQUENCIES in given else moments.present
    divisors = moments.mass * (counts - ddof) / np.maximum(counts, 1)
    whole = moments.divisor(ddof, observation_count(moments, given)) if moments.weight else 0
    growth = np.sqrt(max(whole, 0) / np.where(divisors > 0, divisors, np.inf))
    return moments.filled_with_means()._replace(root_sum_squares=moments.root_sum_squares * growth)


def estimate_correlations(
    rows: Store, moments: Moments, scaling: Scaling, names: Sequence[str], given: OptionValues
) -> Estimate:
    """From rows that may have gaps, with their `moments` and `scaling`."""
    features, count = np.flatnonzero(scaling.varies), observation_count(moments, given)
    names, size = [names[at] for at in features.tolist()], len(features)
    if not size:
        raise PcaError("these rows have no variance.")
    rows.job.require_memory(
        _BYTES_PER_PAIR * size**2, f"the correlations of {size:,} features", "Pick fewer with -c"
    )
    pairs = pairwise(rows, scaling, FREQUENCIES in given, given[DDOF])
    upper = np.triu_indices(size, 1)
    _check_pairs(pairs, names)
    found, noise = pairs.correlations[upper], np.sqrt(count / pairs.counts)
    if given[CORRELATION] == "spearman" and size > 1:
        found = spearman(rows, features)
    elif given[CORRELATION] == "polychoric":
        values = distinct_values(rows, features, MOST_VALUES)
        _check_ordinal(values, names)
        tables = crosstabs(rows, features, values)
        found, kept = polychoric(tables, moments.weight / count), information(tables.margins)
        noise /= np.sqrt(np.outer(kept, kept))
    matrix = np.eye(size)
    matrix[upper] = matrix.T[upper] = found
    observations = len(found) / float((1 / pairs.counts[upper]).sum()) if size > 1 else count
    least = float(np.linalg.eigvalsh(matrix)[0])
    estimate = Estimate(matrix, pairs, round(observations, 6), noise, least)
    if estimate.is_smoothed:
        return estimate._replace(correlations=smoothed(matrix, _LEAST_EIGENVALUE))
    return estimate


def smoothed(correlations: Array, floor: float) -> Array:
    """With no eigenvalue below `floor`, then scaled to 1 on the diagonal, as psych's cor.smooth."""
    values, vectors = np.linalg.eigh(correlations)
    root = vectors * np.sqrt(np.maximum(values, floor))
    root /= np.linalg.norm(root, axis=1, keepdims=True)
    return np.asarray(root @ root.T)


def _check_pairs(pairs: Pairs, names: Sequence[str]) -> None:
    is_faulty = np.triu((pairs.counts < _LEAST_ROWS) | np.isnan(pairs.correlations), 1)
    if not is_faulty.any():
        return
    first, second = divmod(int(is_faulty.argmax()), len(names))
    count, others = round(pairs.counts[first, second]), int(is_faulty.sum()) - 1
    problem = f"are both known in {counted(count, 'row')}, and a correlation needs {_LEAST_ROWS}"
    if count >= _LEAST_ROWS:
        problem = f"have no correlation: one is constant in the {count:,} rows that have both"
    problem += f" (so too {counted(others, 'other pair')})" if others else ""
    # The feature with the most such pairs is the one to lose.
    worst = np.lexsort((pairs.counts.diagonal(), -(is_faulty | is_faulty.T).sum(axis=0)))[0]
    raise PcaError(
        f"{quoted(names[first])} and {quoted(names[second])} {problem}.\n"
        f"Drop {quoted(names[worst])} with -x."
    )


def _check_ordinal(values: Sequence[Array], names: Sequence[str]) -> None:
    faults = {
        "fractions": [bool((known % 1).any()) for known in values],
        f"over {MOST_VALUES} values": [len(known) > MOST_VALUES for known in values],
    }
    for fault, flags in faults.items():
        if faulty := [name for name, flag in zip(names, flags, strict=True) if flag]:
            raise PcaError(
                f"--correlation polychoric is for whole numbers with up to {MOST_VALUES} values, "
                f"but there are {fault} in {listed(faulty)}.\nLeave such columns out with -x, or "
                "give --correlation spearman. For gaps, give --missing pairwise, and no fill."
            )
