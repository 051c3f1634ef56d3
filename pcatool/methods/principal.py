"""Principal components as the commands and the API give them: fitted, then rotated if asked."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from pcatool.methods.adequacy import scaled_correlations
from pcatool.methods.options import Fitting
from pcatool.methods.pca import fit_pca
from pcatool.methods.pca_fit import PcaFit
from pcatool.methods.rotation import ROTATION, check_size, rotate
from pcatool.preparing.recipe import PreparedTable

PRINCIPAL_OPTIONS = (*Fitting.declared(), ROTATION)
_ROTATED_PREFIX = "RC"


def fit_principal(prepared: PreparedTable, fitting: Fitting) -> PcaFit:
    rotation = prepared.given[ROTATION]
    if rotation != "none" and (fitting.components or fitting.keeps_all):
        count = min(fitting.components or prepared.rank_limit, prepared.rank_limit)
        check_size(len(prepared.table.heading.features), count)
    fit = fit_pca(prepared, fitting)
    if rotation != "none":
        fit = _rotated(fit, rotation, fitting)
    return replace(fit, correlations=scaled_correlations(fit.prepared)).with_findings()


def _rotated(fit: PcaFit, rotation: str, fitting: Fitting) -> PcaFit:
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
    rotated = rotate(before.loadings(), rotation, fitting.seed)
    deviations = np.sqrt(np.where(before.variances > 0, before.variances, 1))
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
