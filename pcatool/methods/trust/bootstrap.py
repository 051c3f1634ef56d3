"""Percentile intervals of the shares and the loadings, from refits to resamples of the rows.

Unrotated axes keep their rank and take the fit's sign. Rotated ones are turned onto the fit's by
Procrustes (Timmerman, Kiers and Smilde 2007). The likeness of two axes a and b is Tucker's
congruence, a·b / (|a| |b|).

Tests: tests/methods/trust/test_bootstrap.py; benchmarks/intervals.py measures the coverage.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError
from pcatool.methods.base import deviations_or_ones
from pcatool.methods.interpret.loadings import ExplainedFit
from pcatool.methods.options import Fitting
from pcatool.methods.trust.resamples import resampled
from pcatool.methods.trust.separation import spanned
from pcatool.model.linear import LOADING_FORM, LinearModel
from pcatool.options import OptionValues, require
from pcatool.preparing.covariance import is_covariance
from pcatool.preparing.recipe import PreparedTable
from pcatool.preparing.steps.diff import DIFF
from pcatool.preparing.steps.missing import FILLING

_TAIL = 0.025
_LEAST_ROWS = 10
_ROUGH_RESAMPLES = 100
_FEW_FAILURES = 0.05  # of the resamples may fail with only a note
# Axes this congruent can be taken as equal (Lorenzo-Seva and ten Berge 2006).
_STEADY = 0.95
# In standard errors. With this, benchmarks/intervals.py warns wherever coverage is under 90%.
_MOST_BIAS = 0.45
_ROWS_A_FEATURE = 10  # with fewer, a bias is put down to the number of features

Explained = TypeVar("Explained", bound=ExplainedFit)
# The loadings of a resample before any rotation, shape (p, k) or narrower. It may raise a PcaError.
Refitting = Callable[[PreparedTable], Array]


class _Percentiles:
    """The ends of the intervals, of arrays that come one by one. Only the extremes are held."""

    def __init__(self, shape: Sequence[int], count: int) -> None:
        self._tail = self.tail(count)
        self._held, self._used, self._count = np.empty((*shape, 3 * self._tail)), 0, 0

    @staticmethod
    def tail(count: int) -> int:
        return int(_TAIL * (count + 1)) + 2

    def add(self, values: Array) -> None:
        held, tail = self._held, self._tail
        if self._used == 3 * tail:
            held.sort()
            held[..., tail : 2 * tail], self._used = held[..., 2 * tail :], 2 * tail
        held[..., self._used] = values
        self._used, self._count = self._used + 1, self._count + 1

    def ends(self) -> tuple[Array, Array]:
        """Of N values, the one of rank 0.025 (N + 1) from each end (Davison and Hinkley 1997)."""
        rising = np.sort(self._held[..., : self._used])
        part, rank = math.modf(max(_TAIL * (self._count + 1) - 1, 0))
        low, high = (
            values[..., int(rank)] * (1 - part) + values[..., int(rank) + 1] * part + 0.0
            for values in (rising, rising[..., ::-1])
        )
        return low, high


def check_resampling(fitting: Fitting, given: OptionValues) -> None:
    if fitting.bootstrap:
        require(not is_covariance(given), "--bootstrap needs rows, which a covariance lacks")
        require(
            DIFF not in given,
            "--bootstrap takes the rows as independent, which those of --diff are not; "
            "leave out one of them",
        )


def bootstrapped(fit: Explained, fitting: Fitting, refitting: Refitting) -> Explained:
    """With its intervals and congruences, if --bootstrap asks for them."""
    if not (count := fitting.bootstrap):
        return fit
    prepared, target = fit.prepared, fit.model.loadings()
    forms = {"loading"}
    if LOADING_FORM in prepared.given.accepted.values():
        forms.add(prepared.given[LOADING_FORM])
    _check_size(prepared, 48 * _Percentiles.tail(count) * target.size * len(forms))
    loadings = {form: _Percentiles(target.shape, count) for form in forms}
    ratios, congruences = [], []
    for again in resampled(prepared, count, fitting.seed):
        try:
            model = _matched(fit, again, refitting(again))
        except (PcaError, np.linalg.LinAlgError):
            continue
        for form, percentiles in loadings.items():
            percentiles.add(model.loadings(form))
        ratios.append(np.minimum(model.variances / again.scaling.total_variance, 1))
        congruences.append(_congruence(model.loadings(), target))
    _check_failures(fit, len(ratios), count)
    low, high = np.quantile(ratios, [_TAIL, 1 - _TAIL], axis=0, method="weibull")
    congruence = np.median(congruences, axis=0)
    _warn_of_bias(fit, np.array(ratios))
    _note_limits(fit, count)
    fit.job.note(_steadiness(fit, congruence, len(ratios)))
    ends = {form: percentiles.ends() for form, percentiles in loadings.items()}
    return replace(
        fit,
        ratio_intervals=(low, high),
        loading_intervals=ends.pop("loading"),
        form_intervals=ends,
        measures={**fit.measures, "ratio_low": low, "ratio_high": high, "congruence": congruence},
    )


def _check_size(prepared: PreparedTable, memory: float) -> None:
    if prepared.observations < _LEAST_ROWS:
        raise PcaError(
            f"--bootstrap needs {_LEAST_ROWS} or more rows, and the fit has "
            f"{prepared.observations}: resamples of so few say little of other samples.\n"
            "Leave it out, or give --transpose if the columns are the observations."
        )
    prepared.job.require_memory(
        memory, "the loadings' intervals", "Keep fewer components with -k, lower --bootstrap"
    )


def _matched(fit: ExplainedFit, again: PreparedTable, loadings: Array) -> LinearModel:
    """The model with these `loadings`, once they are matched to the fit's."""
    model, target = fit.model, fit.model.loadings()
    real = model.variances > 0  # null components stay null
    loadings = np.pad(loadings, ((0, 0), (0, len(real) - loadings.shape[1]))) * real
    correlations = model.correlations
    if fit.unrotated:
        turn = np.eye(len(real))
        turn[np.ix_(real, real)] = _procrustes(
            loadings[:, real], target[:, real], is_oblique=correlations is not None
        )
        axes = np.linalg.inv(turn).T
        pattern, structure = loadings @ turn, loadings @ axes
        correlations = None if correlations is None else axes.T @ axes
    else:
        pattern = structure = loadings * np.where(_congruence(loadings, target) < 0, -1, 1)
    variances = (pattern * structure).sum(axis=0)
    deviations = deviations_or_ones(variances)
    if model.has_unit_basis:
        basis = unmixing = pattern / deviations
    else:
        basis, unmixing = pattern, np.linalg.pinv(pattern).T
    return replace(
        model,
        basis=basis,
        unmixing=unmixing,
        variances=variances,
        score_scale=np.where(model.score_scale == 1, 1, deviations),
        correlations=correlations,
        recipe=again.recipe,
    )


