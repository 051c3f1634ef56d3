"""The pull towards the centre that new rows suffer where features outnumber rows, and its undoing.

An axis leans towards the noise of each row that it was fitted to, so those rows score further out
than new ones. With d its variance, dᵢ those of the noise and n the rows, they spread more by

    f = 1 + Σ dᵢ / (d - dᵢ) / n

(Lee, Zou and Wright 2010; for any spectrum of the noise, the d-method of Dey and Lee 2019).

Tests: tests/methods/trust/test_shrinkage.py; benchmarks/shrinkage.py measures what is left.
"""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from pcatool.data.values import EPSILON, Array
from pcatool.errors import PcaError
from pcatool.methods.trust.separation import spanned
from pcatool.model.linear import LinearModel, Monitor, component_names
from pcatool.options import Option, OptionValues, require
from pcatool.preparing.choosing.filters import FIT_WHERE
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.column_matrix import column_scores
from pcatool.solvers.decompose import decompose, matrix_of
from pcatool.solvers.krylov import Operator
from pcatool.system.job import Job

UNSHRINK = Option(
    "--unshrink",
    "",
    "Undo the pull of new rows towards the centre, where features outnumber rows.",
    False,
)
_NOTABLE_PULL = 0.1  # a pull is 1 - 1 / f, and a larger one gets a warning
# A component whose scores have a squared correlation below this with the true ones is noise.
_LEAST_RELIABILITY = 0.6
_EDGE_UNITS = 4  # pure noise of 20 rows or more then passed for a component in under 1% of trials
_BEYOND = 20  # so many components past the kept ones may be real, in a spectrum that is estimated
_PROBES, _STEPS = 8, 4  # random vectors, and passes, that estimate a spectrum
_SHORT_SPECTRUM = 200  # is found whole, as a few probes would estimate it poorly
_SLIGHT_PULL = 0.002  # is not worth passes to measure
_NEGLIGIBLE = 1e-6  # of a product: the rounding of a pass in float32


def check_unshrinking(given: OptionValues) -> None:
    require(
        not given[UNSHRINK] or FIT_WHERE in given,
        "--unshrink is for rows that take no part in the fit: give it to transform, or give "
        "--fit-where",
    )


