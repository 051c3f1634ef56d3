"""--choose cv: the k that best predicts each cell of held-out rows from the row's other cells.

This is the eigenvector method of Bro, Kjeldahl, Smilde and Kiers (2008), on five folds of rows,
with ridge-shrunk scores. A cell must not give itself away through the others, as it does where a
step has tied them together. So a category's levels are held out together, a smoothed cell with its
neighbours, and a normalised row's size is taken as unknown.

Tests: tests/methods/pca/test_gaps.py.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial, reduce
from itertools import pairwise

import numpy as np

from pcatool.data.block import Block
from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.pca.imputation import fit_imputation
from pcatool.methods.resampling import split_rows
from pcatool.preparing.fitting import with_scaling
from pcatool.preparing.scaling import Scaling
from pcatool.preparing.step import Preparation
from pcatool.preparing.steps.fill_by_components import LEAST_RIDGE
from pcatool.solvers.decompose import decompose, matrix_of

_FIRST_GUESS = 8  # components are tried, and three times as many while the best is near the last
_FOLDS = 5
# So many held-out cells tell the errors apart. The components still come from all the other rows.
_ENOUGH_CELLS = 500_000
_WORKING_CELLS = 1 << 20
_ROUGHLY = 1e-4  # the tolerance to which a fold's gaps are filled
_GOLDEN = (5**0.5 - 1) / 2
_HeldCells = tuple[slice, slice]  # the cells to predict, and all that are hidden for that


def cross_validated_count(state: Preparation, seed: int) -> int:
    """The k with the least prediction error (PRESS). The table may have gaps."""
    rows, width = state.moments.rows, len(state.table.columns.features)
    # The share of the rows that is worth holding out. A large table needs only a part of one fold.
    enough = max(_ENOUGH_CELLS / width, 200) / rows
    share = min(1 / _FOLDS, enough)
    folds = min(_FOLDS, math.ceil(enough / share))
    most = width - len(_categories(state)) - 2 * _reach(state) - 1
    most = min(most, int(rows * (1 - share)) - 3)
    if most < 1:
        raise PcaError(
            "--choose cv needs five or more rows, and two or more features; with --savgol, "
            "twice as many as its window.\nGive -k."
        )
    count = min(_FIRST_GUESS, most)
    while True:
        bounds = [(fold * share, (fold + 1) * share) for fold in range(folds)]
        errors = sum(_fold_errors(state, count, low, high, seed) for low, high in bounds)
        # Errors that differ only by rounding are a tie, which the smaller k wins.
        best = int(np.argmax(errors <= np.min(errors) + 1e-12 * np.max(errors)))
        if best < count - 1 or count == most:
            return max(best, 1)
        count = min(3 * count, most)


def _categories(state: Preparation) -> list[slice]:
    """The features of each category, which are the last ones."""
    sizes = [len(c.levels) for step in state.steps for c in step.encoded_categories()]
    cuts = np.cumsum([len(state.table.columns.features) - sum(sizes), *sizes]).tolist()
    return [slice(*ends) for ends in pairwise(cuts)]


def _reach(state: Preparation) -> int:
    """How far along the row a cell shares its noise with others."""
    return sum(step.reach() for step in state.steps)


def _fold_errors(state: Preparation, count: int, low: float, high: float, seed: int) -> Array:
    """PRESS with 0 to `count` components, of the fold whose `turns` lie from `low` to `high`."""

    def is_outside_fold(block: Block) -> Array:
        # Multiples of the golden ratio spread the folds evenly, and in step with no period.
        turns = (block.positions + seed) * _GOLDEN % 1
        return np.asarray((turns < low) | (turns >= high))

    training, held_out = split_rows(state.table.store.unlabelled(), is_outside_fold)
    state.job.progress("cross-validating")
    seen = replace(state, table=state.table._replace(store=training), known_moments=None, steps=())
    if state.moments.missing.any():
        seen = seen.then(fit_imputation(seen, count, _ROUGHLY))
    prepared = with_scaling(seen)
    found, scaling = decompose(matrix_of(prepared, seed), count), prepared.scaling
    categories = _categories(state)
    # Component j has the ridge σ² / λⱼ, with σ² the mean variance of the dimensions after it.
    dimensions = scaling.varies.sum() - len(categories)
    others = np.maximum(dimensions - 1 - np.arange(len(found.variances)), 1)
    noise = np.maximum(scaling.total_variance - np.cumsum(found.variances), 0) / others
    ridge = noise / found.variances + LEAST_RIDGE
    numbers = categories[0].start if categories else len(found.basis)
    # The ties go before the components, unshrunk, and then a column of zeros for k = 0.
    ties = _ties(state, scaling, numbers)
    basis, ridge = np.hstack([ties, found.basis]), np.append([LEAST_RIDGE] * ties.shape[1], ridge)
    groups, errors = [(levels, levels) for levels in categories], np.zeros(len(ridge))
    if reach := _reach(state):
        groups += _windows(numbers, reach)
    elif numbers:
        errors += held_out.fold(partial(_errors, scaling, basis, ridge, numbers), operator.add)
    if groups:
        work = partial(_group_errors, scaling, basis, ridge, groups)
        errors += held_out.fold(work, operator.add)
    return np.pad(errors[ties.shape[1] - 1 :], (0, count - len(found.variances)), "edge")


def _ties(state: Preparation, scaling: Scaling, numbers: int) -> Array:
    """The m unit directions along which a row's own size moves it, then zeros; (p, m + 1)."""
    mean = state.moments.mean[:numbers]
    moves = reduce(lambda ties, step: step.ties(ties, mean), state.steps, list[Array]())
    ties = np.zeros((len(scaling.scale), len(moves) + 1))
    for tie, move in zip(ties.T, moves, strict=False):
        tie[:numbers] = move / scaling.scale[:numbers] * scaling.varies[:numbers]
        tie /= np.linalg.norm(tie) or 1
    return ties