def _procrustes(loadings: Array, target: Array, is_oblique: bool) -> Array:
    """The M, shape (k, k), that brings L M nearest to the target P by least squares.

    If orthogonal it is U Vᵀ, from LᵀP = U S Vᵀ (Schönemann 1966). If oblique it is the regression
    of P on L, with its columns scaled so that the factors have variance 1 (Mosier 1939).
    """
    if is_oblique:
        turn = np.linalg.lstsq(loadings, target)[0]
        return np.asarray(turn * np.linalg.norm(np.linalg.inv(turn), axis=1))
    left, _, right = np.linalg.svd(loadings.T @ target)
    return np.asarray(left @ right)


def _congruence(first: Array, second: Array) -> Array:
    """Tucker's, of each pair of columns; 0 where one is null."""
    lengths = np.linalg.norm(first, axis=0) * np.linalg.norm(second, axis=0)
    products = np.einsum("ij,ij->j", first, second)
    return np.asarray((products / np.where(lengths > 0, lengths, 1)).clip(-1, 1))


def _check_failures(fit: ExplainedFit, done: int, count: int) -> None:
    failed = f"{count - done:,} of the {count:,} resamples could not be fitted"
    if 2 * done < count:
        raise PcaError(f"{failed}, so --bootstrap has no intervals.\nGive a smaller -k.")
    if done < count:
        say = fit.job.warn if count - done > _FEW_FAILURES * count else fit.job.note
        say(f"{failed}, and the intervals are of the others")


def _warn_of_bias(fit: ExplainedFit, ratios: Array) -> None:
    """Warn if the resamples' shares are off the fit's, as those are then off the truth."""
    errors = ratios.std(axis=0, ddof=1)
    # The mean of the resamples has an error of its own.
    allowed = (_MOST_BIAS + 1 / math.sqrt(len(ratios))) * errors + 1e-9 * fit.ratios
    biased = np.flatnonzero(abs(ratios.mean(axis=0) - fit.ratios) > allowed).tolist()
    features, rows = int(fit.prepared.scaling.varies.sum()), fit.prepared.observations
    if features * _ROWS_A_FEATURE > rows:
        cause = f"{features:,} features are too many for {rows:,} rows"
    else:
        cause = "the variances of neighbouring components are too close"
    if biased:
        fit.job.warn(
            f"the intervals of {spanned(fit.names, biased)} are biased, and hold the truth less "
            f"often than 95%: {cause}"
        )
    elif features >= rows:
        fit.job.warn(f"the intervals may hold the truth less often than 95%: {cause}")


def _note_limits(fit: ExplainedFit, count: int) -> None:
    prepared = fit.prepared
    if count < _ROUGH_RESAMPLES:
        fit.job.note(f"{count} resamples give only rough intervals; 1,000 is usual")
    if prepared.missing_cells and prepared.recipe.missing_policy in FILLING:
        fit.job.note("the resamples take filled cells as known, which narrows the intervals")


def _steadiness(fit: ExplainedFit, congruence: Array, count: int) -> str:
    """Which components another sample would show again."""
    is_steady = congruence >= _STEADY
    parts = []
    if steady := np.flatnonzero(is_steady).tolist():
        verb = "is" if len(steady) == 1 else "are"
        parts.append(f"{spanned(fit.names, steady)} {verb} steady (congruence {_STEADY} or more)")
    if others := np.flatnonzero(~is_steady & (fit.variances > 0)).tolist():
        parts.append(f"{spanned(fit.names, others)} may look different in another sample")
    return f"over {count:,} resamples, {', but '.join(parts)}"
