"""--choose cv: the k that best predicts each cell of unseen rows from the row's other cells.

A cell must not give itself away through the others, as it does where a step has tied them together.
"""

from __future__ import annotations

import math
import operator
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from pcatool.data.block import Block
from pcatool.data.store import Store
from pcatool.data.table import Heading
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.completion import learn_to_fill
from pcatool.options import demand
from pcatool.preparing.fitting import with_scaling
from pcatool.preparing.row_sizes import NORMALIZE_ROWS
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.step import Draft
from pcatool.preparing.steps.fill_by_components import LEAST_RIDGE
from pcatool.preparing.steps.missing import MISSING
from pcatool.preparing.steps.savgol import SAVGOL
from pcatool.solvers.decompose import decompose, matrix_of

_FIRST_GUESS = 8
_FOLDS = 5
# So many held-out cells tell the errors apart. The components still come from all the other rows.
_ENOUGH_CELLS = 500_000
_WORKING_CELLS = 1 << 20
_ROUGHLY = 1e-4
_GOLDEN = (5**0.5 - 1) / 2
# Normalising ties a whole row once, which only components near the full rank can make use of.
_FEATURES_PER_UNTIED_COMPONENT = 3
_OTHERWISE = "Give --choose parallel or -k."


def cross_validated_count(draft: Draft, seed: int) -> int:
    """`draft` may have gaps."""
    rows, width = draft.moments.rows, len(draft.table.heading.features)
    enough = max(_ENOUGH_CELLS / width, 200) / rows
    share = min(1 / _FOLDS, enough)
    folds = min(_FOLDS, math.ceil(enough / share))
    categories = _categories(draft.table.heading)
    # Gaps are filled, and so k is chosen, before the other steps.
    is_prepared = draft.given[MISSING] != "iterative"
    demand(
        not (is_prepared and SAVGOL in draft.given),
        f"--choose cv cannot hold out a cell that --savgol has spread over others.\n{_OTHERWISE}",
    )
    most = min(width - len(categories) - 1, int(rows * (1 - share)) - 3)
    untied = width
    if is_prepared and NORMALIZE_ROWS in draft.given:
        untied = max(
            (categories[0].start if categories else width) // _FEATURES_PER_UNTIED_COMPONENT, 1
        )
    most = min(most, untied)
    if most < 1:
        raise PcaError("--choose cv needs two or more features, and five or more rows.\nGive -k.")
    count = min(_FIRST_GUESS, most)
    while True:
        bounds = [(fold * share, (fold + 1) * share) for fold in range(folds)]
        errors = sum(_fold_errors(draft, count, low, high, seed) for low, high in bounds)
        # Errors that differ only by rounding are a tie, which the smaller k wins.
        best = int(np.argmax(errors <= np.min(errors) + 1e-12 * np.max(errors))) + 1
        if best == untied:
            raise PcaError(
                "--choose cv cannot tell k: --normalize-rows ties each cell to the rest of its "
                f"row, and this table has too few features to hide that.\n{_OTHERWISE}"
            )
        if best < count - 1 or count == most:
            return best
        count = min(3 * count, most)


def _categories(heading: Heading) -> list[slice]:
    """The levels of each, which are the features past the input's width, named column=level."""
    places = heading.feature_positions
    levels = [at for at, place in enumerate(places) if place >= heading.width]
    columns = groupby(levels, lambda at: heading.features[at].partition("=")[0])
    return [slice(ats[0], ats[-1] + 1) for ats in (list(group) for _, group in columns)]


def _fold_errors(draft: Draft, count: int, low: float, high: float, seed: int) -> Array:
    """The squared errors with 1 to `count` components."""

    def rows(are_held_out: bool) -> Store:
        def pick(block: Block) -> Block:
            # Multiples of the golden ratio spread the folds evenly, and in step with no period.
            turns = (block.positions + seed) * _GOLDEN % 1
            return block.where(((turns >= low) & (turns < high)) == are_held_out)

        return draft.table.store.unlabelled().view(pick)

    draft.job.progress("cross-validating")
    seen = replace(draft, table=draft.table._replace(store=rows(False)), known_moments=None)
    if draft.moments.missing.any():
        seen = seen.then(learn_to_fill(seen, count, _ROUGHLY))
    prepared = with_scaling(seen)
    found, scaling = decompose(matrix_of(prepared, seed), count), prepared.scaling
    # The variance that each component leaves is its noise, by which its score is shrunk.
    categories = _categories(draft.table.heading)
    others = np.maximum(
        scaling.varies.sum() - len(categories) - 1 - np.arange(len(found.variances)), 1
    )
    noise = np.maximum(scaling.total_variance - np.cumsum(found.variances), 0) / others
    ridge = noise / found.variances + LEAST_RIDGE
    numbers = categories[0].start if categories else len(found.basis)
    errors = np.zeros(len(ridge))
    if numbers:
        work = partial(_errors, scaling, found.basis, ridge, numbers)
        errors += rows(True).fold(work, operator.add)
    if categories:
        work = partial(_level_errors, scaling, found.basis, ridge, categories)
        errors += rows(True).fold(work, operator.add)
    return np.pad(errors, (0, count - len(errors)), "edge")


def _errors(scaling: Scaling, basis: Array, ridge: Array, numbers: int, block: Block) -> Array:
    """A cell's residual over 1 - its leverage is its error when left out, for every k at once."""
    total, width = np.zeros(len(ridge)), len(basis)
    for piece in block.cut(max(1, _WORKING_CELLS // basis.size)) if block.rows else ():
        rows = scaling.dense(piece.values)
        is_known = ~np.isnan(rows)
        rows[~is_known] = 0
        # Rows without gaps all have the same basis.
        known = is_known[:1] if is_known.all() else is_known
        penalties = np.broadcast_to(np.diag(np.sqrt(ridge)), (len(known), len(ridge), len(ridge)))
        axes = np.linalg.qr(np.hstack([basis * known[:, :, None], penalties]))[0][:, :width]
        residuals = rows[:, :, None] - np.cumsum(axes * (rows[:, None] @ axes), axis=2)
        residuals /= np.maximum(1 - np.cumsum(axes**2, axis=2), LEAST_RIDGE)
        total += piece.weights_or_ones @ np.square(residuals[:, :numbers]).sum(axis=1)
    return total


def _level_errors(
    scaling: Scaling, basis: Array, ridge: Array, categories: list[slice], block: Block
) -> Array:
    """A category's levels are left out together. A triangular factor serves every k at once."""
    total, whole = np.zeros(len(ridge)), basis.T @ basis + np.diag(ridge)
    for piece in block.cut(max(1, _WORKING_CELLS // len(basis))) if block.rows else ():
        rows = scaling.dense(piece.values)
        if piece.weights is not None:
            rows = rows * np.sqrt(piece.weights)[:, None]
        products = rows @ basis
        for levels in categories:
            held, own = rows[:, levels], basis[levels]
            unmixing = np.linalg.inv(np.linalg.cholesky(whole - own.T @ own)).T
            scores, axes = (products - held @ own) @ unmixing, own @ unmixing
            # The squares of held - scores @ axes.T, as each component joins.
            pairs = (scores.T @ scores) * (axes.T @ axes)
            gains = (scores * (held @ axes)).sum(axis=0) - np.tril(pairs, -1).sum(axis=1)
            total += np.square(held).sum() + np.cumsum(pairs.diagonal() - 2 * gains)
    return total
