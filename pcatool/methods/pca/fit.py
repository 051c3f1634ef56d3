"""Principal components: the eigenvectors of the prepared table's covariance (Hotelling 1933).

The solvers find them. Here it is decided how many are kept, whether they are rotated, and what the
user is told of them.

Tests: tests/methods/pca/test_mathematics.py, tests/solvers/test_backends.py.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from pcatool.data.values import Array
from pcatool.errors import PcaError, counted
from pcatool.methods.base import deviations_or_ones, linear_model
from pcatool.methods.interpret.adequacy import scaled_correlations
from pcatool.methods.interpret.orientation import oriented
from pcatool.methods.interpret.rotation import KAISER_NORMALIZE, ROTATION, check_size, rotate
from pcatool.methods.options import VARIANCE, Fitting
from pcatool.methods.outliers.robust_fit import without_outliers
from pcatool.methods.pca.result import PCA, PcaFit
from pcatool.methods.resampling import monitor_from
from pcatool.methods.selection import rules
from pcatool.methods.selection.parallel_analysis import parallel_rule
from pcatool.methods.trust.bootstrap import bootstrapped
from pcatool.methods.trust.separation import inseparable
from pcatool.methods.trust.shrinkage import UNSHRINK, for_new_rows
from pcatool.model.supplementary import with_projected_gaps
from pcatool.options import require
from pcatool.preparing.correlations.estimate import CORRELATION
from pcatool.preparing.recipe import PreparedTable
from pcatool.solvers.decompose import ACCURACY, Decomposition, Rule, decompose, matrix_of
from pcatool.system.job import Job

PRINCIPAL_OPTIONS = (*Fitting.declared(), CORRELATION, ROTATION, KAISER_NORMALIZE)
_ROTATED_PREFIX = "RC"


def fit_pca(prepared: PreparedTable, fitting: Fitting) -> PcaFit:
    """With X the prepared rows, (n, p): XᵀX / (n - ddof) = V Λ Vᵀ, and the scores are X V."""
    job, asked = prepared.job, fitting.components
    _check_count(asked, prepared)
    details: dict[str, object] = {"whitened": fitting.whiten, "left_out": 0}
    needed = 0  # the components that the search for outliers used
    if fitting.robust:
        require(prepared.has_rows, "--robust needs rows, which a covariance lacks")
        rows = prepared.observations
        prepared, needed = without_outliers(prepared, fitting.seed)
        details["left_out"] = rows - prepared.observations
    matrix = matrix_of(prepared, fitting.seed)
    count: int | Rule | None = asked or rules.rule_for(fitting, prepared.dimensions)
    compared: list[Array] = []
    if fitting.choose == "parallel":
        count = parallel_rule(prepared, matrix, compared)
    elif callable(count) and not (fitting.choose or VARIANCE in prepared.given):
        count = _with_weak_ones(count, matrix.rank_limit, needed)  # the share is only a default
    job.progress("fitting")
    found = decompose(matrix, count, fitting.backend)
    _warn_of_doubts(found, fitting, job)
    basis, variances = found.basis, found.variances
    if asked and (nulls := asked - len(variances)):
        job.warn(
            f"the table has only {counted(len(variances), 'component')}: the other {nulls:,} "
            "that -k asks for are null, and all zeros"
        )
        basis, variances = np.pad(basis, ((0, 0), (0, nulls))), np.pad(variances, (0, nulls))
    if found.iterations is not None:
        details["iterations"] = found.iterations
    score_scale = deviations_or_ones(variances) if fitting.whiten else None
    model = linear_model(PCA, prepared, basis, basis, variances, score_scale)
    monitor = replace(monitor_from(found), axes=basis, variances=variances)
    model = replace(model, monitor=monitor)
    details["inseparable"] = inseparable(model) if prepared.has_count else None
    return PcaFit(
        method=PCA,
        backend=found.backend,
        prepared=with_projected_gaps(prepared, model),
        details=details,
        # Limits for outliers rest on variances that the rows' own scores have.
        model=replace(model, monitor=None) if prepared.estimate else model,
        spectrum=found.known,
        is_whole_spectrum=found.is_whole,
        chance=compared[-1] * model.total_variance if compared else None,
    )


def _with_weak_ones(rule: Rule, components: int, most: int) -> Rule:
    """Also keeps those that are clear of the noise, up to `most` in all."""
    return lambda ratios: max(rule(ratios), min(rules.clear_of_noise(ratios, components), most))


def _check_count(asked: int | None, prepared: PreparedTable) -> None:
    rows, features = prepared.moments.rows, len(prepared.table.columns.features)
    most = min(rows - prepared.recipe.is_centred, features)
    if asked and asked > most:
        raise PcaError(
            f"-k {asked} is too large: the maximum for {counted(rows, 'row')} and "
            f"{counted(features, 'feature')} is {most}.\nGive -k {most} or less."
        )


def _warn_of_doubts(found: Decomposition, fitting: Fitting, job: Job) -> None:
    if not found.wanted:
        job.warn(f"no component passes --choose {fitting.choose}; the first is kept anyway")
    if found.unresolved:
        job.warn(
            f"{found.backend} cannot resolve variances below about {found.unresolved:.1e}, and "
            "takes the very smallest as null; "
            f"--backend svd can{' with more --memory' if fitting.backend == 'auto' else ''}"
        )
    count = len(found.variances)
    if monitor_from(found).following > found.variances[-1] * (1 - ACCURACY):
        job.warn(
            f"components {count} and {count + 1} have equal variances, so keeping {count} splits "
            "them at an arbitrary direction; give another -k"
        )


def fit_principal(prepared: PreparedTable, fitting: Fitting) -> PcaFit:
    """`fit_pca`, then whichever of rotation, orientation and the bootstrap was asked for."""
    rotation = prepared.given[ROTATION]
    if rotation != "none" and (fitting.components or fitting.keeps_all):
        count = min(fitting.components or prepared.rank_limit, prepared.rank_limit)
        check_size(len(prepared.table.columns.features), count)
    fit = fit_pca(prepared, fitting)
    if rotation != "none":
        fit = _rotated(fit, rotation, fitting)
    fit = replace(fit, model=oriented(fit.model, fit.prepared))
    fit = bootstrapped(fit, fitting, partial(_refitted, len(fit.variances)))
    if prepared.supplementary_rows and UNSHRINK.name in prepared.given.accepted:
        fit = fit.with_stretches()
        fit = replace(fit, model=for_new_rows(fit.model, prepared.given[UNSHRINK], fit.job))
    return replace(fit, correlations=scaled_correlations(fit.prepared)).with_findings()


def _refitted(count: int, resample: PreparedTable) -> Array:
    """The loadings V Λ^½, shape (p, count), or fewer where the resample has fewer components."""
    found = decompose(matrix_of(resample), count)
    return np.asarray(found.basis * np.sqrt(found.variances))


def _rotated(fit: PcaFit, rotation: str, fitting: Fitting) -> PcaFit:
    """Rotates the loadings V Λ^½, so that the scores have variance 1, as SPSS and psych do."""
    before, count = fit.model, np.count_nonzero(fit.variances)
    if count == 1:
        fit.job.warn(
            "one component cannot be rotated, so RC1 is PC1 with variance 1; "
            "a rotation needs two or more (-k)"
        )
    elif fitting.keeps_all:
        fit.job.warn(
            f"all {count} components are rotated, which tends to give each feature its own; "
            "keep fewer with -k or --choose"
        )
    fit.job.progress("rotating")
    rotated = rotate(
        before.loadings(), rotation, fitting.seed, fit.prepared.given[KAISER_NORMALIZE]
    )
    deviations = deviations_or_ones(before.variances)
    model = replace(
        before,
        prefix=_ROTATED_PREFIX,
        basis=rotated.pattern,
        unmixing=(before.basis / deviations) @ rotated.axes,
        score_scale=np.ones(len(deviations)),
        variances=rotated.variances,
        has_unit_basis=False,
        correlations=rotated.correlations,
    )
    details = {**fit.details, "unrotated_variances": before.variances.tolist()}
    method = fit.method._replace(title="Rotated components", prefix=_ROTATED_PREFIX)
    return replace(fit, method=method, model=model, unrotated=before, details=details)