def _windows(numbers: int, reach: int) -> Iterator[_HeldCells]:
    """Runs of cells to predict, each with all the cells whose filter windows overlap theirs."""
    middles = np.arange(numbers).clip(reach // 2, numbers - 1 - reach // 2)
    for run in np.array_split(np.arange(numbers), numbers // max(reach // 4, 1)):
        near = np.searchsorted(middles, middles[run[[0, -1]]] + [-reach, reach + 1])
        yield slice(run[0], run[-1] + 1), slice(*near)


def _errors(scaling: Scaling, basis: Array, ridge: Array, numbers: int, block: Block) -> Array:
    """PRESS of the first `numbers` features, one cell held out at a time, for every k at once.

    In a row's regression on the axes, a cell of residual r and leverage h is missed by r / (1 - h)
    when it is left out (Allen 1974).
    """
    total, width = np.zeros(len(ridge)), len(basis)

    def frame_for(known: Array) -> tuple[Array, Array]:
        """For rows with these cells: the shrunk axes, and 1 - h as each axis joins."""
        penalties = np.broadcast_to(np.diag(np.sqrt(ridge)), (len(known), len(ridge), len(ridge)))
        axes = np.linalg.qr(np.hstack([basis * known[:, :, None], penalties]))[0][:, :width]
        return axes, np.maximum(1 - np.cumsum(axes**2, axis=2), LEAST_RIDGE)

    whole_frame = cache(lambda: frame_for(np.ones((1, width))))
    for piece in block.cut(max(1, _WORKING_CELLS // basis.size)) if block.rows else ():
        rows = scaling.dense(piece.values)
        is_known = ~np.isnan(rows)
        rows[~is_known] = 0
        axes, rest = whole_frame() if is_known.all() else frame_for(is_known)
        residuals = rows[:, :, None] - np.cumsum(axes * (rows[:, None] @ axes), axis=2)
        residuals /= rest
        total += piece.weights_or_ones @ np.square(residuals[:, :numbers]).sum(axis=1)
    return total


def _group_errors(
    scaling: Scaling, basis: Array, ridge: Array, groups: list[_HeldCells], block: Block
) -> Array:
    """PRESS of cells that are held out together, for every k at once.

    With B the basis at the cells z that are not hidden, the scores solve (BᵀB + ridge) t = Bᵀz. The
    leading blocks of one Cholesky factor serve every k.
    """
    total, whole = np.zeros(len(ridge)), basis.T @ basis + np.diag(ridge)
    for piece in block.cut(max(1, _WORKING_CELLS // len(basis))) if block.rows else ():
        rows = np.nan_to_num(scaling.dense(piece.values))  # a gap is at the centre
        if piece.weights is not None:
            rows = rows * np.sqrt(piece.weights)[:, None]
        products = rows @ basis
        for predicted, hidden in groups:
            held, own = rows[:, predicted], basis[hidden]
            unmixing = np.linalg.inv(np.linalg.cholesky(whole - own.T @ own)).T
            scores = (products - rows[:, hidden] @ own) @ unmixing
            axes = basis[predicted] @ unmixing
            # The squares of held - scores @ axes.T, as each component joins.
            pairs = (scores.T @ scores) * (axes.T @ axes)
            gains = (scores * (held @ axes)).sum(axis=0) - np.tril(pairs, -1).sum(axis=1)
            total += np.square(held).sum() + np.cumsum(pairs.diagonal() - 2 * gains)
    return total
