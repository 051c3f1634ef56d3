"""Regularised iterative PCA (Josse and Husson): components and gaps, each from the other."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.data.values import EPSILON, Array
from pcatool.errors import PcaError
from pcatool.preparing.fitting import with_scaling
from pcatool.preparing.recipe import PreparedTable, lost_dimensions
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.scaling_rules import SCALE_BY
from pcatool.preparing.step import Draft
from pcatool.preparing.steps.fill_by_components import LEAST_RIDGE, FillByComponents
from pcatool.preparing.steps.missing import Missing
from pcatool.solvers.decompose import decompose, matrix_of

_TOLERANCE, _MOST_ROUNDS = 1e-6, 500


def on_filling_scale(draft: Draft) -> tuple[Draft, float | None]:
    """`draft` after the logarithm that is still to come, if any, and that one's pseudocount."""
    logarithms = [kind for kind in draft.asked if kind.pseudocount is not None]
    if not logarithms or any(step.pseudocount is not None for step in draft.steps):
        return draft, None
    return logarithms[0].fit(draft), logarithms[0].pseudocount


def learn_to_fill(draft: Draft, count: int, tolerance: float = _TOLERANCE) -> FillByComponents:
    """Each round fills every row as the last components would in the end, which spares rounds."""
    moments, job = draft.moments, draft.job
    most = min(moments.rows - 2, len(moments.root) - lost_dimensions(draft.steps) - 1)
    if count > most:
        raise PcaError(
            f"--missing iterative needs fewer components than the table has: at most {most}.\n"
            + (f"Give -k {most} or less." if most > 0 else "Give --missing mean.")
        )
    table = draft.table._replace(store=draft.table.store.unlabelled())
    means = Missing("mean", moments.mean).filled(table)
    prepared = with_scaling(replace(draft, table=means, known_moments=moments.filled_with_means()))
    # Counts and their sums must not turn negative, so no gap goes below its column's known values.
    is_encoded = any(step.reads_categories for step in draft.steps)
    pseudocounts = {kind.pseudocount for kind in draft.asked}
    is_count = 1 in pseudocounts or (NORMALIZE_ROWS in draft.given and 0 not in pseudocounts)
    needs_floor = is_count and not is_encoded
    # Counts of an allele lie from 0 to 2, and their scaling takes nothing else.
    ceiling = 2.0 if draft.given[SCALE_BY] == "binomial" and not is_encoded else None
    floor = moments.low if needs_floor or ceiling else None
    state = np.zeros(1)
    for _ in range(_MOST_ROUNDS):
        job.progress("filling gaps")
        step, variances = _components(prepared, count, floor, ceiling)
        previous, state = state, np.append(variances, prepared.scaling.total_variance)
        if state.shape == previous.shape and abs(state - previous).max() <= tolerance * state[-1]:
            return step
        prepared = with_scaling(replace(draft, table=table, known_moments=None).then(step))
    raise PcaError(
        f"--missing iterative did not converge in {_MOST_ROUNDS} rounds.\n"
        "Fewer components (-k) usually do; or drop the emptiest columns with -x."
    )


def _components(
    prepared: PreparedTable, count: int, floor: Array | None, ceiling: float | None
) -> tuple[FillByComponents, Array]:
    """Each is shrunk by the share of its variance that is noise."""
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