def stretches(prepared: PreparedTable, monitor: Monitor, whole_spectrum: Array | None) -> Array:
    """Each principal axis's f, shape (k,), or 0 for one in the noise.

    The spectrum is held as falling `values`, each of which stands for so many `copies`.
    """
    variances, rows = monitor.variances[monitor.variances > 0], prepared.observations
    count, factors = len(variances), np.zeros(len(monitor.variances))
    unstretched = (monitor.variances > 0) * 1.0
    rest = prepared.scaling.total_variance - variances.sum()
    if whole_spectrum is None and rest < _SLIGHT_PULL * rows * variances[-1]:
        return unstretched
    if whole_spectrum is None and prepared.rank_limit <= _SHORT_SPECTRUM:
        with suppress(PcaError):  # there may be memory for the kept ones only
            whole_spectrum = decompose(matrix_of(prepared), None).known
    if whole_spectrum is None:
        values, copies = _spectrum_beyond(prepared, monitor.axes[:, :count], variances[-1])
        copies *= rest / max(values @ copies, np.finfo(float).tiny)
        values, copies = np.append(variances, values), np.append(np.ones(count), copies)
    else:
        values, copies = whole_spectrum, np.ones(len(whole_spectrum))
    values = values / values[0]
    # A wide table has as many variances as rows, and the last ones have no noise beneath them.
    most = max(count + _BEYOND, 0 if whole_spectrum is None else prepared.dimensions // 2)
    most = min(most, prepared.moments.rows // 2)
    # The real components are those up to the last one that is clear of all that follow it.
    for real in range(int((copies.cumsum() <= most).sum()), 0, -1):
        value, noise, left = values[real - 1], values[real:], prepared.dimensions - real
        if left < 2 or not len(noise):
            return unstretched
        shares = copies[real:] / (rows - prepared.recipe.is_centred)
        is_clear = value > _edge(noise, copies[real:] / left, left)
        if is_clear and _reliability(value, noise, shares) >= _LEAST_RELIABILITY:
            own = values[: min(real, count), None]
            # The directions of the real components hold their part of the noise too.
            shares *= prepared.dimensions / left
            factors[: len(own)] = 1 + (noise / (own - noise)) @ shares
            break
    return factors


def _edge(noise: Array, shares: Array, count: int) -> float:
    """What the largest of `count` variances of noise hardly exceeds (Patterson et al. 2006).

    With their mean μ and coefficient of variation c, that is μ (1 + c)², plus some of Tracy and
    Widom's units, μ c (1 + c)^(4/3) / count^(2/3).
    """
    mean = float(noise @ shares)
    c = math.sqrt(max(np.square(noise / mean) @ shares - 1, 0)) if mean else 0.0
    return float(mean * ((1 + c) ** 2 + _EDGE_UNITS * c * (1 + c) ** (4 / 3) / count ** (2 / 3)))


def _reliability(value: float, noise: Array, shares: Array) -> float:
    """The squared correlation of the scores with the true ones.

    It is f² / (f + d Σ dᵢ / (d - dᵢ)² / n), and falls to 0 at the edge of the noise.
    """
    gaps = np.maximum(value - noise, EPSILON * value)
    factor = 1 + (noise / gaps) @ shares
    return float(factor**2 / (factor + (noise / gaps) * (value / gaps) @ shares))


def _spectrum_beyond(prepared: PreparedTable, axes: Array, ceiling: float) -> tuple[Array, Array]:
    """A few falling values that stand for the variances after the kept ones, and for how many each.

    They are the nodes and weights of a block Lanczos quadrature from random vectors (Ubaru, Chen
    and Saad 2017), which takes a few passes.
    """
    matrix, runs = matrix_of(prepared), prepared.fitted.by_columns
    times: Operator
    if matrix.iterates_rows and runs:
        times, known = matrix.back_and_there, column_scores(runs, prepared.scaling, axes)
    else:
        times, known = matrix.gram_times, axes[matrix.active]
    known = np.linalg.qr(known)[0]
    block = np.random.default_rng(0).choice([-1.0, 1.0], (len(known), _PROBES))
    probes, basis, images = block, known, []
    for _ in range(_STEPS):
        size = np.linalg.norm(block)
        for _ in range(2):  # once leaves rounding
            block = block - basis @ (basis.T @ block)
        left, lengths, _ = np.linalg.svd(block, full_matrices=False)
        if not (block := left[:, lengths > _NEGLIGIBLE * size]).size:
            break
        basis, block = np.hstack([basis, block]), times(block)
        images.append(block)
    basis = basis[:, axes.shape[1] :]
    values, vectors = np.linalg.eigh(basis.T @ np.hstack(images) * matrix.unit**2)
    copies = np.square(probes.T @ basis @ vectors).mean(axis=0)
    return values.clip(0, ceiling)[::-1], copies[::-1]


def for_new_rows(model: LinearModel, unshrinks: bool, job: Job) -> LinearModel:
    """The model that scores new rows: it stretches them if asked to, and else warns of the pull."""
    factors = model.stretches
    if factors is None or not model.monitor:
        if unshrinks:
            raise PcaError(
                "--unshrink needs principal components, and a model that has measured their pull; "
                "older ones, and those of a covariance or of --correlation, have not.\n"
                "Make one with `reduce --save-model`, or leave out --unshrink."
            )
        return model
    names, pulls = component_names("PC", len(factors)), 1 - 1 / np.maximum(factors, 1)
    if unshrinks:
        if noisy := np.flatnonzero((factors == 0) & (model.variances > 0)).tolist():
            verb = "is" if len(noisy) == 1 else "are"
            job.note(f"{spanned(names, noisy)} {verb} in the noise, and left alone by --unshrink")
        return replace(model, unshrinks=True)
    # Scores of length 1 are compared by angle, and lie no nearer the centre than the fit's.
    if not model.unit_length and (pulled := np.flatnonzero(pulls > _NOTABLE_PULL).tolist()):
        job.warn(
            f"new rows lie up to {pulls.max():.0%} too near the centre on "
            f"{spanned(names, pulled)}, as the fit had few rows for its features; "
            "--unshrink corrects that"
        )
    return model
