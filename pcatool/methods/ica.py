"""Independent components by symmetric FastICA with the log cosh contrast (Hyvärinen 1999).

With z the whitened principal scores, (n, k), each source y = wᵀz is updated by

    w ← E[z tanh(y)] - E[1 - tanh²(y)] w

and all the w are then made orthonormal together.

Tests: tests/methods/test_ica.py.
"""

from __future__ import annotations

import operator
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from pcatool.data.block import Block, drawn_rows, stack_blocks
from pcatool.data.store import Store
from pcatool.data.store.local import LocalStore
from pcatool.data.values import Array
from pcatool.errors import PcaError, counted, listed
from pcatool.methods.base import LinearFit, Method, linear_model
from pcatool.methods.interpret.orientation import oriented
from pcatool.methods.options import Fitting
from pcatool.methods.pca.fit import fit_pca
from pcatool.model.linear import component_names
from pcatool.model.supplementary import with_projected_gaps
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import signs

ICA = Method("ica", "Independent components", "IC", ("series", "scores", "loadings", "scree"))
_STARTS, _MOST_STARTS = 3, 12  # tried together, and in all
_SAMPLE_ROWS_PER_SOURCE, _LEAST_SAMPLE_ROWS = 400, 10_000  # on which the starts are tried
# Tolerances for the starts and for the result, on 1 - |cos| of each source's turn in one step.
_ROUGH, FINE = 1e-5, 1e-9
_FULL_STEPS, MOST_STEPS = 40, 500
# The standard deviation of y tanh(y) - tanh'(y) for a Gaussian y, less its regression on y², whose
# mean the whitening fixes.
_GAUSSIAN_DEVIATION = 0.3535


class _Solution(NamedTuple):
    rotation: Array  # one source a column
    evidence: Array  # how far each source is from Gaussian, in standard errors
    steps: int
    has_converged: bool


def fit_ica(prepared: PreparedTable, fitting: Fitting) -> LinearFit:
    """Sources of variance 1, ordered by the variance that they explain.

    With V Λ Vᵀ the principal components and W the rotation that is found, (k, k), the sources are
    X V Λ^-½ W, and the basis that mixes them is V Λ^½ W.
    """
    job, rows = prepared.job, prepared.own_rows
    principal = fit_pca(prepared, replace(fitting, whiten=False))
    deviations = np.sqrt(principal.variances[principal.variances > 0])
    basis, count = principal.model.basis[:, : len(deviations)], len(deviations)
    job.progress("separating sources")
    white = prepared.fitted.with_values(prepared.scaling.projector(basis, deviations)).kept()
    run = _search(white, rows, prepared.observations, count, fitting.seed)
    mixing, unmixing = (basis * deviations) @ run.rotation, (basis / deviations) @ run.rotation
    explained = np.square(mixing).sum(axis=0)
    order = np.argsort(-explained, kind="stable")
    flips = signs(mixing[:, order])
    is_gaussian = _are_gaussian(run.evidence)[order]
    if is_gaussian.sum() > 1:
        names = list(compress(component_names(ICA.prefix, count), is_gaussian))
        job.warn(
            f"{listed(names)} are too Gaussian to separate, so any mixture of them fits as well; "
            "more rows or a smaller -k may help"
        )
    # Null components that -k asked for stay all zeros.
    padding = ((0, 0), (0, len(principal.variances) - count))
    mixing, unmixing = (np.pad(side[:, order] * flips, padding) for side in (mixing, unmixing))
    variances = np.pad(explained[order], padding[1])
    model = oriented(linear_model(ICA, prepared, mixing, unmixing, variances), prepared)
    prepared = with_projected_gaps(prepared, model)
    details = {"iterations": run.steps}
    return LinearFit(
        method=ICA, backend=principal.backend, prepared=prepared, details=details, model=model
    )


def _are_gaussian(evidence: Array) -> Array:
    """The limit rises with the number of sources, as the search finds more chance structure."""
    return np.asarray(abs(evidence) < 3.5 + np.sqrt(2 * len(evidence)))


