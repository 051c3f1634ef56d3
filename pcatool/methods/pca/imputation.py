"""Filling missing cells by regularised iterative PCA (Josse and Husson 2012), as missMDA does.

The gaps start at their columns' means. Components are then fitted to the filled table, and the gaps
filled from the components, in turn, until the variances stop moving.

Tests: tests/methods/pca/test_gaps.py, tests/preparing/test_incomplete_rows.py.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.data.values import EPSILON, Array
from pcatool.errors import PcaError
from pcatool.preparing.fitting import with_scaling
from pcatool.preparing.recipe import PreparedTable, lost_dimensions
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.scaling_rules import SCALE_BY
from pcatool.preparing.step import Preparation
from pcatool.preparing.steps.fill_by_components import LEAST_RIDGE, FillByComponents
from pcatool.preparing.steps.missing import Missing
from pcatool.solvers.decompose import decompose, matrix_of

_TOLERANCE, MOST_ROUNDS = 1e-6, 500  # the tolerance is a share of the total variance


def on_filling_scale(state: Preparation) -> tuple[Preparation, float | None]:
    """`state` after the logarithm that is still to come, if any, and that one's pseudocount."""
    logarithms = [kind for kind in state.asked if kind.pseudocount is not None]
    if not logarithms or any(step.pseudocount is not None for step in state.steps):
        return state, None
    return logarithms[0].fit(state), logarithms[0].pseudocount


def fit_imputation(
    preparation: Preparation, count: int, tolerance: float = _TOLERANCE
) -> FillByComponents:
    """The step that fills gaps from `count` components.

    Each round solves every row's ridge regression exactly, which spares many rounds of plain
    refilling.
    """
    moments, job = preparation.moments, preparation.job
    width = len(moments.mean) - lost_dimensions(preparation.steps)
    most = min(moments.rows - 2, width - 1)
    if count > most:
        raise PcaError(
            f"--missing iterative needs fewer components than the table has: at most {most}.\n"
            + (f"Give -k {most} or less." if most > 0 else "Give --missing mean.")
        )
    table = preparation.table._replace(store=preparation.table.store.unlabelled())
    means = Missing("mean", moments.mean).filled(table)
    prepared = with_scaling(
        replace(preparation, table=means, known_moments=moments.filled_with_means())
    )
    is_encoded = any(step.reads_categories for step in preparation.steps)
    # The cells are counts under --log1p, or if rows are normalised without --log.
    pseudocounts = {kind.pseudocount for kind in preparation.asked}
    is_count = 1 in pseudocounts or (NORMALIZE_ROWS in preparation.given and 0 not in pseudocounts)
    # Counts and their sums must not turn negative, so no gap goes below its column's known values.
    needs_floor = is_count and not is_encoded
    # Counts of an allele lie from 0 to 2, and their scaling takes nothing else.
    ceiling = 2.0 if preparation.given[SCALE_BY] == "binomial" and not is_encoded else None
    floor = moments.low if needs_floor or ceiling else None
    now = np.zeros(1)
    for _ in range(MOST_ROUNDS):
        job.progress("filling gaps")
        step, variances = _components(prepared, count, floor, ceiling)
        before, now = now, np.append(variances, prepared.scaling.total_variance)
        if now.shape == before.shape and abs(now - before).max() <= tolerance * now[-1]:
            return step
        prepared = with_scaling(replace(preparation, table=table, known_moments=None).then(step))
    raise PcaError(
        f"--missing iterative did not converge in {MOST_ROUNDS} rounds.\n"
        "Fewer components (-k) usually do; or drop the emptiest columns with -x."
    )


def _components(
    prepared: PreparedTable, count: int, floor: Array | None, ceiling: float | None
) -> tuple[FillByComponents, Array]:
    """The filling step of the present components, and their variances λ.

    Each is shrunk by (λ - σ²) / λ, which is a ridge of σ² / (λ - σ²). The noise σ² is missMDA's:
    the residual sum of squares over its (n - 1 - k) (p - k) degrees of freedom, times
    p / min(p, n - 1), and no more than the next λ.
    """
    found, scaling = decompose(matrix_of(prepared), count + 1), prepared.scaling
    variances, following = found.variances[:count], found.variances[count:].sum()
    width = max(int(scaling.varies.sum()) - prepared.recipe.lost_dimensions, 1)
    rows, count = prepared.observations, len(variances)
    free = max((rows - 1 - count) * (width - count), 1)
    rest = max(scaling.total_variance - variances.sum(), 0)
    noise = min(rest * rows * width / min(width, rows - 1) / free, following)
    ridge = noise / np.maximum(variances - noise, EPSILON * variances) + LEAST_RIDGE
    basis = np.ascontiguousarray(found.basis[:, :count])
    return FillByComponents(scaling.center, scaling.scale, basis, ridge, floor, ceiling), variances