def _search(white: Store, rows: int, observations: int, count: int, seed: int) -> _Solution:
    """Several starts on a sample of the rows; the best is then finished on all of them."""
    wanted = max(_LEAST_SAMPLE_ROWS, _SAMPLE_ROWS_PER_SOURCE * count)
    share = wanted / rows
    drawn = stack_blocks(list(white.map(lambda b: b.where(drawn_rows(b, share, seed)))))
    # The fixed point is only right for rows that are exactly white.
    centred = drawn.dense - np.average(drawn.dense, axis=0, weights=drawn.weights)
    covariance = np.atleast_2d(np.cov(centred.T, ddof=0, aweights=drawn.weights))
    drawn = drawn.with_values(centred @ _inverse_root(covariance))
    sample = LocalStore(white.job, [drawn], 2 * drawn.nbytes)

    def try_start(index: int) -> _Solution:
        start = np.random.default_rng([seed, index]).normal(size=(count, count))
        return _iterate(sample, drawn.rows, _nearest_rotation(start), _ROUGH)

    for first in range(0, _MOST_STARTS, _STARTS):
        runs = list(map(try_start, range(first, first + _STARTS)))
        best = max(runs, key=lambda run: (run.has_converged, float(np.square(run.evidence).sum())))
        final = _iterate(white, observations, best.rotation, FINE)
        if final.has_converged:
            return final._replace(steps=best.steps + final.steps)
    raise PcaError(
        f"ICA did not converge on {counted(count, 'source')} from any start.\n"
        "Fewer sources (-k) usually do; or try another --seed."
    )


def _iterate(white: Store, rows: int, rotation: Array, tolerance: float) -> _Solution:
    """Fixed-point steps from `rotation`, shape (k, k), until no source turns any more."""
    for step in range(1, MOST_STEPS + 1):
        # Eᵢⱼ = E[yᵢ tanh(yⱼ)], less E[tanh'(yⱼ)] on the diagonal
        sums = white.fold(partial(_expectations, rotation), operator.add)
        update = sums[:-1] / sums[-1]
        contrast = update.diagonal()
        evidence = contrast * np.sqrt(rows) / _GAUSSIAN_DEVIATION
        turn = _nearest_rotation(update * np.where(contrast < 0, -1, 1))
        movement = 1 - abs(turn.diagonal())
        # Full steps can circle round a fixed point; ever shorter ones settle on it.
        rotation = rotation @ _nearest_rotation(turn + np.eye(len(turn)) * (step // _FULL_STEPS))
        is_gaussian = _are_gaussian(evidence)
        # Gaussian sources turn among themselves for ever, and jog the others as they do.
        if is_gaussian.sum() > 1 and step > _FULL_STEPS // 2:
            movement = np.where(is_gaussian, 0, movement - max(_ROUGH, len(turn) / rows))
        if movement.max() < tolerance:
            return _Solution(rotation, evidence, step, True)
    return _Solution(rotation, evidence, MOST_STEPS, False)


def _expectations(rotation: Array, block: Block) -> Array:
    """Σ yᵢ tanh(yⱼ), less Σ tanh'(yⱼ) on the diagonal; a last row has the rows' weight."""
    weight = np.full(len(rotation), block.rows if block.weights is None else block.weights.sum())
    update, slopes = np.zeros(rotation.shape), weight.astype(float)
    for piece in block.pieces():
        tanh = np.tanh(piece.dense @ rotation)
        weighted = tanh if piece.weights is None else tanh * piece.weights[:, None]
        update += piece.dense.T @ weighted
        slopes -= np.einsum("ij,ij->j", weighted, tanh)
    return np.vstack([rotation.T @ update - np.diag(slopes), weight])


def _inverse_root(symmetric: Array) -> Array:
    """S^-½, which whitens rows of covariance S."""
    values, vectors = np.linalg.eigh(symmetric)
    return np.asarray((vectors / np.sqrt(np.maximum(values, 1e-12))) @ vectors.T)


def _nearest_rotation(square: Array) -> Array:
    """The polar factor U Vᵀ of `square` = U S Vᵀ."""
    left, _, right = np.linalg.svd(square)
    return np.asarray(left @ right)
